//! Translation and the chain together: a leading provider, the healthy path, and what a substitute refuses.

use guard_wire::request::Dialect;
use guard_wire::tuning;
use serde_json::{Value, json};

use super::crossing::{NATIVE, ask, json_of, remarks, text_of};
use super::stand_in::{OTHER_KEY, OTHERS, answer, spent_job};
use crate::support::provider::{self, daily, error, job};
use crate::support::server::{Reply, Server};

const GROQ: (&str, &str) = OTHERS[2];

fn capped(dialect: Dialect, cap: Value) -> Value {
    match dialect {
        Dialect::Gemini => json!({"generationConfig": {"maxOutputTokens": cap}}),
        Dialect::Interactions => json!({"generation_config": {"max_output_tokens": cap}}),
        Dialect::Responses => json!({"max_output_tokens": cap}),
        _ => json!({"max_tokens": cap}),
    }
}

fn caps(server: &Server) -> Vec<u64> {
    server
        .requests()
        .iter()
        .filter_map(|it| it.json()["max_tokens"].as_u64())
        .collect()
}

#[tokio::test]
async fn a_translated_cap_is_lowered_once_for_every_dialect() {
    let other = Server::start(|it| match it.json()["max_tokens"].as_u64() {
        Some(..=8192) => answer(it),
        _ => error(
            400,
            "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        ),
    })
    .await;
    let (job, _home) = spent_job(GROQ, &other).await;
    let guard = job.open().await;
    for dialect in NATIVE {
        assert_eq!(
            text_of(ask(&guard, dialect, false, capped(dialect, json!(6e4))))
                .await
                .0,
            200
        );
    }
    assert_eq!(
        (guard.close().await.verdict(), caps(&other)),
        ("ok".into(), vec![60_000, 8192, 8192, 8192, 8192])
    );
}

#[tokio::test]
async fn the_cap_of_an_interaction_is_lowered_at_its_own_provider() {
    let home = Server::start(|it| {
        match it.json()["generation_config"]["max_output_tokens"].as_u64() {
            _ if provider::model(it) == "first" => daily(),
            Some(8192) => {
                let step =
                    json!({"type": "model_output", "content": [{"type": "text", "text": "Hi."}]});
                Reply::json(200, &json!({"status": "completed", "steps": [step]}))
            }
            _ => error(400, "max_output_tokens must be at most 8192"),
        }
    })
    .await;
    let guard = job(&home.url)
        .input("fallback_models", "second")
        .open()
        .await;
    text_of(ask(
        &guard,
        Dialect::Interactions,
        false,
        capped(Dialect::Interactions, json!(60_000)),
    ))
    .await;
    assert_eq!(guard.close().await.verdict(), "ok");
}

#[test]
fn the_room_beside_a_prompt_is_read_from_each_providers_words() {
    let cases = [
        (
            "This endpoint's maximum context length is 32768 tokens. However, you requested about 62000 tokens (2000 of text input, 60000 in the output).",
            Some(30_720),
        ),
        (
            "'max_tokens' is too large: 60000. This model's maximum context length is 8192 tokens and your request has 10 input tokens (60000 > 8192 - 10).",
            Some(7168),
        ),
        (
            "`inputs` tokens + `max_new_tokens` must be <= 8193. Given: 3000 `inputs` tokens and 60000 `max_new_tokens`",
            Some(5120),
        ),
        (
            "input length and `max_tokens` exceed context limit: 190000 + 60000 > 200000",
            Some(9216),
        ),
        (
            "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 60500, please reduce your message size",
            Some(7168),
        ),
        (
            "This model's maximum context length is 8192 tokens. However, you requested 67900 tokens",
            None,
        ),
        (
            "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens",
            None,
        ),
        ("prompt is too long: 210000 tokens > 200000 maximum", None),
    ];
    for (message, room) in cases {
        let found = tuning::find_room(br#"{"max_tokens":60000}"#, message);
        assert_eq!(found.and_then(|it| it.ceiling), room, "{message}");
    }
}

#[tokio::test]
async fn a_cap_that_overfills_a_substitutes_window_is_lowered_for_that_request_alone() {
    let other = Server::start(|it| {
        let prompt = if it.text().contains("long") {
            30_000
        } else {
            10
        };
        match prompt + it.json()["max_tokens"].as_u64().unwrap() {
            ..=32_768 => answer(it),
            all => error(
                400,
                &format!("The maximum context length is 32768 tokens. You requested {all} tokens."),
            ),
        }
    })
    .await;
    let (job, _home) = spent_job(GROQ, &other).await;
    let script = r#"cap=',"generationConfig":{"maxOutputTokens":20000}'; ask first long "$cap"; ask first short "$cap""#;
    assert_eq!(
        (job.run(script).await.verdict(), caps(&other)),
        ("ok".into(), vec![20_000, 2048, 20_000])
    );
}

#[tokio::test]
async fn the_request_for_token_counts_is_dropped_where_it_is_refused() {
    let detail = json!([{"type": "extra_forbidden", "loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]);
    let refusals = [
        error(
            400,
            "Unrecognized request argument supplied: stream_options",
        ),
        Reply::json(422, &json!({"detail": detail})),
    ];
    for refusal in refusals {
        let other = Server::start(move |it| {
            if it.text().contains("stream_options") {
                refusal.clone()
            } else {
                answer(it)
            }
        })
        .await;
        let (job, _home) = spent_job(GROQ, &other).await;
        let guard = job.open().await;
        for dialect in NATIVE {
            assert_eq!(text_of(ask(&guard, dialect, true, json!({}))).await.0, 200);
        }
        assert_eq!(
            (guard.close().await.verdict(), other.requests().len()),
            ("ok".into(), 5)
        );
    }
}

#[tokio::test]
async fn a_leading_provider_serves_a_client_that_has_only_a_placeholder_for_a_key() {
    let other = Server::start(answer).await;
    let job = job(&other.url)
        .env("GROQ_API_KEY", OTHER_KEY)
        .input("model", "groq:second");
    // With no base URL of its own, a request that went astray would leave loopback but for the proxy.
    let unset = ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GEMINI_API_KEY"];
    let job = unset
        .iter()
        .fold(job, |job, name| job.env(name, ""))
        .env("HTTPS_PROXY", &other.url);
    let guard = job
        .env("OPENAI_API_KEY", "unused")
        .env("ANTHROPIC_API_KEY", "unused")
        .open()
        .await;
    for dialect in [Dialect::Messages, Dialect::Responses] {
        assert_eq!(
            text_of(ask(&guard, dialect, false, json!({}))).await.0,
            200,
            "{dialect:?}"
        );
    }
    assert_eq!(
        (guard.close().await.verdict(), other.requests().len()),
        ("ok".into(), 2)
    );
}

#[tokio::test]
async fn only_the_first_healthy_request_is_read_for_a_translation() {
    let other = Server::start(answer).await;
    let home = Server::start(|it| {
        if provider::prompt(it) == "c" {
            daily()
        } else {
            provider::answer(it)
        }
    })
    .await;
    let job = job(&home.url)
        .env(GROQ.1, &other.url)
        .env("GROQ_API_KEY", OTHER_KEY);
    let script = r#"with() { ask first "$1" ",\"tools\":[{\"tool_$1\":{}}]" || true; }; with a; with b; with c; with d; ask first e"#;
    let run = job
        .input("fallback_models", "groq:second")
        .run(script)
        .await;
    let remarks = remarks(&run, "groq:second").to_string();
    assert_eq!(
        ["tool_a", "tool_b", "tool_c", "tool_d"].map(|it| remarks.contains(it)),
        [true, false, true, true]
    );
    assert_eq!(
        run.answers(),
        ["first answers a", "first answers b", "e 1 turns"]
    );
    assert_eq!(other.requests().len(), 1);
}

#[tokio::test]
async fn a_client_may_refer_to_the_items_of_a_translated_reply() {
    let other = Server::start(answer).await;
    let (job, _home) = spent_job(GROQ, &other).await;
    let guard = job.open().await;
    let tools = json!([{"type": "function", "name": "weather"}]);
    let mut input = vec![json!({"role": "user", "content": "Hello."})];
    for turn in 0..3 {
        let reply = json_of(ask(
            &guard,
            Dialect::Responses,
            false,
            json!({"tools": tools, "input": input}),
        ))
        .await;
        let item = &reply["output"][0];
        assert_eq!(
            item["type"],
            ["function_call", "message", "function_call"][turn],
            "{reply}"
        );
        input.push(json!({"type": "item_reference", "id": item["id"]}));
        input.push(match item.get("call_id") {
            Some(id) => json!({"type": "function_call_output", "call_id": id, "output": "sunny"}),
            None => json!({"role": "user", "content": "And tomorrow?"}),
        });
    }
    assert_eq!(
        other.requests()[2].json()["messages"][3]["content"],
        "It is sunny."
    );
    assert_eq!(guard.close().await.verdict(), "ok");
}
