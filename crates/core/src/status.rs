//! One job's status, for the terminal and as JSON.

use std::path::Path;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use comfy_table::{Table, presets};
use itertools::Itertools;
use serde::Serialize;

use guard_base::text::{moment, one_line};
use guard_wire::reset::Reset;

use crate::quota::ledger::QuotaUse;
use crate::record::history::run::{COLUMNS, RunEntry, SHOWN};
use crate::run::state::JobState;

#[derive(Serialize)]
pub struct JobStatus {
    pub name: String,
    pub folder: String,
    /// When the open incident began.
    incident_since: Option<DateTime<Utc>>,
    next_reset: DateTime<Utc>,
    quota: Vec<QuotaLeft>,
    /// Oldest first.
    runs: Vec<RunEntry>,
}

#[derive(Serialize)]
struct QuotaLeft {
    provider: String,
    model: String,
    used: u64,
    limit: Option<u64>,
    left: Option<u64>,
    /// `None` for a quota that refills all the time, and is not spent.
    next_reset: Option<DateTime<Utc>>,
}

impl JobStatus {
    pub fn of(state: JobState, folder: &Path, now: DateTime<Utc>) -> Self {
        let left = |record: &QuotaUse| {
            let (used, rest) = (
                record.used_today(now),
                state.ledger.resting(&record.key, now),
            );
            let limit = state
                .daily_limits
                .of(&record.key)
                .or(record.daily_limit(now));
            QuotaLeft {
                provider: record.key.provider.clone(),
                model: record.key.model.clone(),
                left: rest
                    .map(|_| 0)
                    .or(limit.map(|limit| limit.saturating_sub(used))),
                next_reset: rest
                    .map(|rest| rest.until)
                    .or((record.reset != Reset::Continuous).then(|| record.reset.next(now))),
                used,
                limit,
            }
        };
        let id = folder.file_name().unwrap_or_default().to_string_lossy();
        Self {
            quota: state.ledger.records().map(left).collect(),
            name: state.name.unwrap_or_else(|| format!("job {id}")),
            folder: folder.display().to_string(),
            incident_since: state
                .incident
                .incident
                .filter(|it| it.is_ongoing())
                .map(|it| it.since),
            next_reset: state.reset.next(now),
            runs: state.history.runs,
        }
    }

    pub fn text(&self) -> String {
        let mut head = vec![
            one_line(&self.name),
            format!("Next reset: {}", moment(self.next_reset, Tz::UTC)),
        ];
        head.extend(
            self.incident_since
                .map(|since| format!("Incident open since {}", moment(since, Tz::UTC))),
        );
        let runs = table(
            COLUMNS,
            self.runs.iter().rev().take(SHOWN).map(RunEntry::cells),
        );
        let quota = table(
            ["Model", "Used today", "Left", "Reset (UTC)"],
            self.quota.iter().map(QuotaLeft::cells),
        );
        [
            head.join("\n"),
            runs.unwrap_or_else(|| "No run is on record yet.".to_owned()),
        ]
        .into_iter()
        .chain(quota)
        .join("\n\n")
    }
}

impl QuotaLeft {
    fn cells(&self) -> [String; 4] {
        let left = match (self.left, self.limit) {
            (Some(left), Some(limit)) => format!("{left} of {limit}"),
            (Some(left), None) => left.to_string(),
            (None, _) => "limit unknown".to_owned(),
        };
        let reset = self.next_reset.map_or("refills".to_owned(), |at| {
            at.format("%Y-%m-%d %H:%M").to_string()
        });
        [
            format!("{}:{}", self.provider, self.model),
            self.used.to_string(),
            left,
            reset,
        ]
    }
}

fn table<const N: usize>(
    columns: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Option<String> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(columns)
        .add_rows(rows.map(|cells| cells.map(|it| one_line(&it))));
    (!table.is_empty()).then(|| table.trim_fmt())
}
