//! What one request has met so far on its way through its chain, the models that may answer it in order of preference.
//!
//! `R` is an HTTP reply, which is never looked into here, only handed on.

use guard_wire::answer::Worth;
use guard_wire::chain::{Candidate, ModelKey};
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::features::Features;
use guard_wire::request::Fingerprint;
use guard_wire::routes::Target;
use guard_wire::tuning::{self, Rejected};

use super::failure::Failure;
use super::router::{Progress, Router};

/// A refusal that three models give for no known reason is taken to be about the request, so no more are asked.
const MOST_UNKNOWN_REFUSALS: usize = 3;
/// An output limit that truncates two models' answers would truncate the next one's too, so no more are asked.
const MOST_TRUNCATIONS: usize = 2;

/// A reply that is not a good answer: a provider's error, or an answer that is empty, truncated or malformed.
#[derive(Clone)]
pub struct Refusal<R> {
    pub reply: R,
    pub failure: Box<Failure>,
    /// How much use the reply would be to the command if nothing better comes.
    pub worth: Worth,
}

/// One request on its way through its chain.
pub struct Attempts<'a, R> {
    pub targets: &'a [Target],
    pub progress: Progress,
    /// What each model of `targets` said to this very request. `None` for one that has not refused it.
    pub(super) refusals: Vec<Option<Refusal<R>>>,
    /// The settings that a model has rejected in this request, which has been adjusted to suit it.
    pub(super) adjusted: Vec<(ModelKey, Rejected)>,
    /// The model behind each refusal that the guard did not understand.
    pub(super) unknown: Vec<ModelKey>,
    /// The bad answer to give if nothing better comes, with its model's index in `targets`.
    pub(super) best: Option<(usize, Refusal<R>)>,
    /// How many models have given a truncated answer.
    truncations: usize,
    /// The one extra try of `ask_again` is no longer to be had.
    asked_again: bool,
}

impl<'a, R: Clone> Attempts<'a, R> {
    pub fn new(request: Fingerprint, targets: &'a [Target]) -> Self {
        Self {
            targets,
            progress: Progress::new(request, candidates(targets)),
            refusals: vec![None; targets.len()],
            adjusted: Vec::new(),
            unknown: Vec::new(),
            best: None,
            truncations: 0,
            asked_again: false,
        }
    }

    pub fn with_features(mut self, features: Features) -> Self {
        self.progress.features = features;
        self
    }

    /// Goes on with a changed chain, and keeps what the models that remain have said. A chain changes when it loses
    /// entries, or when its entry `auto`, for which the guard picks the models, stands for others than before.
    pub fn move_to(&mut self, targets: &'a [Target]) {
        self.refusals = targets
            .iter()
            .map(|target| {
                let old_index = index_of(self.targets, target)?;
                self.refusals[old_index].take()
            })
            .collect();
        if let Some((old_index, best)) = self.best.take()
            && let Some(new_index) = index_of(targets, &self.targets[old_index])
        {
            self.best = Some((new_index, best));
        }
        self.progress.move_to(candidates(targets));
        self.targets = targets;
    }

    /// The settings that the model rejects: those in the ledger (what is known of each model across runs), and those
    /// that it has rejected in this request.
    pub fn rejected_by(&self, key: &ModelKey, router: &Router) -> Vec<Rejected> {
        let mut settings = match router.ledger.get(key) {
            Some(record) => record.rejected.clone(),
            None => Vec::new(),
        };
        for (model, setting) in &self.adjusted {
            if model != key {
                continue;
            }
            if setting.is_temporary {
                settings.push(setting.clone());
            } else {
                tuning::remember(&mut settings, setting.clone());
            }
        }
        settings
    }

    /// The first of the `proposals` that is worth another try of the model at `index`, which has just refused.
    pub(super) fn choose_adjustment(
        &self,
        index: usize,
        diagnosis: &Diagnosis,
        proposals: Vec<Rejected>,
    ) -> Option<Rejected> {
        // An unknown error that comes again unchanged after an adjustment was not about the settings that it names.
        if let Some(earlier) = &self.refusals[index]
            && diagnosis.class == Class::Other
            && earlier.failure.diagnosis.message == diagnosis.message
        {
            return None;
        }
        // Each adjustment is tried only once for a model, so a model that keeps rejecting it cannot cause a loop.
        let key = &self.targets[index].candidate.key;
        proposals
            .into_iter()
            .find(|setting| !self.is_adjusted(key, setting))
    }

    /// Whether the request has already been adjusted for this model in this way.
    fn is_adjusted(&self, key: &ModelKey, setting: &Rejected) -> bool {
        self.adjusted
            .iter()
            .any(|(model, earlier)| model == key && earlier.is_like(setting))
    }

    /// Whether no further model is to be asked, although one may be left.
    pub(super) fn is_hopeless(&self) -> bool {
        self.truncations >= MOST_TRUNCATIONS || self.unknown.len() >= MOST_UNKNOWN_REFUSALS
    }

    /// The first model's refusal, if the guard did not understand it. The command may well know what to do about it.
    pub fn unknown_first_refusal(&self) -> Option<&Refusal<R>> {
        let first = self.refusals.first()?.as_ref()?;
        if first.failure.diagnosis.class == Class::Other {
            Some(first)
        } else {
            None
        }
    }

    /// Counts a refusal that the guard did not understand.
    pub(super) fn note_unknown(&mut self, key: &ModelKey) {
        self.unknown.push(key.clone());
        // One provider's models often refuse alike, so the last try is kept for another provider.
        let is_last_try_next = self.unknown.len() + 1 == MOST_UNKNOWN_REFUSALS;
        let is_one_provider = self
            .unknown
            .iter()
            .all(|other| other.provider == key.provider);
        if is_last_try_next && is_one_provider {
            self.progress.avoided_provider = Some(key.provider.clone());
        }
    }

    /// The first reply in the chain from a model that did read the request: a content filter's block, or the best of
    /// the bad answers.
    pub(super) fn block_or_bad_answer(&self) -> Option<&Refusal<R>> {
        for (index, refusal) in self.refusals.iter().enumerate() {
            if let Some((best_index, best)) = &self.best
                && *best_index == index
            {
                return Some(best);
            }
            if let Some(refusal) = refusal
                && refusal.failure.diagnosis.class == Class::Blocked
            {
                return Some(refusal);
            }
        }
        None
    }

    /// A bad answer that the command can still use, with the model that gave it.
    pub fn usable(&self) -> Option<(&Target, &R)> {
        let (index, best) = self.best.as_ref()?;
        if best.worth != Worth::Usable {
            return None;
        }
        Some((&self.targets[*index], &best.reply))
    }

    /// With no model left, gives one more try to the first that gave an empty or malformed answer. Returns whether
    /// there is such a try.
    pub(super) fn ask_again(&mut self) -> bool {
        let has_asked_again = std::mem::replace(&mut self.asked_again, true);
        if has_asked_again || self.usable().is_some() {
            return false;
        }
        for (index, refusal) in self.refusals.iter().enumerate() {
            let Some(refusal) = refusal else { continue };
            if matches!(
                refusal.failure.diagnosis.class,
                Class::Empty | Class::Malformed
            ) {
                self.progress.reopen(index);
                return true;
            }
        }
        false
    }

    /// Keeps what the model at `index` said, and makes it the best bad answer if it is worth more than that.
    pub(super) fn keep(&mut self, index: usize, mut refusal: Refusal<R>) {
        // If an adjustment did not help, the command gets the error for the request as it wrote it.
        let rejects_request = |refusal: &Refusal<R>| {
            matches!(
                refusal.failure.diagnosis.class,
                Class::BadParameter | Class::Other
            )
        };
        if let Some(earlier) = &self.refusals[index]
            && rejects_request(earlier)
            && rejects_request(&refusal)
        {
            refusal.reply = earlier.reply.clone();
        }
        if refusal.failure.diagnosis.class == Class::Truncated {
            self.truncations += 1;
        }
        let best_worth = self
            .best
            .as_ref()
            .map_or(Worth::Nothing, |(_, best)| best.worth);
        if refusal.worth > best_worth {
            self.best = Some((index, refusal.clone()));
        }
        self.refusals[index] = Some(refusal);
    }
}

fn candidates(targets: &[Target]) -> Vec<Candidate> {
    targets
        .iter()
        .map(|target| target.candidate.clone())
        .collect()
}

fn index_of(targets: &[Target], wanted: &Target) -> Option<usize> {
    targets
        .iter()
        .position(|target| target.candidate == wanted.candidate)
}
