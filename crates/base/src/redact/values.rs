//! Decides which values are secret, and which pieces of them can turn up alone.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use percent_encoding::percent_decode_str;
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;
use url::{Position, Url};

use super::shapes::looks_generated;

const SHORTEST_SECRET: usize = 4;
const SHORTEST_PART: usize = 8;
const SEPARATORS: [char; 9] = [',', ';', '|', '"', '\'', '[', ']', '，', '、'];
/// Switches, and what people set as the key of a server that wants none.
const PLACEHOLDERS: &[&str] = &[
    "true",
    "false",
    "none",
    "null",
    "undefined",
    "unset",
    "empty",
    "auto",
    "default",
    "enabled",
    "disabled",
    "required",
    "optional",
    "bearer",
    "basic",
    "ollama",
];

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:secret|key|token|hook|credential|cookie)s?(?:[^a-z]|$)|pass(?:word|wd|phrase)|[^a-z]pwd$|connection_?string|(?:^|[^a-z])(?:pass|pw|pat|auth|authorization|bearer|jwt|dsn|sig|signature|sendkey|heartbeat|webhookurl)(?:[^a-z]|$)",
    )
});
/// Names that speak about a secret, or about another kind of key or token.
static OTHER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"_(?:file|path|dir|sock|name|type|method|mode|limit|count|budget|size|model|env|var|user|username|region|provider)$|(?:^|_)(?:cache|sort|partition|public|project|max|min)_?(?:key|token)s?$",
    )
});
/// A path, a model's name or an amount.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:(?:/(?-i:[a-z]{3,}|Users)|~|\.\.?)/|[a-z]:\\)[\w./\\ -]*$|^(?:gemini|gemma|gpt|llama|claude(?:-[a-z]+)?)-\d[\da-z.-]{0,32}$|^[\d.,_]{1,11}[a-z]?$",
    )
});

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text)
        .unicode(false)
        .case_insensitive(true)
        .build()
        .expect("a constant pattern")
}

pub fn is_ordinary(value: &str) -> bool {
    value.len() < SHORTEST_SECRET
        || PLACEHOLDERS
            .iter()
            .any(|word| value.eq_ignore_ascii_case(word))
}

/// The whole value if the name says that it is secret, else the credentials of any URL in it.
pub fn in_variable(name: &str, value: &str) -> Vec<String> {
    let value = value.trim();
    let is_password = ["pass", "_pw"]
        .iter()
        .any(|word| name.to_ascii_lowercase().contains(word));
    if is_secret_name(name) && (is_password || !SETTING.is_match(value.as_bytes())) {
        return vec![value.to_owned()];
    }
    urls(value).flat_map(|url| credentials(&url)).collect()
}

/// The value of a header that carries a credential, and each piece that a server could quote alone.
pub fn in_header(name: &str, value: &str) -> Vec<String> {
    // An idempotency key is new with each request, and no secret.
    if name.contains("idempotency") || !is_secret_name(name) {
        return Vec::new();
    }
    let value = value.trim();
    let pieces = match value.split_once(' ') {
        _ if name == "cookie" => value
            .split(';')
            .filter_map(|pair| Some(pair.split_once('=')?.1.to_owned()))
            .collect(),
        Some((scheme, login)) if scheme.eq_ignore_ascii_case("basic") => {
            let plain = STANDARD_PAD_INDIFFERENT
                .decode(login.trim())
                .unwrap_or_default();
            [login.to_owned()]
                .into_iter()
                .chain(in_login(&String::from_utf8_lossy(&plain)))
                .collect()
        }
        Some((scheme, token)) if scheme.chars().all(|c| c.is_ascii_alphabetic() || c == '-') => {
            vec![token.to_owned()]
        }
        _ => Vec::new(),
    };
    if pieces.is_empty() {
        vec![value.to_owned()]
    } else {
        pieces
    }
}

/// Of `user:password`. Some services take the key as the user.
fn in_login(login: &str) -> impl Iterator<Item = String> {
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let user = Some(user).filter(|user| password.is_empty() || looks_generated(user.as_bytes()));
    user.into_iter().chain([password]).map(str::to_owned)
}

pub fn in_query(query: &str) -> impl Iterator<Item = String> {
    // A page's token is new with each request, and no secret.
    let is_secret = |name: &str| is_secret_name(name) && !name.starts_with("page");
    url::form_urlencoded::parse(query.as_bytes())
        .filter(move |(name, _)| is_secret(name))
        .map(|(_, value)| value.into())
}

/// What follows a flag such as `--password`, and any header or URL among a command's words.
pub fn in_arguments(words: &[String]) -> Vec<String> {
    let before = [""].into_iter().chain(words.iter().map(String::as_str));
    let secrets = before.zip(words).flat_map(|(flag, word)| {
        match (word.split_once(": "), word.split_once('=')) {
            (Some((name, value)), _) if !name.contains(' ') => {
                in_header(&name.to_lowercase(), value)
            }
            _ if ["-u", "--user"].contains(&flag) && word.contains(':') => in_login(word).collect(),
            _ if flag.starts_with("--") && !flag.contains('=') && !word.starts_with('-') => {
                in_variable(&flag.replace('-', "_"), word)
            }
            (_, Some((name, value))) if !name.contains("://") => {
                in_variable(&name.replace('-', "_"), value)
            }
            _ => in_variable("", word),
        }
    });
    secrets.collect()
}

fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.is_match(name.as_bytes()) && !OTHER_NAME.is_match(name.as_bytes())
}

/// The members of a list, the lines of a file, the token of a header and the private parts of a URL.
pub fn parts(secret: &str) -> Vec<String> {
    let mut parts = match serde_json::from_str(secret) {
        Ok(object @ Value::Object(_)) => secret_fields(&object, false)
            .into_iter()
            .flat_map(with_pieces)
            .collect(),
        _ => with_pieces(secret),
    };
    parts.retain(|part| !is_ordinary(part));
    parts
}

fn with_pieces(secret: &str) -> Vec<String> {
    let lines = secret
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with("-----"));
    let words = words(secret)
        .filter(|word| !word.chars().all(|c| c.is_ascii_lowercase()) || word.len() >= 16);
    let assigned = self::words(secret)
        .filter_map(|word| word.split_once(['=', ':']))
        .map(|(_, value)| value);
    let pieces = lines
        .chain(words)
        .chain(assigned.filter(|value| looks_generated(value.as_bytes())));
    let pieces = pieces.filter(|piece| piece.len() >= SHORTEST_PART && !piece.contains("-----"));
    pieces
        .chain([secret])
        .map(str::to_owned)
        .chain(urls(secret).flat_map(|url| url_secrets(&url)))
        .collect()
}

fn secret_fields(value: &Value, named_secret: bool) -> Vec<&str> {
    match value {
        Value::String(text) if named_secret || looks_generated(text.as_bytes()) => vec![text],
        Value::Array(items) => items
            .iter()
            .flat_map(|item| secret_fields(item, named_secret))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, field)| secret_fields(field, is_secret_name(name)))
            .collect(),
        _ => Vec::new(),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || SEPARATORS.contains(&c))
}

fn urls(text: &str) -> impl Iterator<Item = Url> {
    words(text)
        .filter(|word| word.contains("://"))
        .filter_map(|word| Url::parse(word).ok())
}

/// What to hide of a URL that is itself a credential, such as a webhook's.
pub fn url_secrets(url: &Url) -> Vec<String> {
    let mut secrets = credentials(url);
    // Hiding an ordinary bare host would spoil every other link to it.
    if url[Position::BeforePath..].len() > 1 {
        secrets.push(url.to_string());
    }
    let path = url.path();
    let parts = path
        .split('/')
        .chain([path])
        .chain(url.domain().filter(|_| path == "/"));
    secrets.extend(
        parts
            .filter(|part| looks_generated(part.as_bytes()))
            .map(str::to_owned),
    );
    secrets
}

fn credentials(url: &Url) -> Vec<String> {
    let user = Some(url.username()).filter(|user| looks_generated(user.as_bytes()));
    let login = url
        .password()
        .into_iter()
        .chain(user)
        .map(|part| percent_decode_str(part).decode_utf8_lossy());
    let fragment = url::form_urlencoded::parse(url.fragment().unwrap_or_default().as_bytes());
    let named = url
        .query_pairs()
        .chain(fragment)
        .filter(|(name, _)| is_secret_name(name))
        .map(|(_, value)| value);
    login
        .chain(named.filter(|value| !SETTING.is_match(value.as_bytes())))
        .map(String::from)
        .collect()
}
