//! Tests of a run's slot, its drift and the slots missed before it.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use guard_wire::reset::Reset::{Continuous, MidnightPacific, MidnightUtc};

use super::{Timing, TimingInput};
use crate::drift::wording::lines;
use crate::file::workflow::Workflow;

fn at(time: &str) -> DateTime<Utc> {
    time.parse().unwrap()
}

/// Each cron may be followed by `@ZONE`.
fn file(crons: &[&str]) -> String {
    let entry = |cron: &&str| {
        format!(
            "    - cron: '{}'\n",
            cron.replace('@', "'\n      timezone: '")
        )
    };
    let entries: String = crons.iter().map(entry).collect();
    format!("name: News\non:\n  schedule:\n{entries}jobs:\n  digest:\n    timeout-minutes: 30\n")
}

fn timing_among(crons: &[&str], cron: &str, created: &str, previous: Option<&str>) -> Timing {
    let workflow = Workflow::parse(&file(crons)).unwrap();
    let created_at = at(created);
    let previous = previous.map(at);
    Timing::of(TimingInput {
        created_at,
        scheduled: true,
        cron: Some(cron),
        workflow: Some(&workflow),
        job: None,
        previous,
    })
}

fn timing(cron: &str, created: &str, previous: Option<&str>) -> Timing {
    timing_among(&[cron], cron, created, previous)
}

fn seconds(timing: &Timing) -> Option<u64> {
    timing.drift.map(|drift| drift.as_secs())
}

fn noted(timing: &Timing, words: &str) -> bool {
    timing.notes.iter().any(|note| note.contains(words))
}

#[test]
fn drift_runs_from_the_latest_slot_and_is_never_early() {
    for (created, slot, drift) in [
        ("2026-07-31T22:31:00Z", "2026-07-31T21:26:00Z", 3900),
        ("2026-07-31T21:26:00Z", "2026-07-31T21:26:00Z", 0),
        ("2026-08-01T02:26:00Z", "2026-07-31T21:26:00Z", 5 * 3600),
        (
            "2026-08-01T09:27:00Z",
            "2026-07-31T21:26:00Z",
            12 * 3600 + 60,
        ),
    ] {
        let timing = timing("26 21 * * *", created, None);
        assert_eq!(
            (timing.slot, seconds(&timing), &timing.notes),
            (Some(at(slot)), Some(drift), &vec![])
        );
    }
}

#[test]
fn crossing_follows_pacific_daylight_saving() {
    let crossed = |cron, created| timing(cron, created, None).crossed_reset(MidnightPacific);
    assert_eq!(crossed("26 21 * * *", "2026-07-31T22:31:00Z"), Some(false));
    assert_eq!(crossed("41 6 * * *", "2026-10-31T07:20:00Z"), Some(true));
    assert_eq!(crossed("41 6 * * *", "2026-11-02T07:20:00Z"), Some(false));
    assert_eq!(
        timing("41 23 * * *", "2026-11-02T00:20:00Z", None).crossed_reset(MidnightUtc),
        Some(true)
    );
    assert_eq!(Timing::default().crossed_reset(MidnightPacific), None);
}

#[test]
fn slots_without_a_run_are_counted() {
    let missed = |cron, created, previous| timing(cron, created, Some(previous)).missed_slots;
    assert_eq!(
        missed(
            "0 0,8,16 * * *",
            "2026-05-02T08:55:00Z",
            "2026-05-01T16:05:00Z"
        ),
        Some(1)
    );
    assert_eq!(
        missed("0 * * * *", "2026-05-01T15:59:00Z", "2026-05-01T10:10:00Z"),
        Some(4)
    );
    assert_eq!(
        missed(
            "0 9 * * 1-5",
            "2026-05-04T14:00:00Z",
            "2026-05-01T09:10:00Z"
        ),
        Some(0)
    );
    assert_eq!(
        missed("* * * * *", "2026-05-01T10:06:00Z", "2026-05-01T10:00:00Z"),
        Some(0)
    );
    assert_eq!(
        missed(
            "*/5 * * * *",
            "2026-05-01T10:11:00Z",
            "2026-05-01T10:01:00Z"
        ),
        Some(1)
    );
    assert!(noted(
        &timing("0 * * * *", "2026-05-01T15:59:00Z", None),
        "may be later than it seems"
    ));
}

#[test]
fn among_several_crons_the_event_picks_the_slot_and_the_zone() {
    let crons = ["10 6 * * *", "10 16 * * *@Asia/Tokyo"];
    let first = timing_among(
        &crons,
        "10  6 * * *",
        "2026-05-02T07:30:00Z",
        Some("2026-05-01T08:00:00Z"),
    );
    assert_eq!(
        (seconds(&first), first.missed_slots, first.zone),
        (Some(4800), Some(0), Some(Tz::UTC))
    );
    let second = timing_among(
        &crons,
        "10 16 * * *",
        "2026-05-02T08:10:00Z",
        Some("2026-05-02T07:30:00Z"),
    );
    assert_eq!(
        (seconds(&second), second.missed_slots, second.zone),
        (Some(3600), Some(0), Some(Tz::Asia__Tokyo))
    );
    let twice = timing_among(
        &["10 6 * * *", "10 6 * * *@Asia/Tokyo"],
        "10 6 * * *",
        "2026-05-02T21:20:00Z",
        None,
    );
    assert!(seconds(&twice) == Some(600) && noted(&twice, "several time zones"));
}

#[test]
fn a_cron_that_left_the_file_still_gives_the_drift() {
    let timing = timing_among(
        &["5 3 * * *"],
        "26 21 * * *",
        "2026-07-31T22:31:00Z",
        Some("2026-07-20T22:00:00Z"),
    );
    assert_eq!((seconds(&timing), timing.missed_slots), (Some(3900), None));
    assert!(noted(&timing, "no longer has the cron `26 21 * * *`"));
}

#[test]
fn only_drift_counts_as_the_cause_of_a_shared_quota_day() {
    let shares = |cron, created, previous| {
        timing(cron, created, Some(previous)).shares_quota_day(MidnightPacific)
    };
    assert!(shares(
        "41 6 * * *",
        "2026-07-02T06:50:00Z",
        "2026-07-01T07:20:00Z"
    ));
    assert!(!shares(
        "41 6 * * *",
        "2026-07-02T07:25:00Z",
        "2026-07-01T07:20:00Z"
    ));
    assert!(!shares(
        "41 9,15 * * *",
        "2026-07-02T16:00:00Z",
        "2026-07-02T10:00:00Z"
    ));
}

#[test]
fn a_quota_with_no_reset_has_no_crossing_to_tell() {
    let late = timing(
        "41 6 * * *",
        "2026-07-04T07:20:00Z",
        Some("2026-07-01T06:50:00Z"),
    );
    assert_eq!(
        [MidnightPacific, Continuous].map(|reset| lines(&late, reset, Tz::UTC).len()),
        [3, 2]
    );
}
