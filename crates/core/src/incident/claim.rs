//! The claim: what `watch` writes in an incident's issue when it dispatches a catch-up run.
//!
//! A catch-up run makes up for a slot (one scheduled time of a workflow) that was missed or deferred. By comparing
//! the claim with the workflow's run history, a run can tell whether it is that catch-up, or a late original that
//! must give way to it.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use guard_workflow::schedule::runs::{PastRun, RunStatus};

/// How far the watcher's clock may be ahead of GitHub's.
pub const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(30);
/// Where nothing names the catch-up run, a dispatched run that starts this soon is taken for it.
const STARTS_WITHIN: TimeDelta = TimeDelta::hours(1);

/// Written to the incident issue before `watch` dispatches a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub slot: DateTime<Utc>,
    pub at: DateTime<Utc>,
    /// GitHub said that it took the dispatch.
    #[serde(default)]
    pub sent: bool,
    pub run: Option<u64>,
}

impl Claim {
    /// `siblings` holds the scheduled and dispatched runs since the slot, and is `None` if they cannot be read.
    pub fn is_served_by(
        &self,
        run: Option<u64>,
        siblings: Option<&[PastRun]>,
        now: DateTime<Utc>,
    ) -> bool {
        match self.run.or_else(|| Some(self.dispatched(siblings?)?.id)) {
            Some(id) => run == Some(id),
            None => now - self.at < STARTS_WITHIN,
        }
    }

    /// The original was created before the claim, so it may never have seen it: the catch-up must give way.
    pub fn came_too_late(&self, siblings: Option<&[PastRun]>) -> bool {
        siblings
            .into_iter()
            .flatten()
            .any(|run| run.scheduled && (self.slot..self.at).contains(&run.created_at))
    }

    /// Whether the late original must give way. In doubt it does: nothing may be posted twice.
    pub fn holds(&self, siblings: Option<&[PastRun]>) -> bool {
        let Some(runs) = siblings else { return true };
        !self.came_too_late(siblings)
            && self.dispatched(runs).map_or(self.sent, |run| {
                !run.status.is_over() || run.status == RunStatus::Succeeded
            })
    }

    fn dispatched<'a>(&self, siblings: &'a [PastRun]) -> Option<&'a PastRun> {
        let fits = |run: &&PastRun| match self.run {
            Some(id) => run.id == id,
            None => {
                !run.scheduled && (-CLOCK_SKEW..STARTS_WITHIN).contains(&(run.created_at - self.at))
            }
        };
        siblings
            .iter()
            .filter(fits)
            .min_by_key(|run| run.created_at)
    }
}
