//! Takes an error out of its wrapping, and finds the names in it.

use http::HeaderMap;
use serde_json::Value;

use guard_base::pattern::Pattern;
use guard_base::text::{cut_middle, one_line};

use crate::catalog::Provider;

const TEXT_BYTES: usize = 32 * 1024;
const MESSAGE_BYTES: usize = 4000;

/// Fields that repeat what the user or the model wrote.
static USER_TEXT: Pattern = Pattern::new(
    r#"["'](?:failed_generation|flagged_input|input|prompt|content)["']: ?(?:"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?)"#,
);
static PAGE: Pattern = Pattern::new(r"<(?:!doctype )?html");
static MARKUP: Pattern =
    Pattern::new(r"(?s)<(?:script|style|svg)\b.*?(?:</(?:script|style|svg)>|$)|<[^<>]*>");
static ESCAPED_SPACE: Pattern = Pattern::new(r"\\+[nrt]");
static ESCAPED_QUOTE: Pattern = Pattern::new(r"\\+u0027|’|&#39;");
static MESSAGE: Pattern =
    Pattern::new(r#"\bmessage["']?: ?(?:"([^{].*?)(?:" ?[,}]|$)|'([^{].*?)(?:' ?[,}]|$))"#);
pub static PARAMETER: Pattern =
    Pattern::new(r#"\b(?:param|field)["']?: ?["']([\w.\[\]-]+)|"loc": ?\[ ?"body", ?"(\w+)"#);

/// The surest form first: a framework may put a status of its own in front of the provider's.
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

/// Routers and compatible endpoints first: their errors name other providers' models and SDKs.
static PROVIDERS: [(Pattern, Provider); 7] = [
    (
        Pattern::new(r"openrouter|free-models-per|provider_name|No endpoints found"),
        Provider::OpenRouter,
    ),
    (
        Pattern::new(r"groq|service tier .?on_demand"),
        Provider::Groq,
    ),
    (
        Pattern::new(r"cerebras|too_many_(?:requests|tokens)_error"),
        Provider::Cerebras,
    ),
    (
        Pattern::new(r"mistral\.ai|mistralai\.|MistralException|raw_status_code"),
        Provider::Mistral,
    ),
    (
        Pattern::new(
            r#"google|gemini|vertex|ai\.studio|RESOURCE_EXHAUSTED|\[\{ ?["']error
            |(?-i:INVALID_ARGUMENT|FAILED_PRECONDITION|PERMISSION_DENIED|UNAVAILABLE|DEADLINE_EXCEEDED|"INTERNAL")"#,
        ),
        Provider::Gemini,
    ),
    (
        Pattern::new(r"anthropic|claude|overloaded_error"),
        Provider::Anthropic,
    ),
    (
        Pattern::new(r"(?:api|platform|help)\.openai\.com|insufficient_quota|organization org-"),
        Provider::OpenAi,
    ),
];
static RESELLER: Pattern = Pattern::new(r"azure|bedrock|aliyun|dashscope");
static MODELS: [Pattern; 2] = [
    Pattern::new(
        r#"\bmodels/([\w.-]*\w)|\b(?:base )?model["']?[: ] ?["'`]?([a-z][\w./:@-]*[\d/-][\w./:@-]*\w)
        |(?:reached|too large|endpoints found) for ([a-z][\w./:-]*[\d/][\w./:-]*)"#,
    ),
    Pattern::new(
        r"\b((?:gemini|gemma|gpt|claude-(?:opus|sonnet|haiku)|claude|llama|grok)-\d(?:[\w.-]*\w)?)",
    ),
];

/// One line, without escapes or markup, so that the same words look the same however they were wrapped.
pub fn flatten(error: &str) -> String {
    let mut text = USER_TEXT.replace(error, "");
    if PAGE.is_in(&text) {
        text = MARKUP.replace(&text, " ");
    }
    let text = ESCAPED_QUOTE.replace(
        &ESCAPED_SPACE.replace(&cut_middle(&text, TEXT_BYTES), " "),
        "'",
    );
    one_line(&text.replace("\\u003e", ">").replace(['\\', '\u{feff}'], ""))
}

pub fn message(error: &str, flat: &str) -> String {
    let parsed = serde_json::from_str(error.trim_start_matches('\u{feff}'))
        .ok()
        .and_then(|value| innermost(&value));
    let message = parsed.unwrap_or_else(|| MESSAGE.value(flat).unwrap_or(flat).to_owned());
    cut_middle(message.trim(), MESSAGE_BYTES)
}

fn innermost(value: &Value) -> Option<String> {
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

pub fn status(text: &str) -> Option<u16> {
    let stated = STATUSES
        .iter()
        .find_map(|pattern| pattern.value(text)?.parse().ok());
    stated.or_else(|| {
        IMPLIED_STATUSES
            .iter()
            .find(|(pattern, _)| pattern.is_in(text))
            .map(|(_, status)| *status)
    })
}

pub fn provider(headers: &HeaderMap, text: &str) -> Option<Provider> {
    let prefixes = [
        ("x-groq-", Provider::Groq),
        ("anthropic-", Provider::Anthropic),
        ("openai-", Provider::OpenAi),
    ];
    let sent = prefixes
        .into_iter()
        .find(|(prefix, _)| headers.keys().any(|name| name.as_str().starts_with(prefix)));
    let named = || {
        PROVIDERS
            .iter()
            .find(|(pattern, _)| pattern.is_in(text))
            .filter(|_| !RESELLER.is_in(text))
    };
    sent.map(|(_, provider)| provider)
        .or_else(|| named().map(|(_, provider)| *provider))
}

pub fn model(text: &str) -> Option<String> {
    MODELS
        .iter()
        .find_map(|pattern| pattern.value(text))
        .and_then(|name| name.rsplit("models/").next())
        .map(|name| name.trim_end_matches(['.', ':']).to_owned())
}
