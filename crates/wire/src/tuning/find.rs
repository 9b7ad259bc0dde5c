//! Reads from a provider's error which changes might make the refused request acceptable. Each is only a proposal: the
//! model is asked again, and its reply shows whether the change was right.

use serde_json::Value;

use guard_base::pattern::Pattern;
use guard_base::text::short_hash;

use super::meaning::{is_dispensable, is_tuning};
use super::mentions::{Naming, Words, is_identifier};
use super::rewrite::{self, REASONING, Rewrite};
use super::settings::{Settings, is_stop};
use super::{Rejected, apply, ceiling};
use crate::request::Dialect;
use crate::translate::values::as_list;

/// The starts of words for the parts of a request that are never dropped. If an error has one of them before a
/// setting's name, the error is taken to be about that part, as when a tool has a field called `temperature`.
const PROTECTED: [&str; 6] = [
    "schema",
    "responseformat",
    "functiondeclarations",
    "tools",
    "safetysetting",
    "instruction",
];
/// The older and the newer name of the output cap in chat completions.
const CHAT_OUTPUT_CAPS: [&str; 2] = ["max_tokens", "max_completion_tokens"];
/// The fields of a chat message that are part of the conversation. Any other is a note of some provider's.
const MESSAGE_FIELDS: [&str; 8] = [
    "role",
    "content",
    "audio",
    "tool_calls",
    "tool_call_id",
    "function_call",
    "prefix",
    "partial",
];

/// The two ways to demand a value, as in `set effort to 'none'` and `thinking must be set to false`. Each captures
/// the setting, and then a quoted or a bare value.
static DEMANDS: [Pattern; 2] = [
    Pattern::new(
        r#"\bset (?:the )?[`'"]?(\w+)[`'"]? (?:parameter )?to (?:[`'"]([\w.-]{1,40})[`'"]|(true|false|none|\d{1,9})\b)"#,
    ),
    Pattern::new(
        r#"(\w+)[`'"]? (?:parameter )?(?:must|should|(?:can|may) only) be (?:set to )?(?:[`'"]([\w.-]{1,40})[`'"]|(true|false)\b)"#,
    ),
];
static RESPONSES_API: Pattern = Pattern::new(r"v1/responses|\bresponses (?:API|endpoint)");
static JSON_FORMAT: Pattern = Pattern::new(
    r"schema|response[_ ]?(?:format|mime)|json[_ ](?:mode|object|output)|structured[_ ]output|output[_ ](?:config\.)?format|text\.format",
);
static FORCED_TOOL: Pattern = Pattern::new(
    r"tool[_ ]?choice|forc\w+ (?:\w+ )?(?:tool|function)|function[_ ]?calling[_ ]?(?:config|mode)",
);
static UNKNOWN_FIELD: Pattern = Pattern::new(
    r"unknown|unrecogni[sz]ed|unexpected|unsupported param|is unsupported|not permitted",
);
static WANTED: Pattern =
    Pattern::new(r"missing|passed back|required|must (?:have|contain|include)");

/// A provider's refusal of one request.
pub struct Complaint<'a> {
    /// The provider's own sentence.
    pub message: &'a str,
    /// The whole body of the error.
    pub error: &'a str,
    /// Whether the error is known to be about a setting. If not, only a name that is written as code counts.
    pub is_about_a_setting: bool,
    /// Whether the guard chose the model. The model that the command asked for only loses tuning settings.
    pub is_substitute: bool,
}

/// The changes to `body` that `complaint` suggests, the most promising first.
pub fn find(dialect: Dialect, body: &[u8], complaint: &Complaint) -> Vec<Rejected> {
    let Some(settings) = Settings::read(body) else {
        return Vec::new();
    };
    let message = complaint.message;
    let mut found = Vec::new();
    found.extend(lowering(&settings, |sent| ceiling::named(message, sent)));
    if dialect == Dialect::Chat {
        found.extend(renaming(&settings, message));
    }
    found.extend(demanded_values(dialect, &settings, message));
    found.extend(other_forms(dialect, &settings, message));
    if dialect == Dialect::Chat {
        found.extend(history_changes(&settings, complaint));
    }
    found.extend(droppings(&settings, complaint));
    found.retain(|rejected| complaint.is_substitute || rejected.suits_own_model());
    found.retain(|rejected| apply(dialect, body, std::slice::from_ref(rejected)).is_some());
    found
}

/// A lower output cap, if `message` says that the prompt and the cap together exceed the context window, and the prompt
/// alone leaves room for an answer.
pub fn find_room(body: &[u8], message: &str) -> Option<Rejected> {
    let lowered = lowering(&Settings::read(body)?, |sent| ceiling::room(message, sent))?;
    Some(Rejected {
        is_temporary: true,
        ..lowered
    })
}

/// A ceiling for the request's output cap. `below` is given the cap that was sent, and finds the ceiling.
fn lowering(settings: &Settings, below: impl Fn(u64) -> Option<u64>) -> Option<Rejected> {
    let caps = settings.output_caps();
    let (name, sent) = caps.iter().max_by_key(|(_, sent)| *sent)?;
    Some(Rejected {
        ceiling: Some(below(*sent)?),
        ..Rejected::keeping(name)
    })
}

/// The other name for the output cap, if `message` rejects the one that was sent. Providers disagree on the name, and
/// the cap is never dropped because it guards the user's money.
fn renaming(settings: &Settings, message: &str) -> Option<Rejected> {
    let [old, new] = CHAT_OUTPUT_CAPS;
    let (from, to) = match (settings.get(old), settings.get(new)) {
        (Some(_), None) => (old, new),
        (None, Some(_)) => (new, old),
        _ => return None,
    };
    let lower = message.to_lowercase();
    let is_unknown = ["support", "unknown", "unrecognized", "not permitted"]
        .iter()
        .any(|word| lower.contains(word));
    let is_about_size = ["too large", "at most", "less than"]
        .iter()
        .any(|words| lower.contains(words));
    // In an error such as "`max_tokens` is not supported, use `max_completion_tokens`", the first name is the rejected
    // one and the second is the recommended one.
    let is_blamed = message
        .find(from)
        .is_some_and(|at| message.find(to).is_none_or(|other| at < other));
    if !is_blamed || !is_unknown || is_about_size {
        return None;
    }
    Some(Rejected {
        setting: from.to_owned(),
        renamed_to: Some(to.to_owned()),
        ..Rejected::default()
    })
}

fn rewriting(setting: &str, rewrite: Rewrite) -> Rejected {
    Rejected {
        rewrite: Some(rewrite),
        ..Rejected::keeping(setting)
    }
}

/// The values that `message` demands for tuning settings, which the request need not have.
fn demanded_values(dialect: Dialect, settings: &Settings, message: &str) -> Vec<Rejected> {
    let mut found = Vec::new();
    for [name, quoted, bare] in DEMANDS.iter().flat_map(|pattern| pattern.all(message)) {
        let is_setting = is_identifier(name) || settings.get(name).is_some();
        // Another tier of service may cost more.
        if !is_setting || !is_tuning(name) || name == "service_tier" {
            continue;
        }
        let text = if quoted.is_empty() { bare } else { quoted };
        let value = text.to_lowercase().parse().unwrap_or(Value::from(text));
        let shape = rewrite::shape(dialect, settings);
        found.push(rewriting(name, Rewrite::Set { value, shape }));
    }
    found
}

/// Other ways to ask for what `message` refuses: by another API, or in the prompt.
fn other_forms(dialect: Dialect, settings: &Settings, message: &str) -> Vec<Rejected> {
    let mut found = Vec::new();
    if dialect == Dialect::Chat && RESPONSES_API.is_in(message) {
        let shape = rewrite::shape(dialect, settings);
        found.push(rewriting("messages", Rewrite::ResponsesApi { shape }));
    }
    if FORCED_TOOL.is_in(message) {
        found.push(rewriting("tool_choice", Rewrite::ToolInWords));
    }
    if JSON_FORMAT.is_in(message) {
        found.push(rewriting("response_format", Rewrite::SchemaInWords));
        found.push(rewriting("response_format", Rewrite::JsonInWords));
    }
    found
}

/// Changes to the conversation's earlier messages, which another provider's model may have written.
fn history_changes(settings: &Settings, complaint: &Complaint) -> Vec<Rejected> {
    // Some servers give a field's name only beside their sentence, so the whole error is searched.
    let words = Words::of(complaint.error);
    if words.has_code(REASONING) && WANTED.is_in(complaint.message) {
        return vec![rewriting(REASONING, Rewrite::AddToHistory)];
    }
    let messages = settings.value("messages");
    let mut names: Vec<&str> = as_list(&messages)
        .iter()
        .filter_map(Value::as_object)
        .flat_map(|message| message.keys().map(String::as_str))
        .filter(|name| !MESSAGE_FIELDS.contains(name))
        .collect();
    names.sort_unstable();
    names.dedup();
    names
        .into_iter()
        .filter(|name| words.has_code(name))
        .map(|name| rewriting(name, Rewrite::DropFromHistory))
        .collect()
}

/// The settings that the error mentions and the request can do without, the surest mention first.
fn droppings(settings: &Settings, complaint: &Complaint) -> Vec<Rejected> {
    let words = Words::of(complaint.message);
    let first_protected = words.first_of(&PROTECTED).unwrap_or(usize::MAX);
    let mut found = Vec::new();
    for (name, value) in settings.iter() {
        let rejected = if is_stop(name) {
            rewriting(name, Rewrite::CutAtStop)
        } else {
            Rejected {
                setting: name.to_owned(),
                value: Some(short_hash(value.get())),
                ..Rejected::default()
            }
        };
        let parsed = settings.value(name);
        if !is_stop(name) && !is_dispensable(name, &parsed) {
            continue;
        }
        let Some(mention) = words.mention(name, &parsed) else {
            continue;
        };
        let is_sure_enough = complaint.is_about_a_setting || mention.naming == Naming::Code;
        // Without `store: false`, a provider that knows the setting may keep the conversation.
        if name == "store" && !UNKNOWN_FIELD.is_in(complaint.message) {
            continue;
        }
        if is_sure_enough && mention.position <= first_protected {
            found.push((mention, rejected));
        }
    }
    found.sort_by_key(|(mention, _)| *mention);
    found.into_iter().map(|(_, rejected)| rejected).collect()
}
