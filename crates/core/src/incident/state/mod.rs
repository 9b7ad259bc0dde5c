//! What a job remembers about its trouble from run to run, and who has to hear what.
//!
//! An incident is one spell of trouble, from the first run that goes wrong until a run shows that it is over. A
//! listener is a place that is told of it: the incident's GitHub issue, or a chat channel.
//!
//! For each run, call `decide`, send the messages, and then call `Decision::after` with those that were delivered. A
//! message that was lost is thus not recorded, and is sent again by the next run.

mod decision;
mod incident;
#[cfg(test)]
mod tests;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use guard_wire::reset::is_implausibly_ahead;

pub use self::decision::{Decision, decide};
pub use self::incident::Incident;
use super::result::RunResult;
use crate::record::outcome::Outcome;

/// The name of the issue as a listener. Chat channels go by `Channel::id`.
pub const ISSUE: &str = "issue";
/// What a job keeps in its state folder. The issue holds a copy of the incident, and either copy may be lost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IncidentState {
    /// The version of the saved format.
    version: u32,
    /// When the last run with the outcome `ok` was.
    pub last_ok: Option<DateTime<Utc>>,
    /// The latest incident, which may have ended.
    pub incident: Option<Incident>,
}

/// Why a listener gets a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Started,
    Worse,
    Changed,
    Reminder,
    /// Delivering again, but something still needs a person.
    Eased,
    Recovered,
}

impl Default for IncidentState {
    fn default() -> Self {
        Self {
            version: 1,
            last_ok: None,
            incident: None,
        }
    }
}

impl IncidentState {
    /// Notes that `listener` was given its message.
    pub fn record(&mut self, listener: &str, news: News, now: DateTime<Utc>) {
        if let Some(incident) = &mut self.incident {
            incident.record(listener, news, now);
        }
    }

    /// This state joined with the incident that is `filed` in the issue. Either may have missed runs, since a cache
    /// gets lost and GitHub has outages.
    pub fn with_issue(&self, filed: Option<&Incident>) -> Self {
        let Some(filed) = filed else {
            return self.clone();
        };
        let incident = match &self.incident {
            Some(kept) => kept.reconciled_with(filed),
            None => filed.clone(),
        };
        // The issue does not store `last_ok`. But an `ok` run is what ends an incident, or what gives a mere notice.
        let filed_last_ok = match filed.ended {
            Some(ended) => Some(ended),
            None if filed.outcome == Outcome::Ok => Some(filed.last),
            None => None,
        };
        Self {
            last_ok: self.last_ok.max(filed_last_ok),
            incident: Some(incident),
            ..Self::default()
        }
    }

    /// The state with one more run in it.
    fn after(&self, run: &RunResult, now: DateTime<Utc>) -> Self {
        let incident = match self.incident.clone() {
            Some(previous) => Some(previous.after(run, now)),
            None if run.outcome == Outcome::Ok && run.cause.is_none() => None,
            None => Some(Incident::start(run, now)),
        };
        let last_ok = if run.outcome == Outcome::Ok {
            Some(now)
        } else {
            // A time in the future comes from a wrong clock, and is dropped.
            self.last_ok.filter(|at| !is_implausibly_ahead(*at, now))
        };
        Self {
            last_ok,
            incident,
            ..Self::default()
        }
    }
}
