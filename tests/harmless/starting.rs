//! A command starts, meets the provider's own refusal and keeps its exit code, as it would alone.

use serde_json::json;

use crate::job::{self, Runner};
use crate::support::provider::*;
use crate::support::server::{REFUSING, Reply};

const ROW_AND_SUMMARY: &str = "echo row >> rows; ask first summary || true";

fn daily_as_403() -> Reply {
    Reply::new(
        403,
        "Rate limit exceeded: you have used your 50 requests per day.",
    )
    .header("content-type", "text/plain")
}

#[tokio::test]
async fn a_spent_quota_keeps_no_row_from_being_written() {
    let upstream = first_gives(daily()).await;
    let job = job(&upstream.url);
    for minute in 0..6 {
        let run = job
            .clone()
            .now(format!("2026-07-14T19:0{minute}:00Z"))
            .run(ROW_AND_SUMMARY)
            .await;
        assert!(
            run.is_green() && run.verdict() == "degraded daily_quota",
            "{run:?}"
        );
    }
    assert_eq!(job.read("rows").lines().count(), 6);
    assert_eq!(asked(&upstream), ["first"]);
}

#[tokio::test]
async fn a_script_reaches_its_own_second_provider() {
    let upstream = first_gives(daily()).await;
    let job = job(&upstream.url).input("model", "gemini:first");
    job.run("ask first a").await;
    let own_provider = provider(|_| None).await;
    let script = format!(
        "ask first a || curl -sS -d '{{\"model\":\"own\"}}' {}/chat/completions",
        own_provider.url
    );
    assert!(job.run(&script).await.is_green());
    assert_eq!(asked(&own_provider), ["own"]);
}

#[tokio::test]
async fn a_script_reaches_its_own_second_model_after_a_refusal_that_blames_the_account() {
    for refusal in [
        error(402, "This request requires more credits."),
        error(403, "Forbidden"),
    ] {
        let upstream = first_gives(refusal).await;
        let run = job(&upstream.url)
            .run("ask first a || ask second a; ask second b")
            .await;
        assert_eq!(run.answers(), ["second answers a", "second answers b"]);
    }
}

#[tokio::test]
async fn a_job_proceeds_with_its_quota_spent() {
    let github = job::github(json!([])).await;
    let upstream = first_gives(daily()).await;
    let runner = job::job(&github, &upstream.url)
        .env("GEMINI_API_KEY", KEY)
        .now(NOON);
    for (on_exhausted, proceeds) in [("", true), ("", true), ("defer", false)] {
        let run = Runner::start(&runner, &[("on_exhausted", on_exhausted)]).await;
        assert_eq!(run.proceeds(), proceeds, "{on_exhausted}");
        run.step(ROW_AND_SUMMARY).await;
        run.end("success").await;
    }
    assert_eq!(asked(&upstream), ["first"]);
}

#[tokio::test]
async fn only_the_users_own_figure_or_word_defers_beforehand() {
    for (input, value, starts) in [
        ("on_exhausted", "", true),
        ("daily_limit", "100", true),
        ("daily_limit", "3", false),
        ("remaining_pct", "9", false),
        ("on_exhausted", "defer", false),
    ] {
        let mut left = 3;
        let upstream = provider(move |_| {
            left -= 1;
            (left < 0).then(daily)
        })
        .await;
        let job = job(&upstream.url);
        job.run("for n in 1 2 3 4; do ask first $n; done").await;
        let run = job.input(input, value).run("echo started").await;
        assert_eq!(run.ran.stdout == "started\n", starts, "{input}: {value}");
        assert!(
            run.is_green() && (starts || run.verdict() == "deferred daily_quota"),
            "{run:?}"
        );
    }
}

#[tokio::test]
async fn a_command_that_crashes_on_spent_quota_stays_red() {
    let upstream = first_gives(daily()).await;
    for (input, value, verdict, code) in [
        ("fail_on", "", "deferred daily_quota", 22),
        ("fail_on", "failed", "deferred daily_quota", 0),
        ("fail_on", "never", "deferred daily_quota", 0),
        (
            "fallback_command",
            "echo plain > README.md",
            "degraded daily_quota",
            0,
        ),
        ("fallback_command", "false", "deferred daily_quota", 22),
    ] {
        let run = job(&upstream.url)
            .input(input, value)
            .run("ask first a > README.md")
            .await;
        assert_eq!(
            (run.verdict().as_str(), run.ran.code),
            (verdict, Some(code)),
            "{input}: {value}"
        );
    }
}

const SHOW_REFUSAL: &str = r#"curl -sS -w ' %{http_code} %{content_type}\n' -H "x-goog-api-key: $GEMINI_API_KEY" -d '{}' \
    "$GOOGLE_GEMINI_BASE_URL/v1beta/models/first:generateContent""#;

#[tokio::test]
async fn a_remembered_refusal_is_given_as_it_was() {
    let upstream = first_gives(daily_as_403()).await;
    let job = job(&upstream.url).input("on_exhausted", "run");
    let fresh = job.run(SHOW_REFUSAL).await;
    let remembered = job.run(SHOW_REFUSAL).await;
    assert!(
        fresh.ran.stdout.ends_with("per day. 403 text/plain\n"),
        "{fresh:?}"
    );
    assert_eq!(remembered.ran.stdout, fresh.ran.stdout);
    assert_eq!(remembered.report["error"]["status"], 403);
    assert_eq!(asked(&upstream), ["first"]);
}

#[tokio::test]
async fn a_script_gets_the_refusal_of_its_own_model_and_people_the_one_that_matters() {
    let upstream = provider(|model| {
        Some(if model == "first" {
            overloaded()
        } else {
            daily()
        })
    })
    .await;
    let run = job(&upstream.url)
        .input("fallback_models", "second")
        .run(SHOW_REFUSAL)
        .await;
    assert!(
        run.ran.stdout.ends_with(" 503 application/json\n"),
        "{run:?}"
    );
    assert_eq!(run.verdict(), "degraded daily_quota");
}

#[tokio::test]
async fn a_short_retry_after_stays_on_the_last_refusal() {
    let upstream =
        first_gives(error(429, "Too many requests per minute").header("retry-after", 7)).await;
    let run = job(&upstream.url)
        .run(&SHOW_REFUSAL.replace("-sS", "-sSi"))
        .await;
    assert!(run.ran.stdout.contains("retry-after: 7\r\n"), "{run:?}");
}

#[tokio::test]
async fn pipefail_is_named_where_it_is_the_likely_cause() {
    for (script, is_named) in [
        ("seq 1 200000 | head -1", true),
        ("trap '' PIPE; seq 1 200000 | head -1", true),
        ("echo a | grep b | wc -l", true),
        ("set -o pipefail; seq 1 200000 | head -1", false),
        ("echo a | cat; exit 3", false),
        ("false || exit 141", false),
    ] {
        let run = job(REFUSING).input("command", script).call(&["run"]).await;
        assert_ne!(run.code, Some(0), "{script}");
        assert_eq!(
            run.stderr.contains("`shell: bash -e {0}`"),
            is_named,
            "{script}: {run:?}"
        );
    }
    let fixed = job(REFUSING)
        .input("shell", "bash -e {0}")
        .run("seq 1 200000 | head -1")
        .await;
    assert!(fixed.is_green(), "{fixed:?}");
}
