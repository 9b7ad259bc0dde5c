//! What GitHub adds to an audit. Every failure becomes a note, and the audit goes on without that part.

use std::path::Path;

use chrono::{DateTime, Utc};
use futures_util::{StreamExt, stream};

use guard_base::github::Context;
use guard_io::clock::Clock;
use guard_workflow::doctor::audit::WorkflowFile;
use guard_workflow::doctor::setup::RepositoryTraits;
use guard_workflow::github::model::{Run, WorkflowInfo};
use guard_workflow::schedule::drift::usual::UsualDrift;
use guard_workflow::schedule::slots::Timetable;
use guard_workflow::schedule::workflow::{FOLDER, Workflow};
use guard_workflow::schedule::yaml::Unreadable;

use crate::github;
use crate::github::{GitHub, Repo};

const SAMPLE_RUNS: usize = 30;
const CALLS_AT_ONCE: usize = 4;

#[derive(Default)]
pub struct Remote {
    repo: Option<Repo>,
    workflows: Vec<WorkflowInfo>,
    pub repository: RepositoryTraits,
    pub notes: Vec<String>,
}

impl Remote {
    pub async fn open(context: &Context, token: Option<&str>, clock: &Clock) -> Self {
        let mut remote = Self::default();
        let (Some(name), Some(token)) = (&context.repository, token) else {
            let note = "Without GITHUB_REPOSITORY and a token, drift is not measured and the 60-day cut-off is not checked.";
            remote.notes.push(note.to_owned());
            return remote;
        };
        let Some(github) = remote.keep(
            "GitHub was not asked",
            GitHub::new(context, Some(token), clock),
        ) else {
            return remote;
        };
        let repo = github.repo(name);
        let (info, workflows) = tokio::join!(repo.info(), repo.workflows());
        if let Some(info) = remote.keep("The 60-day cut-off was not checked", info) {
            let public_push = info.pushed_at.filter(|_| !info.private);
            remote.repository = RepositoryTraits {
                issues_off: info.has_issues == Some(false),
                public_push,
            };
        }
        remote.workflows = remote
            .keep("The run history was not used", workflows)
            .unwrap_or_default();
        // The list also holds workflows that GitHub makes itself, which have no file.
        remote
            .workflows
            .retain(|workflow| workflow.path.starts_with(FOLDER) && workflow.state != "deleted");
        remote.repo = Some(repo);
        remote
    }

    fn keep<T>(
        &mut self,
        consequence: &str,
        result: Result<T, impl std::fmt::Display>,
    ) -> Option<T> {
        let note = |error: &_| format!("{consequence}: {error}.");
        self.notes.extend(
            result
                .as_ref()
                .err()
                .map(note)
                .filter(|note| !self.notes.contains(note)),
        );
        result.ok()
    }

    /// The default branch's workflow files: those that `wanted` names, or all.
    pub async fn workflows(&self, wanted: &[String]) -> Vec<WorkflowFile> {
        let Some(repo) = &self.repo else {
            return Vec::new();
        };
        let paths = self.workflows.iter().map(|workflow| &workflow.path);
        let paths =
            paths.filter(|path| wanted.is_empty() || wanted.iter().any(|name| names(name, path)));
        let read = async |path: &String| {
            // A workflow that exists only on another branch is listed too, and is never scheduled.
            let text = repo.file(path, None).await.transpose()?;
            let workflow = text
                .map_err(Unreadable::whole)
                .and_then(|text| Workflow::parse(&text));
            Some(WorkflowFile {
                file: path.clone(),
                workflow,
                state: None,
            })
        };
        let workflows: Vec<_> = stream::iter(paths)
            .map(read)
            .buffered(CALLS_AT_ONCE)
            .collect()
            .await;
        workflows.into_iter().flatten().collect()
    }

    pub fn add_states(&self, workflows: &mut [WorkflowFile]) {
        for file in workflows {
            file.state = self.listed(file).map(|workflow| workflow.state.clone());
        }
    }

    fn listed(&self, file: &WorkflowFile) -> Option<&WorkflowInfo> {
        let name = Path::new(&file.file).file_name();
        self.workflows
            .iter()
            .find(|workflow| Path::new(&workflow.path).file_name() == name)
    }

    pub async fn drift(&mut self, workflows: &[WorkflowFile], at: DateTime<Utc>) -> UsualDrift {
        let scheduled = workflows.iter().filter(|file| {
            file.workflow
                .as_ref()
                .is_ok_and(|it| !it.schedules.is_empty())
        });
        let calls =
            scheduled.filter_map(|file| Some(sample(self.repo.as_ref()?, self.listed(file)?, at)));
        let results: Vec<_> = stream::iter(calls).buffered(CALLS_AT_ONCE).collect().await;
        let samples = results
            .into_iter()
            .filter_map(|result| self.keep("Some run history was not used", result));
        UsualDrift::measure(&samples.collect::<Vec<_>>())
    }
}

/// Whether a file name, path, folder or glob stands for the workflow at `path`.
pub fn names(name: &str, path: &str) -> bool {
    let name = name.trim_start_matches("./").trim_end_matches('/');
    let forms = [path, path.rsplit('/').next().unwrap_or(path), FOLDER];
    forms.iter().any(|form| {
        *form == name || glob::Pattern::new(name).is_ok_and(|pattern| pattern.matches(form))
    })
}

/// The latest scheduled runs, with the crons that started them. Those may differ from the file being audited,
/// and lateness against another cron means nothing.
async fn sample(
    repo: &Repo,
    listed: &WorkflowInfo,
    at: DateTime<Utc>,
) -> github::Result<(Timetable, Vec<DateTime<Utc>>)> {
    let counts = |run: &&Run| run.is_scheduled() && run.created_at <= at;
    let enough = |runs: &[Run]| runs.iter().filter(counts).count() >= SAMPLE_RUNS;
    let history = repo.runs_until(&listed.id.to_string(), enough).await?;
    let mut runs: Vec<&Run> = history
        .runs
        .iter()
        .filter(counts)
        .take(SAMPLE_RUNS)
        .collect();
    let crons_of = async |run: &Run| {
        let text = repo.file(&listed.path, run.head_sha.as_deref()).await?;
        let workflow = text.and_then(|text| Workflow::parse(&text).ok());
        // Backup lines start runs too, and a run does not say which line started it.
        let entries = workflow.iter().flat_map(|it| &it.schedules);
        github::Result::Ok(Timetable(
            entries.filter_map(|entry| entry.schedule().ok()).collect(),
        ))
    };
    let Some(newest) = runs.first().copied() else {
        return Ok(Default::default());
    };
    let timetable = crons_of(newest).await?;
    while let Some(oldest) = runs
        .last()
        .filter(|oldest| oldest.head_sha != newest.head_sha)
        && crons_of(oldest).await? != timetable
    {
        runs.truncate(runs.len() / 2);
    }
    Ok((timetable, runs.iter().map(|run| run.created_at).collect()))
}
