//! What a provider's errors have shown about an account, as far as that changes what `auto` may pick.
//!
//! None of this is stored. A later run recalls it from the errors for which its models still rest.

use crate::catalog::Provider;
use crate::chain::ModelKey;

/// OpenRouter's name for the one daily quota that all its free models share.
const SHARED_FREE_QUOTA: &str = "free-models-per-day";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// An error of this run shows that the account is on a free tier.
    FreeTier,
    /// An error of an earlier run showed that. The owner may have begun to pay since, so this serves only to plan the
    /// run, and no request goes to a dearer model on its strength.
    EarlierFreeTier,
    /// The daily quota that the account's free models share is spent.
    FreeModelsSpent,
}

impl Sign {
    /// What an `error` of the model `key` shows.
    pub fn read(key: &ModelKey, error: &str) -> Option<Self> {
        if error.contains(SHARED_FREE_QUOTA) {
            return Some(Self::FreeModelsSpent);
        }
        // Only the provider's own signs count. A router passes on the errors of other providers' accounts.
        let provider = Provider::named(&key.provider)?;
        provider.shows_free_tier(error).then_some(Self::FreeTier)
    }
}
