//! What happened, in plain sentences.

mod notes;
mod steps;

use chrono_tz::Tz;
use itertools::Itertools;

use guard_base::text::{counted, cut, span};
use guard_wire::advice;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_workflow::schedule::drift::wording as drift;

use super::conclusion::Record;
use super::history::anomaly::Anomaly;
use super::logbook::Skip;
use super::outcome::{Cause, Ending, Exit, Outcome, Verdict};
use super::summary::Summary;

pub struct RunWording<'a> {
    record: &'a Record,
    run: &'a Summary,
    verdict: Verdict,
    zone: Tz,
}

impl<'a> RunWording<'a> {
    pub fn new(record: &'a Record, zone: Tz) -> Self {
        Self {
            record,
            run: &record.summary,
            verdict: record.verdict,
            zone,
        }
    }

    /// A few words for a title.
    pub fn headline(&self) -> String {
        let words = match self.verdict.cause {
            None if self.verdict.outcome == Outcome::Skipped => "already delivered",
            None if !self.run.traffic.seen => "no model request seen",
            None => "all is well",
            Some(Cause::Provider(Class::DailyQuota)) if self.run.failure().is_none() => {
                "quota nearly spent"
            }
            Some(Cause::Provider(class)) => class_headline(class),
            Some(Cause::Exit) => "command failed",
            Some(Cause::Step) => match &self.record.ending {
                Ending::Ran(Exit::FailedStep(Some(name))) => {
                    return format!("step \"{}\" failed", cut(name, 80));
                }
                _ => "a step failed",
            },
            Some(Cause::Timeout) => "timed out",
            Some(Cause::Cancelled) => "cancelled",
            Some(Cause::MissingOutput) => "expected output missing",
            Some(Cause::Notice) => "delivered with notices",
            Some(Cause::RunCap) => "day's run cap reached",
            Some(Cause::RequestCap) => "request cap reached",
            Some(Cause::Drift) => drift::HEADLINE,
            Some(Cause::Settings) => "bad settings",
            Some(Cause::Panic) => "quota-guard crashed",
            Some(Cause::Idle | Cause::Unguarded | Cause::Usage) => "",
            Some(
                Cause::Disabled
                | Cause::Missed
                | Cause::Failed
                | Cause::NeverStarted
                | Cause::Unreadable,
            ) => "",
        };
        self.record
            .anomaly
            .as_ref()
            .map_or(words, Anomaly::headline)
            .to_owned()
    }

    /// The consequence, then the cause.
    pub fn summary(&self) -> String {
        let unanswered = self.run.unanswered();
        let done = match &self.run.traffic {
            traffic if !traffic.seen => format!("{} with no model request seen", self.succeeded()),
            traffic if traffic.referred > 0 && traffic.answers() == 0 => {
                format!("{} with no answer seen", self.succeeded())
            }
            _ => "Delivered".to_owned(),
        };
        let skip = self.run.plan.slot.skip();
        let consequence = match self.verdict.outcome {
            Outcome::Skipped => match skip {
                Some(Skip::MayHavePosted) if !self.run.plan.is_job => {
                    format!(
                        "{} If the command is safe to repeat, set max_attempts to 2.",
                        Skip::MayHavePosted.sentence()
                    )
                }
                Some(skip) => skip.sentence().to_owned(),
                None => "Skipped: a catch-up run has this slot.".to_owned(),
            },
            Outcome::Ok if self.record.anomaly.is_some() || self.verdict.cause.is_none() => {
                format!("{done}.")
            }
            Outcome::Ok if self.verdict.cause == Some(Cause::Settings) => {
                format!("{done}, but a setting for alerts was left out.")
            }
            Outcome::Ok => format!("{done}, but the model chain needs a fix."),
            Outcome::Degraded if self.run.fallback.is_some() => {
                "Only the fallback command delivered.".to_owned()
            }
            Outcome::Degraded if self.run.has_no_answer() && self.run.unanswered_elsewhere == 0 => {
                let ended = if self.run.plan.is_digest {
                    "A plain edition was delivered"
                } else {
                    self.succeeded()
                };
                format!("{ended}, but no request got an answer ({unanswered} unanswered).")
            }
            Outcome::Degraded if unanswered > 0 => {
                format!(
                    "Delivered, with {} unanswered.",
                    counted(unanswered, "request")
                )
            }
            Outcome::Degraded if self.verdict.cause == Some(Cause::Drift) => {
                drift::CONSEQUENCE.to_owned()
            }
            // The script may have got over it by itself.
            Outcome::Degraded if self.is_from_output() && self.run.plan.is_job => {
                "The job's steps succeeded, but one printed a model's error.".to_owned()
            }
            Outcome::Degraded if self.is_from_output() => {
                "The command exited 0, but printed a model's error.".to_owned()
            }
            Outcome::Degraded if !self.run.traffic.seen => format!("{done}, and left notices."),
            Outcome::Degraded => "Delivered, but not in full.".to_owned(),
            Outcome::Deferred => "Nothing was delivered.".to_owned(),
            Outcome::Failed => "The run failed.".to_owned(),
        };
        let short = (self.run.is_short_of_answers()
            && self.record.ending == Ending::Ran(Exit::Code(0)))
        .then(|| {
            let ((answered, all), least) = (
                self.run.traffic.share_answered(),
                self.run.plan.min_answered,
            );
            format!(
                "{answered} of {} got an answer, and min_answered is {}%.",
                counted(all, "request"),
                least.unwrap_or_default()
            )
        });
        let cause = self
            .record
            .anomaly
            .as_ref()
            .map(Anomaly::sentence)
            .or_else(|| self.cause());
        let step = match &self.record.ending {
            Ending::Ran(exit @ Exit::FailedStep(_)) if self.verdict.cause != Some(Cause::Step) => {
                Some(self.ended(exit))
            }
            _ => None,
        };
        [Some(consequence), short, cause, step]
            .into_iter()
            .flatten()
            .join(" ")
    }

    fn succeeded(&self) -> &'static str {
        if self.run.plan.is_job {
            "The job's steps succeeded"
        } else {
            "The command exited 0"
        }
    }

    fn ended(&self, exit: &Exit) -> String {
        match exit {
            Exit::TimedOut if self.run.plan.is_job => {
                "The job was stopped at its time limit.".to_owned()
            }
            _ => format!(
                "The {} {}.",
                if self.run.plan.is_job {
                    "job"
                } else {
                    "command"
                },
                self.exit_words(exit)
            ),
        }
    }

    fn cause(&self) -> Option<String> {
        Some(match (self.verdict.cause?, &self.record.ending) {
            (_, Ending::BadSettings(problems)) => {
                format!(
                    "Nothing was {}. {}.",
                    if self.run.plan.is_job {
                        "guarded"
                    } else {
                        "run"
                    },
                    problems.join(". ")
                )
            }
            (Cause::Settings, _) => format!("{}.", self.run.plan.alert_problems.join(". ")),
            (_, Ending::Panicked(message)) => format!("quota-guard itself crashed: {message}."),
            (_, Ending::RunCap(cap)) => {
                format!("This quota day has had its {}.", counted(*cap, "run"))
            }
            (_, Ending::QuotaLow { percent_left }) => {
                let spent = self
                    .run
                    .failure()
                    .map(|failure| format!(" {}", advice::cause(&failure.diagnosis)));
                let effect = if self.run.plan.is_job {
                    "proceed was false"
                } else {
                    "the command was not started"
                };
                format!(
                    "{percent_left}% of the quota is left, so {effect}.{}",
                    spent.unwrap_or_default()
                )
            }
            (Cause::Provider(_), _) => match self.refusals().next() {
                Some(diagnosis) => advice::cause(diagnosis),
                None => "The command stopped waiting before the model had answered.".to_owned(),
            },
            (Cause::RequestCap, _) => "The run has sent all that max_requests allows.".to_owned(),
            (Cause::MissingOutput, _) => {
                format!(
                    "{} without writing {}.",
                    self.succeeded(),
                    self.run.last_attempt.missing_files.join(", ")
                )
            }
            (Cause::Notice, _) => self.run.last_attempt.notices.first()?.clone(),
            (Cause::Drift, _) => drift::cause(self.run.timing())?,
            (Cause::Exit, Ending::Ran(exit)) if self.run.last_attempt.own_error => {
                format!(
                    "The command {}, on an error of its own after the model's refusal.",
                    self.exit_words(exit)
                )
            }
            (_, Ending::Ran(exit)) => self.ended(exit),
            (_, Ending::AlreadyDelivered) => return None,
        })
    }

    /// The refusal was read from the output of a command that calls its provider directly.
    fn is_from_output(&self) -> bool {
        self.run.last_attempt.logged_failure.is_some()
    }

    fn exit_words(&self, exit: &Exit) -> String {
        match exit {
            Exit::Code(code) => format!("exited with code {code}"),
            Exit::Signal(9) => {
                "was killed by signal 9, often a sign that memory ran out".to_owned()
            }
            Exit::Signal(signal) => format!("was killed by signal {signal}"),
            Exit::TimedOut => {
                format!(
                    "was stopped at its time limit of {}",
                    span(self.run.plan.time_limit.unwrap_or_default())
                )
            }
            Exit::Cancelled => {
                "was cancelled, by a person, a newer run or the job's own timeout".to_owned()
            }
            Exit::NotStarted(reason) => format!("could not be started ({reason})"),
            Exit::OutputLost(reason) => {
                format!("printed output that could not be written ({reason})")
            }
            Exit::FailedStep(Some(name)) => format!("failed at the step \"{name}\""),
            Exit::FailedStep(None) => "failed at one of its steps".to_owned(),
        }
    }

    /// The one that left work undone, then those that need a person anyway.
    fn refusals(&self) -> impl Iterator<Item = &Diagnosis> {
        self.run
            .failure()
            .into_iter()
            .chain(self.run.traffic.needing_person())
            .map(|failure| &failure.diagnosis)
    }
}

fn class_headline(class: Class) -> &'static str {
    match class {
        Class::Overloaded => "model overloaded",
        Class::RateLimited => "rate limited",
        Class::Ambiguous429 => "over a usage limit",
        Class::DailyQuota => "daily quota spent",
        Class::ZeroQuota => "no quota for a model",
        Class::ModelGone => "model not found",
        Class::Billing => "billing problem",
        Class::Auth => "API key refused",
        Class::Region => "region not served",
        Class::BadParameter => "setting rejected",
        Class::TooLarge => "request too large",
        Class::Empty => "empty answer",
        Class::Truncated => "answer cut short",
        Class::Malformed => "unusable answer",
        Class::Blocked => "blocked by a safety filter",
        Class::Other => "request refused",
    }
}
