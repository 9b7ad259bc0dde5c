//! What a provider's refusal means.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use guard_base::text::name_of;

use crate::catalog::Provider;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Overloaded,
    RateLimited,
    #[serde(rename = "ambiguous_429")]
    Ambiguous429,
    DailyQuota,
    ZeroQuota,
    ModelGone,
    Billing,
    Auth,
    Region,
    BadParameter,
    TooLarge,
    Empty,
    Truncated,
    Malformed,
    Blocked,
    #[default]
    Other,
}

impl Class {
    pub fn name(self) -> String {
        name_of(self)
    }

    /// Quota that comes back by itself.
    pub fn is_spent_quota(self) -> bool {
        matches!(
            self,
            Self::DailyQuota | Self::RateLimited | Self::Ambiguous429
        )
    }

    /// Holds for every model behind the key.
    pub fn is_account_wide(self) -> bool {
        matches!(self, Self::Billing | Self::Auth | Self::Region)
    }

    /// One generation went wrong, and the next may not.
    pub fn is_bad_answer(self) -> bool {
        matches!(self, Self::Empty | Self::Truncated | Self::Malformed)
    }

    /// The model is reachable and has quota; it only could not serve this request.
    pub fn is_about_the_request(self) -> bool {
        self.is_bad_answer()
            || matches!(
                self,
                Self::BadParameter | Self::TooLarge | Self::Blocked | Self::Other
            )
    }

    pub fn needs_person(self) -> bool {
        self.is_account_wide() || matches!(self, Self::ZeroQuota | Self::ModelGone)
    }
}

/// What a limit counts, and over how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    RequestsPerMinute,
    RequestsPerDay,
    TokensPerMinute,
    TokensPerDay,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub class: Class,
    /// The HTTP status, or the one that an error inside a 200 or a log names.
    pub status: Option<u16>,
    /// The provider and model, where the text gives them away.
    pub provider: Option<Provider>,
    pub model: Option<String>,
    /// The provider's name for the quota that was hit.
    pub quota: Option<String>,
    pub limit: Option<u64>,
    pub measure: Option<Measure>,
    /// How long the server asked us to wait, or how far off the reset it names is.
    pub wait: Option<Duration>,
    /// An empty reply that the model ended of its own accord.
    pub finished: bool,
    /// The provider's own words, out of their wrapping.
    pub message: String,
}
