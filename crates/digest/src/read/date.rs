//! Parses dates in the many ways that feeds write them. An item whose date cannot be read is kept, as undated.

use chrono::{DateTime, Month, NaiveDate, NaiveTime, TimeDelta, Utc};

use guard_base::values;

/// Each zone's offset, in minutes east of UTC. An unknown name is read as UTC.
const ZONES: [(&str, i64); 17] = [
    ("EST", -300),
    ("EDT", -240),
    ("CST", -360),
    ("CDT", -300),
    ("MST", -420),
    ("MDT", -360),
    ("PST", -480),
    ("PDT", -420),
    ("BST", 60),
    ("CET", 60),
    ("CEST", 120),
    ("EET", 120),
    ("EEST", 180),
    ("JST", 540),
    ("KST", 540),
    ("AEST", 600),
    ("AEDT", 660),
];

pub fn parse(text: &str) -> Option<DateTime<Utc>> {
    let text = text.trim();
    let starts_with_year = text
        .get(..4)
        .is_some_and(|year| year.bytes().all(|byte| byte.is_ascii_digit()));
    let date = if starts_with_year {
        // This reads ISO 8601, in its usual spellings.
        values::time(&text.replace('/', "-")).ok()
    } else if let Ok(date) = DateTime::parse_from_rfc2822(text) {
        Some(date.to_utc())
    } else {
        in_words(text)
    };
    // Generators write year 1 or 1970 for "unknown". All of 1 January 1970 goes, to allow for time zones.
    date.filter(|at| at.timestamp() > 86_400)
}

/// Reads a date that has a month's name, as in `3 May 2026 10:00 GMT` or `May 3, 2026`. A weekday is ignored.
fn in_words(text: &str) -> Option<DateTime<Utc>> {
    let words = || text.split([' ', ',']).filter(|word| !word.is_empty());
    let first_number_with_digits = |lengths: &[usize]| {
        let mut numbers =
            words().filter(|word| lengths.contains(&word.len()) && !word.starts_with(['+', '-']));
        numbers.find_map(|word| word.parse::<u32>().ok())
    };
    // The last word that begins like a month's name is taken, since `mar` is also Tuesday in several languages.
    let month = words()
        .rev()
        .find_map(|word| word.get(..3)?.parse::<Month>().ok())?;
    let year = first_number_with_digits(&[4])?.try_into().ok()?;
    let day_of_month = first_number_with_digits(&[1, 2])?;
    let day = NaiveDate::from_ymd_opt(year, month.number_from_month(), day_of_month)?;
    let am_or_pm =
        words().find(|word| word.eq_ignore_ascii_case("am") || word.eq_ignore_ascii_case("pm"));
    let time = words().find_map(|word| {
        let clock = format!("{word}{}", am_or_pm.unwrap_or_default());
        ["%T", "%R", "%I:%M:%S%p", "%I:%M%p"]
            .iter()
            .find_map(|format| NaiveTime::parse_from_str(&clock, format).ok())
    });
    let east = TimeDelta::minutes(words().find_map(zone).unwrap_or(0));
    day.and_time(time.unwrap_or_default())
        .and_utc()
        .checked_sub_signed(east)
}

/// Reads an offset such as `GMT+09:00`, or a zone's name, as minutes east of UTC.
fn zone(word: &str) -> Option<i64> {
    let offset = word.trim_start_matches("GMT").trim_start_matches("UTC");
    if let Ok(offset) = offset.parse::<chrono::FixedOffset>() {
        return Some(i64::from(offset.local_minus_utc() / 60));
    }
    ZONES
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(word))
        .map(|(_, east)| *east)
}
