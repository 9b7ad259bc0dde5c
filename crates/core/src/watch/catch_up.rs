//! Decides when `watch` may do more than tell people: start a catch-up run, or keep a schedule enabled.
//!
//! A catch-up run makes up for a slot (one scheduled time of a workflow) whose run never came, or was deferred for
//! lack of quota. Keepalive enables a workflow again, since GitHub turns off the schedules of a public repository
//! after 60 days without activity.

use chrono::{DateTime, TimeDelta, Utc};

use super::judge::{Trouble, WorkflowHistory, WorkflowStatus};
use crate::incident::filing::IncidentIssue;
use crate::incident::state::Incident;
use crate::record::outcome::Outcome;

const QUIET_REPOSITORY: TimeDelta = TimeDelta::days(7);
const KEEPALIVE_EVERY: TimeDelta = TimeDelta::days(14);

/// The slot to make up for now, and the issues to write that in. Only the latest slot can be: a run delivers today's
/// work, whichever slot it is for. `issues` are those of this workflow.
pub fn owed<'a>(
    history: &WorkflowHistory,
    status: WorkflowStatus,
    issues: &[&'a IncidentIssue],
    now: DateTime<Utc>,
) -> Option<(DateTime<Utc>, Vec<&'a IncidentIssue>)> {
    let claimed = issues
        .iter()
        .filter_map(|issue| Some(issue.marker.catch_up.as_ref()?.slot))
        .max();
    let slot = history
        .timetable
        .latest(now)
        .filter(|slot| Some(*slot) > claimed && !history.disabled)?;
    let mut since_slot = history.runs.iter().take_while(|run| run.created_at >= slot);
    let incidents = issues
        .iter()
        .filter(|it| !it.marker.watch)
        .filter_map(|it| Some((*it, it.marker.incident.as_ref()?)));
    let out_of_quota = incidents
        .clone()
        .any(|(_, it)| it.is_trouble() && it.retry_at.is_some_and(|at| at > now));
    if out_of_quota || since_slot.clone().any(|run| !run.status.is_over()) {
        return None;
    }
    let defers = |it: &Incident| {
        it.is_ongoing()
            && it.outcome == Outcome::Deferred
            && it.slot == Some(slot)
            && it.retry_at.is_some()
    };
    let deferred: Vec<_> = incidents
        .filter(|(_, incident)| defers(incident))
        .map(|(issue, _)| issue)
        .collect();
    if !deferred.is_empty() {
        return Some((slot, deferred));
    }
    let missed = matches!(status, WorkflowStatus::Trouble(Trouble::Missed { .. }))
        && !since_slot.any(|run| run.status.is_fine());
    missed.then(|| {
        (
            slot,
            Vec::from_iter(
                issues
                    .iter()
                    .copied()
                    .find(|issue| issue.marker.watch && issue.open),
            ),
        )
    })
}

/// Whether an active workflow of a public repository should be enabled again ahead of the 60-day cut-off.
pub fn needs_keepalive(
    pushed: Option<DateTime<Utc>>,
    updated: Option<DateTime<Utc>>,
    now: DateTime<Utc>,
) -> bool {
    pushed.is_none_or(|at| now - at >= QUIET_REPOSITORY)
        && updated.is_none_or(|at| now - at >= KEEPALIVE_EVERY)
}
