//! Recognises the variables that give access to a model. A rehearsal, which runs the user's command against a simulated
//! provider, uses this to keep real keys from the command. The reader of workflow files uses it to tell which providers
//! a job calls.

use crate::catalog::{NameSign, Provider};

/// Variables that hold a model's key, beside those in the catalog.
pub const OTHER_KEY_VARIABLES: [&str; 4] =
    ["AI_API_KEY", "LLM_API_KEY", "COHERE_API_KEY", "CO_API_KEY"];

/// Hugging Face's token, which a command may need for downloading files as well as for calling models.
pub const GENERAL_KEY_VARIABLE: &str = "HF_TOKEN";

/// Where Vercel's AI SDK looks for a Gemini key.
pub const AI_SDK_KEY_VARIABLE: &str = "GOOGLE_GENERATIVE_AI_API_KEY";

/// Whether the variable leads an SDK to a provider by a login or a cloud account, and not by an API key.
pub fn is_other_access_variable(name: &str) -> bool {
    Provider::ALL
        .into_iter()
        .flat_map(|provider| provider.profile().other_access_variables)
        .any(|known| match known.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == *known,
        })
}

/// Whether `text`, a part of a workflow in lower case, names the provider's key, its host or one of its actions.
pub fn names_provider(text: &str, provider: Provider) -> bool {
    let signs = provider.profile().workflow_signs.iter().copied();
    names_key(text, provider)
        || signs
            .chain(provider.hosts())
            .any(|sign| text.contains(sign))
}

/// Whether `text` holds the provider's name followed by a word for a key, as in `groq_api_key`.
fn names_key(text: &str, provider: Provider) -> bool {
    let profile = provider.profile();
    text.match_indices(profile.name).any(|(start, name)| {
        let name_counts = match profile.name_sign {
            NameSign::Anywhere => true,
            NameSign::AtStartOfWord => !text[..start].ends_with(char::is_alphabetic),
            NameSign::Never => false,
        };
        let rest = &text[start + name.len()..];
        name_counts
            && ["_api", "-api", "_key", "_token"]
                .iter()
                .any(|ending| rest.starts_with(ending))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workflow_names_a_provider_only_by_a_key_that_is_for_its_models() {
        assert!(names_provider("secrets.xai_api_key", Provider::XAi));
        assert!(names_provider(
            "https://api.moonshot.cn/v1",
            Provider::Moonshot
        ));
        assert!(!names_provider("vertexai_api_key", Provider::XAi));
        assert!(!names_provider("huggingface_token", Provider::HuggingFace));
    }
}
