//! What was settled before the command started.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use guard_wire::reset::Reset;
use guard_workflow::schedule::drift::timing::Timing;

use super::logbook::SlotDecision;
use super::outcome::Ending;
use crate::quota::failure::Failure;
use crate::quota::replay::RunAttempt;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// Why the command is not started.
    pub refusal: Option<Ending>,
    /// The spent quota behind that, as an earlier run met it.
    pub known_failure: Option<Failure>,
    /// The chain that could not be used, and why.
    pub models: Vec<(String, Option<String>)>,
    pub timing: Timing,
    /// GitHub was slow, so `timing` goes by the clock for now.
    pub is_provisional: bool,
    /// The slot that `watch` started this run for.
    pub catch_up_slot: Option<DateTime<Utc>>,
    /// Only for a job with backup lines.
    pub slot_decision: Option<SlotDecision>,
    /// `watch` has told people of the slots missed before then.
    pub watched_until: Option<DateTime<Utc>>,
    pub max_drift: Option<Duration>,
    /// A person started it.
    pub manual: bool,
    /// Try even the models that the ledger calls spent.
    pub probes_spent: bool,
    pub reset: Reset,
    pub started: DateTime<Utc>,
    pub time_limit: Option<Duration>,
    pub percent_left: Option<f64>,
    pub concurrency: Option<u32>,
    pub requests_left: Option<u64>,
    /// The first usable model of the chain.
    pub model: Option<String>,
    /// The first of the chain, where that is not usable.
    pub withheld_model: Option<String>,
    /// Percent of requests.
    pub min_answered: Option<f64>,
    /// The command runs without the gateway by choice, so no answer can be seen.
    pub is_blind: bool,
    pub is_digest: bool,
    pub has_proxy: bool,
    /// The user has named a model or a fallback.
    pub has_chain: bool,
    pub had_traffic: bool,
    pub alert_problems: Vec<String>,
    /// The guard is around a whole job, and not around a command.
    pub is_job: bool,
    /// `None` outside Actions.
    pub attempt: Option<RunAttempt>,
    /// The kept answers are of an earlier attempt of this run, which did not succeed.
    pub is_rerun: bool,
}

impl Plan {
    /// A backup run is no further run for `max_runs_per_day`.
    pub fn is_past_cap(&self) -> bool {
        self.slot_decision
            .as_ref()
            .is_some_and(|slot_decision| slot_decision.is_past_cap)
    }
}
