//! Finds the work that every backup or early run would do again, and that no condition on the guard's outputs can stop:
//! the steps and jobs that come before the guard, and the workflows that `workflow_run` starts afterwards.
//!
//! `init` adds no extra runs to a workflow that has such work, and `doctor` names it in one that has them already.

use guard_base::pattern::Pattern;

use super::expression::{Known, has_status_function};
use super::problem::Problem;
use super::problem::Severity::Warning;
use super::skipping::ancestors;
use super::{expression, extra_lines};
use crate::file::order::work_steps;
use crate::file::set_up::only_sets_up;
use crate::file::steps::title;
use crate::file::workflow::{Job, Workflow};
use crate::file::yaml;
use crate::file::yaml::{Place, Value};

/// Matches the characters that make a name under `workflow_run.workflows` a pattern.
static WILDCARD: Pattern = Pattern::new(r"[*?+\[]");

pub struct RepeatedWork {
    pub place: Place,
    /// What is repeated, as the subject of a sentence.
    pub subject: String,
    /// What to change, as a sentence without its full stop.
    pub fix: &'static str,
}

/// Returns a problem for each piece of repeated work, if the workflow has extra lines.
pub fn check(workflow: &Workflow, followers: &[String]) -> Vec<(Place, Problem)> {
    if extra_lines::extra_crons(workflow).is_empty() {
        return Vec::new();
    }
    let problem = |repeated: RepeatedWork| {
        let message = format!(
            "Even if a backup or early run has nothing to do, {} runs.",
            repeated.subject
        );
        let fix = format!("{}.", repeated.fix);
        (
            repeated.place,
            Problem::new(Warning, "repeated_work", message, fix),
        )
    };
    find(workflow, followers).into_iter().map(problem).collect()
}

/// `followers` are the files of the workflows that each run of this one starts.
pub fn find(workflow: &Workflow, followers: &[String]) -> Vec<RepeatedWork> {
    let mut found = Vec::new();
    for file in followers {
        found.push(RepeatedWork {
            place: Place::top("on").join("schedule"),
            subject: format!("the workflow {file}, which `workflow_run` starts,"),
            fix: "Make its jobs part of this workflow, with the guarded job in their `needs`",
        });
    }

    let guarded: Vec<&Job> = workflow
        .jobs
        .iter()
        .filter(|job| job.line_holders().next().is_some())
        .collect();
    let awaited: Vec<&str> = guarded
        .iter()
        .flat_map(|job| ancestors(workflow, job))
        .collect();
    let lines = extra_lines::extra_crons(workflow);
    for job in &workflow.jobs {
        // A job that waits for a guarded one can be stopped as a whole by a condition.
        let own_ancestors = ancestors(workflow, job);
        let follows_guard = guarded
            .iter()
            .any(|other| own_ancestors.contains(other.id.as_str()));
        let written = job.place.within(&workflow.root);
        if follows_guard || !may_run(written, &lines) {
            continue;
        }
        let mut work = work_steps(written);
        work.retain(|step| !only_sets_up(step.value) && may_run(step.value, &lines));
        let guard_starts = job.line_holders().map(|guard| guard.turn.start);
        if let Some(guard_start) = guard_starts.min() {
            for step in work.iter().filter(|step| step.turn.start < guard_start) {
                found.push(RepeatedWork {
                    place: step.place(&job.place),
                    subject: format!(
                        "the step `{}`, which comes before the guard,",
                        title(step.value)
                    ),
                    fix: "Make the job action the first step, or move this step after the guard or into its `command`",
                });
            }
        } else if awaited.contains(&job.id.as_str()) && (job.called.is_some() || !work.is_empty()) {
            found.push(RepeatedWork {
                place: job.place.clone(),
                subject: format!("the job `{}`, which the guarded job needs,", job.id),
                fix: "Move its steps into the guarded job, after the guard",
            });
        }
    }
    found
}

/// Whether the `if` of a step or job may be true in a run of one of the extra `lines`. With no lines yet, any scheduled
/// run counts.
fn may_run(holder: &Value, lines: &[String]) -> bool {
    let Some(condition) = yaml::text(&holder["if"]) else {
        return true;
    };
    let may_be_true = |line: Option<&String>| {
        let value_of = |name: &str| match name {
            "github.event_name" => Some(Known::text("schedule")),
            "github.event.schedule" => line.map(|line| Known::text(line)),
            _ => None,
        };
        expression::evaluate(&condition, &value_of).is_none_or(|known| known.is_true())
    };
    if lines.is_empty() {
        return may_be_true(None);
    }
    lines.iter().map(Some).any(may_be_true)
}

/// The files among `others` whose workflows do some work after each green, scheduled run of `workflow`. A run in which
/// the guard skips is green too. `file` is the path of `workflow`, which GitHub uses as its name if it has none.
pub fn followers<'a>(
    workflow: &Workflow,
    file: &str,
    others: impl IntoIterator<Item = (&'a str, &'a Workflow)>,
) -> Vec<String> {
    let name = workflow.name.as_deref().unwrap_or(file);
    let mut files = Vec::new();
    for (other_file, other) in others {
        let followed = &other.root["on"]["workflow_run"]["workflows"];
        let mut entries = yaml::items(followed)
            .chain([followed])
            .filter_map(yaml::text);
        let is_named = entries.any(|entry| may_name(&entry, name));
        if is_named && other.jobs.iter().any(starts_after_green_run) {
            files.push(other_file.to_owned());
        }
    }
    files
}

/// Whether an entry under `workflow_run.workflows` may stand for `name`. Of a pattern, only the part before its first
/// wildcard is compared.
fn may_name(entry: &str, name: &str) -> bool {
    let entry = entry.trim().to_lowercase();
    let name = name.trim().to_lowercase();
    match WILDCARD.position(&entry) {
        Some(wildcard) => name.starts_with(entry[..wildcard].trim_end_matches('\\')),
        None => entry == name,
    }
}

fn starts_after_green_run(job: &Job) -> bool {
    let condition = job.condition.as_deref().unwrap_or("true");
    // A job that needs others runs only if one of those does, and that one is judged itself.
    if !job.needs.is_empty() && !has_status_function(condition) {
        return false;
    }
    let value_of = |name: &str| match name {
        "github.event_name" => Some(Known::text("workflow_run")),
        "github.event.workflow_run.event" => Some(Known::text("schedule")),
        "github.event.workflow_run.conclusion" => Some(Known::text("success")),
        _ => None,
    };
    expression::evaluate(condition, &value_of).is_none_or(|known| known.is_true())
}
