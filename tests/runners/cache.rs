//! A cache that cannot be written is named where something is lost.

use super::job_with;
use crate::support::github::GitHub;
use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::server::Server;

fn in_action(job: Guard, event: &str, reference: &str) -> Guard {
    job.env("QUOTA_GUARD_MATRIX", "null")
        .env("GITHUB_EVENT_NAME", event)
        .env("GITHUB_REF", reference)
}

async fn warnings(job: Guard, script: &str) -> String {
    job.run(script).await.report["warnings"].to_string()
}

#[tokio::test]
async fn the_event_and_the_cache_mode_decide() {
    let github = GitHub::start().await;
    for (event, reference, keys, said) in [
        (
            "workflow_run",
            "refs/heads/main",
            "",
            "in a run started by `workflow_run`, so this run does not count",
        ),
        (
            "workflow_dispatch",
            "refs/heads/main",
            "cache-mode: read",
            "with `cache-mode: read`",
        ),
        ("workflow_run", "refs/heads/main", "cache-mode: write", "[]"),
        ("workflow_dispatch", "refs/heads/main", "", "[]"),
        ("pull_request", "refs/pull/7/merge", "", "[]"),
        ("release", "refs/tags/v1", "", "[]"),
    ] {
        let job = in_action(job_with(&github, keys), event, reference).input("max_runs_per_day", 5);
        let warnings = warnings(job.input("gateway", false), "true").await;
        assert!(warnings.contains(said), "{event} {keys}: {warnings}");
    }
}

#[tokio::test]
async fn only_a_run_with_something_to_lose_is_warned() {
    let upstream = Server::start(|it| {
        if prompt(it) == "last" {
            daily()
        } else {
            answer(it)
        }
    })
    .await;
    for (script, said) in [
        ("ask first a", "[]"),
        (
            "ask first a; ask first last",
            "cannot replay this run's answers",
        ),
        ("ask first last", "will ask the spent model again"),
    ] {
        let github = GitHub::start().await;
        let job = in_action(
            github.point(job(&upstream.url)),
            "issues",
            "refs/heads/main",
        );
        let warnings = warnings(job, script).await;
        assert!(warnings.contains(said), "{script}: {warnings}");
    }
}
