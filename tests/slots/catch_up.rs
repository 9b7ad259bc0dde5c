//! `watch` makes a slot up once, and it is delivered once, in a job that has no extra cron lines.

use serde_json::{Value, json};

use super::{POST, REAL, Repository, says};
use crate::incident::job::hour;
use crate::support::github::{Fault, USER};
use crate::support::provider::Guarded;

/// A fork with no issues and no cache.
async fn fork() -> Repository {
    let mut repo = Repository::with(&[REAL], "").await;
    repo.keeps_cache = false;
    repo.github.repo(|repo| repo.issues_off = true);
    repo
}

impl Repository {
    async fn catch_up(&self, hours: i64) -> Value {
        self.watch(hours, &["--catch-up", "--grace=4h"]).await
    }

    fn dispatches(&self) -> usize {
        self.github.repo(|repo| repo.workflows[0].dispatches)
    }

    async fn execute_latest(&self, hours: i64) -> Guarded {
        let index = self.github.repo(|repo| repo.workflows[0].runs.len() - 1);
        self.execute(index, "", hour(hours)).await
    }
}

#[tokio::test]
async fn a_missed_slot_is_dispatched_once_and_the_late_original_gives_way() {
    let repo = fork().await;
    repo.expect(&[(REAL, 0, "ok")]).await;
    for (hours, dispatches) in [(27, 0), (30, 1), (31, 1)] {
        let report = repo.catch_up(hours).await;
        assert_eq!(repo.dispatches(), dispatches, "{report}");
    }
    let catch_up = repo.execute_latest(31).await;
    assert_eq!(catch_up.report["slot"], "2026-08-02T00:00:00Z");
    repo.catch_up(32).await;
    repo.expect(&[(REAL, 34, "skipped"), ("", 35, "ok"), (REAL, 48, "ok")])
        .await;
    assert_eq!((repo.dispatches(), repo.posts()), (1, 4));
}

#[tokio::test]
async fn the_late_original_gives_way_to_a_catch_up_that_is_under_way() {
    let repo = fork().await;
    repo.expect(&[(REAL, 0, "ok")]).await;
    repo.catch_up(30).await;
    assert!(says(&repo.run(REAL, 31).await, "summary", "under way"));
    assert_eq!(repo.execute(1, "", hour(31)).await.verdict(), "ok");
}

/// The slot of hour 24 had a catch-up that was killed, and then its own run, which gave way.
async fn after_killed_catch_up() -> Repository {
    let repo = fork().await;
    repo.expect(&[(REAL, 0, "ok")]).await;
    repo.catch_up(30).await;
    repo.edit_run(1, |run| {
        run.status = "completed";
        run.conclusion = Some("failure");
    });
    repo.expect(&[(REAL, 32, "skipped")]).await;
    repo
}

#[tokio::test]
async fn a_slot_stays_missed_when_its_late_original_gives_way_to_a_catch_up_that_was_killed() {
    let repo = after_killed_catch_up().await;
    // The second check comes after the next slot, whose run has not started.
    for hours in [33, 49] {
        let report = repo.catch_up(hours).await;
        assert_eq!(report["findings"][0]["id"], "missed", "{report}");
        assert_eq!(repo.dispatches(), 1, "{report}");
    }
    repo.expect(&[(REAL, 50, "ok")]).await;
    let report = repo.catch_up(51).await;
    assert_eq!(report["findings"], json!([]), "{report}");
}

#[tokio::test]
async fn a_slot_is_not_missed_if_its_catch_up_delivered_and_then_failed_in_a_later_step() {
    let repo = fork().await;
    repo.expect(&[(REAL, 0, "ok")]).await;
    repo.catch_up(30).await;
    assert!(says(&repo.run(REAL, 31).await, "summary", "under way"));
    assert_eq!(repo.execute(1, "", hour(31)).await.verdict(), "ok");
    repo.edit_run(1, |run| run.conclusion = Some("failure"));
    for hours in [40, 49] {
        let report = repo.catch_up(hours).await;
        assert_eq!(report["workflows"][0]["status"], "ok", "{report}");
    }
}

#[tokio::test]
async fn a_re_run_of_the_late_original_delivers_the_slot_of_a_killed_catch_up() {
    let repo = after_killed_catch_up().await;
    assert_eq!(repo.rerun(2, REAL, 33).await.verdict(), "ok");
    let report = repo.catch_up(34).await;
    assert_eq!(report["workflows"][0]["status"], "ok", "{report}");
}

#[tokio::test]
async fn the_late_original_works_if_the_catch_up_delivered_nothing() {
    let repo = fork().await;
    repo.expect(&[(REAL, 0, "ok")]).await;
    repo.catch_up(30).await;
    repo.spend_quota(true);
    assert_eq!(
        repo.execute_latest(30).await.verdict(),
        "deferred daily_quota"
    );
    repo.spend_quota(false);
    repo.catch_up(32).await;
    repo.expect(&[(REAL, 33, "ok")]).await;
    assert_eq!(repo.dispatches(), 1);
}

#[tokio::test]
async fn a_run_in_a_persons_name_fills_a_slot_only_after_watch_has_reported_it() {
    for (is_watched, original) in [(false, "ok"), (true, "skipped")] {
        let repo = Repository::with(&[REAL], "").await;
        repo.expect(&[(REAL, 0, "ok")]).await;
        if is_watched {
            repo.watch(30, &["--grace=4h"]).await;
        }
        repo.expect(&[("", 31, "ok"), (REAL, 32, original)]).await;
        assert_eq!(repo.edit_run(1, |run| run.actor.clone()), USER);
    }
}

#[tokio::test]
async fn a_deferred_slot_is_dispatched_after_the_reset_for_the_deferred_job_only() {
    let mut repo = fork().await;
    repo.spend_quota(true);
    repo.expect(&[(REAL, 0, "deferred daily_quota")]).await;
    repo.edit_run(0, |run| run.conclusion = Some("success"));
    repo.spend_quota(false);
    for (hours, dispatches) in [(6, 0), (8, 1)] {
        let report = repo.catch_up(hours).await;
        assert_eq!(repo.dispatches(), dispatches, "{report}");
    }
    assert_eq!(repo.execute_latest(8).await.verdict(), "ok");
    repo.set("name", "a leg that has delivered");
    assert_eq!(repo.execute_latest(8).await.verdict(), "skipped");
    repo.catch_up(9).await;
    assert_eq!((repo.dispatches(), repo.posts()), (1, 1));
}

#[tokio::test]
async fn a_run_that_its_cap_on_requests_deferred_is_finished_by_a_catch_up() {
    let mut repo = Repository::with(&[REAL], "").await;
    repo.set("max_requests", "1");
    repo.expect(&[(REAL, 0, "deferred request_cap")]).await;
    repo.catch_up(1).await;
    assert_eq!(repo.execute_latest(1).await.verdict(), "ok");
    assert_eq!((repo.dispatches(), repo.provider.requests().len()), (1, 2));
}

#[tokio::test]
async fn a_dispatch_is_tried_again_only_if_it_started_no_run() {
    for fault in [Fault::Status(403), Fault::Status(502), Fault::LostReply] {
        let repo = fork().await;
        repo.expect(&[(REAL, 0, "ok")]).await;
        repo.github.fail("POST", "/dispatches", fault, 1);
        let report = repo.catch_up(30).await;
        assert!(
            report["warnings"].to_string().contains("no catch-up"),
            "{report}"
        );
        repo.catch_up(31).await;
        assert_eq!(repo.dispatches(), 1, "{fault:?}");
    }
}

#[tokio::test]
async fn nothing_is_dispatched_where_the_run_could_not_know_of_the_others() {
    let edits = [
        ("org/quota-guard", "org/other", ""),
        ("workflow_dispatch", "push", "add `workflow_dispatch:`"),
        (
            r#""jobs""#,
            r#""permissions":{"issues":"write"},"jobs""#,
            "actions: read",
        ),
    ];
    for (from, to, warning) in edits {
        let repo = fork().await;
        repo.expect(&[(REAL, 0, "ok")]).await;
        repo.github.repo(|repo| {
            let text = repo.files[".github/workflows/news.yml"].replace(from, to);
            repo.workflow("news.yml", &text);
        });
        let report = repo.catch_up(30).await;
        assert!(report["warnings"].to_string().contains(warning), "{report}");
        assert_eq!(repo.dispatches(), 0);
    }
}

#[tokio::test]
async fn a_manual_success_leaves_the_incident_of_a_broken_schedule_open() {
    let mut repo = Repository::with(&[REAL], "").await;
    repo.script = "false".to_owned();
    repo.expect(&[(REAL, 0, "failed exit"), ("", 1, "failed exit")])
        .await;
    repo.script = POST.to_owned();
    repo.expect(&[("", 2, "ok")]).await;
    assert!(repo.github.issues()[0].open);
    assert_eq!(repo.chat.news(), ["started"]);
    repo.expect(&[(REAL, 24, "ok")]).await;
    assert_eq!(repo.chat.news(), ["started", "recovered"]);
}
