//! "Re-run jobs" after a later step failed.

use serde_json::json;

use super::{Runner, fail_step, github, job};
use crate::support::github::{Fault, RUN_ID};
use crate::support::provider::{self, asked, provider};

#[tokio::test]
async fn a_further_attempt_replays_an_ok_step_unless_github_calls_that_attempt_green() {
    // Each attempt's conclusion, the run that follows, and the requests in all.
    let cases: [(&[&str], u64, usize); 5] = [
        (&["failure"], RUN_ID, 1),
        (&["failure", "cancelled"], RUN_ID, 1),
        (&["success"], RUN_ID, 2),
        (&["failure", "success"], RUN_ID, 2),
        (&["failure"], RUN_ID + 1, 2),
    ];
    for (conclusions, next_run, requests) in cases {
        let github = github(json!([])).await;
        let provider = provider(|_| None).await;
        github.repo(|repo| repo.attempts = conclusions.to_vec());
        let step = github.point(provider::job(&provider.url));
        for attempt in 1..=conclusions.len() + 1 {
            let run = if attempt == 1 { RUN_ID } else { next_run };
            let ran = step
                .clone()
                .env("GITHUB_RUN_ID", run)
                .env("GITHUB_RUN_ATTEMPT", attempt)
                .run("ask first a")
                .await;
            assert_eq!(
                (ran.verdict(), ran.answers()),
                ("ok".into(), vec!["first answers a".to_owned()])
            );
        }
        assert_eq!(
            asked(&provider).len(),
            requests,
            "{conclusions:?} {next_run}"
        );
    }
}

#[tokio::test]
async fn it_replays_while_github_is_down_and_the_next_scheduled_run_never_does() {
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    github.fail("GET", "/attempts/1", Fault::Status(500), 9);
    let step = github.point(provider::job(&provider.url));
    let mut replayed = Vec::new();
    for (run, attempt) in [(RUN_ID, 1), (RUN_ID, 2), (RUN_ID + 1, 1)] {
        let ran = step
            .clone()
            .env("GITHUB_RUN_ID", run)
            .env("GITHUB_RUN_ATTEMPT", attempt)
            .run("ask first a")
            .await;
        replayed.push(ran.report["replayed"].clone());
    }
    assert_eq!(replayed, [0, 1, 0]);
}

#[tokio::test]
async fn a_job_whose_push_fails_pays_once_however_often_it_is_rerun() {
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    let job = job(&github, &provider.url);
    github.repo(|repo| repo.attempts = vec!["failure", "failure", "success"]);
    let mut sent = Vec::new();
    for (attempt, status) in [
        (1, "failure"),
        (2, "failure"),
        (3, "success"),
        (4, "success"),
    ] {
        let runner = Runner::start(
            &job.clone()
                .env("GITHUB_RUN_ATTEMPT", attempt)
                .env("QUOTA_GUARD_SPEED", 1),
            &[],
        )
        .await;
        assert_eq!(
            runner.step("ask first a").await.answers(),
            ["first answers a"]
        );
        fail_step(&github, "Push", 5);
        runner.end(status).await;
        sent.push(asked(&provider).len());
    }
    assert_eq!(sent, [1, 1, 1, 2]);
}
