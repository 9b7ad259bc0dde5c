//! The state that the job action leaves. A step of the same name opens the same files, so these tests use `run`.

use serde_json::{Value, json};

use super::fixtures::{RELEASE_689E32B, Recording};
use super::{assert_no_warning, assert_the_one_issue_is_closed, column, status};
use crate::job::Runner;
use crate::support::github::{GitHub, RUN_ID};
use crate::support::guard::Guard;
use crate::support::provider::{Guarded, KEY, NOON, answer, asked, daily, prompt, provider};
use crate::support::server::Server;

const WORK: &str = "ask first a && ask first last";
/// The recorded runs are at `NOON`, so the first model is still spent.
const SAME_DAY: &str = "2026-07-14T20:00:00Z";

/// It has no `name`, so the tests also show that the default name still leads to the same state and issue.
fn job(github: &GitHub, upstream: &Server) -> Guard {
    let guard = github.point(Guard::new());
    let state = guard.path("state");
    guard
        .env("GEMINI_API_KEY", KEY)
        .env("GOOGLE_GEMINI_BASE_URL", &upstream.url)
        .input("state_dir", state.display())
        .input("report", "report.json")
}

/// A job with an obstacle has no gateway and so no answers. The state is therefore kept twice.
#[tokio::test]
#[ignore = "records a release"]
async fn full_recording_of_a_release() {
    let recording = Recording::start();
    let github = GitHub::start().await;
    let upstream = Server::start(|request| {
        if prompt(request) == "last" {
            daily()
        } else {
            answer(request)
        }
    })
    .await;
    let guard = job(&github, &upstream);
    // An address in the checkout makes the guard leave that client alone.
    guard.write(
        "work/.env",
        format!("ANTHROPIC_BASE_URL={}/anthropic\n", upstream.url),
    );

    set_later_step(&github, json!({"uses": "docker://alpine:3"}));
    let with_docker = guard
        .clone()
        .now("2026-07-13T19:00:00Z")
        .env("GITHUB_RUN_ID", RUN_ID - 1);
    assert_eq!(whole_job(&with_docker, "true").await.verdict(), "ok");
    recording.keep("job/alerts-only", &guard.path("state"));

    set_later_step(&github, json!({"name": "Ask", "run": "python news.py"}));
    let failed_step = json!({"name": "Ask", "conclusion": "failure", "started_at": NOON});
    let listed_job =
        json!({"id": 2, "name": "digest", "status": "in_progress", "steps": [failed_step]});
    github.repo(|repo| repo.run_jobs = vec![listed_job]);
    let deferred = whole_job(&guard.clone().now(NOON), WORK).await;
    assert_eq!(deferred.verdict(), "deferred daily_quota", "{deferred:?}");
    recording.keep("job/deferred", &guard.path("state"));
    recording.keep_issue("job/issue.json", &github.issues()[0]);
}

fn set_later_step(github: &GitHub, step: Value) {
    let steps = json!([{"uses": "org/quota-guard/job@v1"}, step]);
    let workflow =
        json!({"on": {"schedule": [{"cron": "0 19 * * *"}]}, "jobs": {"digest": {"steps": steps}}});
    github.repo(|repo| {
        repo.workflow("news.yml", &workflow.to_string());
    });
}

/// A job whose one later step runs `script`.
async fn whole_job(guard: &Guard, script: &str) -> Guarded {
    let temp = guard.path("");
    let workspace = guard.path("work");
    let guard = guard
        .clone()
        .env("RUNNER_TEMP", temp.display())
        .env("GITHUB_WORKSPACE", workspace.display());
    let runner = Runner::start(&guard, &[]).await;
    let status = if runner.step(script).await.is_green() {
        "success"
    } else {
        "failure"
    };
    runner.end(status).await
}

#[tokio::test]
async fn a_deferred_job_is_resumed_without_its_spent_model_and_its_issue_is_closed() {
    let github = GitHub::start().await;
    let upstream = provider(|_| None).await;
    let guard = job(&github, &upstream)
        .now(SAME_DAY)
        .env("GITHUB_RUN_ID", RUN_ID + 1);
    RELEASE_689E32B.restore("job/deferred", &guard, "state");
    RELEASE_689E32B.restore_issue("job/issue.json", &github);
    let recorded = status(&guard).await;
    assert_eq!(recorded["name"], "News / digest");
    assert_eq!(column(&recorded["runs"], "outcome"), ["ok", "deferred"]);
    assert!(recorded["incident_since"].is_string(), "{recorded}");

    let run = guard.input("fallback_models", "second").run(WORK).await;
    assert_eq!(run.verdict(), "ok", "{run:?}");
    assert_no_warning(&run);
    assert_eq!(run.answers(), ["first answers a", "second answers last"]);
    assert_eq!(asked(&upstream), ["second"]);
    assert_the_one_issue_is_closed(&github);
}

#[tokio::test]
async fn the_findings_of_a_job_with_alerts_only_do_not_cost_it_its_history() {
    let github = GitHub::start().await;
    let upstream = provider(|_| None).await;
    let guard = job(&github, &upstream).now(SAME_DAY);
    RELEASE_689E32B.restore("job/alerts-only", &guard, "state");
    let run = guard.run(WORK).await;
    assert_eq!(run.verdict(), "ok", "{run:?}");
    assert_no_warning(&run);
    assert_eq!(column(&status(&guard).await["runs"], "requests"), [0, 2]);
}
