//! What a story is worth without a model: how many sources carry it, the reader's words, and its age.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use crate::story::{HashId, Story, terms};

/// For each doubling of the sources.
const SOURCES: f64 = 2.0;
const INTEREST_IN_TITLE: f64 = 3.0;
const INTEREST_IN_TEXT: f64 = 1.5;
/// What a feed's later stories give up under `max_items`.
const CROWDING: f64 = 0.25;

pub fn all(stories: &mut [Story], interests: &[String], now: DateTime<Utc>) {
    let interests: Vec<_> = interests
        .iter()
        .map(|interest| terms::of(interest))
        .collect();
    // Most words of an interest have to be there, so that "machine learning" is not any machine.
    let is_in = |text: &str| {
        let text = if interests.is_empty() {
            Vec::new()
        } else {
            terms::of(text)
        };
        interests
            .iter()
            .any(|words| words.iter().filter(|word| text.contains(word)).count() * 2 > words.len())
    };
    for story in stories {
        let sources = story.hashes.iter().map(|item| item.feed).unique().count() as f64;
        let mut titles = [&story.entry.title]
            .into_iter()
            .chain(story.duplicates.iter().map(|it| &it.title));
        let interest = match titles.any(|title| is_in(title)) {
            true => INTEREST_IN_TITLE,
            false if is_in(&story.entry.excerpt) => INTEREST_IN_TEXT,
            false => 0.0,
        };
        let days = story
            .latest
            .map_or(1.0, |at| (now - at).num_hours().max(0) as f64 / 24.0);
        story.rank = SOURCES * sources.log2() + interest + 1.0 / (1.0 + days);
    }
}

pub fn best_first(stories: &[Story], indexes: &[usize]) -> Vec<usize> {
    indexes
        .iter()
        .copied()
        .sorted_by(|one, other| stories[*other].weight().total_cmp(&stories[*one].weight()))
        .collect()
}

/// Best first, but among equals the feeds take turns, so that a busy one cannot crowd out the rest.
pub fn in_turns(stories: &[Story], indexes: &[usize]) -> Vec<usize> {
    let mut turns: HashMap<HashId, f64> = HashMap::new();
    let worth = best_first(stories, indexes).into_iter().map(|index| {
        let turn = turns.entry(stories[index].feed).or_default();
        *turn += 1.0;
        (stories[index].weight() - CROWDING * turn.ln(), index)
    });
    worth
        .sorted_by(|one, other| other.0.total_cmp(&one.0))
        .map(|(_, index)| index)
        .collect()
}
