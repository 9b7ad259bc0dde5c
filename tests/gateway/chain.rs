//! Which models a request may go to, and with whose key.

use guard_wire::catalog::Provider;
use serde_json::json;

use crate::support::provider::*;
use crate::support::snapshot::Snapshot;

#[tokio::test]
async fn model_replaces_the_one_asked_for_and_is_offered_to_the_command() {
    let upstream = provider(|_| None).await;
    let job = job(&upstream.url)
        .input("model", "models/lead")
        .input("fallback_models", "second");
    let run = job.run("ask first a; echo $QUOTA_GUARD_MODEL").await;
    assert_eq!(run.answers(), ["lead answers a"]);
    assert!(run.ran.stdout.ends_with("models/lead\n"));
    assert_eq!(
        job.input("model", "gemini/lead")
            .run("ask first a")
            .await
            .answers(),
        ["lead answers a"]
    );
}

#[tokio::test]
async fn a_list_reads_the_same_however_it_is_typed() {
    let spellings = [
        "b,c:free,d",
        " b , c:free , d, ",
        "b\r\n\r\nc:free\r\nd\r\n",
        "\u{feff}b; c:free; d",
        "b c:free d",
        "- b\n- c:free\n# spare\n- d",
        "[\"b\", \"c:free\", \"d\"]",
        "b, a, c:free, b, OpenAI: d",
    ];
    for list in spellings {
        let upstream = provider(|model| (model != "d").then(daily)).await;
        job(&upstream.url)
            .input("fallback_models", list)
            .run("chat a x")
            .await;
        assert_eq!(asked(&upstream), ["a", "b", "c:free", "d"], "{list:?}");
    }
}

#[tokio::test]
async fn chat_crosses_to_each_provider_with_that_providers_key_alone() {
    let paths = [
        ("gemini", "/v1beta/openai/chat/completions"),
        ("anthropic", "/v1/chat/completions"),
        ("groq", "/openai/v1/chat/completions"),
        ("openrouter", "/chat/completions"),
        ("mistral", "/chat/completions"),
        ("cerebras", "/v1/chat/completions"),
        ("local", "/own/chat/completions"),
    ];
    for (name, path) in paths {
        let home = provider(|_| Some(error(402, "Insufficient credits."))).await;
        let other = provider(|_| None).await;
        let variable =
            Provider::named(name).map_or("UNUSED", |provider| provider.profile().base_variables[0]);
        let guard = job(&home.url)
            .env(variable, &other.url)
            .env(&format!("{}_API_KEY", name.to_uppercase()), "the-other-key")
            .input("providers", format!("local={}/own/", other.url))
            .input(
                "fallback_models",
                format!("second, {name}:vendor/model:free"),
            )
            .open()
            .await;
        let request = guard
            .post("OPENAI_BASE_URL", &format!("/chat/completions?key={KEY}"))
            .header("x-api-key", KEY);
        assert_eq!(
            request
                .json(&json!({"model": "first"}))
                .send()
                .await
                .unwrap()
                .status(),
            200,
            "{name}"
        );
        let run = guard.close().await;
        assert_eq!(asked(&home), ["first", "second"]);
        let crossed = &other.requests()[0];
        assert_eq!(
            (crossed.path.as_str(), crossed.header("authorization")),
            (path, Some("Bearer the-other-key"))
        );
        assert_eq!(model(crossed), "vendor/model:free");
        assert!(!format!("{crossed:?}").contains(KEY));
        assert_eq!(
            (run.verdict().as_str(), &run.report["models_used"][0]),
            ("ok billing", &json!(format!("{name}:vendor/model:free")))
        );
    }
}

#[tokio::test]
async fn entries_that_cannot_take_a_request_are_named() {
    let mut seen = Snapshot::default();
    let upstream = first_gives(daily()).await;
    let job = job(&upstream.url).input("fallback_models", "groq:other, second");
    for client in ["ask", "chat"] {
        let run = job.run(&format!("{client} first a")).await;
        assert_eq!(run.answers(), ["second answers a"]);
        let skipped = run.report["models"]
            .as_array()
            .unwrap()
            .iter()
            .find(|model| model["model"] == "groq:other");
        seen.case(client).part("model", skipped.unwrap());
    }
    seen.check("run_skipped_entries");
}
