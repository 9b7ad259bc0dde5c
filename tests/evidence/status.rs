//! The history, as `status` and the job summary show it.

use serde_json::json;

use super::*;
use crate::support::{guard::Guard, root, server::Server, snapshot::Snapshot};

#[tokio::test]
async fn status_and_the_summary_show_the_last_runs_and_the_quota() {
    let upstream = Server::start(|request| {
        if prompt(request) == "last" && model(request) == "first" {
            daily()
        } else {
            answer(request)
        }
    })
    .await;
    let job = job(&upstream.url)
        .input("fallback_models", "second")
        .input("daily_limit", "second=50");
    for (index, script) in [vec!["ask first a"; 13], vec!["true", "exit 1"]]
        .concat()
        .iter()
        .enumerate()
    {
        job.clone().now(day(index as i64)).run(script).await;
    }
    let job = job.now(day(15)).env("GITHUB_STEP_SUMMARY", "summary");
    job.run("ask first a; ask first last").await;
    let mut snapshot = Snapshot::default();
    snapshot
        .case("summary")
        .part("summary", job.read("summary"));
    snapshot.case("status").ran(&job.call(&["status"]).await);
    snapshot
        .case("no such folder")
        .ran(&job.call(&["status", "--state-dir", "nowhere"]).await);
    snapshot.check("status");
    let status = &job.call(&["status", "--json"]).await.json()["jobs"][0];
    assert_eq!(
        (
            status["runs"].as_array().unwrap().len(),
            &status["runs"][14]["cause"]
        ),
        (16, &json!("exit"))
    );
    assert_eq!(
        [&status["quota"][0]["left"], &status["quota"][1]["left"]],
        [0, 49]
    );
    assert_eq!(status["next_reset"], "2026-07-17T07:00:00Z");
}

#[tokio::test]
async fn status_finds_every_job_in_the_cache_and_changes_nothing() {
    let guard = Guard::new();
    let guard = guard
        .clone()
        .env("XDG_CACHE_HOME", guard.path("cache").display());
    assert_eq!(
        guard.call(&["status", "--json"]).await.json(),
        json!({"jobs": []})
    );
    for name in ["b", "a"] {
        guard.call(&["run", "--name", name, "--", "true"]).await;
    }
    let newer = "cache/quota-guard/x/jobs/new/job.json";
    guard.write(newer, r#"{"version": 9}"#);
    let ran = guard.call(&["status", "--json"]).await;
    let names: Vec<Value> = ran.json()["jobs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|job| job["name"].clone())
        .collect();
    assert_eq!(names, ["a", "b", "job new"]);
    assert!(ran.stderr.contains("format 9") && guard.path(newer).exists());
}

#[tokio::test]
async fn released_state_opens_whole_with_an_empty_history() {
    let state = root().join("tests/release/6897e55/state");
    let ran = Guard::new()
        .now(NOON)
        .call(&["status", "--json", "--state-dir", state.to_str().unwrap()])
        .await;
    let job = &ran.json()["jobs"][0];
    assert_eq!((&ran.stderr, &job["runs"]), (&String::new(), &json!([])));
    assert!(
        job["incident_since"].is_string() && job["quota"][0]["left"] == 0,
        "{job}"
    );
}

#[tokio::test]
async fn a_secret_in_a_models_name_stays_out_of_the_history() {
    let upstream = provider(|_| None).await;
    let job = job(&upstream.url);
    job.run("chat $OPENAI_API_KEY a").await;
    assert_eq!(
        job.call(&["status", "--json"]).await.json()["jobs"][0]["runs"][0]["models"],
        json!(["***"])
    );
}
