//! Finds which quota an error says is spent, from its text and its rate-limit headers. `rules` uses that to tell a
//! daily quota from a short limit.
//!
//! An error can mention several quotas. The name, the limit and what it counts are always taken from the same one.

use std::collections::BTreeMap;

use guard_base::pattern::Pattern;

use crate::catalog::{Period, Provider};
use crate::diagnosis::Measure;
use crate::limits::{RateLimit, without_headers};

/// What a quota counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Requests,
    Tokens,
    /// Output tokens, images, seconds of audio.
    Other,
}

/// What is known about one quota.
#[derive(Clone, Debug, Default)]
pub struct Quota {
    pub name: Option<String>,
    pub limit: Option<u64>,
    pub period: Option<Period>,
    pub unit: Option<Unit>,
    /// How much of it this one request needed.
    pub requested: Option<u64>,
}

/// `DAY`, `MINUTE` and `SHORT` find a quota's period in its name or in a sentence, as in `per day`, `TPM` or `hourly
/// limit`.
static DAY: Pattern = Pattern::new(
    r"per[ _-]?day|daily[ _]?(?:[\w.-]+ ){0,2}(?:quota|limit|cap\b|allo|usage|request|token|free)|\(daily|ByDay
    |(?:/|[a-z ]-) ?day\b|\b[rt]pd\b|per 86400 ?s|\b24[ -]?h(?:ours?)? (?:limit|window)",
);
static MINUTE: Pattern = Pattern::new(
    r"per[ _-]?min|ByMinute|[/-] ?min(?:ute)?\b|\b(?:r|t|it|ot|q)pm\b|per 60 ?s|per 1 min",
);
static SHORT: Pattern = Pattern::new(
    r"per[ _-]?(?:sec|hour)|[/-](?:second|hour)\b|hourly (?:\w+ )?(?:limit|quota)|\b[rtq]p[sh]\b|concurren(?:cy|t [a-z])|per \d+ ?s",
);
/// `OTHER_UNIT`, `TOKENS` and `REQUESTS` find in a quota's name what it counts. They are tried in that order.
static OTHER_UNIT: Pattern = Pattern::new(r"output[ _-]?tokens|images|audio");
static TOKENS: Pattern = Pattern::new(r"token|\bi?tp[md]\b");
static REQUESTS: Pattern = Pattern::new(r"req|calls|queries|free-models|UserBy|\b[rq]p[md]\b");

/// Captures `quotaId` or `quotaValue`, and its value, from the details of Google's errors.
static VIOLATION: Pattern =
    Pattern::new(r#"quota_?(id|value)["']? ?(?::|=>?) ?(?:["']([\w -]+)|([\w-]+))"#);
/// Captures the name and any limit from Google's `Quota exceeded for metric: HOST/NAME, limit: 20`.
static METRIC: Pattern =
    Pattern::new(r"exceeded for (?:metric: (?:[\w.]+/)?|[\w.]+\.com/)(\w+)(?:, limit: (\d+))?");
/// Captures the quota's name from Google Cloud's `quota_limit` field, or from the words `and limit 'NAME'`.
static CLOUD_NAME: Pattern =
    Pattern::new(r#"quota_limit["']?(?::| value:) ?["']([^"']+)|and limit '([^']+)'"#);
static CLOUD_LIMIT: Pattern = Pattern::new(r#"quota_limit_value["']?(?::| value:) ?["']?(\d+)"#);
/// Captures the name, the limit and the amount requested from `on tokens per min (TPM): Limit 6000, Requested 20`.
static COUNTED: Pattern = Pattern::new(
    r"\bon ([a-z -]{3,40} per [a-z]+(?: \(\w+\))?)[:.] Limit:? (\d+)(?:[ ,.]+Used:? \d+)?(?:[ ,.]+Requested:? ~?(\d+))?",
);
/// Captures the limit, the period and the name from GitHub Models' `limit of 15 per 60s exceeded for NAME`.
static WINDOW: Pattern = Pattern::new(r"limit of (\d+) (per \d+s) exceeded for (\w+)");
/// Captures any number, and the words after it, from a phrase such as `60 requests per minute`.
static PHRASE: Pattern = Pattern::new(
    r"(?:\b(\d[\d,]*) )?((?:free-models|(?:input |output |prompt |api )?(?:requests?|tokens?|calls|queries))
    (?:[ -]per[ -]| ?/ ?)(?:day|min(?:ute)?|hour|second))",
);
/// Links, and offers such as `to unlock 1000 requests per day`. They are removed, since they do not tell which quota is
/// spent.
static OFFER: Pattern = Pattern::new(r"to unlock [^.]*|https?://[^\s]+");

impl Quota {
    /// The quota with this name, from which its unit and period are read.
    pub fn called(name: &str, limit: Option<u64>) -> Self {
        let units = [
            (&OTHER_UNIT, Unit::Other),
            (&TOKENS, Unit::Tokens),
            (&REQUESTS, Unit::Requests),
        ];
        let unit = units
            .into_iter()
            .find(|(pattern, _)| pattern.is_in(name))
            .map(|(_, unit)| unit);
        Self {
            name: Some(name.to_owned()),
            limit,
            period: period(name),
            unit,
            requested: None,
        }
    }

    pub fn measure(&self) -> Option<Measure> {
        match (self.unit?, self.period?) {
            (Unit::Requests, Period::Minute) => Some(Measure::RequestsPerMinute),
            (Unit::Requests, Period::Day) => Some(Measure::RequestsPerDay),
            (Unit::Tokens, Period::Minute) => Some(Measure::TokensPerMinute),
            (Unit::Tokens, Period::Day) => Some(Measure::TokensPerDay),
            _ => None,
        }
    }

    /// Orders spent quotas so that the one that lasts longest is the greatest: a limit of 0 first, then the longer
    /// period. On a tie, a quota of requests wins.
    pub fn rank(&self) -> impl Ord + use<> {
        (
            self.limit == Some(0),
            self.period,
            self.unit == Some(Unit::Requests),
        )
    }
}

/// The quota that `text` names, with what it leaves out taken from the headers about the same one.
pub fn of_error(
    text: &str,
    limits: &BTreeMap<String, RateLimit>,
    provider: Option<Provider>,
) -> Quota {
    let named = named(text);
    let sent = limits
        .iter()
        .map(|(subject, limit)| (of_header(subject, limit, provider), limit));
    if named.name.is_none() {
        let spent = sent
            .filter(|(_, limit)| limit.is_spent())
            .map(|(quota, _)| quota);
        let fitting = spent.filter(|quota| named.period.is_none() || quota.period == named.period);
        return fitting.max_by_key(Quota::rank).unwrap_or(named);
    }
    if named.limit.is_some() {
        return named;
    }
    let limit = sent
        .filter(|(quota, header)| match quota.name {
            Some(_) => named.measure().is_some() && quota.measure() == named.measure(),
            // A header with no subject counts requests.
            None => named.unit == Some(Unit::Requests) && header.has_none_left(),
        })
        .find_map(|(quota, _)| quota.limit);
    Quota { limit, ..named }
}

/// The quota that the headers with this `subject`, such as `requests-day`, describe.
fn of_header(subject: &str, header: &RateLimit, provider: Option<Provider>) -> Quota {
    if subject.is_empty() {
        return Quota {
            limit: header.limit,
            ..Quota::default()
        };
    }
    let quota = Quota::called(subject, header.limit);
    let request_period = provider.and_then(|provider| provider.profile().request_limit_period);
    // This is the period to assume if the header's name gives none. A month has no `Period`. Where the catalog knows
    // the provider's period for requests, its other limits are taken to be per minute.
    let usual = match (request_period, quota.unit) {
        _ if subject.contains("month") => None,
        (Some(period), Some(Unit::Requests)) => Some(period),
        (Some(_), Some(_)) => Some(Period::Minute),
        _ => Some(Period::Short),
    };
    Quota {
        period: quota.period.or(usual),
        ..quota
    }
}

/// The quota that the text alone names.
fn named(text: &str) -> Quota {
    let mut quota = match google(text).or_else(|| counted(text)) {
        Some(quota) => quota,
        None => prose(&OFFER.replace(text, "")),
    };
    if is_paid_gemini_day(&quota, text) && quota.limit == Some(0) {
        quota.limit = None;
    }
    quota
}

/// Whether `quota` is a daily one of Gemini's paid tier. Gemini reports that as `limit: 0` when it is merely used up.
/// A model that really has no quota is told apart by its error naming a quota per minute too.
fn is_paid_gemini_day(quota: &Quota, text: &str) -> bool {
    let is_gemini = quota
        .name
        .as_ref()
        .is_some_and(|name| name.to_lowercase().contains("generate"));
    if !is_gemini || quota.period != Some(Period::Day) {
        return false;
    }
    let is_free_or_per_minute = ["free_tier", "FreeTier", "PerMinute"]
        .iter()
        .any(|sign| text.contains(sign));
    !is_free_or_per_minute && METRIC.all::<2>(text).all(|[metric, _]| DAY.is_in(metric))
}

fn period(text: &str) -> Option<Period> {
    let periods = [
        (&DAY, Period::Day),
        (&MINUTE, Period::Minute),
        (&SHORT, Period::Short),
    ];
    periods
        .into_iter()
        .find(|(pattern, _)| pattern.is_in(text))
        .map(|(_, period)| period)
}

/// The quota in one of Google's errors, which lists "metrics" in its message and "violations" in its details.
fn google(text: &str) -> Option<Quota> {
    let metrics: Vec<Quota> = METRIC
        .all(text)
        .map(|[name, limit]| Quota::called(name, number(limit)))
        .collect();
    let mut violations = violations(text);
    let implied_limit = implied_limit(&violations, &metrics);
    for violation in &mut violations {
        violation.limit = violation.limit.or(implied_limit);
    }
    let metric = metrics.into_iter().max_by_key(Quota::rank);
    let Some(violation) = violations
        .into_iter()
        .max_by_key(Quota::rank)
        .or_else(|| google_cloud(text))
    else {
        return metric;
    };
    // The violation is preferred, unless only the metric shows a limit of 0, which no wait will cure.
    let only_metric_is_zero = violation.limit != Some(0)
        && metric
            .as_ref()
            .is_some_and(|metric| metric.limit == Some(0));
    if only_metric_is_zero {
        metric
    } else {
        Some(violation)
    }
}

/// The quotas in the details of Google's error. Each `quotaId` starts one, and a `quotaValue` after it is its limit.
fn violations(text: &str) -> Vec<Quota> {
    let mut violations: Vec<Quota> = Vec::new();
    for [field, quoted, bare] in VIOLATION.all(text) {
        // A terminal may have wrapped the line in the middle of the name.
        let value = &[quoted, bare].concat().replace(' ', "");
        if field.eq_ignore_ascii_case("id") {
            violations.push(Quota::called(value, None));
        } else if let Some(last) = violations.last_mut() {
            last.limit = number(value);
        }
    }
    violations
}

/// The limit of a violation that states none.
fn implied_limit(violations: &[Quota], metrics: &[Quota]) -> Option<u64> {
    if let Some(first) = metrics.first() {
        let all_agree = metrics.iter().all(|metric| metric.limit == first.limit);
        return if all_agree { first.limit } else { None };
    }
    // Google leaves a limit of zero out of the details. But one violation alone may just have been cut short, so zero
    // is assumed only if both periods are there.
    let has_period = |period| {
        violations
            .iter()
            .any(|violation| violation.period == Some(period))
    };
    let states_no_limit = violations.iter().all(|violation| violation.limit.is_none());
    if has_period(Period::Minute) && has_period(Period::Day) && states_no_limit {
        Some(0)
    } else {
        None
    }
}

/// The quota in the form that Google Cloud's APIs share.
fn google_cloud(text: &str) -> Option<Quota> {
    let name = CLOUD_NAME.value(text)?;
    Some(Quota::called(
        name,
        CLOUD_LIMIT.value(text).and_then(number),
    ))
}

/// OpenAI's and Groq's `on tokens per min (TPM): Limit 6000, Used 10, Requested 20`, and GitHub Models' windows.
fn counted(text: &str) -> Option<Quota> {
    if let Some([name, limit, requested]) = COUNTED.all(text).next() {
        return Some(Quota {
            requested: number(requested),
            ..Quota::called(name, number(limit))
        });
    }
    let [limit, window, name] = WINDOW.all(text).next()?;
    Some(Quota {
        period: period(window),
        ..Quota::called(name, number(limit))
    })
}

/// The quota in a phrase such as `60 requests per minute`, or else only the period that the text mentions.
fn prose(text: &str) -> Quota {
    match PHRASE.all(text).next() {
        // A number before OpenRouter's `free-models-per-day` is not its limit.
        Some([_, name]) if name.starts_with("free-") => Quota::called(name, None),
        Some([limit, name]) => Quota::called(name, number(limit)),
        None => Quota {
            period: period(&without_headers(text)),
            ..Quota::default()
        },
    }
}

fn number(digits: &str) -> Option<u64> {
    digits.replace(',', "").parse().ok()
}
