//! Carries out one trial of a rehearsal: it starts a simulated provider and this program's own `run`, with its files in
//! a scratch folder, and collects the report and output that the run leaves.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::{path::PathBuf, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use guard_base::env::Env;
use guard_base::text::rfc3339;
use guard_core::record::report::Report;
use guard_gateway::journal;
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

/// How many times faster than real time the guard's clock runs, so that its waits are short.
const SPEED: u32 = 1000;
/// How long an interrupted guard gets to stop before it is killed.
const TIME_TO_STOP: Duration = Duration::from_secs(5);

/// The circumstances of one run.
pub struct Trial<'a> {
    pub scenario: Scenario,
    /// The time at which the guard's clock starts.
    pub at: DateTime<Utc>,
    pub model: Option<&'a str>,
    pub fallbacks: &'a [&'a str],
    /// Whether the run counts as started by hand, and not by the schedule.
    pub manual: bool,
}

/// What came of one run.
pub struct TrialResult {
    pub report: Report,
    /// Whether the guard exited with 0.
    pub is_green: bool,
    pub seen: SimulatorLog,
    pub transcript: Transcript,
    /// What the sample digest delivered, if that was the job.
    pub edition: Option<samples::SampleEdition>,
}

impl TrialResult {
    /// Whether any model request reached the guard.
    pub fn was_asked(&self) -> bool {
        self.report.requests > 0
    }

    /// Whether requests were made and no model answered any of them.
    pub fn was_all_refused(&self) -> bool {
        self.was_asked() && self.report.unanswered > 0 && self.report.models_used.is_empty()
    }

    /// Whether the scenario's trouble really met a request.
    pub fn was_exercised(&self) -> bool {
        self.seen.refused > 0
    }
}

/// The scratch folder of a rehearsal, and what all of its trials share.
pub struct Sandbox {
    folder: TempDir,
    job: Workload,
    intercept: bool,
    env: Env,
    cancellation: Cancellation,
    /// The number of the state folder in use. Trials with the same number remember each other.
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

    /// Makes the next run start with no state from the earlier ones.
    pub fn forget(&mut self) {
        self.history += 1;
    }

    pub async fn run(&mut self, trial: &Trial<'_>) -> Result<TrialResult> {
        let simulator = Simulator::start(trial.scenario).await?;
        for name in ["report.json", "journal"] {
            let _ = fs::remove_file(self.path(name));
        }
        let mut guard = self
            .command(trial, simulator.url())?
            .spawn()
            .context("could not start the guard")?;
        let Some(status) = self.cancellation.unless(guard.wait()).await else {
            stop(guard).await;
            bail!("the rehearsal was interrupted");
        };
        let transcript = Transcript::read(
            journal::read(&self.path("journal")),
            self.open("stdout")?,
            self.open("stderr")?,
        );
        let report: Report = self.read_json("report.json").with_context(|| {
            format!(
                "the guard left no report:\n{}",
                transcript.errors.lines().join("\n")
            )
        })?;
        let edition = self.read_json(samples::EDITION);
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
        self.set_variables(&mut command, trial, simulator);
        let fallbacks = if trial.fallbacks.is_empty() {
            "none".to_owned()
        } else {
            trial.fallbacks.join(",")
        };
        command.args(["run", "--issue=false", "--fallback-models", &fallbacks]);
        command.arg(format!("--timeout-minutes={}", TIME_LIMIT.as_secs() / 60));
        if self.intercept {
            command.arg("--intercept=true");
        }
        if let Some(model) = trial.model {
            command.arg(format!("--model={model}"));
        }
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
        // The output goes to files, since a process that the command leaves behind could hold a pipe open.
        command
            .stdout(File::create(self.path("stdout"))?)
            .stderr(File::create(self.path("stderr"))?);
        command.stdin(Stdio::null()).kill_on_drop(true);
        Ok(command)
    }

    fn set_variables(&self, command: &mut Command, trial: &Trial, simulator: &str) {
        // The rehearsal may itself be in a guarded step, so that guard's changes are undone first.
        let to_users = Replacements::around(&self.env).undo(&self.env);
        change_variables(command.as_std_mut(), &to_users);
        let to_simulator = environment::changes(&self.env.with(to_users), simulator);
        change_variables(command.as_std_mut(), &to_simulator);
        command.env(NOW_VARIABLE, rfc3339(trial.at));
        command.env(SPEED_VARIABLE, SPEED.to_string());
        if trial.manual {
            command.env("GITHUB_EVENT_NAME", "workflow_dispatch");
        }
    }

    fn open(&self, name: &str) -> io::Result<BufReader<File>> {
        File::open(self.path(name)).map(BufReader::new)
    }

    fn read_json<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_reader(self.open(name).ok()?).ok()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// Asks the guard to stop, and gives it some time before it is killed. Only the guard can stop the command that it
/// started.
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
