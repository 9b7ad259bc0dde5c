//! Works out the hashes that still find an item with no id after its feed has changed the title, the date or the text.
//! Each is made from the parts that one kind of edit leaves alone. All include the link, since some feeds give every
//! item the same text, and the same date for a whole day.
//!
//! An item that has changed so much that none of them finds it is an update: see `crate::updates`.

use crate::story::{FeedEntry, HashId};

/// `page` is the entry's link, as it is hashed. `has_own_page` says that no other entry of the feed has the same one.
pub fn hashes(feed: HashId, entry: &FeedEntry, page: &str, has_own_page: bool) -> Vec<HashId> {
    let feed = feed.0.to_string();
    let title = entry.title.as_str();
    let text = entry.excerpt.as_str();
    let date = entry.published.map(|at| at.timestamp().to_string());

    let mut hashes = Vec::new();
    let mut add = |change: &str, unchanged: &[&str]| {
        hashes.push(HashId::of(
            &[&[feed.as_str(), change, page], unchanged].concat(),
        ));
    };
    add("date", &[title, text]);
    match (&date, has_own_page) {
        (Some(date), true) => add("title and text", &[date]),
        (Some(date), false) => {
            add("text", &[title, date]);
            if !text.is_empty() {
                add("title", &[date, text]);
            }
        }
        (None, true) if !text.is_empty() => add("title", &[text]),
        (None, _) => {}
    }
    hashes
}
