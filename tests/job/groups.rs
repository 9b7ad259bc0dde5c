//! A job action that sits in a `parallel` group.

use serde_json::json;

use super::{Runner, job};
use crate::support::github::{GitHub, RUN_ID};
use crate::support::provider::NOON;
use crate::support::server::REFUSING;

#[tokio::test]
async fn only_the_steps_after_its_group_are_expected_under_the_guard() {
    let steps = json!([
        {"name": "Before", "run": "true"},
        {"parallel": [{"uses": "org/quota-guard/job@v1"}, {"name": "Beside", "run": "true"}]},
        {"name": "After", "run": "true"},
        {"parallel": [{"name": "Ask", "run": "ask", "shell": "pwsh"}]},
    ]);
    let workflow = json!({"on": {"schedule": [{"cron": "26 21 * * *"}]}, "jobs": {"digest": {"steps": steps}}});
    let github = GitHub::start().await;
    github.repo(|repo| {
        repo.workflow("news.yml", &workflow.to_string())
            .run("schedule", NOON)
            .id = RUN_ID
    });
    let runner = Runner::start(&job(&github, REFUSING), &[]).await;
    runner.step("true").await;
    let warnings = runner.end("success").await.report["warnings"].to_string();
    assert!(
        warnings.contains("no stand-in for pwsh") && !warnings.contains("came first on PATH"),
        "{warnings}"
    );
}
