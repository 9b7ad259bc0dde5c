//! Reads rate-limit headers, whether sent as headers or quoted in an error's text.
//!
//! A header's name holds a role (`limit`, `remaining` or `reset`) and a subject, such as `requests-day`. The headers
//! with one subject describe one quota.

use std::collections::BTreeMap;

use http::HeaderMap;

use guard_base::pattern::Pattern;

use crate::catalog::{Period, Provider};

/// Captures the name and value of a rate-limit header that is printed in a text, as in `'x-ratelimit-limit': '50'`.
static QUOTED: Pattern =
    Pattern::new(r#"\b((?:x|anthropic)-ratelimit-[\w-]+)["']?(?::| =>|,) ?["']?([\w.:+-]+)"#);

/// How many requests a reply's headers say that the account may send.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allowance {
    pub per_minute: Option<u64>,
    pub per_day: Option<u64>,
    pub left_today: Option<u64>,
}

/// The headers about one quota.
#[derive(Default)]
pub struct RateLimit<'a> {
    pub limit: Option<u64>,
    pub remaining: Option<&'a str>,
    pub reset: Option<&'a str>,
}

impl RateLimit<'_> {
    pub fn has_none_left(&self) -> bool {
        self.remaining.is_some_and(|text| text.parse() == Ok(0.0))
    }

    pub fn is_spent(&self) -> bool {
        self.has_none_left() || self.limit == Some(0)
    }
}

/// The request limits in a reply's headers. This runs on every healthy reply, so it uses no regular expression.
pub fn allowance(provider: Option<Provider>, headers: &HeaderMap) -> Allowance {
    let is_daily_by_default = provider
        .is_some_and(|provider| provider.profile().request_limit_period == Some(Period::Day));
    let mut allowance = Allowance::default();
    for (subject, quota) in parse(sent(headers)) {
        let has = |wanted: &str| subject.split('-').any(|word| word == wanted);
        if !has("requests") && !has("req") {
            continue;
        }
        // A subject of one word, such as `requests`, has no period. It counts per minute, unless the catalog says per
        // day.
        let names_no_period = !subject.contains('-');
        let is_daily = has("day") || (names_no_period && is_daily_by_default);
        if is_daily {
            let remaining = quota.remaining.and_then(|text| text.parse().ok());
            allowance.per_day = quota.limit.or(allowance.per_day);
            allowance.left_today = remaining.or(allowance.left_today);
        } else if has("minute") || names_no_period {
            allowance.per_minute = quota.limit.or(allowance.per_minute);
        }
    }
    allowance
}

/// The limits in an error reply's headers, and in any headers that its text quotes, by subject.
pub fn of_error<'a>(headers: &'a HeaderMap, text: &'a str) -> BTreeMap<String, RateLimit<'a>> {
    parse(sent(headers).chain(QUOTED.all(text)))
}

/// `text` without the rate-limit headers that it quotes, whose names would read as words of the error.
pub fn without_headers(text: &str) -> String {
    QUOTED.replace(text, "")
}

/// The name and value of each rate-limit header.
fn sent(headers: &HeaderMap) -> impl Iterator<Item = [&str; 2]> {
    let limits = headers
        .iter()
        .filter(|(name, _)| name.as_str().contains("ratelimit-"));
    limits.filter_map(|(name, value)| Some([name.as_str(), value.to_str().ok()?]))
}

/// Groups headers by subject, such as `requests-day`. Providers put it before or after `limit`.
fn parse<'a>(headers: impl Iterator<Item = [&'a str; 2]>) -> BTreeMap<String, RateLimit<'a>> {
    let mut limits = BTreeMap::<String, RateLimit>::new();
    for [name, value] in headers {
        let name = name.to_ascii_lowercase();
        let Some((_, words)) = name.split_once("ratelimit-") else {
            continue;
        };
        let (roles, subject): (Vec<_>, Vec<_>) = words
            .split('-')
            .partition(|word| ["limit", "remaining", "reset"].contains(word));
        let limit = limits.entry(subject.join("-")).or_default();
        match roles[..] {
            ["limit"] => limit.limit = value.trim().parse().ok(),
            ["remaining"] => limit.remaining = Some(value.trim()),
            ["reset"] => limit.reset = Some(value),
            _ => {}
        }
    }
    limits
}
