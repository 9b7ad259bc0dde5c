//! Dates as feeds write them. One that cannot be read is no date, and its item is kept.

use chrono::{DateTime, Month, NaiveDate, NaiveTime, TimeDelta, Utc};

use guard_base::values;

/// Minutes east of UTC. An unknown name is read as UTC.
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
        values::time(&text.replace('/', "-")).ok()
    } else {
        DateTime::parse_from_rfc2822(text)
            .ok()
            .map(|at| at.to_utc())
            .or_else(|| in_words(text))
    };
    // Generators write year 1 or 1970 for "unknown".
    date.filter(|at| at.timestamp() > 86_400)
}

/// A month's name, with its day, year, time and zone in any order and any weekday.
fn in_words(text: &str) -> Option<DateTime<Utc>> {
    let words = || text.split([' ', ',']).filter(|word| !word.is_empty());
    let number = |digits: &[usize]| {
        let mut numbers =
            words().filter(|word| digits.contains(&word.len()) && !word.starts_with(['+', '-']));
        numbers.find_map(|word| word.parse::<u32>().ok())
    };
    // The last, since Tuesday is `mar` in several languages.
    let month = words()
        .rev()
        .find_map(|word| word.get(..3)?.parse::<Month>().ok())?;
    let day = NaiveDate::from_ymd_opt(
        number(&[4])?.try_into().ok()?,
        month.number_from_month(),
        number(&[1, 2])?,
    )?;
    let half =
        words().find(|word| word.eq_ignore_ascii_case("am") || word.eq_ignore_ascii_case("pm"));
    let time = words().find_map(|word| {
        let clock = format!("{word}{}", half.unwrap_or_default());
        ["%T", "%R", "%I:%M:%S%p", "%I:%M%p"]
            .iter()
            .find_map(|format| NaiveTime::parse_from_str(&clock, format).ok())
    });
    let east = TimeDelta::minutes(words().find_map(zone).unwrap_or(0));
    day.and_time(time.unwrap_or_default())
        .and_utc()
        .checked_sub_signed(east)
}

fn zone(word: &str) -> Option<i64> {
    let offset = word
        .trim_start_matches("GMT")
        .trim_start_matches("UTC")
        .parse::<chrono::FixedOffset>()
        .ok();
    let named = || {
        ZONES
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word))
            .map(|(_, east)| *east)
    };
    offset
        .map(|offset| i64::from(offset.local_minus_utc() / 60))
        .or_else(named)
}
