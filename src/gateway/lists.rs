//! Fetches the lists of models that a request's chain depends on, beside the request and never in its way.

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
const SIZE_LIMIT: usize = 8 << 20;
const MOST_KINDS: usize = 50;
const SHORTEST_KEY: usize = 12;

/// A model that some request may go to, and where it should be listed.
struct Whereabouts {
    source: ListSource,
    label: String,
    /// The user named it as a fallback.
    is_fallback: bool,
}

#[derive(Default)]
pub struct ListWatch {
    kinds: Lock<Vec<RequestKind>>,
    places: Lock<Vec<Whereabouts>>,
    pending: AtomicUsize,
    /// There is more to check: a new kind of request, or a new list.
    pub changed: Notify,
}

impl ListWatch {
    /// The lists that a kind of request brings up for the first time. `home` gives the request's own address and
    /// headers.
    pub fn notice<'a>(
        &self,
        routes: &Routes,
        kind: &RequestKind,
        home: impl FnOnce() -> (String, &'a HeaderMap),
    ) -> Vec<ListSource> {
        let (chain, mut kinds) = (routes.chain(), self.kinds.get());
        if chain.fallbacks.is_empty() || kinds.len() >= MOST_KINDS || kinds.contains(kind) {
            return Vec::new();
        }
        kinds.push(kind.clone());
        let (home_url, home_headers) = home();
        let locate = |Target {
                          candidate,
                          provider,
                          other,
                          label,
                          ..
                      }: Target,
                      is_fallback| {
            let theirs = other.map(|other| (other.url, bearer(other.key.as_deref())));
            let request = theirs
                .as_ref()
                .map(|(url, headers)| (url.as_str(), headers));
            let request = request.unwrap_or((&home_url, home_headers));
            let source = ListSource::beside(&candidate.key, provider, request, chain)?;
            Some(Whereabouts {
                source,
                label,
                is_fallback,
            })
        };
        let fallbacks = chain
            .fallbacks
            .iter()
            .filter_map(|it| locate(routes.target(kind, it).ok()?, !it.is_auto()));
        let mut found = fallbacks.collect_vec();
        // The first model's own list gives its price, and shows whether an unknown server lists what it serves.
        let first = routes
            .route(kind)
            .targets
            .into_iter()
            .next()
            .and_then(|first| locate(first, false));
        let is_among = |places: &[Whereabouts], place: &Whereabouts| {
            places.iter().any(|it| it.is_beside(place))
        };
        found.extend(first.filter(|first| chain.has_auto() || is_among(&found, first)));
        let (mut places, mut sources) = (self.places.get(), Vec::new());
        for place in found {
            sources.extend((!is_among(&places, &place)).then(|| place.source.clone()));
            places.push(place);
        }
        self.changed.notify_one();
        sources
    }

    /// Counts the list as on its way from this call on. `None` if it could not be had.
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
            let response = request
                .send()
                .await
                .ok()
                .filter(|response| response.status().is_success())?;
            let mut listing = Listing::read(&read_limited(response, SIZE_LIMIT).await.ok()?)?;
            // The list is stored, and a server may quote what it was sent. A short placeholder is in many names.
            let key = key.filter(|key| key.len() >= SHORTEST_KEY);
            listing.models.retain(|model| {
                !model
                    .names()
                    .any(|name| key.as_ref().is_some_and(|key| name.contains(key)))
            });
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

    /// A name without a provider goes with each provider that the job calls, and is meant for one of them.
    pub fn unlisted(&self, lists: &KnownLists) -> Vec<UnlistedModel> {
        let places = self.places.get();
        let presence = |place: &Whereabouts| {
            let named = places
                .iter()
                .filter(|it| it.is_beside(place))
                .map(|it| it.source.account.model.as_str());
            lists.presence(
                &place.source,
                &place.source.account.model,
                &named.collect_vec(),
            )
        };
        let judge =
            |label: &String| {
                let absences = places.iter().filter(|it| it.label == *label).map(|place| {
                    match presence(place) {
                        Presence::Absent(nearest) => Some(nearest),
                        Presence::Listed | Presence::Unknown => None,
                    }
                });
                let nearest = absences
                    .collect::<Option<Vec<_>>>()?
                    .into_iter()
                    .flatten()
                    .next();
                Some(UnlistedModel {
                    model: label.clone(),
                    nearest,
                })
            };
        places
            .iter()
            .filter(|place| place.is_fallback)
            .map(|place| &place.label)
            .unique()
            .filter_map(judge)
            .collect()
    }
}

impl Whereabouts {
    fn is_beside(&self, other: &Self) -> bool {
        self.source
            .account
            .shares_account_with(&other.source.account)
    }
}
