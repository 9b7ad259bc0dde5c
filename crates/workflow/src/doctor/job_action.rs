//! What keeps the job action from guarding its job.

use itertools::Itertools;

use guard_base::values;
use guard_wire::catalog::Provider;

use super::problem::Problem;
use super::problem::Severity::{Advice, Error, Warning};
use crate::schedule::order::{WorkStep, work_steps};
use crate::schedule::shells::ScriptStep;
use crate::schedule::steps::{GuardForm, title};
use crate::schedule::workflow::{GuardStep, Job, Workflow};
use crate::schedule::yaml::{Place, Value};
use crate::schedule::{shells, steps};

/// The runner only warns of an input that an action does not have.
pub const WORK_INPUTS: [&str; 3] = ["command", "digest", "mode"];
pub const COMMAND_INPUTS: [&str; 8] = [
    "shell",
    "working_directory",
    "fallback_command",
    "max_attempts",
    "retry_wait_seconds",
    "timeout_minutes",
    "log_lines",
    "remaining_command",
];

pub fn check(workflow: &Workflow) -> Vec<(Place, Problem)> {
    let mut problems = Vec::new();
    for job in &workflow.jobs {
        let Some(guard) = job.guards.iter().find(|guard| guard.whole_job) else {
            continue;
        };
        problems.extend(foreign_inputs(guard).map(|problem| (guard.place.join("with"), problem)));
        problems.extend(late(workflow, job, guard).map(|problem| (guard.place.clone(), problem)));
        problems.extend(
            large_steps(guard).map(|problem| (guard.place.join("with").join("steps"), problem)),
        );
        if guard.switch("gateway") == Some(false) {
            continue;
        }
        problems.extend(
            missing_keys(job, guard)
                .into_iter()
                .map(|problem| (guard.place.clone(), problem)),
        );
        problems.extend(unreached_steps(
            workflow,
            job,
            guard.switch("intercept") == Some(true),
        ));
    }
    problems
}

fn foreign_inputs(guard: &GuardStep) -> Option<Problem> {
    let given = |names: &[&str]| {
        names
            .iter()
            .filter(|name| guard.input(name).is_some())
            .join("`, `")
    };
    let names = Some(given(&[&WORK_INPUTS[..], &COMMAND_INPUTS].concat()))
        .filter(|names| !names.is_empty())?;
    let severity = if given(&WORK_INPUTS).is_empty() {
        Warning
    } else {
        Error
    };
    let message = format!("The job action ignores `{names}`: it runs nothing itself.");
    Some(Problem::new(
        severity,
        "ignored_input",
        message,
        "Use the step action for that, whose name has no `/job`.",
    ))
}

fn late(workflow: &Workflow, job: &Job, guard: &GuardStep) -> Option<Problem> {
    let mut missed = work_steps(job.place.within(&workflow.root));
    missed.retain(|step| !step.turn.follows(guard.turn) && step.place(&job.place) != guard.place);
    let (severity, step, effect) = match missed.iter().find(|step| steps::shows_model(step.value)) {
        Some(step) => (Warning, step, "its requests get no fallback"),
        None => (Advice, missed.first()?, "nobody is told if it fails"),
    };
    let name = title(step.value);
    if step.turn.starts_during(guard.turn) {
        let message = format!("The step `{name}` does not wait for the job action, so {effect}.");
        let fix = "Make the job action the first step, outside any group and without `background`.";
        return Some(Problem::new(severity, "late_guard", message, fix));
    }
    let message = format!("The step `{name}` comes before the job action, so {effect}.");
    Some(Problem::new(
        severity,
        "late_guard",
        message,
        "Make the job action the first step. It needs no checkout.",
    ))
}

/// The runner hands an input over as one variable, and Linux starts no program with one that is too large.
fn large_steps(guard: &GuardStep) -> Option<Problem> {
    let written: String = guard.input("steps")?.split_whitespace().collect();
    let message = "`steps` holds every step's outputs. Past 128 KiB the guard's last step cannot start, and tells nobody.";
    let fix = "Write `steps: ${{ toJSON(steps.*.outcome) }}`.";
    written
        .to_lowercase()
        .contains("tojson(steps)")
        .then(|| Problem::new(Warning, "large_input", message, fix))
}

/// The steps whose requests the job action will not see.
pub fn unreached_steps(
    workflow: &Workflow,
    job: &Job,
    intercepts_all: bool,
) -> Vec<(Place, Problem)> {
    let written = job.place.within(&workflow.root);
    let later = shells::later_steps(written);
    let is_windows = job
        .terms
        .runner
        .as_ref()
        .is_some_and(|runner| runner.starts_with("windows"));
    let default_shell = shells::default_shell(&workflow.root, written, is_windows);
    let python_setups: Vec<&WorkStep> = later
        .iter()
        .filter(|step| steps::used(step.value) == Some("actions/setup-python"))
        .collect();
    let mut problems = Vec::new();
    for step in &later {
        let follows_python_setup = python_setups
            .iter()
            .any(|setup| step.turn.follows(setup.turn));
        let problem = match ScriptStep::read(step.value, &default_shell) {
            Some(script) => unreached_script(&script, follows_python_setup),
            None if GuardForm::of_step(step.value).is_none() => {
                unreached_action(step.value, intercepts_all)
            }
            None => None,
        };
        problems.extend(problem.map(|problem| (step.place(&job.place), problem)));
    }
    problems
}

fn unreached_script(script: &ScriptStep, follows_python_setup: bool) -> Option<Problem> {
    let why = if script.is_out_of_reach() {
        format!("the job action has no stand-in for `{}`", script.program())
    } else if script.program() == "python" && follows_python_setup {
        "`actions/setup-python` puts its own `python` before the job action's".to_owned()
    } else {
        return None;
    };
    let message = format!("The step `{}` is not guarded, since {why}.", script.title);
    let fix = format!(
        "If it calls a model, give it `shell: {}`.",
        script.guarded_shell()
    );
    Some(Problem::new(Warning, "unguarded_step", message, fix))
}

fn unreached_action(step: &Value, intercepts_all: bool) -> Option<Problem> {
    let name = title(step);
    let (message, fix) = match (steps::runs_in_docker(step), steps::shows_model(step)) {
        (true, true) => (
            format!(
                "The step `{name}` runs in Docker, which cannot reach the guard, so its requests get no fallback."
            ),
            "Call the model from a script step. You are told if this step fails.",
        ),
        (true, false) if intercepts_all => (
            format!(
                "The step `{name}` runs in Docker, so `intercept: true` does not reach this job's JavaScript actions."
            ),
            "Move that step to a job of its own.",
        ),
        (false, true) if !intercepts_all => (
            format!(
                "The step `{name}` seems to call a model. Of an action, only the scripts are guarded."
            ),
            "If it is a JavaScript action, give the job action `intercept: true`.",
        ),
        _ => return None,
    };
    Some(Problem::new(Advice, "unguarded_step", message, fix))
}

fn missing_keys(job: &Job, guard: &GuardStep) -> Vec<Problem> {
    let entries = ["model", "fallback_models"]
        .into_iter()
        .filter_map(|name| guard.input(name))
        .flat_map(values::list);
    let chained = entries
        .filter_map(|entry| Provider::named(entry.split_once(':')?.0.trim()))
        .unique();
    let problem = |provider: Provider| {
        let (title, key) = (
            provider.profile().title,
            provider.profile().key_variables[0],
        );
        let message = format!("No step has `{key}`, so the chain skips the models of {title}.");
        Problem::new(
            Warning,
            "hidden_key",
            message,
            format!("Add `{key}` to the `env` of the job action's step."),
        )
    };
    // Nothing shows whether `HF_TOKEN` is meant for models.
    let is_missing = |provider: &Provider| {
        !job.providers.contains(provider) && *provider != Provider::HuggingFace
    };
    chained.filter(is_missing).map(problem).collect()
}
