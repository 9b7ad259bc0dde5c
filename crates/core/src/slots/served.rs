//! Tells the runs that worked on a slot (one scheduled time of the job) from those that only stood by.
//!
//! An extra run that finds nothing to do is green all the same. Left in a workflow's history, it would hide a slot that
//! nobody delivered.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};

use guard_workflow::drift::timing::Timing;
use guard_workflow::file::extra_lines::SplitTimetable;
use guard_workflow::github::model::RunJob;
use guard_workflow::schedule::runs::{PastRun, RunStatus};

use super::arrival::{Arrival, may_serve, opening};
use super::logbook::{Logbook, SlotEntry, SlotResult, SlotRole};

/// The slot of the last scheduled run that has ended, if a run that was dispatched for it ended badly. The scheduled run
/// may then be green for having given way to a catch-up, and only the logbooks show whether anyone delivered. `runs` are
/// newest first.
pub fn doubtful_slot(runs: &[PastRun], lines: &SplitTimetable) -> Option<DateTime<Utc>> {
    let last = runs
        .iter()
        .find(|run| run.scheduled && run.status.is_over())?;
    let slot = lines.real.latest(last.created_at)?;
    let is_bad_dispatch = |run: &PastRun| {
        let has_ended_badly = matches!(run.status, RunStatus::Failed | RunStatus::Cancelled);
        !run.scheduled && has_ended_badly && may_serve(run, slot, lines)
    };
    runs.iter().any(is_bad_dispatch).then_some(slot)
}

/// `runs` without those that stood by, newest first. `logbooks` has one for each job and matrix leg. An early run counts
/// as created at its slot.
pub fn serving_runs(runs: &[PastRun], logbooks: &[&Logbook]) -> Vec<PastRun> {
    let mut serving = Vec::new();
    for run in runs {
        if run.scheduled && run.status.is_fine() && stood_by(run, logbooks) {
            continue;
        }
        let mut created_at = run.created_at;
        for entry in logbooks.iter().flat_map(|logbook| logbook.of_run(run.id)) {
            if entry.result != SlotResult::Skipped {
                created_at = created_at.max(entry.slot);
            }
        }
        serving.push(PastRun { created_at, ..*run });
    }
    serving.sort_by_key(|run| Reverse(run.created_at));
    serving
}

fn stood_by(run: &PastRun, logbooks: &[&Logbook]) -> bool {
    let mut is_on_record = false;
    for logbook in logbooks {
        for entry in logbook.of_run(run.id) {
            if !is_idle(entry, logbook) {
                return false;
            }
            // A re-run that has left no entry may have worked.
            is_on_record |= entry.attempt == run.attempt;
        }
    }
    is_on_record || logbooks.iter().any(|logbook| logbook.has_forgotten(run.id))
}

fn is_idle(entry: &SlotEntry, logbook: &Logbook) -> bool {
    match entry.role {
        SlotRole::Backup | SlotRole::CatchUp => entry.result.did_nothing(),
        SlotRole::Early => entry.result == SlotResult::Skipped,
        // A real run that gave way to another that worked still shows that the schedule is alive.
        SlotRole::Real | SlotRole::Manual => logbook
            .of_slot(entry.slot)
            .all(|other| other.result == SlotResult::Skipped),
    }
}

/// Gives `timing` the slot of a run that `works` or skips, and counts the slots that were missed before that one. Only
/// the first run to work on a slot counts them, so that people are told once.
pub fn retime(
    timing: &mut Timing,
    arrival: &Arrival,
    works: bool,
    runs: &[PastRun],
    logbook: &Logbook,
) {
    let Arrival { role, slot, .. } = *arrival;
    match role {
        SlotRole::Manual => return,
        SlotRole::Real => {}
        SlotRole::Early => timing.wait_for(slot),
        SlotRole::Backup | SlotRole::CatchUp => timing.make_up_for(slot),
    }
    if !arrival.lines.has_extra_runs() || !arrival.run.scheduled {
        return;
    }
    let was_counted = timing.missed_slots.is_some();
    timing.forget_missed_slots();

    let is_first_to_work = logbook
        .of_slot(slot)
        .all(|entry| entry.result == SlotResult::Skipped || entry.role == SlotRole::Manual);
    if !works || !is_first_to_work || arrival.run.attempt > 1 {
        return;
    }
    let last_slot = logbook
        .entries()
        .iter()
        .filter(|entry| entry.slot < slot && entry.role != SlotRole::Manual)
        .filter(|entry| entry.result != SlotResult::Skipped)
        .map(|entry| entry.slot)
        .max();
    // An edited schedule has slots that never existed.
    let is_same_schedule = match last_slot {
        Some(last_slot) => arrival.lines.real.latest(last_slot) == Some(last_slot),
        None => was_counted,
    };
    let opening = opening(slot, arrival.lines);
    let last_start = serving_runs(runs, &[logbook])
        .into_iter()
        .find(|run| run.scheduled && run.created_at < opening)
        .map(|run| run.created_at);
    if is_same_schedule && let Some(previous) = last_start.max(last_slot) {
        timing.count_missed_slots(slot, Some(previous), &arrival.lines.real);
    }
}

/// Whether a run with these `jobs` never ran the job called `name`. GitHub lists a skipped job without the values of its
/// matrix, and without the jobs of a workflow that it would have called.
pub fn has_left_out(status: RunStatus, jobs: &[RunJob], name: Option<&str>) -> bool {
    if jobs.is_empty() {
        return status == RunStatus::Cancelled;
    }
    let is_own = |job: &&RunJob| {
        let (Some(name), Some(listed)) = (name, job.name.as_deref()) else {
            return false;
        };
        let rest = name.strip_prefix(listed);
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(" (") || rest.starts_with(" / ")
        })
    };
    let mut own_jobs = jobs.iter().filter(is_own).peekable();
    own_jobs.peek().is_some() && own_jobs.all(|job| job.conclusion.as_deref() == Some("skipped"))
}
