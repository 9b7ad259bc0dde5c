//! The state of a guarded step, and its incident issue.

use std::time::Duration;

use serde_json::json;

use super::fixtures::{RELEASE_689E32B, RELEASE_6897E55, Recording};
use super::{assert_no_warning, assert_no_warning_about_state, assert_the_one_issue_is_closed};
use super::{column, interface, status};
use crate::support::chat::Chat;
use crate::support::github::{BOT, GitHub, RUN_ID};
use crate::support::guard::Guard;
use crate::support::provider::{
    NOON, answer, asked, daily, job, model, overloaded, prompt, provider,
};
use crate::support::server::{Reply, Server};

/// `auto` picks by the words in a model's name, so these have to look real.
const FIRST: &str = "gemini-9-flash";
const SECOND: &str = "gemini-8-flash";
const WORK: &str = "ask gemini-9-flash a; ask gemini-9-flash b; ask gemini-9-flash last";
/// An hour after the recorded run that was deferred, so the first model is still spent.
const SAME_DAY: &str = "2026-07-14T20:00:00Z";
const NEXT_DAY: &str = "2026-07-15T19:00:00Z";

fn step(github: &GitHub, upstream: &Server) -> Guard {
    github
        .point(job(&upstream.url))
        .input("fallback_models", "auto")
        .input("daily_limit", format!("{SECOND}=50"))
        .input("overload_waits", "none")
}

/// Two runs deliver, and the third is deferred. A run leaves either `answered_in` or an incident, so the state is kept
/// both before and after the third.
#[tokio::test]
#[ignore = "records a release"]
async fn full_recording_of_a_release() {
    let recording = Recording::start();
    let github = GitHub::start().await;
    let chat = Chat::start("webhook").await;

    let healthy = listing_provider(false).await;
    let guard = step(&github, &healthy).input("notify", &chat.url);
    let by_hand = guard
        .manual()
        .now("2026-07-12T19:00:00Z")
        .env("GITHUB_RUN_ID", RUN_ID - 2);
    let script = format!(r#"{WORK}; echo kept > "$QUOTA_GUARD_STATE/note""#);
    assert_eq!(by_hand.run(&script).await.verdict(), "ok");
    let scheduled = guard
        .clone()
        .now("2026-07-13T19:00:00Z")
        .env("GITHUB_RUN_ID", RUN_ID - 1);
    assert_eq!(scheduled.run(WORK).await.verdict(), "ok");
    recording.keep("step/delivered", &guard.path("state"));

    let troubled = listing_provider(true).await;
    let deferred = guard
        .clone()
        .env("GOOGLE_GEMINI_BASE_URL", &troubled.url)
        .now(NOON)
        .run(WORK)
        .await;
    assert_eq!(deferred.report["outcome"], "deferred", "{deferred:?}");
    recording.keep("step/deferred", &guard.path("state"));
    recording.keep_issue("step/issue.json", &github.issues()[0]);
}

/// Lists both models. In trouble, the first is spent and the second is overloaded by the last request.
async fn listing_provider(is_in_trouble: bool) -> Server {
    let upstream = Server::start(move |request| {
        if is_in_trouble && model(request) == FIRST {
            return daily();
        }
        if is_in_trouble && prompt(request) == "last" {
            return overloaded();
        }
        // The guard never waits for the list, so an answer has to take longer than the list does.
        answer(request).after(Duration::from_millis(300))
    })
    .await;
    let entry = |name| json!({"name": format!("models/{name}"), "supportedGenerationMethods": ["generateContent"]});
    upstream.set_list(Reply::json(
        200,
        &json!({"models": [entry(FIRST), entry(SECOND)]}),
    ));
    upstream
}

/// The step of the recording, with the state that its deferred run left.
fn deferred_step(github: &GitHub, upstream: &Server) -> Guard {
    let guard = step(github, upstream)
        .now(SAME_DAY)
        .env("GITHUB_RUN_ID", RUN_ID + 1);
    RELEASE_689E32B.restore("step/deferred", &guard, "state");
    guard
}

#[tokio::test]
async fn status_shows_the_recorded_runs_the_incident_and_the_quota() {
    let github = GitHub::start().await;
    let upstream = provider(|_| None).await;
    let status = status(&deferred_step(&github, &upstream)).await;
    assert_eq!(status["name"], "news");
    assert_eq!(column(&status["runs"], "outcome"), ["ok", "ok", "deferred"]);
    assert_eq!(column(&status["runs"], "manual"), [true, false, false]);
    assert_eq!(column(&status["runs"], "input_tokens"), [3, 3, 2]);
    assert_eq!(
        column(&status["runs"], "models"),
        [json!([FIRST]), json!([FIRST]), json!([SECOND])]
    );
    assert_eq!(status["incident_since"], "2026-07-14T19:08:00Z");
    assert_eq!(column(&status["quota"], "model"), [SECOND, FIRST]);
    assert_eq!(column(&status["quota"], "limit"), [50, 20]);
    // Each try of the overloaded model counted against its limit.
    assert_eq!(column(&status["quota"], "left"), [34, 0]);
}

#[tokio::test]
async fn the_answers_are_replayed_and_the_stored_list_replaces_the_spent_model() {
    let github = GitHub::start().await;
    // This provider has no list, so only the stored one can say what `auto` stands for.
    let upstream = provider(|model| (model == FIRST).then(daily)).await;
    RELEASE_689E32B.restore_issue("step/issue.json", &github);
    let guard = deferred_step(&github, &upstream);
    let run = guard
        .run(&format!(r#"{WORK}; cat "$QUOTA_GUARD_STATE/note""#))
        .await;
    assert_eq!(run.verdict(), "ok", "{run:?}");
    assert_no_warning(&run);
    assert_eq!(
        run.answers(),
        ["a", "b", "last"].map(|prompt| format!("{SECOND} answers {prompt}"))
    );
    assert_eq!(run.report["replayed"], 2);
    // The spent model has no known price, so it is asked once, to see that its account is still on the free tier.
    assert_eq!(asked(&upstream), [FIRST, SECOND]);
    assert!(upstream.list_requests().is_empty());
    assert!(run.ran.stdout.ends_with("kept\n"), "{run:?}");
    assert_the_one_issue_is_closed(&github);
    assert_eq!(
        column(&status(&guard).await["runs"], "outcome"),
        ["ok", "ok", "deferred", "ok"]
    );
}

/// No setting names the first model, so only the stored habits show that the command would ask a spent one.
#[tokio::test]
async fn the_habits_defer_a_run_before_its_command_starts() {
    let github = GitHub::start().await;
    let upstream = provider(|_| None).await;
    let guard = deferred_step(&github, &upstream)
        .input("fallback_models", "none")
        .input("on_exhausted", "defer");
    let run = guard.run("touch started").await;
    assert_eq!(run.verdict(), "deferred daily_quota", "{run:?}");
    assert_no_warning_about_state(&run);
    assert!(!guard.path("started").exists());
}

#[tokio::test]
async fn the_recorded_run_counts_towards_the_cap_of_its_day() {
    let github = GitHub::start().await;
    let upstream = provider(|_| None).await;
    let run = deferred_step(&github, &upstream)
        .input("max_runs_per_day", 1)
        .run(WORK)
        .await;
    assert_eq!(run.verdict(), "deferred run_cap", "{run:?}");
    assert_no_warning_about_state(&run);
}

#[tokio::test]
async fn only_a_rerun_of_the_run_that_delivered_gets_its_answers() {
    for (run_id, replayed) in [(RUN_ID - 1, 3), (RUN_ID, 0)] {
        let github = GitHub::start().await;
        let upstream = listing_provider(false).await;
        github.repo(|repo| repo.attempts = vec!["failure"]);
        let guard = step(&github, &upstream).now("2026-07-13T20:00:00Z");
        RELEASE_689E32B.restore("step/delivered", &guard, "state");
        let run = guard
            .env("GITHUB_RUN_ID", run_id)
            .env("GITHUB_RUN_ATTEMPT", 2)
            .run(WORK)
            .await;
        assert_eq!(run.verdict(), "ok", "{run:?}");
        assert_no_warning_about_state(&run);
        assert_eq!(run.report["replayed"], replayed);
        assert_eq!(upstream.requests().len(), 3 - replayed);
    }
}

/// The cache is lost here, so all that is known of the incident comes from the issue's marker.
#[tokio::test]
async fn the_issue_alone_awaits_an_answer_and_is_then_closed() {
    let github = GitHub::start().await;
    let upstream = listing_provider(false).await;
    RELEASE_689E32B.restore_issue("step/issue.json", &github);
    let guard = step(&github, &upstream).now(NEXT_DAY);
    let idle = guard.run("true").await;
    assert_eq!(idle.report["outcome"], "ok", "{idle:?}");
    assert!(github.issues()[0].open);

    let run = guard.run(WORK).await;
    assert_eq!(run.verdict(), "ok", "{run:?}");
    assert_no_warning(&run);
    assert_the_one_issue_is_closed(&github);
}

/// That release did not tell matrix legs apart, so a leg has to take over the state and the issue of the whole job.
#[tokio::test]
async fn the_state_of_6897e55_resumes_and_its_issue_is_closed_on_recovery() {
    for (has_state, matrix) in [
        (true, "null"),
        (false, "null"),
        (true, r#"{"leg":1}"#),
        (false, r#"{"leg":1}"#),
    ] {
        let github = GitHub::start().await;
        let upstream = provider(|_| None).await;
        let body = RELEASE_6897E55.read("issue.md");
        github.repo(|repo| {
            repo.issue(BOT, "news: daily quota spent", &body).labels = vec!["quota-guard".into()]
        });
        let guard = github
            .point(job(&upstream.url))
            .env("QUOTA_GUARD_MATRIX", matrix);
        if has_state {
            RELEASE_6897E55.restore("state", &guard, "state");
            // Another job knows of the spent model only through the shared ledger.
            let other = guard
                .clone()
                .input("model", "first")
                .input("fallback_models", "second")
                .input("name", "other");
            assert_eq!(
                other.run("echo $QUOTA_GUARD_MODEL").await.ran.stdout,
                "second\n"
            );
        }
        let run = guard.now(NEXT_DAY).run(interface::WORK).await;
        assert_eq!(run.verdict(), "ok");
        assert_no_warning(&run);
        assert_eq!(upstream.requests().len(), if has_state { 1 } else { 4 });
        assert!(run.ran.stdout.contains("first answers c"));
        assert_the_one_issue_is_closed(&github);
    }
}
