//! GitHub starts runs late, or not at all.

use serde_json::{Value, json};

use super::in_actions;
use crate::support::github::RUN_ID;
use crate::support::provider::*;
use crate::support::server::REFUSING;

/// The report of the last of `runs`, each an event and a time of creation. `fired` is the cron that its event names.
async fn last_of(in_file: &str, fired: &str, runs: &[(&str, &str)]) -> Value {
    let (github, job) = in_actions(REFUSING).await;
    let (event, created) = runs.last().unwrap();
    github.repo(|repo| {
        let workflow = repo.workflow(
            "news.yml",
            &format!("on: {{schedule: [{{cron: '{in_file}'}}]}}\njobs: {{digest: {{}}}}"),
        );
        for (event, created) in runs {
            workflow.run(event, created);
        }
        workflow.runs.last_mut().unwrap().id = RUN_ID;
    });
    job.write("event.json", json!({"schedule": fired}).to_string());
    let run = job
        .env("GITHUB_EVENT_PATH", "event.json")
        .env("GITHUB_EVENT_NAME", event)
        .now(created)
        .run("true")
        .await;
    let told = usize::from(run.report["cause"] == "missed");
    assert_eq!(
        (run.verdict().as_str(), github.issues().len()),
        (["ok", "ok missed"][told], told)
    );
    run.report
}

async fn scheduled(cron: &str, times: &[&str]) -> Value {
    last_of(
        cron,
        cron,
        &times
            .iter()
            .map(|time| ("schedule", *time))
            .collect::<Vec<_>>(),
    )
    .await
}

#[tokio::test]
async fn midnight_pacific_moves_with_the_season() {
    for (now, reset) in [
        ("2026-01-14T19:00Z", "2026-01-15T08:00:00Z"),
        ("2026-07-14T19:00Z", "2026-07-15T07:00:00Z"),
    ] {
        assert_eq!(
            job(REFUSING).now(now).run("true").await.report["next_reset"],
            reset
        );
    }
}

#[tokio::test]
async fn a_gap_of_349_minutes_in_an_hourly_job_is_four_missed_slots() {
    assert_eq!(
        scheduled(
            "0 * * * *",
            &["2026-05-01T10:10:00Z", "2026-05-01T15:59:00Z"]
        )
        .await["missed_slots"],
        4
    );
}

#[tokio::test]
async fn a_run_that_starts_as_it_is_created_can_still_be_five_hours_late() {
    assert_eq!(
        scheduled("26 3 * * *", &["2026-05-01T08:26:00Z"]).await["drift_seconds"],
        5 * 3600
    );
}

#[tokio::test]
async fn ordinary_lag_is_recorded_and_opens_no_issue() {
    assert_eq!(
        scheduled("0 6 * * *", &["2026-05-01T06:50:00Z"]).await["drift_seconds"],
        50 * 60
    );
}

#[tokio::test]
async fn a_slot_that_never_fired_is_counted() {
    let report = scheduled(
        "0 0,8,16 * * *",
        &["2026-05-01T16:05:00Z", "2026-05-02T08:55:00Z"],
    )
    .await;
    assert_eq!(
        (&report["slot"], &report["missed_slots"]),
        (&json!("2026-05-02T08:00:00Z"), &json!(1))
    );
}

#[tokio::test]
async fn a_manual_success_does_not_mask_a_broken_schedule() {
    let cron = "0 6 * * *";
    let runs = [
        ("schedule", "2026-05-01T06:10:00Z"),
        ("workflow_dispatch", "2026-05-02T06:10:00Z"),
        ("schedule", "2026-05-03T06:10:00Z"),
    ];
    assert_eq!(
        last_of(cron, cron, &runs[..2]).await["drift_seconds"],
        Value::Null
    );
    assert_eq!(last_of(cron, cron, &runs).await["missed_slots"], 1);
}

#[tokio::test]
async fn an_event_that_names_an_edited_cron_is_measured_by_that_cron() {
    let report = last_of(
        "5 3 * * *",
        "26 21 * * *",
        &[("schedule", "2026-07-31T22:31:00Z")],
    )
    .await;
    assert_eq!(report["drift_seconds"], 3900);
}

#[tokio::test]
async fn with_both_day_fields_set_either_makes_a_slot() {
    for day in ["2026-07-02", "2026-06-15"] {
        let report = scheduled("0 10 1-7 * 1", &[&format!("{day}T10:20:00Z")]).await;
        assert_eq!(report["slot"], format!("{day}T10:00:00Z"));
    }
}
