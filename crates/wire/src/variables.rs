//! The addresses of models that a step's own variables give.

use url::Url;

use guard_base::env::Env;

use crate::catalog::Provider;
use crate::upstream::Upstream;

/// Gemini's SDKs read this when they are told to use Vertex AI.
const VERTEX_VARIABLE: &str = "GOOGLE_VERTEX_BASE_URL";
/// The words that end the name of an address, as in `AI_API_BASE` and `LLM_BASE_URL`.
const ADDRESS_WORDS: [&str; 7] = [
    "API", "APIBASE", "BASE", "BASEURL", "ENDPOINT", "URI", "URL",
];
/// Beside the providers' names, the words that say that the address is a model's.
const MODEL_WORDS: [&str; 16] = [
    "AI", "ARK", "CHATGPT", "CLAUDE", "DOUBAO", "GENAI", "GLM", "GPT", "GROK", "KIMI", "LITELLM",
    "LLM", "OAI", "OLLAMA", "QWEN", "ZAI",
];

/// The providers' own variables in the catalog's order, then any other that names a model's address.
/// `own` holds the servers from the `providers` input.
pub fn upstreams(env: &Env, own: &[(String, Url)]) -> Vec<Upstream> {
    let known =
        known_variables().filter_map(|(name, owner)| of_provider(name, owner, env.get(name)?));
    let unknown = env.iter().filter(|(name, _)| !is_of_provider(name));
    known
        .chain(unknown.filter_map(|(name, value)| of_script(name, value.trim(), own)))
        .collect()
}

/// Whether a provider's SDK reads the variable.
pub fn is_of_provider(name: &str) -> bool {
    known_variables().any(|(known, _)| known == name)
}

fn known_variables() -> impl Iterator<Item = (&'static str, Provider)> {
    let of = |provider: Provider| {
        provider
            .profile()
            .base_variables
            .iter()
            .map(move |name| (*name, provider))
    };
    Provider::ALL
        .into_iter()
        .flat_map(of)
        .chain([(VERTEX_VARIABLE, Provider::Gemini)])
}

fn of_provider(name: &str, owner: Provider, value: &str) -> Option<Upstream> {
    let url = web_address(value)?;
    // No SDK can add a path to such an address, so it is left for the command to use as it is.
    if url.query().is_some() {
        return None;
    }
    let provider = url.host_str().and_then(Provider::at_host).unwrap_or(owner);
    Some(Upstream {
        provider,
        ..Upstream::new(name, owner, value)
    })
}

/// The value may be a base URL or a whole endpoint, so paths are taken from the host's root.
fn of_script(name: &str, value: &str, own: &[(String, Url)]) -> Option<Upstream> {
    let url = web_address(value)?;
    if !names_model_address(name) && !url.path().ends_with("/chat/completions") {
        return None;
    }
    if let Some(provider) = url.host_str().and_then(Provider::at_host) {
        return Some(Upstream::new(name, provider, value).at_root());
    }
    let listed = own.iter().find(|(_, base)| base.origin() == url.origin());
    let own_name = listed.map_or_else(|| name.to_lowercase(), |(name, _)| name.clone());
    Some(Upstream {
        own_name: Some(own_name),
        ..Upstream::new(name, Provider::COMPATIBLE, value).at_root()
    })
}

fn web_address(value: &str) -> Option<Url> {
    if !value.starts_with("http://") && !value.starts_with("https://") {
        return None;
    }
    Url::parse(value).ok()
}

/// The word for a model must come right before those for an address: `AI_NEWS_URL` is a feed.
fn names_model_address(name: &str) -> bool {
    let name = name.to_uppercase();
    let words: Vec<&str> = name
        .trim_end_matches(|letter: char| letter.is_numeric() || letter == '_')
        .split('_')
        .collect();
    let Some(subject) = words.iter().rposition(|word| !ADDRESS_WORDS.contains(word)) else {
        return false;
    };
    match (words[subject], &words[subject + 1..]) {
        (_, []) => false,
        // This is as often a file of weights.
        ("MODEL", ["URL" | "URI"]) => false,
        ("MODEL", _) => true,
        // Its main host serves files.
        ("HUGGINGFACE", _) => false,
        (word, _) => MODEL_WORDS.contains(&word) || Provider::named(word).is_some(),
    }
}
