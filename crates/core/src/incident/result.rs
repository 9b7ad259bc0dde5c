//! What a run means for its job's incident.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::record::conclusion::Record;
use crate::record::outcome::{Cause, Outcome};
use crate::record::summary::Summary;

#[derive(Clone, Debug)]
pub struct RunResult {
    pub outcome: Outcome,
    /// With `Outcome::Ok`, something that needs a person.
    pub cause: Option<Cause>,
    pub slot: Option<DateTime<Utc>>,
    pub retry_at: Option<DateTime<Utc>>,
    pub evidence: RunEvidence,
}

/// From the weaker to the stronger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecoverySign {
    /// An upload or the like went through, as it may even where no model answers.
    Call,
    Answer,
}

/// What a run shows beyond its outcome.
#[derive(Clone, Debug, Default)]
pub struct RunEvidence {
    pub manual: bool,
    pub shows: Option<RecoverySign>,
    /// What would show that its own trouble is over.
    pub awaits: Option<RecoverySign>,
    /// What is no longer news, but has not ended either.
    pub lasting: Vec<Cause>,
    /// Whatever its cause, it also met a refusal that no waiting cures.
    pub needs_person: bool,
    /// When a backup run should make up for it.
    pub backup_due: Option<DateTime<Utc>>,
}

impl RunResult {
    pub fn of(record: &Record) -> Self {
        let Record {
            verdict,
            retry_at,
            summary,
            comparison,
            ..
        } = record;
        let Summary {
            plan,
            traffic,
            last_attempt,
            ..
        } = summary;
        // Only a model's own refusal has a time at which its quota is back.
        let is_remembered = summary
            .failure()
            .is_some_and(|failure| failure.retry_at.is_some());
        let model_refused =
            is_remembered || traffic.models.values().any(|it| !it.refusals.is_empty());
        let awaits = match verdict.cause {
            Some(Cause::Provider(_)) if model_refused => Some(RecoverySign::Answer),
            Some(Cause::Provider(_)) if last_attempt.logged_failure.is_none() => {
                Some(RecoverySign::Call)
            }
            cause => {
                matches!(cause, Some(Cause::Idle | Cause::Usage)).then_some(RecoverySign::Call)
            }
        };
        // Where the gateway cannot see the answer, a clean run is all the proof there can be.
        let is_answered = traffic.answers() + traffic.referred > 0 || plan.is_blind;
        let shows = is_answered
            .then_some(RecoverySign::Answer)
            .or((traffic.passed > 0).then_some(RecoverySign::Call));
        let evidence = RunEvidence {
            manual: plan.manual,
            shows,
            awaits,
            lasting: comparison.lasting.clone(),
            needs_person: traffic.needing_person().next().is_some()
                || !plan.alert_problems.is_empty(),
            backup_due: record.backup_due(),
        };
        Self {
            outcome: verdict.outcome,
            cause: verdict.cause,
            slot: summary.timing().slot,
            retry_at: *retry_at,
            evidence,
        }
    }
}
