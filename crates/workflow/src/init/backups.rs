//! What `init --backups` adds to a workflow: backup lines, and the `if` conditions that they need.
//!
//! A backup line is an extra cron whose runs make up for a scheduled run that delivered nothing. With nothing to make
//! up, the guard skips and succeeds, so each later step and job needs a condition that keeps it from publishing again.
//!
//! A guard is a step that uses one of our two actions: the step action guards one command, and the job action
//! (`whole_job`) guards the rest of its job.

use anyhow::{Result, bail, ensure};
use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::draft::{ListEnd, Spot, WorkflowDraft};
use super::layout::map;
use crate::doctor::backup_lines::INPUT;
use crate::doctor::conditions::{GUARD_ID, JOB_OUTPUT};
use crate::doctor::expression::bare;
use crate::doctor::skipping::Unstopped;
use crate::doctor::{backup_proposal, conditions, skipping};
use crate::file::order::step_ids;
use crate::file::steps::title;
use crate::file::workflow::{GuardStep, Job};
use crate::file::yaml;
use crate::file::yaml::{Place, Value};

/// Returns the draft with its backup lines and all their conditions, or an error that says why it cannot. It is all
/// or nothing, since backup lines with a condition missing would publish several times a day.
pub fn added(before: &WorkflowDraft, at: DateTime<Utc>) -> Result<WorkflowDraft> {
    let mut draft = before.clone();
    // The flag is cleared so that it shows only whether the edits below touch a value shared by a YAML anchor.
    draft.reached_aliases = false;
    let has_backup_lines = before
        .workflow
        .guards()
        .any(|(_, guard)| guard.input(INPUT).is_some());
    if !has_backup_lines {
        let lines = backup_proposal::propose(&before.workflow, at)?;
        add_lines(&mut draft, &lines)?;
    }
    // Conditions are added one at a time, since one can make others needless. A step or job needs at most one for
    // each cron, so a loop that goes on for longer has met a condition that it cannot evaluate.
    let rounds = skipping::unstopped(&draft.workflow).len() * draft.workflow.schedules.len().max(1);
    for _ in 0..=rounds {
        let workflow = draft.workflow.clone();
        let Some(unstopped) = skipping::unstopped(&workflow).into_iter().next() else {
            ensure!(
                !draft.reached_aliases,
                "a step or job that needs an edit is shared through an anchor"
            );
            return Ok(draft);
        };
        match unstopped {
            Unstopped::Step { place, guards } => {
                let tests: Vec<String> = guards
                    .iter()
                    .map(|guard| test_for_guard(&mut draft, guard))
                    .try_collect()?;
                add_condition(&mut draft, &place, &conditions::any_of(&tests))?;
            }
            Unstopped::Concurrent { place } => {
                bail!(
                    "the step `{}` does not wait for the guard, and cannot know if it skips",
                    title(draft.value(&place))
                );
            }
            Unstopped::Dependent { job, guarded } => stop_dependent(&mut draft, job, guarded)?,
            // This job does not depend on a guard, so it is kept out of every run that the backup line starts.
            Unstopped::Bystander { job, line } => {
                add_condition(
                    &mut draft,
                    &job.place,
                    &format!("github.event.schedule != '{line}'"),
                )?;
            }
        }
    }
    bail!("one of its conditions could not be read")
}

/// Adds the lines under `on.schedule`, and names them in each guard's `backup_crons`.
fn add_lines(draft: &mut WorkflowDraft, lines: &[String]) -> Result<()> {
    let schedule = Place::top("on").join("schedule");
    for line in lines {
        draft.add_item(&schedule, map([("cron", line.as_str())]), ListEnd::Back)?;
    }
    let listed = if let [only] = lines {
        only.clone()
    } else {
        format!("{}\n", lines.join("\n"))
    };
    for job in &draft.workflow.jobs.clone() {
        // In a job with the job action, that action decides for any step action too, so it alone gets the lines.
        let has_job_action = job.guards.iter().any(|guard| guard.whole_job);
        for guard in &job.guards {
            // Only the mode `run` does work that can be skipped. Others, such as `watch`, get no lines.
            if guard.mode() == "run" && guard.whole_job == has_job_action {
                set_within(
                    draft,
                    &guard.place,
                    "with",
                    INPUT,
                    &listed,
                    Spot::Before("env"),
                )?;
            }
        }
    }
    Ok(())
}

/// Sets `holder.group.key`, and makes the group if there is none.
fn set_within(
    draft: &mut WorkflowDraft,
    holder: &Place,
    group: &str,
    key: &str,
    text: &str,
    spot: Spot,
) -> Result<()> {
    if draft.value(holder)[group].is_mapping() {
        draft.set(&holder.join(group), key, text.into(), Spot::End)
    } else {
        draft.set(holder, group, map([(key, text)]), spot)
    }
}

/// Returns an expression that is true unless the guard skipped. The guard is given an `id` if it has none.
fn test_for_guard(draft: &mut WorkflowDraft, guard: &GuardStep) -> Result<String> {
    let step = draft.value(&guard.place);
    // If the job action's `if` is false, its `proceed` output is empty, and a test of that would stop every later step.
    ensure!(
        !guard.whole_job || step.get("if").is_none(),
        "the job action has an `if` of its own"
    );
    if let Some(id) = yaml::text(&step["id"]) {
        return Ok(conditions::step_test(guard, &id));
    }
    let jobs = yaml::entries(&draft.workflow.root["jobs"]);
    let ids = jobs.flat_map(|(_, job)| step_ids(job));
    let id = unused_name(GUARD_ID, ids.collect());
    draft.set(&guard.place, "id", id.as_str().into(), Spot::Top)?;
    Ok(conditions::step_test(guard, &id))
}

/// Keeps `job` from running when the guards have skipped in `guarded`, a job that it waits for. That takes an output of
/// `guarded`, an entry in the `needs` of `job`, and a condition.
fn stop_dependent(draft: &mut WorkflowDraft, job: &Job, guarded: &Job) -> Result<()> {
    let tests: Vec<String> = skipping::backup_guards(guarded)
        .map(|guard| test_for_guard(draft, guard))
        .collect::<Result<_>>()?;
    let written = draft.value(&guarded.place).clone();
    let value = conditions::output_value(&written, &tests);
    let outputs = || yaml::entries(&written["outputs"]);
    let output = match outputs().find(|(_, text)| text.as_str() == Some(&value)) {
        Some((name, _)) => name,
        None => {
            let name = unused_name(JOB_OUTPUT, outputs().map(|(name, _)| name).collect());
            set_within(
                draft,
                &guarded.place,
                "outputs",
                &name,
                &value,
                Spot::Before("steps"),
            )?;
            name
        }
    };
    // A job can read the outputs only of the jobs that it names in `needs` itself.
    if !job.needs.contains(&guarded.id) {
        let needs = job
            .needs
            .iter()
            .chain([&guarded.id])
            .map(|id| Value::from(id.as_str()))
            .collect();
        draft.set(&job.place, "needs", needs, Spot::Top)?;
    }
    add_condition(
        draft,
        &job.place,
        &conditions::job_test(job, guarded, &output),
    )
}

/// `name`, or else the first of `name2`, `name3` and so on that is not taken.
fn unused_name(name: &str, taken: Vec<String>) -> String {
    let mut candidate = name.to_owned();
    let mut number = 1;
    while taken
        .iter()
        .any(|taken| taken.eq_ignore_ascii_case(&candidate))
    {
        number += 1;
        candidate = format!("{name}{number}");
    }
    candidate
}

/// Adds `test` to the `if` of a step or job. A status function that is there, such as `always()`, keeps its effect.
fn add_condition(draft: &mut WorkflowDraft, place: &Place, test: &str) -> Result<()> {
    let holder = draft.value(place);
    let written = yaml::text(&holder["if"]).unwrap_or_default();
    if written.trim().is_empty() {
        return draft.set(place, "if", test.into(), Spot::Top);
    }
    let Some(expression) = bare(&written) else {
        bail!(
            "the `if` of `{}` mixes text and `${{{{ }}}}`, so it is always true",
            title(holder)
        );
    };
    let old = expression.lines().map(str::trim).join(" ");
    let both = if old.contains("||") {
        format!("({old}) && {test}")
    } else {
        format!("{old} && {test}")
    };
    // YAML takes a bare `!` for the start of a tag.
    let needs_braces = written.contains("${{") || both.starts_with('!');
    let condition = if needs_braces {
        format!("${{{{ {both} }}}}")
    } else {
        both
    };
    draft.set(place, "if", condition.into(), Spot::Top)
}
