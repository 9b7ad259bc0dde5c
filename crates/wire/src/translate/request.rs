//! A request of any dialect into the neutral form, and out of it.

use serde_json::Value;

use super::neutral::{JsonDemand, NeutralPart, NeutralRequest, PDF, Untranslatable};
use super::{chat, gemini, interactions, messages, responses, schema, values};
use crate::request::Dialect;

const COMMON_MEDIA: [&str; 5] = ["image/png", "image/jpeg", "image/webp", "image/gif", PDF];

pub fn read(dialect: Dialect, body: &[u8]) -> Result<NeutralRequest, Untranslatable> {
    let body: Value = serde_json::from_slice(body).map_err(|_| "a body that is not JSON")?;
    let mut request = match dialect {
        Dialect::Gemini => gemini::read(&body),
        Dialect::Interactions => interactions::read(&body),
        Dialect::Messages => messages::read(&body),
        Dialect::Responses => responses::read(&body),
        Dialect::Chat | Dialect::Embedding => chat::read(&body),
    }?;
    request.pair_calls()?;
    match request.turns.last() {
        None => Err("no prompt".into()),
        // Another model would start again, and the script would join the two.
        Some(turn) if turn.by_model => Err("the start of the answer".into()),
        Some(_) => Ok(request),
    }
}

/// Only Gemini takes sound, film and the rarer kinds of picture and document.
pub fn check_media(request: &NeutralRequest, dialect: Dialect) -> Result<(), Untranslatable> {
    request
        .turns
        .iter()
        .flat_map(|turn| &turn.parts)
        .try_for_each(|part| match part {
            NeutralPart::Media { mime, .. }
                if dialect != Dialect::Gemini && !COMMON_MEDIA.contains(&mime.as_str()) =>
            {
                Err(values::naming("a kind of media", mime))
            }
            _ => Ok(()),
        })
}

/// Puts a schema inside an object if `dialect` needs that, and says whether it did.
pub fn wrap_schema(request: &mut NeutralRequest, dialect: Dialect) -> bool {
    match &mut request.json {
        Some(JsonDemand::Schema(it)) if dialect != Dialect::Gemini => schema::wrap(it),
        _ => false,
    }
}

/// Every provider takes one of Gemini's dialect, Anthropic's and chat completions.
pub fn write(request: NeutralRequest, dialect: Dialect, model: &str, streamed: bool) -> Value {
    match dialect {
        Dialect::Gemini => gemini::write(request),
        Dialect::Messages => messages::write(request, model, streamed),
        _ => chat::write(request, model, streamed),
    }
}
