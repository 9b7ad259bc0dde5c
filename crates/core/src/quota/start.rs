//! Decides, before the command starts, whether there is enough quota to run it.
//!
//! If there is not, the run either sleeps through a near reset or is deferred: it ends without starting the command,
//! and leaves the work to a later run. The quota left is the user's own figure if there is one, and otherwise an
//! estimate from the ledger, which counts the requests of earlier runs.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use guard_wire::chain::Candidate;
use guard_wire::reset::Reset;

use super::ladder;
use super::ladder::LOWEST_RUNG;
use super::ledger::{Ledger, QuotaUse};
use super::router::{AFTER_RESET, Rules};

/// How many runs the job has had on its latest quota day, for `max_runs_per_day`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunCount {
    day: Option<NaiveDate>,
    runs: u32,
}

impl RunCount {
    pub fn on(self, day: NaiveDate) -> u32 {
        if self.day == Some(day) { self.runs } else { 0 }
    }

    /// Takes the count of an overlapping run, if that is higher for the same day.
    pub fn merge(&mut self, other: Self) {
        self.runs = self.runs.max(self.day.map_or(0, |day| other.on(day)));
    }

    pub fn add(&mut self, day: NaiveDate) {
        *self = Self {
            day: Some(day),
            runs: self.on(day).saturating_add(1),
        };
    }
}

/// The setting `on_exhausted`: what to do when quota is spent before the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnExhausted {
    /// The default. A command may have work to do without a model, so it is deferred only on the user's own numbers:
    /// the percentage left that they gave, or their `daily_limit`.
    DeferOnOwnFigure,
    Defer,
    Run,
}

/// Whether and when the command starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Now {
        concurrency: Option<u32>,
        requests_left: Option<u64>,
    },
    /// Quota is spent, and its reset is near enough to sleep through.
    After(DateTime<Utc>),
    Defer {
        percent_left: f64,
    },
}

/// `chain` holds the models that the command will ask for, and is empty where they are unknown.
pub fn start(
    rules: &Rules,
    ledger: &Ledger,
    chain: &[Candidate],
    policy: OnExhausted,
    now: DateTime<Utc>,
) -> Start {
    let outlook = ledger.outlook(chain, &rules.daily_limits, now);
    let percent_left = rules
        .percent_left
        .or(outlook.map(|outlook| outlook.percent));
    let start_now = Start::Now {
        concurrency: ladder::allowed(percent_left, rules.concurrency),
        requests_left: outlook.map(|outlook| outlook.requests),
    };
    let Some(percent_left) = percent_left else {
        return start_now;
    };
    let is_spent = percent_left < LOWEST_RUNG;
    if !is_spent {
        return start_now;
    }

    let is_users_figure = rules.percent_left.is_some();
    if !is_users_figure {
        let records: Vec<&QuotaUse> = chain
            .iter()
            .filter_map(|candidate| ledger.get(&candidate.key))
            .collect();
        // The ledger may be out of date. `probe_spent` asks for spent models to be tried whatever it says.
        let may_be_back = records.iter().any(|record| record.may_have_reset(now));
        if rules.probe_spent || may_be_back {
            return start_now;
        }
        if let Some(reset) = near_reset(rules, &records, now) {
            return Start::After(reset + AFTER_RESET);
        }
    }

    let defers = match policy {
        OnExhausted::DeferOnOwnFigure => {
            is_users_figure || has_reached_own_limits(rules, ledger, chain, now)
        }
        OnExhausted::Defer => true,
        OnExhausted::Run => false,
    };
    if defers {
        Start::Defer { percent_left }
    } else {
        start_now
    }
}

/// The first reset among `records`, if `wait_for_reset` and the deadline allow sleeping through it.
fn near_reset(rules: &Rules, records: &[&QuotaUse], now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let reset = records
        .iter()
        .filter(|record| record.reset != Reset::Continuous)
        .map(|record| record.reset.next(now))
        .min()?;
    let is_near = reset <= now + rules.wait_for_reset;
    let is_in_time = rules
        .deadline
        .is_none_or(|deadline| reset + AFTER_RESET < deadline);
    if is_near && is_in_time {
        Some(reset)
    } else {
        None
    }
}

/// Whether every model has a `daily_limit` from the user, and less than `LOWEST_RUNG` percent of it left today.
fn has_reached_own_limits(
    rules: &Rules,
    ledger: &Ledger,
    chain: &[Candidate],
    now: DateTime<Utc>,
) -> bool {
    chain.iter().all(|candidate| {
        let Some(limit) = rules.daily_limits.of(&candidate.key) else {
            return false;
        };
        let Some(record) = ledger.get(&candidate.key) else {
            return false;
        };
        100.0 * (record.left(limit, now) as f64) < LOWEST_RUNG * limit as f64
    })
}
