//! A refusal as the run knows it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use guard_wire::chain::is_auto;
use guard_wire::classify::classify;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::routes::Target;

use super::ledger::{Exhaustion, ReplyHead};

const ERROR_IS_IN_LOG: &str =
    "A step printed this error. It is in the job's log, and is not quoted here.";

/// A refusal, with secrets removed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    pub diagnosis: Diagnosis,
    pub error: String,
    /// What `error` came with, if that was the whole body of a reply.
    pub head: Option<ReplyHead>,
    /// When a spent daily quota is back.
    pub retry_at: Option<DateTime<Utc>>,
    /// The upstream said nothing until the timeout.
    pub silent: bool,
    /// `auto` chose the model, so nobody has its name to correct.
    #[serde(default)]
    pub is_picked: bool,
}

impl Failure {
    /// The least is the one to show. Spent quota comes first, since its reset would have cured the request.
    pub fn rank(&self) -> (bool, bool, Option<DateTime<Utc>>) {
        (
            !self.diagnosis.class.is_spent_quota(),
            self.retry_at.is_none(),
            self.retry_at,
        )
    }

    pub fn needs_person(&self) -> bool {
        let class = self.diagnosis.class;
        class.is_account_wide() || class.needs_person() && !self.is_picked
    }

    pub fn name_source(&mut self, target: &Target) {
        self.is_picked = is_auto(&target.entry);
        self.diagnosis.model = Some(target.label.clone());
        self.diagnosis.provider = self.diagnosis.provider.or(target.provider);
    }

    /// For an error that was read from a step's output, which can hold secrets that only the runner knows of.
    pub fn unquoted(&self) -> Self {
        let Diagnosis {
            class,
            status,
            provider,
            wait,
            ..
        } = self.diagnosis;
        let diagnosis = Diagnosis {
            class,
            status,
            provider,
            wait,
            ..Diagnosis::default()
        };
        Self {
            diagnosis,
            error: ERROR_IS_IN_LOG.to_owned(),
            ..Self::default()
        }
    }

    /// The refusal that an earlier run met.
    pub fn remembered(target: &Target, rest: &Exhaustion, now: DateTime<Utc>) -> Self {
        let status = rest.head.as_ref().map_or(429, |head| head.status);
        let read = classify(status, &http::HeaderMap::new(), rest.error.as_bytes(), now)
            .unwrap_or_default();
        let (model, provider) = (
            Some(target.label.clone()),
            read.provider.or(target.provider),
        );
        let diagnosis = Diagnosis {
            class: Class::DailyQuota,
            model,
            provider,
            wait: None,
            ..read
        };
        Self {
            diagnosis,
            error: rest.error.clone(),
            head: rest.head.clone(),
            retry_at: Some(rest.until),
            ..Self::default()
        }
    }
}
