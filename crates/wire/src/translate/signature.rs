//! Lets Gemini continue a conversation in which another model called tools.
//!
//! Gemini 3 attaches a "thought signature" to each of its tool calls, and rejects a conversation whose calls have none.
//! Another model's calls have none, so they are given the placeholder that Google documents for this case.

use serde_json::{Value, json};

use super::values::field;
use crate::request::Dialect;

pub const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";

/// Where an API format keeps tool calls and their signatures.
struct SignatureFields {
    /// The field of a request that lists the turns.
    turns: &'static str,
    /// The field of a turn that lists its calls, perhaps among other parts.
    calls: &'static str,
    /// The field of a call that holds the signature.
    signature: &'static str,
    placeholder: Value,
}

/// `None` for a format in which Gemini is never sent another model's calls.
fn fields(dialect: Dialect) -> Option<SignatureFields> {
    match dialect {
        Dialect::Chat => Some(SignatureFields {
            turns: "messages",
            calls: "tool_calls",
            signature: "extra_content",
            placeholder: json!({ "google": { "thought_signature": PLACEHOLDER_SIGNATURE } }),
        }),
        Dialect::Gemini => Some(SignatureFields {
            turns: "contents",
            calls: "parts",
            signature: "thoughtSignature",
            placeholder: PLACEHOLDER_SIGNATURE.into(),
        }),
        Dialect::Interactions | Dialect::Responses | Dialect::Messages | Dialect::Embedding => None,
    }
}

/// `body` with the placeholder on the first call of each turn, where that has no signature. Returns `None` if there
/// is no such call.
pub fn sign(dialect: Dialect, body: &[u8]) -> Option<Vec<u8>> {
    let fields = fields(dialect)?;
    let mut body: Value = serde_json::from_slice(body).ok()?;
    let mut is_changed = false;
    for turn in body.get_mut(fields.turns)?.as_array_mut()? {
        let Some(Value::Array(parts)) = turn.get_mut(fields.calls) else {
            continue;
        };
        let Some(first_call) = parts.iter_mut().find(|part| is_call(part)) else {
            continue;
        };
        // `field` finds a name in snake case or camel case, but must be given it without underscores.
        if field(first_call, &fields.signature.replace('_', "")).is_null() {
            first_call[fields.signature] = fields.placeholder.clone();
            is_changed = true;
        }
    }
    if !is_changed {
        return None;
    }
    Some(body.to_string().into())
}

fn is_call(part: &Value) -> bool {
    part["function"].is_object() || field(part, "functionCall").is_object()
}

/// Whether a provider's error message is about thought signatures.
pub fn is_demanded_by(error: &str) -> bool {
    error
        .to_lowercase()
        .replace(['_', ' '], "")
        .contains("thoughtsignature")
}
