//! Gemini's Interactions API is guarded like its other one.

use guard_wire::request::Dialect::Interactions;
use serde_json::{Value, json};

use super::crossing::{ask, text_of};
use crate::support::provider::{asked, daily, event, job, model, stream};
use crate::support::server::{Reply, Server};

fn body(status: &str, text: &str, streamed: bool) -> Vec<Value> {
    let usage =
        json!({"total_input_tokens": 11, "total_output_tokens": 4, "total_thought_tokens": 3});
    let mut whole =
        json!({"id": "v1_a", "object": "interaction", "status": status, "usage": usage});
    if !streamed {
        whole["steps"] = json!([{"type": "thought", "signature": "c2ln"}, {"type": "model_output", "content": [{"type": "text", "text": text}]}]);
        return vec![whole];
    }
    vec![
        json!({"event_type": "interaction.created", "interaction": {"id": "v1_a", "status": "in_progress"}}),
        json!({"event_type": "interaction.status_update", "interaction_id": "v1_a", "status": "in_progress"}),
        json!({"event_type": "step.start", "index": 0, "step": {"type": "model_output"}}),
        json!({"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": text}}),
        json!({"event_type": "step.stop", "index": 0}),
        json!({"event_type": "interaction.completed", "interaction": whole}),
        json!("[DONE]"),
    ]
}

fn reply(status: &str, text: &str, streamed: bool) -> Reply {
    let body = body(status, text, streamed);
    if streamed {
        stream(body.iter().map(event).collect())
    } else {
        Reply::json(200, &body[0])
    }
}

fn wants_json() -> Value {
    json!({"response_format": {"type": "text", "mime_type": "application/json"}})
}

#[tokio::test]
async fn each_refusal_or_bad_answer_leads_to_the_next_model() {
    let overloaded = json!({"event_type": "error", "error": {"code": "unavailable", "message": "The model is overloaded."}});
    let cases = [
        (daily(), false, "daily_quota"),
        (reply("completed", "", false), false, "empty"),
        (reply("completed", "", true), true, "empty"),
        (reply("incomplete", "[1,", false), false, "truncated"),
        (reply("completed", "Sorry.", false), false, "malformed"),
        (reply("failed", "", false), false, "overloaded"),
        (stream(vec![event(&overloaded)]), true, "overloaded"),
    ];
    for (refusal, streamed, class) in cases {
        let good = reply("completed", "```json\n[1]\n```", streamed);
        let home = Server::start(move |it| {
            if model(it) == "first" {
                refusal.clone()
            } else {
                good.clone()
            }
        })
        .await;
        let guard = job(&home.url)
            .input("fallback_models", "second")
            .open()
            .await;
        let (status, text) = text_of(ask(&guard, Interactions, streamed, wants_json())).await;
        assert!(
            status == 200 && text.contains(r#""text":"[1]""#),
            "{class}: {text}"
        );
        let run = guard.close().await;
        assert!(
            run.report["outcome"] == "ok" && run.report["models"][0]["refusals"][class].is_u64(),
            "{class}: {run:?}"
        );
    }
}

#[tokio::test]
async fn an_answer_that_goes_on_later_passes_as_it_came() {
    let cases = [
        ("requires_continuation", "[1,", json!({})),
        ("completed", "2]", json!({"continuation_token": "a"})),
        ("in_progress", "", json!({"background": true})),
    ];
    for (status, text, mut more) in cases {
        let home = Server::start(move |_| reply(status, text, false)).await;
        let guard = job(&home.url)
            .input("fallback_models", "second")
            .open()
            .await;
        more["response_format"] = wants_json()["response_format"].take();
        assert_eq!(
            text_of(ask(&guard, Interactions, false, more)).await,
            (200, body(status, text, false)[0].to_string())
        );
        let run = guard.close().await;
        assert_eq!(
            (run.verdict(), asked(&home).len()),
            ("ok".into(), 1),
            "{status}"
        );
        assert_eq!(
            [&run.report["input_tokens"], &run.report["output_tokens"]],
            [11, 7]
        );
    }
}

#[tokio::test]
async fn state_agents_and_media_keep_their_model() {
    let home = Server::start(|_| daily()).await;
    let guard = job(&home.url)
        .input("fallback_models", "second")
        .open()
        .await;
    for more in [
        json!({"previous_interaction_id": "v1_a"}),
        json!({"model": null, "agent": "research"}),
        json!({"response_format": [{"type": "image"}]}),
    ] {
        assert_eq!(text_of(ask(&guard, Interactions, false, more)).await.0, 429);
    }
    guard.close().await;
    assert!(!asked(&home).contains(&"second".into()));
}
