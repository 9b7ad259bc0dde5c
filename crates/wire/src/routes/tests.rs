//! Tests of which models, addresses and keys a route holds.

use super::{RequestKind, Routes};
use crate::chain::{Chain, ChainEntry};
use crate::settings::entries;

const KEY: &str = "key-of-the-job-0123456789";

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
    let both = &["GEMINI_API_KEY", "GROQ_API_KEY"][..];
    let gemini = "generativelanguage.googleapis.com";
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

#[test]
fn each_prefix_leads_to_its_providers_address_with_its_key() {
    let rows = [
        ("DeepSeek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
        ("xai", "XAI_API_KEY", "api.x.ai/v1"),
        ("together", "TOGETHER_API_KEY", "api.together.ai/v1"),
        (
            "fireworks",
            "FIREWORKS_API_KEY",
            "api.fireworks.ai/inference/v1",
        ),
        ("moonshot", "MOONSHOT_API_KEY", "api.moonshot.ai/v1"),
        ("zhipu", "ZHIPUAI_API_KEY", "open.bigmodel.cn/api/paas/v4"),
        (
            "dashscope",
            "DASHSCOPE_API_KEY",
            "dashscope.aliyuncs.com/compatible-mode/v1",
        ),
        (
            "siliconflow",
            "SILICONFLOW_API_KEY",
            "api.siliconflow.cn/v1",
        ),
        ("nvidia", "NVIDIA_API_KEY", "integrate.api.nvidia.com/v1"),
        ("huggingface", "HF_TOKEN", "router.huggingface.co/v1"),
    ];
    let kind = RequestKind {
        variable: "OPENAI_BASE_URL".into(),
        account: String::new(),
        asked: None,
        portable: true,
    };
    for (name, variable, base) in rows {
        let chain = Chain {
            lead: None,
            fallbacks: entries(&format!("{name}:a/b:c"), &[]).unwrap(),
        };
        let route = |key| {
            Routes::new(
                &[(variable, key)].into_iter().collect(),
                chain.clone(),
                &[],
                None,
            )
            .route(&kind)
        };
        let target = route("its-key").targets.remove(0);
        let other = target.other.unwrap();
        assert_eq!(
            (other.url, other.key),
            (
                format!("https://{base}/chat/completions"),
                Some("its-key".into())
            )
        );
        assert_eq!(target.candidate.key.model, "a/b:c");
        assert!(route("").skipped[0].1.ends_with("_API_KEY is not set"));
    }
}
