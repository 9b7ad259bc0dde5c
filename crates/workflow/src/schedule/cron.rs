//! GitHub's cron dialect, which is narrower than what cron libraries accept.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use chrono::{Datelike, NaiveDate, NaiveTime};

use guard_base::text::{counted, cut};

const LONGEST: usize = 1000;
const LEAP_YEAR: i32 = 2024;

#[derive(Debug, PartialEq, Eq)]
pub struct CronUnit {
    pub name: &'static str,
    pub first: u32,
    pub last: u32,
    names: &'static [&'static str],
}

const MINUTE: CronUnit = CronUnit {
    name: "minute",
    first: 0,
    last: 59,
    names: &[],
};
const HOUR: CronUnit = CronUnit {
    name: "hour",
    first: 0,
    last: 23,
    names: &[],
};
const DAY: CronUnit = CronUnit {
    name: "day of the month",
    first: 1,
    last: 31,
    names: &[],
};
const MONTH: CronUnit = CronUnit {
    name: "month",
    first: 1,
    last: 12,
    names: &[
        "JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC",
    ],
};
const WEEKDAY: CronUnit = CronUnit {
    name: "weekday",
    first: 0,
    last: 6,
    names: &["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"],
};

impl CronUnit {
    fn value(&self, text: &str) -> Result<u32> {
        let named = self
            .names
            .iter()
            .zip(self.first..)
            .find(|(name, _)| name.eq_ignore_ascii_case(text));
        let value = named.map(|(_, value)| value).or_else(|| number(text));
        value
            .filter(|value| (self.first..=self.last).contains(value))
            .with_context(|| {
                let names = match self.names {
                    [first, .., last] => format!(" or {first} to {last}"),
                    _ => String::new(),
                };
                let found = if text.is_empty() {
                    "is missing a value".to_owned()
                } else {
                    format!("cannot be `{text}`")
                };
                format!(
                    "the {} {found}; GitHub takes {} to {}{names}",
                    self.name, self.first, self.last
                )
            })
    }

    /// One item of a list: `*`, `5` or `1-5`, each with an optional `/step`.
    fn item(&self, text: &str) -> Result<impl Iterator<Item = u32>> {
        let (range, step) = text
            .split_once('/')
            .map_or((text, None), |(range, step)| (range, Some(step)));
        let (start, end) = match range.split_once('-') {
            _ if range == "*" => (self.first, self.last),
            Some((start, end)) => (self.value(start)?, self.value(end)?),
            None if step.is_some() => (self.value(range)?, self.last),
            None => (self.value(range)?, self.value(range)?),
        };
        ensure!(
            start <= end,
            "the {} range `{range}` runs backwards; GitHub needs two ranges for that",
            self.name
        );
        // GitHub's editor marks a step beyond the field's end, but its scheduler takes one.
        let step = step.map_or(Some(1), number).filter(|step| *step > 0);
        let step =
            step.with_context(|| format!("the step in `{text}` must be a whole number from 1 up"))?;
        Ok((start..=end).step_by(step as usize))
    }
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub unit: &'static CronUnit,
    pub text: String,
    bits: u64,
}

impl Field {
    fn parse(unit: &'static CronUnit, text: &str) -> Result<Self> {
        let mut bits = 0;
        for item in text.split(',') {
            bits = unit.item(item)?.fold(bits, |bits, value| bits | 1 << value);
        }
        Ok(Self {
            unit,
            text: text.to_owned(),
            bits,
        })
    }

    pub fn has(&self, value: u32) -> bool {
        self.bits
            .checked_shr(value)
            .is_some_and(|bits| bits & 1 == 1)
    }

    pub fn values(&self) -> impl Iterator<Item = u32> {
        (self.unit.first..=self.unit.last).filter(|value| self.has(*value))
    }

    pub fn is_full(&self) -> bool {
        self.bits.count_ones() > self.unit.last - self.unit.first
    }

    fn is_star(&self) -> bool {
        matches!(self.text.as_str(), "*" | "*/1")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cron {
    pub minute: Field,
    pub hour: Field,
    pub day: Field,
    pub month: Field,
    pub weekday: Field,
}

impl Cron {
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(
            text.len() <= LONGEST,
            "it is over {LONGEST} characters long; use ranges, or several crons"
        );
        let fields: Vec<&str> = text.split_ascii_whitespace().collect();
        match fields[..] {
            [minute, hour, day, month, weekday] => Ok(Self {
                minute: Field::parse(&MINUTE, minute)?,
                hour: Field::parse(&HOUR, hour)?,
                day: Field::parse(&DAY, day)?,
                month: Field::parse(&MONTH, month)?,
                weekday: Field::parse(&WEEKDAY, weekday)?,
            }),
            _ if text.contains("${{") => bail!("GitHub does not evaluate expressions in a cron"),
            [word] if word.starts_with(['@', '$']) => {
                bail!("GitHub has no shorthand such as `{}`", cut(word, 40))
            }
            _ => bail!(
                "it has {}, and GitHub takes five: minute, hour, day of the month, month and weekday",
                counted(fields.len(), "field")
            ),
        }
    }

    /// The same days at other times.
    pub fn with_time(&self, minute: &str, hour: &str) -> Option<Self> {
        Some(Self {
            minute: Field::parse(&MINUTE, minute).ok()?,
            hour: Field::parse(&HOUR, hour).ok()?,
            ..self.clone()
        })
    }

    /// However the two are written.
    pub fn fires_like(&self, other: &Self) -> bool {
        let times = |cron: &Self| {
            (
                cron.fields().map(|field| field.bits),
                cron.takes_either_day(),
            )
        };
        times(self) == times(other)
    }

    pub fn fields(&self) -> [&Field; 5] {
        [
            &self.minute,
            &self.hour,
            &self.day,
            &self.month,
            &self.weekday,
        ]
    }

    /// Both day fields are set, so that a date needs to match only one of them.
    pub fn takes_either_day(&self) -> bool {
        !self.day.is_star() && !self.weekday.is_star()
    }

    pub fn fires_on(&self, date: NaiveDate) -> bool {
        let (day, weekday) = (
            self.day.has(date.day()),
            self.weekday.has(date.weekday().num_days_from_sunday()),
        );
        self.month.has(date.month())
            && if self.takes_either_day() {
                day || weekday
            } else {
                day && weekday
            }
    }

    /// False for dates that no year has, such as 30 February.
    pub fn ever_fires(&self) -> bool {
        let exists = |month| {
            self.day
                .values()
                .any(|day| NaiveDate::from_ymd_opt(LEAP_YEAR, month, day).is_some())
        };
        self.takes_either_day() || self.month.values().any(exists)
    }

    /// The times of day, in order.
    pub fn times(&self) -> impl Iterator<Item = NaiveTime> {
        let within = |hour| {
            self.minute
                .values()
                .filter_map(move |minute| NaiveTime::from_hms_opt(hour, minute, 0))
        };
        self.hour.values().flat_map(within)
    }
}

impl fmt::Display for Cron {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.fields().map(|field| field.text.as_str()).join(" "))
    }
}
