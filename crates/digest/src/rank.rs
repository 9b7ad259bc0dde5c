//! The rank stage: says what a story is worth without a model, from how many feeds carry it, whether it matches the
//! reader's `interests`, and its age. Later stages sort by `Story::weight`, which adds the model's score to this rank.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use crate::story::{HashId, Story, terms};

/// What a story gains for each doubling of the feeds that carry it.
const SOURCES: f64 = 2.0;
/// What a story gains if one of its titles matches an interest, and what it gains if only its excerpt does.
const INTEREST_IN_TITLE: f64 = 3.0;
const INTEREST_IN_TEXT: f64 = 1.5;
/// A feed's nth best story loses this times ln(n) when stories compete for room under `max_items`.
const CROWDING: f64 = 0.25;

/// Sets the `rank` of every story.
pub fn all(stories: &mut [Story], interests: &[String], now: DateTime<Utc>) {
    let interests: Vec<_> = interests
        .iter()
        .map(|interest| terms::of(interest))
        .collect();
    for story in stories {
        let sources = story.hashes.iter().map(|item| item.feed).unique().count() as f64;
        let days_old = match story.latest {
            Some(at) => (now - at).num_hours().max(0) as f64 / 24.0,
            // A story with no date counts as a day old.
            None => 1.0,
        };
        // The last term is for freshness: 1 for a story from this hour, a half after a day, and so on.
        story.rank =
            SOURCES * sources.log2() + interest_bonus(story, &interests) + 1.0 / (1.0 + days_old);
    }
}

fn interest_bonus(story: &Story, interests: &[Vec<String>]) -> f64 {
    if interests.is_empty() {
        return 0.0;
    }
    let matches = |text: &str| mentions_any(text, interests);
    let is_in_a_title = matches(&story.entry.title)
        || story
            .duplicates
            .iter()
            .any(|duplicate| matches(&duplicate.title));
    if is_in_a_title {
        INTEREST_IN_TITLE
    } else if matches(&story.entry.excerpt) {
        INTEREST_IN_TEXT
    } else {
        0.0
    }
}

/// Over half of an interest's words have to be in the text, so that "machine learning" does not match any machine.
fn mentions_any(text: &str, interests: &[Vec<String>]) -> bool {
    let text_terms = terms::of(text);
    interests.iter().any(|words| {
        let found = words
            .iter()
            .filter(|word| text_terms.contains(word))
            .count();
        found * 2 > words.len()
    })
}

/// Sorts `indexes`, which point into `stories`, by falling weight.
pub fn best_first(stories: &[Story], indexes: &[usize]) -> Vec<usize> {
    indexes
        .iter()
        .copied()
        .sorted_by(|one, other| stories[*other].weight().total_cmp(&stories[*one].weight()))
        .collect()
}

/// Sorts like `best_first`, but each further story of a feed loses a little more weight (see `CROWDING`). Stories of
/// nearly equal weight then alternate between feeds, so that a busy feed cannot crowd out the rest.
pub fn in_turns(stories: &[Story], indexes: &[usize]) -> Vec<usize> {
    let mut turns_by_feed: HashMap<HashId, f64> = HashMap::new();
    let mut weighted = Vec::new();
    for index in best_first(stories, indexes) {
        let turn = turns_by_feed.entry(stories[index].feed).or_default();
        *turn += 1.0;
        weighted.push((stories[index].weight() - CROWDING * turn.ln(), index));
    }
    weighted.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    weighted.into_iter().map(|(_, index)| index).collect()
}
