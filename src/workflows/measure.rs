//! Gathers what the event, the workflow file and the run history say about this run's timing.

use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use chrono::{DateTime, Utc};
use tokio::time::Instant;

use guard_base::env::Env;
use guard_base::github::Context;
use guard_io::clock::Clock;
use guard_workflow::github::model::Run;
use guard_workflow::schedule::cron::Cron;
use guard_workflow::schedule::drift::timing::{Timing, TimingInput};
use guard_workflow::schedule::lines::BackupLines;
use guard_workflow::schedule::workflow::{FOLDER, Workflow};

use super::files;
use crate::github;
use crate::github::{GitHub, Repo};

pub const GITHUB_BUDGET: Duration = Duration::from_secs(15);

/// A run's timing, with the workflow that it was measured by.
#[derive(Default)]
pub struct Measurement {
    pub timing: Timing,
    pub workflow: Option<Workflow>,
    pub path: Option<String>,
}

/// Never fails, and returns within `budget`.
pub async fn measure(
    context: &Context,
    env: &Env,
    token: Option<&str>,
    clock: &Clock,
    budget: Duration,
) -> Timing {
    survey(context, env, token, clock, budget, &BackupLines::default())
        .await
        .timing
}

/// As `measure`, with no slot for the lines in `backups`.
pub async fn survey(
    context: &Context,
    env: &Env,
    token: Option<&str>,
    clock: &Clock,
    budget: Duration,
    backups: &BackupLines,
) -> Measurement {
    let now = clock.now();
    let scheduled = context.is_scheduled();
    if !context.in_actions && !scheduled {
        return Measurement {
            timing: Timing {
                created_at: now,
                ..Timing::default()
            },
            ..Measurement::default()
        };
    }
    let api = Api {
        context,
        token,
        clock,
        deadline: Instant::now() + budget,
        repo: Default::default(),
    };
    let cron = context.cron.as_deref().filter(|_| scheduled);
    let (named_path, local) = checked_out(context, env).unzip();
    let path = context.workflow_path.clone().or(named_path);
    let found = match &path {
        Some(path) => {
            let (own, workflow, history) = tokio::join!(
                api.own_run(),
                api.workflow(path, local, cron),
                api.history(path)
            );
            Found {
                path: Some(path.clone()),
                own,
                workflow,
                history,
            }
        }
        None => api.by_own_run().await,
    };

    let own = found
        .own
        .as_ref()
        .ok()
        .or_else(|| own_in(found.history.as_deref().ok()?, context));
    let created_at = own.map_or(now, |run| run.created_at);
    let previous = found
        .history
        .as_deref()
        .ok()
        .and_then(|runs| previous_in(runs, context, created_at));
    let real = found
        .workflow
        .as_ref()
        .ok()
        .map(|workflow| backups.without(workflow));
    let mut timing = Timing::of(TimingInput {
        created_at,
        scheduled: scheduled && !cron.is_some_and(|cron| backups.has(cron)),
        cron,
        workflow: real.as_ref(),
        job: context.job.as_deref(),
        previous: previous.map(|run| run.created_at),
    });
    if scheduled {
        timing.notes.extend(found.gaps(own.is_some()));
    }
    if let (Some(1..), Some(previous)) = (timing.missed_slots, previous)
        && api.schedule_changed(&found, previous).await
    {
        timing.note_schedule_change();
    }
    Measurement {
        timing,
        workflow: found.workflow.ok(),
        path: found.path,
    }
}

struct Found {
    path: Option<String>,
    own: Result<Run>,
    workflow: Result<Workflow>,
    history: Result<Vec<Run>>,
}

impl Found {
    fn gaps(&self, creation_known: bool) -> impl Iterator<Item = String> {
        let runs = match (&self.own, &self.history) {
            (Err(error), Err(_)) => Some(format!(
                "Drift is by the clock, and missed slots were not counted: {error}."
            )),
            (Err(error), Ok(_)) if !creation_known => {
                Some(format!("Drift is by the clock: {error}."))
            }
            (_, Err(error)) => Some(format!("Missed slots were not counted: {error}.")),
            _ => None,
        };
        let file = self.workflow.as_ref().err();
        let file = file.map(|error| {
            format!("Without the workflow file, the event's cron is read as UTC: {error}.")
        });
        runs.into_iter().chain(file)
    }
}

/// The workflow's path and file in the checkout. `act` gives only its name, or its file's name if it has none.
fn checked_out(context: &Context, env: &Env) -> Option<(String, Workflow)> {
    let root = files::workspace(env);
    if let Some(path) = &context.workflow_path {
        return Some((path.clone(), files::read(&root.join(path)).ok()?));
    }
    let wanted = context.workflow.as_deref()?;
    files::list(&root.join(FOLDER))
        .into_iter()
        .find_map(|file| {
            let (name, workflow) = (file.file_name()?.to_str()?, files::read(&file).ok()?);
            let path = format!("{FOLDER}/{name}");
            [workflow.name.as_deref().unwrap_or(name), &path]
                .contains(&wanted)
                .then_some((path, workflow))
        })
}

fn own_in<'a>(runs: &'a [Run], context: &Context) -> Option<&'a Run> {
    runs.iter().find(|run| Some(run.id) == context.run_id)
}

/// A manual run fills no slot.
fn previous_in<'a>(
    runs: &'a [Run],
    context: &Context,
    created_at: DateTime<Utc>,
) -> Option<&'a Run> {
    runs.iter().find(|run| {
        run.is_scheduled() && Some(run.id) != context.run_id && run.created_at <= created_at
    })
}

struct Api<'a> {
    context: &'a Context,
    token: Option<&'a str>,
    clock: &'a Clock,
    deadline: Instant,
    /// Set up at the first call: a manual run with a checkout makes none.
    repo: tokio::sync::OnceCell<Repo>,
}

impl Api<'_> {
    async fn ask<T>(&self, call: impl AsyncFnOnce(&Repo) -> github::Result<T>) -> Result<T> {
        let connect = async || {
            let name = self
                .context
                .repository
                .as_deref()
                .context("GITHUB_REPOSITORY is not set")?;
            let token = self
                .token
                .context("there is no token; pass one that has `actions: read`")?;
            anyhow::Ok(GitHub::new(self.context, Some(token), self.clock)?.repo(name))
        };
        let repo = self.repo.get_or_try_init(connect).await?;
        github::in_time(self.deadline, call(repo)).await
    }

    /// A re-run keeps the creation time of its first attempt, which says nothing about now.
    fn scheduled_id(&self) -> Result<u64> {
        self.context
            .run_id
            .filter(|_| self.context.is_scheduled())
            .context("GITHUB_RUN_ID names no scheduled run")
    }

    async fn own_run(&self) -> Result<Run> {
        let id = self.scheduled_id()?;
        self.ask(async |repo| repo.run(id).await).await
    }

    /// Without the workflow's path, the run has to name it first.
    async fn by_own_run(&self) -> Found {
        let own = self.own_run().await;
        let path = own
            .as_ref()
            .ok()
            .and_then(|run| Some(run.path.as_ref()?.split('@').next()?.to_owned()));
        let known = || path.as_deref().context("the workflow's file is unknown");
        let (workflow, history) =
            tokio::join!(async { self.workflow(known()?, None, None).await }, async {
                self.history(known()?).await
            });
        Found {
            path,
            own,
            workflow,
            history,
        }
    }

    async fn history(&self, path: &str) -> Result<Vec<Run>> {
        self.scheduled_id()?;
        let has_previous = |runs: &[Run]| {
            let created_at =
                own_in(runs, self.context).map_or(self.clock.now(), |run| run.created_at);
            previous_in(runs, self.context, created_at).is_some()
        };
        let file = path.rsplit('/').next().unwrap_or(path);
        let history = self
            .ask(async |repo| repo.runs_until(file, has_previous).await)
            .await?;
        if !history.complete {
            bail!(
                "none of the workflow's last {} runs was scheduled",
                history.runs.len()
            );
        }
        Ok(history.runs)
    }

    /// The checkout's file will do unless it lacks the event's cron, as one from another branch may.
    async fn workflow(
        &self,
        path: &str,
        local: Option<Workflow>,
        cron: Option<&str>,
    ) -> Result<Workflow> {
        let cron = cron.and_then(|text| Cron::parse(text).ok());
        let lacks_cron = |workflow: &Workflow| {
            cron.as_ref().is_some_and(|cron| {
                workflow
                    .timetable()
                    .0
                    .iter()
                    .all(|schedule| schedule.cron != *cron)
            })
        };
        match local {
            Some(workflow) if !lacks_cron(&workflow) => Ok(workflow),
            _ => self
                .file(path, self.context.workflow_sha.as_deref())
                .await
                .or_else(|error| local.ok_or(error)),
        }
    }

    async fn file(&self, path: &str, commit: Option<&str>) -> Result<Workflow> {
        let text = self.ask(async |repo| repo.file(path, commit).await).await?;
        let text = text.with_context(|| {
            format!("GitHub shows no {path}; the token may lack `contents: read`")
        })?;
        Ok(Workflow::parse(&text)?)
    }

    async fn schedule_changed(&self, found: &Found, previous: &Run) -> bool {
        let commit = previous
            .head_sha
            .as_ref()
            .filter(|sha| Some(*sha) != self.context.workflow_sha.as_ref());
        let (Some(path), Ok(now), Some(commit)) = (&found.path, &found.workflow, commit) else {
            return false;
        };
        self.file(path, Some(commit))
            .await
            .is_ok_and(|then| then.timetable() != now.timetable())
    }
}
