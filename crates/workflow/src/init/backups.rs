//! Adds backup lines, and the conditions that keep a run with nothing to make up from publishing.

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::draft::{Spot, WorkflowDraft};
use super::layout::map;
use crate::doctor::backup_lines::INPUT;
use crate::doctor::expression::bare;
use crate::doctor::skipping::{GUARD_ID, JOB_OUTPUT, Unstopped};
use crate::doctor::{backup_lines, skipping};
use crate::schedule::order::step_ids;
use crate::schedule::steps::title;
use crate::schedule::workflow::{GuardStep, Job};
use crate::schedule::yaml;
use crate::schedule::yaml::{Place, Value};

/// All or nothing: backup lines with a condition missing would publish several times a day.
pub fn added(before: &WorkflowDraft, at: DateTime<Utc>) -> Result<WorkflowDraft> {
    let mut draft = before.clone();
    draft.reached_aliases = false;
    if before
        .workflow
        .guards()
        .all(|(_, guard)| guard.input(INPUT).is_none())
    {
        add_lines(&mut draft, &backup_lines::propose(&before.workflow, at)?)?;
    }
    // One at a time, as a condition can settle others. None needs more than one round, or one for each cron.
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
                    .map(|guard| test_of(&mut draft, guard))
                    .try_collect()?;
                require(&mut draft, &place, &skipping::any_of(&tests))?;
            }
            Unstopped::Concurrent { place } => {
                bail!(
                    "the step `{}` does not wait for the guard, and cannot know if it skips",
                    title(draft.value(&place))
                );
            }
            Unstopped::Dependent { job, guarded } => stop_dependent(&mut draft, job, guarded)?,
            Unstopped::Bystander { job, line } => {
                require(
                    &mut draft,
                    &job.place,
                    &format!("github.event.schedule != '{line}'"),
                )?;
            }
        }
    }
    bail!("one of its conditions could not be read")
}

fn add_lines(draft: &mut WorkflowDraft, lines: &[String]) -> Result<()> {
    for line in lines {
        draft.add_item(
            &Place::top("on").join("schedule"),
            map([("cron", line.as_str())]),
            true,
        )?;
    }
    let listed = if let [only] = lines {
        only.clone()
    } else {
        format!("{}\n", lines.join("\n"))
    };
    for job in &draft.workflow.jobs.clone() {
        // A step action inside a guarded job uses that job's guard.
        let whole = job.guards.iter().any(|guard| guard.whole_job);
        for guard in job
            .guards
            .iter()
            .filter(|guard| guard.mode() == "run" && guard.whole_job == whole)
        {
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
    match draft.value(holder)[group].is_mapping() {
        true => draft.set(&holder.join(group), key, text.into(), Spot::End),
        false => draft.set(holder, group, map([(key, text)]), spot),
    }
}

/// Gives the guard an `id` if it has none.
fn test_of(draft: &mut WorkflowDraft, guard: &GuardStep) -> Result<String> {
    let step = draft.value(&guard.place);
    // With the job action left out by its own `if`, `proceed` is empty and would stop the whole job.
    ensure!(
        !guard.whole_job || step.get("if").is_none(),
        "the job action has an `if` of its own"
    );
    if let Some(id) = yaml::text(&step["id"]) {
        return Ok(skipping::step_test(guard, &id));
    }
    let jobs = yaml::entries(&draft.workflow.root["jobs"]);
    let ids = jobs.flat_map(|(_, job)| step_ids(job));
    let id = unused(GUARD_ID, ids.collect());
    draft.set(&guard.place, "id", id.as_str().into(), Spot::Top)?;
    Ok(skipping::step_test(guard, &id))
}

fn stop_dependent(draft: &mut WorkflowDraft, job: &Job, guarded: &Job) -> Result<()> {
    let tests: Vec<String> = skipping::backup_guards(guarded)
        .map(|it| test_of(draft, it))
        .collect::<Result<_>>()?;
    let written = draft.value(&guarded.place).clone();
    let value = skipping::output_value(&written, &tests);
    let outputs = || yaml::entries(&written["outputs"]);
    let output = match outputs().find(|(_, text)| text.as_str() == Some(&value)) {
        Some((name, _)) => name,
        None => {
            let name = unused(JOB_OUTPUT, outputs().map(|(name, _)| name).collect());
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
    if !job.needs.contains(&guarded.id) {
        let needs = job
            .needs
            .iter()
            .chain([&guarded.id])
            .map(|id| Value::from(id.as_str()))
            .collect();
        draft.set(&job.place, "needs", needs, Spot::Top)?;
    }
    require(
        draft,
        &job.place,
        &skipping::job_test(job, guarded, &output),
    )
}

fn unused(name: &str, taken: Vec<String>) -> String {
    let mut names = [name.to_owned()]
        .into_iter()
        .chain((2..).map(|number| format!("{name}{number}")));
    names
        .find(|name| !taken.iter().any(|taken| taken.eq_ignore_ascii_case(name)))
        .unwrap_or_default()
}

/// Adds `test` to the `if` of a step or job. A status function that is there keeps its effect.
fn require(draft: &mut WorkflowDraft, place: &Place, test: &str) -> Result<()> {
    let holder = draft.value(place);
    let condition = match yaml::text(&holder["if"]).filter(|text| !text.trim().is_empty()) {
        None => test.to_owned(),
        Some(written) => {
            let mixed = || {
                format!(
                    "the `if` of `{}` mixes text and `${{{{ }}}}`, so it is always true",
                    title(holder)
                )
            };
            let old = bare(&written)
                .with_context(mixed)?
                .lines()
                .map(str::trim)
                .collect::<Vec<_>>()
                .join(" ");
            let both = if old.contains("||") {
                format!("({old}) && {test}")
            } else {
                format!("{old} && {test}")
            };
            if written.contains("${{") || both.starts_with('!') {
                format!("${{{{ {both} }}}}")
            } else {
                both
            }
        }
    };
    draft.set(place, "if", condition.into(), Spot::Top)
}
