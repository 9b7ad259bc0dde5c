//! The report: a run's record as people and programs read it, with secrets removed and long texts cut. It is the JSON
//! report, and the step's outputs, the job summary, the issue and chat messages are all made from it.

use std::collections::BTreeMap;

use chrono_tz::Tz;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use guard_base::github::Context;
use guard_base::redact::Redactor;
use guard_base::say;
use guard_base::text::{cut, cut_middle, listed, one_line, rfc3339, sentences};
use guard_notify::chat::Message;
use guard_wire::diagnosis::Class;
use guard_workflow::drift;

use super::conclusion::Record;
use super::history::run::SHOWN;
use super::outcome::{Cause, Ending, Outcome};
use super::summary::Summary;
use super::traffic::Tally;
use super::wording::RunWording;
use crate::quota::failure::Failure;

/// The keys of the report that are also the step's outputs.
pub const OUTPUTS: [&str; 19] = [
    "outcome",
    "cause",
    "delivered",
    "exit_code",
    "total_attempts",
    "models_used",
    "requests",
    "unanswered",
    "replayed",
    "input_tokens",
    "output_tokens",
    "concurrency",
    "slot",
    "drift_seconds",
    "missed_slots",
    "quota_day",
    "crossed_reset",
    "next_reset",
    "issue_url",
];
/// The lengths to which a sentence, a provider's error and a line of the command's output are cut.
const SENTENCE_LIMIT: usize = 1000;
const ERROR_LIMIT: usize = 31_000;
const LOG_LINE_LIMIT: usize = 400;

/// The fields down to `issue_url` are the step's outputs, which `docs/reference.md` describes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    pub delivered: bool,
    pub exit_code: Option<i32>,
    pub total_attempts: u32,
    pub models_used: Vec<String>,
    pub requests: u64,
    pub unanswered: u64,
    /// Requests that got an answer stored by earlier work, and so cost no quota.
    pub replayed: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub concurrency: Option<u32>,
    /// The scheduled time that the run is for.
    pub slot: Option<String>,
    /// How long after `slot` GitHub created the run.
    pub drift_seconds: Option<u64>,
    pub missed_slots: Option<u32>,
    pub quota_day: String,
    /// The provider's daily quota was reset between `slot` and the run's creation.
    pub crossed_reset: Option<bool>,
    pub next_reset: String,
    /// `new` leaves this empty, since the issue is itself written from the report.
    pub issue_url: Option<String>,

    pub name: String,
    pub headline: String,
    pub summary: String,
    /// What a person should do.
    pub steps: Vec<String>,
    /// When a rerun with the same models can first succeed, if it is quota that is lacking.
    pub retry_at: Option<String>,
    pub models: Vec<ModelReport>,
    pub error: Option<ErrorReport>,
    /// Problems that the command reported itself, through `QUOTA_GUARD_NOTICES`.
    pub notices: Vec<String>,
    /// What is worth knowing besides the cause.
    pub notes: Vec<String>,
    /// Trouble in the guard's own work, or in the settings for alerts.
    pub warnings: Vec<String>,
    /// The last lines of the command's output.
    pub log: Vec<String>,
    pub run_url: Option<String>,
    /// For the job summary: the latest runs, newest first, each as the cells of `history::run::columns`.
    #[serde(skip)]
    pub history: Vec<[String; 5]>,
    /// For the job summary and the issue: the drawing of the latest slots, in Markdown.
    #[serde(skip)]
    pub slot_chart: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelReport {
    pub model: String,
    pub sent: u64,
    pub answered: u64,
    /// Replies that stopped before their end.
    pub cut: u64,
    /// How many replies of each class were errors or unusable answers.
    pub refusals: BTreeMap<Class, u64>,
    /// The settings that were dropped or renamed for this model, and the reasons why it was skipped.
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErrorReport {
    pub class: Class,
    pub model: Option<String>,
    pub status: Option<u16>,
    pub text: String,
}

/// What a report needs besides the record.
pub struct ReportOptions<'a> {
    pub name: &'a str,
    pub context: &'a Context,
    pub zone: Tz,
    pub log_lines: usize,
    pub redactor: &'a Redactor,
}

impl ReportOptions<'_> {
    /// Makes any text safe to show: free of secrets, on one line, and not too long.
    fn sentence(&self, text: &str) -> String {
        cut(&one_line(&self.redactor.clean(text)), SENTENCE_LIMIT)
    }

    fn sentences(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
        texts
            .into_iter()
            .map(|text| self.sentence(text.as_ref()))
            .collect()
    }

    fn model(&self, (model, tally): (&String, &Tally)) -> ModelReport {
        ModelReport {
            model: cut(&self.sentence(model), 200),
            sent: tally.sent,
            answered: tally.answered,
            cut: tally.cut,
            refusals: tally.refusals.clone(),
            remarks: self.sentences(&tally.remarks),
        }
    }

    fn error(&self, failure: &Failure) -> ErrorReport {
        let diagnosis = &failure.diagnosis;
        ErrorReport {
            class: diagnosis.class,
            model: diagnosis.model.as_deref().map(|model| self.sentence(model)),
            status: diagnosis.status,
            text: cut_middle(&self.redactor.clean(&failure.error), ERROR_LIMIT),
        }
    }

    fn log(&self, tail: &str) -> Vec<String> {
        let tail = self.redactor.clean(tail);
        // A progress bar redraws its line after each carriage return, so only the last drawing is kept.
        let lines = tail
            .lines()
            .filter_map(|line| line.rsplit('\r').find(|drawn| !drawn.is_empty()));
        let lines: Vec<&str> = lines.filter(|line| !line.trim().is_empty()).collect();
        let last = &lines[lines.len().saturating_sub(self.log_lines)..];
        last.iter()
            .map(|line| cut_middle(line, LOG_LINE_LIMIT).replace('\n', " "))
            .collect()
    }
}

impl Report {
    pub fn new(record: &Record, options: &ReportOptions) -> Self {
        let Record {
            summary,
            ending,
            verdict,
            retry_at,
            at,
            ..
        } = record;
        let Summary {
            plan,
            traffic,
            last_attempt,
            ..
        } = summary;
        let timing = summary.timing();
        let reset = summary.reset();
        let wording = RunWording::new(record, options.zone);
        let latest = record.history.runs.iter().rev().take(SHOWN);
        let failure = summary.failure().or(traffic.needing_person().next());
        let error = failure.map(|failure| options.error(failure));
        Self {
            outcome: verdict.outcome,
            cause: verdict.cause,
            delivered: verdict.delivered(),
            exit_code: if let Ending::Ran(exit) = ending {
                exit.code()
            } else {
                None
            },
            total_attempts: summary.attempts,
            models_used: options.sentences(traffic.models_used()),
            requests: traffic.requests,
            unanswered: summary.unanswered(),
            replayed: traffic.replayed,
            input_tokens: traffic.tokens.map(|tokens| tokens.input),
            output_tokens: traffic.tokens.map(|tokens| tokens.output),
            concurrency: summary.concurrency(),
            slot: timing.slot.map(rfc3339),
            drift_seconds: timing.drift.map(|drift| drift.as_secs()),
            missed_slots: timing.missed_slots,
            quota_day: reset.day(*at).to_string(),
            // This is given only for a run whose lateness was measured.
            crossed_reset: timing.drift.and(timing.crossed_reset(reset)),
            next_reset: rfc3339(reset.next(*at)),
            issue_url: None,
            name: options.sentence(options.name),
            headline: wording.headline(),
            summary: options.sentence(&wording.summary()),
            steps: options.sentences(wording.steps().iter().take(12)),
            retry_at: retry_at.map(rfc3339),
            models: traffic
                .models
                .iter()
                .map(|model| options.model(model))
                .collect(),
            error,
            notices: options.sentences(&last_attempt.notices),
            notes: options.sentences(
                [
                    wording.notes(),
                    drift::wording::lines(timing, reset, options.zone),
                ]
                .concat(),
            ),
            warnings: options.sentences(plan.alert_problems.iter().chain(&summary.warnings)),
            log: if verdict.outcome > Outcome::Ok {
                options.log(&last_attempt.tail)
            } else {
                Vec::new()
            },
            run_url: options.context.run_url(),
            slot_chart: crate::slots::chart::section(&record.history.logbook, options.zone),
            history: latest
                .map(|run| run.cells().map(|cell| options.sentence(&cell)))
                .collect(),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    /// The step's outputs. What is unknown is empty, and a list is joined with commas.
    pub fn outputs(&self) -> impl Iterator<Item = (&'static str, String)> {
        let plain = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let text = move |value: &Value| match value {
            Value::Null => String::new(),
            Value::Array(items) => items.iter().map(plain).join(","),
            other => plain(other),
        };
        let json = self.json();
        OUTPUTS
            .into_iter()
            .map(move |name| (name, text(&json[name])))
    }

    /// For the step's log, which outside Actions may be all that a person gets.
    pub fn terminal_lines(&self) -> Vec<String> {
        let mut first_line = format!("{}: {}", self.outcome.name(), self.summary);
        if !self.models_used.is_empty() {
            let models = listed(&self.models_used);
            let answered_by = if self.unanswered == 0 {
                say!("result-answered-by", models = models)
            } else {
                say!("result-partly-answered-by", models = models)
            };
            first_line = sentences([first_line, answered_by]);
        }
        let mut lines = vec![first_line];
        for step in &self.steps {
            lines.push(format!("to do: {step}"));
        }
        for notice in &self.notices {
            lines.push(format!("notice: {notice}"));
        }
        // A model that got no request has the reason in its remarks.
        for skipped in self.models.iter().filter(|model| model.sent == 0) {
            for remark in &skipped.remarks {
                lines.push(format!("note: {} {remark}", skipped.model));
            }
        }
        for note in &self.notes {
            lines.push(format!("note: {note}"));
        }
        if let Some(error) = &self.error {
            lines.push(format!("the error:\n{}", error.text.trim_end()));
        }
        if let Some(url) = &self.issue_url {
            lines.push(format!("issue: {url}"));
        }
        lines
    }

    /// The short form, for chat.
    pub fn message(&self) -> Message {
        // Where a notice is the run's cause, the summary ends with the first one, so that is not listed again.
        let in_summary = usize::from(self.cause == Some(Cause::Notice));
        let notices = self.notices.iter().skip(in_summary).take(5);
        let lines = [&self.summary]
            .into_iter()
            .chain(self.steps.iter().take(2))
            .chain(notices);
        Message {
            title: say!(
                "incident-title",
                name = self.name.as_str(),
                headline = self.headline.as_str()
            ),
            text: lines.map(String::as_str).join("\n"),
            link: self.run_url.clone(),
            urgent: self.outcome == Outcome::Failed,
            json: self.json(),
        }
    }
}
