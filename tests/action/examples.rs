//! The workflows in `examples/`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::act::{Act, Job};
use super::{action, keys, project_file};
use crate::support::guard::Guard;
use crate::support::provider::{asked, daily, provider};
use crate::support::root;

/// The example with a step that prints `result`, and without those that download or upload.
async fn example(folder: &str, result: &str, spent: &'static [&str]) -> Act {
    let mut workflow: Value =
        serde_yaml::from_str(&project_file(&format!("examples/{folder}/workflow.yml"))).unwrap();
    let job = workflow["jobs"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .next()
        .unwrap();
    let steps = job["steps"].as_array_mut().unwrap();
    let remote = [
        "actions/setup-python@",
        "actions/upload-artifact@",
        "npm install",
    ];
    steps.retain(|step| !remote.iter().any(|words| step.to_string().contains(words)));
    let packages = root().join("tests/sdk/node_modules");
    steps.insert(
        1,
        json!({"run": "ln -s \"$PACKAGES\"", "env": {"PACKAGES": packages}}),
    );
    steps.push(json!({"run": format!("echo \"result: $({result} | tr '\\n' ' ')\"")}));
    let provider = provider(|model| spent.contains(&model).then(daily)).await;
    Act::new(&serde_yaml::to_string(&workflow).unwrap(), provider).await
}

async fn dispatch(act: &Act, model: &str) -> Job {
    let job = act
        .trigger(
            "workflow_dispatch",
            json!({"inputs": {"model": model}}),
            &[],
        )
        .await;
    assert!(job.green);
    job
}

/// The runner only warns of an input that an action does not have.
#[tokio::test]
async fn all_use_real_inputs_and_pass_doctor() {
    let pattern = root().join("examples/*/workflow.yml").display().to_string();
    let audit = Guard::new()
        .call(&["doctor", "--json", "--at", "2026-07-01", &pattern])
        .await
        .json();
    assert_eq!(audit["findings"], Value::Array(Vec::new()));
    let schedules = audit["schedules"].as_array().unwrap();
    assert_eq!(schedules.len(), 4);
    for file in schedules
        .iter()
        .map(|schedule| schedule["file"].as_str().unwrap())
    {
        let workflow: Value = serde_yaml::from_str(&project_file(file)).unwrap();
        let mut steps = workflow["jobs"]
            .as_object()
            .unwrap()
            .values()
            .flat_map(|job| job["steps"].as_array().unwrap());
        let guard = steps
            .find(|step| step["uses"] == "org/quota-guard@v1")
            .unwrap();
        assert_eq!(
            &keys(&guard["with"]) - &keys(&action()["inputs"]),
            BTreeSet::new(),
            "{file}"
        );
    }
}

#[tokio::test]
#[ignore = "needs act"]
async fn python_takes_the_variables_order_or_the_dispatched_model() {
    let act = example("python", "cat changes.md", &["first", "second", "third"]).await;
    act.write("changes.py", &project_file("examples/python/changes.py"));
    assert_eq!(
        dispatch(&act, "").await.printed("result"),
        ["- test (not summarised)"]
    );
    assert!(dispatch(&act, "chosen").await.printed("result")[0].starts_with("chosen answers"));
    assert_eq!(asked(&act.provider), ["first", "second", "third", "chosen"]);
}

#[tokio::test]
#[ignore = "needs act"]
async fn node_falls_back_from_the_dispatched_model() {
    let act = example(
        "node",
        "grep -l '^second answers' translations/*",
        &["chosen"],
    )
    .await;
    act.write(
        "translate.mjs",
        &project_file("examples/node/translate.mjs"),
    );
    act.write("README.md", "Hello");
    let written = "translations/French.md translations/German.md translations/Japanese.md";
    assert_eq!(dispatch(&act, "chosen").await.printed("result"), [written]);
    assert_eq!(
        asked(&act.provider),
        ["chosen", "second", "second", "second"]
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn the_live_check_says_what_worked_and_what_did_not() {
    let provider = provider(|model| (model == "spent").then(daily)).await;
    let act = Act::new(&project_file("examples/live-check/workflow.yml"), provider).await;
    let said = |job: &Job| {
        ["Request", "Opening an issue", "Closing it", "Message"].map(|it| job.printed(it).concat())
    };
    assert_eq!(said(&dispatch(&act, "").await), ["worked"; 4]);
    let open: Vec<bool> = act.github.issues().iter().map(|issue| issue.open).collect();
    assert_eq!(
        (asked(&act.provider).len(), open, act.slack.messages().len()),
        (1, vec![false], 1)
    );

    act.github.repo(|repo| repo.denied = vec!["issues: write"]);
    let payload = json!({"inputs": {"model": "spent"}});
    let job = act
        .trigger("workflow_dispatch", payload, &[("GITHUB_RUN_ID", "7002")])
        .await;
    let verdicts = said(&job).map(|line| line.split(',').next().unwrap().to_owned());
    assert_eq!(
        (job.green, verdicts),
        (false, ["FAILED", "FAILED", "", "worked"].map(String::from))
    );
}
