//! What a rehearsal runs, with which models and at what times.

use std::time::Duration;

use chrono::{DateTime, NaiveTime, Utc};

use super::scenario::Scenario;

/// Made-up models. No real name is built in.
pub const MAIN_MODEL: &str = "main-model";
/// Two, since a command that asks for `QUOTA_GUARD_MODEL` leads with the first.
pub const SPARE_MODELS: [&str; 2] = ["spare-model", "second-spare"];
/// Hours from every provider's reset, which the guard would otherwise sleep through.
pub const TIME_OF_DAY: NaiveTime = NaiveTime::from_hms_opt(19, 0, 0).expect("a valid time");
/// 2026-07-31T22:31Z.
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
pub const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Schedule,
    Rerun,
    ChangeOfModel,
}

/// What the guard runs.
#[derive(Clone, PartialEq, Eq)]
pub enum Workload {
    Digest,
    /// One request with a tuning setting, which the digest never sends; and it fails as a plain script does.
    SampleScript,
    Command(Vec<String>),
}

pub struct Rehearsal {
    pub scenario: Scenario,
    pub job: Workload,
    pub model: Option<String>,
    /// No second run to see whether the command hides errors.
    pub once: bool,
    pub intercept: bool,
}

impl Rehearsal {
    pub fn new(
        scenario: Scenario,
        command: Vec<String>,
        model: Option<String>,
        once: bool,
        intercept: bool,
    ) -> Self {
        let job = match scenario {
            _ if !command.is_empty() => Workload::Command(command),
            Scenario::RejectedSetting | Scenario::Outage => Workload::SampleScript,
            _ => Workload::Digest,
        };
        let model =
            model.or_else(|| (!matches!(job, Workload::Command(_))).then(|| MAIN_MODEL.to_owned()));
        Self {
            scenario,
            job,
            model,
            once,
            intercept,
        }
    }

    pub fn is_users(&self) -> bool {
        matches!(self.job, Workload::Command(_))
    }
}
