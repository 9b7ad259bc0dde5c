//! Decides, as a run starts, whether a catch-up run or the late original delivers their slot.
//!
//! A slot is one scheduled time of a workflow. When `watch` finds one missed or deferred, it writes a `Claim` in the
//! incident's issue and dispatches a catch-up run. GitHub may still start the original run late. Both read the same
//! claim, so only one of them does the work.

use chrono::{DateTime, Utc};

use guard_workflow::schedule::runs::PastRun;

use super::claim::Claim;
use super::filing::{IncidentIssue, current};
use crate::record::outcome::Outcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CatchUp {
    #[default]
    None,
    /// A catch-up run has delivered this slot (or is doing so), so this run ends `skipped`.
    AlreadyDelivered,
    /// `watch` dispatched this run to make up for the slot.
    Serving(DateTime<Utc>),
}

#[derive(Clone, Copy)]
pub enum RunStart {
    /// For this slot.
    Scheduled(DateTime<Utc>),
    /// With this id.
    Dispatched(Option<u64>),
}

/// The claim that may concern this run, with the issue that holds it. `issues` are those of its workflow.
pub fn claim_on(issues: &[IncidentIssue], start: RunStart) -> Option<(&IncidentIssue, &Claim)> {
    let claims = issues
        .iter()
        .filter_map(|issue| Some((issue, issue.marker.catch_up.as_ref()?)));
    match start {
        RunStart::Scheduled(slot) => claims
            .filter(|(_, claim)| claim.slot == slot)
            .max_by_key(|(_, claim)| claim.at),
        RunStart::Dispatched(id) => claims
            .max_by_key(|(_, claim)| claim.at)
            .filter(|(_, claim)| claim.run.is_none() || claim.run == id),
    }
}

/// `runs_since_slot` holds the scheduled and dispatched runs since the claim's slot, and is `None` if they cannot be read.
pub fn decide(
    issues: &[IncidentIssue],
    key: &str,
    start: RunStart,
    runs_since_slot: Option<&[PastRun]>,
    now: DateTime<Utc>,
) -> CatchUp {
    let Some((holder, claim)) = claim_on(issues, start) else {
        return CatchUp::None;
    };
    // A deferred catch-up is green in the history, so only its issue shows that it delivered nothing.
    let own = current(issues, key).and_then(|issue| issue.marker.incident.as_ref());
    let undelivered = own.is_some_and(|it| {
        it.is_ongoing() && it.outcome >= Outcome::Deferred && it.slot == Some(claim.slot)
    });
    let missed = holder.marker.watch && !claim.came_too_late(runs_since_slot);
    // A dispatch starts every job and matrix leg, also those that delivered the first time.
    let claims_slot = |issue: &IncidentIssue| {
        issue
            .marker
            .catch_up
            .as_ref()
            .is_some_and(|own| own.slot == claim.slot)
    };
    let own_issues = issues.iter().filter(|issue| issue.marker.key == key);
    let deferred = own_issues
        .chain(current(issues, key))
        .any(|issue| issue.is_live() && claims_slot(issue));
    match start {
        RunStart::Scheduled(_) if claim.holds(runs_since_slot) && !undelivered => {
            CatchUp::AlreadyDelivered
        }
        RunStart::Dispatched(id) if claim.is_served_by(id, runs_since_slot, now) => {
            if missed || deferred {
                CatchUp::Serving(claim.slot)
            } else {
                CatchUp::AlreadyDelivered
            }
        }
        _ => CatchUp::None,
    }
}

/// When `watch` last found this workflow in trouble, so that people know of the slots missed before then.
pub fn watched_until(issues: &[IncidentIssue]) -> Option<DateTime<Utc>> {
    issues
        .iter()
        .filter(|issue| issue.marker.watch)
        .filter_map(|it| Some(it.marker.incident.as_ref()?.last))
        .max()
}
