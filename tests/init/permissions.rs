//! Permissions, when nobody is at a terminal.

use serde_json::{Value, json};

use super::{ANCHORS, FILE, MODEL, SCHEDULE, checkout, parsed, with_steps, written};
use crate::support::{parser, root};

#[tokio::test]
async fn a_job_without_a_block_gets_none_whatever_its_steps_show() {
    for step in [
        "run: python -m bot",
        "run: npx hexo deploy",
        "run: git push",
        "uses: actions/setup-node@v5",
    ] {
        // An answer that is piped in comes from no person who saw the question.
        let guard = checkout(&with_steps("", &format!("{MODEL}, {step}"))).stdin("1\n");
        let (text, ran) = written(&guard, &[]).await;
        assert!(
            text.contains("quota-guard/job") && !text.contains("permissions"),
            "{text}"
        );
        assert!(ran.stderr.contains("needs `contents: write`"), "{ran:?}");
    }
}

#[tokio::test]
async fn the_printed_block_can_be_pasted_as_it_is() {
    let wide = format!(
        "{SCHEDULE}jobs:\n    news:\n        runs-on: ubuntu-latest\n        steps: [{MODEL}]\n"
    );
    let flow = format!(
        "{SCHEDULE}jobs:\n  news: {{\n    runs-on: ubuntu-latest,\n    steps: [{MODEL}] }}\n"
    );
    for (before, indent) in [(with_steps("", MODEL), 4), (wide, 8), (flow, 4)] {
        let guard = checkout(&before);
        let (text, ran) = written(&guard, &[]).await;
        let lines = ran
            .stderr
            .lines()
            .skip(1)
            .take_while(|line| !line.starts_with(FILE));
        let block: String = lines.map(|line| format!("{line}\n")).collect();
        assert!(
            block.starts_with(&format!("{}permissions:", " ".repeat(indent))),
            "{ran:?}"
        );
        let pasted = text.replacen(
            &format!("{}runs-on", " ".repeat(indent)),
            &format!("{block}{}runs-on", " ".repeat(indent)),
            1,
        );
        guard.write(FILE, &pasted);
        assert_eq!(written(&guard, &[]).await.0, pasted);
        assert_eq!(
            guard.call(&["doctor", "--json"]).await.json()["findings"],
            json!([]),
            "{pasted}"
        );
    }
}

#[tokio::test]
async fn a_block_is_extended_with_a_note_and_no_other_job_gains() {
    for (top, wanted, raised) in [
        ("permissions: write-all", Value::Null, ""),
        (
            "permissions: { contents: write, actions: write, issues: write }",
            Value::Null,
            "",
        ),
        (
            "permissions: {}",
            json!({"contents": "read", "actions": "read", "issues": "write"}),
            "`contents` from none to read, `actions` from none to read, `issues` from none to write.",
        ),
        (
            "permissions: { contents: write, actions: write, id-token: write, issues: read, models: none }",
            json!({"contents": "write", "actions": "write", "id-token": "write", "issues": "write", "models": "none"}),
            "`issues` from read to write.",
        ),
    ] {
        let before = format!(
            "{}  other:\n    runs-on: ubuntu-latest\n    steps: [run: ./b]\n",
            with_steps(top, MODEL)
        );
        let (after, ran) = written(&checkout(&before), &[]).await;
        let [before, after] = [&before, &after].map(|text| parsed(text));
        assert_eq!(after["jobs"]["news"]["permissions"], wanted, "{top}");
        assert_eq!(after["permissions"], before["permissions"]);
        assert_eq!(after["jobs"]["other"], before["jobs"]["other"]);
        let note = format!("Raised the permissions of `news`: {raised}");
        assert_eq!(ran.stderr.contains(&note), !raised.is_empty(), "{ran:?}");
    }
}

#[tokio::test]
async fn the_note_names_each_job_that_shares_the_block() {
    let said = written(&checkout(ANCHORS), &[]).await.1.stderr;
    assert!(
        said.contains(
            "of `first`, `second`: `actions` from none to read, `issues` from none to write."
        ),
        "{said}"
    );
}

#[tokio::test]
async fn a_step_action_under_the_job_action_needs_nothing_of_its_own() {
    let steps = "{ uses: org/quota-guard/job@v1, with: { issue: false, notify: x } }, \
                 { uses: org/quota-guard@v1, with: { command: ./news } }";
    let text = with_steps("permissions: { contents: read, actions: read }", steps);
    let guard = checkout(&text);
    assert_eq!(written(&guard, &[]).await.0, text);
    assert_eq!(
        guard.call(&["doctor", "--json"]).await.json()["findings"],
        json!([])
    );
}

#[tokio::test]
async fn a_caller_is_asked_only_for_what_it_lacks() {
    for (top, advice) in [
        ("permissions: write-all", None),
        (
            "permissions: { contents: write, actions: read }",
            Some("`news` also needs `issues: write`."),
        ),
        (
            "",
            Some(
                "`contents: read`, `actions: read`, `issues: write`, and with all that it writes.",
            ),
        ),
    ] {
        let text =
            format!("{SCHEDULE}{top}\njobs:\n  news:\n    uses: ./.github/workflows/ask.yml\n");
        let said = written(&checkout(&text), &[]).await.1.stderr;
        match advice {
            Some(advice) => assert!(said.contains(advice), "{said}"),
            None => assert!(!said.contains("issues: write"), "{said}"),
        }
    }
}

#[tokio::test]
#[ignore = "needs GitHub's parser"]
async fn read_all_is_written_out_with_every_scope_that_github_knows() {
    let path = root()
        .join("tests/parser/node_modules/@actions/workflow-parser/dist/workflow-v1.0.min.json");
    let schema: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let mut wanted = json!({});
    for (scope, levels) in schema["definitions"]["permissions-mapping"]["mapping"]["properties"]
        .as_object()
        .unwrap()
    {
        if levels["type"] != "permission-level-write-or-no-access" {
            wanted[scope] = json!("read");
        }
    }
    wanted["issues"] = json!("write");
    let text = written(&checkout(&with_steps("permissions: read-all", MODEL)), &[])
        .await
        .0;
    assert_eq!(parsed(&text)["jobs"]["news"]["permissions"], wanted);
    assert_eq!(
        parser::objections(&[("news.yml".to_owned(), text)]).await,
        [""; 0]
    );
}
