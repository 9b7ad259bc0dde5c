//! The recall stage: brings back the stories of recent editions, with their summaries, even if their feeds have dropped
//! them. A rerun can then mend an edition without losing any of it, and a new report can be compared with them.
//!
//! A *stored* story comes from the site, or from the `shelf` in the state folder. A *live* one comes from the feeds.

pub mod shelf;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use chrono::{Days, NaiveDate};
use itertools::Itertools;

use crate::deliver::site;
use crate::memory::EditionId;
use crate::settings::config::Config;
use crate::story::{HashId, ItemHashes, Story};

/// The site's stories are recalled for this many days before today.
const DAYS: u64 = 7;

/// The stories on the site's recent pages, and those of `shelved` that the site lacks. The page of `last_edition`
/// counts however old it is, so that a monthly digest is mended too.
pub fn stored(
    config: &Config,
    today: NaiveDate,
    last_edition: Option<EditionId>,
    shelved: Vec<Story>,
) -> Vec<Story> {
    let recent_days = (0..=DAYS).map(|days| today - Days::new(days));
    let last_day =
        last_edition.map(|edition| edition.at.with_timezone(&config.timezone).date_naive());
    let mut stored = Vec::new();
    if let Some(folder) = &config.site {
        for day in recent_days.chain(last_day).unique() {
            for story in site::stories_of(folder, day) {
                stored.push(Story {
                    on_site: Some(day),
                    ..story
                });
            }
        }
    }
    let on_site: HashSet<_> = stored.iter().flat_map(Story::own_hashes).collect();
    let is_on_site = |story: &Story| story.own_hashes().any(|hash| on_site.contains(&hash));
    stored.extend(shelved.into_iter().filter(|story| !is_on_site(story)));
    stored.retain(|story| !config.exclude.matches(&story.entry));
    stored
}

/// Takes out of `live` each story that `stored` has too, and brings the stored one up to date from it. `was_delivered`
/// says whether an earlier run has delivered a live story.
pub fn take_over(
    stored: &mut [Story],
    live: Vec<Story>,
    was_delivered: impl Fn(&Story) -> bool,
) -> Vec<Story> {
    let mut by_hash = HashMap::new();
    let mut by_link = HashMap::new();
    for (index, story) in stored.iter().enumerate() {
        by_hash.extend(story.own_hashes().map(|hash| (hash, index)));
        let other_links = story.duplicates.iter().map(|report| &report.link);
        for link in other_links.chain([&story.entry.link]).flatten() {
            by_link.entry(link.clone()).or_insert(index);
        }
    }
    let mut rest = Vec::new();
    for story in live {
        let same_item = story.own_hashes().find_map(|hash| by_hash.get(&hash));
        // An item with no id that was edited several times has no hash left in common with its stored copy. The memory
        // has followed each edit, so it still knows the item.
        let same_link = story.entry.link.as_ref().and_then(|link| by_link.get(link));
        let has_no_id = story.hashes.iter().any(|item| item.link_is_id);
        match (same_item, same_link) {
            (Some(index), _) => update(&mut stored[*index], story),
            (None, Some(index)) if has_no_id && was_delivered(&story) => {
                update(&mut stored[*index], story)
            }
            (None, _) => rest.push(story),
        }
    }
    rest
}

/// Gives `stored` the hashes that its items have now. If it still needs a summary, it also gets the feed's present
/// title and text, since only the start of a text is stored.
fn update(stored: &mut Story, live: Story) {
    let has_leading_link = live.entry.link.is_some() && live.entry.link == stored.entry.link;
    let has_leading_hash = match (stored.hashes.first(), live.hashes.first()) {
        (Some(known), Some(item)) => known.is_same_item(item),
        _ => false,
    };
    let is_leading_report = live.feed == stored.feed && (has_leading_link || has_leading_hash);
    for item in &live.hashes {
        let of_feed = stored
            .hashes
            .iter_mut()
            .filter(|known| known.feed == item.feed);
        if let Some(known) = of_feed.min_by_key(|known| !known.is_same_item(item)) {
            // The stored hashes stay first, since a story's id, and so its address on the site, is the first of them.
            let own: Vec<HashId> = known
                .own
                .iter()
                .chain(&item.own)
                .copied()
                .unique()
                .collect();
            *known = ItemHashes {
                own,
                ..item.clone()
            };
        }
    }
    stored.appeared = stored.appeared.max(live.appeared);
    if is_leading_report && !stored.is_edited() && !live.entry.text().is_empty() {
        stored.entry = live.entry;
    }
}

/// Both lists as one, newest first.
pub fn together(live: Vec<Story>, stored: Vec<Story>) -> Vec<Story> {
    stored
        .into_iter()
        .chain(live)
        .sorted_by_key(|story| Reverse(story.latest))
        .collect()
}
