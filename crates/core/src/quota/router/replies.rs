//! Updates the router, which chooses a model for each request, from each reply, so that later requests profit from it.
//!
//! An answer clears a model's trouble. A refusal (a provider's error reply) may only make this one request skip the
//! model. Or it is a setback: it pauses the model, takes it out of the run, or shuts its whole account, so that none of
//! the account's models is asked.
//!
//! A setback raises the model's `epoch`. Each request is sent with a `Permit`, which notes the epoch at that time. A
//! reply whose permit has an older epoch is stale: its request left before the setback, so it is not counted again.

use chrono::{DateTime, Utc};

use guard_wire::chain::ModelKey;
use guard_wire::diagnosis::{Class, Measure};
use guard_wire::limits::Allowance;
use guard_wire::reset::Reset;

use super::{AFTER_RESET, AccountTier, Permit, Progress, Router, ShutAccount};
use crate::quota::failure::Failure;
use crate::quota::health::Availability;
use crate::quota::ledger::Exhaustion;

/// How many refusals for credit or region in a row shut an account, where a single one may be about its request alone.
const REFUSALS_TO_SHUT: u32 = 3;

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
    /// Notes that the model gave a good answer.
    pub fn answered(&mut self, permit: &Permit, now: DateTime<Utc>) {
        let key = &permit.candidate.key;
        self.refusals_in_a_row.remove(&AccountTier::of(key));
        // A request that was in flight beside the refused ones shows that the account works after all.
        if !self.shut_accounts.is_empty() && !self.has_account_answered(key) {
            self.reopen_account(key);
        }
        let health = self.health_of(permit);
        health.last_answer = Some(now);
        // An answer to a request that left before a refusal says nothing about the present.
        if health.epoch == permit.epoch {
            health.recover();
            health.probe = None;
            if permit.thought_spent {
                self.ledger.edit(&permit.candidate, now).revive(now);
            }
        }
    }

    /// Whether any model on the account of `key` has answered in this run.
    fn has_account_answered(&self, key: &ModelKey) -> bool {
        self.health
            .iter()
            .any(|(other, health)| other.shares_account_with(key) && health.last_answer.is_some())
    }

    fn reopen_account(&mut self, key: &ModelKey) {
        for account in self
            .shut_accounts
            .extract_if(.., |account| account.covers(key))
        {
            self.health
                .entry(account.by)
                .or_default()
                .set_back(Availability::Untried);
        }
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

    /// Notes a refusal, and returns whether it changed the model's availability for all requests.
    pub fn refused(
        &mut self,
        progress: &mut Progress,
        permit: &Permit,
        failure: &Failure,
        now: DateTime<Utc>,
    ) -> bool {
        let Failure { diagnosis, .. } = failure;
        let epoch_before = self.health_of(permit).epoch;
        self.note_in_ledger(permit, failure, now);
        let key = &permit.candidate.key;
        if !progress.refused_by.contains(key) {
            progress.refused_by.push(key.clone());
        }
        if self.may_be_stray(key, diagnosis.class) {
            progress.skip(permit.index);
            return false;
        }
        match diagnosis.class {
            Class::Overloaded | Class::RateLimited | Class::Ambiguous429 => {
                self.pause(progress, permit, failure, now)
            }
            Class::DailyQuota => self.rest_until_reset(progress, permit, now),
            Class::ZeroQuota | Class::ModelGone => self.retire(permit, Availability::Out),
            Class::Billing | Class::Auth | Class::Region => {
                self.shut_accounts.push(ShutAccount {
                    by: key.clone(),
                    class: diagnosis.class,
                });
                self.retire(permit, Availability::Out);
            }
            Class::BadParameter
            | Class::TooLarge
            | Class::Empty
            | Class::Truncated
            | Class::Malformed
            | Class::Blocked
            | Class::Other => {
                // The fault lies with this request, so a model that was in trouble has shown that it is back.
                let health = self.health_of(permit);
                if health.epoch == permit.epoch && health.availability != Availability::Untried {
                    health.availability = Availability::Well;
                }
                progress.skip(permit.index);
            }
        }
        self.health_of(permit).epoch != epoch_before
    }

    /// Whether a refusal that would shut a model or an account may be about this request alone: a file, say, a tool,
    /// or one stray server. Shutting them in error would cost every answer that is still to come.
    ///
    /// A doubtful refusal for credit or region is also counted here, and is believed once enough have come in a row.
    fn may_be_stray(&mut self, key: &ModelKey, class: Class) -> bool {
        match class {
            Class::Auth => self.has_account_answered(key),
            Class::ModelGone | Class::ZeroQuota => self.health[key].last_answer.is_some(),
            Class::Region => {
                self.has_account_answered(key) || self.count_refusal(key) < REFUSALS_TO_SHUT
            }
            // Credit can really run out in the middle of a run, so earlier answers only delay the shutting.
            Class::Billing => {
                self.has_tier_answered(key) && self.count_refusal(key) < REFUSALS_TO_SHUT
            }
            Class::Overloaded
            | Class::RateLimited
            | Class::Ambiguous429
            | Class::DailyQuota
            | Class::BadParameter
            | Class::TooLarge
            | Class::Empty
            | Class::Truncated
            | Class::Malformed
            | Class::Blocked
            | Class::Other => false,
        }
    }

    /// Whether a model on the account of `key` that is likewise free, or likewise paid, has answered in this run.
    fn has_tier_answered(&self, key: &ModelKey) -> bool {
        let tier = AccountTier::of(key);
        self.health
            .iter()
            .any(|(other, health)| AccountTier::of(other) == tier && health.last_answer.is_some())
    }

    /// Counts a refusal against the account of `key`, and gives the number in a row.
    fn count_refusal(&mut self, key: &ModelKey) -> u32 {
        let count = self
            .refusals_in_a_row
            .entry(AccountTier::of(key))
            .or_default();
        *count += 1;
        *count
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
