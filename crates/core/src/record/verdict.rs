//! Decides a run's outcome and its cause from its journal, the list of its events, alone.
//!
//! A refusal is a provider's error reply. If a refusal or `max_requests` left a request unanswered, that is taken as
//! the cause of the command's failure. The exception is `own_error`: the command, or another step of the job, then
//! failed on something unrelated.

use guard_wire::diagnosis::Class;

use super::outcome::{Cause, Ending, Exit, Outcome, Verdict};
use super::summary::Summary;

/// The cause of a request that has neither an answer nor a refusal: the command gave up on a slow model.
const GAVE_UP: Cause = Cause::Provider(Class::Overloaded);

pub fn judge(summary: &Summary) -> Verdict {
    let obstacle = obstacle(summary);
    let last_attempt = &summary.last_attempt;
    let cause = match summary.ending() {
        Ending::AlreadyDelivered => {
            return Verdict {
                outcome: Outcome::Skipped,
                cause: None,
            };
        }
        Ending::Ran(Exit::Code(0)) if summary.is_short_of_answers() => obstacle.unwrap_or(GAVE_UP),
        Ending::Ran(Exit::Code(0)) if last_attempt.missing_files.is_empty() => {
            return judge_delivery(summary, obstacle);
        }
        Ending::Ran(Exit::Code(0)) => obstacle.unwrap_or(Cause::MissingOutput),
        // Shells keep the codes from 126 up for a program that is missing, cannot run or was killed, so only a lower
        // code can be put down to a refusal.
        Ending::Ran(Exit::Code(1..126)) if !last_attempt.own_error => {
            obstacle.unwrap_or(Cause::Exit)
        }
        Ending::Ran(
            Exit::Code(_) | Exit::Signal(_) | Exit::NotStarted(_) | Exit::OutputLost(_),
        ) => Cause::Exit,
        Ending::Ran(Exit::FailedStep(_)) if last_attempt.own_error => Cause::Step,
        Ending::Ran(Exit::FailedStep(_)) => obstacle.unwrap_or(Cause::Step),
        Ending::Ran(Exit::TimedOut) => Cause::Timeout,
        Ending::Ran(Exit::Cancelled) => Cause::Cancelled,
        Ending::BadSettings(_) => Cause::Settings,
        Ending::Panicked(_) => Cause::Panic,
        Ending::RunCap(_) => Cause::RunCap,
        Ending::QuotaLow { .. } => Cause::Provider(Class::DailyQuota),
    };
    let has_fallback_delivered = matches!(summary.fallback, Some((_, true)));
    let outcome = if has_fallback_delivered {
        Outcome::Degraded
    } else if cause.is_lack_of_quota() {
        Outcome::Deferred
    } else {
        Outcome::Failed
    };
    Verdict {
        outcome,
        cause: Some(cause),
    }
}

/// What kept a request from being answered: the user's own `max_requests`, or a refusal.
fn obstacle(summary: &Summary) -> Option<Cause> {
    if summary.traffic.capped {
        return Some(Cause::RequestCap);
    }
    let failure = summary.failure()?;
    Some(Cause::Provider(failure.diagnosis.class))
}

/// Judges a command that exited 0 and wrote all that was expected of it.
fn judge_delivery(summary: &Summary, obstacle: Option<Cause>) -> Verdict {
    match obstacle.or_else(|| flaw(summary)) {
        Some(cause) => Verdict {
            outcome: Outcome::Degraded,
            cause: Some(cause),
        },
        None => Verdict {
            outcome: Outcome::Ok,
            cause: needed_fix(summary),
        },
    }
}

/// What makes a run degraded although nothing was refused: an unanswered request, a problem that the command reported
/// itself, or a start that was later than `max_drift` allows.
fn flaw(summary: &Summary) -> Option<Cause> {
    if summary.traffic.unanswered() > 0 {
        Some(GAVE_UP)
    } else if !summary.last_attempt.notices.is_empty() {
        Some(Cause::Notice)
    } else if summary.timing().is_later_than(summary.plan.max_drift) {
        Some(Cause::Drift)
    } else {
        None
    }
}

/// What a person has to fix although it did this run no harm.
fn needed_fix(summary: &Summary) -> Option<Cause> {
    if let Some(failure) = summary.traffic.needing_person().next() {
        Some(Cause::Provider(failure.diagnosis.class))
    } else if !summary.plan.alert_problems.is_empty() {
        Some(Cause::Settings)
    } else {
        None
    }
}
