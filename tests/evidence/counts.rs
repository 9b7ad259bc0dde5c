//! Requests and tokens are counted as they were, and `min_answered` acts on the count.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::support::server::Server;

const SIX: &str = "for n in 1 2 3 4 5 6; do ask first $n || true; done";

/// Answers `most` requests a day.
async fn allowing(most: usize) -> Server {
    let mut asked = 0..;
    provider(move |_| {
        let is_over_limit = asked.next().unwrap() % (most + 1) == most;
        if is_over_limit { Some(daily()) } else { None }
    })
    .await
}

#[tokio::test]
async fn parallel_requests_with_one_prompt_do_not_hide_each_others_refusals() {
    let mut asked = 0;
    let upstream = Server::start(move |request| {
        asked += 1;
        let reply = if asked < 8 {
            error(400, "No.")
        } else {
            answer(request)
        };
        reply.after(Duration::from_millis(if asked < 8 { 1000 } else { 1500 }))
    })
    .await;
    let open = job(&upstream.url).open().await;
    futures_util::future::join_all((0..8).map(|_| open.chat("first", "same", json!({})).send()))
        .await;
    let run = open.close().await;
    assert_eq!(
        (run.verdict(), &run.report["unanswered"]),
        ("degraded other".into(), &json!(7))
    );
}

#[tokio::test]
async fn a_repeat_that_is_answered_makes_up_for_all_its_tries() {
    let mut refusals = vec![error(400, "No."); 2];
    let upstream = provider(move |_| refusals.pop()).await;
    assert_eq!(
        job(&upstream.url)
            .run("chat first a || chat first a || chat first a")
            .await
            .verdict(),
        "ok"
    );
}

#[tokio::test]
async fn only_the_same_upload_makes_up_for_a_failed_one() {
    for (second, verdict) in [("one", "ok"), ("two", "degraded overloaded")] {
        let mut once = Some(overloaded());
        let upstream =
            Server::start(move |_| once.take().unwrap_or(Reply::json(200, &json!({"id": "f"}))))
                .await;
        let script = format!(
            r#"for text in one {second}; do curl -s -F "file=$text" "$OPENAI_BASE_URL/files"; done"#
        );
        assert_eq!(job(&upstream.url).run(&script).await.verdict(), verdict);
    }
}

#[tokio::test]
async fn a_refill_inside_max_wait_is_waited_for_and_not_for_ever() {
    let refusal = || {
        error(
            429,
            "Rate limit reached on requests per day (RPD): Limit 200. Please try again in 7m12s.",
        )
    };
    for (refused, max_wait, verdict, sent) in [
        (1, "8m", "ok", 2),
        (1, "7m", "deferred daily_quota", 1),
        (9, "8m", "deferred daily_quota", 2),
    ] {
        let mut refusals = vec![refusal(); refused];
        let upstream = provider(move |_| refusals.pop()).await;
        let run = job(&upstream.url)
            .input("max_wait", max_wait)
            .run("chat first a")
            .await;
        assert_eq!(
            (run.verdict(), upstream.requests().len()),
            (verdict.into(), sent)
        );
    }
}

#[tokio::test]
async fn tokens_are_added_up_in_every_dialect() {
    let text = |usage: &str| {
        let choices = r#""choices":[{"delta":{"content":"Hi"},"message":{"content":"Hi"},"finish_reason":"stop"}]"#;
        format!("{{{choices},{usage}}}")
    };
    let start = r#"{"type":"message_start","message":{"content":[{"text":"Hi"}],"usage":{"input_tokens":4,"cache_read_input_tokens":6,"output_tokens":1}}}"#;
    let bodies = [
        text(r#""usage":{"prompt_tokens":10,"completion_tokens":3}"#),
        format!("data: {}\n\n", text(r#""x_groq":{"usage":{"prompt_tokens":10,"completion_tokens":3}}"#)),
        r#"{"candidates":[{"content":{"parts":[{"text":"Hi"}]}}],"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":1,"thoughtsTokenCount":2}}"#.into(),
        r#"{"object":"response","output_text":"Hi","usage":{"input_tokens":10,"output_tokens":3}}"#.into(),
        format!("data: {start}\n\ndata: {}\n\n", r#"{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":3}}"#),
    ];
    for body in bodies {
        let upstream = first_gives(Reply::new(200, body.clone())).await;
        let job = job(&upstream.url).env("GITHUB_OUTPUT", "outputs");
        job.run(r#"chat first a; chat first b ',"stream":true'"#)
            .await;
        assert!(
            job.read("outputs")
                .contains("\ninput_tokens=20\noutput_tokens=6\n"),
            "{body}"
        );
    }
    let upstream = provider(|_| None).await;
    assert_eq!(
        job(&upstream.url).run("chat first a").await.report["input_tokens"],
        Value::Null
    );
}

#[tokio::test]
async fn min_answered_decides_whether_a_script_that_hides_errors_has_delivered() {
    let cases = [
        ("", 0, "degraded"),
        ("80%", 0, "deferred"),
        ("80", 4, "deferred"),
        ("80 %", 5, "degraded"),
        ("50%", 3, "degraded"),
    ];
    for (least, answers, outcome) in cases {
        let upstream = allowing(answers).await;
        let run = job(&upstream.url)
            .input("min_answered", least)
            .run(SIX)
            .await;
        assert_eq!(
            run.verdict(),
            format!("{outcome} daily_quota"),
            "{least} {answers}"
        );
        assert_eq!(run.report["delivered"], outcome == "degraded");
    }
    let upstream = first_gives(error(402, "Payment required.")).await;
    let strict = job(&upstream.url).input("min_answered", "80%");
    let run = strict.run(SIX).await;
    assert_eq!(
        (run.verdict(), run.ran.code),
        ("failed billing".into(), Some(1))
    );
    assert_eq!(strict.run("true").await.verdict(), "ok");
    let run = strict
        .clone()
        .input("fallback_command", "echo plain")
        .run(SIX)
        .await;
    assert_eq!(
        (run.verdict(), run.ran.stdout.ends_with("plain\n")),
        ("degraded billing".into(), true)
    );
    assert_eq!(
        strict.input("min_answered", "0.8").run(SIX).await.verdict(),
        "failed settings"
    );
}

#[tokio::test]
async fn a_run_short_of_min_answered_is_resumed() {
    let upstream = allowing(4).await;
    let job = job(&upstream.url).input("min_answered", "80%");
    job.clone().now(day(0)).run(SIX).await;
    let run = job.now(day(1)).run(SIX).await;
    assert_eq!(
        (run.verdict(), &run.report["replayed"]),
        ("ok".into(), &json!(4))
    );
}

#[tokio::test]
async fn what_the_fallback_command_meets_does_not_change_why_the_command_failed() {
    let cases = [
        ("exit 3", "ask first a", "failed exit"),
        ("ask first a", "ask second a", "degraded daily_quota"),
    ];
    for (command, fallback, verdict) in cases {
        let upstream = first_gives(daily()).await;
        let run = job(&upstream.url)
            .input("fallback_command", format!("{CLIENT}\n{fallback}"))
            .run(command)
            .await;
        assert_eq!(run.verdict(), verdict);
    }
}

#[tokio::test]
async fn a_cancel_before_the_command_still_reports_the_slot() {
    let job = job("http://127.0.0.1:9")
        .env("GITHUB_EVENT_NAME", "schedule")
        .env("GITHUB_EVENT_PATH", "event.json");
    job.write("event.json", r#"{"schedule": "0 18 * * *"}"#);
    let run = job
        .input("remaining_command", "kill $PPID; sleep 9")
        .run("true")
        .await;
    assert_eq!(
        (run.verdict(), &run.report["slot"]),
        ("failed cancelled".into(), &json!("2026-07-14T18:00:00Z"))
    );
}
