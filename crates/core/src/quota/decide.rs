//! Decides what the relay does next with a request. `R` is a reply, which is only ever handed on.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};

use guard_wire::answer::Worth;
use guard_wire::chain::ModelKey;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::request::Fingerprint;
use guard_wire::routes::{RequestKind, Route, Target};
use guard_wire::tuning;
use guard_wire::tuning::Rejected;

use super::failure::Failure;
use super::health::Availability;
use super::router::{Permit, Progress, Router, Step};
use crate::record::event::{GatewayEvent, Reaction};

const LOGGED_WAIT: TimeDelta = TimeDelta::seconds(5);
const MOST_KINDS: usize = 50;
/// A limit that cuts two models' answers would cut the next one's too.
const MOST_CUTS: usize = 2;

#[derive(Clone)]
pub struct Refusal<R> {
    pub reply: R,
    pub failure: Box<Failure>,
    pub worth: Worth,
}

/// How a request ends when no model has answered it.
pub struct LastWord<R> {
    /// A script is written for the errors of the model that it asks, so it gets the first model's.
    pub for_client: Refusal<R>,
    /// The refusal that says best when the chain will answer again.
    pub for_people: Box<Failure>,
}

/// What all requests of a run have learned.
pub struct Dispatcher<R> {
    pub router: Router,
    /// What each model last said, for requests that it is no longer sent.
    latest: HashMap<ModelKey, Refusal<R>>,
    kinds: Vec<RequestKind>,
    announced_wait: Option<DateTime<Utc>>,
}

/// One request on its way through its chain.
pub struct Attempts<'a, R> {
    pub request: Fingerprint,
    pub targets: &'a [Target],
    pub progress: Progress,
    /// What each model said to this very request.
    refusals: Vec<Option<Refusal<R>>>,
    /// Settings already adjusted for it, by model.
    adjusted: Vec<(ModelKey, Rejected)>,
    /// The chain's first model is not the one that the request names.
    is_replaced: bool,
    /// The bad answer to give if nothing better comes, and its model.
    best: Option<(usize, Refusal<R>)>,
    cuts: usize,
    asked_again: bool,
}

impl<'a, R: Clone> Attempts<'a, R> {
    pub fn new(request: Fingerprint, targets: &'a [Target]) -> Self {
        let progress = Progress::new(
            targets
                .iter()
                .map(|target| target.candidate.clone())
                .collect(),
        );
        let (refusals, adjusted) = (vec![None; targets.len()], Vec::new());
        Self {
            request,
            targets,
            progress,
            refusals,
            adjusted,
            is_replaced: false,
            best: None,
            cuts: 0,
            asked_again: false,
        }
    }

    /// For a request that names `model`.
    pub fn asking_for(self, model: Option<&str>) -> Self {
        let is_it = |model, first: &Target| {
            [&first.entry, &first.candidate.key.model]
                .iter()
                .any(|name| *name == model)
        };
        Self {
            is_replaced: model
                .zip(self.targets.first())
                .is_some_and(|(model, first)| !is_it(model, first)),
            ..self
        }
    }

    /// Goes on with a chain in which `auto` stands for other models than before, or that has lost some entries.
    pub fn move_to(&mut self, targets: &'a [Target]) {
        let place = |among: &[Target], target: &Target| {
            among.iter().position(|it| it.candidate == target.candidate)
        };
        self.refusals = targets
            .iter()
            .map(|new| self.refusals[place(self.targets, new)?].take())
            .collect();
        self.best = self
            .best
            .take()
            .and_then(|(index, best)| Some((place(targets, &self.targets[index])?, best)));
        self.progress.move_to(
            targets
                .iter()
                .map(|target| target.candidate.clone())
                .collect(),
        );
        self.targets = targets;
    }

    /// What the model rejects: as the ledger knows it, and for this request alone.
    pub fn rejected_by(&self, key: &ModelKey, router: &Router) -> Vec<Rejected> {
        let own = self
            .adjusted
            .iter()
            .filter(|(model, it)| model == key && it.is_passing)
            .map(|(_, it)| it);
        router
            .ledger
            .get(key)
            .into_iter()
            .flat_map(|record| &record.rejected)
            .chain(own)
            .cloned()
            .collect()
    }

    /// Whether the refusal is the last word on the request.
    fn is_ended_by(&self, index: usize, diagnosis: &Diagnosis, retries_blocked: bool) -> bool {
        // A substitute may refuse what the model that the request was written for would have taken.
        let substitute_refused = (index > 0 || self.is_replaced) && diagnosis.status.is_some();
        self.usable().is_none()
            && match diagnosis.class {
                Class::Blocked => !retries_blocked,
                Class::Other => !substitute_refused,
                _ => false,
            }
    }

    /// The first reply that is a model's own word on this request: a bad answer, or a block.
    fn first_word(&self) -> Option<Refusal<R>> {
        let is_block = |refusal: &&Refusal<R>| refusal.failure.diagnosis.class == Class::Blocked;
        let before_best = self
            .refusals
            .iter()
            .take(self.best.as_ref().map_or(usize::MAX, |(index, _)| *index));
        before_best
            .flatten()
            .find(is_block)
            .or(self.best.as_ref().map(|(_, best)| best))
            .cloned()
    }

    /// A bad answer that is as good as the requested model's would have had to be.
    pub fn usable(&self) -> Option<(&Target, &R)> {
        let (index, refusal) = self
            .best
            .as_ref()
            .filter(|(_, refusal)| refusal.worth == Worth::Usable)?;
        Some((&self.targets[*index], &refusal.reply))
    }

    /// With no model left, the first that gave an empty or malformed answer gets one more try.
    fn ask_again(&mut self) -> bool {
        let class =
            |refusal: &Option<Refusal<R>>| refusal.as_ref().map(|it| it.failure.diagnosis.class);
        let index = self
            .refusals
            .iter()
            .position(|it| matches!(class(it), Some(Class::Empty | Class::Malformed)));
        let index = index.filter(|_| !self.asked_again && self.usable().is_none());
        self.asked_again = true;
        index
            .inspect(|index| self.progress.reopen(*index))
            .is_some()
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

    pub fn is_unlisted(&self, kind: &RequestKind) -> bool {
        self.kinds.len() < MOST_KINDS && !self.kinds.contains(kind)
    }

    /// Lists a chain the first time that its kind of request comes.
    pub fn routed(
        &mut self,
        kind: &RequestKind,
        route: &Route,
        now: DateTime<Utc>,
    ) -> Option<GatewayEvent> {
        self.is_unlisted(kind).then(|| {
            self.kinds.push(kind.clone());
            let reset = route
                .targets
                .first()
                .map(|first| self.router.ledger.reset_of(&first.candidate));
            GatewayEvent::Routed {
                kind: Some(kind.clone()),
                reset,
                models: self.router.listing(route, now),
            }
        })
    }

    /// With an event for a wait that is new and long enough to mention.
    pub fn next(
        &mut self,
        attempts: &mut Attempts<R>,
        now: DateTime<Utc>,
    ) -> (Step, Option<GatewayEvent>) {
        let step = match (attempts.cuts < MOST_CUTS)
            .then(|| self.router.next(&attempts.progress, now))
        {
            Some(Step::GiveUp) if attempts.ask_again() => self.router.next(&attempts.progress, now),
            // An answer in hand is not worth a wait for a better one.
            Some(Step::Wait(Some(until)))
                if attempts.usable().is_some() && until - now >= LOGGED_WAIT =>
            {
                Step::GiveUp
            }
            step => step.unwrap_or(Step::GiveUp),
        };
        let Step::Wait(Some(until)) = step else {
            return (step, None);
        };
        let is_news =
            until - now >= LOGGED_WAIT && self.announced_wait.replace(until) != Some(until);
        (
            step,
            is_news.then(|| GatewayEvent::Waiting((until - now).to_std().unwrap_or_default())),
        )
    }

    /// `rejected` is a setting of the request that the refusal names. Gives the refusal back if the command is to get it.
    pub fn refused(
        &mut self,
        attempts: &mut Attempts<R>,
        permit: &Permit,
        mut refusal: Refusal<R>,
        rejected: Option<Rejected>,
        now: DateTime<Utc>,
    ) -> (GatewayEvent, Option<Refusal<R>>) {
        let (key, class) = (&permit.candidate.key, refusal.failure.diagnosis.class);
        refusal.failure.name_source(&attempts.targets[permit.index]);
        let changed = self
            .router
            .refused(&mut attempts.progress, permit, &refusal.failure, now);
        let rest = self
            .router
            .ledger
            .resting(key, now)
            .filter(|_| class == Class::DailyQuota);
        refusal.failure.retry_at = rest.map(|rest| rest.until);
        let is_new = |new: &Rejected| {
            !attempts
                .adjusted
                .iter()
                .any(|(model, old)| model == key && old.is_like(new))
        };
        let reaction = match rejected.filter(is_new) {
            Some(rejected) => {
                attempts.progress.reopen(permit.index);
                attempts.adjusted.push((key.clone(), rejected.clone()));
                tuning::remember(
                    &mut self.router.ledger.edit(&permit.candidate, now).rejected,
                    rejected.clone(),
                );
                Some(Reaction::Adjust(rejected))
            }
            None if changed => Some(match self.router.availability(key) {
                Availability::Paused { until } => {
                    Reaction::Pause((until - now).to_std().unwrap_or_default())
                }
                Availability::Sidelined { until } => {
                    Reaction::Sideline((until - now).to_std().unwrap_or_default())
                }
                Availability::Down { .. } => Reaction::ProbeAsLastResort,
                Availability::Resting { .. } => Reaction::RestUntilReset,
                Availability::Out | Availability::Untried | Availability::Well => Reaction::Retire,
            }),
            None if attempts.is_ended_by(
                permit.index,
                &refusal.failure.diagnosis,
                self.router.rules.retries_blocked,
            ) =>
            {
                Some(Reaction::HandOn)
            }
            None => class
                .is_about_the_request()
                .then_some(Reaction::SkipForRequest),
        };
        if changed {
            self.latest.insert(key.clone(), refusal.clone());
        }
        let best = || {
            attempts
                .best
                .as_ref()
                .map_or(&refusal, |(_, best)| best)
                .clone()
        };
        let handed_on = matches!(reaction, Some(Reaction::HandOn)).then(best);
        let event = GatewayEvent::Refused {
            request: attempts.request,
            failure: refusal.failure.clone(),
            reaction,
            at: now,
        };
        attempts.cuts += usize::from(class == Class::Truncated);
        if refusal.worth
            > attempts
                .best
                .as_ref()
                .map_or(Worth::Nothing, |(_, best)| best.worth)
        {
            attempts.best = Some((permit.index, refusal.clone()));
        }
        attempts.refusals[permit.index] = Some(refusal);
        (event, handed_on)
    }

    /// `recall` makes a reply of a refusal from an earlier run. `None` if no model could be asked.
    pub fn give_up(
        &mut self,
        attempts: &Attempts<R>,
        recall: fn(&Failure) -> R,
        now: DateTime<Utc>,
    ) -> Option<LastWord<R>> {
        if let Some(refusal) = attempts.first_word() {
            return Some(LastWord {
                for_people: refusal.failure.clone(),
                for_client: refusal,
            });
        }
        let mut shared = |target: &Target| {
            let key = self
                .router
                .barred_by(&target.candidate.key)
                .unwrap_or(&target.candidate.key);
            if !self.latest.contains_key(key) {
                let failure = Box::new(Failure::remembered(
                    target,
                    self.router.ledger.get(key)?.rest.as_ref()?,
                    now,
                ));
                self.latest.insert(
                    key.clone(),
                    Refusal {
                        reply: recall(&failure),
                        failure,
                        worth: Worth::Nothing,
                    },
                );
            }
            self.latest.get(key).cloned()
        };
        let known: Vec<Refusal<R>> = attempts
            .targets
            .iter()
            .zip(&attempts.refusals)
            .filter_map(|(target, own)| own.clone().or_else(|| shared(target)))
            .collect();
        let for_people = known
            .iter()
            .map(|refusal| &refusal.failure)
            .min_by_key(|failure| failure.rank())?
            .clone();
        Some(LastWord {
            for_client: known.into_iter().next()?,
            for_people,
        })
    }
}
