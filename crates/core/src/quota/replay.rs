//! Says which later runs may replay a run's stored answers.
//!
//! The guard stores each answer that a model gives. A run that resumes unfinished work is given ("replays") those
//! answers, and spends no quota on them. Each run leaves a `Replay` beside its answers, according to how it ended.

use serde::{Deserialize, Serialize};

/// Who may replay the stored answers, from the strictest to the most open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replay {
    #[default]
    Nobody,
    /// The work was done, so only a further attempt of the same GitHub run may.
    Rerun,
    /// Only a run that a person starts may, since a scheduled run would post them again, or crash on them again.
    ManualRun,
    AnyRun,
}

/// One attempt of a GitHub workflow run. "Re-run jobs" keeps `run` and raises `number`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunAttempt {
    pub run: u64,
    pub number: u32,
}

impl RunAttempt {
    /// Whether this is a re-run of `earlier`.
    pub fn follows(self, earlier: Self) -> bool {
        self.run == earlier.run && self.number > earlier.number
    }
}

impl Replay {
    /// Applies what an earlier run left to a run that is starting. `manual` says that a person started it. `None` means
    /// that it may not replay the answers, which must be deleted. Otherwise gives the rule that holds while it runs,
    /// and stays if it is killed.
    ///
    /// `Rerun` gives `None`, because for a true re-run `record::resume::opening` has already turned it into
    /// `ManualRun`.
    pub fn at_start(self, manual: bool) -> Option<Self> {
        match self {
            Self::AnyRun => Some(self),
            Self::ManualRun if manual => Some(self),
            Self::ManualRun | Self::Rerun | Self::Nobody => None,
        }
    }
}
