//! Early runs, and runs that wait for each other.

use guard_base::text::rfc3339;
use serde_json::json;

use super::{BACKUP, EARLY, REAL, Repository, minute, says};
use crate::job::{Runner, job};
use crate::support::github::GitHub;
use crate::support::provider::provider;

/// The slot of these tests, in minutes.
const SLOT: i64 = 24 * 60;

#[tokio::test]
async fn an_early_run_waits_for_its_slot_and_the_others_skip() {
    let mut repo = Repository::with_early_runs().await;
    repo.keeps_cache = false;
    repo.github.repo(|repo| repo.issues_off = true);
    let too_early = repo.run_at(EARLY, minute(SLOT - 45)).await;
    assert!(says(&too_early, "summary", "too soon"), "{too_early:?}");

    repo.speed = 2000;
    let in_time = repo.run_at(EARLY, minute(SLOT - 10)).await;
    assert_eq!(in_time.verdict(), "ok", "{in_time:?}");
    assert_eq!(in_time.report["drift_seconds"], 0);
    assert_eq!(repo.job.read("posts"), "2026-08-02T00:00:00Z\n");
    let state = repo.github.artifacts().last().unwrap().state();
    let late_seconds = state.history.logbook.latest_slots(1)[0].late_seconds;
    assert!(late_seconds.is_some_and(|it| it < 300), "{late_seconds:?}");

    for (cron, minutes) in [(EARLY, SLOT + 20), (REAL, SLOT + 90)] {
        let late = repo.run_at(cron, minute(minutes)).await;
        assert!(says(&late, "summary", "is delivered"), "{late:?}");
    }
    assert_eq!((repo.posts(), repo.chat.news().len()), (1, 0));
}

#[tokio::test]
async fn an_early_run_that_comes_after_the_slot_delivers_it_and_counts_as_late() {
    let repo = Repository::with_early_runs().await;
    let run = repo.run_at(EARLY, minute(SLOT + 20)).await;
    assert_eq!(run.verdict(), "ok", "{run:?}");
    assert_eq!(run.report["drift_seconds"], 1200);
}

#[tokio::test]
async fn a_slot_whose_early_runs_all_came_too_soon_is_told_as_missed() {
    let repo = Repository::with_early_runs().await;
    repo.expect(&[(REAL, 0, "ok")]).await;
    repo.run_at(EARLY, minute(SLOT - 45)).await;
    let run = repo.run_at(EARLY, minute(2 * SLOT + 1)).await;
    assert!(
        run.verdict() == "ok missed" && says(&run, "summary", "2026-08-02 00:00"),
        "{run:?}"
    );
}

#[tokio::test]
async fn the_step_that_comes_before_the_cache_does_the_waiting() {
    let mut repo = Repository::with_early_runs().await;
    repo.speed = 2000;
    let index = repo.create(EARLY, minute(SLOT - 10));
    let step = repo.guard_for(index, EARLY, minute(SLOT - 10));
    let step = step.env("GITHUB_OUTPUT", "output");
    let located = step.call(&["locate"]).await;
    assert!(
        located.stderr.contains("until 2026-08-02T00:00"),
        "{located:?}"
    );
    assert!(step.read("output").contains("has_waited"));
}

#[tokio::test]
async fn a_wait_leaves_the_work_half_of_the_limit_on_the_guards_own_step() {
    for (minutes, verdict) in [(12, "skipped"), (35, "ok")] {
        let mut repo = Repository::with_early_runs().await;
        repo.speed = 2000;
        let step = json!({"uses": "org/quota-guard@v1", "timeout-minutes": minutes});
        let schedule = json!([{"cron": REAL}, {"cron": EARLY}]);
        let file = json!({"on": {"schedule": schedule}, "jobs": {"digest": {"steps": [step]}}});
        repo.github
            .repo(|repo| _ = repo.workflow("news.yml", &file.to_string()));
        let run = repo.run_at(EARLY, minute(SLOT - 10)).await;
        assert_eq!(run.report["outcome"], verdict, "{run:?}");
        assert_eq!(
            run.ran.stderr.contains("waiting"),
            verdict == "ok",
            "{run:?}"
        );
    }
}

#[tokio::test]
async fn the_job_action_waits_too() {
    let github = GitHub::start().await;
    let provider = provider(|_| None).await;
    let steps = json!([
        {"uses": "org/quota-guard/job@v1"},
        {"if": "steps.guard.outputs.proceed == 'true'", "run": "ask"},
    ]);
    let schedule = json!([{"cron": REAL}, {"cron": EARLY}]);
    let file = json!({"on": {"schedule": schedule}, "jobs": {"digest": {"steps": steps}}});
    github.repo(|repo| _ = repo.workflow("news.yml", &file.to_string()));
    let job = job(&github, &provider.url);
    job.write("event.json", json!({"schedule": EARLY}).to_string());
    for (minutes, proceeds) in [(SLOT - 45, false), (SLOT - 10, true)] {
        let now = rfc3339(minute(minutes));
        let id = github.repo(|repo| repo.workflows[0].run("schedule", &now).id);
        let job = job
            .clone()
            .now(&now)
            .env("GITHUB_RUN_ID", id)
            .env("GITHUB_EVENT_PATH", job.path("event.json").display());
        let runner = Runner::start(&job, &[("early_crons", EARLY)]).await;
        assert_eq!(runner.proceeds(), proceeds, "{:?}", runner.started);
        runner.end("success").await;
    }
}

#[tokio::test]
async fn of_two_backup_runs_that_start_together_the_first_delivers() {
    let mut repo = Repository::start().await;
    repo.keeps_cache = false;
    repo.speed = 2000;
    let first = repo.create(BACKUP, minute(240));
    let second = repo.create(BACKUP, minute(240));
    let impatient = repo.execute(second, BACKUP, minute(240)).await;
    assert!(says(&impatient, "summary", "under way"), "{impatient:?}");
    assert_eq!(
        repo.execute(first, BACKUP, minute(251)).await.verdict(),
        "ok"
    );
    assert_eq!(repo.posts(), 1);
}

#[tokio::test]
async fn a_run_that_was_cancelled_in_its_queue_does_not_hold_the_slot() {
    let repo = Repository::start().await;
    let cancelled = repo.create(REAL, minute(5));
    repo.edit_run(cancelled, |run| run.conclusion = Some("cancelled"));
    repo.expect(&[(BACKUP, 4, "ok")]).await;
}
