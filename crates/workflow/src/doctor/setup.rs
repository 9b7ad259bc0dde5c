//! The `doctor` command's checks of how a workflow is set up: its permissions, its triggers, whether its model jobs are
//! guarded, whether the guard has a channel by which to tell a person, and whether GitHub is about to turn the schedule
//! off.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};

use guard_base::text::counted;

use super::permissions::{
    denied_push, lacks, missing_permissions, opens_issues, uses_workflow_token,
};
use super::problem::Problem;
use super::problem::Severity::{Advice, Error, Warning};
use crate::file::workflow::{GuardStep, Job, Workflow};
use crate::file::yaml::Place;
use crate::github::permission::Access::Write;
use crate::github::permission::Permission;
use crate::github::permission::Scope::Issues;

/// GitHub turns a public repository's schedules off after this long without activity.
const QUIET_LIMIT: TimeDelta = TimeDelta::days(60);
/// The warning starts this long before `QUIET_LIMIT` is reached, so that a monthly `doctor` run sees it.
const NOTICE: TimeDelta = TimeDelta::days(31);

/// What GitHub says of the repository. The default value is for when GitHub could not be asked.
#[derive(Clone, Copy, Default)]
pub struct RepositoryTraits {
    pub issues_off: bool,
    /// The time of the last push, if the repository is public. GitHub does not turn off a private repository's
    /// schedules for inactivity.
    pub public_push: Option<DateTime<Utc>>,
}

/// `state` is the workflow's state at GitHub, such as `disabled_inactivity`, if that is known.
pub fn check(
    workflow: &Workflow,
    state: Option<&str>,
    repository: RepositoryTraits,
    at: DateTime<Utc>,
) -> Vec<(Place, Problem)> {
    let mut problems = Vec::new();
    for job in &workflow.jobs {
        problems.extend(missing_permissions(workflow, job));
        for guard in job.reporting_guards() {
            if let Some(problem) = missing_channel(job, guard, repository) {
                problems.push((guard.place.clone(), problem));
            }
        }
    }
    // Jobs that share the workflow's `permissions` block give the same finding.
    problems.dedup();
    if workflow.schedules.is_empty() {
        return problems;
    }
    if let Some(problem) = cut_off(state, repository, at) {
        problems.push((Place::top("on").join("schedule"), problem));
    }
    problems.extend(missing_dispatch(workflow));
    problems.extend(unguarded(workflow));
    problems.extend(parallel_jobs(workflow));
    for job in &workflow.jobs {
        problems.extend(denied_push(workflow, job));
    }
    problems
}

/// Finds a guard that cannot open an issue and has no other way to tell a person: neither `notify`, for messages, nor
/// `heartbeat`, a URL at an outside monitor that the guard pings.
fn missing_channel(job: &Job, guard: &GuardStep, repository: RepositoryTraits) -> Option<Problem> {
    let has_channel = guard.input("notify").is_some() || guard.input("heartbeat").is_some();
    if guard.mode() == "doctor" || has_channel {
        return None;
    }
    let cause = if !opens_issues(guard) {
        "`issue` is false"
    } else if repository.issues_off {
        "the repository has Issues turned off"
    } else if uses_workflow_token(guard) && lacks(job, Permission(Issues, Write)) {
        "the token cannot write issues"
    } else {
        return None;
    };
    let message =
        format!("The guard can tell nobody of trouble: `notify` is not set, and {cause}.");
    let fix = "Set `notify` to a chat webhook kept in a secret, or let the guard open issues.";
    Some(Problem::new(Warning, "missing_channel", message, fix))
}

/// Finds a schedule that GitHub has turned off, or soon will.
fn cut_off(
    state: Option<&str>,
    repository: RepositoryTraits,
    at: DateTime<Utc>,
) -> Option<Problem> {
    let enable = "Enable the workflow on the repository's Actions tab.";
    match state {
        Some("disabled_inactivity") => {
            let message = "GitHub turned this schedule off after 60 days without activity.";
            return Some(Problem::new(Error, "disabled", message, enable));
        }
        Some("disabled_fork") => {
            return Some(Problem::new(
                Warning,
                "disabled",
                "GitHub keeps schedules off in a new fork.",
                enable,
            ));
        }
        // A person turned the workflow off on purpose.
        Some("disabled_manually") => return None,
        _ => {}
    }
    let pushed = repository.public_push?;
    let end = pushed + QUIET_LIMIT;
    if end - at > NOTICE {
        return None;
    }
    let when = if end > at {
        format!("on {}", end.date_naive())
    } else {
        "at any time".to_owned()
    };
    let message = format!(
        "The last push was {} ago. GitHub turns a public repository's schedules off after 60 quiet days, so this one \
         can stop {when}.",
        counted((at - pushed).num_days(), "day")
    );
    Some(Problem::new(
        Warning,
        "inactivity_cutoff",
        message,
        "Push a commit, or run `watch` with `keepalive: true`.",
    ))
}

fn missing_dispatch(workflow: &Workflow) -> Option<(Place, Problem)> {
    if workflow.has_trigger("workflow_dispatch") {
        return None;
    }
    let message = "Nobody can start this workflow by hand after a missed or failed run.";
    let problem = Problem::new(
        Advice,
        "missing_dispatch",
        message,
        "Add `workflow_dispatch:` under `on`.",
    );
    Some((Place::top("on"), problem))
}

fn unguarded(workflow: &Workflow) -> Option<(Place, Problem)> {
    let job = workflow
        .jobs
        .iter()
        .find(|job| job.calls_model && job.guards.is_empty())?;
    let message = format!(
        "The job `{}` seems to call a model without the guard, so spent quota can go unnoticed.",
        job.id
    );
    let fix = match &job.called {
        None => {
            "Run `quota-guard init`, which adds the job action as the job's first step.".to_owned()
        }
        Some(called) => {
            format!("Guard the job that calls the model in `{called}`, if it is not yet.")
        }
    };
    Some((
        job.place.clone(),
        Problem::new(Advice, "unguarded_job", message, fix),
    ))
}

/// Finds two model jobs that start together: they wait for the same jobs, under the same condition, and call the
/// same providers.
fn parallel_jobs(workflow: &Workflow) -> Option<(Place, Problem)> {
    let mut seen = BTreeMap::new();
    let mut jobs = workflow.jobs.iter().filter(|job| job.calls_model);
    let (first, second) = jobs.find_map(|job| {
        let earlier = seen.insert((&job.needs, &job.condition, &job.providers), job)?;
        Some((earlier, job))
    })?;
    let message = format!(
        "The model jobs `{}` and `{}` start together and share the per-minute quota.",
        first.id, second.id
    );
    let fix = format!("Add `{}` to the `needs` of `{}`.", first.id, second.id);
    Some((
        second.place.clone(),
        Problem::new(Warning, "start_together", message, fix),
    ))
}
