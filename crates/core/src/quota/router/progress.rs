//! The values that pass between one request and the router, which chooses a model for it.
//!
//! A request keeps a `Progress` through its chain: the models that may answer it, in order of preference. Each time
//! it asks the router, it gets a `Step`. A step that says to send comes with a `Permit`.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use guard_wire::chain::{Candidate, ModelKey};
use guard_wire::features::Features;
use guard_wire::request::Fingerprint;

/// One request's way through its chain.
pub struct Progress {
    pub request: Fingerprint,
    pub features: Features,
    pub chain: Vec<Candidate>,
    /// For each model of `chain`, whether this request has given up on it.
    pub(super) skipped: Vec<bool>,
    /// The models that have refused it.
    pub(super) refused_by: Vec<ModelKey>,
    /// Its waits for models that other requests need not wait for.
    pub(super) own_pauses: BTreeMap<ModelKey, OwnPause>,
    /// A provider that the request is to leave, if another has a model ready.
    pub avoided_provider: Option<String>,
    /// The request is not held past this, so that an answer can still come before its client's timeout.
    pub waits_end: Option<DateTime<Utc>>,
    /// The request does not wait for one model past this while another is ready.
    pub(super) next_model_by: Option<DateTime<Utc>>,
    /// When this request first met an overload.
    pub(super) trouble_since: Option<DateTime<Utc>>,
}

pub(super) struct OwnPause {
    pub until: DateTime<Utc>,
    /// How many times the request has waited for this model, this time included.
    pub count: usize,
}

impl Progress {
    pub fn new(request: Fingerprint, chain: Vec<Candidate>) -> Self {
        Self {
            request,
            features: Features::default(),
            own_pauses: BTreeMap::new(),
            avoided_provider: None,
            skipped: vec![false; chain.len()],
            chain,
            refused_by: Vec::new(),
            waits_end: None,
            next_model_by: None,
            trouble_since: None,
        }
    }

    /// Whether a wait would reach past `waits_end`. One with no `until` lasts until another request gets its reply.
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

    pub fn has_skipped(&self, index: usize) -> bool {
        self.skipped[index]
    }

    /// Leaves this model out, for this request only.
    pub(super) fn skip(&mut self, index: usize) {
        self.skipped[index] = true;
    }

    /// Goes on with another chain. A model that was skipped in the old one stays skipped.
    pub fn move_to(&mut self, chain: Vec<Candidate>) {
        let was_skipped = |new: &Candidate| {
            self.chain
                .iter()
                .zip(&self.skipped)
                .any(|(old, skipped)| old == new && *skipped)
        };
        self.skipped = chain.iter().map(was_skipped).collect();
        self.chain = chain;
    }

    /// Lets the request go to this model again, as if it had never been refused there.
    pub fn reopen(&mut self, index: usize) {
        self.skipped[index] = false;
        self.refused_by.retain(|key| *key != self.chain[index].key);
    }
}

/// Permission to send one request to one model. It must be given back with `Router::release`.
#[derive(Clone, Debug)]
pub struct Permit {
    /// The model's place in the chain.
    pub index: usize,
    pub candidate: Candidate,
    /// The request's number in this run.
    pub(super) serial: u64,
    /// How many setbacks (refusals that changed its availability) the model had had when the request left. If it has
    /// had more since, the reply says nothing about the model's present state.
    pub(super) epoch: u64,
    /// The model's daily quota was believed to be spent, so an answer proves that belief wrong.
    pub(super) thought_spent: bool,
    pub(super) sent: DateTime<Utc>,
}

/// What a request is to do next.
#[derive(Debug)]
pub enum Step {
    Send(Permit),
    /// Ask again at this time, or as soon as another request gets its reply. With `None`, only such a reply ends the
    /// wait.
    Wait(Option<DateTime<Utc>>),
    /// No model is left.
    GiveUp,
    /// A model may yet answer, but not before the client's timeout.
    OutOfTime,
}
