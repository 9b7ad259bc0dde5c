//! How late a workflow's run may be, learned from how late its runs have been.

use chrono::{DateTime, TimeDelta, Utc};

use guard_workflow::schedule::lines::SplitTimetable;

use super::judge::WorkflowHistory;

const RUNS_REMEMBERED: usize = 30;
const ENOUGH_RUNS: usize = 3;
const LEAST: TimeDelta = TimeDelta::hours(4);
const LEAST_WITH_FEW_RUNS: TimeDelta = TimeDelta::hours(8);
/// A longer wait is an outage or an earlier cron, unless every recent run shares it.
const ORDINARY: TimeDelta = TimeDelta::hours(13);
const LONGEST_USUAL: TimeDelta = TimeDelta::days(1);

pub fn learn_grace(history: &WorkflowHistory) -> TimeDelta {
    let starts: Vec<_> = history
        .scheduled()
        .take(RUNS_REMEMBERED)
        .map(|run| run.created_at)
        .collect();
    let lateness: Vec<_> = starts
        .iter()
        .filter_map(|at| Some(*at - history.timetable.latest(*at)?))
        .collect();
    // GitHub drops many slots of a frequent cron, so the wait from the first unserved slot counts too.
    let waits = starts
        .iter()
        .zip(starts.iter().skip(1))
        .filter_map(|(at, before)| Some(*at - history.timetable.next(*before)?));
    let ordinary = lateness
        .iter()
        .copied()
        .chain(waits)
        .filter(|wait| *wait <= ORDINARY)
        .max();
    let usual = lateness
        .get(..ENOUGH_RUNS)
        .and_then(|recent| recent.iter().min())
        .filter(|it| **it < LONGEST_USUAL);
    let worst = ordinary.max(usual.copied()).unwrap_or_default();
    let least = if lateness.len() < ENOUGH_RUNS {
        LEAST_WITH_FEW_RUNS
    } else {
        LEAST
    };
    least.max(worst + (worst / 2).min(TimeDelta::hours(3)))
}

/// A slot is not missed until its first backup run has had its time too.
pub fn with_backups(grace: TimeDelta, split: &SplitTimetable, now: DateTime<Utc>) -> TimeDelta {
    split
        .first_backup_delay(now)
        .map_or(grace, |delay| grace.max(delay.min(ORDINARY) + LEAST))
}
