//! Finds out, as a run starts, whether `watch` has arranged a catch-up run for its slot (its scheduled time). `watch`
//! is the command that checks from another workflow whether scheduled runs took place.
//!
//! Before `watch` dispatches a catch-up, a run that makes up for a lost one, it writes a claim on the slot in the
//! GitHub issue that reports the workflow's trouble. This file fetches those issues and the run history, and
//! `guard_core::incident::catch_up` decides from them whether this run is the catch-up, or must give way to it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use tokio::time::Instant;

use guard_base::github::Context;
use guard_core::incident::catch_up;
use guard_core::incident::catch_up::{CatchUp, RunStart};
use guard_core::incident::filing::IncidentIssue;
use guard_io::clock::Clock;
use guard_notify::settings::AlertSettings;
use guard_workflow::schedule::runs::past;

use super::deadlines::within;
use super::tracker::IssueTracker;
use crate::github::Repo;

/// The issues of this workflow, which hold its claims. `None` if no claim can concern this run, or the listing failed.
#[derive(Default)]
pub struct Claims(Option<(Repo, Vec<IncidentIssue>)>);

impl Claims {
    /// Lists the issues, before the guarded command starts. Never fails, and returns within `budget`.
    pub async fn list(
        alerts: &AlertSettings,
        context: &Context,
        clock: &Clock,
        budget: Duration,
    ) -> Self {
        let deadline = Instant::now() + budget;
        // A claim concerns only a scheduled or a dispatched run, and only on the default branch.
        if !context.is_scheduled() && !is_dispatched(context) || context.side_branch.is_some() {
            return Self::default();
        }
        // The issues are read even with `issue: false`, since the claim may be in one that `watch` opened.
        let Ok(tracker) = IssueTracker::own(alerts, context, clock) else {
            return Self::default();
        };
        let Ok(mut issues) = within(deadline, "look for a catch-up", tracker.list()).await else {
            return Self::default();
        };
        issues.retain(|issue| {
            issue.marker.is_about(
                context.workflow_path.as_deref(),
                context.workflow.as_deref(),
            )
        });
        Self(Some((tracker.repo, issues)))
    }

    /// When `watch` last found this workflow in trouble. People already know of the slots that were missed before then.
    pub fn watched_until(&self) -> Option<DateTime<Utc>> {
        catch_up::watched_until(&self.0.as_ref()?.1)
    }

    /// Whether this run is the catch-up, must give way to it, or neither. `key` identifies the job's issue. GitHub is
    /// called only where a claim may concern this run, and then within `budget`.
    pub async fn catch_up(
        &self,
        context: &Context,
        key: &str,
        slot: Option<DateTime<Utc>>,
        now: DateTime<Utc>,
        budget: Duration,
    ) -> CatchUp {
        let start = if context.is_scheduled() {
            slot.map(RunStart::Scheduled)
        } else {
            Some(RunStart::Dispatched(context.run_id))
        };
        let Some((repo, issues)) = &self.0 else {
            return CatchUp::None;
        };
        let Some(start) = start else {
            return CatchUp::None;
        };
        let Some((_, claim)) = catch_up::claim_on(issues, start) else {
            return CatchUp::None;
        };
        let history = async { repo.runs(context.workflow_file()?, claim.slot).await.ok() };
        // These are the workflow's runs back to the claimed slot, or `None` if GitHub did not give them in time.
        let runs_since_slot = tokio::time::timeout(budget, history)
            .await
            .ok()
            .flatten()
            .map(|history| past(&history.runs));
        catch_up::decide(issues, key, start, runs_since_slot.as_deref(), now)
    }
}

/// Whether the run was started by a dispatch, as a catch-up is. A re-run of one does not count.
fn is_dispatched(context: &Context) -> bool {
    context.event_name.as_deref() == Some("workflow_dispatch") && context.run_attempt == 1
}
