//! Tests of the verdict on a reply with status 200, whole or streamed.

use crate::classify::body::BodyJudge;
use crate::classify::saved;
use crate::diagnosis::Class;
use crate::diagnosis::Class::*;
use serde_json::{Value, json};

use crate::test_samples::{DAY, error, gemini_quota, judge, mutate, now};

const ALARMING: &str =
    r#"Error code: 429 - {"error":{"message":"quota exceeded"}} "finishReason": "SAFETY" \ é"#;

fn gemini(parts: Value, stop: &str) -> Value {
    json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": stop }] })
}

fn chat(field: &str, message: Value, stop: &str) -> Value {
    json!({ "choices": [{ field: message, "finish_reason": stop }], "error": null })
}

fn response(status: &str, output: Value) -> Value {
    json!({ "object": "response", "status": status, "error": null, "output": output })
}

fn message(content: Value, stop: &str) -> Value {
    json!({ "type": "message", "content": content, "stop_reason": stop })
}

fn sse(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!(": alive\n\ndata: {event}\n\n"))
        .collect::<String>()
        + "data: [DONE]\n\n"
}

fn cases() -> Vec<(String, Option<Class>)> {
    let text = gemini(json!([{ "text": ALARMING }]), "");
    let thought = gemini(
        json!([{ "text": "Hmm", "thought": true }, { "thoughtSignature": "c2ln" }]),
        "MAX_TOKENS",
    );
    let whole = [
        (text.clone(), None),
        (json!({ "response": text }), None),
        (
            gemini(
                json!([{ "functionCall": { "name": "now", "args": {} } }]),
                "STOP",
            ),
            None,
        ),
        (
            gemini(json!([{ "inlineData": { "data": "AAAA" } }]), "STOP"),
            None,
        ),
        (
            json!({ "candidates": [{ "finishReason": "SAFETY" }, text["candidates"][0]] }),
            None,
        ),
        (thought.clone(), Some(Empty)),
        (json!({ "response": thought }), Some(Empty)),
        (gemini(json!([{ "text": " \n" }]), "STOP"), Some(Empty)),
        (
            gemini(json!([{ "text": "Once" }]), "RECITATION"),
            Some(Blocked),
        ),
        (
            json!({ "promptFeedback": { "blockReason": "OTHER" } }),
            Some(Blocked),
        ),
        (
            chat(
                "message",
                json!({ "content": ALARMING, "refusal": null }),
                "length",
            ),
            None,
        ),
        (
            chat(
                "message",
                json!({ "content": null, "tool_calls": [{ "id": "a" }] }),
                "tool_calls",
            ),
            None,
        ),
        (
            chat(
                "message",
                json!({ "content": "", "tool_calls": [], "reasoning": "Hmm" }),
                "length",
            ),
            Some(Empty),
        ),
        (
            chat("message", json!({ "refusal": "No." }), "stop"),
            Some(Blocked),
        ),
        (chat("message", json!({}), "content_filter"), Some(Blocked)),
        (
            chat("message", json!({ "content": "Half" }), "error"),
            Some(Overloaded),
        ),
        (
            response(
                "completed",
                json!([{ "type": "message", "content": [{ "type": "output_text", "text": ALARMING }] }]),
            ),
            None,
        ),
        (
            response("completed", json!([{ "type": "function_call" }])),
            None,
        ),
        (response("queued", json!([])), None),
        (
            response("incomplete", json!([{ "type": "reasoning" }])),
            Some(Empty),
        ),
        (response("failed", json!([])), Some(Overloaded)),
        (
            message(json!([{ "type": "text", "text": ALARMING }]), "end_turn"),
            None,
        ),
        (
            message(json!([{ "type": "tool_use", "input": {} }]), "tool_use"),
            None,
        ),
        (
            message(
                json!([{ "type": "thinking", "thinking": "Hmm" }]),
                "max_tokens",
            ),
            Some(Empty),
        ),
        (message(json!([]), "refusal"), Some(Blocked)),
        (
            json!({ "embedding": { "values": [0.5] }, "usageMetadata": { "promptTokenCount": 2 } }),
            None,
        ),
        (json!({ "object": "list", "data": [] }), None),
        (
            json!({ "object": "fine_tuning.job", "error": { "message": "Bad file" } }),
            None,
        ),
        (json!({ "totalTokens": 4 }), None),
        (json!({}), None),
        (
            json!({ "error": { "code": 502, "message": "Upstream broke" } }),
            Some(Overloaded),
        ),
    ];
    let start = json!({ "type": "message_start", "message": { "content": [] } });
    let delta = json!({ "type": "content_block_delta", "delta": { "text": ALARMING } });
    let busy =
        json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Busy" } });
    let created =
        json!({ "type": "response.created", "response": response("in_progress", json!([])) });
    let typed = |kind: &str| json!({ "type": format!("response.{kind}.delta"), "delta": "Hi" });
    let daily = gemini_quota(&[(DAY, Some("20"))]);
    let streams = [
        (
            sse(&[thought.clone(), text.clone(), gemini(json!([]), "STOP")]),
            None,
        ),
        (
            sse(&[text.clone(), gemini(json!([]), "SAFETY")]),
            Some(Blocked),
        ),
        (format!("[{thought:#}\n,\n{text:#}]"), None),
        (format!("[{text:#},{daily}]"), Some(DailyQuota)),
        (format!("data: {text}\n\n{daily}\n"), Some(DailyQuota)),
        (
            format!("{thought:#}")
                .lines()
                .map(|line| format!("data: {line}\n"))
                .collect(),
            Some(Empty),
        ),
        (
            sse(&[
                chat("delta", json!({ "content": "Hi" }), ""),
                json!({ "choices": [] }),
            ]),
            None,
        ),
        (
            sse(&[chat(
                "delta",
                json!({ "reasoning_content": "Hmm" }),
                "length",
            )]),
            Some(Empty),
        ),
        (sse(&[start.clone(), delta.clone()]), None),
        (sse(&[start.clone(), delta, busy]), Some(Overloaded)),
        (sse(&[start, json!({ "type": "ping" })]), Some(Empty)),
        (sse(&[created.clone(), typed("output_text")]), None),
        (
            sse(&[created.clone(), typed("reasoning_summary_text")]),
            Some(Empty),
        ),
        (sse(&[created, typed("refusal")]), Some(Blocked)),
        (
            "event: error\ndata: Too many requests\n\n".to_owned(),
            Some(Ambiguous429),
        ),
        (
            r#"data: {"id":"a","choices":[{"ind"#.to_owned(),
            Some(Empty),
        ),
        (format!("Plain words\n{}\n", error("Overloaded")), None),
        (" \n".to_owned(), Some(Empty)),
    ];
    whole
        .into_iter()
        .map(|(body, class)| (format!("{body:#}"), class))
        .chain(streams)
        .collect()
}

#[test]
fn a_200_gets_one_verdict_however_it_is_split() {
    for (body, class) in cases() {
        assert_eq!(
            judge(200, &[], &body).map(|found| found.class),
            class,
            "{body}"
        );
        for (body, size) in [
            (body.clone(), 1),
            (body.replace('\n', "\r\n"), 1),
            (format!("\u{feff}{body}"), 7),
        ] {
            let mut stream = BodyJudge::default();
            body.as_bytes().chunks(size).for_each(|chunk| {
                stream.push(chunk);
            });
            assert_eq!(
                stream.finish(now()).map(|(found, _)| found.class),
                class,
                "{body}"
            );
        }
    }
}

#[test]
fn a_stream_tells_what_has_arrived_so_far() {
    let mut stream = BodyJudge::default();
    let mut push = |event: Value| {
        stream.push(format!("data: {event}\n\n").as_bytes());
        (stream.has_answer(), stream.has_error())
    };
    assert_eq!(
        push(chat("delta", json!({ "reasoning": "Hmm" }), "")),
        (false, false)
    );
    assert_eq!(
        push(chat("delta", json!({ "content": "Hi" }), "")),
        (true, false)
    );
    assert_eq!(
        push(json!({ "error": { "code": 503, "message": "Gone fishing" } })),
        (true, true)
    );
    let (found, event) = stream.finish(now()).unwrap();
    assert_eq!(
        (found.status, event.as_str()),
        (
            Some(503),
            r#"{"error":{"code":503,"message":"Gone fishing"}}"#
        )
    );
}

#[test]
fn a_huge_image_is_an_answer_before_it_ends_and_a_later_stop_is_seen() {
    let mut stream = BodyJudge::default();
    stream.push(br#"data: {"candidates":[{"content":{"parts":[{"inlineData":{"data":""#);
    for _ in 0..50 {
        stream.push(&[b'A'; 1 << 20]);
    }
    assert!(stream.has_answer());
    stream.push(br#""}}]},"finishReason":"IMAGE_SAFETY"}]}"#);
    let (found, event) = stream.finish(now()).unwrap();
    assert_eq!(found.class, Blocked);
    assert!(event.len() < 20_000);
}

#[test]
fn long_reasoning_is_no_answer_wherever_its_escapes_fall() {
    for shift in 0..16 {
        let reasoning = "x".repeat(shift) + &r#"\ud83d\ude00\\\"é"#.repeat(1200);
        let body = format!(r#"{{"choices":[{{"message":{{"reasoning":"{reasoning}"}}}}]}}"#);
        assert_eq!(
            judge(200, &[], &body).map(|found| found.class),
            Some(Empty),
            "shift {shift}"
        );
    }
}

#[test]
fn bodies_past_the_limits_pass_as_good() {
    assert_eq!(
        judge(
            200,
            &[],
            &json!({ "data": vec![0.123_456; 200_000] }).to_string()
        ),
        None
    );
    assert_eq!(judge(200, &[], &"{\"a\":".repeat(100_000)), None);
}

#[test]
fn damaged_responses_never_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    let samples = cases();
    for _ in 0..1500 {
        let sample = &samples[random.usize(..samples.len())].0;
        let status = random.choice([200, 200, 400, 429]).unwrap();
        saved::judge(
            &mutate(
                &mut random,
                &format!("HTTP/2 {status}\nretry-after: 5\n\n{sample}"),
            ),
            now(),
        );
    }
}
