//! Anomalies: what only a job's past shows to be wrong with a run that went well, and the words for each.

use std::time::Duration;

use guard_base::text::{counted, span};
use guard_wire::diagnosis::Class;
use guard_wire::unusable::{self, UnusableModel};

use crate::record::outcome::Cause;

#[derive(Clone, Debug, PartialEq)]
pub enum Anomaly {
    /// The job used to call a model, and has not for this many runs.
    Idle {
        runs: u64,
    },
    /// The guard has never seen a request of this job, although the user has named a model or a fallback for it.
    Unguarded {
        runs: u64,
    },
    /// The command sent one and the same request this many times.
    Repeats {
        times: u64,
    },
    /// This run made far more requests (`now`) than the job's median (`usual`).
    ManyRequests {
        now: u64,
        usual: u64,
    },
    ManyTokens {
        now: u64,
        usual: u64,
    },
    /// Answers stopped at their token limit, which is new for this job.
    NewCuts {
        answers: u64,
    },
    /// The first model has not answered for this long, and a fallback has done its work.
    SilentModel {
        model: String,
        class: Class,
        length: Duration,
    },
    /// This many scheduled times had no run. `slots` names the latest of them.
    MissedSlots {
        count: u64,
        slots: Vec<String>,
    },
    /// Far fewer of a frequent schedule's times had a run than is usual: `ran` out of the last `slots`.
    FewSlots {
        ran: u64,
        slots: u64,
        usual_percent: u64,
    },
    /// Entries of the chain that cannot work, as for want of a key.
    Unusable(Vec<UnusableModel>),
}

/// An anomaly that can last for many runs.
pub(super) struct Finding {
    pub anomaly: Anomaly,
    /// People should hear of it now. Otherwise it only keeps an incident from ending.
    pub is_news: bool,
}

impl Anomaly {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Idle { .. } => Cause::Idle,
            Self::Unguarded { .. } => Cause::Unguarded,
            Self::Repeats { .. } | Self::ManyRequests { .. } | Self::ManyTokens { .. } => {
                Cause::Usage
            }
            Self::NewCuts { .. } => Cause::Provider(Class::Truncated),
            Self::SilentModel { class, .. } => Cause::Provider(*class),
            Self::Unusable(models) => Cause::Provider(unusable::class(models)),
            Self::MissedSlots { .. } | Self::FewSlots { .. } => Cause::Missed,
        }
    }

    pub fn headline(&self) -> &'static str {
        match self {
            Self::Idle { .. } => "no longer calls a model",
            Self::Unguarded { .. } => "not guarded",
            Self::Repeats { .. } => "one request repeated",
            Self::ManyRequests { .. } | Self::ManyTokens { .. } => "far more use than usual",
            Self::NewCuts { .. } => "answers cut short",
            Self::SilentModel { .. } => "first model not answering",
            Self::Unusable(_) => "a fallback cannot work",
            Self::MissedSlots { .. } => "scheduled run missed",
            Self::FewSlots { .. } => "most scheduled runs missed",
        }
    }

    pub fn sentence(&self) -> String {
        match self {
            Self::Idle { runs } => format!(
                "That makes {} in a row, which is unlike this job.",
                counted(*runs, "run")
            ),
            Self::Unguarded { runs } => {
                format!(
                    "The guard has seen none in the job's first {}, so no fallback can work.",
                    counted(*runs, "run")
                )
            }
            Self::Repeats { times } => {
                format!("The command sent one and the same request {times} times.")
            }
            Self::ManyRequests { now, usual } => {
                format!("The run made {now} requests, where {usual} is usual.")
            }
            Self::ManyTokens { now, usual } => {
                format!("The run used {now} tokens, where {usual} is usual.")
            }
            Self::NewCuts { answers } => {
                format!(
                    "{} stopped short of the end, which is new for this job.",
                    counted(*answers, "answer")
                )
            }
            Self::Unusable(models) => unusable::sentences(models),
            Self::MissedSlots { count, slots } => {
                let which = if *count > slots.len() as u64 {
                    ", the latest of them"
                } else {
                    ""
                };
                format!(
                    "Before this run, {} went undelivered{which}: {}.",
                    counted(*count, "slot"),
                    slots.join(", ")
                )
            }
            Self::FewSlots {
                ran,
                slots,
                usual_percent,
            } => {
                format!(
                    "GitHub started a run for {ran} of the last {slots} slots, where {usual_percent}% is expected."
                )
            }
            Self::SilentModel {
                model,
                class,
                length,
            } => {
                format!(
                    "{model} has not answered for {} ({}), so a fallback does its work.",
                    span(*length),
                    class.name()
                )
            }
        }
    }

    /// What a person should do about it.
    pub fn step(&self) -> String {
        let step = match self {
            Self::Idle { .. } => {
                "Check that the job's input still arrives, and that its calls still reach the guard."
            }
            Self::Unguarded { .. } => "The run's log names the hosts that were called instead.",
            Self::Repeats { .. } => "Look for a loop or a retry in the command that never ends.",
            Self::ManyRequests { .. } | Self::ManyTokens { .. } => {
                "Check the job's input, and look for a loop."
            }
            Self::NewCuts { .. } => {
                "Allow more output tokens or less thinking. If the limit is meant, close this issue."
            }
            Self::Unusable(models) => return unusable::steps(models),
            Self::MissedSlots { .. } => {
                "GitHub drops scheduled runs now and then. With backup_crons, a later run makes up for one."
            }
            Self::FewSlots { .. } => {
                "Move the cron off the busy minutes (quota-guard doctor suggests one), or start the job from outside GitHub."
            }
            Self::SilentModel { .. } => {
                "Find out why in the table of models, or make the model that answers the first."
            }
        };
        step.to_owned()
    }
}
