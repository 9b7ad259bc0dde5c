//! Parses the values of settings, such as lists, switches and times, in the many ways that people type them. Each
//! error says what to write instead.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use chrono_tz::Tz;

/// The longest duration that a setting may have, so that adding one to a time can never overflow.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// Items split at commas, semicolons or new lines, with YAML or JSON list marks removed. A line that starts with `#` is
/// a comment.
pub fn list(text: &str) -> Vec<String> {
    let text = text.trim();
    let bare = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
        .unwrap_or(text);
    bare.lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .flat_map(|line| line.split([',', ';', '\r', '、', '，']))
        .map(|item| {
            item.trim()
                .trim_start_matches("- ")
                .trim()
                .trim_matches(['"', '\''])
        })
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}

pub fn switch(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => bail!("`{text}` is not a switch; write true or false"),
    }
}

pub fn count(text: &str) -> Result<u32> {
    text.parse()
        .ok()
        .with_context(|| format!("`{text}` is not a whole number; write one such as 3"))
}

pub fn positive_count(text: &str) -> Result<u32> {
    let number = count(text)?;
    ensure!(
        number > 0,
        "0 is too few; write 1 or more, or leave it unset"
    );
    Ok(number)
}

/// A duration with its unit, such as `90s`. A bare number is an error, since it could mean seconds or minutes.
pub fn duration(text: &str) -> Result<Duration> {
    let length = humantime::parse_duration(&text.to_lowercase()).ok().with_context(|| {
        format!("`{text}` is not a length of time; write a number and its unit, such as 90s, 8m or 72h")
    })?;
    ensure!(
        length <= LONGEST,
        "`{text}` is over a year; write a shorter time"
    );
    Ok(length)
}

/// A number of `unit`s, for settings whose name gives the unit. Fractions and a written unit are fine too.
pub fn duration_in(unit: Duration, text: &str) -> Result<Duration> {
    let Ok(number) = text.parse::<f64>() else {
        return duration(text);
    };
    Duration::try_from_secs_f64(number * unit.as_secs_f64())
        .ok()
        .filter(|length| *length <= LONGEST)
        .with_context(|| {
            format!("`{text}` is out of range; write a number from 0 up to a year's worth")
        })
}

pub fn percent(text: &str) -> Result<f64> {
    let number = text
        .trim()
        .trim_end_matches('%')
        .trim()
        .replace(',', ".")
        .parse::<f64>();
    number
        .ok()
        .filter(|number| (0.0..=100.0).contains(number))
        .with_context(|| format!("`{text}` is not a percentage; write a number from 0 to 100, such as 30, 30% or 59.9"))
}

pub fn zone(text: &str) -> Result<Tz> {
    Tz::from_str_insensitive(text).ok().with_context(|| {
        format!("`{text}` is not a time zone; write an IANA name such as Asia/Tokyo")
    })
}

/// RFC 3339, where the seconds, the time of day and the zone (UTC) may be left out.
pub fn time(text: &str) -> Result<DateTime<Utc>> {
    let upper = text.trim().to_uppercase();
    let plain = upper
        .trim_end_matches("UTC")
        .trim_end()
        .replacen(' ', "T", 1);
    parse_time(&plain)
        .with_context(|| format!("`{text}` is not a time; write it like 2026-07-31T22:31:00Z"))
}

fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    for format in ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M%#z"] {
        if let Ok(zoned) = DateTime::parse_from_str(text, format) {
            return Some(zoned.to_utc());
        }
    }
    for format in ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"] {
        if let Ok(zoneless) = NaiveDateTime::parse_from_str(text, format) {
            return Some(zoneless.and_utc());
        }
    }
    let day: NaiveDate = text.parse().ok()?;
    Some(day.and_time(NaiveTime::MIN).and_utc())
}

/// Passes `length` through, unless it is zero.
pub fn positive(length: Duration) -> Result<Duration> {
    ensure!(
        !length.is_zero(),
        "0 leaves no time at all; write a longer time, or leave it unset"
    );
    Ok(length)
}
