//! Proposes, for each new story, the delivered stories that it may repeat. Shared words cannot tell a repeat from a
//! follow-up, so a proposal drops nothing: it only puts the pair before the model. A missed pair costs a repeat and a
//! needless one a few tokens, so the bar is low.

use std::collections::HashMap;

use itertools::Itertools;

use guard_base::text::cut;

use super::{BY_WORDS, MOST_STORIES, TOO_COMMON, weighting};
use crate::story::{Proposal, Story};

const LEAST_LIKENESS: f64 = 0.1;
/// The most proposals for one story.
const MOST_PROPOSALS: usize = 2;
/// How many characters of an earlier story's title, and of its text, the model is shown at most.
const SHOWN_LENGTH: usize = 160;

/// Sets the `proposals` of the `new` stories, from the `delivered` ones. Both are indexes into `stories`, newest first.
pub fn add(stories: &mut [Story], new: &[usize], delivered: &[usize]) {
    if new.is_empty() || delivered.is_empty() {
        return;
    }
    let new = &new[..new.len().min(MOST_STORIES)];
    let delivered = &delivered[..delivered.len().min(MOST_STORIES)];
    let wordings = weighting::of(delivered.iter().chain(new).map(|index| &stories[*index]));
    let (of_delivered, of_new) = wordings.split_at(delivered.len());
    let weights = of_delivered
        .iter()
        .map(|wording| wording.weights(BY_WORDS))
        .collect_vec();
    // Here a delivered story is known by its position in `delivered`.
    let mut positions_by_term: HashMap<usize, Vec<usize>> = HashMap::new();
    for (position, wording) in of_delivered.iter().enumerate() {
        for term in wording.ids() {
            positions_by_term.entry(term).or_default().push(position);
        }
    }
    positions_by_term.retain(|_, positions| positions.len() <= TOO_COMMON);

    for (index, wording) in new.iter().zip(of_new) {
        let own_weights = wording.weights(BY_WORDS);
        let sharing = wording
            .ids()
            .filter_map(|term| positions_by_term.get(&term))
            .flatten()
            .sorted_unstable();
        let mut alike = Vec::new();
        for position in sharing.dedup() {
            let likeness = own_weights.likeness(&weights[*position]);
            if likeness >= LEAST_LIKENESS {
                alike.push((likeness, delivered[*position]));
            }
        }
        alike.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        alike.truncate(MOST_PROPOSALS);
        stories[*index].proposals = alike
            .iter()
            .map(|(_, earlier)| proposal(stories, *earlier))
            .collect();
    }
}

fn proposal(stories: &[Story], index: usize) -> Proposal {
    let story = &stories[index];
    Proposal {
        index,
        id: story.id(),
        title: cut(&story.headline(), SHOWN_LENGTH),
        text: cut(&story.entry.excerpt, SHOWN_LENGTH),
    }
}
