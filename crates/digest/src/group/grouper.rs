//! Clusters news reports into groups that are each about one event.
//!
//! The *likeness* of two reports is the cosine of their weighted words, from 0 to 1. Starting with the most alike pair,
//! two groups join if their average likeness is high enough. Then the reports that fit their group badly are dropped
//! from it. The thresholds were tuned on eight days of real headlines.
//!
//! A report is one `Story`, as it is before grouping. Its `Wording` is its words, and an `Emphasis` says how much names
//! and the start of its text count among them.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;
use itertools::Itertools;

use super::TOO_COMMON;
use super::weighting::{Emphasis, Weights, Wording};
use crate::story::Story;

const SAME_EVENT_WITHIN: TimeDelta = TimeDelta::hours(36);
/// Two reports are compared only if they share this many words.
const LEAST_SHARED: usize = 3;
/// Two groups are compared only if some pair between them has this likeness.
const LEAST_PAIR_LIKENESS: f64 = 0.2;
/// Two titles with no text are weaker evidence, so such a pair needs more.
const LEAST_TITLES_LIKENESS: f64 = 0.45;
/// The likeness at which two single reports join. Reports of a big event differ more, so two groups need a lower
/// average: `ALIKE / pairs.powf(EASING)`, where `pairs` counts the pairs between them, but at least `LEAST_AVERAGE`.
const ALIKE: f64 = 0.27;
const EASING: f64 = 0.33;
const LEAST_AVERAGE: f64 = 0.12;
/// Two groups also need this share of the average likeness within the looser of them.
const LEAST_CLOSENESS: f64 = 0.75;
/// To stay in its group, a report needs this share of the group's average likeness.
const LEAST_FIT: f64 = 0.55;
/// A report also needs this share of the group's average when likeness is measured with names left out.
const LEAST_FIT_BEYOND_NAMES: f64 = 0.4;

/// Groups the reports under one emphasis. A report is known by its index, which is the same in each of these lists.
pub struct Grouper<'a> {
    stories: &'a [Story],
    wordings: &'a [Wording],
    weights: Vec<Weights>,
}

#[derive(Default)]
struct ReportGroup {
    members: Vec<usize>,
    /// The sum of the likeness of every pair of members.
    likeness: f64,
}

impl ReportGroup {
    /// The average likeness of its pairs, and 0 for a report alone.
    fn tightness(&self) -> f64 {
        let pairs = self.members.len() * (self.members.len() - 1) / 2;
        self.likeness / pairs.max(1) as f64
    }
}

struct Grouping {
    /// A group that has joined another stays in this list, empty.
    groups: Vec<ReportGroup>,
    /// For each report, the index of its group.
    group_of: Vec<usize>,
}

impl<'a> Grouper<'a> {
    pub fn new(stories: &'a [Story], wordings: &'a [Wording], emphasis: Emphasis) -> Self {
        let weights = wordings
            .iter()
            .map(|wording| wording.weights(emphasis))
            .collect();
        Self {
            stories,
            wordings,
            weights,
        }
    }

    /// Gives the number of each report's group, or `None` for a report that was dropped from its group.
    pub fn group_of_each(&self) -> Vec<Option<usize>> {
        let pairs = self.likely_pairs();
        let Grouping { groups, group_of } = self.join_groups(&pairs);
        let nearest = self.nearest_of_each(&pairs);
        // A big story draws in reports of related events by the names that they share. Those fit it badly, or are more
        // like a report outside it.
        let mut placed = group_of.iter().copied().map(Some).collect_vec();
        for ReportGroup { members, .. } in groups.iter().filter(|group| group.members.len() > 2) {
            for &member in members {
                let is_nearer_to_outsider =
                    nearest[member].is_some_and(|other| group_of[other] != group_of[member]);
                if is_nearer_to_outsider {
                    placed[member] = None;
                }
            }
            for member in self.misfits(members, Weights::likeness, LEAST_FIT) {
                placed[member] = None;
            }
            for member in self.misfits(
                members,
                Weights::likeness_beyond_names,
                LEAST_FIT_BEYOND_NAMES,
            ) {
                placed[member] = None;
            }
        }
        placed
    }

    /// The pairs of reports that are alike enough to be worth comparing, the most alike first.
    fn likely_pairs(&self) -> Vec<(usize, usize)> {
        let mut reports_by_term: HashMap<usize, Vec<usize>> = HashMap::new();
        for (report, wording) in self.wordings.iter().enumerate() {
            for term in wording.ids() {
                reports_by_term.entry(term).or_default().push(report);
            }
        }
        let mut pairs = Vec::new();
        for (one, wording) in self.wordings.iter().enumerate() {
            // A later report is listed once for each term that it shares with this one.
            let sharing = wording
                .ids()
                .map(|term| &reports_by_term[&term])
                .filter(|reports| reports.len() <= TOO_COMMON)
                .flatten()
                .copied()
                .filter(|other| *other > one)
                .sorted_unstable();
            for (shared_terms, other) in sharing.dedup_with_count() {
                if shared_terms < LEAST_SHARED {
                    continue;
                }
                let likeness = self.likeness(one, other);
                if likeness >= self.least_pair_likeness(one, other) {
                    pairs.push((likeness, (one, other)));
                }
            }
        }
        pairs.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        pairs.into_iter().map(|(_, pair)| pair).collect()
    }

    fn least_pair_likeness(&self, one: usize, other: usize) -> f64 {
        let is_title_only = |report: usize| self.stories[report].entry.excerpt.is_empty();
        if is_title_only(one) && is_title_only(other) {
            LEAST_TITLES_LIKENESS
        } else {
            LEAST_PAIR_LIKENESS
        }
    }

    /// Starts with each report alone, and for each of `pairs` in turn tries to join the groups of its two reports.
    fn join_groups(&self, pairs: &[(usize, usize)]) -> Grouping {
        let count = self.stories.len();
        let mut groups = (0..count)
            .map(|report| ReportGroup {
                members: vec![report],
                likeness: 0.0,
            })
            .collect_vec();
        let mut group_of = (0..count).collect_vec();
        let mut compared = HashSet::new();
        for &(one_report, other_report) in pairs {
            let one = group_of[one_report];
            let other = group_of[other_report];
            // One feed's items share its stock phrases, so a pair from one feed is no reason to join two groups.
            let is_same_feed = self.stories[one_report].feed == self.stories[other_report].feed;
            if is_same_feed || one == other {
                continue;
            }
            // Two groups need not be compared again until one of them has grown.
            let comparison = [
                one,
                groups[one].members.len(),
                other,
                groups[other].members.len(),
            ];
            if !compared.insert(comparison) {
                continue;
            }
            let Some(between) = self.likeness_as_one_event(&groups[one], &groups[other]) else {
                continue;
            };
            let moved = std::mem::take(&mut groups[other]);
            for &member in &moved.members {
                group_of[member] = one;
            }
            groups[one].members.extend(moved.members);
            groups[one].likeness += moved.likeness + between;
        }
        Grouping { groups, group_of }
    }

    /// The summed likeness of the pairs between two groups, if it is enough to join them.
    fn likeness_as_one_event(&self, one: &ReportGroup, other: &ReportGroup) -> Option<f64> {
        let pairs = || {
            one.members
                .iter()
                .copied()
                .cartesian_product(other.members.iter().copied())
        };
        if pairs().any(|(one, other)| self.cannot_be_one_event(one, other)) {
            return None;
        }
        let pair_count = (one.members.len() * other.members.len()) as f64;
        let for_size = ALIKE / pair_count.powf(EASING);
        let for_tightness = LEAST_CLOSENESS * one.tightness().min(other.tightness());
        let least_average = LEAST_AVERAGE.max(for_size).max(for_tightness);
        let sum: f64 = pairs().map(|(one, other)| self.likeness(one, other)).sum();
        if sum / pair_count >= least_average {
            Some(sum)
        } else {
            None
        }
    }

    /// For each report, the most alike one that could be of the same event.
    fn nearest_of_each(&self, pairs: &[(usize, usize)]) -> Vec<Option<usize>> {
        let mut nearest = vec![None; self.stories.len()];
        for &(one, other) in pairs {
            if !self.cannot_be_one_event(one, other) {
                nearest[one].get_or_insert(other);
                nearest[other].get_or_insert(one);
            }
        }
        nearest
    }

    /// The members whose `likeness` to the rest of their group is under a `share` of the group's average.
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
            .map(|(member, _)| *member)
            .collect()
    }

    /// Whether two reports are too far apart in time, have different histories, or each have a number in the title that
    /// the other lacks.
    fn cannot_be_one_event(&self, one: usize, other: usize) -> bool {
        let are_far_apart = match (self.stories[one].latest, self.stories[other].latest) {
            (Some(one), Some(other)) => (one - other).abs() > SAME_EVENT_WITHIN,
            _ => false,
        };
        let have_other_histories = self.stories[one].history != self.stories[other].history;
        are_far_apart
            || have_other_histories
            || self.wordings[one].has_other_numbers(&self.wordings[other])
    }

    fn likeness(&self, one: usize, other: usize) -> f64 {
        self.weights[one].likeness(&self.weights[other])
    }
}
