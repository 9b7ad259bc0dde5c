//! Backup runs of a guarded job.

use serde_json::json;

use super::{Runner, fail_step, github, job};
use crate::support::provider::{NOON, daily, provider};

const WORKFLOW: &str = r#"
on: { schedule: [{ cron: "26 21 * * *" }, { cron: "26 8,12 * * *" }] }
jobs: { digest: { steps: [{ if: "steps.guard.outputs.proceed == 'true'", run: ask }] } }
"#;

#[tokio::test]
async fn a_backup_run_proceeds_only_for_a_slot_that_was_not_delivered() {
    let mut refusals = [daily()].into_iter();
    let github = github(json!([])).await;
    let provider = provider(move |_| refusals.next()).await;
    github.repo(|repo| repo.workflow("news.yml", WORKFLOW).runs.clear());
    let job = job(&github, &provider.url);
    let mut seen = Vec::new();
    fail_step(
        &github,
        "Ask",
        (crate::support::at("2026-07-13T21:00:00Z") - crate::support::at(NOON)).num_seconds(),
    );
    let runs = [
        ("26 21 * * *", "13T21:40"),
        ("26 8,12 * * *", "14T08:30"),
        ("26 8,12 * * *", "14T12:30"),
    ];
    for (cron, time) in runs {
        let now = format!("2026-07-{time}:00Z");
        job.write("event.json", json!({"schedule": cron}).to_string());
        let id = github.repo(|repo| repo.workflows[0].run("schedule", &now).id);
        let job = job
            .clone()
            .now(&now)
            .env("GITHUB_RUN_ID", id)
            .env("GITHUB_EVENT_PATH", job.path("event.json").display());
        let runner = Runner::start(&job, &[("backup_crons", "26 8,12 * * *")]).await;
        let failed = runner.proceeds() && !runner.step("ask first a").await.is_green();
        assert_eq!(
            runner.exported("QUOTA_GUARD_SLOT").as_deref(),
            Some("2026-07-13T21:26:00Z")
        );
        seen.push((
            runner.proceeds(),
            runner
                .end(if failed { "failure" } else { "success" })
                .await
                .verdict(),
        ));
    }
    assert_eq!(
        seen,
        [
            (true, "deferred daily_quota".into()),
            (true, "ok".into()),
            (false, "skipped".to_owned())
        ]
    );
}
