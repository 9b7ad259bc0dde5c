//! The variables that hold providers' keys.

use crate::catalog::Provider;

/// Variables that hold a model's key, beside those in the catalog.
pub const OTHER_KEY_VARIABLES: [&str; 4] =
    ["AI_API_KEY", "LLM_API_KEY", "COHERE_API_KEY", "CO_API_KEY"];

/// It opens Hugging Face's models, and also its files.
pub const GENERAL_KEY_VARIABLE: &str = "HF_TOKEN";

/// Where Vercel's AI SDK looks for a Gemini key.
pub const AI_SDK_KEY_VARIABLE: &str = "GOOGLE_GENERATIVE_AI_API_KEY";

/// Whether the variable leads an SDK to a provider by a login or a cloud account, and not by an API key.
pub fn is_other_access_variable(name: &str) -> bool {
    matches!(name, "ANTHROPIC_AUTH_TOKEN" | "CLAUDE_CODE_OAUTH_TOKEN")
        || matches!(
            name,
            "GOOGLE_APPLICATION_CREDENTIALS" | "GOOGLE_VERTEX_BASE_URL"
        )
        || ["AZURE_OPENAI_", "GOOGLE_GENAI_USE_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

/// Whether lower-case `text` names its key, its host or one of its actions.
pub fn names_provider(text: &str, provider: Provider) -> bool {
    let profile = provider.profile();
    let others: &[&str] = match provider {
        Provider::Gemini => &[
            "gemini-cli",
            "google_api_key",
            "google_generative_ai",
            "google_ai_api_key",
        ],
        Provider::Anthropic => &["claude-code", "claude_code", "claude_api_key"],
        Provider::OpenAi => &["openai/codex"],
        _ => &[],
    };
    let names_key = |(at, name): (usize, &str)| match provider {
        // Its token serves much else.
        Provider::HuggingFace => false,
        // As in `vertexai_api_key`.
        Provider::XAi if text[..at].ends_with(char::is_alphabetic) => false,
        _ => ["_api", "-api", "_key", "_token"]
            .iter()
            .any(|ending| text[at + name.len()..].starts_with(ending)),
    };
    text.match_indices(profile.name).any(names_key)
        || others
            .iter()
            .copied()
            .chain(provider.hosts())
            .any(|sign| text.contains(sign))
}
