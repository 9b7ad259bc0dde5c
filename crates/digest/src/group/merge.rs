//! Joins copies of one story. In doubt two items stay apart: a repeat costs less than a loss.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;
use itertools::Itertools;
use url::Url;

use crate::read::junk;
use crate::settings::exclude::Exclusions;
use crate::story::{Feed, FeedEntry, HashId, ItemHashes, Story, links, terms};

/// Fixed, since stored hashes were made with it. `links` has the list that grows.
const TRACKING: [&str; 8] = [
    "fbclid", "gclid", "mc_cid", "mc_eid", "ref_src", "igshid", "cmpid", "ocid",
];
/// Shorter texts, such as "Bug fixes", are alike by chance.
const DISTINCTIVE_EXCERPT: usize = 80;
const DISTINCTIVE_TERMS: usize = 5;
/// Further apart, a link to the same page is about something else.
pub const SAME_NEWS_WITHIN: TimeDelta = TimeDelta::days(7);

/// An entry, with what tells it from others.
struct HashedEntry {
    entry: FeedEntry,
    hashes: ItemHashes,
    /// The same in other feeds of this run.
    match_keys: Vec<HashId>,
}

/// Newest first, then in the feeds' own order.
pub fn stories(feeds: Vec<Feed>, exclude: &Exclusions) -> Vec<Story> {
    let mut stories: Vec<Story> = Vec::new();
    let mut by_key: HashMap<HashId, usize> = HashMap::new();
    for feed in feeds {
        // A feed knows best that two of its items differ, so it gives each story one copy at most.
        let mut joined = HashSet::new();
        for hashed in hashed_entries(feed.id, feed.entries)
            .into_iter()
            .filter(|it| !exclude.matches(&it.entry))
        {
            let mut alike = hashed
                .match_keys
                .iter()
                .filter_map(|key| by_key.get(key).copied());
            let is_timely = |index: usize| {
                stories
                    .get(index)
                    .is_some_and(|story| are_close(story, &hashed.entry))
            };
            let index = alike
                .find(|index| !joined.contains(index) && is_timely(*index))
                .unwrap_or(stories.len());
            joined.insert(index);
            for key in hashed.match_keys {
                by_key.entry(key).or_insert(index);
            }
            let copy = Story {
                latest: hashed.entry.published,
                entry: hashed.entry,
                feed: feed.id,
                source: feed.name.clone(),
                hashes: vec![hashed.hashes],
                ..Story::default()
            };
            match stories.get_mut(index) {
                Some(story) => add_copy(story, copy),
                None => stories.push(copy),
            }
        }
    }
    stories.sort_by_key(|story| Reverse(story.latest));
    stories
}

fn are_close(story: &Story, entry: &FeedEntry) -> bool {
    story
        .latest
        .zip(entry.published)
        .is_none_or(|(one, other)| (one - other).abs() <= SAME_NEWS_WITHIN)
}

fn add_copy(story: &mut Story, copy: Story) {
    let entry = &mut story.entry;
    entry.published = entry.published.or(copy.entry.published);
    if copy.entry.text().len() > entry.text().len() {
        (entry.excerpt, entry.article) = (copy.entry.excerpt.clone(), copy.entry.article.clone());
    }
    if entry.title.is_empty() {
        entry.title.clone_from(&copy.entry.title);
    }
    story.absorb(copy);
}

/// The entry as it is shown: its link leads straight to the page, and its text has no boilerplate.
fn cleaned(entry: FeedEntry) -> FeedEntry {
    junk::removed(FeedEntry {
        link: direct(&entry),
        ..entry
    })
}

fn direct(entry: &FeedEntry) -> Option<Url> {
    entry
        .target
        .as_ref()
        .or(entry.link.as_ref())
        .map(links::direct)
}

fn hashed_entries(feed: HashId, entries: Vec<FeedEntry>) -> Vec<HashedEntry> {
    let mut distinct = HashSet::new();
    let entries = entries
        .into_iter()
        .map(|entry| (entry.link.as_ref().map(page).unwrap_or_default(), entry));
    let entries: Vec<_> = entries
        .filter(|(page, entry)| distinct.insert(content(entry, page, &entry.excerpt)))
        .collect();
    let guids = entries.iter().map(|(_, entry)| entry.guid.clone()).counts();
    let pages = entries.iter().map(|(page, _)| page.clone()).counts();
    let directs: Vec<_> = entries
        .iter()
        .map(|(_, it)| direct(it).as_ref().map(page).unwrap_or_default())
        .collect();
    let direct_pages = directs.iter().counts();
    let hashed = |((page, entry), direct): ((String, FeedEntry), &String)| {
        // Some feeds give every item the same id, or link each to the front page.
        let has_own_guid = !entry.guid.is_empty() && guids.get(&entry.guid) == Some(&1);
        let is_own =
            |page: &str, count: Option<&usize>| page.contains(['/', '?', '#']) && count == Some(&1);
        // A page such as today's forecast is news again under a new id, and with no date only its text shows that.
        let text_matters =
            !is_own(&page, pages.get(&page)) || (has_own_guid && entry.published.is_none());
        let text = if text_matters { &entry.excerpt } else { "" };
        let mut own: Vec<_> = [&page, direct]
            .into_iter()
            .dedup()
            .map(|page| content(&entry, page, text))
            .collect();
        let mut match_keys = own.clone();
        own.extend(has_own_guid.then(|| HashId::of(&[&feed.0.to_string(), &entry.guid])));
        let is_distinctive = !entry.title.is_empty() && entry.excerpt.len() >= DISTINCTIVE_EXCERPT;
        let mut shared =
            Vec::from_iter(is_own(direct, direct_pages.get(direct)).then(|| HashId::of(&[direct])));
        match_keys.extend(&shared);
        match_keys.extend(
            is_distinctive.then(|| HashId::of(&[&entry.title.to_lowercase(), &entry.excerpt])),
        );
        let terms = terms::of(&entry.title);
        shared.extend((terms.len() >= DISTINCTIVE_TERMS).then(|| HashId::of(&terms)));
        HashedEntry {
            entry: cleaned(entry),
            hashes: ItemHashes { feed, own, shared },
            match_keys,
        }
    };
    entries.into_iter().zip(&directs).map(hashed).collect()
}

fn content(entry: &FeedEntry, page: &str, excerpt: &str) -> HashId {
    let date = entry
        .published
        .map(|at| at.timestamp().to_string())
        .unwrap_or_default();
    HashId::of(&[page, &entry.title, &date, excerpt])
}

/// A link without the parts that do not change which page it is.
fn page(link: &Url) -> String {
    let is_tracking = |pair: &str| {
        pair.starts_with("utm_") || TRACKING.contains(&pair.split('=').next().unwrap_or(pair))
    };
    let pairs = link
        .query()
        .unwrap_or_default()
        .split('&')
        .filter(|pair| !pair.is_empty() && !is_tracking(pair));
    let mut page = format!(
        "{}{}",
        link.authority().trim_start_matches("www."),
        link.path().trim_end_matches('/')
    );
    page.extend(pairs.flat_map(|pair| ["?", pair]));
    page.extend(
        link.fragment()
            .into_iter()
            .flat_map(|fragment| ["#", fragment]),
    );
    page
}
