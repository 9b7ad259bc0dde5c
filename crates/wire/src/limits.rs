//! Reads rate-limit headers, whether sent as headers or quoted in an error's text.

use std::collections::BTreeMap;

use http::HeaderMap;

use guard_base::pattern::Pattern;

use crate::catalog::{Period, Provider};

static QUOTED: Pattern =
    Pattern::new(r#"\b((?:x|anthropic)-ratelimit-[\w-]+)["']?(?::| =>|,) ?["']?([\w.:+-]+)"#);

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

/// Runs on every healthy reply, so it uses no regular expression.
pub fn allowance(provider: Option<Provider>, headers: &HeaderMap) -> Allowance {
    let is_daily_by_default =
        provider.is_some_and(|it| it.profile().request_limit_period == Some(Period::Day));
    let mut allowance = Allowance::default();
    for (
        subject,
        RateLimit {
            limit, remaining, ..
        },
    ) in parse(sent(headers))
    {
        let has = |wanted: &str| subject.split('-').any(|word| word == wanted);
        let names_no_period = !subject.contains('-');
        if !has("requests") && !has("req") {
            continue;
        }
        if has("day") || names_no_period && is_daily_by_default {
            allowance.per_day = limit.or(allowance.per_day);
            allowance.left_today = remaining
                .and_then(|text| text.parse().ok())
                .or(allowance.left_today);
        } else if has("minute") || names_no_period {
            allowance.per_minute = limit.or(allowance.per_minute);
        }
    }
    allowance
}

/// The limits of a refusal, with those that its text quotes, by subject.
pub fn of_error<'a>(headers: &'a HeaderMap, text: &'a str) -> BTreeMap<String, RateLimit<'a>> {
    parse(sent(headers).chain(QUOTED.all(text)))
}

pub fn without_headers(text: &str) -> String {
    QUOTED.replace(text, "")
}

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
