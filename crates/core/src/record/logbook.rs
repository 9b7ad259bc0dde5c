//! Each run's role and result, by which the runs of a job with backup lines leave a slot to one another.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_with::{As, Same, VecSkipError};

use super::outcome::{Cause, Outcome, Verdict};

/// Of the backup runs that skipped, and of all others.
const MOST_OF_EACH: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SlotRole {
    Real,
    Backup,
    /// Dispatched by `watch`.
    CatchUp,
    Manual,
}

/// Of two copies of one entry, the greater is the later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SlotResult {
    Working,
    Skipped,
    /// Held back by `max_runs_per_day`.
    Capped,
    /// Deferred, or failed because of the provider.
    Undelivered,
    /// By itself, so it may have posted.
    Failed,
    Degraded,
    Delivered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlotEntry {
    pub run: u64,
    pub attempt: u32,
    pub slot: DateTime<Utc>,
    pub role: SlotRole,
    pub result: SlotResult,
}

/// In the order of the runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Logbook(#[serde(with = "As::<VecSkipError<Same>>")] Vec<SlotEntry>);

/// Why a run leaves its slot alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Delivered,
    UnderWay,
    MayHavePosted,
    Unaccounted,
    /// Nothing could tell a late real run that its slot was made up.
    NoIssue,
    NoAnswer,
    NoSlot,
}

/// What a run of a job with backup lines settled before its command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SlotDecision {
    /// `None` if the slot is unknown.
    pub entry: Option<SlotEntry>,
    pub skip: Option<Skip>,
    /// When the slot's later backup runs are due.
    pub backups: Vec<DateTime<Utc>>,
    /// It stands in for a run that `max_runs_per_day` did not hold back.
    pub is_past_cap: bool,
}

impl SlotRole {
    pub fn makes_up(self) -> bool {
        matches!(self, Self::Backup | Self::CatchUp)
    }
}

impl SlotResult {
    pub fn of(verdict: Verdict) -> Self {
        match (verdict.outcome, verdict.cause) {
            (Outcome::Skipped, _) => Self::Skipped,
            (Outcome::Ok, _) => Self::Delivered,
            (Outcome::Degraded, _) => Self::Degraded,
            (Outcome::Deferred, Some(Cause::RunCap)) => Self::Capped,
            (Outcome::Deferred, _) | (Outcome::Failed, Some(Cause::Provider(_))) => {
                Self::Undelivered
            }
            (Outcome::Failed, _) => Self::Failed,
        }
    }

    pub fn did_nothing(self) -> bool {
        matches!(self, Self::Skipped | Self::Capped | Self::Undelivered)
    }
}

impl Logbook {
    pub fn entries(&self) -> &[SlotEntry] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One for each attempt on record.
    pub fn of_run(&self, run: u64) -> &[SlotEntry] {
        &self.0
            [self.0.partition_point(|it| it.run < run)..self.0.partition_point(|it| it.run <= run)]
    }

    pub fn enter(&mut self, entries: &[SlotEntry]) {
        if self.0 == entries {
            return;
        }
        for entry in entries {
            match self
                .0
                .binary_search_by_key(&(entry.run, entry.attempt), |it| (it.run, it.attempt))
            {
                Ok(at) => self.0[at].result = self.0[at].result.max(entry.result),
                Err(at) => self.0.insert(at, *entry),
            }
        }
        // Counted apart, so that many skipped backups never push a delivery out.
        let kind = |entry: &SlotEntry| {
            usize::from(entry.role.makes_up() && entry.result == SlotResult::Skipped)
        };
        let mut left = [0, 0];
        self.0.iter().for_each(|entry| left[kind(entry)] += 1);
        let newest = self.0.iter().map(|entry| entry.slot).max();
        self.0.retain(|entry| {
            left[kind(entry)] -= 1;
            left[kind(entry)] < MOST_OF_EACH
                || entry.result >= SlotResult::Failed && Some(entry.slot) == newest
        });
    }
}

impl SlotDecision {
    /// The first backup run that can deliver what this run did not. `retry_at` is when quota is back.
    pub fn backup_due(
        &self,
        verdict: Verdict,
        retry_at: Option<DateTime<Utc>>,
        now: DateTime<Utc>,
    ) -> Option<DateTime<Utc>> {
        let can_be_made_up =
            verdict.outcome >= Outcome::Deferred && verdict.cause.is_some_and(Cause::is_passing);
        self.backups
            .iter()
            .copied()
            .find(|at| can_be_made_up && *at > now && Some(*at) >= retry_at)
    }
}

impl Skip {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Delivered => {
                "Skipped: this slot is delivered. To deliver again, press Run workflow."
            }
            Self::UnderWay => "Skipped: another run of this slot is under way.",
            Self::MayHavePosted => {
                "Skipped: a run of this slot failed by itself, and may have posted."
            }
            Self::Unaccounted => {
                "Skipped in doubt: a run since the slot left no result, and may have delivered."
            }
            Self::NoIssue => {
                "Skipped in doubt: the real run may still come, and with `issue: false` it would not know."
            }
            Self::NoAnswer => {
                "Skipped in doubt: the slot's other runs could not be read, or this one not recorded."
            }
            Self::NoSlot => {
                "Skipped in doubt: without the workflow file, the slot to make up is unknown."
            }
        }
    }
}
