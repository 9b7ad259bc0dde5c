//! The claim: the note that `watch` writes in an incident's issue when it starts a catch-up run.
//!
//! `watch` is the command that checks a repository's scheduled workflows from outside. When a slot (one scheduled time
//! of a workflow) was missed, or deferred for lack of quota, it dispatches a catch-up run to do the work. GitHub may
//! still start the original, scheduled run late, and only one of the two may post. By comparing the claim with the
//! workflow's run history, a run can tell whether it is the catch-up, or a late original that must skip its work.
//!
//! In this file, `runs_since_slot` are the workflow's scheduled and dispatched runs since the slot. They are `None` if they
//! cannot be read.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use guard_workflow::schedule::runs::{PastRun, RunStatus};

/// How far the clock of the machine that runs `watch` may be ahead of GitHub's.
pub const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(30);
/// If the claim has no run id, a dispatched run that starts this soon after the claim is taken for the catch-up.
const STARTS_WITHIN: TimeDelta = TimeDelta::hours(1);

/// Written to the incident issue before `watch` dispatches a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub slot: DateTime<Utc>,
    /// When the claim was made.
    pub at: DateTime<Utc>,
    /// GitHub said that it took the dispatch.
    #[serde(default)]
    pub sent: bool,
    /// The id of the catch-up run, if it is known.
    pub run: Option<u64>,
}

impl Claim {
    /// Whether the dispatched run with the id `run` is the catch-up that this claim announced.
    pub fn is_served_by(
        &self,
        run: Option<u64>,
        runs_since_slot: Option<&[PastRun]>,
        now: DateTime<Utc>,
    ) -> bool {
        match self
            .run
            .or_else(|| Some(self.dispatched(runs_since_slot?)?.id))
        {
            Some(id) => run == Some(id),
            None => now - self.at < STARTS_WITHIN,
        }
    }

    /// Whether the original run was created before the claim. It may then never have seen the claim, so it is the
    /// catch-up that must skip its work.
    pub fn came_too_late(&self, runs_since_slot: Option<&[PastRun]>) -> bool {
        runs_since_slot
            .into_iter()
            .flatten()
            .any(|run| run.scheduled && (self.slot..self.at).contains(&run.created_at))
    }

    /// Whether the late original must skip its work, because the catch-up is on its way, running or has succeeded. If
    /// the run history cannot be read it skips too, since nothing may be posted twice.
    pub fn holds(&self, runs_since_slot: Option<&[PastRun]>) -> bool {
        let Some(runs) = runs_since_slot else {
            return true;
        };
        !self.came_too_late(runs_since_slot)
            && self.dispatched(runs).map_or(self.sent, |run| {
                !run.status.is_over() || run.status == RunStatus::Succeeded
            })
    }

    /// The catch-up run: the one with the claim's run id, or else the first that was dispatched soon after the claim.
    fn dispatched<'a>(&self, runs_since_slot: &'a [PastRun]) -> Option<&'a PastRun> {
        let fits = |run: &&PastRun| match self.run {
            Some(id) => run.id == id,
            None => {
                !run.scheduled && (-CLOCK_SKEW..STARTS_WITHIN).contains(&(run.created_at - self.at))
            }
        };
        runs_since_slot
            .iter()
            .filter(fits)
            .min_by_key(|run| run.created_at)
    }
}
