//! The guard's own trouble never stops the command, and is never kept quiet.

use std::time::Duration;

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::github::{self, Fault, GitHub};
use crate::support::guard::finish;
use crate::support::provider::*;
use crate::support::server::{REFUSING, Server};

#[tokio::test]
async fn a_bad_setting_for_alerts_is_told_once_and_the_command_runs() {
    let settings = [
        ("notify", "not-a-url"),
        ("heartbeat", "a b"),
        ("timezone", "Mars/Olympus"),
        ("alert_after", "5"),
        ("log_lines", "all"),
    ];
    for (name, value) in settings {
        let github = GitHub::start().await;
        let job = github.point(job(REFUSING)).input(name, value);
        for _ in 0..2 {
            let run = job.run("echo ran").await;
            assert_eq!(
                (
                    run.ran.stdout.as_str(),
                    run.verdict().as_str(),
                    run.is_green()
                ),
                ("ran\n", "ok settings", true)
            );
        }
        assert!(
            matches!(github.issues().as_slice(), [it] if it.body.contains(name) && it.comments.is_empty()),
            "{name}"
        );
        let untold = job
            .input("issue", false)
            .input("name", "other")
            .run("true")
            .await;
        assert!(
            untold.is_green()
                && untold
                    .ran
                    .stderr
                    .contains(&format!("::warning title=quota-guard::{name}: "))
        );
    }
}

#[tokio::test]
async fn with_github_hanging_the_command_starts_and_has_its_slot_by_the_clock() {
    let github = GitHub::start().await;
    github.fail("", "", Fault::Silence, usize::MAX);
    // A guard that waited for GitHub's whole 15 s would have no time left for its command.
    let job = github
        .point(job(REFUSING))
        .env("GITHUB_EVENT_PATH", "event.json")
        .input("timeout_minutes", "0.2");
    job.write("event.json", r#"{"schedule": "0 18 * * *"}"#);
    let _guard = job
        .scripted("sleep 1; echo $QUOTA_GUARD_SLOT > slot; touch ended")
        .spawn(&["run"]);
    job.await_file("ended").await;
    assert_eq!(job.read("slot"), "2026-07-14T18:00:00Z\n");
}

#[tokio::test]
async fn what_a_slow_github_says_still_reaches_the_report() {
    let github = GitHub::start().await;
    github.repo(|repo| {
        let workflow = repo.workflow("news.yml", "on: {schedule: [{cron: '0 18 * * *'}]}");
        workflow.run("schedule", "2026-07-14T18:10:00Z").id = github::RUN_ID;
    });
    github.fail("GET", "", Fault::Delay(Duration::from_secs(3)), 4);
    let job = github
        .point(job(REFUSING))
        .env("GITHUB_EVENT_PATH", "event.json");
    job.write("event.json", r#"{"schedule": "0 18 * * *"}"#);
    assert_eq!(job.run("true").await.report["drift_seconds"], 600);
}

#[tokio::test]
async fn a_run_with_its_clock_in_the_future_holds_nothing_back() {
    let spent = provider(|_| Some(daily())).await;
    let well = provider(|_| None).await;
    let github = GitHub::start().await;
    let job = github.point(job(&spent.url)).input("alert_after", "2d");
    let future = job.clone().now("2031-01-01T19:00:00Z");
    future.run("true").await;
    assert_eq!(
        future.run("ask first a").await.verdict(),
        "deferred daily_quota"
    );
    assert_eq!(
        job.clone()
            .env("GOOGLE_GEMINI_BASE_URL", &well.url)
            .run("ask first a || false; false")
            .await
            .answers(),
        ["first answers a"]
    );

    let job = job.input("name", "quiet");
    job.clone().now("2031-01-01T19:00:00Z").run("true").await;
    assert!(job.run("ask first a").await.report["issue_url"].is_string());
}

#[tokio::test]
async fn runs_that_overlap_keep_each_others_answers() {
    for (outer_end, inner_end, replayed) in [
        ("ask m refuse", "true", 2),
        ("true", "ask m refuse", 1),
        ("ask m refuse", "ask n refuse", 3),
    ] {
        let upstream = Server::start(|it| {
            if prompt(it) == "refuse" {
                daily()
            } else {
                answer(it)
            }
        })
        .await;
        let job = job(&upstream.url).input("max_runs_per_day", 2);
        let script = format!(
            "ask m a; touch started; read -r _ || true; ask k b; {}",
            outer_end.replace(" m ", " o ")
        );
        let outer = job.scripted(&script).spawn(&["run"]);
        job.await_file("started").await;
        job.run(&format!("ask m c; {inner_end}")).await;
        finish(outer).await;
        assert_eq!(job.run("true").await.verdict(), "deferred run_cap");
        let next = job
            .now("2026-07-15T19:00:00Z")
            .run("ask m a; ask k b; ask m c")
            .await;
        assert_eq!(
            (&next.report["replayed"], &next.report["warnings"]),
            (&json!(replayed), &json!([])),
            "{outer_end}, {inner_end}"
        );
    }
}

#[tokio::test]
async fn a_mistyped_flag_is_told() {
    let slack = Chat::start("slack").await;
    let job = job(REFUSING);
    let run = job.reported(
        job.call(&[
            "run",
            "--fallback-model",
            "b",
            "--notify",
            &slack.url,
            "--",
            "echo",
            "ran",
        ])
        .await,
    );
    assert_eq!(
        (
            run.verdict().as_str(),
            run.ran.code,
            run.ran.stdout.as_str()
        ),
        ("failed settings", Some(2), "")
    );
    assert_eq!(slack.messages().len(), 1);
}

#[tokio::test]
async fn under_nohup_a_hangup_changes_nothing() {
    let job = job(REFUSING).scripted("kill -HUP $PPID $$; sleep 0.3");
    assert_eq!(
        job.reported(job.shell("nohup $GUARD run").await).verdict(),
        "ok"
    );
}
