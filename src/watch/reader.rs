//! Fetches a workflow's file and run history from GitHub for the `watch` command, and has `guard_core::watch` judge
//! whether its schedule still works.
//!
//! A slot is one of the times that the workflow's cron names, and its grace is how late a run may start before the slot
//! counts as missed. A workflow may also have backup and early runs. One that found nothing to do is left out of the
//! history. The logbooks, in which the workflow's jobs note what each run did, show which those are.

use std::{cmp::Reverse, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use tokio::sync::OnceCell;

use guard_core::artifact::trust::Origin;
use guard_core::incident::filing::IncidentIssue;
use guard_core::slots::logbook::Logbook;
use guard_core::slots::released::RECORD_LABEL;
use guard_core::slots::served::{doubtful_slot, serving_runs};
use guard_core::watch::grace::{learn_grace, with_backups};
use guard_core::watch::judge::{
    LEAST_RUN_LIMIT, Trouble, WorkflowHistory, WorkflowStatus, run_limit,
};
use guard_io::clock::Clock;
use guard_workflow::file::extra_lines::{ExtraLines, SplitTimetable};
use guard_workflow::file::workflow;
use guard_workflow::file::workflow::FOLDER;
use guard_workflow::github::model::{Repository, Run, WorkflowInfo};
use guard_workflow::schedule::runs::{PastRun, RunStatus, past};

use crate::artifact::logbooks;
use crate::artifact::reader::ArtifactReader;
use crate::github::{Repo, Result};
use crate::incident::tracker::Lookup;

const SECOND_LOOK_AFTER: Duration = Duration::from_secs(1);

/// Reads the workflows of one repository.
pub struct HistoryReader<'a> {
    pub repo: &'a Repo,
    pub clock: Clock,
    /// The input `grace`. Without it, each workflow's grace is learned from its runs.
    pub grace: Option<TimeDelta>,
    /// Runs older than this may have been deleted.
    pub kept_since: DateTime<Utc>,
    /// Read only when needed, to save a call for each healthy repository.
    pub info: OnceCell<Repository>,
}

/// A scheduled workflow, with what was read about it and how it was judged.
pub struct CheckedWorkflow {
    pub workflow: WorkflowInfo,
    /// `None` if the file on the default branch is broken.
    pub file: Option<workflow::Workflow>,
    pub history: WorkflowHistory,
    pub grace: TimeDelta,
    pub status: WorkflowStatus,
    pub lines: SplitTimetable,
    /// Who GitHub ran the schedule as.
    pub actor: Option<String>,
}

impl CheckedWorkflow {
    /// Those of `issues` that are about this workflow, from `run` or from `watch`.
    pub fn issues<'a>(
        &'a self,
        issues: &'a [IncidentIssue],
    ) -> impl Iterator<Item = &'a IncidentIssue> {
        issues.iter().filter(|issue| {
            issue
                .marker
                .is_about(Some(&self.workflow.path), Some(&self.workflow.name))
        })
    }
}

impl HistoryReader<'_> {
    pub async fn info(&self) -> Result<&Repository> {
        self.info.get_or_try_init(|| self.repo.info()).await
    }

    /// Reads and judges one workflow. `None` for one that has no file or no schedule, that a person turned off, or that
    /// misses its slots because the repository is archived. `lookup` holds the repository's incident issues.
    pub async fn check(
        &self,
        workflow: WorkflowInfo,
        lookup: &Lookup,
    ) -> Result<Option<CheckedWorkflow>> {
        let is_meant_to_run = matches!(&*workflow.state, "active" | "disabled_inactivity");
        if !workflow.path.starts_with(FOLDER) || !is_meant_to_run {
            return Ok(None);
        }
        let Some(text) = self.repo.file(&workflow.path, None).await? else {
            return Ok(None);
        };
        let file = workflow::Workflow::parse(&text).ok();
        if file.as_ref().is_some_and(|file| file.schedules.is_empty()) {
            return Ok(None);
        }
        let (runs, known_since) = self.history(&workflow).await?;
        let mut split = file.as_ref().map(split_of).unwrap_or_default();
        if split.real.0.is_empty() {
            // A broken file stops its schedule silently, so the version that last ran says which runs to expect.
            let Some(earlier) = self.timetable_of_last_run(&workflow, &runs).await? else {
                return Ok(None);
            };
            split = earlier;
        }
        let mut logbooks = Vec::new();
        let mut are_logbooks_read = true;
        let is_guarded = file.as_ref().is_some_and(workflow::Workflow::is_guarded);
        let is_in_doubt = is_guarded && doubtful_slot(&past(&runs), &split).is_some();
        if split.has_extra_runs() || is_in_doubt {
            match self.logbooks(&workflow, &split, &runs).await {
                Ok(read) => logbooks = read,
                Err(_) => are_logbooks_read = false,
            }
            if logbooks.is_empty() {
                logbooks = released_logbooks(&workflow, lookup).await;
            }
        }
        let logbooks = logbooks.iter().collect_vec();
        let serving = |runs: &[Run]| serving_runs(&past(runs), &logbooks);
        let now = self.clock.now();
        let changed = workflow
            .updated_at
            .max(workflow.created_at)
            .filter(|at| *at <= now);
        // No run is expected for a slot from before the workflow was last changed or enabled, or from before the known
        // history.
        let owed_after = changed.map_or(known_since, |at| at.max(known_since));
        let mut history = WorkflowHistory {
            timetable: split.real.clone(),
            runs: serving(&runs),
            disabled: workflow.state != "active",
            owed_after,
            run_limit: file.as_ref().map_or(LEAST_RUN_LIMIT, run_limit),
        };
        let grace = self
            .grace
            .unwrap_or_else(|| with_backups(learn_grace(&history), &split, now));
        let mut status = history.judge(grace, now);
        if is_missed(status) {
            let is_archived = self
                .info()
                .await
                .is_ok_and(|repository| repository.archived);
            if is_archived {
                return Ok(None);
            }
            self.look_again(&workflow, runs.clone(), grace, serving, &mut history)
                .await?;
            status = history.judge(grace, now);
        }
        // Without the logbooks, a green run may be one that did nothing.
        if status == WorkflowStatus::Healthy && !are_logbooks_read {
            status = WorkflowStatus::Unproven;
        }
        let actor = runs
            .into_iter()
            .find(Run::is_scheduled)
            .and_then(|run| run.actor)
            .map(|user| user.login);
        Ok(Some(CheckedWorkflow {
            workflow,
            file,
            history,
            grace,
            status,
            lines: split,
            actor,
        }))
    }

    /// The logbooks that the workflow's jobs have left in artifacts. They are read after `runs`, so that they cover
    /// each of those that is over.
    pub async fn logbooks(
        &self,
        workflow: &WorkflowInfo,
        lines: &SplitTimetable,
        runs: &[Run],
    ) -> anyhow::Result<Vec<Logbook>> {
        let branch = self.info().await?.default_branch.clone();
        let reader = ArtifactReader {
            repo: self.repo,
            origin: Origin {
                workflow_path: workflow.path.clone(),
                branch: branch.unwrap_or_default(),
            },
            runs,
        };
        logbooks::read(&reader, lines, self.clock.now()).await
    }

    /// The runs, newest first, back to the last scheduled one that finished and was not cancelled, since cancelled runs
    /// can hide one that is still waiting. Also gives the time since which that list has no gaps.
    async fn history(&self, workflow: &WorkflowInfo) -> Result<(Vec<Run>, DateTime<Utc>)> {
        let id = workflow.id.to_string();
        let is_far_enough_back = |run: &Run| {
            let status = RunStatus::of(run.status.as_deref(), run.conclusion.as_deref());
            let has_run_to_end = status.is_over() && status != RunStatus::Cancelled;
            (run.is_scheduled() && has_run_to_end) || run.created_at < self.kept_since
        };
        let history = self
            .repo
            .runs_until(&id, |runs| runs.iter().any(is_far_enough_back))
            .await?;
        let mut runs = history.runs;
        let oldest = match runs.last() {
            Some(run) if !history.complete => run.created_at,
            _ => return Ok((runs, self.kept_since)),
        };
        // Other events' runs have filled the pages that were read, so older scheduled runs are searched for.
        let scheduled = self.repo.indexed_scheduled_runs(&id).await?;
        runs.extend(scheduled.into_iter().filter(|run| run.created_at < oldest));
        Ok((runs, oldest))
    }

    /// Corrects `history` before a missed slot is believed: GitHub's list may have been stale, or the cron may have
    /// changed since the last run. `serving` drops the extra runs that found nothing to do.
    async fn look_again(
        &self,
        workflow: &WorkflowInfo,
        seen: Vec<Run>,
        grace: TimeDelta,
        serving: impl Fn(&[Run]) -> Vec<PastRun>,
        history: &mut WorkflowHistory,
    ) -> Result<()> {
        self.clock.sleep(SECOND_LOOK_AFTER).await;
        let (runs, _) = self.history(workflow).await?;
        let runs = runs.into_iter().chain(seen).unique_by(|run| run.id);
        let runs = runs
            .sorted_by_key(|run| Reverse((run.created_at, run.id)))
            .collect_vec();
        history.runs = serving(&runs);
        if !is_missed(history.judge(grace, self.clock.now())) {
            return Ok(());
        }
        let Some(last_start) = history.scheduled().next().map(|run| run.created_at) else {
            return Ok(());
        };
        let Some(earlier) = self.timetable_of_last_run(workflow, &runs).await? else {
            return Ok(());
        };
        if earlier.real == history.timetable {
            return Ok(());
        }
        let Some(old_slot) = earlier.real.next(last_start) else {
            return Ok(());
        };
        // The cron has changed, and slots from before the change are not owed. It changed no later than the last push,
        // and no later than the old cron's next run was due, since that run never came.
        let old_deadline = old_slot + grace;
        let pushed_at = self.info.get().and_then(|repository| repository.pushed_at);
        let changed_by = pushed_at.map_or(old_deadline, |pushed_at| pushed_at.min(old_deadline));
        history.owed_after = history.owed_after.max(changed_by);
        Ok(())
    }

    /// The schedule in the workflow's file as it was at the commit of the last scheduled run.
    async fn timetable_of_last_run(
        &self,
        workflow: &WorkflowInfo,
        runs: &[Run],
    ) -> Result<Option<SplitTimetable>> {
        let last = runs.iter().find(|run| run.is_scheduled());
        let Some(commit) = last.and_then(|run| run.head_sha.as_deref()) else {
            return Ok(None);
        };
        let text = self.repo.file(&workflow.path, Some(commit)).await?;
        let file = text.and_then(|text| workflow::Workflow::parse(&text).ok());
        Ok(file
            .as_ref()
            .map(split_of)
            .filter(|split| !split.real.0.is_empty()))
    }
}

/// The file's schedule, with its real, backup and early lines apart.
fn split_of(file: &workflow::Workflow) -> SplitTimetable {
    ExtraLines::named_in(file).split(file, None)
}

/// The logbooks that an earlier release has kept in issues, which serve until the workflow has left an artifact.
async fn released_logbooks(workflow: &WorkflowInfo, lookup: &Lookup) -> Vec<Logbook> {
    let Lookup::Found(tracker, _) = lookup else {
        return Vec::new();
    };
    let mut issues = tracker.labelled(RECORD_LABEL).await.unwrap_or_default();
    issues.retain(|issue| {
        issue
            .marker
            .is_about(Some(&workflow.path), Some(&workflow.name))
    });
    issues.into_iter().map(|issue| issue.marker.runs).collect()
}

fn is_missed(status: WorkflowStatus) -> bool {
    matches!(status, WorkflowStatus::Trouble(Trouble::Missed { .. }))
}
