//! Which quota an error names. The name, limit and measure always come from the same one.

use std::collections::BTreeMap;

use guard_base::pattern::Pattern;

use crate::catalog::{Period, Provider};
use crate::diagnosis::Measure;
use crate::limits::{RateLimit, without_headers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Requests,
    Tokens,
    /// Output tokens, images, seconds of audio.
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Quota {
    pub name: Option<String>,
    pub limit: Option<u64>,
    pub period: Option<Period>,
    pub unit: Option<Unit>,
    /// How much of it this one request needed.
    pub requested: Option<u64>,
}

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
static OTHER_UNIT: Pattern = Pattern::new(r"output[ _-]?tokens|images|audio");
static TOKENS: Pattern = Pattern::new(r"token|\bi?tp[md]\b");
static REQUESTS: Pattern = Pattern::new(r"req|calls|queries|free-models|UserBy|\b[rq]p[md]\b");

static VIOLATION: Pattern =
    Pattern::new(r#"quota_?(id|value)["']? ?(?::|=>?) ?(?:["']([\w -]+)|([\w-]+))"#);
static METRIC: Pattern =
    Pattern::new(r"exceeded for (?:metric: (?:[\w.]+/)?|[\w.]+\.com/)(\w+)(?:, limit: (\d+))?");
static CLOUD_NAME: Pattern =
    Pattern::new(r#"quota_limit["']?(?::| value:) ?["']([^"']+)|and limit '([^']+)'"#);
static CLOUD_LIMIT: Pattern = Pattern::new(r#"quota_limit_value["']?(?::| value:) ?["']?(\d+)"#);
static COUNTED: Pattern = Pattern::new(
    r"\bon ([a-z -]{3,40} per [a-z]+(?: \(\w+\))?)[:.] Limit:? (\d+)(?:[ ,.]+Used:? \d+)?(?:[ ,.]+Requested:? ~?(\d+))?",
);
static WINDOW: Pattern = Pattern::new(r"limit of (\d+) (per \d+s) exceeded for (\w+)");
static PHRASE: Pattern = Pattern::new(
    r"(?:\b(\d[\d,]*) )?((?:free-models|(?:input |output |prompt |api )?(?:requests?|tokens?|calls|queries))
    (?:[ -]per[ -]| ?/ ?)(?:day|min(?:ute)?|hour|second))",
);
/// Words about an allowance that the caller does not have.
static OFFER: Pattern = Pattern::new(r"to unlock [^.]*|https?://[^\s]+");

impl Quota {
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

    /// Of several that are spent, the one that lasts longest decides.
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
    let same = sent.filter(|(quota, limit)| match quota.name {
        Some(_) => named.measure().is_some() && quota.measure() == named.measure(),
        None => named.unit == Some(Unit::Requests) && limit.has_none_left(),
    });
    Quota {
        limit: named
            .limit
            .or_else(|| same.filter_map(|(quota, _)| quota.limit).next()),
        ..named
    }
}

fn of_header(subject: &str, header: &RateLimit, provider: Option<Provider>) -> Quota {
    if subject.is_empty() {
        return Quota {
            limit: header.limit,
            ..Quota::default()
        };
    }
    let quota = Quota::called(subject, header.limit);
    let usual = match (
        provider.and_then(|it| it.profile().request_limit_period),
        quota.unit,
    ) {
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

fn named(text: &str) -> Quota {
    let mut quota = google(text)
        .or_else(|| counted(text))
        .unwrap_or_else(|| prose(&OFFER.replace(text, "")));
    // Gemini reports a paid daily quota that is used up as `limit: 0`; a model outside the tier has no minute either.
    let spent_paid_day = quota
        .name
        .as_ref()
        .is_some_and(|name| name.to_lowercase().contains("generate"))
        && quota.period == Some(Period::Day)
        && !["free_tier", "FreeTier", "PerMinute"]
            .iter()
            .any(|sign| text.contains(sign))
        && METRIC.all::<2>(text).all(|[metric, _]| DAY.is_in(metric));
    if spent_paid_day {
        quota.limit = quota.limit.filter(|limit| *limit > 0);
    }
    quota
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

fn google(text: &str) -> Option<Quota> {
    let metrics: Vec<Quota> = METRIC
        .all(text)
        .map(|[name, limit]| Quota::called(name, number(limit)))
        .collect();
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
    // A limit of zero is left out of the details. One violation alone may just have been cut short.
    let both_periods = [Period::Minute, Period::Day]
        .map(|period| violations.iter().any(|v| v.period == Some(period)));
    let all_zero =
        both_periods == [true; 2] && violations.iter().all(|violation| violation.limit.is_none());
    let only_limit = metrics
        .first()
        .and_then(|first| first.limit)
        .filter(|limit| metrics.iter().all(|m| m.limit == Some(*limit)));
    for violation in &mut violations {
        violation.limit = violation
            .limit
            .or(only_limit)
            .or((all_zero && metrics.is_empty()).then_some(0));
    }
    let cloud = || {
        Some(Quota::called(
            CLOUD_NAME.value(text)?,
            CLOUD_LIMIT.value(text).and_then(number),
        ))
    };
    let violation = violations
        .into_iter()
        .max_by_key(Quota::rank)
        .or_else(cloud);
    let metric = metrics.into_iter().max_by_key(Quota::rank);
    match (violation, metric) {
        (Some(violation), Some(metric))
            if metric.limit == Some(0) && violation.limit != Some(0) =>
        {
            Some(metric)
        }
        (violation, metric) => violation.or(metric),
    }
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

fn prose(text: &str) -> Quota {
    match PHRASE.all(text).next() {
        Some([limit, name]) => {
            Quota::called(name, number(limit).filter(|_| !name.starts_with("free-")))
        }
        None => Quota {
            period: period(&without_headers(text)),
            ..Quota::default()
        },
    }
}

fn number(digits: &str) -> Option<u64> {
    digits.replace(',', "").parse().ok()
}
