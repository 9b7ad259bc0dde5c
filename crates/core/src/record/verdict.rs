//! Decides a run's outcome and its cause.

use guard_wire::diagnosis::Class;

use super::outcome::{Cause, Ending, Exit, Outcome, Verdict};
use super::summary::Summary;

/// With no refusal on record, the command gave up on a slow answer.
const GAVE_UP: Cause = Cause::Provider(Class::Overloaded);

pub fn judge(summary: &Summary) -> Verdict {
    let ending = summary.ending();
    let refusal = summary
        .failure()
        .map(|failure| Cause::Provider(failure.diagnosis.class));
    let refusal = summary
        .traffic
        .capped
        .then_some(Cause::RequestCap)
        .or(refusal);
    let cause = match ending {
        Ending::AlreadyDelivered => {
            return Verdict {
                outcome: Outcome::Skipped,
                cause: None,
            };
        }
        Ending::Ran(Exit::Code(0)) if summary.is_short_of_answers() => refusal.unwrap_or(GAVE_UP),
        Ending::Ran(Exit::Code(0)) if summary.last_attempt.missing_files.is_empty() => {
            return judge_delivery(summary, refusal);
        }
        Ending::Ran(Exit::Code(0)) => refusal.unwrap_or(Cause::MissingOutput),
        // Shells keep the codes from 126 up for a program that is missing, cannot run or was killed.
        Ending::Ran(Exit::Code(1..126)) if !summary.last_attempt.own_error => {
            refusal.unwrap_or(Cause::Exit)
        }
        Ending::Ran(
            Exit::Code(_) | Exit::Signal(_) | Exit::NotStarted(_) | Exit::OutputLost(_),
        ) => Cause::Exit,
        Ending::Ran(Exit::FailedStep(_)) => refusal
            .filter(|_| !summary.last_attempt.own_error)
            .unwrap_or(Cause::Step),
        Ending::Ran(Exit::TimedOut) => Cause::Timeout,
        Ending::Ran(Exit::Cancelled) => Cause::Cancelled,
        Ending::BadSettings(_) => Cause::Settings,
        Ending::Panicked(_) => Cause::Panic,
        Ending::RunCap(_) => Cause::RunCap,
        Ending::QuotaLow { .. } => Cause::Provider(Class::DailyQuota),
    };
    let outcome = match cause {
        _ if matches!(summary.fallback, Some((_, true))) => Outcome::Degraded,
        Cause::Provider(class) if class.is_spent_quota() => Outcome::Deferred,
        Cause::RunCap | Cause::RequestCap => Outcome::Deferred,
        _ => Outcome::Failed,
    };
    Verdict {
        outcome,
        cause: Some(cause),
    }
}

fn judge_delivery(
    Summary {
        plan,
        traffic,
        last_attempt,
        ..
    }: &Summary,
    refusal: Option<Cause>,
) -> Verdict {
    let flaw = (refusal.or((traffic.unanswered() > 0).then_some(GAVE_UP)))
        .or((!last_attempt.notices.is_empty()).then_some(Cause::Notice))
        .or(plan
            .timing
            .is_later_than(plan.max_drift)
            .then_some(Cause::Drift));
    let needs_person = traffic
        .needing_person()
        .next()
        .map(|failure| Cause::Provider(failure.diagnosis.class));
    let needs_person =
        needs_person.or((!plan.alert_problems.is_empty()).then_some(Cause::Settings));
    Verdict {
        outcome: if flaw.is_some() {
            Outcome::Degraded
        } else {
            Outcome::Ok
        },
        cause: flaw.or(needs_person),
    }
}
