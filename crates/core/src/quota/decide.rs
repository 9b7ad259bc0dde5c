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
use guard_wire::chain::ModelKey;
use guard_wire::diagnosis::Class;
use guard_wire::features::Features;
use guard_wire::routes::{RequestKind, Route, Target};
use guard_wire::tuning::{self, Rejected};

use super::attempts::{Attempts, Refusal};
use super::failure::Failure;
use super::health::Availability;
use super::router::{Permit, Router, Setback, Step};
use crate::record::event::{GatewayEvent, Reaction};

/// A wait of this length or more is worth a line in the log.
const LOGGED_WAIT: TimeDelta = TimeDelta::seconds(5);
/// How many kinds of request have their chain listed in the record.
const MOST_KINDS: usize = 50;

/// How a request ends when no model has answered it.
pub struct FinalRefusal<R> {
    /// The refusal that the command gets. It is the first model's, since a script is written to handle the errors of
    /// the model that it asks for.
    pub for_client: Refusal<R>,
    /// The refusal for the report: the one that says best when the chain will answer again.
    pub for_people: Box<Failure>,
}

struct Denial {
    /// The model's name in reports.
    model: String,
    /// Those of the request that was denied.
    features: Features,
}

/// What all requests of a run have learned.
pub struct Dispatcher<R> {
    pub router: Router,
    /// What each model last said, for requests that it is no longer sent.
    latest: HashMap<ModelKey, Refusal<R>>,
    /// The models that denied access without saying why, until their key gets an answer and so proves good.
    denied: HashMap<ModelKey, Denial>,
    /// The kinds of request whose chain has been listed.
    kinds: Vec<RequestKind>,
    /// The end of the wait that was last logged, so that requests which share a wait log it once.
    announced_wait: Option<DateTime<Utc>>,
}

impl<R: Clone> Dispatcher<R> {
    pub fn new(router: Router) -> Self {
        Self {
            router,
            latest: HashMap::new(),
            denied: HashMap::new(),
            kinds: Vec::new(),
            announced_wait: None,
        }
    }

    /// The last error of this run that changed how the model stands.
    pub fn last_error(&self, key: &ModelKey) -> Option<&str> {
        if !self.router.has_sent_to(key) {
            return None;
        }
        Some(&self.latest.get(key)?.failure.error)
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
        if attempts.is_hopeless() {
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

    /// Takes in a refusal. `proposals` are the changes to the request that it suggests, the most promising first.
    ///
    /// Gives the event for the record, and the reply for the command if the request ends here.
    pub fn refused(
        &mut self,
        attempts: &mut Attempts<R>,
        permit: &Permit,
        mut refusal: Refusal<R>,
        proposals: Vec<Rejected>,
        now: DateTime<Utc>,
    ) -> (GatewayEvent, Option<Refusal<R>>) {
        let key = &permit.candidate.key;
        let target = &attempts.targets[permit.index];
        refusal.failure.name_source(target);
        let adjustment =
            attempts.choose_adjustment(permit.index, &refusal.failure.diagnosis, proposals);
        let diagnosis = &mut refusal.failure.diagnosis;
        diagnosis.tool = attempts
            .progress
            .features
            .provider_tool()
            .map(str::to_owned);
        if adjustment.is_some() && diagnosis.class != Class::TooLarge {
            diagnosis.class = Class::BadParameter;
        }
        let class = diagnosis.class;
        if diagnosis.is_unknown() {
            attempts.note_unknown(key);
            if class == Class::Auth {
                let denial = Denial {
                    model: target.label.clone(),
                    features: attempts.progress.features.clone(),
                };
                self.denied.insert(key.clone(), denial);
            }
        }

        let setback = self
            .router
            .refused(&mut attempts.progress, permit, &refusal.failure, now);
        refusal.failure.retry_at = if class == Class::DailyQuota {
            self.router.ledger.resting(key, now).map(|rest| rest.until)
        } else {
            None
        };
        if setback.is_some() {
            self.latest.insert(key.clone(), refusal.clone());
        }

        // With a usable answer in hand, the command is to get that, and never a filter's refusal.
        let is_final_block = class == Class::Blocked
            && !self.router.rules.retries_blocked
            && attempts.usable().is_none();
        let is_only_skipped = attempts.progress.has_skipped(permit.index)
            && self.router.availability(key).is_usable();
        let mut for_command = None;
        let reaction = if let Some(setting) = adjustment {
            attempts.progress.reopen(permit.index);
            attempts.adjusted.push((key.clone(), setting.clone()));
            Some(Reaction::Adjust(setting))
        } else if let Some(setback) = setback {
            Some(reaction_to(&setback, now))
        } else if is_final_block {
            for_command = match &attempts.best {
                Some((_, best)) => Some(best.clone()),
                None => Some(refusal.clone()),
            };
            Some(Reaction::HandOn)
        } else if class.is_about_the_request() || is_only_skipped {
            Some(Reaction::SkipForRequest)
        } else {
            None
        };

        let event = GatewayEvent::Refused {
            request: attempts.progress.request,
            failure: refusal.failure.clone(),
            reaction,
            at: now,
        };
        attempts.keep(permit.index, refusal);
        (event, for_command)
    }

    /// Takes in an answer, and gives the events for what it shows about earlier refusals. `applied` are the adjustments
    /// with which the request was sent.
    pub fn answered(
        &mut self,
        attempts: &Attempts<R>,
        permit: &Permit,
        applied: &[Rejected],
        now: DateTime<Utc>,
    ) -> Vec<GatewayEvent> {
        let key = &permit.candidate.key;
        self.router
            .answered(permit, &attempts.progress.features, now);
        // An adjustment is remembered only now that it has proved to help.
        for (model, setting) in &attempts.adjusted {
            if model == key && applied.iter().any(|other| other.is_like(setting)) {
                let record = self.router.ledger.edit(&permit.candidate, now);
                tuning::remember(&mut record.rejected, setting.clone());
            }
        }
        let mut events = self.clear_key(key, &attempts.progress.features);
        for (target, refusal) in attempts.targets.iter().zip(&attempts.refusals) {
            let other = &target.candidate.key;
            if let Some(refusal) = refusal
                && other != key
                && attempts.unknown.contains(other)
                && self.router.blame(other, &attempts.progress, now)
            {
                self.latest.insert(other.clone(), refusal.clone());
                events.push(GatewayEvent::Rested {
                    model: target.label.clone(),
                });
            }
        }
        events
    }

    /// Corrects the class of the denials on the account of `answered`, now that its key has proved good with a
    /// request that had these `features`.
    fn clear_key(&mut self, answered: &ModelKey, features: &Features) -> Vec<GatewayEvent> {
        let mut events = Vec::new();
        for (key, denial) in self
            .denied
            .extract_if(|key, _| key.shares_account_with(answered))
        {
            // The model is closed to the account only if nothing suggests that it was the request that was denied.
            let is_closed = !self.router.has_answered(&key) && features.include(&denial.features);
            let class = if is_closed {
                Class::ModelGone
            } else {
                Class::Other
            };
            if let Some(refusal) = self.latest.get_mut(&key) {
                refusal.failure.clear_key(class);
            }
            events.push(GatewayEvent::KeyCleared {
                model: denial.model,
                class,
            });
        }
        events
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
        let decisive = attempts
            .unknown_first_refusal()
            .or(attempts.block_or_bad_answer());
        if let Some(refusal) = decisive {
            return Some(FinalRefusal {
                for_people: refusal.failure.clone(),
                for_client: refusal.clone(),
            });
        }
        let mut refusals = Vec::new();
        for (target, own_refusal) in attempts.targets.iter().zip(&attempts.refusals) {
            match own_refusal {
                Some(refusal) => refusals.push(refusal.clone()),
                None => refusals.extend(self.earlier_refusal(
                    target,
                    &attempts.progress.features,
                    recall,
                    now,
                )),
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
        features: &Features,
        recall: fn(&Failure) -> R,
        now: DateTime<Utc>,
    ) -> Option<Refusal<R>> {
        let own_key = &target.candidate.key;
        // If a refusal of another model has closed the whole account, as a bad key does, that refusal is the reason.
        let key = self.router.shut_by(own_key, features).unwrap_or(own_key);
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

/// How the record describes a setback.
fn reaction_to(setback: &Setback, now: DateTime<Utc>) -> Reaction {
    let time_until = |until: DateTime<Utc>| (until - now).to_std().unwrap_or_default();
    match setback.availability {
        Availability::Paused { until } => Reaction::Pause(time_until(until)),
        Availability::Sidelined { until } => Reaction::Sideline(time_until(until)),
        Availability::Down { .. } => Reaction::ProbeAsLastResort,
        Availability::Resting { .. } => Reaction::RestUntilReset,
        Availability::Out if setback.is_doubtful => Reaction::ProbeAsLastResort,
        Availability::Out if setback.spares_plainer_requests => Reaction::RetireForLikeRequests,
        Availability::Out | Availability::Untried | Availability::Well => Reaction::Retire,
    }
}
