//! Which of a job's steps are scripts, and whether the job action can stand in for their shells.

use super::steps::{GuardForm, title, used};
use super::yaml::{self, Value};

/// The runner looks these up on `PATH`, where the job action puts stand-ins for them.
pub const STOOD_IN_FOR: [&str; 3] = ["bash", "sh", "python"];
/// The name of the guard as a shell.
pub const OWN_SHELL: &str = "quota-guard";

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct ScriptStep {
    /// Of the step, or of the group that it is in.
    pub position: usize,
    pub title: String,
    /// As the workflow writes it, or the runner's default.
    pub shell: String,
    pub is_conditional: bool,
}

impl ScriptStep {
    pub fn program(&self) -> &str {
        self.shell.split_whitespace().next().unwrap_or_default()
    }

    /// Of a shell that an expression gives, nothing is known.
    pub fn is_out_of_reach(&self) -> bool {
        !STOOD_IN_FOR.contains(&self.program()) && self.program() != OWN_SHELL && !self.shell.contains("${{")
    }

    /// The `shell` that has the guard run it.
    pub fn guarded_shell(&self) -> String {
        let placeholder = if self.shell.contains("{0}") { "" } else { " {0}" };
        let flags = match self.shell.as_str() {
            "bash" => " --noprofile --norc -e -o pipefail",
            "sh" => " -e",
            _ => "",
        };
        format!("{OWN_SHELL} {}{flags}{placeholder}", self.shell)
    }
}

/// The steps after the job action, with those inside groups, each with its position.
pub fn later_steps(job: &Value) -> Vec<(usize, &Value)> {
    let steps: Vec<&Value> = yaml::items(&job["steps"]).collect();
    let guard = steps.iter().position(|step| used(step).and_then(GuardForm::of) == Some(GuardForm::Job));
    let mut later = Vec::new();
    for (position, step) in steps.into_iter().enumerate().skip(guard.map_or(0, |position| position + 1)) {
        later.push((position, step));
        later.extend(yaml::items(&step["parallel"]).map(|member| (position, member)));
    }
    later
}

pub fn script_steps(workflow: &Value, job: &Value, is_windows: bool) -> Vec<ScriptStep> {
    let default = [job, workflow].into_iter().find_map(|holder| yaml::text(&holder["defaults"]["run"]["shell"]));
    let default = default.unwrap_or_else(|| if is_windows { "pwsh" } else { "bash -e {0}" }.to_owned());
    let scripts = later_steps(job).into_iter().filter(|(_, step)| step.get("run").is_some());
    let read = |(position, step): (usize, &Value)| ScriptStep {
        position,
        title: title(step),
        shell: yaml::text(&step["shell"]).unwrap_or_else(|| default.clone()).trim().to_owned(),
        is_conditional: step.get("if").is_some(),
    };
    scripts.map(read).collect()
}
