//! What every step of a run works with.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use clap::ArgMatches;
use indexmap::IndexSet;
use uuid::Uuid;

use super::command_outputs::StepOutputFile;
use super::{settings::Settings, state::JobState, state_folder::StateFolder, task::Task};
use crate::base::text::short_hash;
use crate::base::{clock::Clock, env::Env, http, redact::Redactor, secrets::Secrets, signals::Cancellation};
use crate::gateway::{addresses::Binding, tls::AUTHORITY_VARIABLES};
use crate::github::{GitHub, Repo, context::Context, job_context};
use crate::incident::claims::Claims;
use crate::incident::marker::{run_key, sibling_key};
use crate::notify::{heartbeat::Ping, send};
use crate::provider::elsewhere::{self, LeftAlone};
use crate::provider::{hints::Hints, job_texts, lists::KnownLists, routes::Routes};
use crate::quota::answers::lease::Lease;
use crate::record::{journal::Journal, logbook::Duty};
use crate::schedule::drift::timing::Timing;

const NOTHING_TO_RUN: &str = "command: there is nothing to run; set `command` or `digest`, or put a command after `--`";
const PING_BUDGET: Duration = Duration::from_secs(10);
const PING_BUDGET_ON_CANCEL: Duration = Duration::from_secs(1);

pub struct RunContext {
    pub env: Env,
    pub context: Context,
    pub settings: Settings,
    /// The same in each process of one run.
    pub id: String,
    /// Tells this job's incident from others.
    pub incident_key: String,
    pub routes: Routes,
    pub left_alone: Vec<LeftAlone>,
    /// Files of certificates that the command's clients trust.
    pub authorities: Vec<PathBuf>,
    /// Where the gateway of a guarded job listens.
    pub binding: Option<Binding>,
    /// Where, in a guarded job's file of answers, those of earlier runs end.
    pub earlier_answers: Option<u64>,
    /// What the guarded job around this step has settled about their slot.
    pub slot_of_job: Option<(Timing, Duty)>,
    pub clock: Clock,
    pub secrets: Secrets,
    pub cancellation: Cancellation,
    pub folder: StateFolder,
    pub output_file: StepOutputFile,
    pub state: RefCell<JobState>,
    pub lease: OnceCell<Lease>,
    pub journal: Arc<Journal>,
    claims: tokio::sync::OnceCell<Claims>,
}

impl RunContext {
    /// Reads no state and none of the job's files, so that it can still be made after a crash.
    pub fn new(args: &ArgMatches, env: &Env, journal: Option<&Path>) -> Result<Self> {
        let context = job_context(env);
        let settings = Settings::read(args, &context, env);
        let mut redactor = Redactor::from_env(env);
        settings.alerts.secrets().chain(settings.quota.resume_secret.clone()).for_each(|secret| redactor.add(&secret));
        // Without the environment's secrets, the key outlasts a change of them.
        let incident_key = sibling_key(run_key(&redactor.clean(&settings.name)), settings.sibling.as_deref());
        settings.task.iter().for_each(|task| redactor.add_arguments(&task.words()));
        let secrets = Secrets::new(redactor);
        let folder = settings.state_dir.clone().unwrap_or_else(|| default_state_dir(env, &settings.name));
        Ok(Self {
            id: short_hash(&journal.map_or_else(|| Uuid::new_v4().to_string(), |path| path.display().to_string())),
            journal: Journal::open(journal, secrets.clone()).context("could not open the journal")?.into(),
            routes: Routes::new(env, settings.chain.clone(), &settings.providers, settings.quota.project.clone()),
            folder: StateFolder::new(&std::path::absolute(&folder).unwrap_or(folder), &settings.name)
                .of_sibling(settings.sibling.clone()),
            cancellation: Cancellation::listen()?,
            clock: Clock::from_env(env),
            output_file: StepOutputFile::note(env),
            env: env.clone(),
            left_alone: Vec::new(),
            authorities: Vec::new(),
            binding: None,
            earlier_answers: None,
            slot_of_job: None,
            state: RefCell::default(),
            lease: OnceCell::new(),
            claims: Default::default(),
            context,
            settings,
            incident_key,
            secrets,
        })
    }

    /// Reads the job's state and its own texts. Gives a warning for each part of the state that could not be read.
    pub fn load(&mut self) -> Vec<String> {
        self.test_panic("set-up");
        self.settings.problems.splice(..0, self.settings.task.is_none().then(|| NOTHING_TO_RUN.to_owned()));
        self.settings.problems.extend(missing_path(&self.settings));
        self.take_hints(&read_hints(&self.settings));
        self.load_state()
    }

    pub fn take_hints(&mut self, hints: &Hints) {
        self.secrets.redactor().add_variables(hints.literals());
        if !self.settings.is_digest() {
            // Only the digest's address for these providers is known: other clients differ in region and path.
            self.routes.upstreams.retain(|it| it.exact || it.owner.profile().is_presumed);
        }
        self.left_alone = elsewhere::leave_alone(&mut self.routes, &self.env, hints);
        self.authorities = authorities(&self.env, hints, &self.settings);
    }

    pub fn load_state(&mut self) -> Vec<String> {
        let (state, warnings) = self.folder.load(self.clock.now());
        self.routes.lists = KnownLists::new(state.model_lists.clone());
        self.state = state.into();
        warnings
    }

    pub fn repo(&self) -> Result<Repo> {
        let name = self.context.repository.as_deref().context("GITHUB_REPOSITORY is not set")?;
        Ok(GitHub::new(&self.context, self.settings.alerts.token.as_deref(), &self.clock)?.repo(name))
    }

    /// Listed once, within the first caller's `budget`.
    pub async fn claims(&self, budget: Duration) -> &Claims {
        self.claims.get_or_init(|| Claims::list(&self.settings.alerts, &self.context, &self.clock, budget)).await
    }

    pub fn save(&self) -> Result<()> {
        self.folder.save(&mut self.state.borrow_mut(), self.clock.now())
    }

    /// Gives a warning if the heartbeat did not take it.
    pub async fn ping(&self, ping: Ping<'_>) -> Option<String> {
        let heartbeat = self.settings.alerts.heartbeat.as_ref()?;
        // With backup lines most runs end without a ping, and a start would leave the check waiting for one.
        if matches!(ping, Ping::Start) && !self.settings.backup_crons.is_empty() {
            return None;
        }
        let sent = async { send::ping(heartbeat, &http::client(PING_BUDGET)?, &self.id, ping, PING_BUDGET).await };
        let result = self.cancellation.allowing(PING_BUDGET_ON_CANCEL, sent).await?;
        result.err().map(|error| format!("{error:#}"))
    }

    pub fn test_panic(&self, stage: &str) {
        let asked = cfg!(feature = "internals") && self.env.get("QUOTA_GUARD_TEST_PANIC") == Some(stage);
        assert!(!asked, "a test asked for this panic");
    }
}

fn read_hints(settings: &Settings) -> Hints {
    // The digest takes its variables as they come.
    let Some(task) = settings.task.as_ref().filter(|task| !matches!(task, Task::Digest(_))) else {
        return Hints::default();
    };
    let fallback = settings.fallback_command.clone().map(|text| ("fallback_command", text));
    let commands: Vec<_> = [("the command", task.text())].into_iter().chain(fallback).collect();
    job_texts::read(&commands, settings.working_directory.as_deref().unwrap_or(".".as_ref()))
}

fn authorities(env: &Env, hints: &Hints, settings: &Settings) -> Vec<PathBuf> {
    let named = env
        .iter()
        .chain(hints.literals())
        .filter(|(name, path)| AUTHORITY_VARIABLES.contains(name) && !path.is_empty());
    let directory = settings.working_directory.clone().unwrap_or_default();
    named.map(|(_, path)| directory.join(env.path(path.trim()))).collect::<IndexSet<_>>().into_iter().collect()
}

fn missing_path(settings: &Settings) -> Option<String> {
    let directory = settings.working_directory.clone().unwrap_or_else(|| PathBuf::from("."));
    let problem = match &settings.task {
        _ if !directory.is_dir() => format!("working_directory: `{}` is not a folder", directory.display()),
        Some(Task::Digest(file)) if !directory.join(file).is_file() => format!("digest: `{file}` is not a file"),
        _ => return None,
    };
    Some(format!("{problem}; check the path, and that checkout comes first"))
}

/// `action.yml` names the folder that it restores. Without it, each job in each directory gets its own.
fn default_state_dir(env: &Env, name: &str) -> PathBuf {
    let directory = std::env::current_dir().unwrap_or_default();
    super::state_folder::default_root(env).join(short_hash(&format!("{}\n{name}", directory.display())))
}
