//! Decides when refusals for a key, its credit or its region hold for a whole account, so that its other models need not
//! be asked. One model's refusal is not enough for that, unless it plainly blames the key.

use guard_wire::chain::ModelKey;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::features::Features;

use super::Router;
use crate::quota::health::Availability;

/// How many refusals for credit or region must come in a row, where a single one may be about its request alone.
const REFUSALS_TO_BELIEVE: u32 = 3;

/// An account whose models get no more requests as fallbacks.
pub(super) struct ShutAccount {
    /// The model whose refusal shut it.
    by: ModelKey,
    class: Class,
    /// It is shut only for requests with all of these features.
    features: Features,
}

impl ShutAccount {
    /// Whether the model `key` is shut out too. A lack of credit for a paid model leaves the free ones open.
    fn covers(&self, key: &ModelKey) -> bool {
        let is_spared = self.class == Class::Billing && !self.by.is_free() && key.is_free();
        self.by.shares_account_with(key) && !is_spared
    }
}

/// The free or the paid models of one account. They are told apart, since a free model's answer says nothing about
/// the account's credit.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct AccountTier {
    provider: String,
    account: String,
    is_free: bool,
}

impl AccountTier {
    fn of(key: &ModelKey) -> Self {
        Self {
            provider: key.provider.clone(),
            account: key.account.clone(),
            is_free: key.is_free(),
        }
    }
}

/// The refusals for key, credit or region that a tier's models have given since one of them last answered.
#[derive(Default)]
pub(super) struct Denials {
    count: u32,
    /// The first model that they took out of the run.
    first_out: Option<ModelKey>,
}

impl Router {
    /// The model whose refusal keeps a request with these `features` from `key`'s account.
    pub fn shut_by(&self, key: &ModelKey, features: &Features) -> Option<&ModelKey> {
        self.shut_accounts
            .iter()
            .find(|account| account.covers(key) && features.include(&account.features))
            .map(|account| &account.by)
    }

    /// Counts a refusal for key, credit or region, and says whether it may be about its request alone: a file, say, or
    /// one stray server. To take the model out in error would cost every answer that is still to come.
    pub(super) fn is_stray_denial(&mut self, key: &ModelKey, diagnosis: &Diagnosis) -> bool {
        let denials = self.denials.entry(AccountTier::of(key)).or_default();
        denials.count += 1;
        let is_too_early = denials.count < REFUSALS_TO_BELIEVE;
        match diagnosis.class {
            Class::Region => is_too_early || self.has_account_answered(key),
            // Credit can really run out in the middle of a run, so earlier answers only delay the verdict.
            Class::Billing => is_too_early && self.has_tier_answered(key),
            _ if diagnosis.blames_key => self.has_account_answered(key),
            _ => self.health[key].last_answer.is_some(),
        }
    }

    /// Shuts the account of a model that has just been taken out, if there is evidence against more than the model.
    pub(super) fn judge_account(&mut self, key: &ModelKey, diagnosis: &Diagnosis) {
        let denials = self.denials.entry(AccountTier::of(key)).or_default();
        let first_out = denials.first_out.get_or_insert_with(|| key.clone()).clone();
        let is_key_good = diagnosis.class != Class::Billing && self.has_account_answered(key);
        let is_second_model = first_out != *key && !is_key_good;
        if !diagnosis.blames_key && !is_second_model {
            return;
        }
        let mut features = self.health[key].scope.features.clone();
        features.keep_shared(&self.health[&first_out].scope.features);
        if self.shut_by(key, &features).is_none() {
            self.shut_accounts.push(ShutAccount {
                by: key.clone(),
                class: diagnosis.class,
                features,
            });
        }
    }

    /// Notes an answer on the account of `key`. `is_stale` says that its request left before the model's last setback.
    pub(super) fn account_answered(&mut self, key: &ModelKey, is_stale: bool) {
        if self.denials.is_empty() {
            return;
        }
        self.denials.remove(&AccountTier::of(key));
        // The last answers that an account's credit paid for can arrive after its first refusals.
        if is_stale && self.has_account_answered(key) {
            return;
        }
        for account in self
            .shut_accounts
            .extract_if(.., |account| account.covers(key))
        {
            self.health
                .entry(account.by)
                .or_default()
                .set_back(Availability::Untried);
        }
    }

    /// Whether any model on the account of `key` has answered in this run.
    fn has_account_answered(&self, key: &ModelKey) -> bool {
        self.health
            .iter()
            .any(|(other, health)| other.shares_account_with(key) && health.last_answer.is_some())
    }

    /// Whether a model on the account of `key` that is likewise free, or likewise paid, has answered in this run.
    fn has_tier_answered(&self, key: &ModelKey) -> bool {
        let tier = AccountTier::of(key);
        self.health
            .iter()
            .any(|(other, health)| AccountTier::of(other) == tier && health.last_answer.is_some())
    }
}
