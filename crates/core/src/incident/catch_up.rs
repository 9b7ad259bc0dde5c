//! Decides, as a run starts, whether a catch-up run or the late original delivers their slot.
//!
//! A slot is one scheduled time of a workflow. When the watchdog, `watch`, finds that a slot's run never came, or put
//! its work off for lack of quota (was deferred), it dispatches a catch-up run. It first writes a `Claim` in the marker,
//! the hidden last line, of the incident's issue. GitHub may still start the original run late. Both read the same claim,
//! so only one of them does the work.

use chrono::{DateTime, Utc};

use guard_workflow::schedule::runs::PastRun;

use super::claim::Claim;
use super::filing::{IncidentIssue, current};
use crate::record::outcome::Outcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CatchUp {
    /// No claim concerns this run, so it does its work as usual.
    #[default]
    None,
    /// The other of the two runs has done the slot's work, or is doing it, so this run ends `skipped`.
    AlreadyDelivered,
    /// `watch` dispatched this run to make up for the slot.
    Serving(DateTime<Utc>),
}

#[derive(Clone, Copy)]
pub enum RunStart {
    /// The schedule started the run, for this slot.
    Scheduled(DateTime<Utc>),
    /// A person or `watch` started the run. With the run's id, if GitHub gave one.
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

/// Says what a claim means for this run. `key` identifies this job among the workflow's. `runs_since_slot` holds the
/// scheduled and dispatched runs since the claim's slot, and is `None` if they cannot be read.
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
    match start {
        RunStart::Scheduled(_) => {
            let catch_up_has_the_slot = claim.holds(runs_since_slot);
            if catch_up_has_the_slot && !has_failed_slot(issues, key, claim) {
                CatchUp::AlreadyDelivered
            } else {
                CatchUp::None
            }
        }
        RunStart::Dispatched(id) => {
            if !claim.is_served_by(id, runs_since_slot, now) {
                return CatchUp::None;
            }
            // `watch` opens an issue itself for a run that never came. That run may have come just before the claim.
            let was_missed = holder.marker.watch && !claim.came_too_late(runs_since_slot);
            // A dispatch starts every job and matrix leg, also those that did their work the first time. They skip.
            if was_missed || is_claimed_for_job(issues, key, claim) {
                CatchUp::Serving(claim.slot)
            } else {
                CatchUp::AlreadyDelivered
            }
        }
    }
}

/// Whether this job's incident says that it was deferred, or failed, for the claim's slot. A deferred catch-up may be
/// green in the run history, so only its issue shows that it delivered nothing.
fn has_failed_slot(issues: &[IncidentIssue], key: &str, claim: &Claim) -> bool {
    let incident = current(issues, key).and_then(|issue| issue.marker.incident.as_ref());
    incident.is_some_and(|incident| {
        let delivered_nothing = incident.outcome >= Outcome::Deferred;
        incident.is_ongoing() && delivered_nothing && incident.slot == Some(claim.slot)
    })
}

/// Whether `watch` wrote a claim for this slot in an unresolved issue of this job, as it does for a deferred job.
fn is_claimed_for_job(issues: &[IncidentIssue], key: &str, claim: &Claim) -> bool {
    let with_key = issues.iter().filter(|issue| issue.marker.key == key);
    // `current` may be an issue with another key, which the job has taken over.
    let mut job_issues = with_key.chain(current(issues, key));
    job_issues.any(|issue| {
        let claimed_slot = issue.marker.catch_up.as_ref().map(|written| written.slot);
        issue.is_live() && claimed_slot == Some(claim.slot)
    })
}

/// When `watch` last found this workflow in trouble. People have already been told of the slots missed before then.
pub fn watched_until(issues: &[IncidentIssue]) -> Option<DateTime<Utc>> {
    issues
        .iter()
        .filter(|issue| issue.marker.watch)
        .filter_map(|it| Some(it.marker.incident.as_ref()?.last))
        .max()
}
