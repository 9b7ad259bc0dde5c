//! Works out which permissions the guard's steps need from the workflow's token, and finds jobs that lack them.
//!
//! The `doctor` command reports those jobs, and the `init` command, which adds the guard to a workflow, grants the same
//! permissions.

use itertools::Itertools;

use super::problem::Problem;
use super::problem::Severity::{Advice, Warning};
use crate::file::steps::names_workflow_token;
use crate::file::workflow::{GuardStep, Job, Workflow};
use crate::file::yaml::Place;
use crate::github::permission::Access::{Read, Write};
use crate::github::permission::Permission;
use crate::github::permission::Scope::{Actions, Contents, Issues};

pub fn opens_issues(guard: &GuardStep) -> bool {
    guard.mode() != "doctor" && guard.switch("issue") != Some(false)
}

/// Whether the guard uses the workflow's own token, which is the only one that `permissions` governs.
pub fn uses_workflow_token(guard: &GuardStep) -> bool {
    guard.input("token").is_none_or(names_workflow_token)
}

/// Whether the job's `permissions` block denies `permission`. Without a block nothing is known, so the result is false.
pub fn lacks(job: &Job, permission: Permission) -> bool {
    job.permissions
        .as_ref()
        .is_some_and(|given| !given.covers(permission))
}

/// A permission, and what it is for.
type Need = (Permission, &'static str);

/// What `guards` ask of the workflow's token, with each scope once.
pub fn guard_needs<'a>(guards: impl Iterator<Item = &'a GuardStep>) -> Vec<Need> {
    let guards = guards
        .filter(|guard| uses_workflow_token(guard))
        .collect_vec();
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

/// Whether the step may enable or start other workflows. A step in `watch` mode checks on other workflows' schedules.
/// With `keepalive` it enables those that GitHub turned off, and with `catch_up` it starts a run that was missed.
fn starts_runs(guard: &GuardStep) -> bool {
    guard.mode() == "watch"
        && ["keepalive", "catch_up"]
            .iter()
            .any(|name| guard.switch(name) == Some(true))
}

/// Finds the permissions that the job's guards need and that its file does not grant.
pub fn missing_permissions(workflow: &Workflow, job: &Job) -> Option<(Place, Problem)> {
    // A job with no block, in a workflow that only other workflows call, has its caller's permissions. This file does
    // not show those.
    if job.permissions.is_none() && workflow.triggers == ["workflow_call"] {
        return None;
    }
    let mut missing = Vec::new();
    for need in guard_needs(job.reporting_guards()) {
        // The guard only reads contents, but a job that pushes needs to write them, and the advice must not take that
        // away.
        let (permission, purpose) = match need {
            (Permission(Contents, _), _) if job.pushes => (Permission(Contents, Write), "push"),
            need => need,
        };
        if job.permissions.is_none() || lacks(job, permission) {
            missing.push(format!("`{permission}` to {purpose}"));
        }
    }
    if missing.is_empty() {
        return None;
    }
    let message = if job.permissions.is_none() {
        "The job names no permissions, and a repository's default is usually too few for the guard."
    } else if job.pushes {
        "These permissions leave out some that the job needs."
    } else {
        "These permissions leave out some that the guard needs."
    };
    let fix = how_to_grant(workflow, job, &missing.join(", "));
    let problem = Problem::new(Warning, "missing_permission", message, fix);
    Some((place_to_fix(job), problem))
}

/// The `permissions` block that holds for the job, or the job itself if there is none.
fn place_to_fix(job: &Job) -> Place {
    match &job.permissions {
        Some(given) => given.place.clone(),
        None => job.place.clone(),
    }
}

/// The fix that tells a person how to add `wanted`, given the kind of block that the job has.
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

/// Finds a job that pushes and may not write contents. A guarded job is left to `missing_permissions`, which names
/// all of its needs at once.
pub fn denied_push(workflow: &Workflow, job: &Job) -> Option<(Place, Problem)> {
    if !job.pushes || job.reporting_guards().any(uses_workflow_token) {
        return None;
    }
    let why = match &job.permissions {
        None => "it names no permissions, and a repository's default is usually read-only",
        Some(given) if given.access(Contents) < Write => "its token may not write contents",
        Some(_) => return None,
    };
    let severity = if job.permissions.is_some() {
        Warning
    } else {
        Advice
    };
    let message = format!("The job `{}` pushes, but {why}.", job.id);
    let fix = how_to_grant(workflow, job, "`contents: write`");
    Some((
        place_to_fix(job),
        Problem::new(severity, "missing_permission", message, fix),
    ))
}
