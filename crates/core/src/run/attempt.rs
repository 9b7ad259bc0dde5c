//! Decides what one run of the command shows, and whether another follows.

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

/// 128 and the number of SIGPIPE.
const BROKEN_PIPE_CODE: i32 = 141;

static PIPE: Pattern = Pattern::new(r"[^|]\|[^|]");
/// What a program prints if it ignores SIGPIPE.
static BROKEN_PIPE: Pattern = Pattern::new(r"broken ?pipe|\bEPIPE\b|curl: \(23\)");
/// These exit 1 when they find nothing, or a difference.
static PIPED_TEST: Pattern = Pattern::new(r"\b(?:[ef]?grep|rg|diff)\b[^\n|;&]*\|[^|]");

pub struct EndedAttempt<'a> {
    pub exit: Exit,
    /// What it printed after the last refusal.
    pub afterwards: &'a str,
    pub logged_failure: Option<Failure>,
    pub had_gateway: bool,
}

#[derive(PartialEq, Eq)]
pub enum Retry {
    WithKeptAnswers,
    /// No provider was at fault, so a bad answer may have been.
    Afresh,
}

pub fn read(settings: &Settings, traffic: &Traffic, ended: EndedAttempt) -> Attempt {
    let EndedAttempt {
        exit,
        afterwards,
        logged_failure,
        had_gateway,
    } = ended;
    // The digest reports its own troubles, and prints news, which can quote anything.
    let is_script = !settings.is_digest();
    let logged_failure = logged_failure.filter(|_| is_script && !traffic.seen);
    let is_spent = traffic
        .failure()
        .or(logged_failure.as_ref())
        .is_some_and(|it| it.diagnosis.class.is_spent_quota());
    let idle = had_gateway && !traffic.seen;
    Attempt {
        own_error: is_spent
            && is_script
            && exit != Exit::Code(0)
            && unrelated_error(afterwards).is_some(),
        bypassed: idle && is_script && !matches!(exit, Exit::NotStarted(_)),
        suspects_pipefail: suspects_pipefail(settings, &exit, afterwards),
        exit: Some(exit),
        idle,
        logged_failure,
        ..Attempt::default()
    }
}

/// A plain `run:` step has no `pipefail`, so a script that was moved from one can fail for that alone.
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
        Exit::Code(code) => BROKEN_PIPE.is_in(output) || *code == 1 && PIPED_TEST.is_in(script),
        _ => false,
    }
}

pub fn retry(settings: &Settings, summary: &Summary, time_left: Option<Duration>) -> Option<Retry> {
    let verdict = judge(summary);
    let has_time = time_left.is_none_or(|left| left > settings.retry_wait);
    let how = if matches!(verdict.cause, Some(Cause::Provider(_))) {
        Retry::WithKeptAnswers
    } else {
        Retry::Afresh
    };
    (verdict.worth_repeating() && summary.attempts < settings.max_attempts && has_time)
        .then_some(how)
}
