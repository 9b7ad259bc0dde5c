//! The `doctor` command's checks of a workflow's extra lines: the crons that the guard's inputs `backup_crons` and
//! `early_crons` name.
//!
//! A slot is a time at which the job is meant to run. The runs of a backup line do the job only if the last slot
//! delivered nothing. Those of an early line only serve to start the next slot on time.

use anyhow::{Result, bail, ensure};

use guard_base::text::cut;

use super::problem::Problem;
use super::problem::Severity::{Error, Warning};
use super::{concurrency, repeated_work};
use crate::file::lines::CronLines;
use crate::file::workflow::{CronEntry, GuardStep, Workflow};
use crate::file::yaml;
use crate::file::yaml::Place;
use crate::schedule::cron::Cron;
use crate::schedule::slots::Timetable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum LineKind {
    Backup,
    Early,
}

impl LineKind {
    pub const ALL: [Self; 2] = [Self::Backup, Self::Early];

    /// The guard's input that names the lines of this kind.
    pub fn input(self) -> &'static str {
        match self {
            Self::Backup => "backup_crons",
            Self::Early => "early_crons",
        }
    }

    /// The flag with which `init` adds lines of this kind.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Backup => "--backups",
            Self::Early => "--on-time",
        }
    }

    pub fn is_named_in(self, workflow: &Workflow) -> bool {
        workflow
            .guards()
            .any(|(_, guard)| guard.input(self.input()).is_some())
    }

    /// The entries under `on.schedule` that are lines of this kind.
    pub fn entries(self, workflow: &Workflow) -> Vec<&CronEntry> {
        let named: Vec<CronLines> = workflow
            .guards()
            .map(|(_, guard)| self.lines_of(guard))
            .collect();
        workflow
            .schedules
            .iter()
            .filter(|entry| named.iter().any(|lines| lines.has(&entry.cron)))
            .collect()
    }

    /// The lines that one guard step names. Where an expression gives them, they are unknown, and so empty.
    fn lines_of(self, guard: &GuardStep) -> CronLines {
        match guard.input(self.input()) {
            Some(text) if !text.contains("${{") => CronLines::parse(text),
            _ => CronLines::default(),
        }
    }
}

/// The crons under `on.schedule` that are backup or early lines.
pub fn extra_crons(workflow: &Workflow) -> Vec<String> {
    let entries = LineKind::ALL.iter().flat_map(|kind| kind.entries(workflow));
    entries.map(|entry| entry.cron.clone()).collect()
}

/// The entries under `on.schedule` that are neither backup nor early lines.
pub fn slot_entries(workflow: &Workflow) -> Vec<&CronEntry> {
    let extra = extra_crons(workflow);
    workflow
        .schedules
        .iter()
        .filter(|entry| !extra.contains(&entry.cron))
        .collect()
}

/// The schedules that give the workflow's slots.
pub fn slots(workflow: &Workflow) -> Timetable {
    let entries = slot_entries(workflow).into_iter();
    Timetable(entries.filter_map(|entry| entry.schedule().ok()).collect())
}

/// Fails, with the reason, for a workflow to which lines of this kind cannot be added without harm. `followers` are the
/// files of the workflows that each of its runs starts.
pub fn ensure_harmless(workflow: &Workflow, kind: LineKind, followers: &[String]) -> Result<()> {
    ensure!(workflow.is_guarded(), "no job is guarded");
    ensure!(!kind.is_named_in(workflow), "it has some");
    ensure!(
        concurrency::cancel_in_progress(workflow).is_none(),
        "with `cancel-in-progress`, an extra run could cancel the run that is working"
    );
    ensure!(
        !depends_on_its_cron(workflow),
        "it reads `github.event.schedule`, which an extra line would change"
    );
    if let Some(repeated) = repeated_work::find(workflow, followers).first() {
        bail!(
            "{} would run in each extra run too. {}",
            repeated.subject,
            repeated.fix
        );
    }
    Ok(())
}

/// The condition that keeps a job out of the runs of one extra line.
pub fn excluding(line: &str) -> String {
    format!("github.event.schedule != '{line}'")
}

/// Whether the workflow asks which cron started it, other than to keep a job out of the extra runs.
fn depends_on_its_cron(workflow: &Workflow) -> bool {
    let mut text = yaml::strings_within(&workflow.root).join("\n");
    for line in extra_crons(workflow) {
        text = text.replace(&excluding(&line), "");
    }
    text.contains("github.event.schedule")
}

/// Finds extra lines that are not under `on.schedule`, a schedule that has only extra lines, and a
/// `cancel-in-progress` by which an extra run could cancel the run that is working.
pub fn check(workflow: &Workflow) -> Vec<(Place, Problem)> {
    let mut problems = Vec::new();
    // A reusable workflow runs on its caller's crons, so its extra lines need not be in its own file.
    if !workflow.has_trigger("workflow_call") {
        for (_, guard) in workflow.guards() {
            for kind in LineKind::ALL {
                let place = guard.place.join("with").join(kind.input());
                for line in kind.lines_of(guard).strays(workflow) {
                    problems.push((place.clone(), unknown_line(kind, line)));
                }
            }
        }
    }

    let first_line = LineKind::ALL
        .into_iter()
        .find_map(|kind| Some((kind, *kind.entries(workflow).first()?)));
    let Some((kind, entry)) = first_line else {
        return problems;
    };
    if slot_entries(workflow).is_empty() {
        let message = "Every cron is a backup line or an early line, so the job has no slot.";
        let fix = format!("Take the job's own cron out of `{}`.", kind.input());
        let problem = Problem::new(Error, "only_backups", message, fix);
        problems.push((entry.place.clone(), problem));
    }
    if let Some(place) = concurrency::cancel_in_progress(workflow) {
        let message = "A backup or early run can cancel the run that is working.";
        let fix = "Set `cancel-in-progress: false`.";
        problems.push((place, Problem::new(Warning, "backup_cancels", message, fix)));
    }
    problems
}

fn unknown_line(kind: LineKind, line: &str) -> Problem {
    let line = cut(line, 80);
    let message =
        format!("The {kind} line `{line}` is not among the workflow's crons, so it starts no run.");
    let fix = if Cron::parse(&line).is_ok() {
        format!("Add `- cron: \"{line}\"` under `on.schedule`, or copy the line that is there.")
    } else {
        format!(
            "Copy each cron from `on.schedule` to a line of its own in `{}`.",
            kind.input()
        )
    };
    let id = match kind {
        LineKind::Backup => "unknown_backup",
        LineKind::Early => "unknown_early",
    };
    Problem::new(Warning, id, message, fix)
}
