//! The part of `init` that gives guarded jobs the permissions that the guard needs. It takes none away.
//!
//! A guard is a step that uses one of our actions. It needs permissions to read past runs and to open an issue.
//!
//! A `permissions` block denies whatever it leaves out, and the workflow file does not show all that a job's programs
//! write on GitHub. So a job that has no block gets one only when a person says what it writes.

use anyhow::Result;
use itertools::Itertools;

use super::draft::{Spot, WorkflowDraft};
use super::layout::{inline, map};
use super::note::InitNote;
use super::question::AskPerson;
use super::scopes;
use super::scopes::Grants;
use crate::doctor::permissions::guard_needs;
use crate::file::workflow::{Job, Permissions, Workflow};
use crate::file::yaml::Value;
use crate::github::permission::{Access, Permission, Scope};

/// What the job action, which guards a whole job, needs with the inputs that `init` gives it.
const USUAL_NEEDS: [Permission; 3] = [
    Permission(Scope::Contents, Access::Read),
    Permission(Scope::Actions, Access::Read),
    Permission(Scope::Issues, Access::Write),
];

/// Gives the job what its guards lack, where that is safe. Returns a note on what was done or is left to do.
pub fn grant(draft: &mut WorkflowDraft, job: &Job, ask: AskPerson) -> Result<Option<InitNote>> {
    let guards = job.reporting_guards().filter(|guard| guard.mode() == "run");
    let missing = missing(job, guard_needs(guards).into_iter().map(|(need, _)| need));
    if missing.is_empty() {
        return Ok(None);
    }
    if draft.workflow.has_trigger("workflow_call") {
        return Ok(Some(
            advice_for_called(&draft.workflow, job, &missing).into(),
        ));
    }
    let note = match &job.permissions {
        Some(given) => extend(draft, job, given, &missing)?.into(),
        None => match ask(&job.id) {
            Some(job_needs) => add_block(draft, job, job_needs, &missing)?.into(),
            None => offer_block(draft, job, &missing)?,
        },
    };
    Ok(Some(note))
}

/// Says which permissions a job lacks for a guard in the reusable workflow that it calls. `None` if it lacks none.
pub fn advice_for_caller(job: &Job) -> Option<String> {
    let missing = missing(job, USUAL_NEEDS);
    if missing.is_empty() {
        return None;
    }
    let wanted = listed(&missing);
    Some(match job.permissions {
        Some(_) => format!("For a guard there, `{}` also needs {wanted}.", job.id),
        None => {
            format!(
                "For a guard there, give `{}` `permissions` with {wanted}, and with all that it writes.",
                job.id
            )
        }
    })
}

/// Those of `needs` that the job's block does not grant. Without a block, that is all of them.
fn missing(job: &Job, needs: impl IntoIterator<Item = Permission>) -> Vec<Permission> {
    needs
        .into_iter()
        .filter(|need| {
            job.permissions
                .as_ref()
                .is_none_or(|given| !given.covers(*need))
        })
        .collect()
}

/// Says why a reusable workflow's permissions were left alone, and what the person can do.
fn advice_for_called(workflow: &Workflow, job: &Job, missing: &[Permission]) -> String {
    let wanted = listed(missing);
    let advice = if job.permissions.is_some() {
        format!("Once each caller has {wanted}, set the same here.")
    } else if workflow.schedules.is_empty() {
        format!("Check that each caller has {wanted}.")
    } else {
        format!(
            "Once each caller has {wanted}, add a block here with the same, and with all that the job writes."
        )
    };
    format!(
        "The permissions of `{}` are unchanged, since a called workflow cannot start if it asks for more than its \
         caller has. {advice}",
        job.id
    )
}

/// Adds `missing` for a job whose permissions come from the block `given`, which is the job's or the workflow's.
/// Returns a sentence that says what was raised.
fn extend(
    draft: &mut WorkflowDraft,
    job: &Job,
    given: &Permissions,
    missing: &[Permission],
) -> Result<String> {
    let before = draft.workflow.clone();
    let reads_all = draft.value(&given.place).as_str() == Some("read-all");
    let mut unguarded = before.jobs.iter().filter(|other| other.guards.is_empty());
    let is_shared = unguarded.any(|other| {
        other
            .permissions
            .as_ref()
            .is_some_and(|theirs| theirs.place == given.place)
    });
    let how = if reads_all {
        set_block(draft, job, scopes::read_all(), missing)?;
        " `read-all` cannot be extended, so the job now lists each scope that it stands for."
    } else if is_shared {
        set_block(draft, job, given.scopes.clone(), missing)?;
        " The job has its own copy of the workflow's block, so that no unguarded job gains anything."
    } else {
        for Permission(scope, access) in missing {
            draft.set(
                &given.place,
                &scope.to_string(),
                access.to_string().into(),
                Spot::End,
            )?;
        }
        ""
    };
    // Several jobs can share one block, as the workflow's own or through an anchor.
    let raised_jobs = before
        .jobs
        .iter()
        .zip(&draft.workflow.jobs)
        .filter(|(old, new)| old.permissions != new.permissions);
    let names = raised_jobs
        .map(|(old, _)| format!("`{}`", old.id))
        .join(", ");
    let raised = |Permission(scope, access): &Permission| {
        format!("`{scope}` from {} to {access}", given.access(*scope))
    };
    Ok(format!(
        "Raised the permissions of {names}: {}.{how}",
        missing.iter().map(raised).join(", ")
    ))
}

/// Gives a job its first block, with the `job_needs` that the person named, and returns a sentence that says so.
fn add_block(
    draft: &mut WorkflowDraft,
    job: &Job,
    job_needs: Grants,
    missing: &[Permission],
) -> Result<String> {
    let mut grants = scopes::least_default();
    for (scope, access) in job_needs {
        scopes::raise(&mut grants, &scope, access);
    }
    set_block(draft, job, grants, missing)?;
    let block = inline(draft.value(&job.place.join("permissions")), false);
    Ok(format!(
        "In place of the repository's default permissions, `{}` gets `{block}`.",
        job.id
    ))
}

/// For when nobody has said what the job writes: a note with a block for the person to complete and paste.
fn offer_block(draft: &WorkflowDraft, job: &Job, missing: &[Permission]) -> Result<InitNote> {
    let text = format!(
        "`{}` keeps the repository's default permissions, with which the guard may be unable to open its issue or read \
         past runs. Add this block to the job, with all that the job writes, since a block denies what it leaves out. \
         A job that pushes, even from a script, needs `contents: write`.",
        job.id
    );
    let block = block_of(scopes::least_default(), missing);
    Ok(InitNote {
        text,
        to_paste: draft.lines_to_paste(&job.place, "permissions", &block)?,
    })
}

fn set_block(
    draft: &mut WorkflowDraft,
    job: &Job,
    grants: Grants,
    missing: &[Permission],
) -> Result<()> {
    draft.set(
        &job.place,
        "permissions",
        block_of(grants, missing),
        Spot::Before("steps"),
    )
}

/// A `permissions` block with both `grants` and `missing`.
fn block_of(mut grants: Grants, missing: &[Permission]) -> Value {
    for Permission(scope, access) in missing {
        scopes::raise(&mut grants, &scope.to_string(), *access);
    }
    map(grants
        .into_iter()
        .map(|(scope, access)| (scope, access.to_string())))
}

fn listed(permissions: &[Permission]) -> String {
    permissions
        .iter()
        .map(|permission| format!("`{permission}`"))
        .join(", ")
}
