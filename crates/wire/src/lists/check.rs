//! Decides whether a provider's list of models shows that a fallback model which the user named is misspelt or retired,
//! so that the user hears of it before the fallback is needed. In doubt, nothing is reported.

use super::names;
use super::read::Listing;
use crate::catalog::Coverage;
use crate::chain::is_free_model;

/// How alike, from 0 to 1, a listed name must be to be suggested.
const LEAST_LIKENESS: f64 = 0.75;

/// What a list says about one model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Listed,
    /// The list lacks it, but may not be complete.
    Unknown,
    /// A complete list lacks it. This holds the listed name that is most like it, if any is close.
    Absent(Option<String>),
}

/// What `listing` says about `model`.
///
/// With no `coverage`, the server is of no known kind, and may take any name. Its list then counts only if it holds one
/// of the models that the job has `named` for it.
pub fn presence(
    listing: &Listing,
    coverage: Option<Coverage>,
    model: &str,
    named: &[&str],
) -> Presence {
    if is_listed(listing, model) {
        return Presence::Listed;
    }
    let is_whole = match coverage {
        Some(coverage) => coverage == Coverage::Whole,
        None => listing.models.len() > 1 && named.iter().any(|name| listing.find(name).is_some()),
    };
    // A listed name such as `openai/*` stands for models that the list does not name.
    let has_wildcard = listing
        .models
        .iter()
        .any(|listed| listed.name.contains('*'));
    // `@` marks a preset of the account's own, which no list holds.
    let is_preset = model.contains('@');
    if !is_whole || listing.is_cut || has_wildcard || is_preset {
        return Presence::Unknown;
    }
    Presence::Absent(nearest_name(listing, model))
}

fn is_listed(listing: &Listing, model: &str) -> bool {
    if listing.find(model).is_some() {
        return true;
    }
    // In a router's `vendor/model:suffix`, the suffix only chooses a host or a mode. But `:free` is a model of its own.
    let is_routed = model.contains('/') && !is_free_model(model);
    match model.rsplit_once(':') {
        Some((without_suffix, _)) if is_routed => listing.find(without_suffix).is_some(),
        _ => false,
    }
}

fn nearest_name(listing: &Listing, model: &str) -> Option<String> {
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(name, names::bare(model));
    listing
        .models
        .iter()
        .filter(|listed| listed.is_fit)
        .map(|listed| (likeness(&listed.name), &listed.name))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .max_by(|(one, _), (other, _)| one.total_cmp(other))
        .map(|(_, name)| name.clone())
}
