//! Decides what the gateway does next with a request: send it, wait, adjust it, or give up with which reply.
//!
//! The gateway is the local proxy between the user's command and the providers. A request has a chain: the models
//! that may answer it, in order of preference. `Router` chooses among them by how each model stands. This file adds
//! what depends on the request's own replies, and makes the events for the run's record.
//!
//! `R` is an HTTP reply, which is never looked into here, only handed on.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};

use guard_wire::answer::Worth;
use guard_wire::chain::{Candidate, ModelKey};
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::request::Fingerprint;
use guard_wire::routes::{RequestKind, Route, Target};
use guard_wire::tuning;
use guard_wire::tuning::Rejected;

use super::failure::Failure;
use super::health::Availability;
use super::router::{Permit, Progress, Router, Step};
use crate::record::event::{GatewayEvent, Reaction};

/// A wait of this length or more is worth a line in the log.
const LOGGED_WAIT: TimeDelta = TimeDelta::seconds(5);
/// How many kinds of request have their chain listed in the record.
const MOST_KINDS: usize = 50;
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

/// How a request ends when no model has answered it.
pub struct FinalRefusal<R> {
    /// The refusal that the command gets. It is the first model's, since a script is written to handle the errors of
    /// the model that it asks for.
    pub for_client: Refusal<R>,
    /// The refusal for the report: the one that says best when the chain will answer again.
    pub for_people: Box<Failure>,
}

/// What all requests of a run have learned.
pub struct Dispatcher<R> {
    pub router: Router,
    /// What each model last said, for requests that it is no longer sent.
    latest: HashMap<ModelKey, Refusal<R>>,
    /// The kinds of request whose chain has been listed.
    kinds: Vec<RequestKind>,
    /// The end of the wait that was last logged, so that requests which share a wait log it once.
    announced_wait: Option<DateTime<Utc>>,
}

/// One request on its way through its chain.
pub struct Attempts<'a, R> {
    pub request: Fingerprint,
    pub targets: &'a [Target],
    pub progress: Progress,
    /// What each model of `targets` said to this very request. `None` for one that has not refused it.
    refusals: Vec<Option<Refusal<R>>>,
    /// The settings that a model has rejected in this request, which has been adjusted to suit it.
    adjusted: Vec<(ModelKey, Rejected)>,
    /// The chain's first model is not the one that the request names.
    is_replaced: bool,
    /// The bad answer to give if nothing better comes, with its model's index in `targets`.
    best: Option<(usize, Refusal<R>)>,
    /// How many models have given a truncated answer.
    truncations: usize,
    /// The one extra try of `ask_again` is no longer to be had.
    asked_again: bool,
}

impl<'a, R: Clone> Attempts<'a, R> {
    pub fn new(request: Fingerprint, targets: &'a [Target]) -> Self {
        Self {
            request,
            targets,
            progress: Progress::new(candidates(targets)),
            refusals: vec![None; targets.len()],
            adjusted: Vec::new(),
            is_replaced: false,
            best: None,
            truncations: 0,
            asked_again: false,
        }
    }

    /// Notes which model the request itself names, if any.
    pub fn asking_for(mut self, model: Option<&str>) -> Self {
        self.is_replaced = match (model, self.targets.first()) {
            (Some(model), Some(first)) => {
                first.entry != model && first.candidate.key.model != model
            }
            _ => false,
        };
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
    /// that hold for this request alone.
    pub fn rejected_by(&self, key: &ModelKey, router: &Router) -> Vec<Rejected> {
        let mut settings = match router.ledger.get(key) {
            Some(record) => record.rejected.clone(),
            None => Vec::new(),
        };
        for (model, setting) in &self.adjusted {
            if model == key && setting.is_temporary {
                settings.push(setting.clone());
            }
        }
        settings
    }

    /// Whether the request has already been adjusted for this model in this way.
    fn is_adjusted(&self, key: &ModelKey, setting: &Rejected) -> bool {
        self.adjusted
            .iter()
            .any(|(model, earlier)| model == key && earlier.is_like(setting))
    }

    /// Whether this refusal by the model at `index` goes to the command, with no other model asked.
    fn is_ended_by(&self, index: usize, diagnosis: &Diagnosis, retries_blocked: bool) -> bool {
        // The command is to get the usable answer that is in hand, and never this refusal.
        if self.usable().is_some() {
            return false;
        }
        match diagnosis.class {
            Class::Blocked => !retries_blocked,
            Class::Other => {
                // A substitute may refuse what the model that the request was written for would have taken.
                let is_substitute = index > 0 || self.is_replaced;
                let substitute_refused = is_substitute && diagnosis.status.is_some();
                !substitute_refused
            }
            Class::Overloaded
            | Class::RateLimited
            | Class::Ambiguous429
            | Class::DailyQuota
            | Class::ZeroQuota
            | Class::ModelGone
            | Class::Billing
            | Class::Auth
            | Class::Region
            | Class::BadParameter
            | Class::TooLarge
            | Class::Empty
            | Class::Truncated
            | Class::Malformed => false,
        }
    }

    /// The first reply in the chain from a model that did read the request: a content filter's block, or the best of
    /// the bad answers.
    fn block_or_bad_answer(&self) -> Option<&Refusal<R>> {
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
    fn ask_again(&mut self) -> bool {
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
    fn keep(&mut self, index: usize, refusal: Refusal<R>) {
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

impl<R: Clone> Dispatcher<R> {
    pub fn new(router: Router) -> Self {
        Self {
            router,
            latest: HashMap::new(),
            kinds: Vec::new(),
            announced_wait: None,
        }
    }

    /// The last error that changed how the model stands: one of this run, or else the one for which it still rests.
    pub fn last_error(&self, key: &ModelKey, now: DateTime<Utc>) -> Option<&str> {
        match self.latest.get(key) {
            Some(refusal) => Some(&refusal.failure.error),
            None if self.router.rules.probe_spent => None,
            None => Some(&self.router.ledger.resting(key, now)?.error),
        }
    }

    /// Whether `routed` would list the chain of this kind of request.
    pub fn is_chain_unrecorded(&self, kind: &RequestKind) -> bool {
        self.kinds.len() < MOST_KINDS && !self.kinds.contains(kind)
    }

    /// The event that lists a chain's models in the record. It is made only for the first request of each kind.
    pub fn routed(
        &mut self,
        kind: &RequestKind,
        route: &Route,
        now: DateTime<Utc>,
    ) -> Option<GatewayEvent> {
        if !self.is_chain_unrecorded(kind) {
            return None;
        }
        self.kinds.push(kind.clone());
        let reset = route
            .targets
            .first()
            .map(|first| self.router.ledger.reset_of(&first.candidate));
        Some(GatewayEvent::Routed {
            kind: Some(kind.clone()),
            reset,
            models: self.router.listing(route, now),
        })
    }

    /// What the request is to do now, with an event if that is a wait which is new and long enough to mention.
    pub fn next(
        &mut self,
        attempts: &mut Attempts<R>,
        now: DateTime<Utc>,
    ) -> (Step, Option<GatewayEvent>) {
        let step = self.choose_step(attempts, now);
        let Step::Wait(Some(until)) = step else {
            return (step, None);
        };
        let wait = until - now;
        if wait < LOGGED_WAIT || self.announced_wait == Some(until) {
            return (step, None);
        }
        self.announced_wait = Some(until);
        let event = GatewayEvent::Waiting(wait.to_std().unwrap_or_default());
        (step, Some(event))
    }

    fn choose_step(&mut self, attempts: &mut Attempts<R>, now: DateTime<Utc>) -> Step {
        if attempts.truncations >= MOST_TRUNCATIONS {
            return Step::GiveUp;
        }
        match self.router.next(&attempts.progress, now) {
            Step::GiveUp => {
                if attempts.ask_again() {
                    self.router.next(&attempts.progress, now)
                } else {
                    Step::GiveUp
                }
            }
            // With a usable answer in hand, a better one is not worth a long wait.
            Step::Wait(Some(until))
                if attempts.usable().is_some() && until - now >= LOGGED_WAIT =>
            {
                Step::GiveUp
            }
            step => step,
        }
    }

    /// Takes in a refusal. `rejected` is the setting of the request that it names, if any.
    ///
    /// Gives the event for the record, and the reply for the command if the request ends here.
    pub fn refused(
        &mut self,
        attempts: &mut Attempts<R>,
        permit: &Permit,
        mut refusal: Refusal<R>,
        rejected: Option<Rejected>,
        now: DateTime<Utc>,
    ) -> (GatewayEvent, Option<Refusal<R>>) {
        let key = &permit.candidate.key;
        let class = refusal.failure.diagnosis.class;
        refusal.failure.name_source(&attempts.targets[permit.index]);
        // A setback is a refusal that changes how the model stands for all requests, such as an overload.
        let is_setback = self
            .router
            .refused(&mut attempts.progress, permit, &refusal.failure, now);
        refusal.failure.retry_at = if class == Class::DailyQuota {
            self.router.ledger.resting(key, now).map(|rest| rest.until)
        } else {
            None
        };
        if is_setback {
            self.latest.insert(key.clone(), refusal.clone());
        }

        let retries_blocked = self.router.rules.retries_blocked;
        let mut for_command = None;
        // Each adjustment is tried only once for a model, so a model that keeps rejecting it cannot cause a loop.
        let reaction = if let Some(setting) = rejected
            && !attempts.is_adjusted(key, &setting)
        {
            self.adjust(attempts, permit, &setting, now);
            Some(Reaction::Adjust(setting))
        } else if is_setback {
            Some(reaction_to_setback(self.router.availability(key), now))
        } else if attempts.is_ended_by(permit.index, &refusal.failure.diagnosis, retries_blocked) {
            for_command = match &attempts.best {
                Some((_, best)) => Some(best.clone()),
                None => Some(refusal.clone()),
            };
            Some(Reaction::HandOn)
        } else if class.is_about_the_request() {
            Some(Reaction::SkipForRequest)
        } else {
            None
        };

        let event = GatewayEvent::Refused {
            request: attempts.request,
            failure: refusal.failure.clone(),
            reaction,
            at: now,
        };
        attempts.keep(permit.index, refusal);
        (event, for_command)
    }

    /// Remembers that the model rejects `setting`, and lets the request try it again with that setting changed.
    fn adjust(
        &mut self,
        attempts: &mut Attempts<R>,
        permit: &Permit,
        setting: &Rejected,
        now: DateTime<Utc>,
    ) {
        attempts.progress.reopen(permit.index);
        attempts
            .adjusted
            .push((permit.candidate.key.clone(), setting.clone()));
        let record = self.router.ledger.edit(&permit.candidate, now);
        tuning::remember(&mut record.rejected, setting.clone());
    }

    /// Chooses the refusals with which a request ends unanswered. `None` if no model has refused, now or earlier.
    ///
    /// `recall` makes an HTTP reply out of a refusal that an earlier run met.
    pub fn give_up(
        &mut self,
        attempts: &Attempts<R>,
        recall: fn(&Failure) -> R,
        now: DateTime<Utc>,
    ) -> Option<FinalRefusal<R>> {
        if let Some(refusal) = attempts.block_or_bad_answer() {
            return Some(FinalRefusal {
                for_people: refusal.failure.clone(),
                for_client: refusal.clone(),
            });
        }
        let mut refusals = Vec::new();
        for (target, own_refusal) in attempts.targets.iter().zip(&attempts.refusals) {
            match own_refusal {
                Some(refusal) => refusals.push(refusal.clone()),
                None => refusals.extend(self.earlier_refusal(target, recall, now)),
            }
        }
        let most_telling = refusals
            .iter()
            .min_by_key(|refusal| refusal.failure.rank())?;
        let for_people = most_telling.failure.clone();
        let for_client = refusals.into_iter().next()?;
        Some(FinalRefusal {
            for_client,
            for_people,
        })
    }

    /// Why `target` was not asked: the refusal that another request met, or else the one that an earlier run did.
    fn earlier_refusal(
        &mut self,
        target: &Target,
        recall: fn(&Failure) -> R,
        now: DateTime<Utc>,
    ) -> Option<Refusal<R>> {
        let own_key = &target.candidate.key;
        // If a refusal of another model has closed the whole account, as a bad key does, that refusal is the reason.
        let key = self.router.shut_by(own_key).unwrap_or(own_key);
        if let Some(refusal) = self.latest.get(key) {
            return Some(refusal.clone());
        }
        let rest = self.router.ledger.get(key)?.rest.as_ref()?;
        let failure = Box::new(Failure::remembered(target, rest, now));
        let refusal = Refusal {
            reply: recall(&failure),
            failure,
            worth: Worth::Nothing,
        };
        self.latest.insert(key.clone(), refusal.clone());
        Some(refusal)
    }
}

/// How the record describes a refusal that has left its model with this `availability`.
fn reaction_to_setback(availability: Availability, now: DateTime<Utc>) -> Reaction {
    let time_until = |until: DateTime<Utc>| (until - now).to_std().unwrap_or_default();
    match availability {
        Availability::Paused { until } => Reaction::Pause(time_until(until)),
        Availability::Sidelined { until } => Reaction::Sideline(time_until(until)),
        Availability::Down { .. } => Reaction::ProbeAsLastResort,
        Availability::Resting { .. } => Reaction::RestUntilReset,
        Availability::Out | Availability::Untried | Availability::Well => Reaction::Retire,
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
