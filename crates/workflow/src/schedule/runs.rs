//! A workflow's runs, as its history shows them.

use chrono::{DateTime, Utc};

use crate::github::model::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunStatus {
    /// Created, and not given a runner yet.
    Waiting,
    Running,
    Succeeded,
    /// Ended with nothing done, and nothing wrong.
    Skipped,
    Failed,
    /// By hand, by a concurrency group or by the job's timeout.
    Cancelled,
    /// Ended before any job began.
    NeverStarted,
}

/// A scheduled or dispatched run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PastRun {
    pub id: u64,
    /// The latest, which `status` is about.
    pub attempt: u32,
    pub created_at: DateTime<Utc>,
    pub scheduled: bool,
    pub status: RunStatus,
}

impl RunStatus {
    /// From a run's `status` and `conclusion`, which are open sets.
    pub fn of(status: Option<&str>, conclusion: Option<&str>) -> Self {
        match (conclusion, status) {
            (Some("failure" | "timed_out"), _) => Self::Failed,
            (Some("cancelled"), _) => Self::Cancelled,
            (Some("startup_failure" | "action_required" | "stale"), _) => Self::NeverStarted,
            (Some("success"), _) => Self::Succeeded,
            (Some(_), _) => Self::Skipped,
            (None, Some("queued" | "pending" | "requested" | "waiting")) => Self::Waiting,
            (None, _) => Self::Running,
        }
    }

    pub fn is_fine(self) -> bool {
        matches!(self, Self::Succeeded | Self::Skipped)
    }

    pub fn is_over(self) -> bool {
        !matches!(self, Self::Waiting | Self::Running)
    }
}

pub fn past(runs: &[Run]) -> Vec<PastRun> {
    let relevant = runs
        .iter()
        .filter(|run| run.is_scheduled() || run.event == "workflow_dispatch");
    let past = |run: &Run| PastRun {
        id: run.id,
        attempt: run.run_attempt.unwrap_or(1),
        created_at: run.created_at,
        scheduled: run.is_scheduled(),
        status: RunStatus::of(run.status.as_deref(), run.conclusion.as_deref()),
    };
    relevant.map(past).collect()
}
