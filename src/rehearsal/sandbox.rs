//! Starts this program's own `run` in a scratch folder, and collects what it leaves.

use std::fs::{self, File};
use std::{io::BufReader, path::PathBuf, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Utc};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use guard_base::env::Env;
use guard_base::text::rfc3339;
use guard_core::record::report::Report;
use guard_io::clock::{NOW_VARIABLE, SPEED_VARIABLE};
use guard_io::programs::change_variables;
use guard_io::signals::Cancellation;

use super::plan::{TIME_LIMIT, Workload};
use super::provider::SimulatorLog;
use super::provider::server::Simulator;
use super::scenario::Scenario;
use super::transcript::Transcript;
use super::{environment, samples};
use crate::run::clients::replaced::Replacements;
use crate::run::journal;

const SPEED: u32 = 1000;
const TIME_TO_STOP: Duration = Duration::from_secs(5);

/// The circumstances of one run.
pub struct Trial<'a> {
    pub scenario: Scenario,
    pub at: DateTime<Utc>,
    pub model: Option<&'a str>,
    pub fallbacks: &'a [&'a str],
    pub manual: bool,
}

/// What came of one run.
pub struct TrialResult {
    pub report: Report,
    pub is_green: bool,
    pub seen: SimulatorLog,
    pub transcript: Transcript,
    pub edition: Option<samples::SampleEdition>,
}

impl TrialResult {
    pub fn was_asked(&self) -> bool {
        self.report.requests > 0
    }

    pub fn was_all_refused(&self) -> bool {
        self.was_asked() && self.report.unanswered > 0 && self.report.models_used.is_empty()
    }

    /// The scenario's trouble really met a request.
    pub fn was_exercised(&self) -> bool {
        self.seen.refused > 0
    }
}

pub struct Sandbox {
    folder: TempDir,
    job: Workload,
    intercept: bool,
    env: Env,
    cancellation: Cancellation,
    /// Each has a state folder of its own.
    history: u32,
    /// How often the job's command has been started.
    pub starts: u32,
}

impl Sandbox {
    pub fn new(job: &Workload, intercept: bool, env: &Env) -> Result<Self> {
        let folder = TempDir::with_prefix("quota-guard-rehearsal-")
            .context("could not make a scratch folder; point TMPDIR at one that can be written")?;
        for (name, content) in samples::FILES {
            fs::write(folder.path().join(name), content)
                .context("could not write the sample feeds")?;
        }
        let cancellation = Cancellation::listen()?;
        Ok(Self {
            folder,
            job: job.clone(),
            intercept,
            env: env.clone(),
            cancellation,
            history: 0,
            starts: 0,
        })
    }

    /// The next run knows nothing of the earlier ones.
    pub fn forget(&mut self) {
        self.history += 1;
    }

    pub async fn run(&mut self, trial: &Trial<'_>) -> Result<TrialResult> {
        let simulator = Simulator::start(trial.scenario).await?;
        let _ = ["report.json", "journal"].map(|name| fs::remove_file(self.path(name)));
        let mut guard = self
            .command(trial, simulator.url())?
            .spawn()
            .context("could not start the guard")?;
        let Some(status) = self.cancellation.unless(guard.wait()).await else {
            stop(guard).await;
            bail!("the rehearsal was interrupted");
        };
        let read = |name| File::open(self.path(name)).map(BufReader::new);
        let transcript = Transcript::read(
            journal::read(&self.path("journal")),
            read("stdout")?,
            read("stderr")?,
        );
        let report = read("report.json")
            .ok()
            .and_then(|file| serde_json::from_reader::<_, Report>(file).ok());
        let report = report.with_context(|| {
            format!(
                "the guard left no report:\n{}",
                transcript.errors.lines().join("\n")
            )
        })?;
        let edition = read(samples::EDITION)
            .ok()
            .and_then(|file| serde_json::from_reader(file).ok());
        self.starts += report.total_attempts;
        Ok(TrialResult {
            report,
            is_green: status?.success(),
            seen: simulator.seen(),
            transcript,
            edition,
        })
    }

    fn command(&self, trial: &Trial, simulator: &str) -> Result<Command> {
        let ourselves =
            std::env::current_exe().context("could not find this program's own file")?;
        let mut command = Command::new(&ourselves);
        // The rehearsal may itself be in a guarded step.
        let users = Replacements::around(&self.env).undo(&self.env);
        change_variables(command.as_std_mut(), &users);
        change_variables(
            command.as_std_mut(),
            &environment::changes(&self.env.with(users), simulator),
        );
        command
            .env(NOW_VARIABLE, rfc3339(trial.at))
            .env(SPEED_VARIABLE, SPEED.to_string());
        command.envs(
            trial
                .manual
                .then_some(("GITHUB_EVENT_NAME", "workflow_dispatch")),
        );
        let fallbacks = if trial.fallbacks.is_empty() {
            "none".to_owned()
        } else {
            trial.fallbacks.join(",")
        };
        command.args(["run", "--issue=false", "--fallback-models", &fallbacks]);
        command.arg(format!("--timeout-minutes={}", TIME_LIMIT.as_secs() / 60));
        command.args(self.intercept.then_some("--intercept=true"));
        command.args(trial.model.map(|model| format!("--model={model}")));
        command
            .arg("--report")
            .arg(self.path("report.json"))
            .arg("--journal")
            .arg(self.path("journal"));
        command
            .arg("--state-dir")
            .arg(self.path(&format!("state-{}", self.history)));
        match &self.job {
            Workload::Digest => command
                .args(["--name=News", "--digest"])
                .arg(self.path(samples::CONFIG)),
            Workload::SampleScript => command
                .args(["--name=News", "--"])
                .arg(&ourselves)
                .args(samples::client::ARGUMENTS),
            Workload::Command(words) => command.arg("--").args(words),
        };
        // Files, since a process that the command leaves behind could hold a pipe open.
        command
            .stdout(File::create(self.path("stdout"))?)
            .stderr(File::create(self.path("stderr"))?);
        command.stdin(Stdio::null()).kill_on_drop(true);
        Ok(command)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// Only the guard can stop the command, so it is asked before it is killed.
async fn stop(mut guard: Child) {
    #[cfg(unix)]
    if let Some(id) = guard
        .id()
        .and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?))
    {
        let _ = rustix::process::kill_process(id, rustix::process::Signal::TERM);
    }
    let _ = tokio::time::timeout(TIME_TO_STOP, guard.wait()).await;
}
