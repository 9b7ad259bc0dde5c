//! The crons that a workflow names in `backup_crons`, and those that it could.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use chrono::{DateTime, Datelike, TimeDelta, Timelike, Utc};
use itertools::Itertools;

use guard_base::text::cut;
use guard_wire::reset::Reset;

use super::problem::Problem;
use super::problem::Severity::{Error, Warning};
use crate::schedule::cron::Cron;
use crate::schedule::lines::BackupLines;
use crate::schedule::workflow::{CronEntry, GuardStep, Workflow};
use crate::schedule::yaml;
use crate::schedule::yaml::Place;

pub const INPUT: &str = "backup_crons";
/// Between a backup and the slots on either side, since any of their runs may start this late.
const ROOM: TimeDelta = TimeDelta::hours(3);
/// Midnight Pacific is 07:00 UTC in summer, and this in winter.
const PACIFIC_RESET_HOUR: u32 = 8;

/// None if an expression gives them.
fn named(guard: &GuardStep) -> BackupLines {
    BackupLines::parse(
        guard
            .input(INPUT)
            .filter(|text| !text.contains("${{"))
            .unwrap_or_default(),
    )
}

pub fn backup_entries(workflow: &Workflow) -> Vec<&CronEntry> {
    let lines = BackupLines::named_in(workflow);
    workflow
        .schedules
        .iter()
        .filter(|entry| lines.has(&entry.cron))
        .collect()
}

pub fn slot_entries(workflow: &Workflow) -> Vec<&CronEntry> {
    let backups = backup_entries(workflow);
    workflow
        .schedules
        .iter()
        .filter(|entry| backups.iter().all(|backup| backup.place != entry.place))
        .collect()
}

pub fn check(workflow: &Workflow) -> Vec<(Place, Problem)> {
    let mut problems = Vec::new();
    // A called workflow runs on its caller's crons.
    let is_called = workflow.has_trigger("workflow_call");
    for (_, guard) in workflow.guards().filter(|_| !is_called) {
        for line in named(guard).strays(workflow).map(|line| cut(line, 80)) {
            let message = format!(
                "The backup line `{line}` is not among the workflow's crons, so it starts no run."
            );
            let fix = match Cron::parse(&line) {
                Ok(_) => format!(
                    "Add `- cron: \"{line}\"` under `on.schedule`, or copy the line that is there."
                ),
                Err(_) => {
                    format!("Copy each cron from `on.schedule` to a line of its own in `{INPUT}`.")
                }
            };
            problems.push((
                guard.place.join("with").join(INPUT),
                Problem::new(Warning, "unknown_backup", message, fix),
            ));
        }
    }
    if let Some(entry) = backup_entries(workflow).first() {
        if slot_entries(workflow).is_empty() {
            let message = "Every cron is a backup line, so there is no slot to make up.";
            let fix = format!("Take the job's own cron out of `{INPUT}`.");
            problems.push((
                entry.place.clone(),
                Problem::new(Error, "only_backups", message, fix),
            ));
        }
        problems.extend(cancelling(workflow).map(|place| {
            let message = "A backup run can cancel a late run that is still working.";
            (
                place,
                Problem::new(
                    Warning,
                    "backup_cancels",
                    message,
                    "Set `cancel-in-progress: false`.",
                ),
            )
        }));
    }
    problems
}

fn cancelling(workflow: &Workflow) -> Option<Place> {
    let holders = workflow
        .jobs
        .iter()
        .filter(|job| !job.guards.is_empty())
        .map(|job| job.place.clone());
    let mut places = holders
        .chain([Place::default()])
        .map(|it| it.join("concurrency").join("cancel-in-progress"));
    places.find(|place| yaml::text(place.within(&workflow.root)).as_deref() == Some("true"))
}

pub fn offer(lines: &[String]) -> String {
    let lines = lines.join("` and `");
    format!(
        "Backup runs at `{lines}` would make up for an undelivered slot. `quota-guard init --backups` adds them."
    )
}

/// Lines in UTC for two backup runs a slot: just after the quota reset, where that leaves room, and some hours after
/// the slot. The error says why there are none.
pub fn propose(workflow: &Workflow, at: DateTime<Utc>) -> Result<Vec<String>> {
    ensure!(workflow.is_guarded(), "no job is guarded");
    ensure!(
        workflow
            .guards()
            .all(|(_, guard)| guard.input(INPUT).is_none()),
        "it has some"
    );
    ensure!(
        cancelling(workflow).is_none(),
        "with `cancel-in-progress`, a backup run could cancel a late run"
    );
    let reads_cron = serde_yaml::to_string(&workflow.root)
        .is_ok_and(|text| text.contains("github.event.schedule"));
    ensure!(
        !reads_cron,
        "it reads `github.event.schedule`, which a backup line would change"
    );
    let timetable = workflow.timetable();
    let frequent = "it runs more than once a day, so the next slot comes soon enough";
    ensure!(
        timetable
            .0
            .iter()
            .all(|schedule| schedule.cron.times().count() == 1),
        frequent
    );
    let slots = timetable.expected(at, at + TimeDelta::days(2 * 366));
    ensure!(slots.len() > 1, "it has no regular slots");

    let first = slots[0];
    let minute = Some(first.minute())
        .filter(|minute| minute % 30 != 0)
        .unwrap_or(17);
    let runs = |hour: u32| -> Option<Vec<DateTime<Utc>>> {
        let after = |(slot, next): (&DateTime<Utc>, &DateTime<Utc>)| {
            let that_day = (*slot + ROOM).with_hour(hour)?.with_minute(minute)?;
            let run = that_day + TimeDelta::days((that_day < *slot + ROOM).into());
            (run + ROOM <= *next).then_some(run)
        };
        slots.iter().tuple_windows().map(after).collect()
    };
    let after_reset =
        reset_hour(workflow).and_then(|hour| (hour..hour + 3).find(|hour| runs(*hour).is_some()));
    let mut hours = Vec::from_iter(after_reset);
    for hour in [4, 12, 8].map(|later| (first.hour() + later) % 24) {
        let is_apart = hours
            .iter()
            .all(|other| (3..=21).contains(&other.abs_diff(hour)));
        hours.extend((hours.len() < 2 && is_apart && runs(hour).is_some()).then_some(hour));
    }
    ensure!(!hours.is_empty(), frequent);
    let mut by_days: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    for hour in hours.into_iter().sorted() {
        by_days
            .entry(days(&runs(hour).unwrap_or_default()))
            .or_default()
            .push(hour);
    }
    Ok(by_days
        .into_iter()
        .map(|(days, hours)| format!("{minute} {} {days}", hours.iter().join(",")))
        .collect())
}

/// In UTC. A job whose file shows no provider is taken to call Gemini.
fn reset_hour(workflow: &Workflow) -> Option<u32> {
    let providers = workflow.guards().flat_map(|(job, _)| &job.providers);
    let resets: Vec<Reset> = providers.map(|provider| provider.profile().reset).collect();
    if resets.is_empty() || resets.contains(&Reset::MidnightPacific) {
        return Some(PACIFIC_RESET_HOUR);
    }
    resets.contains(&Reset::MidnightUtc).then_some(0)
}

/// The last three fields of the cron that covers `runs` with the fewest others.
fn days(runs: &[DateTime<Utc>]) -> String {
    let weekdays: BTreeSet<u32> = runs
        .iter()
        .map(|run| run.weekday().num_days_from_sunday())
        .collect();
    let dates: BTreeSet<u32> = runs.iter().map(Datelike::day).collect();
    match (dates.len(), weekdays.len()) {
        (31, 7) => "* * *".to_owned(),
        (in_month, in_week) if in_month * 7 < in_week * 31 => {
            format!("{} * *", dates.iter().join(","))
        }
        _ => format!("* * {}", weekdays.iter().join(",")),
    }
}
