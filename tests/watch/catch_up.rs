//! A slot is made up once, and delivered once.

use guard_base::github::Context;
use guard_base::text::rfc3339;
use guard_core::incident::alert::Alert;
use guard_core::incident::catch_up::CatchUp;
use guard_core::incident::marker::run_key;
use guard_core::record::outcome::Outcome;
use guard_io::clock::Clock;
use quota_guard::internals::incident::claims::Claims;

use super::{DAILY, daily_job, shown, soon_after, watch, workflow};
use crate::incident::job::{BUDGET, Job, NAME, alert, hour};
use crate::support::github::Fault;
use crate::support::snapshot::Snapshot;

const ON: &[&str] = &["--catch-up"];

fn dispatches(job: &Job) -> usize {
    workflow(job, |workflow| workflow.dispatches)
}

/// What the newest dispatched run is told.
async fn dispatched(job: &Job, name: &str, hours: i64) -> CatchUp {
    let run_id = workflow(job, |workflow| {
        workflow
            .runs
            .iter()
            .rfind(|run| run.event != "schedule")
            .map(|run| run.id)
    });
    let context = Context {
        event_name: Some("workflow_dispatch".into()),
        run_id,
        ..job.context.clone()
    };
    let claims = Claims::list(
        &job.people,
        &context,
        &Clock::new(soon_after(hours), 1000),
        BUDGET,
    )
    .await;
    claims
        .catch_up(&context, &run_key(name), None, soon_after(hours), BUDGET)
        .await
}

/// What a scheduled run for `slot` is told.
async fn original(job: &Job, slot: i64) -> CatchUp {
    let claims = Claims::list(
        &job.people,
        &job.context,
        &Clock::new(hour(slot + 10), 1000),
        BUDGET,
    )
    .await;
    claims
        .catch_up(
            &job.context,
            &run_key(NAME),
            Some(hour(slot)),
            hour(slot + 10),
            BUDGET,
        )
        .await
}

fn finish_last_run(job: &Job, conclusion: &'static str) {
    workflow(job, |workflow| {
        workflow.runs.last_mut().unwrap().conclusion = Some(conclusion)
    });
}

fn deferred(slot: i64, retry_at: i64) -> Alert {
    let mut alert = alert(Outcome::Deferred, Some("daily_quota"));
    alert.result.slot = Some(hour(slot));
    alert.result.retry_at = Some(hour(retry_at));
    alert
}

#[tokio::test]
async fn a_missed_slot_is_dispatched_once_and_the_late_original_gives_way() {
    for server in [(false, false), (true, false), (false, true)] {
        let job = daily_job(0).await;
        job.github
            .repo(|repo| (repo.bare_dispatch, repo.old_server) = server);
        watch(&job, 29, &[]).await;
        assert_eq!(
            (dispatches(&job), original(&job, 24).await),
            (0, CatchUp::None)
        );
        assert_eq!(
            watch(&job, 30, ON).await["workflows"][0]["caught_up"],
            rfc3339(hour(24))
        );
        assert_eq!(dispatched(&job, NAME, 30).await, CatchUp::Serving(hour(24)));
        assert_eq!(original(&job, 24).await, CatchUp::AlreadyDelivered);
        finish_last_run(&job, "success");
        watch(&job, 31, ON).await;
        workflow(&job, |workflow| {
            _ = workflow.run("schedule", rfc3339(hour(34)))
        });
        watch(&job, 35, ON).await;
        assert_eq!((dispatches(&job), job.open()), (1, vec![false]));
        assert_eq!(
            [original(&job, 24).await, original(&job, 48).await],
            [CatchUp::AlreadyDelivered, CatchUp::None]
        );
        workflow(&job, |workflow| {
            _ = workflow.run("workflow_dispatch", rfc3339(hour(36)))
        });
        assert_eq!(
            dispatched(&job, NAME, 36).await,
            CatchUp::None,
            "a person's run is never skipped"
        );
    }
}

#[tokio::test]
async fn the_late_original_runs_if_the_catch_up_delivered_nothing() {
    for conclusion in ["failure", "success"] {
        let mut job = daily_job(0).await;
        watch(&job, 30, ON).await;
        finish_last_run(&job, conclusion);
        if conclusion == "success" {
            job.tell(soon_after(30), &deferred(24, 31)).await;
        }
        watch(&job, 32, ON).await;
        assert_eq!(
            (dispatches(&job), original(&job, 24).await),
            (1, CatchUp::None)
        );
    }
}

#[tokio::test]
async fn the_catch_up_gives_way_to_an_original_that_the_list_had_hidden() {
    let job = daily_job(0).await;
    watch(&job, 30, ON).await;
    workflow(&job, |workflow| {
        _ = workflow.run("schedule", rfc3339(hour(29)))
    });
    assert_eq!(
        [original(&job, 24).await, dispatched(&job, NAME, 30).await],
        [CatchUp::None, CatchUp::AlreadyDelivered]
    );
}

#[tokio::test]
async fn a_deferred_slot_is_dispatched_after_the_reset_for_the_deferred_leg_only() {
    let mut seen = Snapshot::default();
    let mut job = daily_job(0).await;
    job.tell(hour(0), &deferred(0, 7)).await;
    watch(&job, 6, ON).await;
    assert_eq!(dispatches(&job), 0);
    shown(seen.case("after the reset"), &job, 7, ON).await;
    assert_eq!(dispatched(&job, NAME, 7).await, CatchUp::Serving(hour(0)));
    job.succeed(8).await;
    assert_eq!(
        dispatched(&job, "another leg", 8).await,
        CatchUp::AlreadyDelivered
    );
    finish_last_run(&job, "success");
    watch(&job, 9, ON).await;
    assert_eq!((dispatches(&job), job.open()), (1, vec![false]));
    seen.check("watch_dispatched");
}

#[tokio::test]
async fn two_watchers_at_once_dispatch_one_run() {
    let mut job = daily_job(0).await;
    job.tell(hour(0), &deferred(0, 7)).await;
    let check = async || {
        let guard = super::watcher(&job).env("QUOTA_GUARD_SPEED", 1);
        super::call(&job, &guard, 8, ON).await
    };
    tokio::join!(check(), check());
    assert_eq!(dispatches(&job), 1);
}

#[tokio::test]
async fn a_refused_dispatch_is_tried_again_and_a_doubtful_one_is_not() {
    let mut seen = Snapshot::default();
    let cases = [
        (Fault::Status(403), CatchUp::None, 1),
        (Fault::Status(502), CatchUp::None, 0),
        (Fault::LostReply, CatchUp::AlreadyDelivered, 1),
    ];
    for (fault, late_original, in_the_end) in cases {
        let job = daily_job(0).await;
        job.github.fail("POST", "/dispatches", fault, 1);
        seen.case(format!("{fault:?}"))
            .part("warnings", &watch(&job, 30, ON).await["warnings"]);
        assert_eq!(original(&job, 24).await, late_original, "{fault:?}");
        watch(&job, 31, ON).await;
        assert_eq!(dispatches(&job), in_the_end, "{fault:?}");
    }
    seen.check("watch_dispatch_refused");
}

#[tokio::test]
async fn nothing_is_dispatched_where_it_could_be_posted_twice() {
    let mut seen = Snapshot::default();
    let files = [
        DAILY.replace("org/quota-guard", "org/other"),
        DAILY.replace("  workflow_dispatch:\n", ""),
        DAILY.replace("jobs:", "permissions: { contents: read }\njobs:"),
    ];
    for file in files {
        let job = daily_job(0).await;
        job.github.repo(|repo| _ = repo.workflow("news.yml", &file));
        shown(seen.case(&file), &job, 30, ON).await;
        assert_eq!(dispatches(&job), 0);
    }
    let job = daily_job(0).await;
    job.github.fail("PATCH", "", Fault::Status(500), usize::MAX);
    watch(&job, 30, ON).await;
    job.github.heal();
    workflow(&job, |workflow| {
        _ = workflow.run("workflow_dispatch", rfc3339(hour(31)))
    });
    watch(&job, 32, ON).await;
    assert_eq!(dispatches(&job), 0);
    seen.check("watch_not_dispatched");
}
