//! What one job remembers between runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnError};

use guard_wire::lists::StoredList;
use guard_wire::reset::Reset;
use guard_wire::routes::RequestKind;

use crate::incident::state::IncidentState;
use crate::quota::client_timeout::ClientTimeout;
use crate::quota::ledger::{Ledger, RequestLimits};
use crate::quota::replay::{Replay, RunAttempt};
use crate::quota::start::RunCount;
use crate::record::history::JobHistory;

/// A later release may have written a value that this one does not know. That costs only the part which holds it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobState {
    /// As people read it. It, `reset` and `daily_limits` are for `status`.
    pub name: Option<String>,
    #[serde(with = "As::<DefaultOnError>")]
    pub reset: Reset,
    #[serde(with = "As::<DefaultOnError>")]
    pub daily_limits: RequestLimits,
    #[serde(with = "As::<DefaultOnError>")]
    pub history: JobHistory,
    #[serde(with = "As::<DefaultOnError>")]
    pub runs: RunCount,
    /// Counts only in a folder that has no lock beside its answers.
    #[serde(with = "As::<DefaultOnError>")]
    pub replay: Replay,
    /// The attempt whose answers are kept for a rerun.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(with = "As::<DefaultOnError>")]
    pub answered_in: Option<RunAttempt>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    #[serde(with = "As::<DefaultOnError>")]
    pub refused_certificates: BTreeSet<RefusedCertificate>,
    #[serde(rename = "habits")]
    #[serde(with = "As::<DefaultOnError>")]
    pub request_kinds: Vec<RequestKind>,
    /// A digest of the keys that `request_kinds` were seen with.
    pub keys: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(with = "As::<DefaultOnError>")]
    pub model_lists: Vec<StoredList>,
    pub had_traffic: bool,
    #[serde(
        skip_serializing_if = "ClientTimeout::is_unknown",
        with = "As::<DefaultOnError>"
    )]
    pub client_timeout: ClientTimeout,
    #[serde(with = "As::<DefaultOnError>")]
    pub incident: IncidentState,
    /// Those of the job's later guarded steps that have no `name`, by their numbers.
    #[serde(
        skip_serializing_if = "BTreeMap::is_empty",
        with = "As::<DefaultOnError>"
    )]
    later_incidents: BTreeMap<String, IncidentState>,
    /// Of jobs that overlap, only the last one's shared ledger stays in the cache. This copy brings the rest back.
    pub ledger: Ledger,
}

/// A client of this step refused the proxy's certificate at this host, which is only tunnelled from then on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RefusedCertificate {
    pub step: String,
    /// The name of the upstream.
    pub host: String,
}

impl JobState {
    pub fn incident_of(&mut self, step_number: Option<&str>) -> &mut IncidentState {
        match step_number {
            Some(number) => self.later_incidents.entry(number.to_owned()).or_default(),
            None => &mut self.incident,
        }
    }

    /// Forks can read the cache, and a model's name or a host is whatever the command sent.
    pub fn conceal(&mut self, holds_secret: impl Fn(&str) -> bool) {
        self.ledger.conceal(&holds_secret);
        self.daily_limits
            .0
            .retain(|(model, _)| !model.as_deref().is_some_and(&holds_secret));
        let names_secret = |kind: &RequestKind| {
            holds_secret(&kind.variable) || kind.asked.as_deref().is_some_and(&holds_secret)
        };
        // The other kinds alone would pass for all that the job asks.
        if self.request_kinds.iter().any(names_secret) {
            self.request_kinds.clear();
        }
    }

    pub fn hosts_refused_in(&self, step: &str) -> Vec<String> {
        self.refused_certificates
            .iter()
            .filter(|it| it.step == step)
            .map(|it| it.host.clone())
            .collect()
    }
}
