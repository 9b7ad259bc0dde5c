//! Which of the chain's models a request to a named host goes to.

use guard_wire::chain::{Chain, ChainEntry};
use guard_wire::routes::{RequestKind, Routes};

use super::*;

/// `chain` is the lead, then the fallbacks.
fn route(keys: &[&str], chain: &str, host: &str, asked: &str) -> String {
    let mut entries = chain.split(' ').map(|model| ChainEntry {
        provider: None,
        model: model.to_owned(),
    });
    let chain = Chain {
        lead: entries.next(),
        fallbacks: entries.collect(),
    };
    let routes = Routes::new(
        &keys.iter().map(|name| (*name, KEY)).collect(),
        chain,
        &[],
        None,
    );
    let kind = RequestKind {
        variable: host.into(),
        account: String::new(),
        asked: Some(asked.into()),
        portable: true,
    };
    routes
        .route(&kind)
        .targets
        .into_iter()
        .map(|target| target.label)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_name_without_a_provider_replaces_only_a_model_of_its_own_provider() {
    let (both, gemini) = (
        &["GEMINI_API_KEY", "GROQ_API_KEY"][..],
        "generativelanguage.googleapis.com",
    );
    for (keys, chain, host, asked, expected) in [
        (
            both,
            "gemini-x gemma-y",
            gemini,
            "gemini-a",
            "gemini-x gemma-y",
        ),
        (
            both,
            "models/gemini-x",
            gemini,
            "gemini-a",
            "models/gemini-x",
        ),
        (
            both,
            "gemini-x gemini-y",
            "api.groq.com",
            "llama-a",
            "llama-a",
        ),
        (
            &["GROQ_API_KEY"],
            "claude-x o9-mini",
            "api.groq.com",
            "llama-a",
            "llama-a",
        ),
        (
            both,
            "deepseek-x openai/gpt-x",
            "api.openai.com",
            "gpt-a",
            "gpt-a",
        ),
        (both, "kimi-x", "api.moonshot.cn", "moonshot-a", "kimi-x"),
        (both, "llama-x", gemini, "gemini-a", "gemini-a llama-x"),
        (
            both,
            "qwen-x gpt-oss-y",
            "api.groq.com",
            "llama-a",
            "qwen-x gpt-oss-y",
        ),
        (
            &["GROQ_API_KEY", "CEREBRAS_API_KEY"],
            "llama-x",
            "api.groq.com",
            "llama-a",
            "llama-a llama-x",
        ),
        (
            both,
            "llama-x llama-y",
            "api.groq.com",
            "llama-x",
            "llama-x llama-y",
        ),
        (
            &["OPENROUTER_API_KEY"],
            "google/gemini-x",
            "openrouter.ai",
            "openai/gpt-a",
            "google/gemini-x",
        ),
        (both, "gemini-x", "OPENAI_BASE_URL", "gpt-a", "gemini-x"),
    ] {
        assert_eq!(
            route(keys, chain, host, asked),
            expected,
            "{chain} at {host}"
        );
    }
}

#[tokio::test]
async fn a_second_provider_keeps_the_model_that_the_script_asks_for() {
    let (hosts, job) = spent_everywhere().await;
    let job = job.input("model", "gemini-x");
    let calls = format!("post {GEMINI}; post https://api.groq.com/openai/v1/chat/completions");
    let run = job
        .run(&format!("{}\n{calls}", POST.replace("first", "own")))
        .await;
    assert_eq!(
        (run.verdict().as_str(), asked(&hosts).join(" ")),
        ("ok", "gemini-x own".into()),
        "{run:?}"
    );
}
