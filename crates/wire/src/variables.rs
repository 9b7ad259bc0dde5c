//! Finds the addresses of models in a step's environment variables, so that requests to them can be guarded.
//!
//! A variable counts if a provider's SDK reads it, or if its name or value shows that a script keeps a model's address
//! in it. Each becomes an `Upstream`: a server to which the gateway, the guard's local server, sends requests on.

use url::Url;

use guard_base::env::Env;

use crate::catalog::{NameSign, Provider};
use crate::upstream::Upstream;

/// The words that end the name of an address, as in `AI_API_BASE` and `LLM_BASE_URL`.
const ADDRESS_WORDS: [&str; 7] = [
    "API", "APIBASE", "BASE", "BASEURL", "ENDPOINT", "URI", "URL",
];
/// Words that say that the address is a model's, but point to no provider in the catalog.
const MODEL_WORDS: [&str; 4] = ["AI", "LITELLM", "LLM", "OLLAMA"];

/// The upstreams that `env` names: first those in variables that an SDK reads, in the order of the catalog of
/// providers, and then the rest. `own` holds the name and URL of each server in the user's `providers` input.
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

/// Each variable that an SDK reads its address from, with the SDK's provider. Those for cloud services come last.
fn known_variables() -> impl Iterator<Item = (&'static str, Provider)> {
    let direct = Provider::ALL.into_iter().flat_map(|provider| {
        let names = provider.profile().base_variables;
        names.iter().map(move |name| (*name, provider))
    });
    let through_cloud = Provider::ALL.into_iter().flat_map(|provider| {
        let names = provider
            .profile()
            .cloud
            .iter()
            .flat_map(|cloud| cloud.base_variables);
        names.map(move |name| (*name, provider))
    });
    direct.chain(through_cloud)
}

/// The upstream in a variable that `owner`'s SDK reads. The address may be another provider's.
fn of_provider(name: &str, owner: Provider, value: &str) -> Option<Upstream> {
    let url = web_address(value)?;
    // No SDK can add a path to an address that has a query, so that address is left for the command to use as it is.
    if url.query().is_some() {
        return None;
    }
    let provider = url.host_str().and_then(Provider::at_host).unwrap_or(owner);
    Some(Upstream {
        provider,
        ..Upstream::new(name, owner, value)
    })
}

/// The upstream in a variable that no SDK reads, but the user's script may. The value may be a base URL or a whole
/// endpoint, so the upstream's base is only the host.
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

/// Whether a variable's name says that it holds a model's address, as `LLM_BASE_URL` does. The word for a model must
/// come right before the words for an address, since `AI_NEWS_URL` is a feed. A number at the end is ignored.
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
        // The name does not end in a word for an address.
        (_, []) => false,
        // `MODEL_URL` is as often the address of a file of weights.
        ("MODEL", ["URL" | "URI"]) => false,
        ("MODEL", _) => true,
        (word, _) => MODEL_WORDS.contains(&word) || stands_for_provider(word),
    }
}

/// Whether a word in a variable's name means a provider, as `OPENAI` and `CLAUDE` do. The name of a provider that also
/// serves other things, such as files (`NameSign::Never`), does not count.
fn stands_for_provider(word: &str) -> bool {
    Provider::ALL
        .into_iter()
        .map(Provider::profile)
        .any(|profile| {
            let is_name =
                profile.name_sign != NameSign::Never && profile.name.eq_ignore_ascii_case(word);
            is_name || profile.variable_words.contains(&word)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_says_so_is_taken_for_a_model_s_address() {
        let is_taken = |name| {
            !upstreams(&Env::from_iter([(name, "https://other.example/v1")]), &[]).is_empty()
        };
        let models = "AI_API_BASE LLM_BASE_URL AZURE_OPENAI_ENDPOINT OAI_BASE MY_CLAUDE_API_URL MODEL_BASE_URL llm_url_2";
        let others = "AI_NEWS_URL API_BASE_URL BASE_URL MODEL_URL OLLAMA_HOST SLACK_WEBHOOK_URL GITHUB_API_URL URL AI";
        assert_eq!(
            models
                .split(' ')
                .filter(|name| !is_taken(*name))
                .collect::<Vec<_>>(),
            [""; 0]
        );
        assert_eq!(
            others
                .split(' ')
                .filter(|name| is_taken(*name))
                .collect::<Vec<_>>(),
            [""; 0]
        );
    }
}
