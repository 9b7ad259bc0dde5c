//! Backup runs under act.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::act::Act;
use crate::support::provider::{CLIENT, daily, provider};

const REAL: &str = "26 21 * * *";
const BACKUP: &str = "26 8,12 * * *";

const WORKFLOW: &str = r#"
name: News
on:
  schedule: [{ cron: "26 21 * * *" }, { cron: "26 8,12 * * *" }]
permissions: { contents: read, actions: read, issues: write }
jobs:
  news:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - id: guard
        uses: org/quota-guard@v1
        env: { GEMINI_API_KEY: "${{ secrets.GEMINI_API_KEY }}" }
        with:
          command: source client.sh; ask first news
          backup_crons: "26 8,12 * * *"
          notify: ${{ secrets.NOTIFY_URL }}
      - if: always()
        run: |
          echo "outcome: ${{ steps.guard.outputs.outcome }}"
      - if: steps.guard.outputs.delivered == 'true'
        run: |
          echo "posted: ${{ steps.guard.outputs.slot }}"
"#;

#[tokio::test]
#[ignore = "needs act"]
async fn backup_runs_deliver_each_slot_once() {
    let is_spent = Arc::new(AtomicBool::new(true));
    let spent = is_spent.clone();
    let act = Act::new(
        WORKFLOW,
        provider(move |_| spent.load(Ordering::Relaxed).then(daily)).await,
    )
    .await;
    act.write("client.sh", CLIENT);
    act.github.repo(|repo| repo.workflows[0].runs.clear());
    let runs = [
        (REAL, "2026-07-13T21:40:00Z", "deferred"),
        (BACKUP, "2026-07-14T08:30:00Z", "ok"),
        (BACKUP, "2026-07-14T12:30:00Z", "skipped"),
        (BACKUP, "2026-07-15T08:30:00Z", "ok"),
        (REAL, "2026-07-15T09:00:00Z", "skipped"),
    ];
    let mut posted = Vec::new();
    for (cron, now, outcome) in runs {
        let id = act
            .github
            .repo(|repo| repo.workflows[0].run("schedule", now).id)
            .to_string();
        let changes = [("GITHUB_RUN_ID", id.as_str()), ("QUOTA_GUARD_NOW", now)];
        let job = act
            .trigger("schedule", json!({"schedule": cron}), &changes)
            .await;
        assert_eq!(
            (job.green, job.printed("outcome")),
            (outcome != "deferred", vec![outcome]),
            "at {now}"
        );
        posted.extend(job.printed("posted").into_iter().map(str::to_owned));
        is_spent.store(false, Ordering::Relaxed);
    }
    assert_eq!(posted, ["2026-07-13T21:26:00Z", "2026-07-14T21:26:00Z"]);
    assert_eq!(
        (act.provider.requests().len(), act.slack.messages().len()),
        (3, 0)
    );
    assert!(act.github.issues().iter().all(|issue| !issue.open));
}
