//! A job that the guard cannot see does not look guarded.

use serde_json::json;

use super::{Runner, github, job};
use crate::support::chat::Chat;
use crate::support::provider::provider;
use crate::support::server::REFUSING;

#[tokio::test]
async fn three_runs_with_no_request_are_told_once_and_the_first_request_ends_that() {
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    let chat = Chat::start("slack").await;
    let job = job(&github, &provider.url);
    let mut seen = Vec::new();
    for script in ["true", "true", "true", "true", "true", "ask first a"] {
        let runner = Runner::start(
            &job,
            &[("fallback_models", "second"), ("notify", &chat.url)],
        )
        .await;
        runner.step(script).await;
        let end = runner.end("success").await;
        assert!(end.is_green());
        assert_eq!(
            end.ran
                .stderr
                .contains("::warning title=quota-guard::no model request"),
            script == "true"
        );
        let open = github.issues().iter().filter(|issue| issue.open).count();
        seen.push(format!("{}, {open} open", end.verdict()));
    }
    let expected = [
        "ok, 0 open",
        "ok, 0 open",
        "ok unguarded, 1 open",
        "ok, 1 open",
        "ok, 1 open",
        "ok, 0 open",
    ];
    assert_eq!(
        (seen, chat.messages().len()),
        (expected.map(String::from).to_vec(), 1)
    );
    assert!(
        github.issues()[0].body.contains("intercept: true"),
        "{:?}",
        github.issues()
    );
}

#[tokio::test]
async fn a_job_with_no_chain_is_only_warned() {
    let github = github(json!([])).await;
    let job = job(&github, REFUSING);
    for _ in 0..4 {
        let end = Runner::start(&job, &[]).await.end("success").await;
        assert!(
            end.verdict() == "ok"
                && end.report["warnings"]
                    .to_string()
                    .contains("no model request"),
            "{end:?}"
        );
    }
}

#[tokio::test]
async fn the_steps_that_it_missed_are_named_with_their_fix() {
    let steps = json!([
        {"run": "true"},
        {"run": "false", "if": "failure()"},
        {"parallel": [{"name": "Ask", "run": "ask", "shell": "pwsh"}]},
        {"name": "Summarise", "run": "ask", "shell": "python"},
    ]);
    let github = github(steps).await;
    let runner = Runner::start(&job(&github, REFUSING), &[]).await;
    runner.step("true").await;
    let warnings = runner.end("success").await.report["warnings"].clone();
    let expected = [
        r#"the guard has no stand-in for pwsh, so it does not guard these steps: "Ask". Give any that calls a model `shell: quota-guard pwsh {0}`"#,
        r#"another python came first on PATH, so the guard missed 1 of these steps: "Summarise". Give any that calls a model `shell: quota-guard python {0}`"#,
    ];
    assert_eq!(warnings.as_array().unwrap()[..2], expected, "{warnings}");
    assert_eq!(warnings.as_array().unwrap().len(), 3, "{warnings}");
}
