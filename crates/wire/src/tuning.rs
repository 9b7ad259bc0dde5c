//! Makes a request acceptable to a model that rejects one of its tuning settings, such as `temperature`.
//!
//! `find` reads from the provider's error which setting is at fault, `remember` stores that, and `apply` drops,
//! renames or lowers the setting in later requests. Schemas, tools, instructions and safety settings are never
//! changed. The output cap is the request's limit on output tokens, and a ceiling is the highest cap that a model
//! takes.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use guard_base::text::short_hash;

use crate::ceiling;
use crate::fields::Fields;
use crate::request::Dialect;

/// The settings that may be dropped, each with a word by which an error refers to it. Both are in lower case and
/// without underscores. A setting is listed once for each such word.
const TUNING: [(&str, &str); 18] = [
    ("thinkingconfig", "thinking"),
    ("thinkingconfig", "budget"),
    ("thinking", "thinking"),
    ("thinkinglevel", "thinking"),
    ("reasoningeffort", "reasoning"),
    ("reasoningeffort", "thinking"),
    ("reasoning", "reasoning"),
    ("temperature", "temperature"),
    ("topp", "topp"),
    ("topk", "topk"),
    ("presencepenalty", "presencepenalty"),
    ("frequencypenalty", "frequencypenalty"),
    ("presencepenalty", "penalty"),
    ("frequencypenalty", "penalty"),
    ("seed", "seed"),
    ("verbosity", "verbosity"),
    ("servicetier", "servicetier"),
    ("mediaresolution", "mediaresolution"),
];
/// This setting asks only for a stream's token counts. A translation adds it, and some servers reject it.
const STREAM_OPTIONS: (&str, &str) = ("streamoptions", "streamoptions");
/// Words for the parts of a request that are never changed. If an error has one of them before a setting's name, the
/// error is taken to be about that part, as when a tool has a field called `temperature`.
const PROTECTED: [&str; 6] = [
    "schema",
    "responseformat",
    "functiondeclarations",
    "tools",
    "safety",
    "instruction",
];
/// The older and the newer name of the output cap in chat completions.
const CHAT_OUTPUT_CAPS: [&str; 2] = ["max_tokens", "max_completion_tokens"];
/// The names of the output cap in every API, without case or underscores.
const ANY_OUTPUT_CAP: [&str; 3] = ["maxtokens", "maxcompletiontokens", "maxoutputtokens"];
const GEMINI_CONFIG: [&str; 2] = ["generationConfig", "generation_config"];

/// A setting that a model rejects, and what to do about it. With no new name and no ceiling, it is dropped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    /// Its name, as the request spelt it.
    pub setting: String,
    /// A hash of the value that was rejected. The setting is changed only when it has that value. `None` means that
    /// every value is rejected.
    value: Option<String>,
    /// The name under which the model takes the same setting.
    pub renamed_to: Option<String>,
    /// The most output tokens that the model takes. It applies to the output cap however a request names that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<u64>,
    /// Whether the ceiling is temporary: it is only the room that one prompt leaves in the context window, so it is not
    /// remembered.
    #[serde(skip)]
    pub is_temporary: bool,
}

impl Rejected {
    /// Whether both are about the same thing: the same setting, or a ceiling of the same kind (temporary or lasting).
    /// Their values may differ.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self.ceiling, other.ceiling) {
            (None, None) => self.setting == other.setting,
            (Some(_), Some(_)) => self.is_temporary == other.is_temporary,
            (Some(_), None) | (None, Some(_)) => false,
        }
    }
}

/// The setting in `body` that `message` complains of, if the request can do without it.
pub fn find(format: Dialect, body: &[u8], message: &str) -> Option<Rejected> {
    let settings = settings(format, body)?;
    if let Some(lowered) = lowering(&settings, |sent| ceiling::named(message, sent)) {
        return Some(lowered);
    }
    if format == Dialect::Chat
        && let Some(renamed) = renaming(&settings, message)
    {
        return Some(renamed);
    }
    dropping(&settings, message)
}

/// The tuning setting that `message` mentions first, unless it mentions something protected before that.
fn dropping(settings: &Fields, message: &str) -> Option<Rejected> {
    let words: Vec<String> = message
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .map(normalize)
        .collect();
    let first_protected = PROTECTED
        .into_iter()
        .filter_map(|word| first_mention(&words, word))
        .min()
        .unwrap_or(usize::MAX);
    let mentioned = settings.iter().filter_map(|(name, value)| {
        let normalized = normalize(name);
        let position = TUNING
            .iter()
            .chain([&STREAM_OPTIONS])
            .filter(|(setting, _)| *setting == normalized)
            .filter_map(|(_, word)| first_mention(&words, word))
            .min()?;
        Some((position, (name, value)))
    });
    let (position, (name, value)) = mentioned.min_by_key(|(position, _)| *position)?;
    if position >= first_protected {
        return None;
    }
    Some(Rejected {
        setting: name.clone(),
        value: Some(short_hash(value.get())),
        renamed_to: None,
        ceiling: None,
        is_temporary: false,
    })
}

/// The position of `wanted` among an error's `words`. It may be split in two, as `top-k` is, or start a longer word,
/// as `thinking` starts `thinkingBudget`.
fn first_mention(words: &[String], wanted: &str) -> Option<usize> {
    (0..words.len()).find(|&position| {
        let word = words[position].as_str();
        let is_split = words
            .get(position + 1)
            .is_some_and(|next| wanted.strip_prefix(word) == Some(next.as_str()));
        word.starts_with(wanted) || is_split
    })
}

/// A lower output cap, if `message` says that the prompt and the cap together exceed the context window, and the prompt
/// alone leaves room for an answer.
pub fn find_room(format: Dialect, body: &[u8], message: &str) -> Option<Rejected> {
    let lowered = lowering(&settings(format, body)?, |sent| {
        ceiling::room(message, sent)
    })?;
    Some(Rejected {
        is_temporary: true,
        ..lowered
    })
}

/// The object that holds the tuning settings: the body itself, or Gemini's `generationConfig`.
fn settings(format: Dialect, body: &[u8]) -> Option<Fields<'_>> {
    let fields = serde_json::from_slice::<Fields>(body).ok()?;
    if format == Dialect::Gemini {
        Some(gemini_config(&fields)?.1)
    } else {
        Some(fields)
    }
}

/// A ceiling for the request's output cap. `below` is given the cap that was sent, and finds the ceiling.
fn lowering(settings: &Fields, below: impl Fn(u64) -> Option<u64>) -> Option<Rejected> {
    let (name, sent) = output_caps(settings).max_by_key(|(_, sent)| *sent)?;
    let ceiling = Some(below(sent)?);
    // What is rejected is saved between runs. An older release of the guard that reads it knows no ceilings, and would
    // drop the cap. The empty hash in `value` matches no value, which prevents that.
    Some(Rejected {
        setting: name,
        value: Some(String::new()),
        renamed_to: None,
        ceiling,
        is_temporary: false,
    })
}

fn output_caps<'a>(settings: &'a Fields) -> impl Iterator<Item = (String, u64)> + 'a {
    let caps = settings
        .iter()
        .filter(|(name, _)| ANY_OUTPUT_CAP.contains(&normalize(name).as_str()));
    caps.filter_map(|(name, value)| Some((name.clone(), value.get().parse::<f64>().ok()? as u64)))
}

/// The other name for the output cap, if `message` rejects the one that was sent. Providers disagree on the name, and
/// the cap is never dropped because it guards the user's money.
fn renaming(settings: &Fields, message: &str) -> Option<Rejected> {
    let [old, new] = CHAT_OUTPUT_CAPS;
    let (from, to) = match (settings.contains_key(old), settings.contains_key(new)) {
        (true, false) => (old, new),
        (false, true) => (new, old),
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
        value: None,
        renamed_to: Some(to.to_owned()),
        ceiling: None,
        is_temporary: false,
    })
}

/// Adds `rejected` to what is `known` about a model.
pub fn remember(known: &mut Vec<Rejected>, rejected: Rejected) {
    if rejected.is_temporary {
        return;
    }
    if rejected.ceiling.is_none() {
        // An earlier renaming to the name that is now rejected was wrong.
        known.retain(|other| other.renamed_to.as_ref() != Some(&rejected.setting));
    }
    match known.iter_mut().find(|other| other.is_like(&rejected)) {
        Some(other) if rejected.ceiling.is_some() => *other = rejected,
        // A second rejected value shows that the setting itself is the trouble, whatever its value.
        Some(other) if other.value != rejected.value => other.value = None,
        Some(_) => {}
        None => known.push(rejected),
    }
}

/// `body` changed as `known` demands, with the items of `known` that changed it. `None` if none did.
pub fn apply<'a>(
    format: Dialect,
    body: &[u8],
    known: &'a [Rejected],
) -> Option<(Bytes, Vec<&'a Rejected>)> {
    if known.is_empty() {
        return None;
    }
    let mut fields = serde_json::from_slice::<Fields>(body).ok()?;
    let ceiling = known.iter().filter_map(|rejected| rejected.ceiling).min();
    let known = known
        .iter()
        .filter(|rejected| rejected.ceiling.is_none() || rejected.ceiling == ceiling);
    let ceiling = ceiling.and_then(|most| to_raw_value(&most).ok());
    let config: Box<RawValue>;
    let applied = if format == Dialect::Gemini {
        let (name, mut settings) = gemini_config(&fields)?;
        let applied = edit(&mut settings, known, ceiling.as_deref());
        config = to_raw_value(&settings).ok()?;
        fields.insert(name.to_owned(), &config);
        applied
    } else {
        edit(&mut fields, known, ceiling.as_deref())
    };
    if applied.is_empty() {
        None
    } else {
        Some((serde_json::to_vec(&fields).ok()?.into(), applied))
    }
}

/// Applies each of `known` to `settings`, and returns those that changed something. `ceiling` is the lowest ceiling as
/// JSON.
fn edit<'a, 'b>(
    settings: &mut Fields<'b>,
    known: impl Iterator<Item = &'a Rejected>,
    ceiling: Option<&'b RawValue>,
) -> Vec<&'a Rejected> {
    let mut applied = Vec::new();
    for rejected in known {
        let has_changed = match (rejected.ceiling, ceiling) {
            (Some(most), Some(as_json)) => lower_caps(settings, most, as_json),
            _ => drop_or_rename(settings, rejected),
        };
        if has_changed {
            applied.push(rejected);
        }
    }
    applied
}

/// Replaces each output cap above `most` with `as_json`. Returns whether there was one.
fn lower_caps<'a>(settings: &mut Fields<'a>, most: u64, as_json: &'a RawValue) -> bool {
    let too_high: Vec<_> = output_caps(settings)
        .filter(|(_, sent)| *sent > most)
        .collect();
    for (name, _) in &too_high {
        settings.insert(name.clone(), as_json);
    }
    !too_high.is_empty()
}

/// Returns whether `settings` held the rejected setting, with the rejected value.
fn drop_or_rename(settings: &mut Fields, rejected: &Rejected) -> bool {
    let Some(value) = settings.get(&rejected.setting).copied() else {
        return false;
    };
    let is_other_value = rejected
        .value
        .as_ref()
        .is_some_and(|digest| *digest != short_hash(value.get()));
    if is_other_value {
        return false;
    }
    settings.shift_remove(&rejected.setting);
    if let Some(name) = &rejected.renamed_to {
        settings.insert(name.clone(), value);
    }
    true
}

/// The name under which the request holds Gemini's settings, and those settings.
fn gemini_config<'a>(fields: &Fields<'a>) -> Option<(&'static str, Fields<'a>)> {
    GEMINI_CONFIG.into_iter().find_map(|name| {
        Some((
            name,
            serde_json::from_str(fields.get(name).copied()?.get()).ok()?,
        ))
    })
}

/// The first of the known tuning settings that is among `names`, as `names` spells it. The simulated provider of
/// `quota-guard rehearse` uses this to pick a setting to reject.
pub fn first_of<'a>(names: &[&'a str]) -> Option<&'a str> {
    TUNING.iter().find_map(|(setting, _)| {
        names
            .iter()
            .copied()
            .find(|name| normalize(name) == *setting)
    })
}

fn normalize(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

#[cfg(test)]
mod tests;
