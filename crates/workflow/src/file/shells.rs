//! Reads which of a job's steps are scripts, and whether the job action can guard them.
//!
//! The job action (`quota-guard/job`) guards a script step through a stand-in: a program on `PATH` that has the
//! name of the step's shell, and runs the real shell under the guard.

use super::order::{WorkStep, work_steps};
use super::steps::{GuardForm, title};
use super::yaml;
use super::yaml::Value;

/// The shells for which the job action puts stand-ins on `PATH`, where the runner looks them up.
pub const STOOD_IN_FOR: [&str; 3] = ["bash", "sh", "python"];
/// A step whose shell has no stand-in can name the guard itself, as in `shell: quota-guard pwsh {0}`.
pub const OWN_SHELL: &str = "quota-guard";

/// A step that has `run`.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct ScriptStep {
    pub title: String,
    /// Its `shell` as the workflow writes it, or else the default.
    pub shell: String,
    /// It has an `if`.
    pub is_conditional: bool,
}

impl ScriptStep {
    /// `None` for a step that uses an action.
    pub fn read(step: &Value, default_shell: &str) -> Option<Self> {
        step.get("run")?;
        let shell = yaml::text(&step["shell"]).unwrap_or_else(|| default_shell.to_owned());
        Some(Self {
            title: title(step),
            shell: shell.trim().to_owned(),
            is_conditional: step.get("if").is_some(),
        })
    }

    /// The first word of its `shell`.
    pub fn program(&self) -> &str {
        self.shell.split_whitespace().next().unwrap_or_default()
    }

    /// Whether its shell certainly runs without the guard. That is not known of a shell that an expression gives.
    pub fn is_out_of_reach(&self) -> bool {
        let is_guarded = STOOD_IN_FOR.contains(&self.program()) || self.program() == OWN_SHELL;
        let is_expression = self.shell.contains("${{");
        !is_guarded && !is_expression
    }

    /// The value of `shell` that has the guard run this step, with the flags that the runner would have added.
    pub fn guarded_shell(&self) -> String {
        let placeholder = if self.shell.contains("{0}") {
            ""
        } else {
            " {0}"
        };
        let flags = match self.shell.as_str() {
            "bash" => " --noprofile --norc -e -o pipefail",
            "sh" => " -e",
            _ => "",
        };
        format!("{OWN_SHELL} {}{flags}{placeholder}", self.shell)
    }
}

pub fn job_action_step(job: &Value) -> Option<WorkStep<'_>> {
    work_steps(job)
        .into_iter()
        .find(|step| GuardForm::of_step(step.value) == Some(GuardForm::Job))
}

/// The steps that follow the job action, or all of them in a job that has none yet.
pub fn later_steps(job: &Value) -> Vec<WorkStep<'_>> {
    let mut steps = work_steps(job);
    if let Some(job_action) = job_action_step(job) {
        steps.retain(|step| step.turn.follows(job_action.turn));
    }
    steps
}

/// The shell of the job's steps that name none.
pub fn default_shell(workflow: &Value, job: &Value, is_windows: bool) -> String {
    let written = [job, workflow]
        .into_iter()
        .find_map(|holder| yaml::text(&holder["defaults"]["run"]["shell"]));
    match written {
        Some(shell) => shell,
        None if is_windows => "pwsh".to_owned(),
        None => "bash -e {0}".to_owned(),
    }
}
