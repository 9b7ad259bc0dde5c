//! The words for how a run ended. `Exit` and `Ending` say what happened. `Verdict`, which is an `Outcome` and its
//! `Cause`, says what that means, and is what users see in outputs and issues.

use serde::{Deserialize, Serialize};

use guard_base::text::name_of;
use guard_wire::diagnosis::Class;

/// How well a run went, from the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Another run has delivered this slot, or may have.
    Skipped,
    Ok,
    /// Something was delivered, but not all, or late, or only by the fallback command.
    Degraded,
    /// Nothing was delivered for lack of quota, so a later run can succeed.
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

/// Why a run has its outcome, or what needs attention although it went well.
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
    /// A provider's error reply of this class.
    #[serde(untagged)]
    Provider(Class),
}

impl Cause {
    /// A provider's quota is spent, or one of the user's own caps is reached.
    pub fn is_lack_of_quota(self) -> bool {
        match self {
            Self::Provider(class) => class.is_spent_quota(),
            Self::RunCap | Self::RequestCap => true,
            Self::Exit
            | Self::Timeout
            | Self::Cancelled
            | Self::MissingOutput
            | Self::Notice
            | Self::Drift
            | Self::Settings
            | Self::Panic
            | Self::Idle
            | Self::Unguarded
            | Self::Usage
            | Self::Step
            | Self::Disabled
            | Self::Missed
            | Self::Failed
            | Self::NeverStarted
            | Self::Unreadable => false,
        }
    }

    /// A later run may well succeed with nothing changed.
    pub fn is_passing(self) -> bool {
        let is_hiccup = matches!(
            self,
            Self::Provider(Class::Overloaded | Class::Empty | Class::Malformed)
        );
        is_hiccup || self.is_lack_of_quota()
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
    /// The exit code, as a shell would give it.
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
        let may_pass_by_itself =
            matches!(self.cause, Some(Cause::Provider(class)) if !class.needs_person());
        let has_command_failed = matches!(self.cause, Some(Cause::Exit | Cause::MissingOutput));
        self.outcome == Outcome::Failed && (may_pass_by_itself || has_command_failed)
    }

    /// Nothing was delivered, for a reason that `fallback_command` is meant for.
    pub fn wants_fallback(self) -> bool {
        !self.delivered()
            && matches!(
                self.cause,
                Some(Cause::Provider(_) | Cause::Exit | Cause::Timeout | Cause::MissingOutput)
            )
    }
}
