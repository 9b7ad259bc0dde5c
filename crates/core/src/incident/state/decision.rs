//! Decides, after a run, which listeners get a message about the job's incident (its spell of trouble).
//!
//! A listener is the incident's GitHub issue or a chat channel. Nothing is sent here: the caller sends the messages,
//! and passes those that were delivered to `Decision::after`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};

use super::{IncidentState, News};
use crate::incident::result::RunResult;
use crate::record::outcome::Outcome;

/// What one run means for the incident, and who is to hear of it.
#[derive(Clone, Debug)]
pub struct Decision {
    /// The state with this run in it, and nobody told yet.
    pub state: IncidentState,
    /// What to tell each listener that has something to hear.
    pub news: BTreeMap<String, News>,
    /// There is trouble that a person should know of, whether or not one does already.
    pub must_be_known: bool,
    /// There is trouble, but nobody is told yet, because the user's `alert_after` has not passed since the last good
    /// run.
    pub is_kept_quiet: bool,
    /// A backup run (a later scheduled run for the same work) should make up for the trouble, so chat can wait.
    can_wait: bool,
    /// How many listeners there are, with or without news.
    listeners: usize,
}

impl Decision {
    /// What to tell a chat channel. `has_issue` says whether the incident has an issue, after this run's try at opening
    /// one. Without an issue, chat is told even of trouble that could wait, or nobody would hear of it.
    pub fn for_chat(&self, listener: &str, has_issue: bool) -> Option<News> {
        if self.can_wait && has_issue {
            return None;
        }
        self.news.get(listener).copied()
    }

    /// The state once the listeners in `taken` have been given their messages.
    pub fn after(&self, taken: &[(String, News)]) -> IncidentState {
        let mut state = self.state.clone();
        if let Some(incident) = &self.state.incident {
            let told_at = incident.ended.unwrap_or(incident.last);
            for (listener, news) in taken {
                state.record(listener, *news, told_at);
            }
        }
        state
    }

    /// Whether trouble stays unknown to everyone, given how many of the messages were delivered.
    pub fn is_unheard(&self, taken: usize) -> bool {
        // A listener with no news to hear already knows.
        let nobody_knew = self.news.len() == self.listeners;
        self.must_be_known && nobody_knew && taken == 0
    }
}

/// Takes `run` into the state. `alert_after` is how long after the last good run mild trouble is kept quiet.
pub fn decide(
    before: &IncidentState,
    run: &RunResult,
    listeners: &BTreeSet<String>,
    alert_after: Duration,
    now: DateTime<Utc>,
) -> Decision {
    let mut decision = Decision {
        state: before.clone(),
        news: BTreeMap::new(),
        must_be_known: false,
        is_kept_quiet: false,
        can_wait: false,
        listeners: listeners.len(),
    };
    // A run may go well without showing that the trouble is over, as when it called no model.
    let proves_nothing = before
        .incident
        .as_ref()
        .is_some_and(|incident| incident.outlasts(run));
    if run.outcome == Outcome::Skipped || proves_nothing {
        return decision;
    }
    decision.state = before.after(run, now.trunc_subsecs(0));
    let Some(incident) = &decision.state.incident else {
        return decision;
    };
    if incident.is_held_back(decision.state.last_ok, alert_after, now) {
        decision.is_kept_quiet = true;
        return decision;
    }

    // A daily job that starts a little earlier than yesterday must not wait another day for its reminder.
    let slack = match &before.incident {
        Some(previous) => (now - previous.last) / 4,
        None => TimeDelta::zero(),
    };
    for listener in listeners {
        if let Some(news) = incident.news_for(listener, slack, now) {
            decision.news.insert(listener.clone(), news);
        }
    }
    decision.must_be_known = incident.is_ongoing();
    decision.can_wait = incident.is_ongoing() && incident.backup_due.is_some();
    decision
}
