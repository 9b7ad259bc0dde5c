//! Decides when a workflow owes its latest slot (scheduled time) a catch-up run.
//!
//! `watch` dispatches a run when a slot is owed. A dispatch carries no message, so the run asks the same question, as of
//! the moment before it was created, to learn whether it is a catch-up.

use chrono::{DateTime, TimeDelta, Utc};

use guard_workflow::file::extra_lines::SplitTimetable;
use guard_workflow::schedule::runs::PastRun;

use super::arrival::may_serve;
use super::logbook::{Logbook, SlotResult, SlotRole};
use super::served::serving_runs;

/// A slot with no run is owed only after this long. Until then its real run is likely to come, and must not give way to
/// a run that was dispatched for some other purpose.
pub const OVERDUE_AFTER: TimeDelta = TimeDelta::hours(4);
/// A run that was created this shortly before a dispatch may have been unknown to the `watch` that sent it.
const UNSEEN_FOR: TimeDelta = TimeDelta::minutes(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Debt {
    /// No run has worked on the slot.
    Missed,
    /// A job put its work off for lack of quota, and can now finish it.
    Deferred,
}

/// What is known of one workflow's runs.
#[derive(Clone, Copy)]
pub struct Workflow<'a> {
    pub lines: &'a SplitTimetable,
    /// Newest first.
    pub runs: &'a [PastRun],
    /// One for each job and matrix leg that has left one.
    pub logbooks: &'a [&'a Logbook],
}

impl Workflow<'_> {
    /// The slot that is owed at `now`, and why. Only the latest slot can be: a run delivers today's work, whichever
    /// slot it is for.
    pub fn owed(&self, now: DateTime<Utc>) -> Option<(DateTime<Utc>, Debt)> {
        let slot = self.lines.real.latest(now)?;
        let since_slot: Vec<&PastRun> = self
            .runs
            .iter()
            .filter(|run| may_serve(run, slot, self.lines))
            .collect();
        if since_slot.iter().any(|run| !run.status.is_over()) {
            return None;
        }
        let can_resume = |logbook: &&Logbook| can_resume(logbook, slot, &since_slot, now);
        if self.logbooks.iter().any(can_resume) {
            return Some((slot, Debt::Deferred));
        }
        let was_dispatched = since_slot.iter().any(|run| !run.scheduled);
        if !was_dispatched && self.is_overdue(now) {
            return Some((slot, Debt::Missed));
        }
        None
    }

    /// Whether the dispatched run `run` makes up for a slot. `watched_until` is when `watch` last told people that the
    /// workflow is in trouble.
    pub fn is_catch_up(&self, run: &PastRun, watched_until: Option<DateTime<Utc>>) -> bool {
        for unseen_for in [TimeDelta::zero(), UNSEEN_FOR] {
            let earlier: Vec<PastRun> = self
                .runs
                .iter()
                .filter(|other| {
                    other.id < run.id && other.created_at <= run.created_at - unseen_for
                })
                .copied()
                .collect();
            let before_dispatch = Workflow {
                runs: &earlier,
                ..*self
            };
            let is_owed = match before_dispatch.owed(run.created_at) {
                Some((_, Debt::Deferred)) => true,
                // A person's run may be a trial, unless the slot has been reported as missed. A `watch` that has a
                // personal token looks like a person.
                Some((slot, Debt::Missed)) => run.is_by_bot || watched_until >= Some(slot),
                None => false,
            };
            if is_owed {
                return true;
            }
        }
        false
    }

    fn is_overdue(&self, now: DateTime<Utc>) -> bool {
        // Without extra lines each scheduled run is a slot's own, and shows that the schedule is alive whatever it did.
        let logbooks = if self.lines.has_extra_runs() {
            self.logbooks
        } else {
            &[]
        };
        let serving = serving_runs(self.runs, logbooks);
        let last_start = serving.iter().find(|run| run.scheduled);
        let last_overdue_slot = self.lines.real.latest(now - OVERDUE_AFTER);
        last_overdue_slot
            .is_some_and(|slot| last_start.is_none_or(|run| !may_serve(run, slot, self.lines)))
    }
}

/// Whether the last of `since_slot` to work on this job was deferred until `now` or before. Those runs are newest first.
/// A slot gets only one catch-up, so a catch-up that was deferred in its turn does not count.
fn can_resume(
    logbook: &Logbook,
    slot: DateTime<Utc>,
    since_slot: &[&PastRun],
    now: DateTime<Utc>,
) -> bool {
    for run in since_slot {
        let entries = logbook.of_run(run.id);
        let Some(entry) = entries.iter().find(|it| it.attempt == run.attempt) else {
            // The run may have delivered.
            return false;
        };
        if entry.role == SlotRole::CatchUp {
            return false;
        }
        if entry.slot == slot && entry.result != SlotResult::Skipped {
            return entry.resume_at.is_some_and(|at| at <= now);
        }
    }
    false
}
