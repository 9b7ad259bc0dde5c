//! Guesses from a model's name whether a provider serves it.
//!
//! A user may list a fallback without its provider, while the command calls several providers. `routes` asks here
//! before it sends such a name to one of them. A model's family is the word that its name starts with, such as
//! `claude`.

use crate::catalog::Provider;
use crate::lists::names;

/// Whether a provider serves a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Served {
    Here,
    Unknown,
    Elsewhere,
}

/// What the name `model` says about whether `host` serves it.
pub fn by_name(model: &str, host: Provider) -> Served {
    let family = names::family(model);
    let Some(maker) = maker_of(&family) else {
        return Served::Unknown;
    };
    // Only hosts of many makers' models write a vendor's name and a slash before the model.
    let has_vendor = names::bare(model).contains('/');
    // A closed model is served only by its maker. `gpt-oss` is an open model in a family that is otherwise closed.
    let is_closed = maker.profile().closed_families.contains(&family.as_str())
        && !has_vendor
        && !model.contains("-oss");
    if maker == host && !has_vendor {
        Served::Here
    } else if serves_one_maker(host) || is_closed {
        Served::Elsewhere
    } else {
        Served::Unknown
    }
}

/// Whether the model's name gives any reason to look for it at `host`.
pub fn may_be_at(model: &str, host: Provider) -> bool {
    match by_name(model, host) {
        Served::Here => true,
        Served::Unknown => !serves_one_maker(host),
        Served::Elsewhere => false,
    }
}

fn maker_of(family: &str) -> Option<Provider> {
    Provider::ALL.into_iter().find(|provider| {
        let profile = provider.profile();
        profile.closed_families.contains(&family) || profile.open_families.contains(&family)
    })
}

/// Whether `host` serves only the models that it makes itself.
fn serves_one_maker(host: Provider) -> bool {
    let profile = host.profile();
    let makes_models = !profile.closed_families.is_empty() || !profile.open_families.is_empty();
    makes_models && !profile.also_serves_other_makers
}
