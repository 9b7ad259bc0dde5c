//! The chain: the models that the user lists for a request to go to, in order. `settings` reads it from the inputs,
//! and `routes` applies it to a request. This file also holds `ModelKey`, under which quota is counted.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::reset::Reset;

/// The entry that stands for models picked from the provider's own list.
pub const AUTO: &str = "auto";

/// One model as the user named it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChainEntry {
    /// With none, the entry belongs to whichever provider the request is for.
    pub provider: Option<String>,
    pub model: String,
}

impl ChainEntry {
    pub fn is_auto(&self) -> bool {
        self.model.eq_ignore_ascii_case(AUTO)
    }
}

impl fmt::Display for ChainEntry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.provider {
            Some(provider) => write!(out, "{provider}:{}", self.model),
            None => out.write_str(&self.model),
        }
    }
}

/// The `model` and `fallback_models` inputs together.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// Replaces the model that the command asks for.
    pub lead: Option<ChainEntry>,
    pub fallbacks: Vec<ChainEntry>,
    /// The last fallback is an `auto` that the user did not write, and that stands for an empty `fallback_models`.
    pub is_auto_implied: bool,
}

impl Chain {
    /// The entries that name a model, so all but `auto`.
    pub fn entries(&self) -> impl Iterator<Item = &ChainEntry> {
        self.lead
            .iter()
            .chain(&self.fallbacks)
            .filter(|entry| !entry.is_auto())
    }

    /// The entries that the user wrote. Only these can need a correction, or show that a fallback is counted on.
    pub fn written(&self) -> impl Iterator<Item = &ChainEntry> {
        let count = self.fallbacks.len() - usize::from(self.is_auto_implied);
        self.lead.iter().chain(&self.fallbacks[..count])
    }

    pub fn has_auto(&self) -> bool {
        self.fallbacks.iter().any(ChainEntry::is_auto)
    }

    /// All entries, joined by commas.
    pub fn text(&self) -> String {
        self.lead.iter().chain(&self.fallbacks).join(",")
    }
}

/// Whether an entry, as text with or without its provider, is `auto`.
pub fn is_auto(entry: &str) -> bool {
    entry
        .split_once(':')
        .map_or(entry, |(_, model)| model)
        .eq_ignore_ascii_case(AUTO)
}

/// Whether the name has OpenRouter's mark for a model that needs no credit.
pub fn is_free_model(name: &str) -> bool {
    name.ends_with(":free") || name.ends_with("/free")
}

/// One model of one account at one provider: the thing that a quota belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModelKey {
    pub provider: String,
    /// A digest of the API key. If the user named a project, all keys share one quota, and this is a digest of that
    /// name.
    pub account: String,
    pub model: String,
}

impl ModelKey {
    pub fn shares_account_with(&self, other: &Self) -> bool {
        self.provider == other.provider && self.account == other.account
    }

    pub fn is_free(&self) -> bool {
        is_free_model(&self.model)
    }
}

/// A model that a request can be sent to, and when its quota day ends. The router chooses among these by their quota.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub key: ModelKey,
    pub reset: Reset,
}
