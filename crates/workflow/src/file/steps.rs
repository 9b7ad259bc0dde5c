//! Reads single facts from a workflow's steps: whether one is the guard or calls a model, what a message should call
//! it, and whether any step of a job pushes to the repository.

use guard_base::pattern::Pattern;
use guard_base::text::cut;

use super::order::work_steps;
use super::signs::ModelSigns;
use super::yaml;
use super::yaml::Value;

static GIT_PUSH: Pattern = Pattern::new(r"(?m)^[^#\n]*\bgit(?: +-c +\S+)* +push\b");
/// A script that brings its own way to sign in, or pushes to another remote.
static OTHER_REMOTE: Pattern =
    Pattern::new(r"remote +(?:set-url|add)|\bgit@|https://\S+@|auth +setup-git");
const PUSHING_ACTIONS: [&str; 6] = [
    "ad-m/github-push-action",
    "endbug/add-and-commit",
    "jamesives/github-pages-deploy-action",
    "peaceiris/actions-gh-pages",
    "peter-evans/create-pull-request",
    "stefanzweifel/git-auto-commit-action",
];

/// Which of our two actions a `uses` names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GuardForm {
    /// The step action, which guards one command.
    Step,
    /// The job action, which guards all the later steps of its job.
    Job,
}

impl GuardForm {
    pub fn of(uses: &str) -> Option<Self> {
        let action = uses.split('@').next()?.trim_end_matches('/').to_lowercase();
        if action.ends_with("/quota-guard/job") {
            Some(Self::Job)
        } else if action.ends_with("/quota-guard") {
            Some(Self::Step)
        } else {
            None
        }
    }

    pub fn of_step(step: &Value) -> Option<Self> {
        Self::of(action_of(step)?)
    }
}

/// Whether the step names a model's key, host or action.
pub fn shows_model(step: &Value) -> bool {
    ModelSigns::of(step).shows_model()
}

/// Whether the step uses a `docker://` image. An action that asks for Docker in its own `action.yml` is not
/// noticed, since only the workflow file is read.
pub fn runs_in_docker(step: &Value) -> bool {
    action_of(step).is_some_and(|action| action.starts_with("docker://"))
}

/// How a message names a step: by its name, its action or its script's first line.
pub fn title(step: &Value) -> String {
    let text = ["name", "uses", "run"]
        .into_iter()
        .find_map(|key| yaml::text(&step[key]))
        .unwrap_or_default();
    cut(text.trim().lines().next().unwrap_or_default(), 60)
}

/// Whether the job pushes with the workflow's own token, which is the only one that `permissions` governs.
pub fn pushes_with_workflow_token(job: &Value) -> bool {
    // `work_steps` gives the steps that run a script or an action, those inside groups too.
    let steps = || work_steps(job).into_iter().map(|step| step.value);
    let scripts = || {
        steps()
            .flat_map(|step| [&step["run"], &step["with"]["command"]])
            .filter_map(Value::as_str)
    };
    let is_among = |step: &Value, names: &[&str]| {
        action_of(step).is_some_and(|action| names.contains(&action.to_lowercase().as_str()))
    };
    let signs_in_otherwise = scripts().any(|script| OTHER_REMOTE.is_in(script))
        || steps()
            .any(|step| is_among(step, &["actions/checkout"]) && takes_other_credential(step));
    let by_action =
        steps().any(|step| is_among(step, &PUSHING_ACTIONS) && !takes_other_credential(step));
    if signs_in_otherwise {
        return false;
    }
    by_action || scripts().any(|script| GIT_PUSH.is_in(script))
}

/// Whether an input's text names the workflow's own token.
pub fn names_workflow_token(text: &str) -> bool {
    let text = text.to_lowercase();
    text.contains("github.token") || text.contains("secrets.github_token")
}

fn takes_other_credential(step: &Value) -> bool {
    yaml::entries(&step["with"]).any(|(name, value)| {
        let is_credential = name.ends_with("token") || name.ends_with("key");
        is_credential
            && value
                .as_str()
                .is_some_and(|text| !names_workflow_token(text))
    })
}

/// The action or workflow that a step or job names in `uses`, without the version.
pub fn action_of(holder: &Value) -> Option<&str> {
    holder["uses"].as_str()?.trim().split('@').next()
}
