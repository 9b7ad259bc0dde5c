//! Decides which models of a provider's list the fallback `auto` stands for.
//!
//! It must never raise the user's bill, so it picks only text models that are known to cost no more than the first
//! model that the request would go to, which is called `first` here.

use std::cmp::Reverse;

use itertools::Itertools;

use super::names;
use super::names::{SMALL_TIER, TOP_TIER};
use super::read::{ListedModel, Listing, Price};
use crate::chain::{AUTO, is_free_model};

const MOST_PICKS: usize = 5;

/// The picks, the best first. `price` is the listed price of `first`, and `taken` are the models that the request would
/// try anyway, which are not picked again.
pub fn picks(listing: &Listing, first: &str, price: Option<Price>, taken: &[&str]) -> Vec<String> {
    // A server that relays to other providers may list a model that is itself called `auto`. The user then means that
    // one.
    if listing.models.iter().any(|model| model.name == AUTO) {
        return vec![AUTO.to_owned()];
    }
    let price = match price {
        None if is_free_model(first) => Some(Price::default()),
        listed => listed,
    };
    // An alias (`gpt-4o`) and its dated snapshots (`gpt-4o-2024-08-06`) share one quota, so names are compared by their
    // stems, which have no date.
    let taken = taken.iter().map(|name| names::stem(name)).collect_vec();
    listing
        .models
        .iter()
        .filter(|model| model.is_fit && is_no_dearer(model, first, price))
        .filter(|model| !names::is_special(&model.name))
        .filter(|model| !model.names().any(|name| taken.contains(&names::stem(name))))
        .sorted_by_cached_key(|model| Rank::of(model, first, price))
        .map(|model| &model.name)
        .unique_by(|name| names::stem(name))
        .take(MOST_PICKS)
        .cloned()
        .collect()
}

/// Orders models from the best pick to the worst. An earlier field outweighs a later one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_preview: bool,
    is_other_family: bool,
    /// No pick is dearer than `first`, so the dearest is the most like it.
    cost: Reverse<u64>,
    created: Reverse<Option<i64>>,
    version: Reverse<Vec<u64>>,
    /// An alias is shorter than its snapshots.
    name_length: usize,
}

impl Rank {
    fn of(model: &ListedModel, first: &str, first_price: Option<Price>) -> Self {
        let name = &model.name;
        // The cost only orders the picks. It is the price in millionths of a dollar, or else the tier that the name
        // shows, counted from 1. A name with no tier gets 0.
        let cost = match model.price {
            Some(Price { input, output }) if first_price.is_some() => {
                ((input + output) * 1e6) as u64
            }
            _ => names::tier(name).map_or(0, |tier| tier as u64 + 1),
        };
        Self {
            is_preview: names::is_preview(name),
            is_other_family: names::family(name) != names::family(first),
            cost: Reverse(cost),
            created: Reverse(model.created),
            version: Reverse(names::version(name)),
            name_length: name.len(),
        }
    }
}

/// Compares listed prices where it can, and else the names. The default `Price` is zero.
fn is_no_dearer(model: &ListedModel, first: &str, price: Option<Price>) -> bool {
    match (model.price, price) {
        (Some(own), Some(most)) => own.input <= most.input && own.output <= most.output,
        (Some(own), None) if own == Price::default() => true,
        (None, Some(most)) if most == Price::default() => false,
        _ => is_of_no_dearer_tier(&model.name, first),
    }
}

/// Whether the names alone show that `name` costs no more than `first`. A tier is the price class that a word such as
/// `mini` or `pro` marks. A name with no tier is compared by its size, such as `8b`.
fn is_of_no_dearer_tier(name: &str, first: &str) -> bool {
    let is_same_family = names::family(name) == names::family(first);
    match (names::tier(name), names::tier(first)) {
        // One maker's best model can cost ten times another's, so the top tier counts only within a family.
        (Some(own), Some(most)) => own <= most && (own < TOP_TIER || is_same_family),
        // Where `first` names no tier, only a smaller version of it counts, such as `gpt-9-mini` for `gpt-9`.
        (Some(own), None) => {
            own <= SMALL_TIER && names::stem(name).starts_with(&format!("{}-", names::stem(first)))
        }
        (None, _) => match (names::size(name), names::size(first)) {
            (Some(own), Some(most)) => is_same_family && own <= most,
            _ => false,
        },
    }
}
