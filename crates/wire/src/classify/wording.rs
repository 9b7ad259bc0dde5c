//! Takes an error's text out of its wrapping (JSON, escapes, HTML), and finds the message, status, provider and model
//! in it. `error::diagnose` calls this before it decides what the error means.

use std::sync::LazyLock;

use http::HeaderMap;
use itertools::Itertools;
use serde_json::Value;

use guard_base::pattern::Pattern;
use guard_base::text::{cut_middle, one_line};

use crate::catalog::Provider;

/// A longer error loses its middle before it is searched.
const TEXT_BYTES: usize = 32 * 1024;
const MESSAGE_BYTES: usize = 4000;

/// Fields that repeat what the user or the model wrote. They are removed, so that their words are not taken for the
/// provider's.
static USER_TEXT: Pattern = Pattern::new(
    r#"["'](?:failed_generation|flagged_input|input|prompt|content)["']: ?(?:"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?)"#,
);
static PAGE: Pattern = Pattern::new(r"<(?:!doctype )?html");
/// An HTML tag, or a whole script, style or picture.
static MARKUP: Pattern =
    Pattern::new(r"(?s)<(?:script|style|svg)\b.*?(?:</(?:script|style|svg)>|$)|<[^<>]*>");
static ESCAPED_SPACE: Pattern = Pattern::new(r"\\+[nrt]");
static ESCAPED_QUOTE: Pattern = Pattern::new(r"\\+u0027|’|&#39;");
/// Captures the value of a `message` field in either kind of quotes, unless that value is itself a JSON object.
static MESSAGE: Pattern =
    Pattern::new(r#"\bmessage["']?: ?(?:"([^{].*?)(?:" ?[,}]|$)|'([^{].*?)(?:' ?[,}]|$))"#);
/// Captures the name of the request's field that an error blames.
pub static PARAMETER: Pattern =
    Pattern::new(r#"\b(?:param|field)["']?: ?["']([\w.\[\]-]+)|"loc": ?\[ ?"body", ?"(\w+)"#);

/// The ways in which a text states an HTTP status. The surest comes first, since a framework may put a status of its
/// own in front of the provider's.
static STATUSES: [Pattern; 3] = [
    Pattern::new(r#"(?:error code:|\bcode["']?:) ?["']?([45]\d\d)\b"#),
    Pattern::new(
        r"\b([45]\d\d)[ :(-]+(?:Bad Request|Unauthori[sz]ed|Payment Required|Forbidden|Not Found|Too Many Requests
        |(?:Payload|Request Entity) Too Large|Internal|Bad Gateway|Service Unavailable|Gateway Time|Overloaded
        |(?:Client|Server) Error|(?-i:[A-Z]+_[A-Z]+|UNAVAILABLE|UNAUTHENTICATED))",
    ),
    Pattern::new(
        r#"(?:status(?:[ _]?code)?(?: of)?|http(?:/[\d.]+)?|error|exception|failed|returned|response|\bcode)["'\]]?[ :=(\[-]{1,4}([45]\d\d)\b
        |(?:^|: )([45]\d\d) (?:- )?[a-z{\[*`]|\b(429|503|529)(?:[ ,.:-]+(?:wait|sleep|retry)| on | from |: )|[(\[]([45]\d\d)[)\]]"#,
    ),
];
/// Names of errors that stand for a status, for texts that state none.
static IMPLIED_STATUSES: [(Pattern, u16); 4] = [
    (
        Pattern::new(
            r"RateLimitError|rate_limit_(?:error|exceeded)|RESOURCE_EXHAUSTED|ResourceExhausted|Throttling|: Too Many Requests",
        ),
        429,
    ),
    (
        Pattern::new(
            r"AuthenticationError|UnrecognizedClient|ExpiredToken|authentication_error|UNAUTHENTICATED|: Unauthori[sz]ed",
        ),
        401,
    ),
    (
        Pattern::new(
            r"PermissionDenied|AccessDeniedException|PERMISSION_DENIED|permission_error|: Forbidden",
        ),
        403,
    ),
    (
        Pattern::new(
            r"BadRequestError|ValidationException|INVALID_ARGUMENT|InvalidArgument|contains an invalid argument",
        ),
        400,
    ),
];

/// The catalog's signs of each provider's errors, in the order in which they are tried.
static PROVIDERS: LazyLock<Vec<ProviderSigns>> = LazyLock::new(|| {
    Provider::ALL
        .into_iter()
        .filter_map(|provider| Some((provider, provider.profile().error_signs.as_ref()?)))
        .sorted_by_key(|(_, signs)| signs.rank)
        .map(|(provider, signs)| ProviderSigns {
            provider,
            header_prefix: signs.header_prefix,
            pattern: Pattern::new(signs.pattern),
        })
        .collect()
});
/// Platforms whose errors name a model's maker, although the maker did not send them.
static RESELLER: Pattern = Pattern::new(r"azure|bedrock|aliyun|dashscope");
/// The ways in which an error names a model, the surest first: after words such as `models/` or `model:`, or else by a
/// well-known name such as `gpt-4o` anywhere.
static MODELS: [Pattern; 2] = [
    Pattern::new(
        r#"\bmodels/([\w.-]*\w)|\b(?:base )?model["']?[: ] ?["'`]?([a-z][\w./:@-]*[\d/-][\w./:@-]*\w)
        |(?:reached|too large|endpoints found) for ([a-z][\w./:-]*[\d/][\w./:-]*)"#,
    ),
    Pattern::new(
        r"\b((?:gemini|gemma|gpt|claude-(?:opus|sonnet|haiku)|claude|llama|grok)-\d(?:[\w.-]*\w)?)",
    ),
];

struct ProviderSigns {
    provider: Provider,
    header_prefix: Option<&'static str>,
    pattern: Pattern,
}

/// The error as one line, without escapes or markup, so that the same words look the same however they were wrapped.
pub fn flatten(error: &str) -> String {
    let mut text = USER_TEXT.replace(error, "");
    if PAGE.is_in(&text) {
        text = MARKUP.replace(&text, " ");
    }
    let text = cut_middle(&text, TEXT_BYTES);
    let text = ESCAPED_SPACE.replace(&text, " ");
    let text = ESCAPED_QUOTE.replace(&text, "'");
    one_line(&text.replace("\\u003e", ">").replace(['\\', '\u{feff}'], ""))
}

/// The provider's own sentence. `flat` is `error` after `flatten`, and is searched if `error` is not JSON.
pub fn message(error: &str, flat: &str) -> String {
    let parsed = serde_json::from_str(error.trim_start_matches('\u{feff}'))
        .ok()
        .and_then(|value| innermost(&value));
    let message = parsed.unwrap_or_else(|| MESSAGE.value(flat).unwrap_or(flat).to_owned());
    cut_middle(message.trim(), MESSAGE_BYTES)
}

/// The most deeply nested message. A router wraps a provider's error in its own, often as JSON inside a string.
pub fn innermost(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if text.trim().is_empty() => None,
        Value::String(text) => serde_json::from_str(text)
            .ok()
            .and_then(|inner| innermost(&inner))
            .or_else(|| Some(text.clone())),
        Value::Array(list) => list.iter().find_map(innermost),
        Value::Object(_) => {
            let nested = Some(&value["error"]).filter(|error| error.is_object());
            let fields =
                ["message", "Message", "error", "errors", "detail", "msg"].map(|key| &value[key]);
            nested
                .into_iter()
                .chain([&value["metadata"]["raw"]])
                .chain(fields)
                .find_map(innermost)
        }
        _ => None,
    }
}

/// The HTTP status that `text` states or implies.
pub fn status(text: &str) -> Option<u16> {
    let stated = STATUSES
        .iter()
        .find_map(|pattern| pattern.value(text)?.parse().ok());
    if stated.is_some() {
        return stated;
    }
    IMPLIED_STATUSES
        .iter()
        .find(|(pattern, _)| pattern.is_in(text))
        .map(|(_, status)| *status)
}

/// The provider that sent an error, going by its headers or else by its words.
pub fn provider(headers: &HeaderMap, text: &str) -> Option<Provider> {
    for signs in PROVIDERS.iter() {
        if let Some(prefix) = signs.header_prefix
            && headers.keys().any(|name| name.as_str().starts_with(prefix))
        {
            return Some(signs.provider);
        }
    }
    let signs = PROVIDERS.iter().find(|signs| signs.pattern.is_in(text))?;
    if RESELLER.is_in(text) {
        return None;
    }
    Some(signs.provider)
}

/// The model that `text` names.
pub fn model(text: &str) -> Option<String> {
    MODELS
        .iter()
        .find_map(|pattern| pattern.value(text))
        .and_then(|name| name.rsplit("models/").next())
        .map(|name| name.trim_end_matches(['.', ':']).to_owned())
}
