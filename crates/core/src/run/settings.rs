//! The inputs and flags of `run`, and the settings that are read from them. Reading never fails: what is wrong is
//! listed in the settings, so that it can be reported like any other failure.
//!
//! An incident is one stretch of trouble of one job, which has one GitHub issue. The gateway is the local server that
//! the command's model requests pass through.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use clap::{Arg, ArgMatches, Command, value_parser};
use url::Url;

use guard_base::env::Env;
use guard_base::github::Context;
use guard_base::input::{Input, InputValues, inputs};
use guard_base::say;
use guard_base::values;
use guard_notify::settings::AlertSettings;
use guard_wire::chain::Chain;
use guard_workflow::drift::settings as drift;
use guard_workflow::drift::settings::MAX_DRIFT;
use guard_workflow::file::extra_lines::ExtraLines;
use guard_workflow::file::lines::CronLines;

use super::reach::Reach;
use super::shell::Shell;
use super::sibling;
use super::sibling::{CALLER_VARIABLE, STEP_VARIABLE, Sibling};
use super::task::Task;
use crate::quota;
use crate::quota::settings::QuotaSettings;
use crate::record::outcome::{FailOn, Outcome};
use crate::slots::arrival::Repeat;

inputs! {
    COMMAND_INPUTS;
    COMMAND: "command", "The command to guard, as in a run step";
    DIGEST: "digest", "Run the built-in news pipeline from this YAML file, instead of a command";
    SHELL: "shell" = "bash", "bash, sh, python, node, pwsh, powershell, cmd, or a template with {0} for the script";
    WORKING_DIRECTORY: "working_directory", "Where the command runs, and where digest and expect_files start from";
}
inputs! {
    ATTEMPT_INPUTS;
    FALLBACK_COMMAND: "fallback_command", "Delivers something plainer when the command could not";
    EXPECT_FILES: "expect_files", "Files, as globs, that this run must write and must not leave empty";
    MIN_ANSWERED: "min_answered", "Share of requests, such as 80%, that must be answered for the command to count as delivered";
    TIMEOUT_MINUTES: "timeout_minutes", "Stop the command and report after this long; by default just inside the job's limit";
    MAX_ATTEMPTS: "max_attempts" = "1", "Times to run a failing command, if it is safe to repeat";
    RETRY_WAIT_SECONDS: "retry_wait_seconds" = "10", "Pause between those attempts";
}
inputs! {
    REPORT_INPUTS;
    LOG_LINES: "log_lines", "Last lines of output to quote in the issue; by default 20 in a private repository if the step's secrets are known, else 0";
    FAIL_ON: "fail_on", "The mildest outcome that turns the step red: degraded, deferred, failed or never. By default the step is red if the outcome is failed or the command fails";
    NAME: "name", "The incident's identity; by default the workflow, job and matrix leg";
    GATEWAY: "gateway" = "true", "Send the command's model requests through the guard";
    INTERCEPT: "intercept" = "auto", "auto sends commands and scripts through the guard's proxy, true also a job's JavaScript actions, and false nothing";
    STATE_DIR: "state_dir", "Where state lives between runs";
    REPORT: "report", "Write the JSON report to this file";
}

const MOST_LOG_LINES: u32 = 200;
const LOG_LINES_IF_PRIVATE: u32 = 20;

/// All that `run` takes, in the order of its help.
pub fn inputs() -> impl Iterator<Item = &'static Input> {
    [
        COMMAND_INPUTS,
        guard_wire::settings::INPUTS,
        ATTEMPT_INPUTS,
        quota::settings::INPUTS,
        drift::INPUTS,
        REPORT_INPUTS,
        guard_notify::settings::INPUTS,
    ]
    .into_iter()
    .flatten()
}

pub fn cli() -> Command {
    let program = Arg::new("program")
        .value_name("CMD")
        .num_args(0..)
        .trailing_var_arg(true);
    let program = program.value_parser(value_parser!(OsString));
    Command::new("run")
        .about("Guard a command")
        .args(inputs().map(Input::arg))
        // `rehearse` passes this, to get the run's events in a file.
        .arg(Arg::new("journal").long("journal").hide(true))
        .arg(program.help("The command and its arguments, after --, run without a shell"))
}

pub struct Settings {
    /// `None` for a whole job, and where the settings are bad.
    pub task: Option<Task>,
    pub shell: Shell,
    pub working_directory: Option<PathBuf>,
    /// The models to try, in order: `model` and then `fallback_models`.
    pub chain: Chain,
    pub providers: Vec<(String, Url)>,
    pub fallback_command: Option<String>,
    pub expect_files: Vec<String>,
    /// A percentage, from 0 to 100.
    pub min_answered: Option<f64>,
    pub timeout: Option<Duration>,
    pub max_attempts: u32,
    pub retry_wait: Duration,
    pub quota: QuotaSettings,
    pub alerts: AlertSettings,
    /// The cron lines of `backup_crons` and `early_crons`.
    pub extra_lines: ExtraLines,
    /// The user says that a second run does no harm.
    pub repeatable: bool,
    /// How long after its scheduled time a run may start before it counts as degraded.
    pub max_drift: Option<Duration>,
    pub log_lines: u32,
    /// The user set `log_lines` above 0, so output is quoted even where the step's secrets are not all known.
    pub has_asked_for_log: bool,
    pub fail_on: FailOn,
    /// The job's identity. It may hold the command's arguments, so it is only ever hashed.
    pub name: String,
    pub has_default_name: bool,
    /// A hash that tells this job from others of the same name, such as the other legs of a matrix.
    pub sibling: Option<String>,
    /// Where a job has several guarded steps with no `name`, the number of this one. The first has none. Such steps
    /// share their state, but each has its own incident.
    pub step_number: Option<String>,
    /// The name as people read it.
    pub title: String,
    pub gateway: bool,
    /// Which programs go through the guard's proxy, from the `intercept` input.
    pub reach: Reach,
    pub state_dir: Option<PathBuf>,
    pub report: Option<PathBuf>,
    /// What is wrong with the settings that the command needs.
    pub problems: Vec<String>,
    /// What is wrong with those that only shape alerts, and so do not stop the command.
    pub alert_problems: Vec<String>,
}

impl Settings {
    pub fn is_digest(&self) -> bool {
        matches!(self.task, Some(Task::Digest(_)))
    }

    pub fn repeat(&self) -> Repeat {
        // The digest remembers what it has sent.
        if self.repeatable || self.is_digest() {
            Repeat::Always
        } else if self.max_attempts > 1 {
            Repeat::AfterFailure
        } else {
            Repeat::Never
        }
    }

    pub fn read(args: &ArgMatches, context: &Context, env: &Env) -> Self {
        let given = &InputValues::read(inputs(), args, env);
        let program = args
            .try_get_many::<OsString>("program")
            .into_iter()
            .flatten()
            .flatten()
            .cloned()
            .collect();
        let text = |input| given.text(input).map(str::to_owned);
        let path = |input| given.text(input).map(|text| env.path(text));
        let task = read_task(given, program, env);
        let providers = given.value(
            guard_wire::settings::PROVIDERS,
            guard_wire::settings::providers,
        );
        let lines = |input| CronLines::parse(given.text(input).unwrap_or_default());
        let minute = Duration::from_secs(60);
        let name = |of_task: fn(&Task) -> String| {
            let name = text(NAME)
                .unwrap_or_else(|| default_name(task.as_ref().map(of_task), context, env));
            // A run on another branch than the default one gets its own name. Otherwise a good run there would end the
            // scheduled job's incident.
            match &context.side_branch {
                Some(branch) => format!("{name} on {branch}"),
                None => name,
            }
        };
        let sibling = Sibling::of(env, env.get(CALLER_VARIABLE), text(NAME).is_none());
        let step_number = env.get(STEP_VARIABLE).map(str::to_owned);
        let mut title = sibling.title(name(Task::label));
        if let Some(number) = &step_number {
            title += &format!(" (step {number})");
        }
        let asked_lines = given.optional(LOG_LINES, log_lines);
        Self {
            shell: given.value(SHELL, Shell::parse),
            working_directory: path(WORKING_DIRECTORY),
            chain: guard_wire::settings::chain(given, &providers, args, env),
            fallback_command: text(FALLBACK_COMMAND),
            expect_files: given.value(EXPECT_FILES, |text| globs(text, env)),
            min_answered: given.optional(MIN_ANSWERED, share),
            timeout: given.optional(TIMEOUT_MINUTES, |text| {
                values::positive(values::duration_in(minute, text)?)
            }),
            max_attempts: given.value(MAX_ATTEMPTS, values::positive_count),
            retry_wait: given.value(RETRY_WAIT_SECONDS, |text| {
                values::duration_in(Duration::from_secs(1), text)
            }),
            quota: QuotaSettings::read(given, &providers, env),
            extra_lines: ExtraLines {
                backups: lines(drift::BACKUP_CRONS),
                early: lines(drift::EARLY_CRONS),
            },
            repeatable: given.value(drift::REPEATABLE, values::switch),
            max_drift: given.optional(MAX_DRIFT, values::duration),
            log_lines: asked_lines.unwrap_or(if context.is_private {
                LOG_LINES_IF_PRIVATE
            } else {
                0
            }),
            has_asked_for_log: asked_lines > Some(0),
            fail_on: given.value(FAIL_ON, fail_on),
            name: name(Task::text),
            has_default_name: text(NAME).is_none(),
            sibling: sibling.id(),
            title,
            step_number,
            gateway: given.value(GATEWAY, values::switch),
            reach: given.value(INTERCEPT, Reach::parse),
            state_dir: path(STATE_DIR),
            report: path(REPORT),
            alerts: AlertSettings::read(given, env),
            // `given` collects a problem for each bad input as it is read, so these two fields come after all reads.
            alert_problems: given.take_problems(
                guard_notify::settings::INPUTS
                    .iter()
                    .chain(&[MAX_DRIFT, LOG_LINES]),
            ),
            problems: given.problems(),
            providers,
            task,
        }
    }
}

fn read_task(given: &InputValues, program: Vec<OsString>, env: &Env) -> Option<Task> {
    let mut tasks = Vec::new();
    if !program.is_empty() {
        tasks.push(Task::Program(program));
    }
    if let Some(script) = given.text(COMMAND) {
        tasks.push(Task::Script(script.to_owned()));
    }
    if let Some(file) = given.text(DIGEST) {
        tasks.push(Task::Digest(env.path(file).to_string_lossy().into_owned()));
    }
    if tasks.len() > 1 {
        given.complain(COMMAND, say!("setting-two-tasks"));
    }
    tasks.into_iter().next()
}

/// "Workflow / job" in Actions, and elsewhere the task. The values of a matrix leg follow in brackets.
fn default_name(task: Option<String>, context: &Context, env: &Env) -> String {
    let place: Vec<&str> = context
        .workflow
        .iter()
        .chain(&context.job)
        .map(String::as_str)
        .collect();
    let name = if place.is_empty() {
        task.unwrap_or_else(|| "quota-guard".to_owned())
    } else {
        place.join(" / ")
    };
    let leg = sibling::matrix_leg(env);
    if leg.is_empty() {
        name
    } else {
        format!("{name} ({})", leg.join(", "))
    }
}

fn globs(text: &str, env: &Env) -> Result<Vec<String>> {
    ensure!(!text.contains('{'), say!("setting-braces"));
    let check = |pattern: String| {
        glob::Pattern::new(&pattern)
            .with_context(|| say!("setting-not-glob", pattern = &pattern))?;
        Ok(env.path(&pattern).to_string_lossy().into_owned())
    };
    values::list(text).into_iter().map(check).collect()
}

/// Reads a percentage. A bare number such as `0.8` or `1` is refused, since it may be meant as a fraction.
fn share(text: &str) -> Result<f64> {
    let percent = values::percent(text)?;
    let is_clear = text.contains('%') || percent == 0.0 || percent > 1.0;
    ensure!(is_clear, say!("setting-fraction-or-percent", text = text));
    Ok(percent)
}

fn log_lines(text: &str) -> Result<u32> {
    let lines = values::count(text)?;
    ensure!(
        lines <= MOST_LOG_LINES,
        say!(
            "setting-too-many-lines",
            lines = lines,
            most_log_lines = MOST_LOG_LINES
        )
    );
    Ok(lines)
}

fn fail_on(text: &str) -> Result<FailOn> {
    match text.to_lowercase().as_str() {
        "degraded" => Ok(FailOn::From(Outcome::Degraded)),
        "deferred" => Ok(FailOn::From(Outcome::Deferred)),
        "failed" => Ok(FailOn::From(Outcome::Failed)),
        "never" => Ok(FailOn::Never),
        _ => bail!(say!("setting-fail-on", text = text)),
    }
}
