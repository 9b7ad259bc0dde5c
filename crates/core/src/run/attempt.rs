//! Interprets an attempt, which is one run of the user's command, and decides what the guard does next: another
//! attempt, the fallback command, or nothing more. The binary and the simulation both go by these decisions.
//!
//! The gateway is the local server that the command's model requests pass through. It keeps the answers, and can replay
//! them to a later attempt at no cost in quota. The journal is the run's list of events.

use std::time::Duration;

use guard_base::pattern::Pattern;
use guard_wire::logs::unrelated::unrelated_error;

use super::settings::Settings;
use super::task::Task;
use crate::quota::failure::Failure;
use crate::record::event::Attempt;
use crate::record::outcome::{Cause, Exit};
use crate::record::summary::Summary;
use crate::record::traffic::Traffic;
use crate::record::verdict::judge;

/// The exit code that a shell gives for a program killed by SIGPIPE: 128 plus the signal's number, 13.
const BROKEN_PIPE_CODE: i32 = 141;

/// The fallback command gets this much time even when the command has used up all of it.
const LEAST_FOR_FALLBACK: Duration = Duration::from_secs(60);

/// A `|` that is not part of `||`.
static PIPE: Pattern = Pattern::new(r"[^|]\|[^|]");
/// What a program prints if it ignores SIGPIPE.
static BROKEN_PIPE: Pattern = Pattern::new(r"broken ?pipe|\bEPIPE\b|curl: \(23\)");
/// `grep`, `rg` or `diff` with its output piped on, as in `grep x log | wc -l`. These programs exit 1 when they find
/// nothing, or a difference, which under `pipefail` fails the whole pipeline.
static PIPED_TEST: Pattern = Pattern::new(r"\b(?:[ef]?grep|rg|diff)\b[^\n|;&]*\|[^|]");

/// What was observed of an attempt, apart from its requests.
pub struct EndedAttempt<'a> {
    pub exit: Exit,
    /// What the command printed after the last error from a provider.
    pub afterwards: &'a str,
    /// A provider's error that was recognised in the command's output.
    pub logged_failure: Option<Failure>,
    pub had_gateway: bool,
}

/// What to do next with a planned run.
pub enum Next<'a> {
    FirstAttempt,
    /// Wait for `retry_wait_seconds`, and run the command again.
    Retry(Retry),
    Fallback {
        command: &'a str,
        limit: Option<Duration>,
    },
    Done,
}

/// Whether another attempt may replay the answers of the one that failed.
#[derive(PartialEq, Eq)]
pub enum Retry {
    WithKeptAnswers,
    /// No provider was at fault, so a bad answer may have made the command fail. The model is asked again.
    Afresh,
}

/// Decides from the run's journal so far. `time_left` is `None` without a time limit.
pub fn next<'a>(
    settings: &'a Settings,
    summary: &Summary,
    time_left: Option<Duration>,
) -> Next<'a> {
    if summary.has_fallback_started() {
        return Next::Done;
    }
    let may_start = summary.early_ending().is_none();
    if may_start && summary.attempts == 0 {
        return Next::FirstAttempt;
    }

    let verdict = judge(summary);
    let has_attempts_left = may_start && summary.attempts < settings.max_attempts;
    let has_time = time_left.is_none_or(|left| left > settings.retry_wait);
    if verdict.worth_repeating() && has_attempts_left && has_time {
        let is_providers_fault = matches!(verdict.cause, Some(Cause::Provider(_)));
        return Next::Retry(if is_providers_fault {
            Retry::WithKeptAnswers
        } else {
            Retry::Afresh
        });
    }
    if let Some(command) = &settings.fallback_command
        && verdict.wants_fallback()
    {
        let limit = time_left.map(|left| left.max(LEAST_FOR_FALLBACK));
        return Next::Fallback { command, limit };
    }
    Next::Done
}

/// Makes the journal's entry for an attempt that has ended.
pub fn read(settings: &Settings, traffic: &Traffic, ended: EndedAttempt) -> Attempt {
    let EndedAttempt {
        exit,
        afterwards,
        logged_failure,
        had_gateway,
    } = ended;
    // The output of the built-in news digest is not searched for errors. It reports its troubles itself, and it prints
    // news, which can quote anything.
    let is_script = !settings.is_digest();
    // Where the gateway saw the requests, it knows better than the output.
    let logged_failure = if is_script && !traffic.seen {
        logged_failure
    } else {
        None
    };
    let failure = traffic.failure().or(logged_failure.as_ref());
    let is_spent = failure.is_some_and(|failure| failure.diagnosis.class.is_spent_quota());
    let failed_after_spent_quota = is_spent && is_script && exit != Exit::Code(0);
    let idle = had_gateway && !traffic.seen;
    Attempt {
        own_error: failed_after_spent_quota && unrelated_error(afterwards).is_some(),
        bypassed: idle && is_script && !matches!(exit, Exit::NotStarted(_)),
        suspects_pipefail: suspects_pipefail(settings, &exit, afterwards),
        exit: Some(exit),
        idle,
        logged_failure,
        ..Attempt::default()
    }
}

/// Whether the script seems to have failed only because the guard's shell sets `pipefail`. A plain `run:` step does not
/// set it, so a script that was moved from one can fail for that alone.
fn suspects_pipefail(settings: &Settings, exit: &Exit, output: &str) -> bool {
    let Some(Task::Script(script)) = &settings.task else {
        return false;
    };
    if !settings.shell.has_pipefail() || script.contains("pipefail") || !PIPE.is_in(script) {
        return false;
    }
    match exit {
        Exit::Code(0) => false,
        Exit::Code(BROKEN_PIPE_CODE) => true,
        Exit::Code(code) => BROKEN_PIPE.is_in(output) || (*code == 1 && PIPED_TEST.is_in(script)),
        _ => false,
    }
}
