//! Fetches the providers' lists of models, in the background, so that no request waits for one.
//!
//! A request's chain is the models that it may go to, in order. The lists serve two purposes. The fallback `auto` picks
//! its models from them, and they reveal a fallback whose name its provider does not know. Requests of one kind have
//! the same upstream (provider's address), key and model, and so the same chain.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use chrono::{DateTime, Utc};
use http::{HeaderMap, header};
use tokio::sync::Notify;

use guard_base::lock::Lock;
use guard_io::http::{USER_AGENT, read_limited};
use guard_wire::chain::ModelKey;
use guard_wire::lists::read::{ListFailure, Listing};
use guard_wire::lists::source::ListSource;
use guard_wire::request::credential;
use guard_wire::routes::survey::SeenKind;
use guard_wire::routes::{RequestKind, Routes};

const TIMEOUT: Duration = Duration::from_secs(10);
/// The largest list that is read, in bytes.
const SIZE_LIMIT: usize = 8 << 20;
/// The most kinds of request that are tracked. No list is fetched for further kinds.
const MOST_KINDS: usize = 50;
/// An API key that is shorter than this is a placeholder, which could be part of many models' names by chance.
const SHORTEST_KEY: usize = 12;

/// Keeps track of the lists that this run's requests depend on.
#[derive(Default)]
pub struct ListWatch {
    seen: Lock<Vec<SeenKind>>,
    /// A model of each account whose list `new_sources` has given.
    accounts: Lock<Vec<ModelKey>>,
    /// How many lists are being fetched.
    pending: AtomicUsize,
    /// Notified when there is more to check: a new kind of request, or a new list.
    pub changed: Notify,
}

impl ListWatch {
    /// Takes note of a request's kind, and says whether it is new. `home` gives the address and headers that the
    /// request has at its own provider, and is called only for a new kind.
    pub fn notice<'a>(
        &self,
        kind: &RequestKind,
        home: impl FnOnce() -> (String, &'a HeaderMap),
    ) -> bool {
        let mut seen = self.seen.get();
        if seen.len() >= MOST_KINDS || seen.iter().any(|known| known.kind == *kind) {
            return false;
        }
        let (url, headers) = home();
        seen.push(SeenKind {
            kind: kind.clone(),
            url,
            headers: headers.clone(),
        });
        self.changed.notify_one();
        true
    }

    pub fn seen(&self) -> Vec<SeenKind> {
        self.seen.get().clone()
    }

    /// The lists that the requests so far depend on. Each account's is given once in a run.
    pub fn new_sources(&self, routes: &Routes) -> Vec<ListSource> {
        let mut accounts = self.accounts.get();
        let mut sources = Vec::new();
        for source in self
            .seen
            .get()
            .iter()
            .flat_map(|seen| routes.list_sources(seen))
        {
            let is_known = accounts
                .iter()
                .any(|known| known.shares_account_with(&source.account));
            if !is_known {
                accounts.push(source.account.clone());
                sources.push(source);
            }
        }
        sources
    }

    /// Fetches a list, which counts as pending from this call until `arrived`.
    pub fn fetch(
        &self,
        client: &reqwest::Client,
        source: &ListSource,
        now: DateTime<Utc>,
    ) -> impl Future<Output = Result<Listing, ListFailure>> + use<> {
        self.pending.fetch_add(1, Ordering::Relaxed);
        let key = credential(&source.headers, source.url.query().unwrap_or_default());
        let request = client
            .get(source.url.clone())
            .headers(source.headers.clone());
        let request = request
            .header(header::USER_AGENT, USER_AGENT)
            .timeout(TIMEOUT);
        async move {
            let response = request.send().await.or(Err(ListFailure::Unreadable))?;
            let status = response.status();
            let body = read_limited(response, SIZE_LIMIT)
                .await
                .or(Err(ListFailure::Unreadable))?;
            if !status.is_success() {
                return Err(ListFailure::of_reply(status.as_u16(), &body, now));
            }
            let mut listing = Listing::read(&body).ok_or(ListFailure::Unreadable)?;
            // The list is saved for later runs, so it must not hold the API key. A server may echo the key in a model's
            // name, and such a model is dropped.
            if let Some(key) = &key
                && key.len() >= SHORTEST_KEY
            {
                listing
                    .models
                    .retain(|model| !model.names().any(|name| name.contains(key)));
            }
            Ok(listing)
        }
    }

    /// Ends a `fetch`.
    pub fn arrived(&self) {
        self.pending.fetch_sub(1, Ordering::Relaxed);
        self.changed.notify_one();
    }

    pub fn is_fetching(&self) -> bool {
        self.pending.load(Ordering::Relaxed) > 0
    }
}
