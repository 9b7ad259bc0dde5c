//! Keeps the providers' lists of models from run to run.
//!
//! A list serves two ends. `pick` chooses from it the models that the fallback `auto` stands for, and `check` looks in
//! it for the models that the user named. The chain is the models that the user lists for a request to go to, in order.
//! A list's stamp is a digest of its host and of the chain, so a list with another stamp was fetched for other
//! settings.

pub mod check;
pub(crate) mod names;
mod pick;
pub mod read;
pub mod source;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use guard_base::lock::Lock;

use self::check::{Presence, presence};
use self::read::Listing;
use self::source::ListSource;
use crate::chain::ModelKey;

/// How many accounts' lists are kept. The one that was asked for longest ago is dropped first.
const MOST_LISTS: usize = 20;
/// The cache of picks is emptied when it holds this many chains.
const MOST_CHAINS: usize = 200;

/// The models that `auto` stands for, or why there are none.
type Picks = Result<Vec<String>, String>;

/// One account's list, as the job remembers it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredList {
    /// The provider and account. The key's `model` is empty.
    account: ModelKey,
    /// When it was last asked for, and under which stamp, with or without success.
    asked: (DateTime<Utc>, String),
    /// The last one that could be read, and its stamp.
    read: Option<(Listing, String)>,
}

/// The lists of all accounts. Clones share them, so a list that arrives during a run serves its later requests.
#[derive(Clone)]
pub struct KnownLists {
    lists: Arc<Lock<Vec<StoredList>>>,
    /// A cache of the picks for each chain, since ranking hundreds of models again for each request would slow it.
    picked: Arc<Lock<HashMap<Vec<ModelKey>, Picks>>>,
}

impl KnownLists {
    pub fn new(stored: Vec<StoredList>) -> Self {
        Self {
            lists: Arc::new(Lock::new(stored)),
            picked: Arc::default(),
        }
    }

    pub fn stored(&self) -> Vec<StoredList> {
        self.lists.get().clone()
    }

    /// Whether the list should be fetched. It is due once a day, and when the chain or the address has changed, since
    /// an older list may lack a model that is new.
    pub fn is_due(&self, source: &ListSource, now: DateTime<Utc>) -> bool {
        let lists = self.lists.get();
        let asked = find(&lists, &source.account).map(|list| &list.asked);
        asked
            .is_none_or(|(at, stamp)| at.date_naive() != now.date_naive() || *stamp != source.stamp)
    }

    /// Records an attempt to fetch a list. If it brought no `listing`, the one from before stays.
    pub fn enter(&self, source: &ListSource, listing: Option<Listing>, now: DateTime<Utc>) {
        let mut lists = self.lists.get();
        let before = lists
            .extract_if(.., |list| list.account.shares_account_with(&source.account))
            .last();
        let read = match listing {
            Some(listing) => Some((listing, source.stamp.clone())),
            None => before.and_then(|list| list.read),
        };
        let account = ModelKey {
            model: String::new(),
            ..source.account.clone()
        };
        lists.insert(
            0,
            StoredList {
                account,
                asked: (now, source.stamp.clone()),
                read,
            },
        );
        lists.truncate(MOST_LISTS);
        self.picked.get().clear();
    }

    /// What the stored list says about `model`. `named` holds every model that the job or its chain names for this
    /// source.
    pub fn presence(&self, source: &ListSource, model: &str, named: &[&str]) -> Presence {
        let lists = self.lists.get();
        let read = find(&lists, &source.account).and_then(|list| list.read.as_ref());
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
        let mut picked = self.picked.get();
        if picked.len() >= MOST_CHAINS {
            picked.clear();
        }
        let chain = before.iter().copied().chain([place]).cloned().collect();
        picked
            .entry(chain)
            .or_insert_with(|| self.pick_afresh(place, before))
            .clone()
    }

    fn pick_afresh(&self, place: &ModelKey, before: &[&ModelKey]) -> Picks {
        let lists = self.lists.get();
        // Until the first attempt at the list has ended, there is nothing to say.
        let Some(list) = find(&lists, place) else {
            return Ok(Vec::new());
        };
        let (listing, _) = list
            .read
            .as_ref()
            .ok_or("its provider's list of models could not be read")?;
        let first = before
            .first()
            .ok_or("the request names no model to compare with")?;
        let first_list = find(&lists, first).and_then(|list| list.read.as_ref());
        let price = first_list.and_then(|(listing, _)| listing.find(&first.model)?.price);
        let taken: Vec<&str> = before
            .iter()
            .filter(|key| key.shares_account_with(place))
            .map(|key| &*key.model)
            .collect();
        let picks = pick::picks(listing, &first.model, price, &taken);
        if picks.is_empty() {
            return Err(format!(
                "no other listed model is known to be as cheap as {}",
                first.model
            ));
        }
        Ok(picks)
    }
}

fn find<'a>(lists: &'a [StoredList], key: &ModelKey) -> Option<&'a StoredList> {
    lists
        .iter()
        .find(|list| list.account.shares_account_with(key))
}
