//! Works out the hashes that an item of a feed is recognised by. Its `own` hashes find the same item in later runs. Its
//! `shared` hashes find a copy that an earlier run delivered from another feed. Its `match_keys` find a copy in another
//! feed in this run.
//!
//! The digest stores the `own` and `shared` hashes of what it has delivered. If the way that they are made changes, old
//! items look new and are delivered again.

use std::collections::HashSet;

use itertools::Itertools;
use url::Url;

use guard_base::pattern::Pattern;

use super::{boilerplate, edits};
use crate::story::{FeedEntry, HashId, ItemHashes, links, terms};

/// The tracking parameters that `page_key` leaves out. This list must not change, since stored hashes were made with
/// it. Add new parameters to the list in `story::links` instead.
const TRACKING: [&str; 8] = [
    "fbclid", "gclid", "mc_cid", "mc_eid", "ref_src", "igshid", "cmpid", "ocid",
];
/// An excerpt of fewer bytes, such as "Bug fixes", may equal another by chance, so it is not used to find copies.
const DISTINCTIVE_EXCERPT: usize = 80;
/// Likewise for a title with fewer terms, which are its words without the common ones.
const DISTINCTIVE_TERMS: usize = 5;
/// A page whose path ends in a number and a version, as at arXiv and bioRxiv. Group 1 is all before the version.
static VERSIONED: Pattern = Pattern::new(r"^([^?\#]*\d)v\d+(?:[.?\#]|$)");

pub struct HashedEntry {
    /// The entry as it is shown: its link leads straight to the page, and its text has no boilerplate.
    pub entry: FeedEntry,
    pub hashes: ItemHashes,
    /// An entry of another feed in this run that has one of these is a copy of this one.
    pub match_keys: Vec<HashId>,
}

/// An entry with its two links as `page_key` writes them. Both are empty if the entry has no link.
struct KeyedEntry {
    entry: FeedEntry,
    /// The page that the feed links to.
    page: String,
    /// The page behind any redirector or aggregator.
    direct_page: String,
}

/// Which of an entry's identifiers no other entry of its feed has. Some feeds give every item the same id, or link each
/// to the front page.
#[derive(Clone, Copy)]
struct Uniqueness {
    guid: bool,
    page: bool,
    direct_page: bool,
}

/// Hashes the entries of one feed, and drops exact repeats among them.
pub fn hashed_entries(feed: HashId, entries: Vec<FeedEntry>) -> Vec<HashedEntry> {
    let mut contents = HashSet::new();
    let mut distinct = Vec::new();
    for entry in entries {
        let page = entry.link.as_ref().map(page_key).unwrap_or_default();
        if contents.insert(content_hash(&entry, &page, &entry.excerpt)) {
            let direct_page = direct_link(&entry)
                .as_ref()
                .map(page_key)
                .unwrap_or_default();
            distinct.push(KeyedEntry {
                entry,
                page,
                direct_page,
            });
        }
    }
    let uniqueness = uniqueness(&distinct);
    let mut entries = Vec::new();
    let mut edit_hashes = Vec::new();
    for (keyed, unique) in distinct.into_iter().zip(uniqueness) {
        let page = keyed.page.clone();
        let hashed = hashed(feed, keyed, unique);
        // An id finds its item after any edit, and a new id with a new date means news.
        if unique.guid {
            edit_hashes.push(Vec::new());
        } else {
            edit_hashes.push(edits::hashes(feed, &hashed.entry, &page, unique.page));
        }
        entries.push(hashed);
    }
    // A hash that two items of the feed have at once identifies neither.
    let uses = edit_hashes.iter().flatten().counts();
    for (hashed, hashes) in entries.iter_mut().zip(&edit_hashes) {
        hashed
            .hashes
            .own
            .extend(hashes.iter().filter(|hash| uses[hash] == 1));
    }
    entries
}

fn uniqueness(entries: &[KeyedEntry]) -> Vec<Uniqueness> {
    let guids = entries.iter().map(|keyed| &keyed.entry.guid).counts();
    let pages = entries.iter().map(|keyed| &keyed.page).counts();
    let direct_pages = entries.iter().map(|keyed| &keyed.direct_page).counts();
    entries
        .iter()
        .map(
            |KeyedEntry {
                 entry,
                 page,
                 direct_page,
             }| Uniqueness {
                guid: !entry.guid.is_empty() && guids[&entry.guid] == 1,
                page: is_inner_page(page) && pages[page] == 1,
                direct_page: is_inner_page(direct_page) && direct_pages[direct_page] == 1,
            },
        )
        .collect()
}

/// A bare host is a site's front page, which identifies no item even if only one item links to it.
fn is_inner_page(page: &str) -> bool {
    page.contains(['/', '?', '#'])
}

fn hashed(feed: HashId, keyed: KeyedEntry, unique: Uniqueness) -> HashedEntry {
    let KeyedEntry {
        entry,
        page,
        direct_page,
    } = keyed;
    // The excerpt is usually left out of the hash, so that an item whose text is corrected is not delivered again. It
    // is included when the link does not identify the item. It is also included for an undated item with an id. Such an
    // item, say today's forecast, can come back with a new id and the same link and title, and without its text it
    // would get yesterday's hash.
    let text_matters = !unique.page || (unique.guid && entry.published.is_none());
    let text = if text_matters { &entry.excerpt } else { "" };

    let mut own = vec![content_hash(&entry, &page, text)];
    if direct_page != page {
        own.push(content_hash(&entry, &direct_page, text));
    }
    let mut match_keys = own.clone();
    if unique.guid {
        own.push(HashId::of(&[&feed.0.to_string(), &entry.guid]));
    }

    // A link outlasts more edits than an id does, since some feeds make their ids anew each time.
    let arrival = if unique.page {
        HashId::of(&[&feed.0.to_string(), &page])
    } else {
        own[own.len() - 1]
    };

    let mut shared = Vec::new();
    let page_hash = HashId::of(&[&direct_page]);
    if unique.direct_page {
        shared.push(page_hash);
        match_keys.push(page_hash);
    }
    let has_distinctive_text =
        !entry.title.is_empty() && entry.excerpt.len() >= DISTINCTIVE_EXCERPT;
    if has_distinctive_text {
        match_keys.push(HashId::of(&[&entry.title.to_lowercase(), &entry.excerpt]));
    }
    let title_terms = terms::of(&entry.title);
    let mut stemmed_title = None;
    if title_terms.len() >= DISTINCTIVE_TERMS {
        shared.push(HashId::of(&["title", &terms::letters(&entry.title)]));
        stemmed_title = Some(HashId::of(&title_terms));
    }

    let hashes = ItemHashes {
        feed,
        own,
        shared,
        stemmed_title,
        page: is_inner_page(&direct_page).then_some(page_hash),
        any_version: VERSIONED
            .value(&direct_page)
            .map(|work| HashId::of(&["any version", work])),
        link_is_id: unique.direct_page && !unique.guid,
        arrival,
    };
    let link = direct_link(&entry);
    HashedEntry {
        entry: boilerplate::removed(FeedEntry { link, ..entry }),
        hashes,
        match_keys,
    }
}

fn direct_link(entry: &FeedEntry) -> Option<Url> {
    entry
        .target
        .as_ref()
        .or(entry.link.as_ref())
        .map(links::direct)
}

fn content_hash(entry: &FeedEntry, page: &str, excerpt: &str) -> HashId {
    let date = entry
        .published
        .map(|at| at.timestamp().to_string())
        .unwrap_or_default();
    HashId::of(&[page, &entry.title, &date, excerpt])
}

/// A link without the parts that do not change which page it is: the scheme, `www.`, a last slash, and tracking. The
/// result is only compared and hashed, and is no URL: every parameter follows a `?`.
fn page_key(link: &Url) -> String {
    let host = link.authority().trim_start_matches("www.");
    let mut key = format!("{host}{}", link.path().trim_end_matches('/'));
    for pair in link.query().unwrap_or_default().split('&') {
        let name = pair.split('=').next().unwrap_or(pair);
        let is_tracking = pair.starts_with("utm_") || TRACKING.contains(&name);
        if !pair.is_empty() && !is_tracking {
            key.push('?');
            key.push_str(pair);
        }
    }
    if let Some(fragment) = link.fragment() {
        key.push('#');
        key.push_str(fragment);
    }
    key
}
