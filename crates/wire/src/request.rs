//! Reads what a client's request asks for, and writes the same request for another model of the same API. The gateway,
//! the local server that relays the command's requests, reads each one here before it chooses a model. A dialect is the
//! format of one API.

use std::hash::BuildHasher;
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use foldhash::quality::FixedState;
use http::HeaderMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::answer::format::AnswerFormat;
use crate::features::Features;
use crate::fields::Fields;

/// The characters that are percent-encoded when a model's name is put in a path.
const ESCAPED_IN_MODEL: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'@');
/// Fields that refer to something stored at the provider, such as a cache or an earlier response. No other model can
/// take a request that sets one.
const SERVER_STATE: [&str; 6] = [
    "cachedContent",
    "cached_content",
    "previous_response_id",
    "conversation",
    "container",
    "background",
];
/// More fields like `SERVER_STATE`, which count only in Gemini's Interactions API.
const INTERACTION_STATE: [&str; 5] = [
    "previous_interaction_id",
    CONTINUATION,
    "agent",
    "environment",
    "webhook_config",
];
/// The field that asks for the rest of an earlier answer.
const CONTINUATION: &str = "continuation_token";

/// The field that holds the conversation, in each dialect.
const CONVERSATION: [&str; 3] = ["messages", "contents", "input"];
/// The query parameters that may hold an API key.
const KEY_PARAMETERS: [&str; 4] = ["key", "api_key", "api-key", "apikey"];
/// Headers that give the client's timeout in seconds. The SDKs that Stainless generates send the first two, and
/// Google's the third.
const TIMEOUT_HEADERS: [&str; 3] = [
    "x-stainless-read-timeout",
    "x-stainless-timeout",
    "x-server-timeout",
];
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// A digest that is the same for requests that differ at most in their model and key.
pub type Fingerprint = [u8; 32];

/// The API that a request is written for. `Chat` (chat completions) and `Responses` are OpenAI's, `Messages` is
/// Anthropic's, and `Gemini` (`generateContent`) and `Interactions` are Google's. `Embedding` is any provider's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Gemini,
    Interactions,
    Chat,
    Responses,
    Messages,
    Embedding,
}

impl Dialect {
    /// `None` for the paths that the gateway only passes on.
    pub fn of(path: &str) -> Option<Self> {
        let last = path.trim_end_matches('/').rsplit(['/', ':']).next()?;
        match last {
            "generateContent" | "streamGenerateContent" => Some(Self::Gemini),
            "completions" if path.contains("/chat/completions") => Some(Self::Chat),
            "interactions" => Some(Self::Interactions),
            "responses" => Some(Self::Responses),
            // The messages of a thread belong to OpenAI's Assistants API.
            "messages" if !path.contains("/threads/") => Some(Self::Messages),
            "embeddings" | "embedContent" | "batchEmbedContents" => Some(Self::Embedding),
            _ => None,
        }
    }
}

/// Where a request names its model, as a range of bytes.
#[derive(Clone, Debug)]
enum ModelPlace {
    Path(Range<usize>),
    Body(Range<usize>),
    /// The body is an object with no `model`.
    Missing,
    /// No model can be put in: the body is no JSON object, or it is a Gemini request that names no model.
    Unreadable,
}

/// What the guard needs to know about one request to a model.
#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub format: Dialect,
    pub path: String,
    pub model: Option<String>,
    /// A hash of the conversation alone, which shows that two requests ask the same thing with other settings or
    /// models.
    pub prompt: u64,
    pub streamed: bool,
    /// The form that the answer must have, such as JSON.
    pub wants: AnswerFormat,
    pub features: Features,
    /// Whether it must go to the model that it names, because no other could stand in.
    pub pinned: bool,
    /// The field that pins it to something which its provider holds.
    pub server_state: Option<&'static str>,
    place: ModelPlace,
}

impl ModelRequest {
    pub fn read(format: Dialect, path: &str, body: &[u8]) -> Self {
        let fields = serde_json::from_slice::<Fields>(body).ok();
        let field = |name: &str| fields.as_ref()?.get(name).map(|value| value.get());
        let (place, model) = match (model_in_path(path), field("model")) {
            (Some(span), _) => {
                let model = percent_decode_str(&path[span.clone()])
                    .decode_utf8_lossy()
                    .into_owned();
                (ModelPlace::Path(span), Some(model))
            }
            (None, Some(raw)) => {
                // `raw` is a slice of `body`, so the distance between their addresses is its offset.
                let start = raw.as_ptr().addr() - body.as_ptr().addr();
                (
                    ModelPlace::Body(start..start + raw.len()),
                    serde_json::from_str(raw).ok(),
                )
            }
            (None, None) if fields.is_some() && format != Dialect::Gemini => {
                (ModelPlace::Missing, None)
            }
            (None, None) => (ModelPlace::Unreadable, None),
        };
        let model = model.filter(|model: &String| !model.is_empty());
        let is_set = |name: &&str| field(name).is_some_and(|raw| !["null", "false"].contains(&raw));
        let is_interaction = format == Dialect::Interactions;
        let mut server_state = SERVER_STATE.into_iter().find(is_set);
        if is_interaction && server_state.is_none() {
            server_state = INTERACTION_STATE.into_iter().find(is_set);
        }

        let config = field("generationConfig").or(field("generation_config"));
        let modalities = field("modalities").or(field("response_modalities"));
        // One model's vectors cannot be compared with another's, and stored state is at one provider.
        let is_tied_to_model = format == Dialect::Embedding || server_state.is_some();
        // An Azure deployment is one model, whatever the body says.
        let is_model_fixed =
            matches!(place, ModelPlace::Unreadable) || path.contains("/deployments/");
        let has_media_format =
            is_interaction && field("response_format").is_some_and(is_media_format);
        let pinned = is_tied_to_model
            || is_model_fixed
            || has_media_format
            || wants_media(model.as_deref(), config, modalities);

        let streamed = path.ends_with("streamGenerateContent") || field("stream") == Some("true");
        let conversation = CONVERSATION.into_iter().find_map(field);
        let prompt = FixedState::default().hash_one(conversation);
        // The rest of an earlier answer is only a part, so it cannot be held to a format.
        let wants = match &fields {
            Some(fields) if !is_set(&CONTINUATION) => AnswerFormat::read(fields),
            _ => AnswerFormat::default(),
        };
        let features = match &fields {
            Some(fields) => Features::read(fields, conversation.unwrap_or_default(), wants),
            None => Features::default(),
        };
        Self {
            format,
            path: path.to_owned(),
            model,
            prompt,
            streamed,
            wants,
            features,
            pinned,
            server_state,
            place,
        }
    }

    /// The path and body with `model` in place of the one asked for, and the body's other values as they were written.
    /// The body is `None` if it does not change. A pinned request does not change at all.
    pub fn for_model(&self, model: &str, body: &[u8]) -> (String, Option<Bytes>) {
        let mut path = self.path.clone();
        let quoted = || Value::from(model).to_string();
        let body = match &self.place {
            _ if self.pinned || self.model.as_deref() == Some(model) => None,
            ModelPlace::Path(span) => {
                path.replace_range(
                    span.clone(),
                    &utf8_percent_encode(model, ESCAPED_IN_MODEL).to_string(),
                );
                with_model_field(model, body)
            }
            ModelPlace::Body(span) => Some(
                [&body[..span.start], quoted().as_bytes(), &body[span.end..]]
                    .concat()
                    .into(),
            ),
            ModelPlace::Missing => {
                // The model goes in right after the object's opening brace.
                let rest = &body.trim_ascii_start()[1..];
                let comma = if rest.trim_ascii_start().starts_with(b"}") {
                    ""
                } else {
                    ","
                };
                Some(
                    [format!("{{\"model\":{}{comma}", quoted()).as_bytes(), rest]
                        .concat()
                        .into(),
                )
            }
            ModelPlace::Unreadable => None,
        };
        (path, body)
    }

    /// A digest of the request without its model, its headers and Gemini's `key` parameter, so that a repeat with another
    /// model or key matches. Kept answers are stored under it, so a change here makes them miss.
    pub fn fingerprint(&self, query: &str, body: &[u8]) -> Fingerprint {
        let mut in_path = 0..0;
        let mut in_body = 0..0;
        match &self.place {
            ModelPlace::Path(span) => in_path = span.clone(),
            ModelPlace::Body(span) => in_body = span.clone(),
            ModelPlace::Missing | ModelPlace::Unreadable => {}
        }
        let mut hash = Sha256::new()
            .chain_update(&self.path[..in_path.start])
            .chain_update(&self.path[in_path.end..]);
        for parameter in query
            .split('&')
            .filter(|parameter| !parameter.is_empty() && !parameter.starts_with("key="))
        {
            hash.update(parameter);
        }
        hash.chain_update(&body[..in_body.start])
            .chain_update(&body[in_body.end..])
            .finalize()
            .into()
    }
}

/// `body` with `model` as its `model` field, if it has one. Gemini's older clients repeat the path's model there.
fn with_model_field(model: &str, body: &[u8]) -> Option<Bytes> {
    let mut fields = serde_json::from_slice::<Fields>(body).ok()?;
    let name = serde_json::value::to_raw_value(&format!("models/{model}")).ok()?;
    *fields.get_mut("model")? = &name;
    serde_json::to_vec(&fields).ok().map(Bytes::from)
}

/// Whether the conversation ends with a tool's result, after which a model may well have nothing to add.
pub fn ends_with_tool_result(body: &[u8]) -> bool {
    let Some(turn) = last_turn(body) else {
        return false;
    };
    let mut parts = ["content", "parts"]
        .iter()
        .filter_map(|name| turn[name].as_array())
        .flatten();
    is_tool_result(&turn) || parts.any(is_tool_result)
}

fn last_turn(body: &[u8]) -> Option<Value> {
    let fields = serde_json::from_slice::<Fields>(body).ok()?;
    let conversation = CONVERSATION.iter().find_map(|name| fields.get(*name))?;
    let turns: Vec<&RawValue> = serde_json::from_str(conversation.get()).ok()?;
    serde_json::from_str(turns.last()?.get()).ok()
}

fn is_tool_result(part: &Value) -> bool {
    let by_role = matches!(part["role"].as_str(), Some("tool" | "function"));
    let kind = part["type"].as_str().unwrap_or_default();
    let by_type =
        ["tool_result", "function_result"].contains(&kind) || kind.ends_with("_call_output");
    let by_field = part["functionResponse"].is_object() || part["function_response"].is_object();
    by_role || by_type || by_field
}

/// The `M` of Gemini's `…/models/M:action`.
fn model_in_path(path: &str) -> Option<Range<usize>> {
    let start = path.rfind("/models/")? + "/models/".len();
    Some(start..start + path[start..].rfind(':')?)
}

/// Whether the request asks for speech or pictures. Those need a model made for them, so the user's fallbacks, which
/// write text, cannot stand in.
fn wants_media(model: Option<&str>, gemini_config: Option<&str>, modalities: Option<&str>) -> bool {
    let config = gemini_config
        .and_then(|raw| serde_json::from_str::<Fields>(raw).ok())
        .unwrap_or_default();
    let listed = config
        .get("responseModalities")
        .or(config.get("response_modalities"))
        .map(|raw| raw.get());
    let listed = listed.or(modalities).unwrap_or_default().to_lowercase();
    let named = model
        .unwrap_or_default()
        .split('-')
        .any(|word| ["tts", "image", "audio"].contains(&word));
    named || listed.contains("audio") || listed.contains("image")
}

fn is_media_format(raw: &str) -> bool {
    let given: Value = serde_json::from_str(raw).unwrap_or_default();
    let mut formats = given.as_array().into_iter().flatten().chain([&given]);
    formats.any(|format| matches!(format["type"].as_str(), Some("image" | "audio" | "video")))
}

/// How long the client says that it will wait for the reply.
pub fn declared_timeout(headers: &HeaderMap) -> Option<Duration> {
    let read = |name: &str| {
        let seconds = headers.get(name)?.to_str().ok()?.trim().parse().ok()?;
        Duration::try_from_secs_f64(seconds).ok()
    };
    let shortest = TIMEOUT_HEADERS.into_iter().filter_map(read).min()?;
    Some(shortest.min(LONGEST_TIMEOUT))
}

/// The client's key, in whichever form it came.
pub fn credential(headers: &HeaderMap, query: &str) -> Option<String> {
    let header = |name: &str| {
        let value = headers.get(name)?.to_str().ok()?.trim();
        if value.is_empty() { None } else { Some(value) }
    };
    if let Some(key) = ["x-goog-api-key", "x-api-key", "api-key"]
        .into_iter()
        .find_map(header)
    {
        return Some(key.to_owned());
    }
    // The key follows a scheme such as `Bearer`, or stands alone.
    if let Some(authorization) = header("authorization")
        && let Some(key) = authorization.split_whitespace().take(2).last()
        && !key.eq_ignore_ascii_case("bearer")
    {
        return Some(key.to_owned());
    }
    url::form_urlencoded::parse(query.as_bytes())
        .find(|(name, key)| KEY_PARAMETERS.contains(&&**name) && !key.is_empty())
        .map(|(_, key)| key.into_owned())
}
