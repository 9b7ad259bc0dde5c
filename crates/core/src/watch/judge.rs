//! Judges a scheduled workflow from its run history.

use chrono::{DateTime, TimeDelta, Utc};

use guard_base::text::name_of;
use guard_workflow::schedule::runs::{PastRun, RunStatus};
use guard_workflow::schedule::slots::Timetable;

use crate::incident::filing::IncidentIssue;
use crate::record::outcome::{Cause, Outcome};

#[derive(Clone, Debug)]
pub struct WorkflowHistory {
    pub timetable: Timetable,
    /// Newest first.
    pub runs: Vec<PastRun>,
    /// GitHub turned the schedule off for inactivity.
    pub disabled: bool,
    /// No slot up to this time is owed: the history starts here, or the workflow was enabled or changed.
    pub owed_after: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkflowStatus {
    Healthy,
    /// Nothing is known to be wrong, but no run shows that all is well: an open incident stays as it is.
    Unproven,
    Trouble(Trouble),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    Disabled,
    /// `slots` are past their grace with no run, the first of them at `first`.
    Missed {
        first: DateTime<Utc>,
        slots: usize,
    },
    Failed(PastRun),
    Cancelled(PastRun),
    NeverStarted(PastRun),
}

impl WorkflowHistory {
    /// A manual run fills no slot, and its success can hide a broken schedule.
    pub fn scheduled(&self) -> impl Iterator<Item = &PastRun> {
        self.runs.iter().filter(|run| run.scheduled)
    }

    pub fn judge(&self, grace: TimeDelta, now: DateTime<Utc>) -> WorkflowStatus {
        if self.disabled {
            return WorkflowStatus::Trouble(Trouble::Disabled);
        }
        let last = self.scheduled().next().map(|run| run.created_at);
        let overdue = self.timetable.expected(
            last.map_or(self.owed_after, |at| at.max(self.owed_after)),
            now - grace,
        );
        if let Some(first) = overdue.first() {
            return WorkflowStatus::Trouble(Trouble::Missed {
                first: *first,
                slots: overdue.len(),
            });
        }
        let longest_waiting = self
            .scheduled()
            .take_while(|run| run.status == RunStatus::Waiting)
            .last();
        if let Some(run) = longest_waiting.filter(|run| now - run.created_at >= grace) {
            return WorkflowStatus::Trouble(Trouble::NeverStarted(*run));
        }
        let Some(run) = self.scheduled().find(|run| run.status.is_over()) else {
            return WorkflowStatus::Unproven;
        };
        let excused = last
            .and_then(|at| self.timetable.next(at))
            .is_some_and(|slot| slot <= self.owed_after);
        match run.status {
            _ if excused => WorkflowStatus::Unproven,
            RunStatus::Failed => WorkflowStatus::Trouble(Trouble::Failed(*run)),
            RunStatus::NeverStarted => WorkflowStatus::Trouble(Trouble::NeverStarted(*run)),
            // A concurrency group cancels the older run to make way for the newer.
            RunStatus::Cancelled if last != Some(run.created_at) => WorkflowStatus::Unproven,
            RunStatus::Cancelled => WorkflowStatus::Trouble(Trouble::Cancelled(*run)),
            RunStatus::Succeeded | RunStatus::Skipped | RunStatus::Waiting | RunStatus::Running => {
                WorkflowStatus::Healthy
            }
        }
    }
}

impl WorkflowStatus {
    pub fn id(self) -> String {
        match self {
            Self::Healthy => "ok".to_owned(),
            Self::Unproven => "unproven".to_owned(),
            Self::Trouble(trouble) => name_of(trouble.cause()),
        }
    }
}

impl Trouble {
    pub fn cause(self) -> Cause {
        match self {
            Self::Disabled => Cause::Disabled,
            Self::Missed { .. } => Cause::Missed,
            Self::Failed(_) => Cause::Failed,
            Self::Cancelled(_) => Cause::Cancelled,
            Self::NeverStarted(_) => Cause::NeverStarted,
        }
    }

    pub fn run(self) -> Option<PastRun> {
        match self {
            Self::Failed(run) | Self::Cancelled(run) | Self::NeverStarted(run) => Some(run),
            Self::Disabled | Self::Missed { .. } => None,
        }
    }

    /// The issue of `run`'s, among those of this workflow, that has already told people of this trouble.
    pub fn reported_in<'a>(
        self,
        mut issues: impl Iterator<Item = &'a IncidentIssue>,
    ) -> Option<&'a IncidentIssue> {
        issues.find(|issue| {
            issue
                .marker
                .incident
                .as_ref()
                .filter(|_| !issue.marker.watch)
                .is_some_and(|incident| match self {
                    Self::Failed(run) | Self::Cancelled(run) => {
                        let says_it_fails = issue.open
                            && incident.is_ongoing()
                            && incident.outcome == Outcome::Failed;
                        says_it_fails
                            || incident.outcome > Outcome::Ok && incident.last >= run.created_at
                    }
                    // A backup run was deferred in its place.
                    Self::Missed { first, slots: 1 } => {
                        issue.open && incident.is_trouble() && incident.slot == Some(first)
                    }
                    Self::Missed { .. } | Self::Disabled | Self::NeverStarted(_) => false,
                })
        })
    }
}
