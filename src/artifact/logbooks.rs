//! Reads the logbooks of all of a workflow's guarded jobs, in which their runs note what they did about each slot
//! (scheduled time). This is for `watch`, and for a run that `watch` may have started.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};

use guard_core::slots::arrival::may_serve;
use guard_core::slots::logbook::Logbook;
use guard_core::slots::served::doubtful_slot;
use guard_workflow::file::extra_lines::SplitTimetable;
use guard_workflow::schedule::runs::past;

use super::reader::ArtifactReader;

/// For how many runs the artifacts are listed. A run's logbook covers the runs before it, so one is usually enough.
const MOST_RUNS_OPENED: usize = 4;

/// One logbook for each job and matrix leg that has left one for the latest slot at `now`, or for an earlier one
/// that is in doubt. A workflow with extra runs needs its logbooks even if the latest slot has had no run.
pub async fn read(
    reader: &ArtifactReader<'_>,
    lines: &SplitTimetable,
    now: DateTime<Utc>,
) -> Result<Vec<Logbook>> {
    let runs = past(reader.runs);
    let Some(slot) = doubtful_slot(&runs, lines).or(lines.real.latest(now)) else {
        return Ok(Vec::new());
    };
    let mut logbooks: BTreeMap<String, Logbook> = BTreeMap::new();
    let mut opened = 0;
    for run in runs {
        let is_covered = logbooks.values().any(|it| !it.of_run(run.id).is_empty());
        let is_wanted =
            may_serve(&run, slot, lines) || (lines.has_extra_runs() && logbooks.is_empty());
        if is_covered || !is_wanted || !run.status.is_over() || opened == MOST_RUNS_OPENED {
            continue;
        }
        opened += 1;
        for kept in reader.left_by(run.id).await? {
            let logbook = logbooks.entry(kept.author.incident_key).or_default();
            logbook.merge(&kept.history.logbook);
        }
    }
    Ok(logbooks.into_values().collect())
}
