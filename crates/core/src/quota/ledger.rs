//! What is known about each quota, from this run and earlier ones.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_with::{As, Same, VecSkipError};

use guard_base::text::short_hash;
use guard_wire::chain::{Candidate, ModelKey};
use guard_wire::reset::{Reset, is_in_future};
use guard_wire::tuning::Rejected;

use super::ladder::LOWEST_RUNG;

/// A raised limit draws no error, nor does a setting that is no longer sent, so what was learned has to lapse.
const LIMIT_LIFE: TimeDelta = TimeDelta::days(7);
const RECORD_LIFE: TimeDelta = TimeDelta::days(35);
/// In place of a model's name that is a secret, this stands before its hash.
const CONCEALED: &str = "secret model ";
const MOST_RECORDS: usize = 500;
/// A provider may still refuse just after its reset.
const RESET_LAG: TimeDelta = TimeDelta::minutes(10);
/// A daily refusal can name a delay of seconds, which says nothing about the reset.
const SHORTEST_TELLING_WAIT: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredLedger", into = "StoredLedger")]
pub struct Ledger(BTreeMap<ModelKey, QuotaUse>);

#[derive(Serialize, Deserialize)]
struct StoredLedger(#[serde(with = "As::<VecSkipError<Same>>")] Vec<QuotaUse>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QuotaUse {
    #[serde(flatten)]
    pub key: ModelKey,
    pub reset: Reset,
    updated: DateTime<Utc>,
    counted_since: DateTime<Utc>,
    /// Requests by run, so that two copies of the ledger merge without counting any twice.
    used: BTreeMap<String, u64>,
    daily_limit: Option<Learned>,
    minute_limit: Option<Learned>,
    pub rest: Option<Exhaustion>,
    pub rejected: Vec<Rejected>,
    rejected_since: Option<DateTime<Utc>>,
}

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
    /// When it may be back, which is never later.
    pub probe_at: DateTime<Utc>,
    /// The provider's refusal, with secrets removed.
    pub error: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<ReplyHead>,
}

/// As much of a refusal's head as it takes to give it to a client again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplyHead {
    pub status: u16,
    pub content_type: Option<String>,
}

/// Limits that the user set: for one model, or for all (`None`).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RequestLimits(pub Vec<(Option<String>, u64)>);

impl RequestLimits {
    pub fn of(&self, key: &ModelKey) -> Option<u64> {
        let names_it = |name: &str| {
            let model = name
                .strip_prefix(&key.provider)
                .and_then(|rest| rest.strip_prefix(':'))
                .unwrap_or(name);
            model.trim_start_matches("models/") == key.model.trim_start_matches("models/")
        };
        let own = self
            .0
            .iter()
            .find(|(name, _)| name.as_deref().is_some_and(names_it));
        own.or_else(|| self.0.iter().find(|(name, _)| name.is_none()))
            .map(|(_, limit)| *limit)
    }
}

/// What is left of a chain's quota today.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlook {
    pub percent: f64,
    pub requests: u64,
}

impl Exhaustion {
    pub fn after_refusal(
        reset: Reset,
        wait: Option<Duration>,
        error: String,
        now: DateTime<Utc>,
    ) -> Self {
        let named = wait.map(|wait| now + wait.min(Duration::from_secs(31 * 86_400)));
        if reset == Reset::Continuous {
            let until = named.unwrap_or_else(|| reset.next(now));
            return Self {
                until,
                probe_at: until.min(reset.next(now)),
                error,
                head: None,
            };
        }
        let telling = named.filter(|_| wait >= Some(SHORTEST_TELLING_WAIT));
        let lagging = (reset.day(now - RESET_LAG) != reset.day(now)).then_some(now + RESET_LAG);
        let probe_at = telling
            .into_iter()
            .chain(lagging)
            .fold(reset.next_possible(now), Ord::min);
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

    pub fn count(&mut self, run: &str, now: DateTime<Utc>) {
        if self.reset.day(self.counted_since) != self.reset.day(now) {
            self.restart_count(0, now);
        }
        *self.used.entry(run.to_owned()).or_default() += 1;
    }

    pub fn refund(&mut self, run: &str) {
        if let Some(count) = self.used.get_mut(run) {
            *count = count.saturating_sub(1);
        }
    }

    pub fn restart_count(&mut self, used: u64, now: DateTime<Utc>) {
        self.counted_since = now;
        self.used = BTreeMap::from_iter((used > 0).then(|| ("before".to_owned(), used)));
    }

    pub fn is_thought_spent(&self, own_limit: Option<u64>, now: DateTime<Utc>) -> bool {
        let limit = own_limit.or(self.daily_limit(now));
        self.rest.is_some() || limit.is_some_and(|limit| self.used_today(now) >= limit)
    }

    /// The model answered although it was thought spent: its quota was reset, or else raised.
    pub fn revive(&mut self, now: DateTime<Utc>) {
        let by_count_alone = self.rest.take().is_none();
        if by_count_alone && now < self.reset.next_possible(self.counted_since) {
            self.daily_limit = None;
        }
        self.restart_count(1, now);
    }

    /// Quota may have come back since the last word on it.
    pub fn may_have_reset(&self, now: DateTime<Utc>) -> bool {
        now >= self.rest.as_ref().map_or_else(
            || self.reset.next_possible(self.updated),
            |rest| rest.probe_at,
        )
    }

    pub fn left(&self, limit: u64, now: DateTime<Utc>) -> u64 {
        // Other jobs' spending shows late, so take a tenth more than was seen.
        let seen = self.used_today(now);
        let idle_seconds = u64::try_from((now - self.updated).num_seconds()).unwrap_or(0);
        let refilled = if self.reset == Reset::Continuous {
            limit.saturating_mul(idle_seconds) / 86_400
        } else {
            0
        };
        limit.saturating_sub(
            seen.saturating_add(seen.div_ceil(10))
                .saturating_sub(refilled),
        )
    }

    fn merge(&mut self, mut other: Self) {
        if other.updated > self.updated {
            std::mem::swap(self, &mut other);
        }
        // Runs that began the day apart each started a count; only a later restart replaces one.
        let same_day = self.reset.day(other.counted_since) == self.reset.day(self.counted_since);
        let restarted =
            self.used.contains_key("before") && other.counted_since < self.counted_since;
        if same_day && !restarted {
            for (run, count) in other.used {
                let known = self.used.entry(run).or_default();
                *known = count.max(*known);
            }
        }
        self.daily_limit = self
            .daily_limit
            .or(other.daily_limit.filter(|_| !restarted));
        self.minute_limit = self.minute_limit.or(other.minute_limit);
    }
}

fn current(limit: Option<Learned>, now: DateTime<Utc>) -> Option<u64> {
    limit
        .filter(|limit| limit.requests > 0 && now - limit.at < LIMIT_LIFE)
        .map(|limit| limit.requests)
}

impl Ledger {
    pub fn get(&self, key: &ModelKey) -> Option<&QuotaUse> {
        self.0.get(&concealed(key))
    }

    /// Behind a compatible endpoint, an error may have shown another quota day than the address suggests.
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
        if !record.rejected.is_empty()
            && now - *record.rejected_since.get_or_insert(now) >= LIMIT_LIFE
        {
            (record.rejected, record.rejected_since) = (Vec::new(), None);
        }
        record
    }

    /// The model's rest, while no reset can have ended it.
    pub fn resting(&self, key: &ModelKey, now: DateTime<Utc>) -> Option<&Exhaustion> {
        self.get(key)?
            .rest
            .as_ref()
            .filter(|rest| now < rest.probe_at)
    }

    /// `None` while any model that can still answer has an unknown limit.
    pub fn outlook(
        &self,
        chain: &[Candidate],
        own: &RequestLimits,
        now: DateTime<Utc>,
    ) -> Option<Outlook> {
        let (mut left, mut total, mut best) = (0.0, 0.0, None::<f64>);
        for Candidate { key, .. } in chain {
            let record = self.get(key);
            let limit = own.of(key).or_else(|| record?.daily_limit(now));
            let (its_left, limit) = match self.resting(key, now) {
                Some(_) => (0, limit.unwrap_or(0)),
                None => (
                    record.map_or(limit?, |record| record.left(limit.unwrap_or(0), now)),
                    limit?,
                ),
            };
            left += its_left as f64;
            total += limit as f64;
            best = Some(
                best.unwrap_or(0.0)
                    .max(100.0 * its_left as f64 / limit.max(1) as f64),
            );
        }
        // A large spent quota must not hide a small fresh one.
        let percent = (100.0 * left / f64::max(total, 1.0)).max(best?.min(LOWEST_RUNG));
        Some(Outlook {
            percent: percent.floor(),
            requests: left as u64,
        })
    }

    pub fn merge(&mut self, other: Self) {
        for (key, record) in other.0 {
            match self.0.get_mut(&key) {
                Some(known) => known.merge(record),
                None => drop(self.0.insert(key, record)),
            }
        }
    }

    /// What a run with a wrong clock wrote would otherwise hold until that time had really come.
    pub fn without_future(mut self, now: DateTime<Utc>) -> Self {
        self.0
            .retain(|_, record| !is_in_future(record.updated, now));
        self
    }

    pub fn prune(&mut self, now: DateTime<Utc>) {
        let fresh = std::mem::take(&mut self.0)
            .into_iter()
            .filter(|(_, record)| now - record.updated < RECORD_LIFE);
        self.0 = fresh
            .k_largest_by_key(MOST_RECORDS, |(_, record)| record.updated)
            .collect();
    }
}

/// Every record is filed under this, so that it makes no difference whether it shows its model's name.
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
