//! The `doctor` command's checks of a job that uses the job action: what keeps that action from guarding the whole job.
//!
//! The job action (`quota-guard/job`) is meant to be a job's first step. It guards the later script steps by putting
//! stand-ins on `PATH`: programs that are named like the shells, and run the real shell under the guard. The step
//! action (`quota-guard`) guards one command.

use itertools::Itertools;

use guard_base::values;
use guard_wire::catalog::{NameSign, Provider};

use super::problem::Problem;
use super::problem::Severity::{Advice, Error, Warning};
use crate::file::order::{WorkStep, work_steps};
use crate::file::shells::ScriptStep;
use crate::file::steps::{GuardForm, title};
use crate::file::workflow::{GuardStep, Job, Workflow};
use crate::file::yaml::{Place, Value};
use crate::file::{shells, steps};

/// The step action's inputs that say what work to run. The job action does not have them, and the runner only warns of
/// an unknown input, so that work would never run. `doctor` reports them as an error.
pub const WORK_INPUTS: [&str; 3] = ["command", "digest", "mode"];
/// The step action's inputs that say how to run its command. The job action ignores these too, which is only a warning.
pub const STEP_ONLY_INPUTS: [&str; 8] = [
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
        if let Some(problem) = foreign_inputs(guard) {
            problems.push((guard.place.join("with"), problem));
        }
        if let Some(problem) = late_guard(workflow, job, guard) {
            problems.push((guard.place.clone(), problem));
        }
        if let Some(problem) = large_steps(guard) {
            problems.push((guard.place.join("with").join("steps"), problem));
        }
        // The other checks are about requests to models. The guard sees those only through its gateway, the local
        // server that they are sent to.
        if guard.switch("gateway") == Some(false) {
            continue;
        }
        for problem in missing_keys(job, guard) {
            problems.push((guard.place.clone(), problem));
        }
        let intercepts_all = guard.switch("intercept") == Some(true);
        problems.extend(unreached_steps(workflow, job, intercepts_all));
    }
    problems
}

/// Finds inputs of the step action that were given to the job action.
fn foreign_inputs(guard: &GuardStep) -> Option<Problem> {
    let given = |names: &[&str]| {
        names
            .iter()
            .filter(|name| guard.input(name).is_some())
            .join("`, `")
    };
    let names = given(&[&WORK_INPUTS[..], &STEP_ONLY_INPUTS].concat());
    if names.is_empty() {
        return None;
    }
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

/// Finds a step that starts before the job action has finished setting up. One that calls a model is named first.
fn late_guard(workflow: &Workflow, job: &Job, guard: &GuardStep) -> Option<Problem> {
    let mut missed = work_steps(job.place.within(&workflow.root));
    missed.retain(|step| !step.turn.follows(guard.turn) && step.place(&job.place) != guard.place);
    let model_step = missed.iter().find(|step| steps::shows_model(step.value));
    let step = model_step.or(missed.first())?;
    let severity = if model_step.is_some() {
        Warning
    } else {
        Advice
    };
    let effect = if model_step.is_some() {
        "its requests get no fallback"
    } else {
        "nobody is told if it fails"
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

/// Finds `steps: ${{ toJSON(steps) }}`. The runner hands an input over as one variable, and Linux starts no program
/// with a variable that is too large.
fn large_steps(guard: &GuardStep) -> Option<Problem> {
    let written: String = guard.input("steps")?.split_whitespace().collect();
    if !written.to_lowercase().contains("tojson(steps)") {
        return None;
    }
    let message = "`steps` holds every step's outputs. Past 128 KiB the guard's last step cannot start, and tells nobody.";
    let fix = "Write `steps: ${{ toJSON(steps.*.outcome) }}`.";
    Some(Problem::new(Warning, "large_input", message, fix))
}

/// Finds the steps whose requests the job action will not see. `intercepts_all` says that the job action has
/// `intercept: true`, with which it also sees the requests of JavaScript actions.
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
        .filter(|step| steps::action_of(step.value) == Some("actions/setup-python"))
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
        if let Some(problem) = problem {
            problems.push((step.place(&job.place), problem));
        }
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

/// The problem, if any, of a step that uses someone else's action.
fn unreached_action(step: &Value, intercepts_all: bool) -> Option<Problem> {
    let name = title(step);
    let in_docker = steps::runs_in_docker(step);
    let shows_model = steps::shows_model(step);
    if in_docker && shows_model {
        let message = format!(
            "The step `{name}` runs in Docker, which cannot reach the guard, so its requests get no fallback."
        );
        let fix = "Call the model from a script step. You are told if this step fails.";
        return Some(Problem::new(Advice, "unguarded_step", message, fix));
    }
    // `intercept: true` sets a proxy for the whole job. A Docker action could not reach that proxy, so the guard sets
    // none in a job that has such an action.
    if in_docker && intercepts_all {
        let message = format!(
            "The step `{name}` runs in Docker, so `intercept: true` does not reach this job's JavaScript actions."
        );
        let fix = "Move that step to a job of its own.";
        return Some(Problem::new(Advice, "unguarded_step", message, fix));
    }
    if shows_model && !intercepts_all {
        let message = format!(
            "The step `{name}` seems to call a model. Of an action, only the scripts are guarded."
        );
        let fix = "If it is a JavaScript action, give the job action `intercept: true`.";
        return Some(Problem::new(Advice, "unguarded_step", message, fix));
    }
    None
}

/// Finds providers that `model` or `fallback_models` names, and whose key no step of the job has.
fn missing_keys(job: &Job, guard: &GuardStep) -> Vec<Problem> {
    let entries = ["model", "fallback_models"]
        .into_iter()
        .filter_map(|name| guard.input(name))
        .flat_map(values::list);
    let chained = entries
        .filter_map(|entry| Provider::called(entry.split_once(':')?.0.trim()))
        .unique();
    let mut problems = Vec::new();
    for provider in chained {
        // `HF_TOKEN` has other uses than models, so it is not counted in `job.providers` even when it is there.
        if job.providers.contains(&provider) || provider.profile().name_sign == NameSign::Never {
            continue;
        }
        let title = provider.profile().title;
        let key = provider.profile().key_variables[0];
        let message = format!("No step has `{key}`, so the chain skips the models of {title}.");
        let fix = format!("Add `{key}` to the `env` of the job action's step.");
        problems.push(Problem::new(Warning, "hidden_key", message, fix));
    }
    problems
}
