//! What went wrong with a request to a model: a class, and the details that the provider gave. `classify` and `logs`
//! make a diagnosis. The router, which chooses the model for each request, acts on it, and `advice` words it for a
//! person.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use guard_base::pattern::Pattern;
use guard_base::text::name_of;

use crate::catalog::Provider;
use crate::remark::Remark;

/// Words that weigh one request's cost against the credit.
static COST_OF_REQUEST: Pattern = Pattern::new(r"this request|afford|fewer|max_tokens|预扣");
/// Words in the name of a quota that belongs to a provider's tool.
static TOOL_QUOTA: Pattern = Pattern::new(r"grounding|(?:\b|_|web|google)search|(?:\b|_)tool");

/// The kind of failure. The names appear in reports and in the stored state.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// The provider is busy, down or out of reach.
    Overloaded,
    /// A limit for a minute or another short period was hit.
    RateLimited,
    /// A limit was hit, and the error does not say which.
    #[serde(rename = "ambiguous_429")]
    Ambiguous429,
    DailyQuota,
    /// The account's limit for the model is 0, so no wait helps.
    ZeroQuota,
    /// The model is retired, misspelled or not open to the account.
    ModelGone,
    /// The account is out of credit, or has reached a cap on its spending.
    Billing,
    Auth,
    /// The provider does not serve the place that the request came from.
    Region,
    /// The model rejects a setting in the request.
    BadParameter,
    /// The request has more tokens or bytes than the model or the account takes at once.
    TooLarge,
    /// The reply holds no text, tool call or media.
    Empty,
    /// The answer stopped before its end.
    Truncated,
    /// The reply is not the kind of answer that was asked for.
    Malformed,
    /// A safety filter stopped the prompt or the answer.
    Blocked,
    #[default]
    Other,
}

impl Class {
    pub fn name(self) -> String {
        name_of(self)
    }

    /// Whether a quota is spent that comes back by itself.
    pub fn is_spent_quota(self) -> bool {
        matches!(
            self,
            Self::DailyQuota | Self::RateLimited | Self::Ambiguous429
        )
    }

    /// Whether the failure may hold for every model behind the key.
    pub fn is_account_wide(self) -> bool {
        matches!(self, Self::Billing | Self::Auth | Self::Region)
    }

    /// Whether the model answered, but badly, so that asking again may give a good answer.
    pub fn is_bad_answer(self) -> bool {
        matches!(self, Self::Empty | Self::Truncated | Self::Malformed)
    }

    /// Whether the model is reachable and has quota, and only could not serve this request.
    pub fn is_about_the_request(self) -> bool {
        self.is_bad_answer()
            || matches!(
                self,
                Self::BadParameter | Self::TooLarge | Self::Blocked | Self::Other
            )
    }

    /// Whether the failure lasts until a person changes something.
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

/// All that one error, or one bad answer, tells.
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
    /// Whether the reply is empty because the model ended it of its own accord.
    pub finished: bool,
    /// The provider's own words, out of their wrapping, or else `remark` in English.
    pub message: String,
    /// What the guard found wrong, if `message` is not from a provider's error.
    #[serde(skip)]
    pub remark: Option<Remark>,
    /// Whether the error plainly blames the key, so that no other model need be asked with it.
    #[serde(default)]
    pub blames_key: bool,
    /// Whether the reply is in no model API's format, as a proxy's web page is.
    #[serde(default)]
    pub is_foreign: bool,
    /// Whether the connection failed, so that no reply shows the trouble to be the model's.
    #[serde(default)]
    pub is_unreached: bool,
    /// A tool of the provider's that the request used, such as `google_search`.
    #[serde(default)]
    pub tool: Option<String>,
}

impl Diagnosis {
    /// The diagnosis of a fault that the guard found by itself.
    pub fn found(class: Class, remark: Remark) -> Self {
        Self {
            class,
            message: remark.for_scripts(),
            is_unreached: matches!(remark, Remark::ConnectionFailed(_)),
            remark: Some(remark),
            ..Self::default()
        }
    }

    /// `message`, in the reader's language if the words are the guard's.
    pub fn message_for_people(&self) -> String {
        match &self.remark {
            Some(remark) => remark.for_people(),
            None => self.message.clone(),
        }
    }

    /// Whether the guard cannot tell what the refusal is about: the request, the model or the account.
    pub fn is_unknown(&self) -> bool {
        let is_unexplained_denial = self.class == Class::Auth && !self.blames_key;
        self.class == Class::Other || is_unexplained_denial || self.is_foreign
    }

    /// Whether the words leave room for `model` to answer another request, although the class says that it will not.
    pub fn may_be_about_request(&self, model: &str) -> bool {
        match self.class {
            Class::Auth => !self.blames_key,
            Class::Billing => COST_OF_REQUEST.is_in(&self.message),
            Class::ModelGone => !self.message.contains(model),
            _ => false,
        }
    }

    /// Whether the spent quota is that of the provider's tool which the request used, and not the model's.
    pub fn is_quota_of_tool(&self) -> bool {
        // The message about a bad answer is the guard's own, and may speak of tool calls.
        if self.class.is_bad_answer() {
            return false;
        }
        let mut texts = self.quota.iter().chain([&self.message]);
        self.tool.is_some() && texts.any(|text| TOOL_QUOTA.is_in(text))
    }
}
