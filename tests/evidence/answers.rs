//! Each answer is judged by the provider's signals and by what the request declared.

use serde_json::json;

use super::*;
use crate::support::server::Server;
use crate::support::{guard::Guard, root};

const SDKS: [(&str, usize); 2] = [("python3 $SDK/ask.py", 5), ("node $SDK/ask.mjs", 4)];

/// The models `first`, `second` and `third`.
async fn chain(reply: impl Fn(&str, &Request) -> Reply + Send + 'static) -> (Server, Guard) {
    let upstream = Server::start(move |request| reply(&model(request), request)).await;
    let job = job(&upstream.url).input("fallback_models", "second, third");
    (
        upstream,
        job.env("GROQ_API_KEY", KEY)
            .env("SDK", root().join("tests/sdk").display()),
    )
}

fn tool_call(arguments: &str, finish: &str) -> Reply {
    let call = json!({"id": "a", "type": "function", "function": {"name": "save", "arguments": arguments}});
    Reply::json(
        200,
        &json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": finish}]}),
    )
}

#[tokio::test]
async fn a_success_that_is_no_answer_goes_to_the_next_model() {
    let audio = json!({"candidates": [{"content": {"parts": [{"inlineData": {"data": "AAAA"}}]}, "finishReason": "OTHER"}]});
    let replies = [
        Reply::new(200, "<!doctype html><p>Sign in to the network</p>"),
        Reply::new(200, "{}"),
        Reply::new(200, "null"),
        Reply::new(200, r#"{"status":"ok"}"#),
        Reply::new(200, r#"{"choices":[{"message":{"content":"Half of"#),
        Reply::new(200, "not gzip at all").header("content-encoding", "gzip"),
        Reply::new(204, ""),
        Reply::new(202, "<p>Checking your browser</p>").header("content-type", "text/html"),
        Reply::new(200, r#"{"object":"list","data":[]}"#),
        Reply::json(200, &audio),
        Reply::json(
            400,
            &json!({"error": {"code": "tool_use_failed", "failed_generation": "Rate limit exceeded"}}),
        ),
        error(
            500,
            "The model produced invalid content. Consider modifying your prompt.",
        ),
    ];
    for reply in replies {
        let upstream = first_gives(reply.clone()).await;
        let run = job(&upstream.url)
            .input("fallback_models", "second")
            .run("ask first a; chat first b")
            .await;
        assert_eq!(
            run.answers(),
            ["second answers a", "second answers b"],
            "{reply:?}"
        );
        assert_eq!(
            (run.verdict(), refusals(&run, 0)),
            ("ok".into(), json!({"malformed": 2})),
            "{reply:?}"
        );
    }
}

#[tokio::test]
async fn with_no_model_left_it_gets_one_more_try_and_then_reaches_the_client() {
    let page = "<html>Gateway page</html>";
    for (bad, class) in [
        (Reply::new(200, page), "malformed"),
        (Reply::new(200, r#"{"choices":[]}"#), "empty"),
    ] {
        let mut once = Some(bad.clone());
        let upstream = provider(move |_| once.take()).await;
        let run = job(&upstream.url).run("chat first a").await;
        assert_eq!(
            (run.verdict(), run.answers()),
            ("ok".into(), vec!["first answers a".into()])
        );

        let upstream = first_gives(bad.clone()).await;
        let run = job(&upstream.url).run("chat first a").await;
        assert_eq!(
            (run.verdict(), upstream.requests().len()),
            (format!("degraded {class}"), 2)
        );
        assert_eq!(run.ran.stdout.trim(), bytes(&bad));
        assert_eq!(run.report["error"]["text"] == page, class == "malformed");
    }
}

#[tokio::test]
async fn the_requested_models_text_passes_as_it_is_unless_it_holds_no_json_or_cut_json() {
    let cases = [
        (r#"{"a": 1}"#, None),
        ("42", None),
        (r#""a": 1}"#, None),
        ("```json\n{\"a\": 1}\n```", None),
        ("<think>Hm.</think> Here: [1, 2,]", None),
        ("```\n[1]\n```", None),
        (
            "[2026-12-29] I am sorry [really], but no [1].",
            Some("malformed"),
        ),
        (r#"{"a": ["one", "tw"#, Some("truncated")),
        ("```json\n[{\"a\": 1}, ", Some("truncated")),
    ];
    for (text, class) in cases {
        let (upstream, job) =
            chain(move |model, request| say(request, if model == "first" { text } else { "[]" }))
                .await;
        let run = job
            .run(&format!("chat first a {WANTS_JSON}; chat first b"))
            .await;
        assert_eq!(run.answers(), [class.map_or(text, |_| "[]"), text]);
        assert_eq!(
            refusals(&run, 0),
            class.map_or(json!({}), |class| json!({class: 1})),
            "{text}"
        );
        assert!(
            run.ran
                .stdout
                .ends_with(&format!("{}\n", bytes(&say(&upstream.requests()[0], text))))
        );
    }
}

#[tokio::test]
async fn cut_json_is_tried_on_one_more_model_and_the_client_gets_the_best_there_was() {
    for (second_is_spent, sent) in [
        (false, vec!["first", "second"]),
        (true, vec!["first", "second", "third"]),
    ] {
        let (upstream, job) = chain(move |model, request| match model {
            "first" => cut(request, r#"["from first", "#),
            _ if second_is_spent => daily(),
            _ => cut(request, "["),
        })
        .await;
        let run = job.run(&format!("chat first a {WANTS_JSON}")).await;
        assert_eq!(
            (run.verdict(), run.answers()),
            (
                "degraded truncated".into(),
                vec![r#"["from first", "#.into()]
            )
        );
        assert_eq!(asked(&upstream), sent);
        assert!(!run.report.to_string().contains("from first"));
    }
}

#[tokio::test]
async fn a_forced_or_cut_tool_call_has_to_be_whole() {
    let forced = r#"',"tool_choice":"required"'"#;
    let cases = [
        (
            Some(tool_call(r#"{"title": "Co"#, "length")),
            "",
            json!({"truncated": 1}),
        ),
        (
            Some(tool_call(r#"{"title": "Co"#, "tool_calls")),
            "",
            json!({"truncated": 1}),
        ),
        (None, forced, json!({"malformed": 1})),
        (Some(tool_call("", "tool_calls")), forced, json!({})),
        (None, r#"',"tool_choice":"auto"'"#, json!({})),
    ];
    for (first, more, expected) in cases {
        let (_upstream, job) = chain(move |model, request| match model {
            "first" => first
                .clone()
                .unwrap_or_else(|| say(request, "I would rather chat.")),
            _ => tool_call("{}", "tool_calls"),
        })
        .await;
        let run = job.run(&format!("chat first a {more}")).await;
        assert_eq!(
            (refusals(&run, 0), &run.report["outcome"]),
            (expected, &json!("ok")),
            "{run:?}"
        );
    }
}

#[tokio::test]
async fn each_reply_is_judged_as_its_provider_means_it() {
    let message =
        |text: &str| json!({"type": "message", "content": [{"type": "output_text", "text": text}]});
    let response =
        |status, output: Value| json!({"object": "response", "status": status, "output": output});
    let chat =
        |message: Value, stop| json!({"choices": [{"message": message, "finish_reason": stop}]});
    let searching =
        json!([{"type": "text", "text": "I will search."}, {"type": "server_tool_use"}]);
    let bad_call = json!({"tool_calls": [{"function": {"arguments": "{\"city\": Paris}"}}]});
    // The reply, and its class from the requested model and from a substitute.
    let cases = [
        (
            json!({"type": "message", "content": searching, "stop_reason": "pause_turn"}),
            [None; 2],
        ),
        (
            response(
                "completed",
                json!([message("I will look."), {"type": "shell_call"}]),
            ),
            [None; 2],
        ),
        (
            response("completed", json!([message("I will look."), message("{}")])),
            [None; 2],
        ),
        (
            response("incomplete", json!([message("Half")])),
            [Some("truncated"); 2],
        ),
        (
            chat(json!({"content": "{\"a\": \"two\nlines\", \"b"}), "length"),
            [Some("truncated"); 2],
        ),
        (
            chat(json!({"content": "Half"}), "abort"),
            [Some("truncated"); 2],
        ),
        (
            chat(json!({"content": "{} As you see, th"}), "length"),
            [None, Some("malformed")],
        ),
        (chat(bad_call, "tool_calls"), [None, Some("malformed")]),
    ];
    for (body, classes) in cases {
        for (index, (judged, class)) in ["first", "second"].into_iter().zip(classes).enumerate() {
            let reply = Reply::json(200, &body);
            let (_upstream, job) = chain(move |model, request| match model {
                _ if model == judged => reply.clone(),
                "first" => daily(),
                _ => say(request, "{}"),
            })
            .await;
            let run = job.run(&format!("chat first a {WANTS_JSON}")).await;
            assert_eq!(
                refusals(&run, index),
                class.map_or(json!({}), |class| json!({class: 1})),
                "{judged}: {body}"
            );
        }
    }
}

#[tokio::test]
async fn a_redirect_is_no_answer_seen() {
    let upstream = first_gives(Reply::new(302, "").header("location", "/login")).await;
    let run = job(&upstream.url).run("chat first a").await;
    assert_eq!(run.report["models_used"], json!([]));
    assert_eq!(
        run.report["summary"],
        "The command exited 0 with no answer seen."
    );
}

#[tokio::test]
async fn a_substitute_is_cleaned_or_passed_over() {
    let cases = [
        ("<think>\nHm {\"no\": 0}\n</think>\n\nNews", "", "News"),
        ("Hm.\n</think>\nNews", "", "News"),
        (
            "Models print <think>…</think> first.",
            "",
            "Models print <think>…</think> first.",
        ),
        (
            "A tag:\n```\n</think>\n```",
            "",
            "A tag:\n```\n</think>\n```",
        ),
        ("```json\n[1]\n```", "", "```json\n[1]\n```"),
        (
            "<think>Hm</think>Sure:\n```JSON\n{\"a\": \"```\"}\n```\nDone.",
            WANTS_JSON,
            "{\"a\": \"```\"}",
        ),
        ("<think>and on and on", "", "[3]"),
        ("Here it is: [1, 2]", WANTS_JSON, "[3]"),
    ];
    for (text, more, expected) in cases {
        let (_upstream, job) = chain(move |model, request| match model {
            "first" => daily(),
            model => say(request, if model == "second" { text } else { "[3]" }),
        })
        .await;
        let run = job.run(&format!("chat first a {more}")).await;
        assert_eq!(
            (run.verdict(), run.answers()),
            ("ok".into(), vec![expected.into()])
        );
    }
}

#[tokio::test]
async fn a_substitutes_cut_text_stands_if_no_other_model_does_better() {
    for (third, expected) in [(None, "third answers a"), (Some(daily()), "Half")] {
        let (_upstream, job) = chain(move |model, request| match model {
            "first" => daily(),
            "second" => cut(request, "Half"),
            _ => third.clone().unwrap_or_else(|| answer(request)),
        })
        .await;
        let run = job.run("chat first a").await;
        assert_eq!(
            (run.verdict(), run.answers()),
            ("ok truncated".into(), vec![expected.into()])
        );
    }
}

#[tokio::test]
async fn a_thought_is_removed_however_the_stream_splits_it() {
    let (_upstream, job) = chain(|model, _| {
        let letters = " <think>é</think>\nNéws"
            .chars()
            .map(|letter| chunk(json!({"content": letter.to_string()}), Value::Null));
        let events = letters.chain([chunk(json!({}), json!("stop")), json!("[DONE]")]);
        let pieces = events.flat_map(|it| {
            [
                event(&it),
                Piece::Pause(std::time::Duration::from_millis(2)),
            ]
        });
        if model == "first" {
            daily()
        } else {
            stream(pieces.collect())
        }
    })
    .await;
    let run = job.run(r#"chat first a ',"stream":true'"#).await;
    let events = run
        .ran
        .stdout
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line.get(6..)?).ok());
    let text: String = events
        .filter_map(|it| {
            it["choices"][0]["delta"]["content"]
                .as_str()
                .map(str::to_owned)
        })
        .collect();
    assert_eq!((run.verdict(), text), ("ok".into(), "Néws".into()));
}

#[tokio::test]
async fn a_stream_that_has_reached_the_client_is_reported_and_not_replaced() {
    let unfinished = stream(vec![event(&chunk(json!({"content": "Half"}), Value::Null))]);
    for (more, verdict) in [
        ("", "ok truncated"),
        (
            r#","response_format":{"type":"json_object"}"#,
            "degraded truncated",
        ),
    ] {
        let upstream = first_gives(unfinished.clone()).await;
        let job = job(&upstream.url).input("fallback_models", "second");
        let run = job
            .run(&format!(r#"chat first a ',"stream":true{more}'"#))
            .await;
        assert_eq!(
            (run.verdict(), asked(&upstream)),
            (verdict.into(), vec!["first".into()])
        );
        assert_eq!(run.ran.stdout.trim(), bytes(&unfinished).trim());
    }
}

#[tokio::test]
async fn a_rate_limit_is_waited_for_whatever_its_status() {
    for status in [400, 403, 413, 503] {
        let mut once = Some(error(
            status,
            "Rate limit reached on tokens per minute. Please try again in 2s.",
        ));
        let upstream = provider(move |_| once.take()).await;
        let run = job(&upstream.url).run("chat first a").await;
        assert_eq!(
            (run.verdict(), refusals(&run, 0)),
            ("ok".into(), json!({"rate_limited": 1})),
            "{status}"
        );
    }
}

#[tokio::test]
async fn speech_that_breaks_off_is_lost() {
    let pieces = vec![
        Piece::Data("RIFF".into()),
        Piece::Pause(std::time::Duration::from_millis(50)),
        Piece::Cut,
    ];
    let upstream = Server::start(move |_| Reply::pieces(200, pieces.clone())).await;
    let run = job(&upstream.url)
        .run(r#"curl -s -d '{}' "$OPENAI_BASE_URL/audio/speech" || true"#)
        .await;
    assert_eq!(run.verdict(), "degraded malformed");
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_sdk_gets_json_from_a_substitute_that_thinks_and_fences() {
    for (command, clients) in SDKS {
        let (_upstream, job) = chain(|model, request| match model {
            "first" => daily(),
            "second" => say(request, "<think>Hm.</think>\nI cannot."),
            _ => say(request, "<think>Hm.</think>\n```json\n{\"a\": 1}\n```"),
        })
        .await;
        let run = job.run(&format!("{command} json")).await;
        assert_eq!(
            (run.verdict(), &run.ran.stdout),
            ("ok".into(), &"{\"a\": 1}\n".repeat(clients * 2)),
            "{run:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_sdks_cut_json_is_replaced_whole_and_reported_streamed() {
    for (command, clients) in SDKS {
        let (_upstream, job) = chain(|model, request| {
            if model == "first" {
                cut(request, "[1,")
            } else {
                say(request, "{}")
            }
        })
        .await;
        let run = job.run(&format!("{command} json")).await;
        assert_eq!(run.ran.stdout, "{}\n[1,\n".repeat(clients), "{run:?}");
        assert_eq!(
            (run.verdict(), &run.report["unanswered"]),
            ("degraded truncated".into(), &json!(clients))
        );
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_sdks_cut_text_passes_and_is_counted_and_a_page_is_replaced() {
    for (command, clients) in SDKS {
        let (_upstream, job) = chain(|_, request| cut(request, "Half")).await;
        let run = job.run(command).await;
        assert_eq!(
            (run.verdict(), &run.ran.stdout),
            ("ok truncated".into(), &"Half\n".repeat(clients * 2)),
            "{run:?}"
        );
        assert_eq!(run.report["models"][0]["cut"], clients * 2);

        let (_upstream, job) = chain(|model, request| {
            if model == "first" {
                Reply::new(200, "<p>")
            } else {
                say(request, "Hi")
            }
        })
        .await;
        let run = job.run(command).await;
        assert_eq!(
            (run.verdict(), &run.ran.stdout),
            ("ok".into(), &"Hi\n".repeat(clients * 2)),
            "{run:?}"
        );
    }
}
