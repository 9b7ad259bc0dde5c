//! Reads how long a provider's error says to wait, from its headers or its text. The wait may be given as a length of
//! time or as the moment of a reset.

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use chrono_tz::Tz;
use http::HeaderMap;

use guard_base::pattern::Pattern;

/// A longer wait is cut to this, so that adding it to a time cannot overflow.
const LONGEST: Duration = Duration::from_secs(366 * 86_400);

/// Captures the wait from a field in the error's text, such as `"retryDelay": "34s"`.
static FIELD: Pattern = Pattern::new(
    r#"(?:retry_?delay|quotaResetDelay|retry[-_]?after(?:_seconds)?|resets_in_seconds|estimated_time)
    ["']?\s?(?:[:=]>?|\{ seconds:)\s?["']?(\d[\d.hms]*)"#,
);
/// A wait in a sentence. A client's own "Retrying in 4 seconds" must not match, as the provider did not ask for it.
static PROSE: Pattern = Pattern::new(
    r"(?:try again (?:in|after)|please retry in|retry after|resets? (?:after|in)|please wait|available in|refresh in)
    :? (?:about |approximately |~)?
    ((?:\d+(?:\.\d+)? ?(?:milliseconds?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|hr|h|days?|d)(?:,? (?:and )?)?)+)
    (?:[^a-z]|$|[a-z]{2})",
);
/// Captures one number and its unit, such as the `30s` of `1m30s`.
static AMOUNT: Pattern = Pattern::new(r"(\d+(?:\.\d+)?) ?([a-z]*)");
/// Captures a reset time in seconds or milliseconds since 1970, as in `"resets_at": 1784073600`.
static EPOCH: Pattern = Pattern::new(r#"(?:limit reached\||resets?_?at["']?: ?)(\d{10,13})\b"#);
/// Captures the day, the hour with its minute, and any seconds from `resets at 2026-07-15 00:00 UTC`.
static DATE: Pattern = Pattern::new(
    r#"(?:regain access on|resets? (?:at|on)|try again (?:at|after)|quotaResetTimeStamp["']?:) ?["']?
    (\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d)(:\d\d)?(?:\.\d+)? ?(?:Z|UTC)"#,
);
/// Captures the hour, any minute, `am` or `pm`, and the time zone from `resets 6:30pm (Europe/Paris)`.
static CLOCK: Pattern =
    Pattern::new(r"resets? (?:at )?(\d\d?)(?::(\d\d))? ?([ap]m) \(([\w/+-]+)\)");

/// The time in the `Date` header. Waits are measured from it, because reset times are on the server's clock, and a
/// saved response may be old.
pub fn server_time(headers: &HeaderMap) -> Option<DateTime<Utc>> {
    let date = headers.get("date")?.to_str().ok()?;
    Some(DateTime::parse_from_rfc2822(date).ok()?.to_utc())
}

/// The wait from the first source that gives one above zero, or else zero if any gives that.
pub fn stated(headers: &HeaderMap, text: &str, now: DateTime<Utc>) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let sources = [
        header("retry-after-ms")
            .and_then(|value| seconds(value.trim().parse::<f64>().ok()? / 1000.0)),
        header("retry-after").and_then(|value| until(value, now)),
        FIELD.value(text).and_then(length),
        PROSE.value(text).and_then(length),
        EPOCH.value(text).and_then(|value| until(value, now)),
        date(text)
            .or_else(|| time_of_day(text, now))
            .and_then(|at| from_now(at, now)),
    ];
    // Gemini rounds a delay under a second down to `0s`, and gives the exact one in its message.
    sources
        .into_iter()
        .flatten()
        .reduce(|first, next| if first.is_zero() { next } else { first })
}

/// The wait that `value` means, be it a length of time, an epoch time in seconds or milliseconds, or a date.
pub fn until(value: &str, now: DateTime<Utc>) -> Option<Duration> {
    let value = value.trim();
    if let Ok(at) =
        DateTime::parse_from_rfc3339(value).or_else(|_| DateTime::parse_from_rfc2822(value))
    {
        return from_now(at.to_utc(), now);
    }
    // A number's size tells its meaning: 1e12 milliseconds and 1e9 seconds after 1970 are both in 2001, and no wait is
    // that long.
    match value.parse::<f64>() {
        Ok(number @ 1e12..) => from_now(DateTime::from_timestamp_millis(number as i64)?, now),
        Ok(number @ 1e9..) => from_now(DateTime::from_timestamp(number as i64, 0)?, now),
        Ok(number) => seconds(number),
        Err(_) if value.starts_with(|first: char| first.is_ascii_digit()) => length(value),
        Err(_) => None,
    }
}

/// Reads a length of time such as `1m30s` or `2 hours and 5 minutes`.
fn length(text: &str) -> Option<Duration> {
    let part = |[amount, unit]: [&str; 2]| {
        let unit = match unit.to_ascii_lowercase().as_bytes() {
            [b'm', b's'] | [b'm', b'i', b'l', ..] => 0.001,
            [] | [b's', ..] => 1.0,
            [b'm', ..] => 60.0,
            [b'h', ..] => 3600.0,
            [b'd', ..] => 86_400.0,
            _ => return None,
        };
        Some(amount.parse::<f64>().ok()? * unit)
    };
    seconds(AMOUNT.all(text).map(part).sum::<Option<f64>>()?)
}

fn seconds(amount: f64) -> Option<Duration> {
    if amount >= 0.0 {
        Some(Duration::from_secs_f64(amount.min(LONGEST.as_secs_f64())))
    } else {
        None
    }
}

fn from_now(at: DateTime<Utc>, now: DateTime<Utc>) -> Option<Duration> {
    Some((at - now).to_std().ok()?.min(LONGEST))
}

/// The moment in words such as `resets at 2026-07-15 00:00 UTC`.
fn date(text: &str) -> Option<DateTime<Utc>> {
    let [day, minute, second] = DATE.all(text).next()?;
    let second = if second.is_empty() { ":00" } else { second };
    Some(
        format!("{day}T{minute}{second}")
            .parse::<NaiveDateTime>()
            .ok()?
            .and_utc(),
    )
}

/// The moment in words such as `resets 6:30pm (Europe/Paris)`: the next time that a clock there shows it.
fn time_of_day(text: &str, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let [hour, minute, half, zone] = CLOCK.all(text).next()?;
    let zone = Tz::from_str_insensitive(zone).ok()?;
    let time = NaiveTime::parse_from_str(&format!("{hour}:{minute:0>2}{half}"), "%I:%M%p").ok()?;
    let on = |day: DateTime<Utc>| {
        Some(
            day.with_timezone(&zone)
                .with_time(time)
                .earliest()?
                .to_utc(),
        )
    };
    if let Some(today) = on(now)
        && today > now
    {
        return Some(today);
    }
    on(now.checked_add_signed(TimeDelta::days(1))?)
}
