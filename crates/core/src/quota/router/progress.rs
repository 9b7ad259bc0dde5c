//! What one request holds while the router leads it.

use chrono::{DateTime, Utc};

use guard_wire::chain::{Candidate, ModelKey};

/// One request's way through its chain.
pub struct Progress {
    pub chain: Vec<Candidate>,
    pub(super) passed: Vec<bool>,
    /// The models that have refused it.
    pub(super) refused_by: Vec<ModelKey>,
    /// It is not held past this, so that an answer can still come before its client's timeout.
    pub waits_end: Option<DateTime<Utc>>,
    /// It does not wait for one model past this while another is ready.
    pub(super) next_model_by: Option<DateTime<Utc>>,
    pub(super) trouble_since: Option<DateTime<Utc>>,
}

impl Progress {
    pub fn new(chain: Vec<Candidate>) -> Self {
        Self {
            passed: vec![false; chain.len()],
            chain,
            refused_by: Vec::new(),
            waits_end: None,
            next_model_by: None,
            trouble_since: None,
        }
    }

    /// Whether a wait would reach past `waits_end`. One with no `until` lasts until other requests have news.
    pub(super) fn would_outlast_client(
        &self,
        until: Option<DateTime<Utc>>,
        now: DateTime<Utc>,
    ) -> bool {
        match (self.waits_end, until) {
            (None, _) => false,
            (Some(end), Some(until)) => until > end,
            (Some(end), None) => now >= end,
        }
    }

    /// Leaves this model out, for this request only.
    pub(super) fn pass(&mut self, index: usize) {
        self.passed[index] = true;
    }

    /// Goes on with another chain, in which a model that was passed stays so.
    pub fn move_to(&mut self, chain: Vec<Candidate>) {
        let was_passed = |new: &Candidate| {
            self.chain
                .iter()
                .zip(&self.passed)
                .any(|(old, passed)| old == new && *passed)
        };
        self.passed = chain.iter().map(was_passed).collect();
        self.chain = chain;
    }

    /// The request has been changed to suit this model.
    pub fn reopen(&mut self, index: usize) {
        self.passed[index] = false;
        self.refused_by.retain(|key| *key != self.chain[index].key);
    }
}

/// Leave to send one request. It must be given back with `release`.
#[derive(Clone, Debug)]
pub struct Permit {
    pub index: usize,
    pub candidate: Candidate,
    pub(super) serial: u64,
    pub(super) epoch: u64,
    pub(super) thought_spent: bool,
    pub(super) sent: DateTime<Utc>,
}

#[derive(Debug)]
pub enum Step {
    Send(Permit),
    /// Ask again at this time, or as soon as another request has news.
    Wait(Option<DateTime<Utc>>),
    /// No model is left.
    GiveUp,
    /// A model may yet answer, but not before the client's timeout.
    OutOfTime,
}
