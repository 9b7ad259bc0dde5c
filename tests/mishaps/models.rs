//! The provider misbehaves.

use serde_json::{Value, json};

use super::in_actions;
use crate::support::chat::Chat;
use crate::support::provider::*;
use crate::support::server::{REFUSING, Reply, Server};

/// The guard announces each wait.
async fn falls_back_without_a_wait(refusal: Reply) {
    let upstream = first_gives(refusal).await;
    let guard = job(&upstream.url)
        .input("fallback_models", "second")
        .open()
        .await;
    let reply = guard
        .chat("first", "a", Value::Null)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(reply.contains("second answers a"), "{reply}");
    let said = guard.close().await.ran.stderr;
    assert!(!said.contains("wait") && !said.contains("paus"), "{said}");
    assert_eq!(asked(&upstream), ["first", "second"]);
}

#[tokio::test]
async fn a_placeholder_published_while_the_provider_is_unreachable_opens_an_issue() {
    let (github, job) = in_actions(REFUSING).await;
    let run = job.run("ask first a || echo placeholder").await;
    assert_eq!(
        (run.verdict().as_str(), github.issues().len()),
        ("degraded overloaded", 1)
    );
    let advice = &github.issues()[0].body;
    assert!(advice.contains("check its address"), "{advice}");
    assert!(advice.contains("another provider"), "{advice}");
    let log = &run.ran.stderr;
    let first_wait = log.lines().find(|line| line.contains("pausing it"));
    assert!(first_wait.unwrap().contains("Connection refused"), "{log}");
}

#[tokio::test]
async fn an_error_that_the_script_hides_in_a_file_is_in_the_issue() {
    let upstream = provider(|_| {
        Some(error(
            400,
            &format!("Nothing can be made of this, sent with {KEY}"),
        ))
    })
    .await;
    let (github, job) = in_actions(&upstream.url).await;
    job.run("ask first a > ignored.log || true").await;
    let body = &github.issues()[0].body;
    assert!(body.contains("made of this, sent with ***"), "{body}");
}

#[tokio::test]
async fn fifty_items_after_the_quota_ran_out_cost_no_request_and_no_wait() {
    let upstream = first_gives(daily()).await;
    let job = job(&upstream.url)
        .env("QUOTA_GUARD_SPEED", 1)
        .input("timeout_minutes", 1);
    let run = job
        .run("for n in $(seq 51); do ask first $n || true; done")
        .await;
    assert_eq!(
        (run.verdict().as_str(), upstream.requests().len()),
        ("degraded daily_quota", 1)
    );
    assert!(!run.ran.stderr.contains("wait"), "{}", run.ran.stderr);
}

#[tokio::test]
async fn an_empty_reply_goes_to_the_next_model_or_is_reported() {
    let upstream = Server::start(|request| {
        if model(request) == "first" {
            say(request, "")
        } else {
            answer(request)
        }
    })
    .await;
    let job = job(&upstream.url);
    assert_eq!(job.run("ask first a").await.verdict(), "degraded empty");
    assert_eq!(
        job.input("fallback_models", "second")
            .run("ask first a")
            .await
            .answers(),
        ["second answers a"]
    );
}

#[tokio::test]
async fn a_spend_cap_is_not_retried_and_is_told_though_the_step_is_green() {
    let upstream = first_gives(error(
        429,
        "Your project has exceeded its monthly spending cap.",
    ))
    .await;
    let slack = Chat::start("slack").await;
    let run = job(&upstream.url)
        .input("notify", &slack.url)
        .run("ask first a || echo skipping")
        .await;
    assert_eq!(
        (
            run.verdict().as_str(),
            run.is_green(),
            upstream.requests().len()
        ),
        ("degraded billing", true, 1)
    );
    assert_eq!(slack.messages().len(), 1);
}

#[tokio::test]
async fn a_retired_model_is_passed_and_named() {
    let upstream = first_gives(error(404, "The model `first` has been decommissioned.")).await;
    let run = job(&upstream.url)
        .input("fallback_models", "second")
        .run("ask first a")
        .await;
    assert_eq!(
        (run.verdict().as_str(), asked(&upstream).join(" ").as_str()),
        ("ok model_gone", "first second")
    );
}

#[tokio::test]
async fn a_spent_free_tier_is_reported_with_its_model_limit_and_reset() {
    let upstream = first_gives(daily()).await;
    let run = job(&upstream.url).run("ask first a").await;
    assert_eq!(run.report["retry_at"], "2026-07-15T07:00:00Z");
}

#[tokio::test]
async fn an_announced_switch_of_model_really_happens() {
    let upstream = first_gives(daily()).await;
    let (_github, job) = in_actions(&upstream.url).await;
    job.clone()
        .input("fallback_models", "second")
        .run("ask first a")
        .await;
    assert!(
        upstream.requests()[1]
            .path
            .ends_with("/models/second:generateContent")
    );
    assert!(job.read("outputs").contains("\nmodels_used=second\n"));
}

#[tokio::test]
async fn a_daily_limit_that_calls_itself_a_rate_limit_is_not_waited_for() {
    let details = json!([{"reason": "RATE_LIMIT_EXCEEDED", "metadata": {"quota_limit": "RequestsPerDayPerUser"}}]);
    let body =
        json!({"error": {"code": 429, "message": "Rate limit exceeded.", "details": details}});
    falls_back_without_a_wait(Reply::json(429, &body)).await;
}

#[tokio::test]
async fn a_reset_sixteen_hours_away_is_not_slept_towards() {
    falls_back_without_a_wait(error(
        429,
        "No capacity is left to you. Your quota will reset after 15h57m40s.",
    ))
    .await;
}

#[tokio::test]
async fn a_brief_429_is_waited_out_and_not_held_against_the_model() {
    let mut refusals = vec![quota("Minute", 100, 50)];
    let upstream = provider(move |_| refusals.pop()).await;
    let job = job(&upstream.url).input("fallback_models", "second");
    // Only a wait carries the guard's clock into the next quota day.
    let job = job.now("2026-07-15T06:59:15Z").input("max_wait", "2m");
    let run = job.run("ask first a").await;
    assert_eq!(
        (run.answers(), &run.report["quota_day"]),
        (vec!["first answers a".into()], &json!("2026-07-15"))
    );
    assert_eq!(job.run("ask first b").await.answers(), ["first answers b"]);
}

#[tokio::test]
async fn a_connection_that_stays_silent_is_left_at_the_request_timeout() {
    let upstream = first_gives(Reply::silence()).await;
    let job = job(&upstream.url)
        .input("fallback_models", "second")
        .input("request_timeout", "3s");
    assert_eq!(
        job.run("ask first a; ask first b").await.answers(),
        ["second answers a", "second answers b"]
    );
    assert_eq!(asked(&upstream), ["first", "second", "second"]);
}
