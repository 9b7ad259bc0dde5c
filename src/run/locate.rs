//! Tells `action.yml` which folders to restore from the Actions cache, and under which keys.

use std::path::{Path, PathBuf};
use std::{process::ExitCode, time::Duration};

use anyhow::{Context as _, Result};
use clap::{ArgMatches, Command};
use tokio::time::Instant;
use uuid::Uuid;

use super::sibling::{self, Sibling};
use super::{settings::Settings, state_folder::StateFolder};
use crate::base::actions::{self, Level};
use crate::base::{clock::Clock, env::Env, text::short_hash};
use crate::github::{GitHub, context::Context, in_time, job_context};

/// Set for every step of a job that the job action guards.
pub const JOB_FOLDER_VARIABLE: &str = "QUOTA_GUARD_JOB_FOLDER";
/// These two come from the `job` context.
pub const JOB_ID_VARIABLE: &str = "QUOTA_GUARD_JOB_ID";
pub const JOB_WORKFLOW_VARIABLE: &str = "QUOTA_GUARD_JOB_WORKFLOW_REF";
const CALLER_BUDGET: Duration = Duration::from_secs(5);

pub fn cli() -> Command {
    Command::new("locate").hide(true)
}

pub struct StateLocation {
    pub folder: PathBuf,
    /// With the paths as the cache knows them.
    pub cached: StateFolder,
    pub caller: Option<String>,
    pub job_id: String,
    pub sibling_prefix: String,
    pub save_id: String,
}

pub async fn execute(args: &ArgMatches, env: &Env) -> Result<ExitCode> {
    let context = job_context(env);
    let settings = Settings::read(args, &context, env);
    // Such a step uses the job's state.
    let is_in_job = env.get(JOB_FOLDER_VARIABLE).is_some();
    if is_in_job && settings.has_default_name && settings.state_dir.is_none() {
        return Ok(ExitCode::SUCCESS);
    }
    let StateLocation { folder, cached, caller, job_id, sibling_prefix, save_id } =
        find(&settings, &context, env).await?;
    let text = |path: PathBuf| path.to_string_lossy().into_owned();
    let outputs = [
        ("caller", caller.unwrap_or_default()),
        ("sibling_prefix", sibling_prefix),
        ("folder", text(folder)),
        ("shared_path", text(cached.shared)),
        ("job_path", text(cached.job)),
        ("job_id", job_id),
        ("save_id", save_id),
    ];
    actions::set_outputs(env, outputs)?;
    Ok(ExitCode::SUCCESS)
}

pub async fn find(settings: &Settings, context: &Context, env: &Env) -> Result<StateLocation> {
    let (folder, as_cached) = match &settings.state_dir {
        Some(folder) => (std::path::absolute(folder)?, folder.clone()),
        None => {
            // A cache entry only matches the same path text, and `~` is the same on every runner.
            let place =
                Path::new(".cache/quota-guard").join(short_hash(context.repository.as_deref().unwrap_or_default()));
            let folder = std::env::home_dir().context("there is no home folder; set `state_dir`")?.join(&place);
            // Restoring only adds files, so what an earlier job left on this machine goes first.
            let StateFolder { shared, job, .. } = StateFolder::new(&folder, &settings.name);
            let _ = env.get(JOB_FOLDER_VARIABLE).is_none().then(|| [shared, job].map(std::fs::remove_dir_all));
            (folder, Path::new("~").join(place))
        }
    };
    let warn = |error: &anyhow::Error| {
        let text = format!("this job is not told apart from other callers of its workflow: {error:#}");
        actions::annotate(context.in_actions, Level::Warning, &text);
    };
    let caller = caller(context, settings, env).await.inspect_err(warn).ok().flatten();
    let sibling = Sibling::of(env, caller.as_deref(), settings.has_default_name).id();
    Ok(StateLocation {
        cached: StateFolder::new(&as_cached, &settings.name),
        job_id: short_hash(&settings.name),
        sibling_prefix: sibling.map(|id| format!("{id}-")).unwrap_or_default(),
        save_id: Uuid::new_v4().to_string(),
        folder,
        caller,
    })
}

/// The job that called this reusable workflow. The runner's variables are the same for each, so GitHub is asked.
async fn caller(context: &Context, settings: &Settings, env: &Env) -> Result<Option<String>> {
    let is_called = env.get(JOB_WORKFLOW_VARIABLE).is_some_and(|own| Some(own) != env.get("GITHUB_WORKFLOW_REF"));
    let id = env.get(JOB_ID_VARIABLE).and_then(|id| id.parse().ok());
    let Some((id, repository)) =
        id.zip(context.repository.as_ref()).filter(|_| is_called && sibling::is_told_apart(env))
    else {
        return Ok(None);
    };
    let repo = GitHub::new(context, settings.alerts.token.as_deref(), &Clock::from_env(env))?.repo(repository);
    let name = in_time(Instant::now() + CALLER_BUDGET, repo.job_name(id)).await?;
    Ok(name.rsplit_once(" / ").map(|(caller, _)| caller.to_owned()))
}
