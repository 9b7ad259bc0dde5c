//! The `doctor` command's checks of the backup lines that a workflow names in the guard's `backup_crons` input.
//!
//! A slot is a time at which the job is meant to run. A backup line is a further cron under `on.schedule`, whose runs
//! do the job only if the last slot delivered nothing.

use guard_base::text::cut;

use super::problem::Problem;
use super::problem::Severity::{Error, Warning};
use crate::file::lines::BackupLines;
use crate::file::workflow::{CronEntry, GuardStep, Workflow};
use crate::file::yaml;
use crate::file::yaml::Place;
use crate::schedule::cron::Cron;

pub const INPUT: &str = "backup_crons";

/// The entries under `on.schedule` that are backup lines.
pub fn backup_entries(workflow: &Workflow) -> Vec<&CronEntry> {
    let lines = BackupLines::named_in(workflow);
    workflow
        .schedules
        .iter()
        .filter(|entry| lines.has(&entry.cron))
        .collect()
}

/// The entries under `on.schedule` that are not backup lines.
pub fn slot_entries(workflow: &Workflow) -> Vec<&CronEntry> {
    let backups = backup_entries(workflow);
    workflow
        .schedules
        .iter()
        .filter(|entry| backups.iter().all(|backup| backup.place != entry.place))
        .collect()
}

/// Finds backup lines that are not under `on.schedule`, a schedule that has only backup lines, and a
/// `cancel-in-progress` by which a backup run could cancel the run that it is meant to back up.
pub fn check(workflow: &Workflow) -> Vec<(Place, Problem)> {
    let mut problems = Vec::new();
    // A reusable workflow runs on its caller's crons, so its backup lines need not be in its own file.
    if !workflow.has_trigger("workflow_call") {
        for (_, guard) in workflow.guards() {
            for line in lines_of(guard).strays(workflow) {
                problems.push((guard.place.join("with").join(INPUT), unknown_backup(line)));
            }
        }
    }

    let backups = backup_entries(workflow);
    let Some(first_backup) = backups.first() else {
        return problems;
    };
    if slot_entries(workflow).is_empty() {
        let message = "Every cron is a backup line, so there is no slot to make up.";
        let fix = format!("Take the job's own cron out of `{INPUT}`.");
        let problem = Problem::new(Error, "only_backups", message, fix);
        problems.push((first_backup.place.clone(), problem));
    }
    if let Some(place) = cancel_in_progress(workflow) {
        let message = "A backup run can cancel a late run that is still working.";
        let fix = "Set `cancel-in-progress: false`.";
        problems.push((place, Problem::new(Warning, "backup_cancels", message, fix)));
    }
    problems
}

/// The lines that one guard step names. Where an expression gives them, they are unknown, and so empty.
fn lines_of(guard: &GuardStep) -> BackupLines {
    match guard.input(INPUT) {
        Some(text) if !text.contains("${{") => BackupLines::parse(text),
        _ => BackupLines::default(),
    }
}

fn unknown_backup(line: &str) -> Problem {
    let line = cut(line, 80);
    let message =
        format!("The backup line `{line}` is not among the workflow's crons, so it starts no run.");
    let fix = if Cron::parse(&line).is_ok() {
        format!("Add `- cron: \"{line}\"` under `on.schedule`, or copy the line that is there.")
    } else {
        format!("Copy each cron from `on.schedule` to a line of its own in `{INPUT}`.")
    };
    Problem::new(Warning, "unknown_backup", message, fix)
}

/// Where a guarded job, or else the whole workflow, has `cancel-in-progress: true`.
pub fn cancel_in_progress(workflow: &Workflow) -> Option<Place> {
    let guarded_jobs = workflow
        .jobs
        .iter()
        .filter(|job| !job.guards.is_empty())
        .map(|job| job.place.clone());
    guarded_jobs
        .chain([Place::default()])
        .map(|holder| holder.join("concurrency").join("cancel-in-progress"))
        .find(|place| yaml::text(place.within(&workflow.root)).as_deref() == Some("true"))
}
