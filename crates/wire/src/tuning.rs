//! Drops, renames or lowers a tuning setting that a model rejects. Schemas, tools, instructions and safety stay.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use guard_base::text::short_hash;

use crate::ceiling;
use crate::fields::Fields;
use crate::request::Dialect;

/// Each setting, without case or underscores, and the word that an error about it uses.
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
/// Asks only for a stream's token counts. A translation adds it, and some servers refuse it.
const STREAM_OPTIONS: (&str, &str) = ("streamoptions", "streamoptions");
/// An error that starts with one of these only mentions a setting in passing, such as a tool's `temperature` field.
const PROTECTED: [&str; 6] = [
    "schema",
    "responseformat",
    "functiondeclarations",
    "tools",
    "safety",
    "instruction",
];
const OUTPUT_CAPS: [&str; 2] = ["max_tokens", "max_completion_tokens"];
/// In every dialect, without case or underscores.
const ANY_OUTPUT_CAP: [&str; 3] = ["maxtokens", "maxcompletiontokens", "maxoutputtokens"];
const GEMINI_CONFIG: [&str; 2] = ["generationConfig", "generation_config"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    /// As the request spelt it.
    pub setting: String,
    /// A digest of the value that was rejected; `None` stands for any.
    value: Option<String>,
    pub renamed_to: Option<String>,
    /// The most output tokens that the model takes, under any name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<u64>,
    /// The ceiling is what one prompt leaves of a context window, so it is not remembered.
    #[serde(skip)]
    pub is_passing: bool,
}

impl Rejected {
    /// Whether both change a request in the same way.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self.ceiling, other.ceiling) {
            (None, None) => self.setting == other.setting,
            (own, others) => {
                own.is_some() && others.is_some() && self.is_passing == other.is_passing
            }
        }
    }
}

/// The setting in `body` that `message` complains of, if the request can do without it.
pub fn find(format: Dialect, body: &[u8], message: &str) -> Option<Rejected> {
    let settings = settings(format, body)?;
    let words: Vec<String> = message
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .map(squash)
        .collect();
    // `top-k` and `thinking budget` are split in two, and `thinkingBudget` is not.
    let mention = |word: &str| {
        let joined = |at: usize| {
            words
                .get(at + 1)
                .is_some_and(|next| words[at].clone() + next == word)
        };
        (0..words.len()).find(|at| words[*at].starts_with(word) || joined(*at))
    };
    let protected = PROTECTED
        .into_iter()
        .filter_map(mention)
        .min()
        .unwrap_or(usize::MAX);
    let droppable = settings.iter().filter_map(|(name, value)| {
        let its_words = TUNING
            .iter()
            .chain([&STREAM_OPTIONS])
            .filter(|(setting, _)| *setting == squash(name));
        let at = its_words
            .filter_map(|(_, word)| mention(word))
            .min()
            .filter(|at| *at < protected)?;
        let value = Some(short_hash(value.get()));
        Some((
            at,
            Rejected {
                setting: name.clone(),
                value,
                renamed_to: None,
                ceiling: None,
                is_passing: false,
            },
        ))
    });
    let renamed = (format == Dialect::Chat)
        .then(|| renaming(&settings, message))
        .flatten();
    lowering(&settings, |sent| ceiling::named(message, sent))
        .or(renamed)
        .or_else(|| {
            droppable
                .min_by_key(|(at, _)| *at)
                .map(|(_, rejected)| rejected)
        })
}

/// A lower output cap, if `message` shows that the prompt would fit beside one.
pub fn find_room(format: Dialect, body: &[u8], message: &str) -> Option<Rejected> {
    let lowered = lowering(&settings(format, body)?, |sent| {
        ceiling::room(message, sent)
    })?;
    Some(Rejected {
        is_passing: true,
        ..lowered
    })
}

fn settings(format: Dialect, body: &[u8]) -> Option<Fields<'_>> {
    let fields = serde_json::from_slice::<Fields>(body).ok()?;
    if format == Dialect::Gemini {
        Some(gemini_config(&fields)?.1)
    } else {
        Some(fields)
    }
}

fn lowering(settings: &Fields, below: impl Fn(u64) -> Option<u64>) -> Option<Rejected> {
    let (name, sent) = output_caps(settings).max_by_key(|(_, sent)| *sent)?;
    let ceiling = Some(below(sent)?);
    // No value has this digest, so a release that knows no ceilings does not drop the cap.
    Some(Rejected {
        setting: name,
        value: Some(String::new()),
        renamed_to: None,
        ceiling,
        is_passing: false,
    })
}

fn output_caps<'a>(settings: &'a Fields) -> impl Iterator<Item = (String, u64)> + 'a {
    let caps = settings
        .iter()
        .filter(|(name, _)| ANY_OUTPUT_CAP.contains(&squash(name).as_str()));
    caps.filter_map(|(name, value)| Some((name.clone(), value.get().parse::<f64>().ok()? as u64)))
}

/// Providers disagree on the name of the output cap. It guards the user's money, so it is never dropped.
fn renaming(settings: &Fields, message: &str) -> Option<Rejected> {
    let [old, new] = OUTPUT_CAPS;
    let (from, to) = match (settings.contains_key(old), settings.contains_key(new)) {
        (true, false) => (old, new),
        (false, true) => (new, old),
        _ => return None,
    };
    let lower = message.to_lowercase();
    let unknown = ["support", "unknown", "unrecognized", "not permitted"]
        .iter()
        .any(|word| lower.contains(word));
    let about_size = ["too large", "at most", "less than"]
        .iter()
        .any(|words| lower.contains(words));
    // The name that comes second is the one that the error recommends.
    let blamed = message
        .find(from)
        .is_some_and(|at| message.find(to).is_none_or(|other| at < other));
    (blamed && unknown && !about_size).then(|| Rejected {
        setting: from.to_owned(),
        value: None,
        renamed_to: Some(to.to_owned()),
        ceiling: None,
        is_passing: false,
    })
}

/// A second rejected value shows that the setting itself is the trouble.
pub fn remember(known: &mut Vec<Rejected>, rejected: Rejected) {
    if rejected.is_passing {
        return;
    }
    known.retain(|other| {
        rejected.ceiling.is_some() || other.renamed_to.as_ref() != Some(&rejected.setting)
    });
    match known.iter_mut().find(|other| other.is_like(&rejected)) {
        Some(other) if rejected.ceiling.is_some() => *other = rejected,
        Some(other) if other.value != rejected.value => other.value = None,
        Some(_) => {}
        None => known.push(rejected),
    }
}

/// `body` without what the model rejects, and which of those it held. `None` if it held none.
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

fn edit<'a, 'b>(
    settings: &mut Fields<'b>,
    known: impl Iterator<Item = &'a Rejected>,
    ceiling: Option<&'b RawValue>,
) -> Vec<&'a Rejected> {
    let apply_one = |rejected: &&Rejected| {
        if let Some((most, ceiling)) = rejected.ceiling.zip(ceiling) {
            let over: Vec<_> = output_caps(settings)
                .filter(|(_, sent)| *sent > most)
                .collect();
            settings.extend(over.iter().map(|(name, _)| (name.clone(), ceiling)));
            return !over.is_empty();
        }
        let Some(value) = settings.get(&rejected.setting).copied() else {
            return false;
        };
        if rejected
            .value
            .as_ref()
            .is_some_and(|bad| *bad != short_hash(value.get()))
        {
            return false;
        }
        settings.shift_remove(&rejected.setting);
        settings.extend(rejected.renamed_to.clone().map(|name| (name, value)));
        true
    };
    known.filter(apply_one).collect()
}

fn gemini_config<'a>(fields: &Fields<'a>) -> Option<(&'static str, Fields<'a>)> {
    GEMINI_CONFIG.into_iter().find_map(|name| {
        Some((
            name,
            serde_json::from_str(fields.get(name).copied()?.get()).ok()?,
        ))
    })
}

pub fn first_of<'a>(names: &[&'a str]) -> Option<&'a str> {
    TUNING
        .iter()
        .find_map(|(setting, _)| names.iter().copied().find(|name| squash(name) == *setting))
}

fn squash(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}
