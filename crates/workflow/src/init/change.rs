//! Decides what one workflow file becomes.

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};

use super::draft::{Spot, WorkflowDraft};
use super::layout::map;
use super::note::InitNote;
use super::question::AskPerson;
use super::{backups, permissions};
use crate::doctor::{backup_lines, job_action};
use crate::schedule::workflow::Job;
use crate::schedule::yaml::{Place, Value};

const JOB_ACTION: &str = "org/quota-guard/job@v1";
pub const FALLBACK_VARIABLE: &str = "MODEL_FALLBACK";
const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct InitOptions<'a> {
    /// The user named this very file, so it is guarded even if it shows no model.
    pub named: bool,
    pub backups: bool,
    pub at: DateTime<Utc>,
    pub ask: AskPerson<'a>,
}

pub struct WorkflowChange {
    pub text: String,
    pub notes: Vec<InitNote>,
}

/// `None` for a workflow that has no schedule and was not named.
pub fn plan(text: &str, options: &InitOptions) -> Result<Option<WorkflowChange>> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    let mut draft = WorkflowDraft::new(body).context("it could not be read as a workflow")?;
    let is_scheduled = !draft.workflow.schedules.is_empty();
    let mut notes: Vec<InitNote> = Vec::new();
    if is_scheduled || options.named && draft.workflow.has_trigger("workflow_call") {
        guard_jobs(&mut draft, options, &mut notes)?;
    } else if options.named {
        notes.push("It has no schedule, so it is left as it is.".into());
    } else {
        return Ok(None);
    }
    if is_scheduled && draft.workflow.is_guarded() {
        if !draft.workflow.has_trigger("workflow_dispatch") {
            let added = draft.set(
                &Place::top("on"),
                "workflow_dispatch",
                Value::Null,
                Spot::End,
            );
            added.context("`workflow_dispatch` could not be added")?;
        }
        if !options.backups {
            if let Ok(lines) = backup_lines::propose(&draft.workflow, options.at) {
                notes.push(backup_lines::offer(&lines).into());
            }
        } else {
            match backups::added(&draft, options.at) {
                Ok(with_backups) => draft = with_backups,
                Err(reason) => notes
                    .push(format!("No backup lines or conditions were added, as {reason}.").into()),
            }
        }
    }
    Ok(Some(WorkflowChange {
        text: format!("{}{}", &text[..text.len() - body.len()], draft.text),
        notes,
    }))
}

fn guard_jobs(
    draft: &mut WorkflowDraft,
    options: &InitOptions,
    notes: &mut Vec<InitNote>,
) -> Result<()> {
    let shows_model = draft.workflow.jobs.iter().any(|job| job.calls_model);
    let only_watches = !shows_model && draft.workflow.guards().next().is_some();
    if !shows_model && !options.named && !only_watches {
        notes.push(
            "No job shows a model's key, host or action. Name the file to guard it all the same."
                .into(),
        );
    }
    // By position, since an edit under an anchor can change later jobs too.
    for position in 0..draft.workflow.jobs.len() {
        let job = draft.workflow.jobs[position].clone();
        match &job.called {
            Some(called) if job.calls_model || !shows_model => {
                let id = &job.id;
                let advice = format!(
                    "`{id}` calls `{called}`, and can have no steps. Run `init` on that file."
                );
                notes.push(advice.into());
                notes.extend(permissions::advice_for_caller(&job).map(InitNote::from));
            }
            None if job.guards.is_empty() && (job.calls_model || options.named && !shows_model) => {
                add_step(draft, &job, notes)
                    .with_context(|| format!("the job `{}` could not be guarded", job.id))?;
            }
            _ => {}
        }
    }
    for position in 0..draft.workflow.jobs.len() {
        let job = draft.workflow.jobs[position].clone();
        let granted = permissions::grant(draft, &job, options.ask);
        notes.extend(
            granted.with_context(|| {
                format!("the job `{}` could not be given its permissions", job.id)
            })?,
        );
    }
    if draft.reached_aliases {
        notes.push("A change is under an anchor, so it holds wherever the alias is used.".into());
    }
    Ok(())
}

fn add_step(draft: &mut WorkflowDraft, job: &Job, notes: &mut Vec<InitNote>) -> Result<()> {
    let place = job.place.join("steps");
    draft
        .value(&place)
        .as_sequence()
        .context("it has no list of steps")?;
    let unreached = job_action::unreached_steps(&draft.workflow, job, false);
    notes.extend(
        unreached
            .into_iter()
            .map(|(_, problem)| format!("{} {}", problem.message, problem.fix).into()),
    );
    let inputs = map([(
        "fallback_models",
        format!("${{{{ vars.{FALLBACK_VARIABLE} }}}}"),
    )]);
    draft.add_item(
        &place,
        map([("uses", JOB_ACTION.into()), ("with", inputs)]),
        false,
    )
}
