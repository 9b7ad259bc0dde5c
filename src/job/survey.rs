//! Reads the job's workflow and the actions that it uses, from the runner's disk or else from GitHub.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};
use futures_util::future::join_all;
use tokio::time::Instant;

use super::outline::JobOutline;
use crate::base::{clock::Clock, env::Env};
use crate::github::{self, GitHub, Repo, context::Context};
use crate::provider::{hints::Hints, job_texts};
use crate::run::locate::JOB_WORKFLOW_VARIABLE;
use crate::schedule::yaml::{self, Value};
use crate::schedule::{files, steps::GuardForm, workflow::FOLDER};

const BUDGET: Duration = Duration::from_millis(1500);
/// Composite actions within composite actions.
const DEPTH: usize = 4;
const MOST_ACTIONS: usize = 50;
const ACTION_FILES: [&str; 2] = ["action.yml", "action.yaml"];

struct JobReader<'a> {
    context: &'a Context,
    env: &'a Env,
    github: Result<GitHub>,
    deadline: Instant,
}

/// With the reason, if the outline is not complete.
pub async fn outline(context: &Context, env: &Env, token: Option<&str>) -> (JobOutline, Option<anyhow::Error>) {
    let github = GitHub::new(context, token, &Clock::from_env(env));
    let survey = JobReader { context, env, github, deadline: Instant::now() + BUDGET };
    let (mut outline, mut trouble) = match survey.job().await {
        Ok(job) => (JobOutline::of(&job), None),
        Err(error) => (JobOutline { actions: downloaded(env), ..JobOutline::default() }, Some(error)),
    };
    let mut done = 0;
    for _ in 0..DEPTH {
        let next: Vec<String> = outline.actions.iter().take(MOST_ACTIONS).skip(done).cloned().collect();
        done += next.len();
        for (uses, action) in next.iter().zip(join_all(next.iter().map(|uses| survey.action(uses))).await) {
            match action {
                Ok(action) => outline.add_action(uses, &action),
                Err(error) => trouble = trouble.or(Some(error)),
            }
        }
    }
    (outline, trouble)
}

pub fn hints(outline: &JobOutline, workspace: &Path) -> Hints {
    job_texts::read(&[("a step", outline.text.clone())], &workspace.join("."))
}

impl JobReader<'_> {
    async fn job(&self) -> Result<Value> {
        let id = self.context.job.as_deref().context("GITHUB_JOB is not set")?;
        let mut workflow = yaml::parse(self.workflow().await?.trim_start_matches('\u{feff}'))?;
        workflow["jobs"].get_mut(id).map(std::mem::take).with_context(|| format!("the workflow has no job {id}"))
    }

    async fn workflow(&self) -> Result<String> {
        let Context { repository, workflow_path, workflow_sha, run_id, .. } = self.context;
        let called =
            self.env.get(JOB_WORKFLOW_VARIABLE).filter(|own| Some(*own) != self.env.get("GITHUB_WORKFLOW_REF"));
        let (repository, path, reference) = match called.and_then(split) {
            Some((repository, path, reference)) => (repository, path.to_owned(), Some(reference)),
            None => {
                if let Some(text) = self.checked_out() {
                    return Ok(text);
                }
                let repository = repository.as_deref().context("GITHUB_REPOSITORY is not set")?;
                let path = match workflow_path {
                    Some(path) => path.clone(),
                    None => self.path_of_run(repository, run_id.context("GITHUB_RUN_ID is not set")?).await?,
                };
                (repository, path, workflow_sha.as_deref())
            }
        };
        let text = self.file(repository, &path, reference).await?;
        text.with_context(|| format!("GitHub shows no {path}; the token may lack `contents: read`"))
    }

    /// A checkout that an earlier job left on a self-hosted runner may be of another commit.
    fn checked_out(&self) -> Option<String> {
        let is_fresh = self.env.get("RUNNER_ENVIRONMENT") != Some("self-hosted");
        let path = self.context.workflow_path.as_ref().filter(|path| is_fresh && path.starts_with(FOLDER))?;
        files::text(&files::workspace(self.env).join(path)).ok()
    }

    /// `act` names no file.
    async fn path_of_run(&self, repository: &str, id: u64) -> Result<String> {
        let run = github::in_time(self.deadline, self.repo(repository)?.run(id)).await?;
        Ok(run.path.unwrap_or_default().split('@').next().unwrap_or_default().to_owned())
    }

    /// `Null` for one that is known to need no container, or that cannot be found.
    async fn action(&self, uses: &str) -> Result<Value> {
        if GuardForm::of(uses) == Some(GuardForm::Step) {
            return Ok(Value::Null);
        }
        let own = self.context.repository.as_deref().unwrap_or_default();
        let (on_disk, repository, folder, reference) = match (uses.strip_prefix("./"), split(uses)) {
            (Some(folder), _) => (files::workspace(self.env).join(folder), own, folder, self.env.get("GITHUB_SHA")),
            (None, Some((repository, folder, reference))) => (
                actions_folder(self.env).join(repository).join(reference).join(folder),
                repository,
                folder,
                Some(reference),
            ),
            (None, None) => return Ok(Value::Null),
        };
        let mut text = ACTION_FILES.iter().find_map(|name| files::text(&on_disk.join(name)).ok());
        for name in ACTION_FILES {
            // GitHub's own actions are not worth a request.
            if text.is_none() && !uses.starts_with("actions/") {
                let path = format!("{}/{name}", folder.trim_end_matches('/'));
                text = self.file(repository, path.trim_start_matches('/'), reference).await?;
            }
        }
        Ok(yaml::parse(text.unwrap_or_default().trim_start_matches('\u{feff}')).unwrap_or_default())
    }

    async fn file(&self, repository: &str, path: &str, reference: Option<&str>) -> Result<Option<String>> {
        github::in_time(self.deadline, self.repo(repository)?.file(path, reference)).await
    }

    fn repo(&self, name: &str) -> Result<Repo> {
        Ok(self.github.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))?.repo(name))
    }
}

/// `OWNER/REPO/PATH@REF`, where the path may be empty.
fn split(name: &str) -> Option<(&str, &str, &str)> {
    let (place, reference) = name.split_once('@')?;
    let end = place.match_indices('/').nth(1).map_or(place.len(), |(at, _)| at);
    Some((&place[..end], place[end..].trim_start_matches('/'), reference))
}

/// The runner downloads every action of a job into this before the first step.
fn actions_folder(env: &Env) -> std::path::PathBuf {
    Path::new(env.get("RUNNER_WORKSPACE").unwrap_or_default()).with_file_name("_actions")
}

fn downloaded(env: &Env) -> Vec<String> {
    let pattern = format!("{}/*/*/*/action.y*ml", glob::Pattern::escape(&actions_folder(env).to_string_lossy()));
    let uses = |file: std::path::PathBuf| {
        let mut parts = file.iter().rev().skip(1).map(|part| part.to_string_lossy());
        let (reference, name, owner) = (parts.next()?, parts.next()?, parts.next()?);
        Some(format!("{owner}/{name}@{reference}"))
    };
    glob::glob(&pattern).into_iter().flatten().flatten().filter_map(uses).collect()
}
