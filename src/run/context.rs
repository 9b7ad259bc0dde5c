//! What every part of a run works with: its settings, its job's state, its journal, its secrets and its clock.
//!
//! A run is one guarded command. Its journal is the list of its events. The job's state lasts from run to run, and
//! holds the ledger, which is what is known of each model's quota. A slot is a time at which the workflow's schedule
//! is meant to start a run. An incident is a stretch of trouble, with its GitHub issue. The heartbeat is an outside
//! monitor that raises an alarm when its pings stop.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use clap::ArgMatches;
use uuid::Uuid;

use guard_base::env::Env;
use guard_base::github::Context;
use guard_base::redact::Redactor;
use guard_base::say;
use guard_base::secrets::Secrets;
use guard_base::text::short_hash;
use guard_core::incident::marker::{run_key, sibling_key};
use guard_core::record::outcome::Ending;
use guard_core::run::settings::Settings;
use guard_core::run::state::JobState;
use guard_core::run::task::Task;
use guard_core::slots::decision::SlotDecision;
use guard_gateway::answers::file::SharedAnswers;
use guard_gateway::answers::lease::Lease;
use guard_gateway::journal::Journal;
use guard_io::clock::Clock;
use guard_io::signals::Cancellation;
use guard_io::{http, send};
use guard_notify::heartbeat::Ping;
use guard_wire::lists::KnownLists;
use guard_wire::routes::Routes;
use guard_workflow::drift::timing::Timing;

use super::command_outputs::StepOutputFile;
use super::slot::Inquiry;
use super::state_folder::StateFolder;
use crate::github::{GitHub, Repo, job_context};
use crate::language;

const PING_BUDGET: Duration = Duration::from_secs(10);
const PING_BUDGET_ON_CANCEL: Duration = Duration::from_secs(1);

pub struct RunContext {
    pub env: Env,
    pub context: Context,
    pub settings: Settings,
    /// Names the run to the heartbeat and in the ledger. Processes that share a journal file have the same id.
    pub id: String,
    /// Tells this job's incident from others.
    pub incident_key: String,
    pub routes: Routes,
    /// Set for a step that shares the state of the guarded job around it.
    pub job: Option<JobShare>,
    /// The command is the script of an ordinary `run:` step, which the job action guards.
    pub is_script_step: bool,
    pub clock: Clock,
    pub secrets: Secrets,
    pub cancellation: Cancellation,
    pub folder: StateFolder,
    pub output_file: StepOutputFile,
    pub state: RefCell<JobState>,
    /// The run's hold on its file of kept answers.
    pub lease: RefCell<Option<Lease>>,
    pub journal: Arc<Journal>,
}

/// What the start of a guarded job has settled for its steps.
pub struct JobShare {
    /// How late the job is, and whether it delivers its slot. `None` if that was not decided.
    pub slot: Option<(Timing, SlotDecision)>,
    /// The models' answers that the job stores so that a failed run can resume. `None` if it stores none.
    pub answers: Option<SharedAnswers>,
}

impl RunContext {
    /// Reads no state, so that it can still be made after a crash. With `journal`, events are also written to that file.
    pub fn new(args: &ArgMatches, env: &Env, journal: Option<&Path>) -> Result<Self> {
        language::choose(args, env);
        let context = job_context(env);
        let settings = Settings::read(args, &context, env);
        let mut redactor = Redactor::from_env(env);
        for secret in settings
            .alerts
            .secrets()
            .chain(settings.quota.resume_secret.clone())
        {
            redactor.add(&secret);
        }
        // Secrets are removed from the name first, so that the incident keeps its key when one of them changes.
        let mut incident_name = redactor.clean(&settings.name);
        if let Some(number) = &settings.step_number {
            incident_name += &format!(" (step {number})");
        }
        // Siblings are jobs of one name, such as the legs of a matrix. Each has its own incident and state.
        let incident_key = sibling_key(run_key(&incident_name), settings.sibling.as_deref());
        if let Some(task) = &settings.task {
            redactor.add_arguments(&task.words());
        }
        let secrets = Secrets::new(redactor);
        let folder = settings
            .state_dir
            .clone()
            .unwrap_or_else(|| default_state_dir(env, &settings.name));
        let id = match journal {
            Some(path) => short_hash(&path.display().to_string()),
            None => short_hash(&Uuid::new_v4().to_string()),
        };
        Ok(Self {
            id,
            journal: Journal::open(journal, secrets.clone())
                .with_context(|| say!("journal-not-opened"))?
                .into(),
            routes: Routes::new(
                env,
                settings.chain.clone(),
                &settings.providers,
                settings.quota.project.clone(),
            ),
            folder: StateFolder::new(
                &std::path::absolute(&folder).unwrap_or(folder),
                &settings.name,
            )
            .of_sibling(settings.sibling.clone()),
            cancellation: Cancellation::listen()?,
            clock: Clock::from_env(env),
            output_file: StepOutputFile::snapshot(env),
            env: env.clone(),
            job: None,
            is_script_step: false,
            state: RefCell::default(),
            lease: RefCell::default(),
            context,
            settings,
            incident_key,
            secrets,
        })
    }

    /// Checks what there is to run, and reads the job's state. `mistyped` says what was wrong with the command line, and
    /// is then the only problem that is told, since the others may follow from it.
    pub fn load(&mut self, mistyped: Option<&str>) {
        self.test_panic("set-up");
        if self.settings.task.is_none() {
            self.settings
                .problems
                .insert(0, say!("setting-nothing-to-run"));
        }
        self.settings.problems.extend(missing_path(&self.settings));
        if let Some(problem) = mistyped {
            self.settings.problems = vec![problem.to_owned()];
        }
        for warning in self.load_state() {
            self.journal.warn(&warning);
        }
    }

    /// Lets the fallback models use keys and addresses that the command itself is not given.
    pub fn add_fallback_access(&mut self, variables: &[(String, String)]) {
        self.secrets.redactor().add_variables(
            variables
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_str())),
        );
        let env = self.env.with(
            variables
                .iter()
                .map(|(name, value)| (name, Some(value.clone()))),
        );
        let Settings {
            chain,
            providers,
            quota,
            ..
        } = &self.settings;
        self.routes = Routes::new(&env, chain.clone(), providers, quota.project.clone());
    }

    /// The step's `id`, or what the runner calls it for want of one. Empty outside Actions.
    pub fn step_id(&self) -> &str {
        self.env.get("GITHUB_ACTION").unwrap_or_default()
    }

    /// Reads the job's state. Gives a warning for each part that could not be read.
    pub fn load_state(&mut self) -> Vec<String> {
        let (state, warnings) = self.folder.load(self.clock.now());
        self.routes.lists = KnownLists::new(state.model_lists.clone());
        // A person may start a run because the account has just left its free tier, so that run waits for a new sign.
        if !self.context.is_manual() {
            for record in state.ledger.records() {
                if let Some(rest) = state.ledger.resting(&record.key, self.clock.now()) {
                    self.routes.lists.recall(&record.key, &rest.error);
                }
            }
        }
        self.state = state.into();
        warnings
    }

    /// Learns the variables that the workflow fills from its secrets, as far as the workflow has been read by now.
    /// They come with the run's timing, since the workflow file is read once for both.
    pub fn learn_workflow_secrets(&self) {
        let values = self
            .journal
            .read(|summary| summary.timing().job_terms.secrets.values(&self.env));
        for value in &values {
            self.secrets.add(value);
        }
    }

    /// Whether the command's output may be quoted in issues and messages. A secret can be removed only if it is known,
    /// so in Actions all of the workflow's must be known, unless the user has asked for the output.
    pub fn may_quote_output(&self) -> bool {
        let knows_secrets = self
            .journal
            .read(|summary| summary.timing().job_terms.secrets.are_all_known);
        knows_secrets || !self.context.in_actions || self.settings.has_asked_for_log
    }

    /// The run was cancelled, or its time is up.
    pub fn is_stopping(&self) -> bool {
        let deadline = self.journal.read(|summary| summary.plan.deadline());
        self.cancellation.happened()
            || deadline.is_some_and(|deadline| self.clock.now() >= deadline)
    }

    pub fn repo(&self) -> Result<Repo> {
        let name = self
            .context
            .repository
            .as_deref()
            .with_context(|| say!("variable-not-set", variable = "GITHUB_REPOSITORY"))?;
        Ok(GitHub::new(
            &self.context,
            self.settings.alerts.token.as_deref(),
            &self.clock,
        )?
        .repo(name))
    }

    pub fn inquiry(&self) -> Inquiry<'_> {
        Inquiry {
            settings: &self.settings,
            context: &self.context,
            env: &self.env,
            clock: &self.clock,
        }
    }

    /// Waits as long as the run's slot requires. Call it before the state is read. A cancel ends the wait.
    pub async fn wait_for_turn(&self) {
        let waiting = Box::pin(super::slot::wait_for_turn(self.inquiry()));
        self.cancellation.unless(waiting).await;
    }

    pub fn save(&self) -> Result<()> {
        self.folder.save(
            &mut self.state.borrow_mut(),
            &self.secrets,
            self.clock.now(),
        )
    }

    /// Tells the heartbeat that the run has started. Call it once the run is planned.
    ///
    /// A start ping makes the heartbeat wait for a second ping. A skipped run sends none. With `backup_crons`, nor does
    /// a failed run that a backup run will make up for, and that is not known at the start.
    pub async fn ping_start(&self) {
        let is_skipped = self
            .journal
            .read(|summary| summary.early_ending() == Some(&Ending::AlreadyDelivered));
        if is_skipped || !self.settings.extra_lines.backups.is_empty() {
            return;
        }
        if let Some(warning) = self.ping(Ping::Start).await {
            self.journal.warn(&warning);
        }
    }

    /// Pings the heartbeat, if there is one. Gives a warning if it did not take the ping.
    pub async fn ping(&self, ping: Ping<'_>) -> Option<String> {
        let heartbeat = self.settings.alerts.heartbeat.as_ref()?;
        let sent = async {
            send::ping(
                heartbeat,
                &http::client(PING_BUDGET)?,
                &self.id,
                ping,
                PING_BUDGET,
            )
            .await
        };
        let result = self
            .cancellation
            .allowing(PING_BUDGET_ON_CANCEL, sent)
            .await?;
        result.err().map(|error| format!("{error:#}"))
    }

    /// Panics at `stage` if a test asks for that. The shipped binary never does.
    pub fn test_panic(&self, stage: &str) {
        let asked =
            cfg!(feature = "internals") && self.env.get("QUOTA_GUARD_TEST_PANIC") == Some(stage);
        assert!(!asked, "a test asked for this panic");
    }
}

fn missing_path(settings: &Settings) -> Option<String> {
    let directory = settings
        .working_directory
        .clone()
        .unwrap_or_else(|| PathBuf::from("."));
    let problem = match &settings.task {
        _ if !directory.is_dir() => {
            say!("setting-no-folder", path = directory.display().to_string())
        }
        Some(Task::Digest(file)) if !directory.join(file).is_file() => {
            say!("setting-no-digest-file", file = file)
        }
        _ => return None,
    };
    Some(say!("setting-check-path", problem = problem))
}

/// The state folder when none is named, as outside `action.yml`. Each job in each directory gets its own.
fn default_state_dir(env: &Env, name: &str) -> PathBuf {
    let directory = std::env::current_dir().unwrap_or_default();
    super::state_folder::default_root(env)
        .join(short_hash(&format!("{}\n{name}", directory.display())))
}
