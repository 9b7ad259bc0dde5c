//! Tests what one listener is told over a sequence of runs.

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use super::News::{Changed, Eased, Recovered, Reminder, Started, Worse};
use super::{IncidentState, News, decide};
use crate::incident::result::RunResult;
use crate::record::outcome::Outcome;
use crate::record::outcome::Outcome::{Deferred, Degraded, Failed, Ok, Skipped};

/// The time that many hours after a fixed midnight.
fn hour(hours: i64) -> DateTime<Utc> {
    let midnight: DateTime<Utc> = "2026-08-01T00:00:00Z".parse().unwrap();
    midnight + TimeDelta::hours(hours)
}

/// An empty `cause` stands for none.
fn result(outcome: Outcome, cause: &str) -> RunResult {
    let cause = match cause {
        "" => None,
        name => Some(serde_json::from_value(name.into()).unwrap()),
    };
    RunResult {
        outcome,
        cause,
        slot: None,
        retry_at: None,
        evidence: Default::default(),
    }
}

/// Takes in one run, and gives what chat is told of it. `quiet_hours` is `alert_after`.
fn step(
    memory: &mut IncidentState,
    now: DateTime<Utc>,
    outcome: Outcome,
    cause: &str,
    quiet_hours: u64,
) -> Option<News> {
    let run = result(outcome, cause);
    let listeners = BTreeSet::from(["chat".to_owned()]);
    let decision = decide(
        memory,
        &run,
        &listeners,
        Duration::from_secs(quiet_hours * 3600),
        now,
    );
    *memory = decision.state;
    let news = *decision.news.get("chat")?;
    memory.record("chat", news, now);
    Some(news)
}

/// Each of `runs` has its hour, outcome and cause, and the news that it must bring.
fn expect(quiet_hours: u64, runs: &[(i64, Outcome, &str, Option<News>)]) {
    let mut memory = IncidentState::default();
    for (hours, outcome, cause, news) in runs {
        assert_eq!(
            step(&mut memory, hour(*hours), *outcome, cause, quiet_hours),
            *news,
            "at hour {hours}"
        );
    }
}

#[test]
fn people_hear_of_a_start_a_change_a_worsening_and_a_recovery() {
    let runs = [
        (0, Ok, "", None),
        (1, Degraded, "overloaded", Some(Started)),
        (2, Degraded, "notice", Some(Changed)),
        (3, Degraded, "overloaded", None),
        (4, Failed, "overloaded", Some(Worse)),
        (5, Degraded, "notice", None),
        (6, Failed, "notice", None),
        (7, Skipped, "", None),
        (32, Failed, "notice", Some(Reminder)),
        (33, Ok, "model_gone", Some(Eased)),
        (99, Ok, "model_gone", None),
        (100, Deferred, "daily_quota", Some(Worse)),
        (101, Ok, "", Some(Recovered)),
        (102, Ok, "", None),
    ];
    expect(0, &runs);
}

#[test]
fn reminders_grow_further_apart_though_the_start_drifts() {
    let mut memory = IncidentState::default();
    let is_told =
        |day: &i64| step(&mut memory, hour(day * 24 - day % 2 * 3), Failed, "exit", 0).is_some();
    assert_eq!(
        Vec::from_iter((0..30).filter(is_told)),
        [0, 1, 3, 7, 14, 21, 28]
    );
}

#[test]
fn a_change_is_told_only_if_it_asks_something_else_of_a_person() {
    let runs = [
        (0, Deferred, "daily_quota", Some(Started)),
        (1, Deferred, "rate_limited", None),
        (2, Failed, "overloaded", None),
        (3, Failed, "auth", Some(Worse)),
        (4, Failed, "exit", Some(Changed)),
    ];
    expect(0, &runs);
}

#[test]
fn alert_after_hides_a_short_trouble_and_its_recovery_but_no_failure() {
    let runs = [
        (0, Ok, "", None),
        (11, Deferred, "daily_quota", None),
        (12, Ok, "", None),
        (23, Degraded, "notice", None),
        (24, Degraded, "notice", Some(Started)),
        (25, Ok, "", Some(Recovered)),
        (26, Failed, "exit", Some(Started)),
    ];
    expect(12, &runs);
}

#[test]
fn a_notice_that_comes_and_goes_is_told_at_most_weekly() {
    let runs = [
        (0, Ok, "model_gone", Some(Started)),
        (24, Ok, "", None),
        (48, Ok, "model_gone", None),
        (200, Ok, "model_gone", Some(Started)),
        (201, Ok, "auth", Some(Changed)),
    ];
    expect(0, &runs);
}

#[test]
fn in_any_sequence_of_runs_trouble_has_been_told_within_a_week() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut memory = IncidentState::default();
        let mut now = hour(0);
        let mut last_told = None;
        for _ in 0..200 {
            now += TimeDelta::minutes(random.i64(1..900));
            let outcome = random
                .choice([Ok, Degraded, Deferred, Failed, Failed, Failed, Failed])
                .unwrap();
            let cause = if outcome == Ok {
                ""
            } else {
                random.choice(["exit", "timeout"]).unwrap()
            };
            let news = step(&mut memory, now, outcome, cause, 0);
            if outcome == Ok {
                assert_eq!(news, last_told.take().map(|_| Recovered), "seed {seed}");
            } else {
                if news.is_some() {
                    last_told = Some(now);
                }
                assert!(now - last_told.unwrap() < TimeDelta::days(7), "seed {seed}");
            }
        }
    }
}
