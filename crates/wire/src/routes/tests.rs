//! Tests of which models, addresses and keys a route holds.

use super::survey::SeenKind;
use super::{RequestKind, Routes};
use crate::chain::{Chain, ChainEntry};
use crate::settings::entries;
use crate::unusable;

const KEY: &str = "sk-ant-key-of-the-job";

/// `chain` is the lead, then the fallbacks.
fn route(keys: &[&str], chain: &str, host: &str, asked: &str) -> String {
    let mut entries = chain.split(' ').map(|model| ChainEntry {
        provider: None,
        model: model.to_owned(),
    });
    let chain = Chain {
        lead: entries.next(),
        fallbacks: entries.collect(),
        ..Chain::default()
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
            fallbacks: entries(&format!("{name}:a/b:c"), &[]).unwrap(),
            ..Chain::default()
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

/// Where the fallback `entry` sends a request that is meant for `host`, as `provider model`.
fn destination(keys: &[&str], host: &str, entry: &str) -> String {
    let chain = Chain {
        fallbacks: entries(entry, &[]).unwrap(),
        ..Chain::default()
    };
    let mut env: Vec<_> = keys.iter().map(|name| (*name, KEY)).collect();
    env.push(("OPENAI_BASE_URL", "https://relay.example/v1"));
    let routes = Routes::new(&env.into_iter().collect(), chain, &[], None);
    let kind = RequestKind {
        variable: host.into(),
        account: String::new(),
        asked: Some("first".into()),
        portable: true,
    };
    match routes.target(&kind, &routes.chain.fallbacks[0]) {
        Ok(target) => format!(
            "{} {}",
            target.candidate.key.provider, target.candidate.key.model
        ),
        Err(flaw) => flaw.to_string(),
    }
}

#[test]
fn a_word_before_a_slash_is_a_provider_only_where_it_can_be_no_vendor() {
    let gemini = "generativelanguage.googleapis.com";
    let groq = "api.groq.com";
    let router = "openrouter.ai";
    let claude: &[&str] = &["ANTHROPIC_API_KEY"];
    let of_groq: &[&str] = &["GROQ_API_KEY"];
    let of_router: &[&str] = &["OPENROUTER_API_KEY"];
    let both: &[&str] = &["ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"];
    let rows = [
        (claude, gemini, "anthropic/claude-x", "anthropic claude-x"),
        (claude, gemini, "gemini/gemini-x", "gemini gemini-x"),
        (
            claude,
            gemini,
            "tunedModels/mine",
            "gemini tunedModels/mine",
        ),
        (
            claude,
            gemini,
            "together_ai/a/b",
            "TOGETHER_API_KEY is not set",
        ),
        (
            claude,
            "api.openai.com",
            "anthropic/claude-x",
            "anthropic claude-x",
        ),
        (of_groq, gemini, "groq/llama-x", "groq llama-x"),
        (
            of_groq,
            gemini,
            "groq/openai/gpt-oss-x",
            "groq openai/gpt-oss-x",
        ),
        (
            of_groq,
            gemini,
            "groq/compound-mini",
            "groq groq/compound-mini",
        ),
        (of_groq, gemini, "groq/auto", "groq auto"),
        (of_groq, groq, "groq/llama-x", "groq llama-x"),
        (of_groq, groq, "groq/compound", "groq groq/compound"),
        (of_groq, groq, "openai/gpt-oss-x", "groq openai/gpt-oss-x"),
        (of_groq, router, "groq/llama-x", "groq llama-x"),
        (
            of_router,
            gemini,
            "openrouter/a/b:free",
            "openrouter a/b:free",
        ),
        (
            of_router,
            gemini,
            "openrouter/free",
            "openrouter openrouter/free",
        ),
        (
            of_router,
            router,
            "openrouter/auto",
            "openrouter openrouter/auto",
        ),
        (
            both,
            router,
            "anthropic/claude-x",
            "openrouter anthropic/claude-x",
        ),
        (
            both,
            router,
            "google/gemini-x",
            "openrouter google/gemini-x",
        ),
        (
            claude,
            "aiplatform.googleapis.com",
            "anthropic/x",
            "gemini anthropic/x",
        ),
        // The script may call OpenRouter too, and the name may be meant for that.
        (
            both,
            gemini,
            "anthropic/claude-x",
            "it is no model of Gemini; write it as provider:model",
        ),
        // A LiteLLM proxy takes such a name as it is.
        (
            of_groq,
            "OPENAI_BASE_URL",
            "groq/llama-x",
            "openai groq/llama-x",
        ),
    ];
    for (keys, host, entry, expected) in rows {
        assert_eq!(
            destination(keys, host, entry),
            expected,
            "{entry} at {host}"
        );
    }
}

/// The routes of a step with these variables and fallbacks.
fn routes_with(env: &[(&str, &str)], fallbacks: &str) -> Routes {
    let chain = Chain {
        fallbacks: entries(fallbacks, &[]).unwrap(),
        ..Chain::default()
    };
    Routes::new(&env.iter().copied().collect(), chain, &[], None)
}

fn request_to(host: &str) -> SeenKind {
    SeenKind {
        kind: RequestKind {
            variable: host.into(),
            account: String::new(),
            asked: Some("first".into()),
            portable: true,
        },
        url: format!("https://{host}/v1/chat/completions"),
        headers: Default::default(),
    }
}

#[test]
fn a_slash_sends_no_routers_key_to_the_provider_whose_variable_holds_it() {
    let seen = request_to("generativelanguage.googleapis.com");
    let rows = [
        ("OPENAI_API_KEY", "sk-or-v1-abc", "openai/gpt-x", false),
        ("OPENAI_API_KEY", "gsk_abc", "openai/a/b", false),
        ("OPENAI_API_KEY", "sk-abc", "openai/gpt-x", false),
        ("ANTHROPIC_API_KEY", "sk-or-v1-abc", "anthropic/x", false),
        ("OPENAI_API_KEY", "sk-proj-abc", "openai/gpt-x", true),
        ("OPENAI_API_KEY", "sk-abc", "openai:gpt-x", true),
    ];
    for (variable, key, entry, is_sent) in rows {
        let routes = routes_with(&[(variable, key)], entry);
        let targets = routes.route(&seen.kind).targets;
        let gets_request = targets.iter().any(|target| target.other.is_some());
        let sources = routes.list_sources(&seen);
        let is_asked_for_list = sources.iter().any(|source| !source.headers.is_empty());
        assert_eq!(
            (gets_request, is_asked_for_list),
            (is_sent, is_sent),
            "{entry} with {key}"
        );
    }

    let at_home = routes_with(&[("OPENAI_API_KEY", "sk-abc")], "openai/gpt-x");
    let route = at_home.route(&request_to("api.openai.com").kind);
    assert_eq!(route.targets[1].label, "gpt-x");
}

#[test]
fn another_makers_model_is_unusable_unless_the_command_calls_that_maker_too() {
    let routes = routes_with(&[], "gpt-x");
    let gemini = request_to("generativelanguage.googleapis.com");
    assert_eq!(
        unusable::sentences(&routes.unusable(std::slice::from_ref(&gemini))),
        "The chain cannot use gpt-x: it is no model of Gemini; write it as provider:model."
    );
    assert_eq!(routes.unusable(&[gemini, request_to("api.openai.com")]), []);
}
