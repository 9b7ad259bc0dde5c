//! Which of a job's steps are scripts, and whether the job action can stand in for their shells.

use super::order::{WorkStep, work_steps};
use super::steps::{GuardForm, title};
use super::yaml;
use super::yaml::Value;

/// The runner looks these up on `PATH`, where the job action puts stand-ins for them.
pub const STOOD_IN_FOR: [&str; 3] = ["bash", "sh", "python"];
/// The name of the guard as a shell.
pub const OWN_SHELL: &str = "quota-guard";

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct ScriptStep {
    pub title: String,
    /// As the workflow writes it, or the runner's default.
    pub shell: String,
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

    pub fn program(&self) -> &str {
        self.shell.split_whitespace().next().unwrap_or_default()
    }

    /// Of a shell that an expression gives, nothing is known.
    pub fn is_out_of_reach(&self) -> bool {
        !STOOD_IN_FOR.contains(&self.program())
            && self.program() != OWN_SHELL
            && !self.shell.contains("${{")
    }

    /// The `shell` that has the guard run it.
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

pub fn default_shell(workflow: &Value, job: &Value, is_windows: bool) -> String {
    let written = [job, workflow]
        .into_iter()
        .find_map(|holder| yaml::text(&holder["defaults"]["run"]["shell"]));
    written.unwrap_or_else(|| if is_windows { "pwsh" } else { "bash -e {0}" }.to_owned())
}
