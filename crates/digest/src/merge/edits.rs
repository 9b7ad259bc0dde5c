//! Works out the hashes that still find an item after its feed has changed the title, the date or the text. Each is
//! made from the parts that one kind of edit leaves alone.
//!
//! An item that has changed so much that none of them finds it is an update: see `crate::updates`.

use super::identity::DISTINCTIVE_EXCERPT;
use crate::story::{FeedEntry, HashId};

/// `page` is the entry's link, as it is hashed. `has_id` and `has_own_page` say that no other entry of the feed has the
/// same id, or the same page.
pub fn hashes(
    feed: HashId,
    entry: &FeedEntry,
    page: &str,
    has_id: bool,
    has_own_page: bool,
) -> Vec<HashId> {
    let feed = feed.0.to_string();
    let title = entry.title.as_str();
    let text = entry.excerpt.as_str();
    let date = entry.published.map(|at| at.timestamp().to_string());
    let has_distinctive_text = text.len() >= DISTINCTIVE_EXCERPT;

    let mut hashes = Vec::new();
    let mut add = |change: &str, unchanged: &[&str]| {
        hashes.push(HashId::of(&[&[feed.as_str(), change], unchanged].concat()));
    };
    if has_own_page || !has_id {
        add("date", &[page, title, text]);
    }
    // An id finds the item after any other edit, and a new id on a changed item means that it is news.
    if has_id {
        return hashes;
    }
    match (&date, has_own_page) {
        (Some(date), true) => add("title and text", &[page, date]),
        (Some(date), false) => add("text", &[page, title, date]),
        (None, _) => {}
    }
    // A short text, such as "Bug fixes", identifies an item only together with something else that does.
    let is_undated_page = has_own_page && date.is_none() && !text.is_empty();
    if is_undated_page || (has_own_page && has_distinctive_text) {
        add("title and date", &[page, text]);
    }
    let is_dated_text = !has_own_page && date.is_some() && !text.is_empty();
    if is_dated_text || (has_distinctive_text && (date.is_some() || !has_own_page)) {
        add(
            "title and link",
            &[date.as_deref().unwrap_or_default(), text],
        );
    }
    hashes
}
