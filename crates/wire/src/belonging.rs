//! Whether a model that was named without a provider is meant for the host that a client calls.

use crate::catalog::Provider;
use crate::lists::names;

/// The words that each maker's models start with.
const FAMILIES: [(Provider, &[&str]); 9] = [
    (Provider::Gemini, &["gemini", "gemma"]),
    (Provider::OpenAi, &["gpt", "chatgpt", "o"]),
    (Provider::Anthropic, &["claude"]),
    (Provider::XAi, &["grok"]),
    (Provider::DeepSeek, &["deepseek"]),
    (Provider::Moonshot, &["kimi", "moonshot"]),
    (Provider::Zhipu, &["glm"]),
    (Provider::DashScope, &["qwen", "qwq"]),
    (
        Provider::Mistral,
        &[
            "mistral",
            "ministral",
            "magistral",
            "codestral",
            "devstral",
            "pixtral",
        ],
    ),
];
/// Their weights are not published, so no other host has them under their plain names.
const CLOSED: [&str; 6] = ["gemini", "gpt", "chatgpt", "o", "claude", "grok"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Belonging {
    Here,
    Unknown,
    Elsewhere,
}

pub fn of(model: &str, host: Provider) -> Belonging {
    let family = names::family(model);
    let maker = FAMILIES
        .iter()
        .find(|(_, words)| words.contains(&family.as_str()))
        .map(|(maker, _)| *maker);
    // A vendor's name before a slash is how hosts of many makers' models write them.
    let has_vendor = names::bare(model).contains('/');
    let serves_one_maker = serves_one_maker(host);
    let is_closed = CLOSED.contains(&family.as_str()) && !has_vendor && !model.contains("-oss");
    match maker {
        Some(_) if has_vendor && serves_one_maker => Belonging::Elsewhere,
        Some(maker) if maker == host && !has_vendor => Belonging::Here,
        Some(_) if serves_one_maker || is_closed => Belonging::Elsewhere,
        _ => Belonging::Unknown,
    }
}

/// Whether the model's name gives any reason to look for it at `host`.
pub fn may_be_at(model: &str, host: Provider) -> bool {
    match of(model, host) {
        Belonging::Here => true,
        Belonging::Unknown => !serves_one_maker(host),
        Belonging::Elsewhere => false,
    }
}

fn serves_one_maker(host: Provider) -> bool {
    host != Provider::DashScope && FAMILIES.iter().any(|(maker, _)| *maker == host)
}
