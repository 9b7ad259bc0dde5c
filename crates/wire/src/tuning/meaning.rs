//! Tells the settings that only tune an answer from those that are part of what a request means. The patterns match
//! names without case or underscores.

use serde_json::{Value, json};

use guard_base::pattern::Pattern;

use super::mentions::normalize;

/// Settings that are known to only tune the answer.
static TUNING: Pattern = Pattern::new(
    r"thinking|^reasoning|effort$|penalty$|^(?:temperature|topp|topk|seed|verbosity|servicetier|mediaresolution|streamoptions)$",
);
/// Settings that carry meaning at the top of a request.
static OUTER_MEANING: Pattern = Pattern::new(
    r"^(?:models?|messages|contents|input|prompt|system|systeminstruction|instructions|documents|stream|n|candidatecount)$
    # What the model may do.
    |^(?:tools|toolchoice|toolconfig|paralleltoolcalls|functions|functioncall|plugins|audio)$|^stop|^mcp
    # Limits on cost, and on where the data goes.
    |^max|^provider$|geo$|region|^zdr$
    # State that the provider holds.
    |^previous|^(?:conversation|container|background|agent)$",
);
/// Settings that carry meaning at any depth, as inside a server's own group of options.
static MEANING: Pattern = Pattern::new(
    r"format|schema|structured|mime|modalit|guided|grammar|regex|search|logprobs|citation|translation|continue|generationprompt
    |safetysetting|safeprompt|guardrail|moderation|cachedcontent",
);

/// Whether even the model that the script was written for may be asked without this setting.
pub fn is_tuning(name: &str) -> bool {
    TUNING.is_in(&normalize(name))
}

/// Whether a substitute may be asked without this setting. That holds for any that shows no sign of carrying meaning, so
/// a setting need not be known to be dropped.
pub fn is_dispensable(name: &str, value: &Value) -> bool {
    let name = normalize(name);
    if is_usual(&name, value) {
        return true;
    }
    !OUTER_MEANING.is_in(&name) && !MEANING.is_in(&name) && !holds_meaning(value)
}

/// Whether the value only spells out what the provider would do anyway.
fn is_usual(name: &str, value: &Value) -> bool {
    match name {
        _ if value.is_null() => true,
        "paralleltoolcalls" => *value == true,
        "n" | "candidatecount" => *value == 1,
        _ => [
            json!(false),
            json!([]),
            json!(["text"]),
            json!({ "type": "text" }),
        ]
        .contains(value),
    }
}

fn holds_meaning(value: &Value) -> bool {
    match value {
        Value::Array(list) => list.iter().any(holds_meaning),
        Value::Object(members) => members
            .iter()
            .any(|(name, inner)| MEANING.is_in(&normalize(name)) || holds_meaning(inner)),
        _ => false,
    }
}
