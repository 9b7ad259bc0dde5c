//! Decides which listed models `auto` stands for.

use std::cmp::Reverse;

use itertools::Itertools;

use super::names;
use super::names::{SMALL_TIER, TOP_TIER};
use super::read::{ListedModel, Listing, Price};
use crate::chain::{AUTO, is_free_model};

const MOST_PICKS: usize = 5;

/// Text models that are no dearer than `first`, whose listed price is `price`, the best first. `taken` are in the chain.
pub fn picks(listing: &Listing, first: &str, price: Option<Price>, taken: &[&str]) -> Vec<String> {
    // A relay may have a model of that very name.
    if listing.models.iter().any(|model| model.name == AUTO) {
        return vec![AUTO.to_owned()];
    }
    let price = price.or(is_free_model(first).then(Price::default));
    // An alias and its snapshots share one quota.
    let taken = taken.iter().map(|name| names::stem(name)).collect_vec();
    let is_new =
        |model: &&ListedModel| !model.names().any(|name| taken.contains(&names::stem(name)));
    let fit = listing
        .models
        .iter()
        .filter(|model| model.is_fit && is_no_dearer(model, first, price));
    let ordered = fit
        .filter(|model| !names::is_special(&model.name))
        .filter(is_new)
        .sorted_by_cached_key(|model| {
            let name = &model.name;
            let closeness = match model.price.filter(|_| price.is_some()) {
                Some(Price { input, output }) => ((input + output) * 1e6) as u64,
                None => names::tier(name).map_or(0, |tier| tier as u64 + 1),
            };
            let age = Reverse((model.created, names::version(name)));
            (
                names::is_preview(name),
                names::family(name) != names::family(first),
                Reverse(closeness),
                age,
                name.len(),
            )
        });
    ordered
        .map(|model| &model.name)
        .unique_by(|name| names::stem(name))
        .take(MOST_PICKS)
        .cloned()
        .collect()
}

fn is_no_dearer(model: &ListedModel, first: &str, price: Option<Price>) -> bool {
    match (model.price, price) {
        (Some(own), Some(most)) => own.input <= most.input && own.output <= most.output,
        (Some(own), None) if own == Price::default() => true,
        (None, Some(most)) if most == Price::default() => false,
        _ => is_of_no_dearer_tier(&model.name, first),
    }
}

fn is_of_no_dearer_tier(name: &str, first: &str) -> bool {
    let is_kin = names::family(name) == names::family(first);
    match (names::tier(name), names::tier(first)) {
        // One maker's best model can cost ten times another's.
        (Some(own), Some(most)) => own <= most && (own < TOP_TIER || is_kin),
        (Some(own), None) => {
            own <= SMALL_TIER && names::stem(name).starts_with(&format!("{}-", names::stem(first)))
        }
        (None, _) => {
            is_kin
                && names::size(name)
                    .zip(names::size(first))
                    .is_some_and(|(own, most)| own <= most)
        }
    }
}
