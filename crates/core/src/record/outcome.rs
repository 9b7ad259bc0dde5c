//! How a run ended.

use serde::{Deserialize, Serialize};

use guard_base::text::name_of;
use guard_wire::diagnosis::Class;

/// From the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Skipped,
    Ok,
    Degraded,
    Deferred,
    Failed,
}

impl Outcome {
    pub fn name(self) -> String {
        name_of(self)
    }
}

/// What turns the step red.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailOn {
    /// A failed run, and a command that failed and so would have stopped the later steps without the guard.
    #[default]
    Unset,
    /// This outcome, and any worse one.
    From(Outcome),
    Never,
}

impl FailOn {
    pub fn covers(self, outcome: Outcome) -> bool {
        match self {
            Self::Unset => outcome == Outcome::Failed,
            Self::From(mildest) => outcome >= mildest,
            Self::Never => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Exit,
    Timeout,
    Cancelled,
    MissingOutput,
    Notice,
    RunCap,
    RequestCap,
    Drift,
    Settings,
    Panic,
    Idle,
    Unguarded,
    Usage,
    Step,
    /// This and the next four are what `watch` finds.
    Disabled,
    Missed,
    Failed,
    NeverStarted,
    Unreadable,
    #[serde(untagged)]
    Provider(Class),
}

impl Cause {
    /// A later run may well succeed with nothing changed.
    pub fn is_passing(self) -> bool {
        match self {
            Self::Provider(Class::Overloaded | Class::Empty | Class::Malformed)
            | Self::RunCap
            | Self::RequestCap => true,
            Self::Provider(class) => class.is_spent_quota(),
            _ => false,
        }
    }
}

/// How a started command stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Cancelled,
    /// It could not be started, for this reason.
    NotStarted(String),
    /// Its output could not be passed on, for this reason.
    OutputLost(String),
    /// A step of a guarded job failed. With its name, where GitHub gave it.
    FailedStep(Option<String>),
}

impl Exit {
    /// As a shell would give it.
    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(*code),
            Self::Signal(signal) => Some(128 + signal),
            Self::NotStarted(_) => Some(127),
            Self::OutputLost(_) => Some(1),
            Self::TimedOut | Self::Cancelled | Self::FailedStep(_) => None,
        }
    }
}

/// How far the run came.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Ran(Exit),
    BadSettings(Vec<String>),
    Panicked(String),
    AlreadyDelivered,
    RunCap(u32),
    QuotaLow { percent_left: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub outcome: Outcome,
    pub cause: Option<Cause>,
}

impl Verdict {
    pub fn delivered(self) -> bool {
        matches!(self.outcome, Outcome::Ok | Outcome::Degraded)
    }

    /// Running the whole command again could end otherwise.
    pub fn worth_repeating(self) -> bool {
        self.outcome == Outcome::Failed
            && match self.cause {
                Some(Cause::Provider(class)) => !class.needs_person(),
                cause => matches!(cause, Some(Cause::Exit | Cause::MissingOutput)),
            }
    }

    pub fn wants_fallback(self) -> bool {
        !self.delivered()
            && matches!(
                self.cause,
                Some(Cause::Provider(_) | Cause::Exit | Cause::Timeout | Cause::MissingOutput)
            )
    }
}
