//! Decides whether a list shows that a name is misspelt or retired.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::names;
use super::read::Listing;
use crate::catalog::Coverage;
use crate::chain::is_free_model;

const LEAST_LIKENESS: f64 = 0.75;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Listed,
    Unknown,
    /// With the listed name that is most like it.
    Absent(Option<String>),
}

/// A fallback that its provider does not list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnlistedModel {
    pub model: String,
    pub nearest: Option<String>,
}

pub fn sentence(models: &[UnlistedModel]) -> String {
    let with_hint = |UnlistedModel { model, nearest }: &UnlistedModel| match nearest {
        Some(nearest) => format!("{model} (the nearest name is {nearest})"),
        None => model.clone(),
    };
    let subject = if models.len() == 1 {
        "A fallback is"
    } else {
        "Some fallbacks are"
    };
    format!(
        "{subject} missing from the provider's list, so misspelt or retired: {}.",
        models.iter().map(with_hint).join(", ")
    )
}

/// With no `coverage`, the server is of no known kind, and may take any name. Its list then counts only if it holds one
/// of the models that are `named` for it.
pub fn presence(
    listing: &Listing,
    coverage: Option<Coverage>,
    model: &str,
    named: &[&str],
) -> Presence {
    // What follows a router's colon chooses a host or a mode. Only the free edition is a model of its own.
    let routed = model
        .rsplit_once(':')
        .filter(|_| model.contains('/') && !is_free_model(model));
    if listing
        .find(model)
        .or_else(|| listing.find(routed?.0))
        .is_some()
    {
        return Presence::Listed;
    }
    let is_whole = coverage.map_or_else(
        || listing.models.len() > 1 && named.iter().any(|name| listing.find(name).is_some()),
        |coverage| coverage == Coverage::Whole,
    );
    let has_wildcard = listing
        .models
        .iter()
        .any(|listed| listed.name.contains('*'));
    // `@` marks a preset of the account's own.
    if !is_whole || listing.is_cut || has_wildcard || model.contains('@') {
        return Presence::Unknown;
    }
    let likeness = |name: &String| strsim::normalized_damerau_levenshtein(name, names::bare(model));
    let alike = listing
        .models
        .iter()
        .filter(|it| it.is_fit)
        .map(|it| (likeness(&it.name), &it.name));
    let nearest = alike
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    Presence::Absent(nearest.map(|(_, name)| name.clone()))
}
