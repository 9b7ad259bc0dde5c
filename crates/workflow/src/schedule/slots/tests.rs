//! Tests of the times at which crons fire.

use std::collections::BTreeSet;

use chrono::{DateTime, Datelike, NaiveDateTime, TimeDelta, Timelike, Utc};
use chrono_tz::Tz;

use super::{Schedule, Timetable};
use crate::schedule::cron::Cron;

const MINUTE: TimeDelta = TimeDelta::minutes(1);

fn at(time: &str) -> DateTime<Utc> {
    time.parse().unwrap()
}

fn schedule(cron: &str, zone: &str) -> Schedule {
    Schedule {
        cron: Cron::parse(cron).unwrap(),
        zone: zone.parse().unwrap(),
    }
}

fn next(cron: &str, zone: &str, from: &str, count: usize) -> Vec<String> {
    schedule(cron, zone)
        .after(at(from))
        .take(count)
        .map(|slot| slot.format("%m-%d %H:%M").to_string())
        .collect()
}

#[test]
fn a_step_runs_from_its_start_to_the_end_of_the_field() {
    let minutes = |cron| {
        Cron::parse(cron)
            .unwrap()
            .minute
            .values()
            .collect::<Vec<_>>()
    };
    assert_eq!(minutes("20/15 * * * *"), [20, 35, 50]);
    assert_eq!(minutes("*/90 * * * *"), [0]);
    assert_eq!(minutes(" 007,10-30/10  * * * * "), [7, 10, 20, 30]);
    assert_eq!(
        Cron::parse("0 0 * * mon/2")
            .unwrap()
            .weekday
            .values()
            .collect::<Vec<_>>(),
        [1, 3, 5]
    );
}

#[test]
fn with_both_day_fields_either_is_enough() {
    let schedule = schedule("0 10 1-7 * 1", "UTC");
    for slot in ["2026-07-02T10:00:00Z", "2026-06-15T10:00:00Z"] {
        assert_eq!(schedule.latest(at(slot)), Some(at(slot)));
    }
    assert_eq!(
        schedule.next(at("2026-06-15T10:00:00Z")),
        Some(at("2026-06-22T10:00:00Z"))
    );
}

#[test]
fn clock_changes_move_a_skipped_time_and_do_not_repeat_a_daily_one() {
    let york = "America/New_York";
    assert_eq!(
        next("30 2 * * *", york, "2026-03-07T00:00:00Z", 3),
        ["03-07 07:30", "03-08 07:00", "03-09 06:30"]
    );
    assert_eq!(
        next("30 1 * * *", york, "2026-11-01T00:00:00Z", 2),
        ["11-01 05:30", "11-02 06:30"]
    );
    assert_eq!(
        next("30 * * * *", york, "2026-11-01T05:00:00Z", 3),
        ["11-01 05:30", "11-01 06:30", "11-01 07:30"]
    );
    let hourly = Timetable(vec![schedule("30 * * * *", york)]);
    assert_eq!(
        hourly
            .expected(at("2026-11-01T05:00:00Z"), at("2026-11-01T08:00:00Z"))
            .len(),
        2
    );
}

#[test]
fn a_date_that_never_comes_has_no_slots_and_a_rare_one_is_found() {
    let now = at("2097-01-01T00:00:00Z");
    let never = schedule("0 0 30,31 2 *", "Asia/Tokyo");
    assert_eq!((never.next(now), never.latest(now)), (None, None));
    assert_eq!(
        schedule("0 0 29 2 *", "UTC").next(now),
        Some(at("2104-02-29T00:00:00Z"))
    );
    assert!(schedule("0 0 30 2 1", "UTC").next(now).is_some());
}

#[test]
fn no_more_than_one_run_in_five_minutes_is_expected() {
    let dense = Timetable(vec![
        schedule("* * * * *", "UTC"),
        schedule("*/2 * * * *", "UTC"),
    ]);
    assert_eq!(
        dense
            .expected(at("2026-05-01T00:00:00Z"), at("2026-05-01T01:00:00Z"))
            .len(),
        12
    );
}

/// A field's text with the values that it was made to mean, so that the parser is no part of the expectation.
fn random_field(
    random: &mut fastrand::Rng,
    first: u32,
    last: u32,
    stars_in_ten: u8,
) -> (String, BTreeSet<u32>) {
    if random.u8(..10) < stars_in_ten {
        return ("*".to_owned(), (first..=last).collect());
    }
    let mut items = Vec::new();
    let mut values = BTreeSet::new();
    for _ in 0..random.u8(1..4) {
        // Clocks change in the small hours.
        let start = if random.bool() {
            random.u32(first..=first + 3)
        } else {
            random.u32(first..=last)
        };
        let end = random.u32(start..=last);
        let step = random.u32(2..=last);
        let (item, start, end, step) = match random.u8(..7) {
            0 => (format!("{start}-{end}"), start, end, 1),
            1 => (format!("{start}-{end}/{step}"), start, end, step),
            2 => (format!("{start}/{step}"), start, last, step),
            3 => (format!("*/{step}"), first, last, step),
            _ => (format!("{start:02}"), start, start, 1),
        };
        items.push(item);
        values.extend((start..=end).filter(|value| (value - start) % step == 0));
    }
    (items.join(","), values)
}

/// Watches a wall clock one minute at a time.
fn watch_the_clock(
    fields: &[(String, BTreeSet<u32>); 5],
    zone: Tz,
    minutes: &[DateTime<Utc>],
) -> Vec<DateTime<Utc>> {
    let [minute, hour, day, month, weekday] = fields;
    let matches = |time: NaiveDateTime| {
        let days = [
            day.1.contains(&time.day()),
            weekday.1.contains(&time.weekday().num_days_from_sunday()),
        ];
        let day_matches = if day.0 == "*" || weekday.0 == "*" {
            days == [true; 2]
        } else {
            days != [false; 2]
        };
        day_matches
            && minute.1.contains(&time.minute())
            && hour.1.contains(&time.hour())
            && month.1.contains(&time.month())
    };
    let wall = |at: DateTime<Utc>| at.with_timezone(&zone).naive_local();
    let mut reached = wall(minutes[0] - MINUTE);
    let mut fires = |now: &DateTime<Utc>| {
        let mut due = hour.1.len() == 24 && matches(wall(*now));
        while reached < wall(*now) {
            reached += MINUTE;
            due |= matches(reached);
        }
        due
    };
    minutes.iter().copied().filter(|now| fires(now)).collect()
}

#[test]
fn slots_agree_with_a_minute_by_minute_reading_across_clock_changes() {
    let changes = [
        ("America/Los_Angeles", ["2026-03-08", "2026-11-01"]),
        ("Europe/Berlin", ["2026-03-29", "2026-10-25"]),
        ("Australia/Lord_Howe", ["2026-04-05", "2026-10-04"]),
        ("America/Santiago", ["2026-04-05", "2026-09-06"]),
        ("America/Nuuk", ["2026-03-29", "2026-10-25"]),
        ("Asia/Kathmandu", ["2028-02-29", "2026-12-31"]),
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut compared = 0;
    for (zone, date) in changes
        .iter()
        .flat_map(|(zone, dates)| dates.map(|date| (zone, date)))
    {
        let start = at(&format!("{date}T00:00:00Z")) - TimeDelta::days(1);
        let minutes: Vec<_> = (0..3 * 1440)
            .map(|number| start + MINUTE * number)
            .collect();
        for _ in 0..25 {
            let fields = [(0, 59, 1), (0, 23, 2), (1, 31, 7), (1, 12, 9), (0, 6, 7)]
                .map(|(first, last, stars)| random_field(&mut random, first, last, stars));
            let cron = fields.each_ref().map(|field| field.0.as_str()).join(" ");
            let schedule = schedule(&cron, zone);
            let expected = watch_the_clock(&fields, schedule.zone, &minutes);
            let slots: Vec<_> = schedule
                .between(start - MINUTE, *minutes.last().unwrap())
                .collect();
            assert_eq!(slots, expected, "{cron} in {zone} around {date}");
            for probe in random.choose_multiple(&minutes, 8) {
                let latest = schedule.latest(*probe).filter(|slot| *slot >= start);
                assert_eq!(
                    latest.as_ref(),
                    expected.iter().rfind(|slot| *slot <= probe),
                    "{cron} in {zone} at {probe}"
                );
            }
            compared += expected.len();
        }
    }
    assert!(compared > 10_000, "{compared}");
}

#[test]
fn mangled_crons_never_panic_or_hang() {
    let mut random = fastrand::Rng::with_seed(5);
    let pieces = [
        "*",
        "/",
        "-",
        ",",
        " ",
        "0",
        "31",
        "99999999999",
        "FEB",
        "é",
        "4294967295",
    ];
    let mut accepted = 0;
    for _ in 0..3000 {
        let mut cron = "5,20/15 1-4 30 2 *".to_owned();
        for _ in 0..random.u8(1..3) {
            cron.insert_str(
                cron.floor_char_boundary(random.usize(..=cron.len())),
                random.choice(pieces).unwrap(),
            );
        }
        if let Ok(cron) = Cron::parse(&cron) {
            let fires = cron.ever_fires();
            assert_eq!(
                Schedule {
                    cron,
                    zone: Tz::UTC
                }
                .next(at("2026-01-01T00:00:00Z"))
                .is_some(),
                fires
            );
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}
