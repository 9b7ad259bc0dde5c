//! Steps in a `parallel` group or in the `background`, and the steps that control them.

use serde_json::{Value, json};

use super::{GROUPS, MODEL, checkout, parsed, with_steps, written};

const PERMISSIONS: &str = "permissions: { contents: read, actions: read, issues: write }";
const STEP_ACTION: &str = "uses: org/quota-guard@v1, with: { command: ./news }";

async fn steps_with_backups(steps: &str) -> (Value, String) {
    let (text, ran) = written(&checkout(&with_steps(PERMISSIONS, steps)), &["--backups"]).await;
    (parsed(&text)["jobs"]["news"]["steps"].take(), ran.stderr)
}

#[tokio::test]
async fn conditions_go_on_the_steps_that_work_and_on_no_other() {
    let after = parsed(&written(&checkout(GROUPS), &["--backups"]).await.0);
    // A `wait` step has the id `guard`.
    let proceeds = "steps.guard2.outputs.proceed == 'true'";
    let mut wanted = parsed(GROUPS)["jobs"]["news"]["steps"].take();
    for pointer in ["/0", "/1", "/2/parallel/0", "/6"] {
        wanted.pointer_mut(pointer).unwrap()["if"] = json!(proceeds);
    }
    wanted[2]["parallel"][1]["if"] = json!(format!("always() && {proceeds}"));
    assert_eq!(
        after["jobs"]["news"]["steps"].as_array().unwrap()[1..],
        wanted.as_array().unwrap()[..]
    );
}

#[tokio::test]
async fn the_guard_takes_no_id_that_a_group_holds() {
    let (steps, _) = steps_with_backups(&format!(
        "{MODEL}, parallel: [{{ id: Guard, run: ./post }}]"
    ))
    .await;
    assert_eq!(steps[0]["id"], "guard2");
}

#[tokio::test]
async fn guards_in_a_group_are_seen_and_a_later_step_runs_if_any_of_them_worked() {
    let (steps, _) = steps_with_backups(&format!(
        "parallel: [{{ {STEP_ACTION} }}, {{ {STEP_ACTION} }}], run: ./post"
    ))
    .await;
    let [group, post] = &steps.as_array().unwrap()[..] else {
        panic!("{steps}")
    };
    for guard in group["parallel"].as_array().unwrap() {
        assert_eq!(
            (&guard["with"]["backup_crons"], &guard["if"]),
            (&json!("26 1,8 * * *"), &Value::Null)
        );
    }
    assert_eq!(
        post["if"],
        "(steps.guard.outputs.outcome != 'skipped' || steps.guard2.outputs.outcome != 'skipped')"
    );
}

#[tokio::test]
async fn a_step_that_waits_for_a_guard_in_the_background_gets_its_condition() {
    for wait in ["wait: g", "wait: [g]", "wait-all: true"] {
        let (steps, _) = steps_with_backups(&format!(
            "{{ id: g, background: true, {STEP_ACTION} }}, {wait}, run: ./post"
        ))
        .await;
        assert_eq!(
            (&steps[1]["if"], &steps[2]["if"]),
            (&Value::Null, &json!("steps.g.outputs.outcome != 'skipped'"))
        );
    }
}

#[tokio::test]
async fn no_backups_are_added_where_a_step_runs_beside_the_guard() {
    for written in [
        format!("parallel: [run: ./post, {{ {STEP_ACTION} }}]"),
        format!("{{ background: true, {STEP_ACTION} }}, run: ./post, wait-all: true"),
        format!("{{ id: g, background: true, {STEP_ACTION} }}, cancel: g, run: ./post"),
    ] {
        let (steps, said) = steps_with_backups(&written).await;
        assert!(!steps.to_string().contains("backup_crons"), "{steps}");
        assert!(
            said.contains("the step `./post` does not wait for the guard"),
            "{said}"
        );
    }
}
