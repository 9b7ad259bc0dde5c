//! The group stage: joins stories that report one event in different words, by the words that they share and with no
//! model. `weighting` says how alike two stories are, and `grouper` forms groups from that.
//!
//! A wrong join buries a story under another and a missed one only repeats it, so the rules favour keeping stories
//! apart. A new story never joins a delivered one, since it would then not be shown at all: `proposals` leaves such
//! pairs to the model.
//! `docs/development/digest.md` has the measured figures.

mod grouper;
pub mod proposals;
mod weighting;

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use self::grouper::Grouper;
use self::weighting::Emphasis;
use crate::story::Story;

/// Only this many of the newest stories are compared.
const MOST_STORIES: usize = 5000;
/// A word that is in more stories than this is not used to find pairs.
const TOO_COMMON: usize = 150;

/// Reports of related but different events share names, or a turn of phrase, but seldom both. So stories are grouped
/// once with `BY_NAMES` and once with `BY_WORDS`, and are joined only if they are together both times.
///
/// `name` multiplies the weight of a name, and `lead` that of a word which is in the start of the text but not in the
/// title.
const BY_NAMES: Emphasis = Emphasis {
    name: 1.5,
    lead: 0.5,
};

const BY_WORDS: Emphasis = Emphasis {
    name: 1.0,
    lead: 0.75,
};

/// Takes and gives stories newest first. Each group becomes one story: the one with the longest text absorbs the rest.
pub fn by_event(stories: Vec<Story>) -> Vec<Story> {
    let groups = groups(&stories[..stories.len().min(MOST_STORIES)]);
    let mut stories: Vec<_> = stories.into_iter().map(Some).collect();
    for group in groups {
        let reports = group.iter().filter_map(|index| stories[*index].take());
        let fullest_first = reports.sorted_by_key(|story| Reverse(story.entry.text().len()));
        stories[group[0]] = fullest_first.reduce(|mut story, other| {
            story.absorb(other);
            story
        });
    }
    stories
        .into_iter()
        .flatten()
        .sorted_by_key(|story| Reverse(story.latest))
        .collect()
}

/// The ascending indexes of each set of stories that are together under both emphases, and come from several feeds.
fn groups(stories: &[Story]) -> Vec<Vec<usize>> {
    let wordings = weighting::of(stories);
    let by_names = Grouper::new(stories, &wordings, BY_NAMES).group_of_each();
    let by_words = Grouper::new(stories, &wordings, BY_WORDS).group_of_each();
    let mut groups: HashMap<(usize, usize), Vec<usize>> = HashMap::new();
    for index in 0..stories.len() {
        if let (Some(one), Some(other)) = (by_names[index], by_words[index]) {
            groups.entry((one, other)).or_default().push(index);
        }
    }
    let has_several_feeds =
        |group: &Vec<usize>| !group.iter().map(|index| stories[*index].feed).all_equal();
    groups.into_values().filter(has_several_feeds).collect()
}
