//! The merge stage: turns the feeds' items into stories. Copies of one item in several feeds, which have the same page
//! or the same title and text, become one story. In doubt two items stay apart, since showing a reader the same news
//! twice does less harm than hiding news.

mod boilerplate;
mod edits;
mod identity;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;

use crate::settings::exclude::Exclusions;
use crate::story::{Feed, FeedEntry, HashId, Story};

/// Two items whose dates are further apart than this are different news, even if they link to the same page.
pub const SAME_NEWS_WITHIN: TimeDelta = TimeDelta::days(7);

pub struct Merged {
    /// The newest first, and otherwise in the feeds' own order.
    pub stories: Vec<Story>,
    /// How many items `exclude` left out.
    pub excluded: usize,
}

pub fn stories(feeds: Vec<Feed>, exclude: &Exclusions) -> Merged {
    let mut excluded = 0;
    let mut stories: Vec<Story> = Vec::new();
    let mut story_by_key: HashMap<HashId, usize> = HashMap::new();
    for feed in feeds {
        // Two items of one feed are taken to be different news, so a story gets at most one item from each feed. This
        // set holds the indexes of the stories that already have one from this feed.
        let mut stories_of_feed = HashSet::new();
        for hashed in identity::hashed_entries(feed.id, feed.entries) {
            if exclude.matches(&hashed.entry) {
                excluded += 1;
                continue;
            }
            let original = hashed
                .match_keys
                .iter()
                .filter_map(|key| story_by_key.get(key).copied())
                .find(|index| {
                    !stories_of_feed.contains(index)
                        && are_close_in_time(&stories[*index], &hashed.entry)
                });
            let index = original.unwrap_or(stories.len());
            stories_of_feed.insert(index);
            for key in hashed.match_keys {
                story_by_key.entry(key).or_insert(index);
            }
            let story = Story {
                latest: hashed.entry.published,
                entry: hashed.entry,
                feed: feed.id,
                source: feed.name.clone(),
                hashes: vec![hashed.hashes],
                ..Story::default()
            };
            match original {
                Some(index) => add_copy(&mut stories[index], story),
                None => stories.push(story),
            }
        }
    }
    stories.sort_by_key(|story| Reverse(story.latest));
    Merged { stories, excluded }
}

/// An item with no date counts as close to any other.
fn are_close_in_time(story: &Story, entry: &FeedEntry) -> bool {
    match (story.latest, entry.published) {
        (Some(one), Some(other)) => (one - other).abs() <= SAME_NEWS_WITHIN,
        _ => true,
    }
}

/// Lists `copy` under `story`, which takes from it a fuller text, and a date or title that it lacks.
fn add_copy(story: &mut Story, copy: Story) {
    let entry = &mut story.entry;
    entry.published = entry.published.or(copy.entry.published);
    if copy.entry.text().len() > entry.text().len() {
        entry.excerpt.clone_from(&copy.entry.excerpt);
        entry.article.clone_from(&copy.entry.article);
    }
    if entry.title.is_empty() {
        entry.title.clone_from(&copy.entry.title);
    }
    story.absorb(copy);
}
