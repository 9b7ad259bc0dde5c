//! Gemini 3 refuses a history whose tool calls lack the signature of the thought that led to them.

use serde_json::{Value, json};

use super::values::field;
use crate::request::Dialect;

/// What Google documents for calls that another model made.
pub const STAND_IN: &str = "skip_thought_signature_validator";

/// `body` with the stand-in on the first call of each turn that has no signature. `None` if there is no such turn.
pub fn sign(dialect: Dialect, body: &[u8]) -> Option<Vec<u8>> {
    let (turns, calls, key, signature) = match dialect {
        Dialect::Chat => (
            "messages",
            "tool_calls",
            "extra_content",
            json!({ "google": { "thought_signature": STAND_IN } }),
        ),
        Dialect::Gemini => ("contents", "parts", "thoughtSignature", STAND_IN.into()),
        _ => return None,
    };
    let (mut body, mut changed) = (serde_json::from_slice::<Value>(body).ok()?, false);
    let is_call =
        |it: &&mut Value| it["function"].is_object() || field(it, "functionCall").is_object();
    for turn in body.get_mut(turns)?.as_array_mut()? {
        let first = turn
            .get_mut(calls)
            .and_then(Value::as_array_mut)
            .and_then(|it| it.iter_mut().find(is_call));
        if let Some(call) = first.filter(|call| field(call, &key.replace('_', "")).is_null()) {
            (call[key], changed) = (signature.clone(), true);
        }
    }
    changed.then(|| body.to_string().into())
}

pub fn is_demanded_by(error: &str) -> bool {
    error
        .to_lowercase()
        .replace(['_', ' '], "")
        .contains("thoughtsignature")
}
