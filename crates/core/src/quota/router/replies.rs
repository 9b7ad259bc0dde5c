//! Updates the router, which chooses a model for each request, from each reply, so that later requests profit from it.
//!
//! An answer clears a model's trouble. A refusal (a provider's error reply) may only make this one request wait, or skip
//! the model. Or it is a setback: it pauses the model or takes it out of the run. Unless its words leave no doubt, a
//! setback holds only for requests like the refused ones, and grows wider as other requests are refused.
//!
//! A setback raises the model's `epoch`. Each request is sent with a `Permit`, which notes the epoch at that time. A
//! reply whose permit has an older epoch is stale: its request left before the setback, so it is not counted again.

use chrono::{DateTime, TimeDelta, Utc};

use guard_wire::chain::ModelKey;
use guard_wire::diagnosis::{Class, Diagnosis, Measure};
use guard_wire::features::Features;
use guard_wire::limits::Allowance;
use guard_wire::reset::Reset;

use super::progress::OwnPause;
use super::{AFTER_RESET, Permit, Progress, Router};
use crate::quota::doubt::Scope;
use crate::quota::failure::Failure;
use crate::quota::health::{Availability, RATE_LIMIT_WAITS, UNNAMED_RATE_LIMIT_WAIT};
use crate::quota::ledger::Exhaustion;

/// How many different requests a model must refuse in a row before the fault is taken to be the model's.
const REQUESTS_TO_BELIEVE: u32 = 3;
/// How long a model rests that keeps refusing requests which other models answer.
const UNEXPLAINED_REST: TimeDelta = TimeDelta::minutes(5);

/// How a refusal has left its model.
pub struct Setback {
    pub availability: Availability,
    /// It does not hold for requests that lack the refused one's features.
    pub spares_plainer_requests: bool,
    /// A request with no other model left will still try this one.
    pub is_doubtful: bool,
}

/// Whether a request that ended with `class` may have used up quota. In doubt it has, so that the count errs high.
fn may_be_charged(class: Class) -> bool {
    match class {
        Class::Empty
        | Class::Truncated
        | Class::Malformed
        | Class::Overloaded
        | Class::Blocked
        | Class::Other => true,
        Class::RateLimited
        | Class::Ambiguous429
        | Class::DailyQuota
        | Class::ZeroQuota
        | Class::ModelGone
        | Class::Billing
        | Class::Auth
        | Class::Region
        | Class::BadParameter
        | Class::TooLarge => false,
    }
}

impl Router {
    /// Notes that the model gave a good answer to a request with these `features`.
    pub fn answered(&mut self, permit: &Permit, features: &Features, now: DateTime<Utc>) {
        let is_stale = self.health_of(permit).epoch != permit.epoch;
        self.account_answered(&permit.candidate.key, is_stale);
        let health = self.health_of(permit);
        health.last_answer = Some(now);
        health.clear_doubt(features);
        // An answer to a request that left before a refusal says nothing about the present, unless the model was only
        // suspected of being closed to this key.
        let is_suspected = health.availability == Availability::Out && health.scope.is_doubtful;
        if (!is_stale || is_suspected) && health.is_in_scope(features) {
            health.recover();
            health.probe = None;
        }
        if !is_stale && permit.thought_spent {
            self.ledger.edit(&permit.candidate, now).revive(now);
        }
    }

    /// Notes that another model has answered a request which `key` refused for no known reason, so that the fault was
    /// not the request's. Returns whether `key` has now done so often enough to be rested.
    pub fn blame(&mut self, key: &ModelKey, progress: &Progress, now: DateTime<Utc>) -> bool {
        let health = self.health.entry(key.clone()).or_default();
        let doubt = health.note_doubt(progress.request, &progress.features);
        let is_usable = health.availability_for(&progress.features).is_usable();
        if doubt.requests < REQUESTS_TO_BELIEVE || !is_usable {
            return false;
        }
        health.set_back(Availability::Resting {
            probe_at: now + UNEXPLAINED_REST,
        });
        health.scope = Scope {
            features: doubt.features,
            is_doubtful: true,
        };
        true
    }

    pub fn has_answered(&self, key: &ModelKey) -> bool {
        self.health
            .get(key)
            .is_some_and(|health| health.last_answer.is_some())
    }

    /// Writes the limits that a reply's headers name into the ledger, which keeps each model's quota across runs.
    pub fn learn(&mut self, permit: &Permit, allowance: Allowance, now: DateTime<Utc>) {
        let record = self.ledger.edit(&permit.candidate, now);
        if let Some(limit) = allowance.per_minute {
            record.learn_minute_limit(limit, now);
        }
        if let Some(limit) = allowance.per_day {
            record.learn_daily_limit(limit, now);
            if let Some(left) = allowance.left_today {
                record.restart_count(limit.saturating_sub(left), now);
            }
        }
    }

    /// Notes a refusal. Gives the setback, unless the request only skips the model or the reply was stale.
    pub fn refused(
        &mut self,
        progress: &mut Progress,
        permit: &Permit,
        failure: &Failure,
        now: DateTime<Utc>,
    ) -> Option<Setback> {
        let diagnosis = &failure.diagnosis;
        let key = &permit.candidate.key;
        self.note_in_ledger(permit, failure, now);
        if !progress.refused_by.contains(key) {
            progress.refused_by.push(key.clone());
        }
        if diagnosis.class.is_about_the_request() {
            self.skip_for_request(progress, permit);
            return None;
        }
        let (scope, refused_requests) = self.weigh(progress, permit, diagnosis);
        if self.may_be_stray(key, diagnosis) {
            progress.skip(permit.index);
            return None;
        }
        let is_only_this_request = diagnosis.class == Class::Ambiguous429
            && refused_requests == 1
            && self.standing(progress, permit.index, now).is_usable();
        if is_only_this_request {
            return self.pause_request(progress, permit, now);
        }

        let epoch_before = self.health_of(permit).epoch;
        self.set_back(progress, permit, failure, now);
        let health = self.health_of(permit);
        let is_new = health.epoch != epoch_before;
        if is_new {
            health.scope = scope;
        } else {
            health.scope.widen(&scope);
        }
        let setback = Setback {
            availability: health.availability,
            spares_plainer_requests: !health.scope.features.is_empty(),
            is_doubtful: health.scope.is_doubtful,
        };
        // `auto` picks without knowing which models the account may use, so their denials say nothing of the others.
        let speaks_for_account = !failure.is_picked || diagnosis.blames_key;
        if diagnosis.class.is_account_wide() && speaks_for_account {
            self.judge_account(key, diagnosis);
        }
        if is_new { Some(setback) } else { None }
    }

    /// The fault may lie with this request, and a model that was in trouble has shown that it is back.
    fn skip_for_request(&mut self, progress: &mut Progress, permit: &Permit) {
        let health = self.health_of(permit);
        let is_back = health.epoch == permit.epoch
            && health.availability != Availability::Untried
            && health.is_in_scope(&progress.features);
        if is_back {
            health.availability = Availability::Well;
            health.scope = Scope::default();
        }
        progress.skip(permit.index);
    }

    /// Which requests a refusal is evidence about, and how many different ones the model has refused in doubt.
    fn weigh(
        &mut self,
        progress: &Progress,
        permit: &Permit,
        diagnosis: &Diagnosis,
    ) -> (Scope, u32) {
        let is_plain = match diagnosis.class {
            Class::Overloaded => true,
            Class::RateLimited => diagnosis.wait.is_some(),
            Class::DailyQuota => !diagnosis.is_quota_of_tool(),
            _ => diagnosis.blames_key,
        };
        if is_plain {
            return (Scope::default(), 0);
        }
        let doubt = self
            .health_of(permit)
            .note_doubt(progress.request, &progress.features);
        let scope = match diagnosis.class {
            // The limit is the model's, and only its length is a guess.
            Class::RateLimited => Scope {
                features: Features::default(),
                is_doubtful: true,
            },
            Class::Ambiguous429 => Scope {
                features: doubt.features,
                is_doubtful: true,
            },
            class => {
                let is_vague = diagnosis.may_be_about_request(&permit.candidate.key.model);
                let is_doubtful = if doubt.requests < REQUESTS_TO_BELIEVE {
                    is_vague || class.is_account_wide()
                } else {
                    // Without the guard, the first model would get every request.
                    is_vague && permit.index == 0
                };
                Scope {
                    features: doubt.features,
                    is_doubtful,
                }
            }
        };
        (scope, doubt.requests)
    }

    /// Whether a refusal that would take the model out of the run may be about this request alone.
    fn may_be_stray(&mut self, key: &ModelKey, diagnosis: &Diagnosis) -> bool {
        if diagnosis.class.is_account_wide() {
            return self.is_stray_denial(key, diagnosis);
        }
        matches!(diagnosis.class, Class::ModelGone | Class::ZeroQuota) && self.has_answered(key)
    }

    fn set_back(
        &mut self,
        progress: &mut Progress,
        permit: &Permit,
        failure: &Failure,
        now: DateTime<Utc>,
    ) {
        match failure.diagnosis.class {
            Class::Overloaded | Class::RateLimited | Class::Ambiguous429 => {
                self.pause(progress, permit, failure, now)
            }
            Class::DailyQuota if !failure.diagnosis.is_quota_of_tool() => {
                self.rest_until_reset(progress, permit, now)
            }
            Class::DailyQuota
            | Class::ZeroQuota
            | Class::ModelGone
            | Class::Billing
            | Class::Auth
            | Class::Region => {
                self.retire(permit, Availability::Out);
                progress.skip(permit.index);
            }
            Class::BadParameter
            | Class::TooLarge
            | Class::Empty
            | Class::Truncated
            | Class::Malformed
            | Class::Blocked
            | Class::Other => {}
        }
    }

    /// Makes this request alone wait for a limit that no other has met. It skips the model once its waits are used up.
    fn pause_request(
        &mut self,
        progress: &mut Progress,
        permit: &Permit,
        now: DateTime<Utc>,
    ) -> Option<Setback> {
        let model = permit.candidate.key.clone();
        self.health_of(permit).trouble_since.get_or_insert(now);
        let earlier_waits = progress
            .own_pauses
            .get(&model)
            .map_or(0, |pause| pause.count);
        if earlier_waits >= RATE_LIMIT_WAITS || now >= self.end_of_waiting(progress, now) {
            self.health_of(permit).use_up_rate_limit_waits();
            progress.skip(permit.index);
            return None;
        }
        let until = now + UNNAMED_RATE_LIMIT_WAIT;
        let count = earlier_waits + 1;
        progress.own_pauses.insert(model, OwnPause { until, count });
        Some(Setback {
            availability: Availability::Paused { until },
            spares_plainer_requests: true,
            is_doubtful: true,
        })
    }

    /// Rests a model whose daily quota is spent. The request goes on without it, unless the quota is back soon.
    fn rest_until_reset(&mut self, progress: &mut Progress, permit: &Permit, now: DateTime<Utc>) {
        let key = &permit.candidate.key;
        let probe_at = self
            .ledger
            .resting(key, now)
            .map_or(now, |rest| rest.probe_at);
        let health = self.health_of(permit);
        if health.epoch == permit.epoch {
            let wait = (probe_at - now)
                .max(AFTER_RESET)
                .to_std()
                .unwrap_or_default();
            health.refill_waits = health.refill_waits.saturating_add(wait);
        }
        self.retire(permit, Availability::Resting { probe_at });
        if self.near_reset(key, now).is_none() {
            progress.skip(permit.index);
        }
    }

    /// Takes the model out of use, unless the reply is stale and only repeats what is known.
    fn retire(&mut self, permit: &Permit, availability: Availability) {
        let health = self.health_of(permit);
        let is_known =
            std::mem::discriminant(&health.availability) == std::mem::discriminant(&availability);
        if !is_known || health.epoch == permit.epoch {
            health.set_back(availability);
        }
    }

    /// Sets the model back after an overload or a rate limit. The request skips it once all waiting is used up.
    fn pause(
        &mut self,
        progress: &mut Progress,
        permit: &Permit,
        failure: &Failure,
        now: DateTime<Utc>,
    ) {
        // A provider that stayed silent until the timeout has been in trouble since the request left.
        let since = if failure.silent { permit.sent } else { now };
        // Only an overload starts the request's own `max_wait`. Under a rate limit it waits its turn for as long as
        // other requests are being answered.
        if failure.diagnosis.class == Class::Overloaded {
            progress.trouble_since.get_or_insert(since);
        }
        let health = self.health.entry(permit.candidate.key.clone()).or_default();
        if health.epoch == permit.epoch {
            health.trouble_since.get_or_insert(since);
            if failure.diagnosis.class == Class::Overloaded {
                let written = self.rules.overload_waits.as_deref();
                health.overloaded(written, failure.diagnosis.wait, failure.silent, now);
            } else {
                health.rate_limited(failure.diagnosis.wait, now);
            }
        }
        if now >= self.end_of_waiting(progress, now) {
            progress.skip(permit.index);
        }
    }

    /// Writes down what a refusal shows about the model's quota, for later runs too.
    fn note_in_ledger(&mut self, permit: &Permit, failure: &Failure, now: DateTime<Utc>) {
        let diagnosis = &failure.diagnosis;
        let record = self.ledger.edit(&permit.candidate, now);
        if !may_be_charged(diagnosis.class) {
            record.refund(&self.rules.run);
        }
        if diagnosis.is_quota_of_tool() {
            return;
        }
        match (diagnosis.measure, diagnosis.limit) {
            (Some(Measure::RequestsPerDay), Some(limit)) => record.learn_daily_limit(limit, now),
            (Some(Measure::RequestsPerMinute), Some(limit)) => {
                record.learn_minute_limit(limit, now)
            }
            _ => {}
        }
        if diagnosis.class == Class::DailyQuota {
            // Behind a compatible endpoint, only the error shows which provider it is, and so when its quota resets.
            let named = diagnosis.provider.map(|provider| provider.profile().reset);
            record.reset = named
                .filter(|reset| *reset != Reset::Continuous)
                .unwrap_or(permit.candidate.reset);
            let rest =
                Exhaustion::after_refusal(record.reset, diagnosis.wait, failure.error.clone(), now);
            record.rest = Some(Exhaustion {
                head: failure.head.clone(),
                ..rest
            });
        }
    }
}
