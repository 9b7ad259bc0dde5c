//! Decides, before the command starts, whether it should.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use guard_wire::chain::Candidate;
use guard_wire::reset::Reset;

use super::ladder;
use super::ladder::LOWEST_RUNG;
use super::ledger::Ledger;
use super::router::{AFTER_RESET, Rules};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunCount {
    day: Option<NaiveDate>,
    runs: u32,
}

impl RunCount {
    pub fn on(self, day: NaiveDate) -> u32 {
        if self.day == Some(day) { self.runs } else { 0 }
    }

    /// With what an overlapping run has counted meanwhile.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnExhausted {
    /// The default. A command may have work to do without a model, so only the user's own figure holds it back.
    DeferOnOwnFigure,
    Defer,
    Run,
}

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

/// `chain` is empty where the models that the command will ask for are unknown.
pub fn start(
    rules: &Rules,
    ledger: &Ledger,
    chain: &[Candidate],
    policy: OnExhausted,
    now: DateTime<Utc>,
) -> Start {
    let outlook = ledger.outlook(chain, &rules.daily_limits, now);
    let records = || {
        chain
            .iter()
            .filter_map(|candidate| ledger.get(&candidate.key))
    };
    let percent = rules
        .percent_left
        .or(outlook.map(|outlook| outlook.percent));
    let counted = rules.percent_left.is_none();
    let doubtful =
        counted && (rules.probe_spent || records().any(|record| record.may_have_reset(now)));
    let go = Start::Now {
        concurrency: ladder::allowed(percent, rules.concurrency),
        requests_left: outlook.map(|outlook| outlook.requests),
    };
    let Some(percent_left) = percent.filter(|percent| *percent < LOWEST_RUNG && !doubtful) else {
        return go;
    };

    let resets = records().filter(|record| counted && record.reset != Reset::Continuous);
    let near = resets
        .map(|record| record.reset.next(now))
        .min()
        .filter(|reset| {
            *reset <= now + rules.wait_for_reset
                && rules
                    .deadline
                    .is_none_or(|deadline| *reset + AFTER_RESET < deadline)
        });
    if let Some(reset) = near {
        return Start::After(reset + AFTER_RESET);
    }
    let defers = match policy {
        OnExhausted::DeferOnOwnFigure => {
            !counted || has_reached_own_limits(rules, ledger, chain, now)
        }
        OnExhausted::Defer => true,
        OnExhausted::Run => false,
    };
    if defers {
        Start::Defer { percent_left }
    } else {
        go
    }
}

/// Whether the requests counted today put every model below the lowest rung of the `daily_limit` that the user gave it.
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
