//! The default time limit fits the runner.

use std::time::Duration;

use serde_json::Value;

use super::job_with;
use crate::support::{github::GitHub, guard::Guard};

async fn planned_seconds(job: Guard) -> Option<u64> {
    job.manual()
        .call(&["run", "--journal", "journal", "--", "true"])
        .await;
    let events = job.read("journal");
    let plan = events
        .lines()
        .find_map(|line| line.parse::<Value>().unwrap().get("planned").cloned());
    plan.unwrap()["time_limit"]["secs"].as_u64()
}

#[tokio::test]
async fn each_kind_of_runner_has_its_limit() {
    let github = GitHub::start().await;
    for (environment, keys, seconds) in [
        ("github-hosted", "runs-on: ubuntu-latest", Some(357 * 60)),
        ("github-hosted", "runs-on: ubuntu-slim", Some(810)),
        (
            "github-hosted",
            "runs-on: [ubuntu-slim], timeout-minutes: 60",
            Some(810),
        ),
        (
            "github-hosted",
            "runs-on: ubuntu-slim, timeout-minutes: 10",
            Some(540),
        ),
        ("github-hosted", "runs-on: '${{ matrix.os }}'", Some(810)),
        ("self-hosted", "runs-on: ubuntu-slim", Some(357 * 60)),
        ("self-hosted", "timeout-minutes: 1000", Some(997 * 60)),
        ("self-hosted", "timeout-minutes: '${{ vars.LIMIT }}'", None),
        ("self-hosted", "uses: ./.github/workflows/long.yml", None),
    ] {
        let job = job_with(&github, keys).env("RUNNER_ENVIRONMENT", environment);
        assert_eq!(
            planned_seconds(job.env("QUOTA_GUARD_MATRIX", r#"{"os":"ubuntu-slim"}"#)).await,
            seconds,
            "{keys}"
        );
    }
}

#[tokio::test]
async fn the_time_of_earlier_steps_counts_in_a_container_too() {
    let github = GitHub::start().await;
    for event in [
        "_temp/_github_workflow/event.json",
        "github/workflow/event.json",
    ] {
        let job = job_with(&github, "timeout-minutes: 10").env("GITHUB_EVENT_PATH", event);
        job.write(event, "{}");
        tokio::time::sleep(Duration::from_millis(50)).await;
        let has_birth_time = job.path(event).metadata().unwrap().created().is_ok();
        assert_eq!(
            planned_seconds(job).await.unwrap() < 540,
            has_birth_time,
            "{event}"
        );
    }
}
