//! Who may use the answers that were paid for.

use serde::{Deserialize, Serialize};

/// Who may replay the stored answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replay {
    #[default]
    Nobody,
    /// The work was done, so only a further attempt of the same GitHub run may.
    Rerun,
    /// A scheduled run would post them again, or crash on them again.
    ManualRun,
    AnyRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunAttempt {
    pub run: u64,
    pub number: u32,
}

impl RunAttempt {
    pub fn follows(self, earlier: Self) -> bool {
        self.run == earlier.run && self.number > earlier.number
    }
}

impl Replay {
    /// What holds while a run is under way, and stays if it is killed. `None` means that the stored answers go first.
    pub fn at_start(self, manual: bool) -> Option<Self> {
        match self {
            Self::AnyRun => Some(self),
            Self::ManualRun if manual => Some(self),
            Self::ManualRun | Self::Rerun | Self::Nobody => None,
        }
    }
}
