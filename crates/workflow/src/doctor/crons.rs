//! Crons that are invalid, never fire, or mean something other than they seem to.

use chrono::{DateTime, Days, MappedLocalTime, NaiveDate, TimeZone, Utc};
use itertools::Itertools;

use guard_base::text::cut;

use super::problem::Problem;
use super::problem::Severity::{Advice, Error, Warning};
use crate::schedule::cron::{Cron, Field};
use crate::schedule::slots::{SHORTEST_INTERVAL, Schedule};
use crate::schedule::workflow::{CronEntry, ILL_FORMED, Workflow};
use crate::schedule::yaml::Place;

const SHORTHANDS: [(&str, &str); 7] = [
    ("hourly", "17 * * * *"),
    ("daily", "17 0 * * *"),
    ("midnight", "17 0 * * *"),
    ("weekly", "17 0 * * 0"),
    ("monthly", "17 0 1 * *"),
    ("yearly", "17 0 1 1 *"),
    ("annually", "17 0 1 1 *"),
];

pub fn check(entry: &CronEntry, workflow: &Workflow, at: DateTime<Utc>) -> Vec<(Place, Problem)> {
    let on_cron = match entry.schedule() {
        Ok(schedule) if !schedule.cron.ever_fires() => vec![never_fires(&schedule.cron)],
        Ok(schedule) => {
            let cron = &schedule.cron;
            let checks = [
                either_day(cron),
                too_frequent(cron),
                short_months(cron),
                clock_change(&schedule, at),
            ];
            let steps = cron.fields().map(uneven_step);
            checks
                .into_iter()
                .chain(steps)
                .chain([duplicate(entry, &schedule, workflow)])
                .flatten()
                .collect()
        }
        Err(_) => invalid(entry).into_iter().collect(),
    };
    let on_zone = entry.zone().err().map(|error| {
        let fix = "Name a zone of the IANA database, or remove `timezone` for UTC.";
        (
            entry.place.join("timezone"),
            Problem::new(Error, "invalid_timezone", format!("{error}."), fix),
        )
    });
    on_cron
        .into_iter()
        .map(|problem| (cron_place(entry), problem))
        .chain(on_zone)
        .collect()
}

pub fn cron_place(entry: &CronEntry) -> Place {
    entry.place.join("cron")
}

fn invalid(entry: &CronEntry) -> Option<Problem> {
    if !entry.well_formed {
        let example = repair(&entry.cron).map_or("26 21 * * *".to_owned(), |cron| cron.to_string());
        let fix = format!("Write `- cron: \"{example}\"` under `on.schedule`.");
        return Some(Problem::new(
            Error,
            "invalid_cron",
            format!("{ILL_FORMED}."),
            fix,
        ));
    }
    let error = Cron::parse(&entry.cron).err()?;
    let message = format!(
        "GitHub refuses the cron `{}`: {error}.",
        cut(&entry.cron, 80)
    );
    let fix = "Write five fields of numbers, `*`, `,`, `-` and `/`, such as `26 21 * * *`.";
    Some(Problem::new(Error, "invalid_cron", message, fix).or_write(repair(&entry.cron)))
}

/// What a cron from another scheduler's dialect would be in GitHub's.
/// A sixth field is seconds in some dialects and the year in others, so nothing is proposed for it.
pub fn repair(text: &str) -> Option<Cron> {
    let lower = text.trim().to_lowercase().replace('?', "*");
    let shorthand = SHORTHANDS
        .iter()
        .find(|(name, _)| lower.rsplit(['@', '-']).next() == Some(name));
    let mut fields: Vec<&str> = shorthand
        .map_or(&*lower, |(_, cron)| cron)
        .split_whitespace()
        .collect();
    let sunday_as_zero = |item: &str| match item.strip_suffix("-7") {
        _ if item == "7" => "0".to_owned(),
        Some(start) => format!("{start}-6,0"),
        None => item.to_owned(),
    };
    let weekday = fields.pop()?.split(',').map(sunday_as_zero).join(",");
    Cron::parse(&format!("{} {weekday}", fields.join(" ")).to_uppercase()).ok()
}

fn never_fires(cron: &Cron) -> Problem {
    let message = format!("`{cron}` never fires: no year has such a date.");
    Problem::new(
        Error,
        "never_fires",
        message,
        "Pick a day that the month has, or remove the cron.",
    )
}

fn either_day(cron: &Cron) -> Option<Problem> {
    let (day, weekday) = (&cron.day.text, &cron.weekday.text);
    let doubt = if day.contains('*') || weekday.contains('*') {
        " For a field with `*`, this is unconfirmed."
    } else {
        ""
    };
    let message = format!(
        "`{cron}` fires on days `{day}` of the month and also on every weekday `{weekday}`: either is enough.{doubt}"
    );
    let fix = "Set one of the two fields to `*`, and test the other in the job's first step.";
    cron.takes_either_day()
        .then(|| Problem::new(Warning, "either_day", message, fix))
}

fn too_frequent(cron: &Cron) -> Option<Problem> {
    if cron
        .times()
        .zip(cron.times().skip(1))
        .all(|(earlier, later)| later - earlier >= SHORTEST_INTERVAL)
    {
        return None;
    }
    let (meaning, minute) = match cron.minute.is_full() && !cron.hour.is_full() {
        true => ("fires in every minute of its hours, not once in each", "17"),
        false => (
            "asks for runs under five minutes apart, and GitHub starts one in five minutes at most",
            "2/5",
        ),
    };
    let problem = Problem::new(
        Warning,
        "too_frequent",
        format!("`{cron}` {meaning}."),
        "Space the minutes out.",
    );
    Some(problem.or_write(cron.with_time(minute, &cron.hour.text)))
}

/// A step counts from the start of each hour, day, month or week, not from the last run.
fn uneven_step(field: &Field) -> Option<Problem> {
    let (unit, text) = (field.unit, &field.text);
    let (start, step) = text
        .split_once('/')
        .filter(|_| !text.contains([',', '-']))?;
    let (step, length) = (step.parse::<u32>().ok()?, unit.last - unit.first + 1);
    let from_first_round = start == "*" || field.values().next()? - unit.first < step;
    if length.is_multiple_of(step) || !from_first_round {
        return None;
    }
    let values: Vec<String> = field.values().map(|value| value.to_string()).collect();
    let message = format!(
        "`{text}` as the {} does not mean every {step}: it matches {} and then starts over.",
        unit.name,
        values.join(", ")
    );
    let fix = format!(
        "If that is what you want, write `{}`; otherwise list the values that you need.",
        values.join(",")
    );
    Some(Problem::new(
        if step > length { Warning } else { Advice },
        "uneven_step",
        message,
        fix,
    ))
}

fn short_months(cron: &Cron) -> Option<Problem> {
    const COMMON_YEAR: i32 = 2025;
    let first = cron
        .day
        .values()
        .next()
        .filter(|_| !cron.takes_either_day())?;
    cron.month
        .values()
        .find(|month| NaiveDate::from_ymd_opt(COMMON_YEAR, *month, first).is_none())?;
    let message = format!("`{cron}` does not fire in a month that has no day {first}.");
    Some(Problem::new(
        Advice,
        "short_months",
        message,
        "Use day 28, or day 1 of the next month.",
    ))
}

fn clock_change(schedule: &Schedule, at: DateTime<Utc>) -> Option<Problem> {
    let Schedule { cron, zone } = schedule;
    let offset = |date: NaiveDate| {
        date.and_hms_opt(12, 0, 0)
            .map(|noon| zone.from_utc_datetime(&noon).naive_local() - noon)
    };
    let near_change =
        |date: &NaiveDate| offset(*date - Days::new(1)) != offset(*date + Days::new(1));
    let dates = at
        .date_naive()
        .iter_days()
        .take(366)
        .filter(|_| !cron.hour.is_full());
    let dates = dates.filter(|date| near_change(date) && cron.fires_on(*date));
    let mut times = dates.flat_map(|date| cron.times().map(move |time| date.and_time(time)));
    let (local, effect) = times.find_map(|local| match zone.from_local_datetime(&local) {
        MappedLocalTime::Single(_) => None,
        MappedLocalTime::Ambiguous(..) => Some((local, "comes twice, and may start two runs")),
        MappedLocalTime::None => Some((
            local,
            "does not exist, so the run moves to the end of the gap",
        )),
    })?;
    let message = format!(
        "Clocks change in {zone}: {} {effect}.",
        local.format("%H:%M on %Y-%m-%d")
    );
    Some(Problem::new(
        Advice,
        "clock_change",
        message,
        "Pick an hour that the change leaves alone, or use UTC.",
    ))
}

fn duplicate(entry: &CronEntry, schedule: &Schedule, workflow: &Workflow) -> Option<Problem> {
    let mut earlier = workflow
        .schedules
        .iter()
        .take_while(|other| other.place != entry.place);
    earlier.find(|other| other.schedule().is_ok_and(|other| other == *schedule))?;
    Some(Problem::new(
        Advice,
        "duplicate_cron",
        format!("`{}` is listed twice.", schedule.cron),
        "Remove one.",
    ))
}
