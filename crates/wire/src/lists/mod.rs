//! Keeps the providers' lists of models from run to run.
//!
//! A list serves two ends. `pick` chooses from it the models that the fallback `auto` stands for, and `check` looks in
//! it for the models that the user named. The chain is the models that the user lists for a request to go to, in order.
//! A list's stamp is a digest of its host and of the chain, so a list with another stamp was fetched for other
//! settings.

pub mod check;
pub(crate) mod names;
pub mod pick;
pub mod read;
pub mod signs;
pub mod source;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use guard_base::lock::Lock;

use self::check::{Presence, presence};
use self::pick::{NoPicks, Wanted};
use self::read::{ListFailure, Listing};
use self::signs::Sign;
use self::source::ListSource;
use crate::chain::ModelKey;

/// How many accounts' lists are kept. The one that was asked for longest ago is dropped first.
const MOST_LISTS: usize = 20;
/// The cache of picks is emptied when it holds this many chains.
const MOST_CHAINS: usize = 200;
/// A list that could not be had is asked for again after this long, so that one outage does not cost a day's picks.
const RETRY_AFTER: TimeDelta = TimeDelta::hours(1);

/// The models that `auto` stands for, or why there are none.
type Picks = Result<Vec<String>, NoPicks>;

/// One account's list, as the job remembers it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredList {
    /// The provider and account. The key's `model` is empty.
    account: ModelKey,
    /// When it was last asked for, and under which stamp, with or without success.
    asked: (DateTime<Utc>, String),
    /// The last one that could be read, and its stamp.
    read: Option<(Listing, String)>,
    /// Why it could not be had when it was last asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure: Option<ListFailure>,
}

/// The lists of all accounts. Clones share them, so a list that arrives during a run serves its later requests.
#[derive(Clone)]
pub struct KnownLists(Arc<Lock<Known>>);

#[derive(Default)]
struct Known {
    lists: Vec<StoredList>,
    /// What errors have shown, each with a model of the account that it holds for.
    signs: Vec<(ModelKey, Sign)>,
    /// Grows with each change to the two fields above.
    revision: u64,
    /// A cache of the picks for each chain, since ranking hundreds of models again for each request would slow it.
    picked: HashMap<Vec<ModelKey>, Picks>,
}

impl KnownLists {
    pub fn new(stored: Vec<StoredList>) -> Self {
        Self(Arc::new(Lock::new(Known {
            lists: stored,
            ..Known::default()
        })))
    }

    pub fn stored(&self) -> Vec<StoredList> {
        self.0.get().lists.clone()
    }

    /// A number that grows whenever a route that depends on the lists may have changed.
    pub fn revision(&self) -> u64 {
        self.0.get().revision
    }

    /// Whether the list should be fetched. It is due once a day, and when the chain or the address has changed, since
    /// an older list may lack a model that is new.
    pub fn is_due(&self, source: &ListSource, now: DateTime<Utc>) -> bool {
        let known = self.0.get();
        let Some(list) = known.list_of(&source.account) else {
            return true;
        };
        let (asked_at, stamp) = &list.asked;
        let is_retry_due = list.failure.is_some() && now - *asked_at >= RETRY_AFTER;
        is_retry_due || asked_at.date_naive() != now.date_naive() || *stamp != source.stamp
    }

    /// Records an attempt to fetch a list. If it brought none, the one from before stays.
    pub fn enter(
        &self,
        source: &ListSource,
        fetched: Result<Listing, ListFailure>,
        now: DateTime<Utc>,
    ) {
        let mut known = self.0.get();
        let mut list = known
            .lists
            .extract_if(.., |list| list.account.shares_account_with(&source.account))
            .last()
            .unwrap_or_default();
        list.account = ModelKey {
            model: String::new(),
            ..source.account.clone()
        };
        list.asked = (now, source.stamp.clone());
        match fetched {
            Ok(listing) => {
                list.read = Some((listing, source.stamp.clone()));
                list.failure = None;
            }
            // An outage does not show that a refused key works again, so the graver failure stays.
            Err(failure) => list.failure = list.failure.max(Some(failure)),
        }
        known.lists.insert(0, list);
        known.lists.truncate(MOST_LISTS);
        known.note_change();
    }

    /// Takes in an `error` that the model `key` gave in this run.
    pub fn learn(&self, key: &ModelKey, error: &str) {
        if let Some(sign) = Sign::read(key, error) {
            self.0.get().add_sign(key, sign);
        }
    }

    /// Takes in an `error` of an earlier run, for which the model `key` still rests.
    pub fn recall(&self, key: &ModelKey, error: &str) {
        match Sign::read(key, error) {
            Some(Sign::FreeTier) => self.0.get().add_sign(key, Sign::EarlierFreeTier),
            Some(sign) => self.0.get().add_sign(key, sign),
            None => {}
        }
    }

    /// Stops counting on the free tiers that only earlier runs saw. Call this before a request's route is made.
    pub fn forget_earlier_free_tiers(&self) {
        let mut known = self.0.get();
        let count_before = known.signs.len();
        known
            .signs
            .retain(|(_, sign)| *sign != Sign::EarlierFreeTier);
        if known.signs.len() < count_before {
            known.note_change();
        }
    }

    /// Whether this model's account has shown in this run that it is on a free tier.
    pub fn is_free_tier(&self, key: &ModelKey) -> bool {
        self.0.get().has_sign(key, Sign::FreeTier)
    }

    /// Whether an attempt to fetch the list of this model's account has ended, in this run or an earlier one.
    pub fn was_asked(&self, key: &ModelKey) -> bool {
        self.0.get().list_of(key).is_some()
    }

    /// Whether the provider refused the key of this model's account, when it was asked for its list.
    pub fn is_key_refused(&self, key: &ModelKey) -> bool {
        let known = self.0.get();
        known.list_of(key).and_then(|list| list.failure) == Some(ListFailure::KeyRefused)
    }

    /// Gives `look` the list of this model's account. `None` if none has been read.
    pub fn look_in<T>(&self, key: &ModelKey, look: impl FnOnce(&Listing) -> T) -> Option<T> {
        self.0.get().listing_of(key).map(look)
    }

    /// What the stored list says about `model`. `named` holds every model that the job or its chain names for this
    /// source.
    pub fn presence(&self, source: &ListSource, model: &str, named: &[&str]) -> Presence {
        let known = self.0.get();
        let read = known
            .list_of(&source.account)
            .and_then(|list| list.read.as_ref());
        match read {
            Some((listing, stamp)) if *stamp == source.stamp => {
                presence(listing, source.coverage, model, named)
            }
            _ => Presence::Unknown,
        }
    }

    /// The models that `auto` stands for at the provider and account of `place`. `before` holds the models ahead of
    /// `auto` in the chain: no pick repeats one of them, or costs more than the first.
    pub fn picks(&self, place: &ModelKey, before: &[&ModelKey]) -> Picks {
        let mut known = self.0.get();
        let chain: Vec<ModelKey> = before.iter().copied().chain([place]).cloned().collect();
        if let Some(picks) = known.picked.get(&chain) {
            return picks.clone();
        }
        if known.picked.len() >= MOST_CHAINS {
            known.picked.clear();
        }
        let picks = known.pick_afresh(place, before);
        known.picked.insert(chain, picks.clone());
        picks
    }
}

impl Known {
    fn list_of(&self, key: &ModelKey) -> Option<&StoredList> {
        self.lists
            .iter()
            .find(|list| list.account.shares_account_with(key))
    }

    fn listing_of(&self, key: &ModelKey) -> Option<&Listing> {
        let (listing, _) = self.list_of(key)?.read.as_ref()?;
        Some(listing)
    }

    fn has_sign(&self, key: &ModelKey, wanted: Sign) -> bool {
        self.signs
            .iter()
            .any(|(shown_by, sign)| *sign == wanted && shown_by.shares_account_with(key))
    }

    fn add_sign(&mut self, key: &ModelKey, sign: Sign) {
        if !self.has_sign(key, sign) {
            self.signs.push((key.clone(), sign));
            self.note_change();
        }
    }

    fn note_change(&mut self) {
        self.revision += 1;
        self.picked.clear();
    }

    fn pick_afresh(&self, place: &ModelKey, before: &[&ModelKey]) -> Picks {
        let listing = self.listing_of(place).ok_or(NoPicks::NoList)?;
        let first = before.first().ok_or(NoPicks::NoFirstModel)?;
        let first_as_listed = self
            .listing_of(first)
            .and_then(|listing| listing.find(&first.model));
        let taken: Vec<&str> = before
            .iter()
            .filter(|key| key.shares_account_with(place))
            .map(|key| &*key.model)
            .collect();
        let wanted = Wanted {
            first: &first.model,
            ceiling: pick::tariff(&first.provider, &first.model, first_as_listed),
            taken: &taken,
            is_free_tier: self.has_sign(place, Sign::FreeTier)
                || self.has_sign(place, Sign::EarlierFreeTier),
            are_free_models_spent: self.has_sign(place, Sign::FreeModelsSpent),
        };
        pick::picks(&place.provider, listing, &wanted)
    }
}
