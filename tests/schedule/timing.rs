//! Measuring a run against a mock of GitHub.

use std::time::Duration;

use chrono_tz::Tz;
use guard_base::env::Env;
use guard_io::clock::Clock;
use guard_workflow::drift::timing::Timing;
use quota_guard::internals::github::job_context;
use quota_guard::internals::workflows::measure::measure;

use crate::support::at;
use crate::support::github::{Fault, GitHub, RUN_ID, WORKFLOW_PATH};
use crate::support::guard::Guard;

/// Each cron may be followed by `@ZONE`.
fn file(crons: &[&str]) -> String {
    let entry = |cron: &&str| {
        format!(
            "    - cron: '{}'\n",
            cron.replace('@', "'\n      timezone: '")
        )
    };
    let entries: String = crons.iter().map(entry).collect();
    format!("name: News\non:\n  schedule:\n{entries}jobs:\n  digest:\n    timeout-minutes: 30\n")
}

fn seconds(timing: &Timing) -> Option<u64> {
    timing.drift.map(|drift| drift.as_secs())
}

fn noted(timing: &Timing, words: &str) -> bool {
    timing.notes.iter().any(|note| note.contains(words))
}

/// A run of `26 6 * * *` in Tokyo (21:26 UTC), created 65 minutes late and measured nine minutes after that.
struct Scene {
    github: GitHub,
    folder: Guard,
}

const TOKYO: &str = "26 6 * * *@Asia/Tokyo";

impl Scene {
    async fn new() -> Self {
        let github = GitHub::start().await;
        let folder = Guard::new();
        folder.write("event.json", r#"{"schedule": "26 6 * * *"}"#);
        github.repo(|repo| {
            let workflow = repo.workflow("news.yml", &file(&[TOKYO]));
            workflow.run("schedule", "2026-07-29T21:50:00Z").head_sha = "older".to_owned();
            workflow.run("workflow_dispatch", "2026-07-30T23:00:00Z");
            workflow.run("schedule", "2026-07-31T22:31:00Z").id = RUN_ID;
        });
        Self { github, folder }
    }

    async fn measure_within(&self, budget: Duration, changes: &[(&'static str, &str)]) -> Timing {
        let path = |name| self.folder.path(name).display().to_string();
        let paths = [
            ("GITHUB_EVENT_PATH", path("event.json")),
            ("GITHUB_WORKSPACE", path("")),
        ];
        let changes = changes
            .iter()
            .map(|(name, value)| (*name, (*value).to_owned()));
        let env: Env = self
            .github
            .variables()
            .into_iter()
            .chain(paths)
            .chain(changes)
            .collect();
        let clock = Clock::new(at("2026-07-31T22:40:00Z"), 1000);
        measure(
            &job_context(&env),
            &env,
            env.get("GITHUB_TOKEN"),
            &clock,
            budget,
        )
        .await
    }

    async fn measure(&self, changes: &[(&'static str, &str)]) -> Timing {
        self.measure_within(Duration::from_secs(120), changes).await
    }
}

fn by_the_clock(timing: &Timing) -> bool {
    (4440..4500).contains(&seconds(timing).unwrap())
        && timing.missed_slots.is_none()
        && noted(timing, "by the clock")
}

#[tokio::test]
async fn without_a_checkout_the_api_gives_everything_and_a_manual_run_fills_no_slot() {
    let scene = Scene::new().await;
    let timing = scene.measure(&[]).await;
    assert_eq!(
        (seconds(&timing), timing.missed_slots, &timing.notes),
        (Some(3900), Some(1), &vec![])
    );
    assert_eq!(
        timing.previous,
        Some((at("2026-07-29T21:26:00Z"), at("2026-07-29T21:50:00Z")))
    );
    assert_eq!(
        (timing.zone, timing.job_timeout),
        (Some(Tz::Asia__Tokyo), Some(Duration::from_secs(1800)))
    );
    assert_eq!(scene.github.requests().len(), 4);
}

#[tokio::test]
async fn misses_are_not_counted_across_an_edit_of_the_schedule() {
    let scene = Scene::new().await;
    scene.github.repo(|repo| {
        repo.files
            .insert(format!("{WORKFLOW_PATH}@older"), file(&["26 21 * * 3"]))
    });
    let timing = scene.measure(&[]).await;
    assert!(
        timing.missed_slots.is_none() && noted(&timing, "schedule has changed"),
        "{timing:?}"
    );
}

#[tokio::test]
async fn manual_runs_and_reruns_have_a_time_limit_but_no_drift_and_make_no_call() {
    let scene = Scene::new().await;
    scene.folder.write(WORKFLOW_PATH, file(&[TOKYO]));
    for change in [
        ("GITHUB_EVENT_NAME", "workflow_dispatch"),
        ("GITHUB_RUN_ATTEMPT", "2"),
    ] {
        let timing = scene.measure(&[change]).await;
        assert_eq!(
            (timing.slot, timing.drift, timing.missed_slots, timing.notes),
            (None, None, None, vec![])
        );
        assert_eq!(timing.job_timeout, Some(Duration::from_secs(1800)));
    }
    assert!(scene.github.requests().is_empty());
}

#[tokio::test]
async fn without_a_token_or_its_permission_or_a_repository_the_clock_is_used() {
    let scene = Scene::new().await;
    scene.folder.write(WORKFLOW_PATH, file(&[TOKYO]));
    assert!(by_the_clock(&scene.measure(&[("GITHUB_TOKEN", "")]).await));
    assert!(by_the_clock(
        &scene.measure(&[("GITHUB_REPOSITORY", "")]).await
    ));
    assert!(scene.github.requests().is_empty());
    assert_eq!(
        seconds(&scene.measure(&[("GITHUB_ACTIONS", "")]).await),
        Some(3900)
    );
    scene.github.repo(|repo| repo.denied.push("actions: read"));
    let timing = scene.measure(&[]).await;
    assert!(
        by_the_clock(&timing) && noted(&timing, "grant `actions: read`"),
        "{timing:?}"
    );
}

#[tokio::test]
async fn without_a_workflow_ref_the_file_is_found_by_the_run_or_by_its_name() {
    let scene = Scene::new().await;
    let timing = scene.measure(&[("GITHUB_WORKFLOW_REF", "")]).await;
    assert_eq!(
        (seconds(&timing), timing.missed_slots),
        (Some(3900), Some(1))
    );
    scene
        .folder
        .write(".github/workflows/a.yml", "name: Other\non: push");
    scene.folder.write(WORKFLOW_PATH, file(&[TOKYO]));
    assert!(by_the_clock(
        &scene
            .measure(&[("GITHUB_WORKFLOW_REF", ""), ("GITHUB_TOKEN", "")])
            .await
    ));
}

#[tokio::test]
async fn a_silent_github_costs_no_more_than_the_budget() {
    let scene = Scene::new().await;
    scene.folder.write(WORKFLOW_PATH, file(&[TOKYO]));
    scene.github.fail("", "", Fault::Silence, 100);
    tokio::time::pause();
    let started = tokio::time::Instant::now();
    let timing = scene.measure_within(Duration::from_millis(300), &[]).await;
    assert!(
        started.elapsed() < Duration::from_secs(1),
        "in virtual time"
    );
    assert!(
        by_the_clock(&timing) && noted(&timing, "did not answer in time"),
        "{timing:?}"
    );
}
