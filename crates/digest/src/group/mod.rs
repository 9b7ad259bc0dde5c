//! Groups reports of one event by the words that they share, with no model.

pub mod merge;
mod weighting;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;
use itertools::Itertools;

use self::weighting::{Emphasis, Weights, Wording};
use crate::story::Story;

/// Only the newest are compared.
const MOST_STORIES: usize = 5000;
const SAME_EVENT_WITHIN: TimeDelta = TimeDelta::hours(36);
/// Neighbouring events share names, or a turn of phrase, but seldom both. So stories are grouped once by each.
const BY_NAMES: Emphasis = Emphasis {
    name: 1.5,
    lead: 0.5,
};
const BY_WORDS: Emphasis = Emphasis {
    name: 1.0,
    lead: 0.75,
};
/// A word in more stories than this finds no pair.
const TOO_COMMON: usize = 150;
const LEAST_SHARED: usize = 3;
// Cosines and shares, tuned on eight days of real headlines.
const CLOSEST_PAIR: f64 = 0.2;
/// Two titles with no text show less, so they need more.
const CLOSEST_TITLES: f64 = 0.45;
/// For two reports alone. A big event has many angles, so the average that is needed falls as groups grow.
const ALIKE: f64 = 0.27;
const EASING: f64 = 0.33;
const LEAST_AVERAGE: f64 = 0.12;
/// Of the likeness within the looser of two groups, the share that they need with each other.
const LEAST_CLOSENESS: f64 = 0.75;
/// A report that joins a delivered story is not shown at all, so a mistake there costs more.
const REPEAT_AVERAGE: f64 = 0.45;
/// Of the likeness within its group, the share that a report needs to stay in it: in all, and with names left out.
const LEAST_FIT: f64 = 0.55;
const LEAST_FIT_BEYOND_NAMES: f64 = 0.4;

/// The stories under one emphasis. Each list has their order.
struct Grouper<'a> {
    stories: &'a [Story],
    wordings: &'a [Wording],
    known: &'a [bool],
    weights: Vec<Weights>,
}

#[derive(Default)]
struct ReportGroup {
    members: Vec<usize>,
    /// The sum over its pairs.
    likeness: f64,
}

impl ReportGroup {
    /// The average likeness of its pairs, and 0 for a report alone.
    fn tightness(&self) -> f64 {
        let pairs = self.members.len() * (self.members.len() - 1) / 2;
        self.likeness / pairs.max(1) as f64
    }
}

/// Takes and gives the newest first. Each group is led by its fullest report.
pub fn by_event(stories: Vec<Story>, is_known: impl Fn(&Story) -> bool) -> Vec<Story> {
    let newest = &stories[..stories.len().min(MOST_STORIES)];
    let groups = groups(newest, &newest.iter().map(is_known).collect_vec());
    let mut stories: Vec<_> = stories.into_iter().map(Some).collect();
    for group in groups {
        let reports = group.iter().filter_map(|index| stories[*index].take());
        let best_first = reports.sorted_by_key(|story| Reverse(story.entry.text().len()));
        stories[group[0]] = best_first.reduce(|mut story, other| {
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

/// Reports that are together under both emphases, in their order.
fn groups(stories: &[Story], known: &[bool]) -> Vec<Vec<usize>> {
    let wordings = &weighting::of(stories);
    let [by_names, by_words] = [BY_NAMES, BY_WORDS].map(|emphasis| {
        let weights = wordings
            .iter()
            .map(|wording| wording.weights(emphasis))
            .collect();
        Grouper {
            stories,
            wordings,
            known,
            weights,
        }
        .group_of_each()
    });
    let placed =
        (0..stories.len()).filter_map(|index| Some((by_names[index].zip(by_words[index])?, index)));
    let has_several_feeds =
        |group: &Vec<usize>| !group.iter().map(|index| stories[*index].feed).all_equal();
    placed
        .into_group_map()
        .into_values()
        .filter(has_several_feeds)
        .collect()
}

impl Grouper<'_> {
    /// `None` for a report that was dropped from its group.
    fn group_of_each(&self) -> Vec<Option<usize>> {
        let count = self.stories.len();
        let mut groups = (0..count)
            .map(|index| ReportGroup {
                members: vec![index],
                likeness: 0.0,
            })
            .collect_vec();
        let mut group_of = (0..count).collect_vec();
        let (mut compared, mut nearest) = (HashSet::new(), vec![None; count]);
        for (one, other) in self.likely_pairs() {
            if self.known[one] == self.known[other] && !self.are_apart((one, other)) {
                nearest[one].get_or_insert(other);
                nearest[other].get_or_insert(one);
            }
            // One feed's items share its phrases, so only reports of different feeds join groups.
            let may_join = self.stories[one].feed != self.stories[other].feed
                && group_of[one] != group_of[other];
            let (one, other) = (group_of[one], group_of[other]);
            if may_join
                && compared.insert([
                    one,
                    groups[one].members.len(),
                    other,
                    groups[other].members.len(),
                ])
                && let Some(between) = self.likeness_as_one_event(&groups[one], &groups[other])
            {
                let moved = std::mem::take(&mut groups[other]);
                moved
                    .members
                    .iter()
                    .for_each(|index| group_of[*index] = one);
                groups[one].members.extend(moved.members);
                groups[one].likeness += moved.likeness + between;
            }
        }
        // A big story draws in its neighbours by the names that they share. These fit it badly, or are more like
        // another item.
        let mut placed = group_of.iter().copied().map(Some).collect_vec();
        let leans_out = |index: &usize| {
            nearest[*index].is_some_and(|other| group_of[other] != group_of[*index])
        };
        for ReportGroup { members, .. } in groups.iter().filter(|group| group.members.len() > 2) {
            let strays = (members.iter().copied().filter(leans_out))
                .chain(self.misfits(members, Weights::likeness, LEAST_FIT))
                .chain(self.misfits(
                    members,
                    Weights::likeness_beyond_names,
                    LEAST_FIT_BEYOND_NAMES,
                ));
            strays.for_each(|index| placed[index] = None);
        }
        placed
    }

    /// Those whose likeness to the rest is under a `share` of the average.
    fn misfits(
        &self,
        members: &[usize],
        likeness: fn(&Weights, &Weights) -> f64,
        share: f64,
    ) -> Vec<usize> {
        let fit = |one: &usize| {
            let others = members.iter().filter(|other| *other != one);
            others
                .map(|other| likeness(&self.weights[*one], &self.weights[*other]))
                .sum::<f64>()
        };
        let fits = members.iter().map(fit).collect_vec();
        let least = share * fits.iter().sum::<f64>() / members.len() as f64;
        members
            .iter()
            .zip(fits)
            .filter(|(_, fit)| *fit < least)
            .map(|(index, _)| *index)
            .collect()
    }

    /// The most alike first.
    fn likely_pairs(&self) -> Vec<(usize, usize)> {
        let users = self
            .wordings
            .iter()
            .zip(0..)
            .flat_map(|(it, at)| it.ids().map(move |term| (term, at)));
        let users: HashMap<usize, Vec<usize>> = users.into_group_map();
        let is_bare = |index: usize| self.stories[index].entry.excerpt.is_empty();
        let least = |(one, other)| {
            if is_bare(one) && is_bare(other) {
                CLOSEST_TITLES
            } else {
                CLOSEST_PAIR
            }
        };
        let mut pairs = Vec::new();
        for (one, wording) in self.wordings.iter().enumerate() {
            let others = wording
                .ids()
                .map(|term| &users[&term])
                .filter(|users| users.len() <= TOO_COMMON)
                .flatten();
            let others = others
                .copied()
                .filter(|other| *other > one)
                .sorted_unstable();
            let sharing = others
                .dedup_with_count()
                .filter(|(shared, _)| *shared >= LEAST_SHARED);
            let alike = sharing.map(|(_, other)| (self.likeness((one, other)), (one, other)));
            pairs.extend(alike.filter(|(likeness, pair)| *likeness >= least(*pair)));
        }
        pairs.sort_by(|one, other| other.0.total_cmp(&one.0));
        pairs.into_iter().map(|(_, pair)| pair).collect()
    }

    /// The sum over the pairs between two groups, if it is enough to join them.
    fn likeness_as_one_event(&self, one: &ReportGroup, other: &ReportGroup) -> Option<f64> {
        let pairs = || {
            one.members
                .iter()
                .copied()
                .cartesian_product(other.members.iter().copied())
        };
        if pairs().any(|pair| self.are_apart(pair)) {
            return None;
        }
        let count = (one.members.len() * other.members.len()) as f64;
        let is_repeat = pairs().any(|(one, other)| self.known[one] != self.known[other]);
        let least = (if is_repeat {
            REPEAT_AVERAGE
        } else {
            LEAST_AVERAGE
        })
        .max(ALIKE / count.powf(EASING))
        .max(LEAST_CLOSENESS * one.tightness().min(other.tightness()));
        Some(pairs().map(|pair| self.likeness(pair)).sum()).filter(|sum| sum / count >= least)
    }

    fn are_apart(&self, (one, other): (usize, usize)) -> bool {
        let gap = self.stories[one]
            .latest
            .zip(self.stories[other].latest)
            .map(|(one, other)| (one - other).abs());
        gap.is_some_and(|gap| gap > SAME_EVENT_WITHIN)
            || self.wordings[one].has_other_numbers(&self.wordings[other])
    }

    fn likeness(&self, (one, other): (usize, usize)) -> f64 {
        self.weights[one].likeness(&self.weights[other])
    }
}
