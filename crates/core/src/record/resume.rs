//! Decides when answers that were paid for may be used again.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use guard_base::text::{counted, span};

use super::history::run::RunEntry;
use super::outcome::{Cause, Outcome, Verdict};
use super::plan::Plan;
use super::summary::Summary;
use super::traffic::Traffic;
use crate::quota::replay::Replay;

/// Stands for the length of a slot in a run that has none, such as a manual one.
const SEARCH_LIFE: TimeDelta = TimeDelta::hours(6);

/// An answer from a live search serves only the slot that it was made for, which began at this time.
pub fn searches_since(plan: &Plan) -> DateTime<Utc> {
    plan.timing.slot.unwrap_or(plan.started - SEARCH_LIFE)
}

/// For unfinished work that paid again for most of what it had been kept, and so may never come to an end.
pub fn no_progress_warning(summary: &Summary, verdict: Verdict) -> Option<String> {
    let traffic = &summary.traffic;
    let unused = summary.offered_answers.saturating_sub(traffic.replayed);
    let is_going_in_circles =
        verdict.outcome == Outcome::Deferred && traffic.answers() > 0 && unused > traffic.replayed;
    if !is_going_in_circles {
        return None;
    }
    Some(format!(
        "resume made no progress: {} from earlier runs went unused. An answer serves only an identical request with the \
         same key, and one from a live search only its own slot. Unless the script remembers what it has done, take \
         the date or whatever else changes out of its prompts, or keep that in QUOTA_GUARD_STATE",
        counted(unused, "kept answer")
    ))
}

pub fn replay_of(summary: &Summary, verdict: Verdict) -> Replay {
    let before = summary
        .lease
        .as_ref()
        .map(|(_, replay)| *replay)
        .unwrap_or_default();
    let Summary {
        plan,
        traffic,
        last_attempt,
        ..
    } = summary;
    let has_answers = traffic.answers() + traffic.replayed > 0;
    match verdict.outcome {
        // A later step may still fail.
        Outcome::Ok if plan.attempt.is_some() && has_answers => Replay::Rerun,
        // The step that used the answers succeeded, so they are not what failed.
        Outcome::Failed
            if verdict.cause == Some(Cause::Step) && last_attempt.own_error && has_answers =>
        {
            Replay::ManualRun
        }
        _ => replay_after(before, verdict, traffic),
    }
}

pub fn replay_after(before: Replay, verdict: Verdict, traffic: &Traffic) -> Replay {
    let stuck = traffic.answers() == 0;
    // The work has to get further each day, even if the script fails for want of the rest.
    let is_refused = traffic.capped
        || traffic
            .failure()
            .is_some_and(|it| it.diagnosis.class.is_spent_quota());
    let is_short_of_quota = !stuck && is_refused;
    let suspect = match verdict.cause {
        _ if is_short_of_quota => false,
        Some(Cause::Exit | Cause::MissingOutput | Cause::Step) => true,
        // The refused request may have been built from such an answer.
        Some(Cause::Provider(class)) if class.is_about_the_request() => {
            verdict.outcome == Outcome::Failed
        }
        _ => false,
    };
    // A replayed answer may be what stops or spoils the command, and would do so every time.
    let trapped = traffic.replayed > 0
        && match verdict.cause {
            Some(Cause::Exit | Cause::MissingOutput | Cause::Step) => suspect,
            Some(Cause::Notice) => stuck,
            // With a request open, it was a provider that kept the command waiting.
            Some(Cause::Timeout | Cause::Cancelled) => stuck && traffic.unanswered() == 0,
            _ => stuck && suspect,
        };
    match verdict.outcome {
        _ if trapped => Replay::Nobody,
        Outcome::Ok => Replay::Nobody,
        // The cap comes at the same request in every run, so only these answers let the next one get further.
        Outcome::Degraded if traffic.capped => Replay::AnyRun,
        Outcome::Degraded => Replay::ManualRun,
        // Unguarded, the next run would get a new answer, and might well succeed.
        Outcome::Failed if suspect && !stuck => Replay::ManualRun,
        Outcome::Skipped | Outcome::Deferred | Outcome::Failed => before,
    }
}

/// For capped work whose first answers are gone by the next run, so that it goes in circles. `runs` end with this one.
pub fn expiry_warning(runs: &[RunEntry], resume_for: Duration) -> Option<String> {
    let is_capped = |run: &&RunEntry| run.cause == Some(Cause::RequestCap);
    let latest = runs.last().filter(is_capped)?.started;
    let mut earlier = runs
        .iter()
        .rev()
        .skip(1)
        .filter(|run| run.outcome != Outcome::Skipped)
        .take_while(is_capped);
    let previous = earlier.next()?.started;
    let first = earlier.last().map_or(previous, |run| run.started);
    (((latest - first) + (latest - previous)).to_std().ok()? > resume_for).then(|| {
        let kept = span(resume_for);
        format!("answers are kept for {kept}, too short for this work to finish; raise resume_for or max_requests")
    })
}
