//! What GitHub Actions says about the current run, in its `GITHUB_*` variables and in the payload of the event that
//! started it.

use itertools::Itertools;
use serde_json::Value;

use crate::env::Env;
use crate::text::encode;

/// What stands before a pull request's number in `Context::side_branch`. It cannot be taken for a branch, whose name
/// never has a space.
pub const PULL_REQUEST: &str = "pull request ";

/// Both actions put their own folder in this variable. GitHub's own variables would name another action where that one
/// calls the guard.
pub const ACTION_FOLDER_VARIABLE: &str = "QUOTA_GUARD_ACTION_FOLDER";

/// The facts about a run. Outside Actions, most are absent.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub in_actions: bool,
    pub api_url: String,
    pub server_url: String,
    /// `owner/name`.
    pub repository: Option<String>,
    pub workflow: Option<String>,
    /// Such as `.github/workflows/news.yml`.
    pub workflow_path: Option<String>,
    /// The commit that the workflow file was taken from.
    pub workflow_sha: Option<String>,
    pub job: Option<String>,
    /// `None` in a run for a tag or a pull request.
    pub branch: Option<String>,
    pub event_name: Option<String>,
    /// The file that holds the event's payload, as JSON.
    pub event_path: Option<String>,
    pub actor: Option<String>,
    pub run_id: Option<u64>,
    /// 1 for the first attempt, and one more for each re-run.
    pub run_attempt: u32,
    /// The address of the folder `docs`, in the repository and at the ref that the action was taken from.
    pub manual_url: Option<String>,
    /// The cron that fired. This and the fields below come from the event's payload.
    pub cron: Option<String>,
    pub is_private: bool,
    /// The branch or pull request that the run is for. `None` for the default branch, on which schedules run, for a
    /// tag, and where it is unknown.
    pub side_branch: Option<String>,
}

impl Context {
    pub fn read(env: &Env) -> Self {
        let text = |name| env.get(name).map(str::to_owned);
        let url = |name, default: &'static str| {
            env.get(name)
                .unwrap_or(default)
                .trim_end_matches('/')
                .to_owned()
        };
        let mut context = Self {
            in_actions: env.get("GITHUB_ACTIONS") == Some("true"),
            api_url: url("GITHUB_API_URL", "https://api.github.com"),
            server_url: url("GITHUB_SERVER_URL", "https://github.com"),
            repository: text("GITHUB_REPOSITORY"),
            workflow: text("GITHUB_WORKFLOW"),
            workflow_path: env.get("GITHUB_WORKFLOW_REF").and_then(workflow_path),
            workflow_sha: text("GITHUB_WORKFLOW_SHA"),
            job: text("GITHUB_JOB"),
            branch: env
                .get("GITHUB_REF")
                .and_then(|reference| reference.strip_prefix("refs/heads/"))
                .map(str::to_owned),
            event_name: text("GITHUB_EVENT_NAME"),
            event_path: text("GITHUB_EVENT_PATH"),
            actor: text("GITHUB_ACTOR"),
            run_id: env.get("GITHUB_RUN_ID").and_then(|id| id.parse().ok()),
            run_attempt: env
                .get("GITHUB_RUN_ATTEMPT")
                .and_then(|number| number.parse().ok())
                .unwrap_or(1),
            ..Self::default()
        };
        context.manual_url = env
            .get(ACTION_FOLDER_VARIABLE)
            .and_then(|folder| manual_url(&context, folder));
        context
    }

    /// Adds what the event's payload says.
    pub fn with_event(self, env: &Env, payload: &Value) -> Self {
        Self {
            cron: payload["schedule"]
                .as_str()
                .filter(|cron| !cron.trim().is_empty())
                .map(str::to_owned),
            is_private: payload["repository"]["private"] == true,
            side_branch: side_branch(env, payload["repository"]["default_branch"].as_str()),
            ..self
        }
    }

    /// Whether a cron started this run, and it is not a re-run.
    pub fn is_scheduled(&self) -> bool {
        self.event_name.as_deref() == Some("schedule") && self.run_attempt == 1
    }

    /// Whether a person pressed "Run workflow" or "Re-run".
    pub fn is_manual(&self) -> bool {
        self.event_name.as_deref() == Some("workflow_dispatch") || self.run_attempt > 1
    }

    /// GitHub Enterprise Server has its API under this path.
    pub fn is_enterprise_server(&self) -> bool {
        self.api_url.ends_with("/api/v3")
    }

    pub fn workflow_file(&self) -> Option<&str> {
        self.workflow_path.as_deref()?.rsplit('/').next()
    }

    pub fn run_url(&self) -> Option<String> {
        Some(format!(
            "{}/{}/actions/runs/{}",
            self.server_url,
            self.repository.as_ref()?,
            self.run_id?
        ))
    }
}

fn side_branch(env: &Env, default_branch: Option<&str>) -> Option<String> {
    if env.get("GITHUB_EVENT_NAME") == Some("schedule") {
        return None;
    }
    let reference = env.get("GITHUB_REF")?;
    if let Some(pull) = reference.strip_prefix("refs/pull/") {
        return Some(format!("{PULL_REQUEST}{}", pull.split('/').next()?));
    }
    let branch = reference.strip_prefix("refs/heads/")?;
    if branch == default_branch? {
        return None;
    }
    Some(branch.to_owned())
}

/// The runner downloads an action to `_actions/OWNER/REPO/REF`, where the ref may have slashes. `None` for a folder
/// anywhere else, such as that of `uses: ./`, since its origin is not known.
fn manual_url(context: &Context, action_folder: &str) -> Option<String> {
    // An enterprise's own GitHub may have the action itself or fetch it from github.com, and the folder does not say which.
    if context.is_enterprise_server() || context.server_url.ends_with(".ghe.com") {
        return None;
    }
    let server_url = &context.server_url;
    let folder = action_folder.replace('\\', "/");
    let (_, origin) = folder.split_once("/_actions/")?;
    let mut parts = origin.split_terminator('/').map(encode);
    let (owner, repository) = parts.next_tuple()?;
    let reference = parts.join("/");
    Some(format!(
        "{server_url}/{owner}/{repository}/blob/{reference}/docs"
    ))
}

/// Whether `login` is an app's, such as that of the workflow's own token.
pub fn is_bot(login: &str) -> bool {
    login.ends_with("[bot]")
}

/// The `PATH` in `owner/repo/PATH@REF`.
fn workflow_path(reference: &str) -> Option<String> {
    let path = reference.splitn(3, '/').nth(2)?;
    Some(
        path.split_once('@')
            .map_or(path, |(path, _)| path)
            .to_owned(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_is_where_the_action_came_from() {
        let context = Context {
            server_url: "https://github.com".to_owned(),
            ..Context::default()
        };
        let url = |folder| manual_url(&context, folder);
        assert_eq!(
            url("/home/runner/work/_actions/fork/guard/v1").unwrap(),
            "https://github.com/fork/guard/blob/v1/docs"
        );
        assert_eq!(
            url(r"D:\a\_actions\fork\guard\fix\(#7)\").unwrap(),
            "https://github.com/fork/guard/blob/fix/%28%237%29/docs"
        );
        assert_eq!(url("/home/runner/work/news/news/./"), None);
    }

    #[test]
    fn an_enterprises_own_github_has_no_link_to_the_manual() {
        for (server_url, api_url) in [
            ("https://git.example", "https://git.example/api/v3"),
            ("https://example.ghe.com", "https://api.example.ghe.com"),
        ] {
            let context = Context {
                server_url: server_url.to_owned(),
                api_url: api_url.to_owned(),
                ..Context::default()
            };
            assert_eq!(manual_url(&context, "/work/_actions/org/guard/v1"), None);
        }
    }
}
