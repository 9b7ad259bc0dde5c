//! The ledger: what is known about each model's quota, from this run and earlier ones.
//!
//! It counts the requests of the current quota day (the time between two resets by the provider), and keeps the
//! limits that replies have shown. A model whose daily quota was found spent "rests": it gets no request until the
//! quota may be back. The ledger is saved between runs, and the copies of jobs that share a key are merged.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_with::{As, Same, VecSkipError};

use guard_base::text::short_hash;
use guard_wire::chain::{Candidate, ModelKey};
use guard_wire::reset::{Reset, is_implausibly_ahead};
use guard_wire::tuning::Rejected;

use super::ladder::LOWEST_RUNG;

/// How long a learned limit or a rejected setting is believed. They have to expire, because the guard keeps within
/// them, and so would never notice that the provider has relaxed them.
const LIMIT_LIFE: TimeDelta = TimeDelta::days(7);
/// A record that has not been updated for this long is dropped.
const RECORD_LIFE: TimeDelta = TimeDelta::days(35);
/// The prefix of the hash that replaces a model's name where that name is a secret.
const CONCEALED: &str = "secret model ";
const MOST_RECORDS: usize = 500;
/// A provider may still refuse for this long after its reset.
const RESET_LAG: TimeDelta = TimeDelta::minutes(10);
/// A refusal for daily quota can name a wait of seconds. One shorter than this says nothing about the reset.
const SHORTEST_CREDIBLE_WAIT: Duration = Duration::from_secs(3600);
const LONGEST_CREDIBLE_WAIT: Duration = Duration::from_secs(31 * 86_400);
/// Stands in place of a run's name for the requests that were already spent when a count was restarted.
const BEFORE_RESTART: &str = "before";

/// One record for each model of each account.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredLedger", into = "StoredLedger")]
pub struct Ledger(BTreeMap<ModelKey, QuotaUse>);

/// The ledger as it is saved. A record that cannot be read is dropped, and the others are kept.
#[derive(Serialize, Deserialize)]
struct StoredLedger(#[serde(with = "As::<VecSkipError<Same>>")] Vec<QuotaUse>);

/// What is known about one model's quota on one account.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QuotaUse {
    #[serde(flatten)]
    pub key: ModelKey,
    /// When the provider's quota day starts.
    pub reset: Reset,
    updated: DateTime<Utc>,
    /// When the count in `used` began. It holds only for the quota day of this time.
    counted_since: DateTime<Utc>,
    /// Requests by run, so that two copies of the ledger merge without counting any twice.
    used: BTreeMap<String, u64>,
    daily_limit: Option<Learned>,
    minute_limit: Option<Learned>,
    /// Set when the daily quota is found spent, and cleared when the model answers again.
    pub rest: Option<Exhaustion>,
    /// The request settings that the model has rejected, so that later requests can be adjusted beforehand.
    pub rejected: Vec<Rejected>,
    /// When `rejected` was first seen to hold anything. The whole list expires `LIMIT_LIFE` later.
    rejected_since: Option<DateTime<Utc>>,
}

/// A limit that a reply showed, and when it did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Learned {
    requests: u64,
    at: DateTime<Utc>,
}

/// A spent daily quota.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exhaustion {
    /// When it should be back.
    pub until: DateTime<Utc>,
    /// The earliest time at which it may be back, when one request is sent to find out. Never after `until`.
    pub probe_at: DateTime<Utc>,
    /// The provider's refusal, with secrets removed.
    pub error: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<ReplyHead>,
}

/// The status and content type of a provider's error reply, kept so that a later run can give a client the same reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplyHead {
    pub status: u16,
    pub content_type: Option<String>,
}

/// Limits that the user set: for one model, or for all (`None`).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RequestLimits(pub Vec<(Option<String>, u64)>);

impl RequestLimits {
    /// The limit for this model, or else the one for all models.
    pub fn of(&self, key: &ModelKey) -> Option<u64> {
        let names_model = |name: &str| {
            let model = name
                .strip_prefix(&key.provider)
                .and_then(|rest| rest.strip_prefix(':'))
                .unwrap_or(name);
            model.trim_start_matches("models/") == key.model.trim_start_matches("models/")
        };
        let for_model = self
            .0
            .iter()
            .find(|(name, _)| name.as_deref().is_some_and(names_model));
        let for_all = self.0.iter().find(|(name, _)| name.is_none());
        let (_, limit) = for_model.or(for_all)?;
        Some(*limit)
    }
}

/// What is left today of the quota of a chain, which is a list of models that stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlook {
    pub percent: f64,
    pub requests: u64,
}

impl Exhaustion {
    /// Works out when a quota that was refused `now` will be back. `wait` is the wait that the refusal named.
    pub fn after_refusal(
        reset: Reset,
        wait: Option<Duration>,
        error: String,
        now: DateTime<Utc>,
    ) -> Self {
        // This quota refills gradually and not at midnight, so the wait that the provider names is believed.
        if reset == Reset::Continuous {
            let until = match wait {
                Some(wait) => now + wait.min(LONGEST_CREDIBLE_WAIT),
                None => reset.next(now),
            };
            return Self {
                until,
                probe_at: until.min(reset.next(now)),
                error,
                head: None,
            };
        }
        let mut probe_at = reset.next_possible(now);
        if let Some(wait) = wait
            && wait >= SHORTEST_CREDIBLE_WAIT
        {
            probe_at = probe_at.min(now + wait.min(LONGEST_CREDIBLE_WAIT));
        }
        let is_just_after_reset = reset.day(now - RESET_LAG) != reset.day(now);
        if is_just_after_reset {
            probe_at = probe_at.min(now + RESET_LAG);
        }
        Self {
            until: reset.next(now),
            probe_at,
            error,
            head: None,
        }
    }
}

impl QuotaUse {
    pub fn used_today(&self, now: DateTime<Utc>) -> u64 {
        if self.reset.day(self.counted_since) != self.reset.day(now) {
            return 0;
        }
        self.used
            .values()
            .fold(0, |sum, count| sum.saturating_add(*count))
    }

    pub fn by_run(&self) -> impl Iterator<Item = (&str, u64)> {
        self.used.iter().map(|(run, count)| (run.as_str(), *count))
    }

    pub fn daily_limit(&self, now: DateTime<Utc>) -> Option<u64> {
        current(self.daily_limit, now)
    }

    pub fn minute_limit(&self, now: DateTime<Utc>) -> Option<u64> {
        current(self.minute_limit, now)
    }

    pub fn learn_daily_limit(&mut self, requests: u64, now: DateTime<Utc>) {
        self.daily_limit = Some(Learned { requests, at: now });
    }

    pub fn learn_minute_limit(&mut self, requests: u64, now: DateTime<Utc>) {
        self.minute_limit = Some(Learned { requests, at: now });
    }

    /// Counts one request that `run` is sending.
    pub fn count(&mut self, run: &str, now: DateTime<Utc>) {
        if self.reset.day(self.counted_since) != self.reset.day(now) {
            self.restart_count(0, now);
        }
        *self.used.entry(run.to_owned()).or_default() += 1;
    }

    /// Takes back one request of `run`, for which the provider did not charge.
    pub fn refund(&mut self, run: &str) {
        if let Some(count) = self.used.get_mut(run) {
            *count = count.saturating_sub(1);
        }
    }

    /// Drops the counts of all runs, and starts again from `used` requests.
    pub fn restart_count(&mut self, used: u64, now: DateTime<Utc>) {
        self.counted_since = now;
        self.used.clear();
        if used > 0 {
            self.used.insert(BEFORE_RESTART.to_owned(), used);
        }
    }

    /// Whether a refusal or the count says that the quota is spent. `own_limit` is the user's `daily_limit`.
    pub fn is_thought_spent(&self, own_limit: Option<u64>, now: DateTime<Utc>) -> bool {
        let limit = own_limit.or(self.daily_limit(now));
        self.rest.is_some() || limit.is_some_and(|limit| self.used_today(now) >= limit)
    }

    /// Corrects the record when the model answers although it was thought spent: its quota was reset, or else raised.
    pub fn revive(&mut self, now: DateTime<Utc>) {
        let was_spent_by_count_alone = self.rest.is_none();
        self.rest = None;
        if was_spent_by_count_alone && now < self.reset.next_possible(self.counted_since) {
            // No reset can have happened, so the learned limit is too low.
            self.daily_limit = None;
        }
        // The one request is the one that has just been answered.
        self.restart_count(1, now);
    }

    /// Whether quota may have come back since this record was last updated.
    pub fn may_have_reset(&self, now: DateTime<Utc>) -> bool {
        match &self.rest {
            Some(rest) => now >= rest.probe_at,
            None => now >= self.reset.next_possible(self.updated),
        }
    }

    /// A cautious estimate of the requests that are left today, out of `limit`.
    pub fn left(&self, limit: u64, now: DateTime<Utc>) -> u64 {
        // Other jobs' spending shows late, so take a tenth more than was seen.
        let seen = self.used_today(now);
        let idle_seconds = u64::try_from((now - self.updated).num_seconds()).unwrap_or(0);
        let refilled = if self.reset == Reset::Continuous {
            limit.saturating_mul(idle_seconds) / 86_400
        } else {
            0
        };
        let spent = seen.saturating_add(seen.div_ceil(10));
        limit.saturating_sub(spent.saturating_sub(refilled))
    }

    /// Joins two copies of one record. The newer wins, and takes from the older what it lacks.
    fn merge(&mut self, mut other: Self) {
        if other.updated > self.updated {
            std::mem::swap(self, &mut other);
        }
        // Two runs that each began a count on the same day have both spent quota, so their counts are joined.
        // But a count that was restarted later already includes the older one.
        let same_day = self.reset.day(other.counted_since) == self.reset.day(self.counted_since);
        let restarted =
            self.used.contains_key(BEFORE_RESTART) && other.counted_since < self.counted_since;
        if same_day && !restarted {
            for (run, count) in other.used {
                let known = self.used.entry(run).or_default();
                *known = count.max(*known);
            }
        }
        if !restarted {
            self.daily_limit = self.daily_limit.or(other.daily_limit);
        }
        self.minute_limit = self.minute_limit.or(other.minute_limit);
    }
}

/// A learned limit, unless it is zero or has expired.
fn current(limit: Option<Learned>, now: DateTime<Utc>) -> Option<u64> {
    limit
        .filter(|limit| limit.requests > 0 && now - limit.at < LIMIT_LIFE)
        .map(|limit| limit.requests)
}

impl Ledger {
    pub fn get(&self, key: &ModelKey) -> Option<&QuotaUse> {
        self.0.get(&concealed(key))
    }

    /// When this model's quota resets. The record wins over the candidate, whose reset is guessed from its address:
    /// behind a compatible endpoint, only an error shows which provider it is.
    pub fn reset_of(&self, candidate: &Candidate) -> Reset {
        self.get(&candidate.key)
            .map_or(candidate.reset, |record| record.reset)
    }

    /// Replaces the models' names that are secrets. Their records are still found by the real names.
    pub fn conceal(&mut self, holds_secret: impl Fn(&str) -> bool) {
        for (concealed, record) in &mut self.0 {
            if holds_secret(&record.key.model) {
                record.key = concealed.clone();
            }
        }
    }

    pub fn records(&self) -> impl Iterator<Item = &QuotaUse> {
        self.0.values().sorted_by_key(|record| &record.key)
    }

    /// The model's record, to be changed. It is created if it is missing, and marked as updated `now`.
    pub fn edit(&mut self, candidate: &Candidate, now: DateTime<Utc>) -> &mut QuotaUse {
        let record = self
            .0
            .entry(concealed(&candidate.key))
            .or_insert_with(|| QuotaUse {
                key: candidate.key.clone(),
                reset: candidate.reset,
                counted_since: now,
                ..QuotaUse::default()
            });
        record.updated = now;
        if !record.rejected.is_empty() {
            let rejected_since = *record.rejected_since.get_or_insert(now);
            if now - rejected_since >= LIMIT_LIFE {
                record.rejected.clear();
                record.rejected_since = None;
            }
        }
        record
    }

    /// The model's spent daily quota, for as long as no reset can have brought it back.
    pub fn resting(&self, key: &ModelKey, now: DateTime<Utc>) -> Option<&Exhaustion> {
        self.get(key)?
            .rest
            .as_ref()
            .filter(|rest| now < rest.probe_at)
    }

    /// What the models of `chain` have left together. `None` while any that can still answer has an unknown limit.
    pub fn outlook(
        &self,
        chain: &[Candidate],
        user_limits: &RequestLimits,
        now: DateTime<Utc>,
    ) -> Option<Outlook> {
        if chain.is_empty() {
            return None;
        }
        let mut total_left = 0.0;
        let mut total_limit = 0.0;
        let mut best_percent: f64 = 0.0;
        for Candidate { key, .. } in chain {
            let record = self.get(key);
            let limit = user_limits.of(key).or_else(|| record?.daily_limit(now));
            if self.resting(key, now).is_some() {
                total_limit += limit.unwrap_or(0) as f64;
                continue;
            }
            let limit = limit?;
            let left = record.map_or(limit, |record| record.left(limit, now));
            total_left += left as f64;
            total_limit += limit as f64;
            best_percent = best_percent.max(100.0 * left as f64 / limit.max(1) as f64);
        }
        let overall_percent = 100.0 * total_left / f64::max(total_limit, 1.0);
        // A run may be deferred if less than `LOWEST_RUNG` percent is left. With one model's 1,000 requests spent and
        // another's 20 untouched, the sum gives 2 percent, although the run could work. So the best single model lifts
        // the figure, up to that threshold.
        let percent = overall_percent.max(best_percent.min(LOWEST_RUNG));
        Some(Outlook {
            percent: percent.floor(),
            requests: total_left as u64,
        })
    }

    pub fn merge(&mut self, other: Self) {
        for (key, record) in other.0 {
            match self.0.get_mut(&key) {
                Some(known) => known.merge(record),
                None => {
                    self.0.insert(key, record);
                }
            }
        }
    }

    /// Drops the records that are dated in the future. A run with a wrong clock wrote them, and they would otherwise
    /// hold until that time had really come.
    pub fn without_future(mut self, now: DateTime<Utc>) -> Self {
        self.0
            .retain(|_, record| !is_implausibly_ahead(record.updated, now));
        self
    }

    /// Drops old records, and keeps at most `MOST_RECORDS` of the newest.
    pub fn prune(&mut self, now: DateTime<Utc>) {
        let fresh = std::mem::take(&mut self.0)
            .into_iter()
            .filter(|(_, record)| now - record.updated < RECORD_LIFE);
        self.0 = fresh
            .k_largest_by_key(MOST_RECORDS, |(_, record)| record.updated)
            .collect();
    }
}

/// The key with its model's name hashed. Every record is filed under this, so that it is found whether or not its own
/// copy of the name has been concealed.
fn concealed(key: &ModelKey) -> ModelKey {
    if key.model.starts_with(CONCEALED) {
        return key.clone();
    }
    ModelKey {
        model: format!("{CONCEALED}{}", short_hash(&key.model)),
        ..key.clone()
    }
}

impl From<StoredLedger> for Ledger {
    fn from(StoredLedger(records): StoredLedger) -> Self {
        Self(
            records
                .into_iter()
                .map(|record| (concealed(&record.key), record))
                .collect(),
        )
    }
}

impl From<Ledger> for StoredLedger {
    fn from(ledger: Ledger) -> Self {
        Self(ledger.records().cloned().collect())
    }
}
