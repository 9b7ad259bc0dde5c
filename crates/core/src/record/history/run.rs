//! One run, as its job's history keeps it.

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnError};

use guard_base::text::{cut, name_of};
use guard_wire::tokens::Tokens;

use crate::record::outcome::{Cause, Outcome, Verdict};
use crate::record::summary::Summary;

pub const COLUMNS: [&str; 5] = [
    "Started (UTC)",
    "Outcome",
    "Requests",
    "Tokens",
    "Answered by",
];
/// How many runs people are shown at a glance.
pub const SHOWN: usize = 14;
const MOST_MODELS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunEntry {
    pub started: DateTime<Utc>,
    pub seconds: u64,
    pub outcome: Outcome,
    #[serde(default, with = "As::<DefaultOnError>")]
    pub cause: Option<Cause>,
    pub manual: bool,
    pub requests: u64,
    pub unanswered: u64,
    pub cut: u64,
    /// How often the most frequent request came.
    pub repeats: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub models: Vec<String>,
    /// Whether the job called a model. `None` where the run shows nothing about that.
    pub active: Option<bool>,
    /// People should have heard of it, and no channel took the message.
    pub unheard: bool,
    /// Since the scheduled run before, where they were counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed_slots: Option<u32>,
}

impl RunEntry {
    pub fn of(summary: &Summary, verdict: Verdict, now: DateTime<Utc>) -> Self {
        let Summary {
            plan,
            traffic,
            last_attempt,
            ..
        } = summary;
        // A person who starts a job again often finds its work done.
        let is_idle = last_attempt.idle && !plan.manual && verdict.outcome == Outcome::Ok;
        Self {
            started: plan.started.trunc_subsecs(0),
            seconds: (now - plan.started).num_seconds().try_into().unwrap_or(0),
            outcome: verdict.outcome,
            cause: verdict.cause,
            manual: plan.manual,
            requests: traffic.requests,
            unanswered: summary.unanswered(),
            cut: traffic.cuts(),
            repeats: traffic.repeats,
            input_tokens: traffic.tokens.map(|tokens| tokens.input),
            output_tokens: traffic.tokens.map(|tokens| tokens.output),
            models: traffic.models_used().take(MOST_MODELS).cloned().collect(),
            active: (traffic.requests + traffic.passed > 0)
                .then_some(true)
                .or(is_idle.then_some(false)),
            unheard: false,
            missed_slots: summary.timing().missed_slots,
        }
    }

    pub fn tokens(&self) -> u64 {
        Tokens {
            input: self.input_tokens.unwrap_or(0),
            output: self.output_tokens.unwrap_or(0),
        }
        .total()
    }

    /// Plain text for each of `COLUMNS`.
    pub fn cells(&self) -> [String; 5] {
        let cause = self
            .cause
            .map(|cause| format!(" ({})", name_of(cause)))
            .unwrap_or_default();
        let remarks = [(self.unanswered, "unanswered"), (self.cut, "cut")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        let tokens = self
            .input_tokens
            .zip(self.output_tokens)
            .map(|(input, output)| format!("{input} in, {output} out"));
        [
            format!(
                "{}{}",
                self.started.format("%Y-%m-%d %H:%M"),
                if self.manual { ", by hand" } else { "" }
            ),
            format!("{}{cause}", self.outcome.name()),
            remarks.fold(self.requests.to_string(), |text, (count, word)| {
                format!("{text}, {count} {word}")
            }),
            tokens.unwrap_or_default(),
            cut(&self.models.join(", "), 100),
        ]
    }
}
