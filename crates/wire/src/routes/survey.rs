//! Looks over the chain ahead of need: which providers' lists of models it depends on, and which of its entries cannot
//! work for the requests that the command has sent.
//!
//! An entry is reported only if it works for no kind of request. A name without a provider is tried with each provider
//! that the command calls, but is meant for only one of them.

use http::HeaderMap;
use itertools::Itertools;

use super::{RequestKind, Routes, Target};
use crate::chain::ChainEntry;
use crate::lists::check::Presence;
use crate::lists::pick::NoPicks;
use crate::lists::source::{ListSource, bearer};
use crate::unusable::{Flaw, UnusableModel};

/// A kind of request that the command has sent, with the address and headers that it has at its own provider.
#[derive(Clone)]
pub struct SeenKind {
    pub kind: RequestKind,
    pub url: String,
    pub headers: HeaderMap,
}

impl Routes {
    /// The requests for the lists that the chain depends on. An account's list may be among them more than once.
    pub fn list_sources(&self, seen: &SeenKind) -> Vec<ListSource> {
        let mut sources = Vec::new();
        for fallback in &self.chain.fallbacks {
            if let Ok(target) = self.target(&seen.kind, fallback) {
                sources.extend(self.source_of(seen, &target));
            }
        }
        // The first model's own list may give its price, which `auto` needs. It also shows whether a server of no known
        // kind lists the models that it serves.
        if let Some(target) = self.route(&seen.kind).targets.first()
            && let Some(first) = self.source_of(seen, target)
        {
            let is_listed_anyway = sources
                .iter()
                .any(|source| source.account.shares_account_with(&first.account));
            if is_listed_anyway || self.chain.has_auto() {
                sources.push(first);
            }
        }
        sources
    }

    /// The entries that the user wrote, and that can take none of the requests that were `seen`.
    pub fn unusable(&self, seen: &[SeenKind]) -> Vec<UnusableModel> {
        let sources = seen
            .iter()
            .flat_map(|seen| self.list_sources(seen))
            .collect_vec();
        let mut unusable = Vec::new();
        for entry in self.chain.written() {
            let flaws: Option<Vec<UnusableModel>> = seen
                .iter()
                .map(|seen| self.flaw_of(entry, seen, &sources))
                .collect();
            if let Some(first) = flaws.into_iter().flatten().next()
                && !unusable.contains(&first)
            {
                unusable.push(first);
            }
        }
        unusable
    }

    /// The request for the list that should hold `target`. `None` if its server has no list.
    fn source_of(&self, seen: &SeenKind, target: &Target) -> Option<ListSource> {
        let key = &target.candidate.key;
        match &target.other {
            Some(other) => {
                let headers = bearer(other.key.as_deref());
                ListSource::beside(key, target.provider, (&other.url, &headers), &self.chain)
            }
            None => ListSource::beside(
                key,
                target.provider,
                (&seen.url, &seen.headers),
                &self.chain,
            ),
        }
    }

    /// Why `entry` cannot take a request of this kind. `sources` are those of all kinds.
    fn flaw_of(
        &self,
        entry: &ChainEntry,
        seen: &SeenKind,
        sources: &[ListSource],
    ) -> Option<UnusableModel> {
        let target = match self.target(&seen.kind, entry) {
            Ok(target) => target,
            Err(flaw) => {
                let model = entry.to_string();
                return Some(UnusableModel { model, flaw });
            }
        };
        // The lead is tried by every request, whose replies say more than a list can.
        if self.chain.lead.as_ref() == Some(entry) {
            return None;
        }
        let flaw = if target.other.is_some() && self.lists.is_key_refused(&target.candidate.key) {
            Flaw::KeyRefused
        } else if entry.is_auto() {
            self.flaw_of_auto(entry, &seen.kind, &target)?
        } else {
            self.flaw_by_list(&self.source_of(seen, &target)?, sources)?
        };
        Some(UnusableModel {
            model: target.label,
            flaw,
        })
    }

    fn flaw_by_list(&self, source: &ListSource, sources: &[ListSource]) -> Option<Flaw> {
        let named = sources
            .iter()
            .filter(|other| other.account.shares_account_with(&source.account))
            .map(|other| other.account.model.as_str())
            .collect_vec();
        match self.lists.presence(source, &source.account.model, &named) {
            Presence::Absent(nearest) => Some(Flaw::Unlisted(nearest)),
            Presence::Listed | Presence::Unknown => None,
        }
    }

    /// Finds an `auto` that will give no fallback on the account of `place`, on any day.
    fn flaw_of_auto(&self, auto: &ChainEntry, kind: &RequestKind, place: &Target) -> Option<Flaw> {
        let route = self.route(kind);
        let (_, reason) = route
            .unpicked
            .iter()
            .find(|(entry, _)| *entry == auto.to_string())?;
        let is_at_place = |target: &Target| {
            target
                .candidate
                .key
                .shares_account_with(&place.candidate.key)
        };
        let (first, fallbacks) = route.targets.split_first()?;
        // A free tier shows only in a refusal, and then opens the account's other models.
        let may_show_free_tier = is_at_place(first)
            && place
                .provider
                .is_some_and(|provider| !provider.profile().free_tier_signs.is_empty());
        let is_passing = matches!(reason, NoPicks::NoList | NoPicks::FreeModelsSpent);
        if is_passing || may_show_free_tier || fallbacks.iter().any(is_at_place) {
            return None;
        }
        Some(Flaw::NothingToPick(reason.to_string()))
    }
}
