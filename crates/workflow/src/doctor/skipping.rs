//! A backup run with nothing to do ends green. Finds the steps and jobs that would go on, and publish again.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::backup_lines::INPUT;
use super::expression::{Known, has_status_function};
use super::problem::Problem;
use super::problem::Severity::{Error, Warning};
use super::{backup_lines, expression};
use crate::schedule::order::work_steps;
use crate::schedule::steps::title;
use crate::schedule::workflow::{GuardStep, Job, Workflow};
use crate::schedule::yaml;
use crate::schedule::yaml::{Place, Value};

/// The `id` proposed for a guard that has none.
pub const GUARD_ID: &str = "guard";
/// The output by which a job tells those that wait for it.
pub const JOB_OUTPUT: &str = "proceed";
const SCHEDULE: &str = "github.event.schedule";

/// Something that still runs when every guard with backup lines has skipped.
pub enum Unstopped<'a> {
    /// It follows `guards`, which are several if they run at the same time.
    Step {
        place: Place,
        guards: Vec<&'a GuardStep>,
    },
    /// It starts while a guard runs, so it cannot read that guard's outputs.
    Concurrent { place: Place },
    /// It waits for `guarded`, directly or through other jobs.
    Dependent { job: &'a Job, guarded: &'a Job },
    /// It neither waits for a guarded job nor is waited for by one.
    Bystander { job: &'a Job, line: String },
}

/// By an expression's name, in lower case. One that ends in `.` stands for all that begin so.
type KnownValues = BTreeMap<String, Known>;

pub fn unstopped(workflow: &Workflow) -> Vec<Unstopped<'_>> {
    let guarded: Vec<&Job> = workflow
        .jobs
        .iter()
        .filter(|job| backup_guards(job).next().is_some())
        .collect();
    if guarded.is_empty() {
        return Vec::new();
    }
    let lines: Vec<String> = backup_lines::backup_entries(workflow)
        .iter()
        .map(|entry| entry.cron.clone())
        .collect();
    let ancestors: BTreeMap<&str, _> = workflow
        .jobs
        .iter()
        .map(|job| (&*job.id, ancestors(workflow, job)))
        .collect();
    let mut run = KnownValues::from([("github.event_name".to_owned(), Known::text("schedule"))]);
    let (mut found, mut stopped) = (Vec::new(), BTreeSet::new());
    // A job has more ancestors than any of its ancestors.
    for job in workflow
        .jobs
        .iter()
        .sorted_by_key(|job| ancestors[&*job.id].len())
    {
        let own = &ancestors[&*job.id];
        let condition = job.condition.as_deref().unwrap_or("true");
        let is_visible = |name: &str| {
            job.needs
                .iter()
                .any(|id| name.starts_with(&format!("needs.{}.", id.to_lowercase())))
        };
        let mut seen = run.clone();
        seen.retain(|name, _| !name.starts_with("needs.") || is_visible(name));
        let line = lines
            .iter()
            .find(|line| !is_false_with(condition, &seen, SCHEDULE, &[line]));
        let follows_stopped =
            !has_status_function(condition) && own.iter().any(|id| stopped.contains(id));
        let mut is_stopped =
            follows_stopped || is_false(condition, &seen) || line.is_none() && !lines.is_empty();
        let is_guarded = backup_guards(job).next().is_some();
        if !is_stopped {
            let is_awaited = guarded
                .iter()
                .any(|guarded| ancestors[&*guarded.id].contains(&*job.id));
            let awaited = guarded.iter().filter(|guarded| own.contains(&*guarded.id));
            let problem = match (
                awaited.max_by_key(|guarded| job.needs.contains(&guarded.id)),
                line,
            ) {
                (Some(guarded), _) => Some(Unstopped::Dependent { job, guarded }),
                (None, Some(line)) if !is_guarded && !is_awaited => Some(Unstopped::Bystander {
                    job,
                    line: line.clone(),
                }),
                _ => None,
            };
            is_stopped = problem.is_some();
            found.extend(problem);
        }
        // Steps are checked even in a job that is stopped here: an earlier job may deliver while this one skips.
        let steps = follow_steps(workflow, job, &lines, seen, &mut found);
        let name = format!("needs.{}", job.id.to_lowercase());
        run.insert(
            format!("{name}.result"),
            Known::text(if is_stopped { "skipped" } else { "success" }),
        );
        if is_stopped {
            stopped.insert(&*job.id);
            run.insert(format!("{name}.outputs."), Known::text(""));
            continue;
        }
        for (output, value) in yaml::entries(&job.place.within(&workflow.root)["outputs"]) {
            let known = value
                .as_str()
                .filter(|text| text.contains("${{"))
                .and_then(|text| evaluate(text, &steps));
            run.extend(known.map(|known| {
                (
                    format!("{name}.outputs.{}", output.to_lowercase()),
                    known.written(),
                )
            }));
        }
    }
    found
}

/// Returns what is known at the job's end.
fn follow_steps<'a>(
    workflow: &Workflow,
    job: &'a Job,
    lines: &[String],
    mut known: KnownValues,
    found: &mut Vec<Unstopped<'a>>,
) -> KnownValues {
    let guards = deciding_guards(job);
    for step in work_steps(job.place.within(&workflow.root)) {
        let place = step.place(&job.place);
        if guards.iter().any(|guard| guard.place == place) {
            continue;
        }
        let ended = guards
            .iter()
            .copied()
            .filter(|guard| step.turn.follows(guard.turn))
            .collect_vec();
        if ended.is_empty()
            && !guards
                .iter()
                .any(|guard| step.turn.starts_during(guard.turn))
        {
            continue;
        }
        for guard in &ended {
            learn_skip(&mut known, workflow, guard);
        }
        let latest = ended.into_iter().max_set_by_key(|guard| guard.turn.end);
        let condition = yaml::text(&step.value["if"]).unwrap_or("true".to_owned());
        let is_stopped =
            is_false(&condition, &known) || is_false_with(&condition, &known, SCHEDULE, lines);
        if !is_stopped {
            if latest
                .iter()
                .any(|guard| is_for_skips(&condition, workflow, guard))
            {
                continue;
            }
            if latest.is_empty() {
                found.push(Unstopped::Concurrent { place });
            } else {
                found.push(Unstopped::Step {
                    place,
                    guards: latest,
                });
            }
        }
        learn(
            &mut known,
            step.value,
            &[
                ("outcome", "skipped"),
                ("conclusion", "skipped"),
                ("outputs.", ""),
            ],
        );
    }
    for guard in guards {
        learn_skip(&mut known, workflow, guard);
    }
    known
}

/// A guard that follows a job action with backup lines needs a condition, as any other step does.
fn deciding_guards(job: &Job) -> Vec<&GuardStep> {
    let job_action = backup_guards(job).find(|guard| guard.whole_job);
    backup_guards(job)
        .filter(|guard| job_action.is_none_or(|action| !guard.turn.follows(action.turn)))
        .collect()
}

/// A step that runs only after a skip is meant to run then.
fn is_for_skips(condition: &str, workflow: &Workflow, guard: &GuardStep) -> bool {
    let Some(name) = expression_name(guard.place.within(&workflow.root)) else {
        return false;
    };
    let nothing = KnownValues::new();
    if guard.whole_job {
        return is_false_with(
            condition,
            &nothing,
            &format!("{name}.outputs.proceed"),
            &["true"],
        );
    }
    is_false_with(
        condition,
        &nothing,
        &format!("{name}.outputs.outcome"),
        &["ok", "degraded", "deferred", "failed"],
    )
}

fn learn_skip(known: &mut KnownValues, workflow: &Workflow, guard: &GuardStep) {
    let step = guard.place.within(&workflow.root);
    learn(
        known,
        step,
        &[("outcome", "success"), ("conclusion", "success")],
    );
    if guard.whole_job {
        learn(known, step, &[("outputs.proceed", "false")]);
    } else {
        learn(
            known,
            step,
            &[
                ("outputs.outcome", "skipped"),
                ("outputs.delivered", "false"),
                ("outputs.exit_code", ""),
            ],
        );
    }
}

fn learn(known: &mut KnownValues, step: &Value, values: &[(&str, &str)]) {
    let Some(name) = expression_name(step) else {
        return;
    };
    for (property, value) in values {
        known.insert(format!("{name}.{property}"), Known::text(value));
    }
}

fn expression_name(step: &Value) -> Option<String> {
    Some(format!("steps.{}", yaml::text(&step["id"])?.to_lowercase()))
}

fn evaluate(written: &str, known: &KnownValues) -> Option<Known> {
    let value = |name: &str| {
        known
            .get(name)
            .or_else(|| known.get(&name[..=name.rfind('.')?]))
            .cloned()
    };
    expression::evaluate(written, &value)
}

fn is_false(condition: &str, known: &KnownValues) -> bool {
    evaluate(condition, known).is_some_and(|known| !known.is_true())
}

/// Whichever of `texts` the value of `name` is.
fn is_false_with(
    condition: &str,
    known: &KnownValues,
    name: &str,
    texts: &[impl AsRef<str>],
) -> bool {
    let with = |text: &str| {
        known
            .clone()
            .into_iter()
            .chain([(name.to_owned(), Known::text(text))])
            .collect()
    };
    !texts.is_empty()
        && texts
            .iter()
            .all(|text| is_false(condition, &with(text.as_ref())))
}

pub fn backup_guards(job: &Job) -> impl Iterator<Item = &GuardStep> {
    job.guards
        .iter()
        .filter(|guard| guard.mode() == "run" && guard.input(INPUT).is_some())
}

fn ancestors<'a>(workflow: &'a Workflow, job: &'a Job) -> BTreeSet<&'a str> {
    let (mut found, mut next) = (BTreeSet::new(), Vec::from_iter(&job.needs));
    while let Some(id) = next.pop() {
        if found.insert(id.as_str()) {
            next.extend(workflow.job(id).into_iter().flat_map(|job| &job.needs));
        }
    }
    found
}

/// True for the steps after `guard` unless it skipped.
pub fn step_test(guard: &GuardStep, id: &str) -> String {
    match guard.whole_job {
        true => format!("steps.{id}.outputs.proceed == 'true'"),
        false => format!("steps.{id}.outputs.outcome != 'skipped'"),
    }
}

/// True if any of `tests` is, and safe to join to a condition with `&&`.
pub fn any_of(tests: &[String]) -> String {
    match tests {
        [only] => only.clone(),
        _ => format!("({})", tests.join(" || ")),
    }
}

/// True for `job` unless `guarded` skipped. A job that runs after a failure still does.
pub fn job_test(job: &Job, guarded: &Job, output: &str) -> String {
    let test = format!("needs.{}.outputs.{output} == 'true'", guarded.id);
    match job.condition.as_deref().is_some_and(has_status_function) {
        true => format!("({test} || needs.{}.result != 'success')", guarded.id),
        false => test,
    }
}

/// The value of a job's output, from the tests of its guards.
pub fn output_value(job: &Value, tests: &[String]) -> String {
    // The legs of a matrix share their outputs, and an empty one replaces none.
    let fallback = if job["strategy"].get("matrix").is_some() {
        " || ''"
    } else {
        ""
    };
    format!("${{{{ {}{fallback} }}}}", tests.join(" || "))
}

pub fn check(workflow: &Workflow) -> Vec<(Place, Problem)> {
    let id_of = |guard: &GuardStep| yaml::text(&guard.place.within(&workflow.root)["id"]);
    let test_of = |guard: &GuardStep| step_test(guard, id_of(guard).as_deref().unwrap_or(GUARD_ID));
    let naming = |guard: &GuardStep| {
        id_of(guard).map_or(format!("Give the guard `id: {GUARD_ID}`. "), |_| {
            String::new()
        })
    };
    let problem = |severity, what: String, fix: String| {
        let message = format!("The {what} also runs in a backup run that has nothing to make up.");
        Problem::new(
            severity,
            "missing_condition",
            message,
            format!("{fix} `quota-guard init --backups` does that."),
        )
    };
    let word = |unstopped| match unstopped {
        Unstopped::Step { place, guards } => {
            let fix = match guards[..] {
                [guard] => format!("{}Add `{}` to this step's `if`.", naming(guard), test_of(guard)),
                _ => "Give this step an `if` that is false when all the guards before it have skipped.".to_owned(),
            };
            let what = format!("step `{}`", title(place.within(&workflow.root)));
            (place, problem(Error, what, fix))
        }
        Unstopped::Concurrent { place } => {
            let message = format!(
                "The step `{}` does not wait for the guard, so it also runs in a backup run that has nothing to make up.",
                title(place.within(&workflow.root))
            );
            let fix = "Move it after the guard's group or `wait`. `quota-guard init --backups` then adds its condition.";
            (
                place,
                Problem::new(Error, "missing_condition", message, fix),
            )
        }
        Unstopped::Dependent { job, guarded } => {
            let tests: Vec<String> = backup_guards(guarded).map(test_of).collect();
            let fix = format!(
                "{}Give `{}` the output `{JOB_OUTPUT}: {}`, have it in this job's `needs`, and add `{}` to this job's `if`.",
                backup_guards(guarded)
                    .map(naming)
                    .next()
                    .unwrap_or_default(),
                guarded.id,
                output_value(guarded.place.within(&workflow.root), &tests),
                job_test(job, guarded, JOB_OUTPUT)
            );
            (
                job.place.clone(),
                problem(Error, format!("job `{}`", job.id), fix),
            )
        }
        Unstopped::Bystander { job, line } => {
            let fix = format!("Add `github.event.schedule != '{line}'` to its `if`.");
            let severity = if job.calls_model { Error } else { Warning };
            (
                job.place.clone(),
                problem(severity, format!("job `{}`", job.id), fix),
            )
        }
    };
    unstopped(workflow).into_iter().map(word).collect()
}
