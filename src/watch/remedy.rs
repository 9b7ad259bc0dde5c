//! The two things that the `watch` command may change in a repository besides its issues, each behind an input of its
//! own.
//!
//! `keepalive` enables a schedule that GitHub has turned off, or soon will, for inactivity. `catch_up` dispatches a run
//! for a slot (a scheduled time) that was missed, or put off for lack of quota. Before that it writes a claim in the
//! issue that reports the trouble. The claim tells a late original run, and any other `watch`, not to do the slot's
//! work too.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};
use serde_json::json;

use guard_core::incident::claim::Claim;
use guard_core::incident::filing::IncidentIssue;
use guard_core::watch::catch_up::{needs_keepalive, owed};
use guard_workflow::file::workflow::Workflow;
use guard_workflow::github::permission::{Access, Scope};

use super::reader::{CheckedWorkflow, HistoryReader};
use crate::github::error::Kind;
use crate::incident::tracker::{IssueTracker, Lookup};

/// The wait between writing a claim and reading it back. If two watchers claim at once, the later write wins in this
/// time, and only its watcher goes on.
const CLAIM_SETTLES: Duration = Duration::from_secs(2);

/// Enables the workflow if it is disabled or soon would be, and returns whether it did.
pub async fn keep_alive(reader: &HistoryReader<'_>, checked: &CheckedWorkflow) -> Result<bool> {
    if !checked.history.disabled {
        let repository = reader.info().await?;
        // GitHub turns off schedules for inactivity only in public repositories.
        let is_at_risk = !repository.private
            && needs_keepalive(
                repository.pushed_at,
                checked.workflow.updated_at,
                reader.clock.now(),
            );
        if !is_at_risk {
            return Ok(false);
        }
    }
    reader.repo.enable(checked.workflow.id).await?;
    Ok(true)
}

/// Dispatches a run if a slot is owed one, and gives that slot. The claim is written first, so a crash can lose a run
/// but never start two.
pub async fn catch_up(
    reader: &HistoryReader<'_>,
    lookup: &Lookup,
    checked: &CheckedWorkflow,
) -> Result<Option<DateTime<Utc>>> {
    let Some(file) = checked.file.as_ref().filter(|file| file.is_guarded()) else {
        return Ok(None);
    };
    if what_is_owed(checked, lookup.issues(), reader.clock.now()).is_none() {
        return Ok(None);
    }
    let Lookup::Found(tracker, _) = lookup else {
        bail!("it needs an issue in that repository to record the slot")
    };
    check_set_up(file)?;
    let branch = reader
        .info()
        .await?
        .default_branch
        .as_deref()
        .context("GitHub named no default branch")?;
    // The issues are read afresh, since another watcher may have claimed the slot after `lookup` was made.
    let issues = tracker.list().await?;
    let Some((slot, holders)) = what_is_owed(checked, &issues, reader.clock.now()) else {
        return Ok(None);
    };
    ensure!(
        !holders.is_empty(),
        "it needs an issue in that repository to record the slot"
    );

    let claim = Claim {
        slot,
        at: reader.clock.now(),
        sent: false,
        run: None,
    };
    write(tracker, &holders, Some(&claim)).await?;
    reader.clock.sleep(CLAIM_SETTLES).await;
    let mut issues = tracker.list().await?;
    issues.retain(|issue| issue.marker.catch_up.as_ref() == Some(&claim));
    // If the first issue no longer holds this claim, another watcher has won.
    if !issues.iter().any(|issue| {
        holders
            .first()
            .is_some_and(|first| first.number == issue.number)
    }) {
        return Ok(None);
    }
    // A run for the slot may have turned up meanwhile. If the history cannot be read, the claim alone keeps the runs
    // apart.
    if reader
        .has_newer_run(checked, claim.slot)
        .await
        .unwrap_or(false)
    {
        return Ok(None);
    }
    let run = match reader.repo.dispatch(checked.workflow.id, branch).await {
        Ok(run) => run,
        // The run may have begun although the reply was lost, so the claim stays.
        Err(error) if error.kind == Kind::Unavailable => return Err(error.into()),
        Err(error) => {
            write(tracker, &holders, None).await?;
            return Err(error.into());
        }
    };
    // The claim now notes that the run was dispatched. If this write fails, the runs still find each other in the
    // workflow's run history.
    let _ = write(
        tracker,
        &holders,
        Some(&Claim {
            sent: true,
            run,
            ..claim
        }),
    )
    .await;
    Ok(Some(slot))
}

/// The slot to make up for now, and the issues to write the claim in, which are called its holders.
fn what_is_owed<'a>(
    checked: &'a CheckedWorkflow,
    issues: &'a [IncidentIssue],
    now: DateTime<Utc>,
) -> Option<(DateTime<Utc>, Vec<&'a IncidentIssue>)> {
    owed(
        &checked.history,
        checked.status,
        &Vec::from_iter(checked.issues(issues)),
        now,
    )
}

/// Fails unless the workflow can be dispatched, and its guarded jobs may read the issue that holds the claim.
fn check_set_up(file: &Workflow) -> Result<()> {
    ensure!(
        file.has_trigger("workflow_dispatch"),
        "add `workflow_dispatch:` under `on`"
    );
    let guarded = file.guards().filter(|(_, step)| step.mode() == "run");
    let blind = guarded
        .filter_map(|(job, _)| job.permissions.as_ref())
        .any(|it| it.access(Scope::Issues) == Access::None);
    ensure!(
        !blind,
        "grant the guarded job `issues: write`, so that a late run can see that its slot was made up"
    );
    Ok(())
}

/// Writes `claim` into each issue's hidden marker. With no claim, puts back what each issue held before.
async fn write(
    tracker: &IssueTracker,
    holders: &[&IncidentIssue],
    claim: Option<&Claim>,
) -> Result<()> {
    for holder in holders {
        let mut issue = (*holder).clone();
        issue.marker.catch_up = claim.cloned().or(issue.marker.catch_up);
        tracker.save(&issue, json!({})).await?;
    }
    Ok(())
}
