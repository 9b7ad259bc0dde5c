//! A verdict on one request must not cost the others their answers, nor hide the script's own failure.

use std::time::Duration;

use futures_util::future::join_all;
use guard_wire::logs::unrelated::unrelated_error;
use serde_json::{Value, json};

use crate::support::provider::*;
use crate::support::server::{Piece, Reply, Server};

const TWENTY: &str = "for n in $(seq 20); do ask first $n || true; done";

#[tokio::test]
async fn a_stray_refusal_costs_its_own_request_at_most() {
    let region = error(400, "User location is not supported for the API use.");
    let cases = [
        ("1", region.clone()),
        ("4", region),
        ("4", error(402, "This request requires more credits.")),
        (
            "4",
            error(
                429,
                "Quota exceeded for metric: search_grounding_requests, limit: 0, model: first",
            ),
        ),
        ("4", error(403, "Permission denied.")),
    ];
    for (number, refusal) in cases {
        let upstream = Server::start(move |it| {
            if prompt(it) == number {
                refusal.clone()
            } else {
                answer(it)
            }
        })
        .await;
        assert_eq!(job(&upstream.url).run(TWENTY).await.answers().len(), 19);
    }
}

#[tokio::test]
async fn credit_that_really_ran_out_stops_the_requests() {
    let mut left = 0..5;
    let upstream = provider(move |_| {
        left.next()
            .is_none()
            .then(|| error(402, "Insufficient credits."))
    })
    .await;
    let run = job(&upstream.url).run(TWENTY).await;
    assert_eq!(
        (run.verdict().as_str(), upstream.requests().len()),
        ("degraded billing", 8)
    );
}

#[tokio::test]
async fn a_model_that_was_rate_limited_is_asked_again_later() {
    let mut refusals = vec![quota("Minute", 100, 5); 3];
    let mut overloads = vec![overloaded(); 3];
    let upstream = provider(move |model| {
        if model == "first" {
            refusals.pop()
        } else {
            overloads.pop()
        }
    })
    .await;
    // The other model's waits let a minute pass.
    let run = job(&upstream.url)
        .run("ask first a || true; ask other b; ask first a")
        .await;
    assert_eq!((run.answers().len(), run.verdict().as_str()), (2, "ok"));
}

#[tokio::test]
async fn an_empty_turn_may_end_a_tool_loop() {
    let gemini = (
        "GOOGLE_GEMINI_BASE_URL",
        "/v1beta/models/first:generateContent",
    );
    let cases = [
        (
            gemini,
            json!({"contents": [{"parts": [{"text": "go"}]}, {"parts": [{"functionResponse": {"name": "f"}}]}]}),
        ),
        (
            ("OPENAI_BASE_URL", "/chat/completions"),
            json!({"messages": [{"role": "tool", "content": "done"}]}),
        ),
        (
            ("OPENAI_BASE_URL", "/responses"),
            json!({"input": [{"type": "function_call_output", "output": "done"}]}),
        ),
        (
            ("ANTHROPIC_BASE_URL", "/v1/messages"),
            json!({"messages": [{"role": "user", "content": [{"type": "tool_result"}]}]}),
        ),
    ];
    for ((variable, path), mut body) in cases {
        let upstream = Server::start(|request| say(request, "")).await;
        let guard = job(&upstream.url)
            .input("fallback_models", "second")
            .open()
            .await;
        for streamed in [false, true] {
            (body["model"], body["stream"]) = (json!("first"), json!(streamed));
            assert_eq!(
                guard
                    .post(variable, path)
                    .json(&body)
                    .send()
                    .await
                    .unwrap()
                    .status(),
                200
            );
        }
        assert_eq!(
            (
                guard.close().await.verdict().as_str(),
                asked(&upstream).len()
            ),
            ("ok", 2),
            "{path}"
        );
    }
}

#[tokio::test]
async fn a_turn_that_ran_out_of_tokens_after_a_tool_is_still_empty() {
    let cut = json!({"choices": [{"message": {"content": ""}, "finish_reason": "length"}]});
    let upstream = first_gives(Reply::json(200, &cut)).await;
    let guard = job(&upstream.url)
        .input("fallback_models", "second")
        .open()
        .await;
    guard
        .chat("first", "", json!({"messages": [{"role": "tool"}]}))
        .send()
        .await
        .unwrap();
    assert_eq!(asked(&upstream), ["first", "second"]);
}

#[tokio::test]
async fn the_loser_of_a_race_is_no_loss_but_a_timeout_is() {
    for (slow, prompt, waited, unanswered) in [
        (1, "b", 0, 0),
        (1, "0", 800, 0),
        (1, "b", 800, 1),
        (6, "b", 0, 6),
    ] {
        let upstream = provider(|model| (model == "slow").then(Reply::silence)).await;
        let guard = job(&upstream.url).open().await;
        let winner = async {
            while upstream.requests().len() < slow {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            guard
                .chat("quick", prompt, json!({"seed": 1}))
                .send()
                .await
                .unwrap();
            tokio::time::sleep(Duration::from_millis(waited)).await;
        };
        tokio::select! {
            _ = join_all((0..slow).map(|n| guard.chat("slow", &n.to_string(), Value::Null).send())) => unreachable!(),
            () = winner => {}
        }
        let run = guard.close().await;
        assert_eq!(
            (&run.report["unanswered"], run.verdict() == "ok"),
            (&json!(unanswered), unanswered == 0),
            "{slow} {prompt}"
        );
    }
}

#[tokio::test]
async fn a_stream_that_only_thinks_is_let_through_after_twenty_seconds() {
    let thought = event(&chunk(json!({"reasoning": "hmm"}), Value::Null));
    let upstream = first_gives(stream(vec![
        thought,
        Piece::Pause(Duration::from_secs(3600)),
    ]))
    .await;
    let guard = job(&upstream.url).open().await;
    let mut reply = guard
        .chat("first", "a", json!({"stream": true}))
        .send()
        .await
        .unwrap();
    assert!(String::from_utf8_lossy(&reply.chunk().await.unwrap().unwrap()).contains("hmm"));
}

#[tokio::test]
async fn the_scripts_own_failure_stays_red_after_a_refusal() {
    let push = "echo \"error: failed to push some refs to 'origin'\" >&2";
    let cases = [
        ("ask first a".to_owned(), "deferred daily_quota", 22),
        (
            "ask first a > /dev/null 2>&1 || exit 1".to_owned(),
            "deferred daily_quota",
            1,
        ),
        (
            format!("{push}; sleep 0.3; ask first a > /dev/null 2>&1"),
            "deferred daily_quota",
            22,
        ),
        (
            format!("ask first a || true; sleep 0.3; {push}; exit 1"),
            "failed exit",
            1,
        ),
        (
            "ask first a || true; no-such-program".to_owned(),
            "failed exit",
            127,
        ),
        ("ask first a || exit 126".to_owned(), "failed exit", 126),
        (
            format!("echo 'Gemini error: 429 GenerateRequestsPerDay exceeded' >&2; {push}; exit 1"),
            "failed exit",
            1,
        ),
    ];
    for (script, verdict, code) in cases {
        let upstream = provider(|_| Some(daily())).await;
        let run = job(&upstream.url).run(&script).await;
        assert_eq!(
            (run.verdict().as_str(), run.ran.code),
            (verdict, Some(code)),
            "{script}"
        );
        assert_eq!(run.report["error"]["class"], "daily_quota");
    }
}

#[tokio::test]
async fn a_job_whose_push_fails_for_want_of_answers_still_gets_further_each_day() {
    let mut asked = 0..;
    let upstream = provider(move |_| (asked.next().unwrap() % 3 == 2).then(daily)).await;
    let script = "for n in 1 2 3 4 5; do ask m $n || { sleep 0.1; echo 'error: failed to push' >&2; exit 1; }; done";
    let job = job(&upstream.url);
    for (day, verdict) in [(14, "failed exit"), (15, "failed exit"), (16, "ok")] {
        assert_eq!(
            job.clone()
                .now(format!("2026-07-{day}T19:00:00Z"))
                .run(script)
                .await
                .verdict(),
            verdict
        );
    }
}

#[test]
fn an_error_is_unrelated_only_where_that_is_plain() {
    let unrelated = [
        "To example.org:a/llm-summary\n ! [rejected] main -> main (fetch first)\nerror: failed to push some refs to 'a/llm-summary'\nhint: Updates were rejected\nhint: because of that",
        "Traceback (most recent call last):\n  File \"a.py\", line 9\nsmtplib.SMTPAuthenticationError: (535, b'no')",
        "subprocess.CalledProcessError: Command '['git', 'push']' returned non-zero exit status 1.",
        "ModuleNotFoundError: No module named 'jinja2'\nmake: *** [Makefile:2: all] Error 1",
        "Error: ENOENT: no such file or directory, open 'site/index.html'\n    at open (node:fs:1:1)\n\nNode.js v20.1.0\nnpm error code 1",
        "cp: cannot create regular file 'public/a': No such file or directory",
        "curl: (22) The requested URL returned error: 404",
        "error: failed to push some refs\nheadlines only: Error code: 429",
        "ValueError: time data 'Tue' does not match format '%Y'",
        "\x1b[31mERROR\x1b[0m deploy failed",
        "Failed to post the summary to Slack: invalid_payload",
    ];
    let explained = [
        "",
        "curl: (22) The requested URL returned error: 429",
        "Traceback (most recent call last):\n  File \"a.py\", line 9\nKeyError: 'candidates'",
        "TypeError: Cannot read properties of undefined (reading '0')\n    at main (a.js:1:1)",
        "AttributeError: 'NoneType' object has no attribute 'strip'",
        "ERROR feed 3: HTTP 404\nRuntimeError: all retries failed\nmake: *** [all] Error 1",
        "Failed to summarise feed 3, skipping the Slack post",
        "jq: error (at <stdin>:1): Cannot iterate over null (null)",
        "error: no such item\nopenai.RateLimitError: Error code: 429",
        "tenacity.RetryError: RetryError[<Future state=finished raised ClientError>]",
        "Error: something went wrong",
        "Error: could not build the digest",
        "Failed to create the email newsletter",
        "ERROR: no digest to post to Slack",
        "WARNING could not upload the cover\nDone: 3 failed",
    ];
    for log in unrelated {
        assert!(unrelated_error(log).is_some(), "{log}");
    }
    for log in explained {
        assert_eq!(unrelated_error(log), None, "{log}");
    }
}
