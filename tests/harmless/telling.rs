//! What people and the heartbeat are told is true of the run.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::github::{Fault, GitHub};
use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::server::REFUSING;

/// The last thing that the heartbeat heard of the run.
async fn pulse(job: &Guard, script: &str) -> String {
    let check = Chat::start("healthchecks").await;
    job.clone().input("heartbeat", &check.url).run(script).await;
    check
        .messages()
        .last()
        .unwrap()
        .split(' ')
        .next()
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn the_heartbeat_hears_success_only_of_work_that_was_done() {
    let upstream = first_gives(daily()).await;
    for (input, value, script, heard) in [
        ("fail_on", "failed", "ask first a", "fail"),
        ("remaining_pct", "0", "true", "fail"),
        ("fail_on", "", "ask first a || true", "fail"),
        (
            "fail_on",
            "",
            "echo 'openai.RateLimitError: Error code: 429 - requests per day'",
            "fail",
        ),
        ("fallback_command", "true", "ask first a", "fail"),
        (
            "fail_on",
            "",
            "ask second a; ask first b || true",
            "success",
        ),
        ("fail_on", "", "true", "success"),
    ] {
        assert_eq!(
            pulse(&job(&upstream.url).input(input, value), script).await,
            heard,
            "{input}: {script}"
        );
    }
    let never_started = job(&upstream.url)
        .input("remaining_pct", "0")
        .input("fallback_command", "true");
    assert_eq!(pulse(&never_started, "true").await, "fail");
}

#[tokio::test]
async fn the_heartbeat_is_quiet_for_as_long_as_alert_after_is() {
    let upstream = first_gives(daily()).await;
    let job = job(&upstream.url).input("alert_after", "2d");
    job.run("ask second a").await;
    assert_eq!(
        pulse(&job.clone().now("2026-07-15T19:00:00Z"), "ask first a").await,
        "success"
    );
    assert_eq!(
        pulse(&job.now("2026-07-17T19:00:00Z"), "ask first a").await,
        "fail"
    );
}

#[tokio::test]
async fn no_action_needed_comes_with_no_order_to_act() {
    let upstream = provider(|model| {
        Some(if model == "gone" {
            error(404, "model gone not found")
        } else {
            daily()
        })
    });
    let upstream = upstream.await;
    for (chain, needs_action) in [("none", false), ("second", false), ("gone", true)] {
        let github = GitHub::start().await;
        let run = github
            .point(job(&upstream.url))
            .input("fallback_models", chain)
            .run("ask first a")
            .await;
        assert_eq!(
            github.issues()[0].body.starts_with("Action needed."),
            needs_action,
            "{chain}"
        );
        let steps = run.report["steps"].as_array().unwrap();
        assert!(
            steps[0]
                .as_str()
                .unwrap()
                .starts_with("To deliver before the quota is back,"),
            "{steps:?}"
        );
    }
}

#[tokio::test]
async fn a_permission_is_asked_for_only_when_it_is_lacking() {
    for (fault, is_lacking) in [
        (Fault::Status(500), false),
        (Fault::Status(403), false),
        (Fault::Denied, true),
    ] {
        let github = GitHub::start().await;
        github.fail("POST", "/issues", fault, 100);
        let run = github.point(job(REFUSING)).run("false").await;
        let warnings = run.report["warnings"].to_string();
        assert!(warnings.contains("nobody could be told"), "{warnings}");
        assert_eq!(warnings.contains("issues: write"), is_lacking, "{warnings}");
    }
}

#[tokio::test]
async fn geminis_reset_is_not_applied_to_another_provider() {
    let spent = error(429, "You have reached your limit of requests per day.");
    let upstream = first_gives(spent).await;
    // Gemini's key is set, as it is for a script that sometimes uses it, and the run crosses midnight Pacific.
    let job = job(&upstream.url).env("DEEPSEEK_BASE_URL", format!("{}/deepseek", upstream.url));
    let job = job
        .env("GITHUB_EVENT_NAME", "schedule")
        .env("GITHUB_EVENT_PATH", "event.json");
    job.write("event.json", r#"{"schedule": "0 6 * * *"}"#);
    let run = job
        .now("2026-07-14T08:00:00Z")
        .run("OPENAI_BASE_URL=$DEEPSEEK_BASE_URL chat first a")
        .await;
    assert_eq!(run.verdict(), "deferred daily_quota");
    assert_eq!(run.report["crossed_reset"], false);
    assert_eq!(run.report["next_reset"], "2026-07-15T00:00:00Z");
    let words = json!([run.report["steps"], run.report["notes"]]).to_string();
    assert!(
        !words.contains("quota reset") && !words.contains("can first succeed"),
        "{words}"
    );
}

#[tokio::test]
async fn a_run_that_the_users_figure_deferred_is_given_no_reset_and_no_model_to_add() {
    let run = job(REFUSING).input("remaining_pct", 4).run("true").await;
    assert_eq!(run.report["headline"], "quota nearly spent");
    let steps = run.report["steps"].to_string();
    assert!(
        steps.contains("on_exhausted")
            && !steps.contains("fallback_models")
            && !steps.contains("UTC"),
        "{steps}"
    );
}

#[tokio::test]
async fn a_run_with_no_answer_is_not_called_delivered() {
    let upstream = first_gives(daily()).await;
    let run = job(&upstream.url)
        .run("for n in 1 2 3 4 5 6; do ask first $n || true; done")
        .await;
    let summary = run.report["summary"].as_str().unwrap();
    assert!(
        summary.starts_with("The command exited 0, but no request got an answer (6 unanswered)."),
        "{summary}"
    );
}

#[tokio::test]
async fn code_in_a_notice_is_shown_as_code_and_nothing_else_is_markup() {
    let github = GitHub::start().await;
    let notice = "set `max_items: 5` for *now*, see https://example.org/`@team` and `open";
    github
        .point(job(REFUSING))
        .env("NOTICE", notice)
        .run(r#"echo "$NOTICE" >> "$QUOTA_GUARD_NOTICES""#)
        .await;
    let body = &github.issues()[0].body;
    assert!(
        body.contains("- set `max_items: 5` for \\*now\\*, see https://example.org/\\`@\u{2060}team\\` and \\`open"),
        "{body}"
    );
}
