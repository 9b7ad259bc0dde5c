//! Decides, for each request, which model to try and how long to wait.

mod progress;
mod replies;

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use foldhash::{HashMap, HashMapExt};

pub use self::progress::{Permit, Progress, Step};
use guard_wire::chain::{Candidate, ModelKey};
use guard_wire::diagnosis::Class;
use guard_wire::reset::Reset;
use guard_wire::routes::Route;

use super::client_timeout::ClientTimeout;
use super::health::{Availability, Health};
use super::ladder;
use super::ledger::{Ledger, RequestLimits};

/// Refusals come quickly, so a burst holds back this long for word of its first request.
const FIRST_WORD: TimeDelta = TimeDelta::milliseconds(500);
/// One request that always draws a 500 must not make the ones after it fail untried.
const LATE_TRIES: u32 = 2;
/// A client that declares no timeout often has one of 30 s.
const SAFE_WAIT: TimeDelta = TimeDelta::seconds(20);
pub const AFTER_RESET: TimeDelta = TimeDelta::seconds(5);

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// `None` unless the user wrote them.
    pub overload_waits: Option<Vec<Duration>>,
    pub max_wait: Duration,
    /// The user wrote `max_wait`, and so expects to wait for the first model.
    pub is_max_wait_written: bool,
    pub wait_for_reset: Duration,
    /// A request that a content filter refused goes to the next model.
    pub retries_blocked: bool,
    pub concurrency: Option<u32>,
    pub max_requests: Option<u32>,
    /// Quota left, as the user gave it.
    pub percent_left: Option<f64>,
    pub daily_limits: RequestLimits,
    pub minute_limits: RequestLimits,
    /// No wait reaches past this.
    pub deadline: Option<DateTime<Utc>>,
    /// Try even the models that the ledger calls spent.
    pub probe_spent: bool,
    /// This run's name in the ledger.
    pub run: String,
}

/// Which limits on pace and concurrency may hold a request back.
#[derive(Clone, Copy)]
enum Limits {
    All,
    /// Not those that the guard has learned by itself.
    OnlyUsers,
}

/// A model's refusal that holds for its whole account.
struct Bar {
    by: ModelKey,
    class: Class,
}

impl Bar {
    /// A want of credit for a paid model leaves the free ones open.
    fn covers(&self, key: &ModelKey) -> bool {
        self.by.shares_account_with(key)
            && (self.class != Class::Billing || self.by.is_free() || !key.is_free())
    }
}

pub struct Router {
    pub rules: Rules,
    pub ledger: Ledger,
    pub client_timeout: ClientTimeout,
    health: HashMap<ModelKey, Health>,
    barred: Vec<Bar>,
    /// By provider, account and whether its models are free: refusals since the last answer that may yet shut it.
    strikes: HashMap<(String, String, bool), u32>,
    serial: u64,
}

impl Router {
    pub fn new(rules: Rules, ledger: Ledger) -> Self {
        Self {
            rules,
            ledger,
            client_timeout: ClientTimeout::default(),
            health: HashMap::new(),
            barred: Vec::new(),
            strikes: HashMap::new(),
            serial: 0,
        }
    }

    /// A new attempt of the whole command gets its own waits.
    pub fn start_attempt(&mut self) {
        self.health
            .values_mut()
            .filter(|health| {
                matches!(
                    health.availability,
                    Availability::Sidelined { .. } | Availability::Down { .. }
                )
            })
            .for_each(Health::recover);
    }

    /// Limits the waits of a request that arrives `now`. Those that the user wrote are taken in full.
    pub fn limit_waits(
        &self,
        progress: &mut Progress,
        declared_timeout: Option<Duration>,
        now: DateTime<Utc>,
    ) {
        if self.rules.overload_waits.is_some() {
            return;
        }
        progress.waits_end = self.client_timeout.end_of_waits(declared_timeout, now);
        if declared_timeout.is_none() && !self.rules.is_max_wait_written {
            progress.next_model_by = Some(now + SAFE_WAIT);
        }
    }

    pub fn is_capped(&self) -> bool {
        self.rules
            .max_requests
            .is_some_and(|most| self.serial >= most.into())
    }

    pub fn in_flight(&self) -> u32 {
        self.health.values().map(|health| health.in_flight).sum()
    }

    /// A model of this chain takes no more requests, but has yet to answer some that it took.
    pub fn owes_answers(&self, progress: &Progress) -> bool {
        let mut healths = progress
            .chain
            .iter()
            .filter_map(|candidate| self.health.get(&candidate.key));
        healths.any(|health| {
            health.in_flight > 0
                && matches!(
                    health.availability,
                    Availability::Resting { .. } | Availability::Out
                )
        })
    }

    pub fn availability(&self, key: &ModelKey) -> Availability {
        self.health
            .get(key)
            .map(|health| health.availability)
            .unwrap_or_default()
    }

    pub fn will_skip(&self, key: &ModelKey, now: DateTime<Utc>) -> bool {
        !self.rules.probe_spent && self.ledger.resting(key, now).is_some()
    }

    /// A chain's models in order, with the reason for each that will get no request.
    pub fn listing(&self, route: &Route, now: DateTime<Utc>) -> Vec<(String, Option<String>)> {
        let is_skipped = |key| {
            self.health.get(key).is_none_or(|it| it.last_sent.is_none()) && self.will_skip(key, now)
        };
        let spent =
            |key| is_skipped(key).then(|| "its daily quota was found spent earlier".to_owned());
        let usable = route
            .targets
            .iter()
            .map(|target| (target.label.clone(), spent(&target.candidate.key)));
        usable
            .chain(
                route
                    .skipped
                    .iter()
                    .map(|(label, reason)| (label.clone(), Some(reason.clone()))),
            )
            .collect()
    }

    /// The model whose refusal keeps `key`'s account from being used.
    pub fn barred_by(&self, key: &ModelKey) -> Option<&ModelKey> {
        self.barred
            .iter()
            .find(|bar| bar.covers(key))
            .map(|bar| &bar.by)
    }

    /// Nothing is known against the chain's first model, so `next` will not look past it.
    pub fn stays_with_first(&mut self, progress: &Progress, now: DateTime<Utc>) -> bool {
        let Some(Candidate { key, .. }) = progress.chain.first() else {
            return false;
        };
        self.meet(key, now);
        let is_well = matches!(
            self.availability(key),
            Availability::Untried | Availability::Well
        );
        is_well && !progress.passed[0] && self.barred_by(key).is_none()
    }

    pub fn next(&mut self, progress: &Progress, now: DateTime<Utc>) -> Step {
        for Candidate { key, .. } in &progress.chain {
            self.meet(key, now);
        }
        let open: Vec<usize> = (0..progress.chain.len())
            .filter(|index| self.is_open(progress, *index))
            .collect();
        match self.next_with_waits(progress, &open, now) {
            Step::Wait(until) if progress.would_outlast_client(until, now) => {
                self.next_at_once(progress, &open, now)
            }
            Step::Wait(Some(until))
                if progress.next_model_by.is_some_and(|latest| until > latest) =>
            {
                match open
                    .iter()
                    .find(|index| self.is_ready(progress, **index, now))
                {
                    Some(&index) => self.send(progress, index, Limits::All, now),
                    None => Step::Wait(Some(until)),
                }
            }
            step => step,
        }
    }

    /// A model that the command itself names is asked once even on a blocked account, as it would be without the guard.
    fn is_open(&self, progress: &Progress, index: usize) -> bool {
        let key = &progress.chain[index].key;
        let is_yet_to_be_asked = index == 0 && self.availability(key) == Availability::Untried;
        !progress.passed[index] && (self.barred_by(key).is_none() || is_yet_to_be_asked)
    }

    fn is_ready(&self, progress: &Progress, index: usize, now: DateTime<Utc>) -> bool {
        let key = &progress.chain[index].key;
        let is_well = matches!(
            self.availability(key),
            Availability::Untried | Availability::Well
        );
        is_well
            && !progress.refused_by.contains(key)
            && self.paced_until(key, Limits::All, now).is_none()
    }

    /// For a request that cannot wait any longer. Without the guard it would have reached a model, so it is sent to
    /// each that may be back, the ready ones first.
    fn next_at_once(&mut self, progress: &Progress, open: &[usize], now: DateTime<Utc>) -> Step {
        let may_be_back = |index: &&usize| {
            let key = &progress.chain[**index].key;
            let is_known_to_fail =
                self.availability(key) == Availability::Out || self.will_skip(key, now);
            !is_known_to_fail && !progress.refused_by.contains(key)
        };
        let ready = open
            .iter()
            .find(|index| self.is_ready(progress, **index, now));
        match ready.or(open.iter().find(may_be_back)) {
            Some(&index) => self.send(progress, index, Limits::OnlyUsers, now),
            None => Step::OutOfTime,
        }
    }

    fn next_with_waits(&mut self, progress: &Progress, open: &[usize], now: DateTime<Utc>) -> Step {
        let patience = self.patience(progress, now);
        for &index in open {
            let health = &self.health[&progress.chain[index].key];
            match (health.availability, health.probe) {
                (Availability::Out | Availability::Down { .. }, _) => {}
                (Availability::Sidelined { until }, probe) if now < until || probe.is_some() => {}
                (Availability::Resting { probe_at }, _) if now < probe_at => {}
                (Availability::Paused { until }, _) if now < until && until > patience => {}
                (Availability::Paused { until }, _) if now < until => {
                    return Step::Wait(Some(until));
                }
                (Availability::Paused { .. } | Availability::Resting { .. }, Some(_)) => {
                    return Step::Wait(None);
                }
                (Availability::Untried, Some((_, sent)))
                    if progress.chain.len() > 1 && now < sent + FIRST_WORD =>
                {
                    return Step::Wait(Some(sent + FIRST_WORD));
                }
                _ => return self.send(progress, index, Limits::All, now),
            }
        }
        self.last_resort(progress, open, patience, now)
    }

    /// With no model usable: wait for one that is overloaded, or sleep through a near reset.
    fn last_resort(
        &mut self,
        progress: &Progress,
        open: &[usize],
        patience: DateTime<Utc>,
        now: DateTime<Utc>,
    ) -> Step {
        let mut chances = Vec::new();
        let mut probing = false;
        for &index in open {
            let key = &progress.chain[index].key;
            let health = &self.health[key];
            match health.availability {
                Availability::Sidelined { .. } | Availability::Down { .. }
                    if health.probe.is_some() =>
                {
                    probing = true
                }
                Availability::Sidelined { until: probe_at } | Availability::Down { probe_at } => {
                    let last_chance =
                        health.last_sent < Some(patience) && health.trouble_since.is_some();
                    let late_try =
                        progress.trouble_since.is_none() && health.late_tries < LATE_TRIES;
                    if now >= probe_at || now >= patience && (last_chance || late_try) {
                        return self.send(progress, index, Limits::All, now);
                    }
                    chances.extend(Some(probe_at.min(patience)).filter(|at| *at > now));
                }
                Availability::Resting { .. } => chances.extend(self.near_reset(key, now)),
                _ => {}
            }
        }
        match chances.into_iter().min() {
            None if !probing => Step::GiveUp,
            chance => Step::Wait(chance),
        }
    }

    fn near_reset(&self, key: &ModelKey, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let (
            record,
            Rules {
                max_wait,
                wait_for_reset,
                deadline,
                ..
            },
        ) = (self.ledger.get(key)?, &self.rules);
        let back = record.rest.as_ref()?.until;
        // A quota that refills gives one request a wait, so its waits share one `max_wait`.
        let longest = match record.reset {
            Reset::Continuous => {
                Some(*max_wait).filter(|_| self.health[key].refill_waits <= *max_wait)?
            }
            _ => *wait_for_reset,
        };
        let in_time = deadline.is_none_or(|deadline| back + AFTER_RESET < deadline);
        (in_time && back > now && back <= now + longest).then_some(back + AFTER_RESET)
    }

    /// When waiting ends: `max_wait` after the outage began, for the chain or for this request.
    fn patience(&self, progress: &Progress, now: DateTime<Utc>) -> DateTime<Utc> {
        let healths = || {
            progress
                .chain
                .iter()
                .filter_map(|candidate| self.health.get(&candidate.key))
        };
        let last_answer = healths().filter_map(|health| health.last_answer).max();
        let troubles = healths().filter_map(|health| health.trouble_since);
        let fresh = troubles
            .clone()
            .filter(|since| Some(*since) >= last_answer)
            .min();
        let began = fresh
            .or(troubles.max().max(last_answer))
            .into_iter()
            .chain(progress.trouble_since)
            .min();
        let end = began.unwrap_or(now) + self.rules.max_wait;
        self.rules
            .deadline
            .map_or(end, |deadline| end.min(deadline))
    }

    fn meet(&mut self, key: &ModelKey, now: DateTime<Utc>) {
        if !self.health.contains_key(key) {
            let rest = self.ledger.get(key).and_then(|record| record.rest.as_ref());
            let probe_at = rest.map(|rest| {
                if self.rules.probe_spent {
                    now
                } else {
                    rest.probe_at
                }
            });
            let availability = probe_at.map_or(Availability::Untried, |probe_at| {
                Availability::Resting { probe_at }
            });
            self.health.entry(key.clone()).or_default().availability = availability;
        }
    }

    pub fn allowed_in_flight(&self, chain: &[Candidate], now: DateTime<Utc>) -> Option<u32> {
        let counted = self
            .ledger
            .outlook(chain, &self.rules.daily_limits, now)
            .map(|outlook| outlook.percent);
        ladder::allowed(
            self.rules
                .percent_left
                .into_iter()
                .chain(counted)
                .reduce(f64::min),
            self.rules.concurrency,
        )
    }

    fn paced_until(
        &self,
        key: &ModelKey,
        limits: Limits,
        now: DateTime<Utc>,
    ) -> Option<DateTime<Utc>> {
        let learned = match limits {
            Limits::All => self
                .ledger
                .get(key)
                .and_then(|record| record.minute_limit(now)),
            Limits::OnlyUsers => None,
        };
        let per_minute = self.rules.minute_limits.of(key).or(learned)?;
        self.health[key].paced_until(per_minute, now)
    }

    fn send(
        &mut self,
        progress: &Progress,
        index: usize,
        limits: Limits,
        now: DateTime<Utc>,
    ) -> Step {
        let candidate = &progress.chain[index];
        let key = &candidate.key;
        if let Some(until) = self.paced_until(key, limits, now) {
            return Step::Wait(Some(until));
        }
        let allowed = match limits {
            Limits::All => self.allowed_in_flight(&progress.chain, now),
            Limits::OnlyUsers => ladder::allowed(self.rules.percent_left, self.rules.concurrency),
        };
        if allowed.is_some_and(|allowed| self.in_flight() >= allowed) {
            return Step::Wait(None);
        }
        let late = now >= self.patience(progress, now) && progress.trouble_since.is_none();
        let record = self.ledger.edit(candidate, now);
        let thought_spent = record.is_thought_spent(self.rules.daily_limits.of(key), now);
        record.count(&self.rules.run, now);
        self.serial += 1;
        let health = self.health.entry(key.clone()).or_default();
        health.sent(self.serial, now);
        health.late_tries += u32::from(late);
        let (serial, epoch) = (self.serial, health.epoch);
        Step::Send(Permit {
            index,
            candidate: candidate.clone(),
            serial,
            epoch,
            thought_spent,
            sent: now,
        })
    }

    pub fn release(&mut self, permit: &Permit) {
        let health = self.health_of(permit);
        health.in_flight -= 1;
        health.probe.take_if(|(serial, _)| *serial == permit.serial);
    }

    fn health_of(&mut self, permit: &Permit) -> &mut Health {
        self.health.entry(permit.candidate.key.clone()).or_default()
    }
}
