//! Fetches the providers' lists of models, in the background, so that no request waits for one.
//!
//! A request's chain is the models that it may go to, in order. The lists serve two purposes. The fallback `auto` picks
//! its models from them, and they reveal a fallback whose name its provider does not know. Requests of one kind have
//! the same upstream (provider's address), key and model, and so the same chain.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use http::{HeaderMap, header};
use itertools::Itertools;
use tokio::sync::Notify;

use guard_base::lock::Lock;
use guard_io::http::{USER_AGENT, read_limited};
use guard_wire::lists::KnownLists;
use guard_wire::lists::check::{Presence, UnlistedModel};
use guard_wire::lists::read::Listing;
use guard_wire::lists::source::{ListSource, bearer};
use guard_wire::request::credential;
use guard_wire::routes::{RequestKind, Routes, Target};

const TIMEOUT: Duration = Duration::from_secs(10);
/// The largest list that is read, in bytes.
const SIZE_LIMIT: usize = 8 << 20;
/// The most kinds of request that are tracked. No list is fetched for further kinds.
const MOST_KINDS: usize = 50;
/// An API key that is shorter than this is a placeholder, which could be part of many models' names by chance.
const SHORTEST_KEY: usize = 12;

/// A model that some request may go to, and the list in which it should be.
struct ChainModel {
    source: ListSource,
    /// The model's name as reports show it.
    label: String,
    /// Whether the user named it as a fallback.
    is_fallback: bool,
}

/// Keeps track of the lists that this run's requests depend on.
#[derive(Default)]
pub struct ListWatch {
    kinds: Lock<Vec<RequestKind>>,
    models: Lock<Vec<ChainModel>>,
    /// How many lists are being fetched.
    pending: AtomicUsize,
    /// Notified when there is more to check: a new kind of request, or a new list.
    pub changed: Notify,
}

impl ListWatch {
    /// Takes note of a request's kind, and gives the lists that no earlier request depended on. `home` gives the
    /// address and headers that the request has at its own provider, and is called only for a new kind.
    pub fn notice<'a>(
        &self,
        routes: &Routes,
        kind: &RequestKind,
        home: impl FnOnce() -> (String, &'a HeaderMap),
    ) -> Vec<ListSource> {
        let mut kinds = self.kinds.get();
        if routes.chain().fallbacks.is_empty() || kinds.len() >= MOST_KINDS || kinds.contains(kind)
        {
            return Vec::new();
        }
        kinds.push(kind.clone());
        let (home_url, home_headers) = home();
        let found = models_of_chain(routes, kind, &home_url, home_headers);
        let mut models = self.models.get();
        let mut new_sources = Vec::new();
        for model in found {
            // Models of the same provider and account are in the same list, which is fetched only once.
            if !model.shares_account_with_any(&models) {
                new_sources.push(model.source.clone());
            }
            models.push(model);
        }
        self.changed.notify_one();
        new_sources
    }

    /// Fetches a list, which counts as pending from this call until `arrived`. Gives `None` if it could not be had.
    pub fn fetch(
        &self,
        client: &reqwest::Client,
        source: &ListSource,
    ) -> impl Future<Output = Option<Listing>> + use<> {
        self.pending.fetch_add(1, Ordering::Relaxed);
        let key = credential(&source.headers, source.url.query().unwrap_or_default());
        let request = client
            .get(source.url.clone())
            .headers(source.headers.clone());
        let request = request
            .header(header::USER_AGENT, USER_AGENT)
            .timeout(TIMEOUT);
        async move {
            let response = request.send().await.ok()?;
            if !response.status().is_success() {
                return None;
            }
            let body = read_limited(response, SIZE_LIMIT).await.ok()?;
            let mut listing = Listing::read(&body)?;
            // The list is saved for later runs, so it must not hold the API key. A server may echo the key in a model's
            // name, and such a model is dropped.
            if let Some(key) = &key
                && key.len() >= SHORTEST_KEY
            {
                listing
                    .models
                    .retain(|model| !model.names().any(|name| name.contains(key)));
            }
            Some(listing)
        }
    }

    /// Ends a `fetch`. Gives the kinds of request whose chains may have changed.
    pub fn arrived(&self) -> Vec<RequestKind> {
        self.pending.fetch_sub(1, Ordering::Relaxed);
        self.changed.notify_one();
        self.kinds.get().clone()
    }

    pub fn is_fetching(&self) -> bool {
        self.pending.load(Ordering::Relaxed) > 0
    }

    /// The fallbacks that their providers do not list.
    pub fn unlisted(&self, lists: &KnownLists) -> Vec<UnlistedModel> {
        let models = self.models.get();
        let fallbacks = models.iter().filter(|model| model.is_fallback);
        let labels = fallbacks.map(|model| &model.label).unique();
        labels
            .filter_map(|label| as_unlisted(label, &models, lists))
            .collect()
    }
}

impl ChainModel {
    fn shares_account_with(&self, other: &Self) -> bool {
        self.source
            .account
            .shares_account_with(&other.source.account)
    }

    fn shares_account_with_any(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.shares_account_with(self))
    }
}

/// The models in the chain of `kind` whose lists are worth fetching.
fn models_of_chain(
    routes: &Routes,
    kind: &RequestKind,
    home_url: &str,
    home_headers: &HeaderMap,
) -> Vec<ChainModel> {
    let chain = routes.chain();
    let with_source = |target: Target, is_fallback: bool| {
        let key = &target.candidate.key;
        let source = match &target.other {
            Some(other) => {
                let headers = bearer(other.key.as_deref());
                ListSource::beside(key, target.provider, (&other.url, &headers), chain)?
            }
            None => ListSource::beside(key, target.provider, (home_url, home_headers), chain)?,
        };
        Some(ChainModel {
            source,
            label: target.label,
            is_fallback,
        })
    };
    let mut models = Vec::new();
    for fallback in &chain.fallbacks {
        if let Ok(target) = routes.target(kind, fallback)
            && let Some(model) = with_source(target, !fallback.is_auto())
        {
            models.push(model);
        }
    }
    // The first model's own list gives its price, which `auto` needs. It also shows whether an unknown server lists
    // the models that it serves.
    if let Some(target) = routes.route(kind).targets.into_iter().next()
        && let Some(first) = with_source(target, false)
        && (chain.has_auto() || first.shares_account_with_any(&models))
    {
        models.push(first);
    }
    models
}

/// `None` unless the fallback `label` is absent from every list that it could be in. A name without a provider is tried
/// with each provider that the job calls, but is meant for only one of them.
fn as_unlisted(label: &str, models: &[ChainModel], lists: &KnownLists) -> Option<UnlistedModel> {
    let mut nearest = None;
    for model in models.iter().filter(|model| model.label == label) {
        let names_in_account = models
            .iter()
            .filter(|other| other.shares_account_with(model))
            .map(|other| other.source.account.model.as_str())
            .collect_vec();
        match lists.presence(
            &model.source,
            &model.source.account.model,
            &names_in_account,
        ) {
            Presence::Absent(similar_name) => nearest = nearest.or(similar_name),
            Presence::Listed | Presence::Unknown => return None,
        }
    }
    Some(UnlistedModel {
        model: label.to_owned(),
        nearest,
    })
}
