//! Audits schedules against quota resets, and checks how the guard is set up.

use chrono::{DateTime, Utc};

use super::placement::{ScheduleRow, ValidCron};
use super::problem::{Problem, Severity};
use super::setup::RepositoryTraits;
use super::{backup_lines, crons, job_action, placement, setup, skipping};
use crate::schedule::drift::usual::UsualDrift;
use crate::schedule::workflow::Workflow;
use crate::schedule::yaml::Unreadable;

/// For one file, and twice as many errors. Each finding's line costs a reading of the file.
const FINDING_LIMIT: usize = 200;

/// A workflow file, and what GitHub says of it.
pub struct WorkflowFile {
    pub file: String,
    pub workflow: Result<Workflow, Unreadable>,
    /// Such as `disabled_inactivity`.
    pub state: Option<String>,
}

pub struct Audit {
    pub at: DateTime<Utc>,
    pub drift: UsualDrift,
    pub files: usize,
    pub schedules: Vec<ScheduleRow>,
    /// For each guarded workflow that has no backup lines and could: its file, and the lines.
    pub backups: Vec<(String, Vec<String>)>,
    /// The gravest first.
    pub findings: Vec<Problem>,
}

impl Audit {
    pub fn of(
        workflows: &[WorkflowFile],
        repository: RepositoryTraits,
        drift: UsualDrift,
        at: DateTime<Utc>,
    ) -> Self {
        let mut findings = Vec::new();
        let (mut listed, mut backups) = (Vec::new(), Vec::new());
        for file in workflows {
            match &file.workflow {
                Err(error) => findings.push(unreadable(&file.file, error)),
                Ok(workflow) => {
                    let mut problems =
                        setup::check(workflow, file.state.as_deref(), repository, at);
                    for entry in &workflow.schedules {
                        problems.extend(crons::check(entry, workflow, at));
                    }
                    problems.extend(job_action::check(workflow));
                    problems.extend(backup_lines::check(workflow));
                    problems.extend(skipping::check(workflow));
                    backups.extend(
                        backup_lines::propose(workflow, at)
                            .ok()
                            .map(|lines| (file.file.clone(), lines)),
                    );
                    problems.sort_by_key(|(_, problem)| problem.severity);
                    let errors = problems
                        .iter()
                        .filter(|(_, problem)| problem.severity == Severity::Error)
                        .count();
                    let shown = problems
                        .into_iter()
                        .take(errors.min(2 * FINDING_LIMIT) + FINDING_LIMIT);
                    findings.extend(
                        shown.map(|(place, problem)| problem.at(&file.file, workflow.line(&place))),
                    );
                    let slots = backup_lines::slot_entries(workflow).into_iter();
                    listed.extend(
                        slots.filter_map(|entry| ValidCron::of(&file.file, workflow, entry)),
                    );
                }
            }
        }
        let (schedules, misplaced) = placement::check(&listed, drift.allowance, at);
        findings.extend(misplaced);
        findings.sort_by(|a, b| (a.severity, &a.file, a.line).cmp(&(b.severity, &b.file, b.line)));
        Self {
            at,
            drift,
            files: workflows.len(),
            schedules,
            backups,
            findings,
        }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }
}

fn unreadable(file: &str, error: &Unreadable) -> Problem {
    let problem = match &error.bare_cron {
        Some(cron) => {
            let message = format!("YAML cannot read the cron `{cron}` without quotes.");
            Problem::new(
                Severity::Error,
                "invalid_cron",
                message,
                "Put it in quotes.",
            )
            .or_write(crons::repair(cron))
        }
        None => {
            let fix =
                "Check the path, and that the file is a workflow in valid YAML, saved as UTF-8.";
            Problem::new(
                Severity::Error,
                "unreadable_workflow",
                format!("The file could not be read: {error}."),
                fix,
            )
        }
    };
    problem.at(file, error.line)
}
