//! What one job remembers between runs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::incident::state::IncidentState;
use crate::provider::routes::RequestKind;
use crate::provider::{lists::StoredList, reset::Reset};
use crate::quota::{answers::replay::Replay, ledger::Ledger, start::RunCount};
use crate::quota::{answers::replay::RunAttempt, ledger::RequestLimits};
use crate::record::history::JobHistory;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobState {
    /// As people read it. It, `reset` and `daily_limits` are for `status`.
    pub name: Option<String>,
    pub reset: Reset,
    pub daily_limits: RequestLimits,
    pub history: JobHistory,
    pub runs: RunCount,
    /// Counts only in a folder that has no lock beside its answers.
    pub replay: Replay,
    /// The attempt whose answers are kept for a rerun.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_in: Option<RunAttempt>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub refused_certificates: BTreeSet<RefusedCertificate>,
    #[serde(rename = "habits")]
    pub request_kinds: Vec<RequestKind>,
    /// A digest of the keys that `request_kinds` were seen with.
    pub keys: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub model_lists: Vec<StoredList>,
    pub had_traffic: bool,
    pub incident: IncidentState,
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
    pub fn hosts_refused_in(&self, step: &str) -> Vec<String> {
        self.refused_certificates.iter().filter(|it| it.step == step).map(|it| it.host.clone()).collect()
    }
}
