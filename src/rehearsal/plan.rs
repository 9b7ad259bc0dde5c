//! What a rehearsal runs against its simulated provider, with which models and at what simulated times.

use std::time::Duration;

use chrono::{DateTime, NaiveTime, Utc};

use super::scenario::Scenario;

/// The model that the built-in jobs ask for. Like the spare models it is made up, so that no real name is built in.
pub const MAIN_MODEL: &str = "main-model";
/// The fallback models. There are two because a command may take its model from `QUOTA_GUARD_MODEL`. With no `--model`,
/// that names the first of these, which leaves only the second to fall back on.
pub const SPARE_MODELS: [&str; 2] = ["spare-model", "second-spare"];
/// When a rehearsed run starts, in UTC. This is hours away from every provider's daily reset, which the guard would
/// otherwise wait for.
pub const TIME_OF_DAY: NaiveTime = NaiveTime::from_hms_opt(19, 0, 0).expect("a valid time");
/// The start of the replayed outage, 2026-07-31T22:31Z.
pub const OUTAGE_BEGAN: DateTime<Utc> =
    DateTime::from_timestamp(1_785_537_060, 0).expect("a valid time");
/// Each run's minutes into the outage, and what started it.
pub const OUTAGE_RUNS: [(i64, Trigger); 6] = [
    (0, Trigger::Schedule),
    (24 * 60, Trigger::Schedule),
    (26 * 60 + 29, Trigger::Rerun),
    (26 * 60 + 59, Trigger::Rerun),
    (48 * 60, Trigger::Schedule),
    (55 * 60, Trigger::ChangeOfModel),
];
/// The timeout of one rehearsed run.
pub const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

/// What started a run of the replayed outage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Schedule,
    Rerun,
    ChangeOfModel,
}

/// What the guard runs.
#[derive(Clone, PartialEq, Eq)]
pub enum Workload {
    /// The built-in news digest, on made-up feeds.
    Digest,
    /// A built-in script that makes one request. Unlike the digest, it sends a tuning setting (a thinking budget), and
    /// fails when the request is refused.
    SampleScript,
    /// The user's own command.
    Command(Vec<String>),
}

/// What the user asked to rehearse.
pub struct Rehearsal {
    pub scenario: Scenario,
    pub job: Workload,
    pub model: Option<String>,
    /// Whether to leave out the second run, which shows whether the command hides errors.
    pub once: bool,
    pub intercept: bool,
}

impl Rehearsal {
    pub fn new(
        scenario: Scenario,
        command: Vec<String>,
        mut model: Option<String>,
        once: bool,
        intercept: bool,
    ) -> Self {
        if command.is_empty() && model.is_none() {
            model = Some(MAIN_MODEL.to_owned());
        }
        let job = if !command.is_empty() {
            Workload::Command(command)
        } else if matches!(scenario, Scenario::RejectedSetting | Scenario::Outage) {
            Workload::SampleScript
        } else {
            Workload::Digest
        };
        Self {
            scenario,
            job,
            model,
            once,
            intercept,
        }
    }

    pub fn runs_users_command(&self) -> bool {
        matches!(self.job, Workload::Command(_))
    }
}
