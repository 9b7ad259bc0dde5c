//! Turns a journal into the one record of a run. Everything that people or programs read is a rendering of it.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use guard_wire::advice;
use guard_wire::diagnosis::Class;
use guard_wire::reset::Reset;

use super::history::anomaly::Anomaly;
use super::history::run::RunEntry;
use super::history::{Comparison, JobHistory};
use super::logbook::{SlotEntry, SlotResult};
use super::outcome::{Cause, Ending, Exit, FailOn, Outcome, Verdict};
use super::plan::Plan;
use super::summary::Summary;
use super::{resume, verdict};
use crate::quota::replay::Replay;

pub struct Record {
    pub summary: Summary,
    pub ending: Ending,
    pub verdict: Verdict,
    /// When a rerun with the same models can first succeed, if quota is what stands in its way.
    pub retry_at: Option<DateTime<Utc>>,
    /// Who may replay the run's answers.
    pub replay: Replay,
    /// With this run in it.
    pub history: JobHistory,
    pub comparison: Comparison,
    /// The anomaly that is the verdict's cause.
    pub anomaly: Option<Anomaly>,
    pub at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pulse {
    Success,
    Failure,
}

impl Record {
    /// What the heartbeat hears. `None` leaves it waiting for the run that has the slot, or is to make it up.
    /// `is_kept_quiet` says that `alert_after` is holding this run's trouble back.
    pub fn pulse(&self, fail_on: FailOn, unheard: bool, is_kept_quiet: bool) -> Option<Pulse> {
        let outcome = self.verdict.outcome;
        if outcome == Outcome::Skipped || self.backup_due().is_some() {
            return None;
        }
        // An error in the output counts only where the gateway saw no request.
        let has_no_answer =
            self.summary.has_no_answer() || self.summary.last_attempt.logged_failure.is_some();
        let has_worked = self.verdict.delivered() && self.summary.attempts > 0 && !has_no_answer;
        let is_well =
            (has_worked || is_kept_quiet) && !fail_on.covers(outcome) && !self.is_untold(unheard);
        Some(if is_well {
            Pulse::Success
        } else {
            Pulse::Failure
        })
    }

    /// When a backup run should deliver what this run did not.
    pub fn backup_due(&self) -> Option<DateTime<Utc>> {
        self.summary
            .plan
            .slot_decision
            .as_ref()?
            .backup_due(self.verdict, self.retry_at, self.at)
    }

    /// `unheard` says that no channel took the message about this run.
    pub fn is_red(&self, fail_on: FailOn, unheard: bool) -> bool {
        let has_command_failed = matches!(self.ending, Ending::Ran(Exit::Code(code)) if code != 0);
        let keeps_exit_code =
            fail_on == FailOn::Unset && has_command_failed && !self.verdict.delivered();
        keeps_exit_code || fail_on.covers(self.verdict.outcome) || self.is_untold(unheard)
    }

    /// Neither the guard's own settings for alerts nor a mere suspicion may turn a working job red.
    fn is_untold(&self, unheard: bool) -> bool {
        let only_alerts = self.verdict
            == Verdict {
                outcome: Outcome::Ok,
                cause: Some(Cause::Settings),
            };
        unheard && !only_alerts && self.anomaly.is_none()
    }
}

pub fn conclude(mut summary: Summary, mut history: JobHistory, now: DateTime<Utc>) -> Record {
    let mut verdict = verdict::judge(&summary);
    let run = RunEntry::of(&summary, verdict, now);
    let comparison = history.compare(&run, &summary);
    // A model that needs a person is told as that, and not again for its silence.
    let is_news = |it: &&Anomaly| {
        let is_minor = matches!(it.cause(), Cause::Provider(class) if class.needs_person());
        verdict.cause.is_none() || !is_minor && it.cause() != Cause::Missed
    };
    let anomaly = comparison
        .anomalies
        .iter()
        .find(is_news)
        .filter(|_| verdict.outcome == Outcome::Ok)
        .cloned();
    verdict.cause = anomaly.as_ref().map(Anomaly::cause).or(verdict.cause);
    let replay = resume::replay_of(&summary, verdict);
    if replay < Replay::ManualRun {
        summary.kept_answers = 0;
    }
    summary.warnings.extend(bypass_warning(&summary, &history));
    summary
        .warnings
        .extend(resume::no_progress_warning(&summary, verdict));
    history.add(RunEntry {
        cause: verdict.cause,
        ..run
    });
    let entry = summary
        .plan
        .slot_decision
        .as_ref()
        .and_then(|slot_decision| slot_decision.entry);
    entry.inspect(|entry| {
        history.logbook.enter(&[SlotEntry {
            result: SlotResult::of(verdict),
            ..*entry
        }])
    });
    let (ending, retry_at) = (summary.ending(), retry_at(&summary, verdict, now));
    Record {
        ending,
        retry_at,
        summary,
        verdict,
        replay,
        history,
        comparison,
        anomaly,
        at: now,
    }
}

/// A job that has often had nothing to do, and then called a model again, has shown that it is guarded.
fn bypass_warning(summary: &Summary, history: &JobHistory) -> Option<String> {
    if !summary.is_bypassed() || history.has_been_idle() {
        return None;
    }
    let Plan {
        had_traffic,
        has_proxy,
        is_job,
        ..
    } = summary.plan;
    let what = if had_traffic {
        "although some did in earlier runs"
    } else {
        "so nothing could fall back"
    };
    Some(format!(
        "no model request reached the guard, {what}. {}",
        advice::unreached(has_proxy, is_job)
    ))
}

fn retry_at(summary: &Summary, verdict: Verdict, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let diagnosis = summary.failure().map(|failure| &failure.diagnosis);
    let named = diagnosis
        .and_then(|it| it.wait)
        .map(|wait| now + wait.min(Duration::from_secs(31 * 86_400)));
    let reset = diagnosis
        .and_then(|it| it.provider)
        .map_or(summary.reset(), |it| it.profile().reset);
    match verdict.cause.filter(|_| verdict.outcome != Outcome::Ok)? {
        Cause::RunCap => Some(summary.plan.reset.next(now)),
        Cause::Provider(Class::RateLimited) => named.or(Some(now + TimeDelta::minutes(1))),
        Cause::Provider(Class::DailyQuota | Class::Ambiguous429) => {
            let known = summary.failure().and_then(|failure| failure.retry_at);
            known
                .or(named.filter(|_| reset == Reset::Continuous))
                .or(Some(reset.next(now)))
        }
        _ => None,
    }
}
