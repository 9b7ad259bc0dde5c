//! Permissions, channels, triggers and the 60-day cut-off.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;

use guard_base::text::counted;

use super::problem::Problem;
use super::problem::Severity::{Advice, Error, Warning};
use crate::github::permission::Access::{Read, Write};
use crate::github::permission::Permission;
use crate::github::permission::Scope::{Actions, Contents, Issues};
use crate::schedule::steps::names_own_token;
use crate::schedule::workflow::{GuardStep, Job, Workflow};
use crate::schedule::yaml::Place;

const QUIET_LIMIT: TimeDelta = TimeDelta::days(60);
/// Long enough for a monthly `doctor` run to see the cut-off coming.
const NOTICE: TimeDelta = TimeDelta::days(31);

/// What GitHub says of the repository. The default knows nothing.
#[derive(Clone, Copy, Default)]
pub struct RepositoryTraits {
    pub issues_off: bool,
    /// The last push, if the repository is public: only those lose their schedules.
    pub public_push: Option<DateTime<Utc>>,
}

pub fn check(
    workflow: &Workflow,
    state: Option<&str>,
    repository: RepositoryTraits,
    at: DateTime<Utc>,
) -> Vec<(Place, Problem)> {
    let mut problems = Vec::new();
    for job in &workflow.jobs {
        problems.extend(missing_permissions(workflow, job));
        for guard in job.own_guards() {
            problems.extend(
                missing_channel(job, guard, repository)
                    .map(|problem| (guard.place.clone(), problem)),
            );
        }
    }
    problems.dedup();
    if !workflow.schedules.is_empty() {
        let schedule = Place::top("on").join("schedule");
        problems.extend(cut_off(state, repository, at).map(|problem| (schedule, problem)));
        problems.extend(
            [
                missing_dispatch(workflow),
                unguarded(workflow),
                parallel_jobs(workflow),
            ]
            .into_iter()
            .flatten(),
        );
        problems.extend(
            workflow
                .jobs
                .iter()
                .filter_map(|job| denied_push(workflow, job)),
        );
    }
    problems
}

fn opens_issues(guard: &GuardStep) -> bool {
    guard.mode() != "doctor" && guard.switch("issue") != Some(false)
}

/// `permissions` governs only the workflow's own token.
fn has_own_token(guard: &GuardStep) -> bool {
    guard.input("token").is_none_or(names_own_token)
}

fn lacks(job: &Job, permission: Permission) -> bool {
    job.permissions
        .as_ref()
        .is_some_and(|given| !given.covers(permission))
}

/// A permission, and what it is for.
type Need = (Permission, &'static str);

/// What `guards` ask of the workflow's token, with each scope once.
pub fn guard_needs<'a>(guards: impl Iterator<Item = &'a GuardStep>) -> Vec<Need> {
    let guards = guards.filter(|guard| has_own_token(guard)).collect_vec();
    if guards.is_empty() {
        return Vec::new();
    }
    let mut needs = vec![(Permission(Contents, Read), "read workflow files")];
    if guards.iter().any(|guard| starts_runs(guard)) {
        needs.push((Permission(Actions, Write), "enable and start workflows"));
    } else if guards.iter().any(|guard| guard.whole_job) {
        needs.push((
            Permission(Actions, Read),
            "read the run history and name a failed step",
        ));
    } else {
        needs.push((Permission(Actions, Read), "read the run history"));
    }
    if guards.iter().any(|guard| opens_issues(guard)) {
        needs.push((Permission(Issues, Write), "open the incident issue"));
    }
    needs
}

fn starts_runs(guard: &GuardStep) -> bool {
    guard.mode() == "watch"
        && ["keepalive", "catch_up"]
            .iter()
            .any(|name| guard.switch(name) == Some(true))
}

fn missing_permissions(workflow: &Workflow, job: &Job) -> Option<(Place, Problem)> {
    // Such a job has its caller's permissions, which this file does not show.
    if job.permissions.is_none() && workflow.triggers == ["workflow_call"] {
        return None;
    }
    let needs = guard_needs(job.own_guards())
        .into_iter()
        .map(|need| match need {
            (Permission(Contents, _), _) if job.pushes => (Permission(Contents, Write), "push"),
            need => need,
        });
    let missing = needs.filter(|(needed, _)| job.permissions.is_none() || lacks(job, *needed));
    let missing = missing
        .map(|(needed, purpose)| format!("`{needed}` to {purpose}"))
        .join(", ");
    if missing.is_empty() {
        return None;
    }
    let (place, message) = match &job.permissions {
        Some(permissions) if job.pushes => (
            &permissions.place,
            "These permissions leave out some that the job needs.",
        ),
        Some(permissions) => (
            &permissions.place,
            "These permissions leave out some that the guard needs.",
        ),
        None => (
            &job.place,
            "The job names no permissions, and a repository's default is usually too few for the guard.",
        ),
    };
    let fix = how_to_grant(workflow, job, &missing);
    Some((
        place.clone(),
        Problem::new(Warning, "missing_permission", message, fix),
    ))
}

fn how_to_grant(workflow: &Workflow, job: &Job, wanted: &str) -> String {
    let mut fix = match &job.permissions {
        None => {
            format!(
                "Add `permissions` with {wanted}. List all that the job writes, as a block drops the defaults."
            )
        }
        Some(given) if given.place.within(&workflow.root).as_str() == Some("read-all") => {
            format!("In place of `read-all`, list all that the job reads, and {wanted}.")
        }
        Some(_) => format!("Under `permissions`, set {wanted}."),
    };
    if workflow.has_trigger("workflow_call") {
        fix.push_str(" First check that each caller has as much, or its call cannot start.");
    }
    fix
}

/// A guarded job hears of this among the guard's own needs.
fn denied_push(workflow: &Workflow, job: &Job) -> Option<(Place, Problem)> {
    if !job.pushes || job.own_guards().any(has_own_token) {
        return None;
    }
    let (place, severity, why) = match &job.permissions {
        None => (
            &job.place,
            Advice,
            "it names no permissions, and a repository's default is usually read-only",
        ),
        Some(given) if given.access(Contents) < Write => {
            (&given.place, Warning, "its token may not write contents")
        }
        Some(_) => return None,
    };
    let message = format!("The job `{}` pushes, but {why}.", job.id);
    let fix = how_to_grant(workflow, job, "`contents: write`");
    Some((
        place.clone(),
        Problem::new(severity, "missing_permission", message, fix),
    ))
}

fn missing_channel(job: &Job, guard: &GuardStep, repository: RepositoryTraits) -> Option<Problem> {
    if guard.mode() == "doctor" || guard.input("notify").or(guard.input("heartbeat")).is_some() {
        return None;
    }
    let cause = match opens_issues(guard) {
        false => "`issue` is false",
        true if repository.issues_off => "the repository has Issues turned off",
        true if has_own_token(guard) && lacks(job, Permission(Issues, Write)) => {
            "the token cannot write issues"
        }
        true => return None,
    };
    let message =
        format!("The guard can tell nobody of trouble: `notify` is not set, and {cause}.");
    let fix = "Set `notify` to a chat webhook kept in a secret, or let the guard open issues.";
    Some(Problem::new(Warning, "missing_channel", message, fix))
}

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
        Some("disabled_manually") => return None,
        _ => {}
    }
    let pushed = repository.public_push?;
    let end = Some(pushed + QUIET_LIMIT).filter(|end| *end - at <= NOTICE)?;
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
    let message = "Nobody can start this workflow by hand after a missed or failed run.";
    let problem = Problem::new(
        Advice,
        "missing_dispatch",
        message,
        "Add `workflow_dispatch:` under `on`.",
    );
    (!workflow.has_trigger("workflow_dispatch")).then(|| (Place::top("on"), problem))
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

/// Two model jobs that wait for the same jobs, under the same condition, and call the same providers.
fn parallel_jobs(workflow: &Workflow) -> Option<(Place, Problem)> {
    let mut seen = BTreeMap::new();
    let mut jobs = workflow.jobs.iter().filter(|job| job.calls_model);
    let (first, second) = jobs.find_map(|job| {
        Some((
            seen.insert((&job.needs, &job.condition, &job.providers), job)?,
            job,
        ))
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
