//! What a reply teaches the router, for every request after it.

use chrono::{DateTime, Utc};

use guard_wire::chain::ModelKey;
use guard_wire::diagnosis::{Class, Measure};
use guard_wire::limits::Allowance;
use guard_wire::reset::Reset;

use super::{AFTER_RESET, Bar, Permit, Progress, Router};
use crate::quota::failure::Failure;
use crate::quota::health::Availability;
use crate::quota::ledger::Exhaustion;

/// Refusals in a row that shut an account, where one alone may be a stray.
const STRIKES: u32 = 3;

/// A free model's answer says nothing about the account's credit.
fn credit_of(key: &ModelKey) -> (String, String, bool) {
    (key.provider.clone(), key.account.clone(), key.is_free())
}

impl Router {
    pub fn answered(&mut self, permit: &Permit, now: DateTime<Utc>) {
        let key = &permit.candidate.key;
        self.strikes.remove(&credit_of(key));
        // A request that was in flight beside the refused ones shows that the account works after all.
        if self.is_first_answer(key) {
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

    fn is_first_answer(&self, key: &ModelKey) -> bool {
        !self.barred.is_empty()
            && self.health.iter().all(|(other, health)| {
                !other.shares_account_with(key) || health.last_answer.is_none()
            })
    }

    fn reopen_account(&mut self, key: &ModelKey) {
        for bar in self.barred.extract_if(.., |bar| bar.covers(key)) {
            self.health
                .entry(bar.by)
                .or_default()
                .set_back(Availability::Untried);
        }
    }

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

    /// Returns whether this changed the model's availability for everyone.
    pub fn refused(
        &mut self,
        progress: &mut Progress,
        permit: &Permit,
        failure: &Failure,
        now: DateTime<Utc>,
    ) -> bool {
        let Failure { diagnosis, .. } = failure;
        let before = self.health_of(permit).epoch;
        self.enter_refusal(permit, failure, now);
        let key = &permit.candidate.key;
        if !progress.refused_by.contains(key) {
            progress.refused_by.push(key.clone());
        }
        let is_stray = self.may_be_stray(key, diagnosis.class);
        match diagnosis.class {
            _ if is_stray => progress.pass(permit.index),
            Class::Overloaded | Class::RateLimited | Class::Ambiguous429 => {
                self.pause(progress, permit, failure, now)
            }
            Class::DailyQuota => {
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
                    progress.pass(permit.index);
                }
            }
            Class::ZeroQuota | Class::ModelGone => self.retire(permit, Availability::Out),
            Class::Billing | Class::Auth | Class::Region => {
                self.barred.push(Bar {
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
                let health = self.health_of(permit);
                if health.epoch == permit.epoch && health.availability != Availability::Untried {
                    health.availability = Availability::Well;
                }
                progress.pass(permit.index);
            }
        }
        self.health_of(permit).epoch != before
    }

    /// Whether a refusal that would shut a model or an account may be about this request alone: a file, say, a tool,
    /// or one stray server. Shutting them in error would cost every answer that is still to come.
    fn may_be_stray(&mut self, key: &ModelKey, class: Class) -> bool {
        let answered = |other: &ModelKey| self.health[other].last_answer.is_some();
        let key_works = self
            .health
            .keys()
            .any(|other| other.shares_account_with(key) && answered(other));
        let has_paid = self
            .health
            .keys()
            .any(|other| credit_of(other) == credit_of(key) && answered(other));
        match class {
            Class::Auth => key_works,
            Class::ModelGone | Class::ZeroQuota => answered(key),
            Class::Region if key_works => true,
            // Credit can really run out in the middle of a run.
            Class::Billing if !has_paid => false,
            Class::Region | Class::Billing => {
                let strikes = self.strikes.entry(credit_of(key)).or_default();
                *strikes += 1;
                *strikes < STRIKES
            }
            _ => false,
        }
    }

    fn retire(&mut self, permit: &Permit, availability: Availability) {
        let health = self.health_of(permit);
        let known =
            std::mem::discriminant(&health.availability) == std::mem::discriminant(&availability);
        if !known || health.epoch == permit.epoch {
            health.set_back(availability);
        }
    }

    fn pause(
        &mut self,
        progress: &mut Progress,
        permit: &Permit,
        failure: &Failure,
        now: DateTime<Utc>,
    ) {
        let since = if failure.silent { permit.sent } else { now };
        // Under a rate limit a request only waits its turn, for as long as others are being answered.
        if failure.diagnosis.class == Class::Overloaded {
            progress.trouble_since.get_or_insert(since);
        }
        let health = self.health.entry(permit.candidate.key.clone()).or_default();
        if health.epoch == permit.epoch {
            health.trouble_since.get_or_insert(since);
            match failure.diagnosis.class {
                Class::Overloaded => {
                    let written = self.rules.overload_waits.as_deref();
                    health.overloaded(written, failure.diagnosis.wait, failure.silent, now);
                }
                _ => health.rate_limited(failure.diagnosis.wait, now),
            }
        }
        if now >= self.patience(progress, now) {
            progress.pass(permit.index);
        }
    }

    fn enter_refusal(&mut self, permit: &Permit, failure: &Failure, now: DateTime<Utc>) {
        let diagnosis = &failure.diagnosis;
        let record = self.ledger.edit(&permit.candidate, now);
        // The rest may have been charged, and the count errs high.
        if !diagnosis.class.is_bad_answer()
            && !matches!(
                diagnosis.class,
                Class::Overloaded | Class::Blocked | Class::Other
            )
        {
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
            // Behind a compatible endpoint, only the error shows whose day it is.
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
