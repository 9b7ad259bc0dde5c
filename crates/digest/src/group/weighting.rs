//! Weighs the words of each story against those of the others, so that two can be compared.

use std::collections::HashMap;

use itertools::Itertools;

use guard_base::text::cut;

use crate::story::{Story, terms};

const LEAD_LENGTH: usize = 200;
/// A title such as `Version 1.0` names no event.
const LEAST_TITLE_WORDS: usize = 2;
/// Stands in for the rest of the news, so that among a few items a shared word still counts as rare.
const BACKGROUND: f64 = 1000.0;
/// Added to every word's uses, so that a big story's words do not lose much by being in all its reports.
const ASSUMED_USES: f64 = 4.0;
/// In any language with spaces, short words are mostly grammar.
const LONGEST_SHORT_WORD: usize = 3;
const SHORT_WEIGHT: f64 = 0.6;
/// Two words are a fixed phrase, such as a full name, when this share of the stories with either has them in a row.
const PHRASE_SHARE: f64 = 0.7;
/// Squared, it is about a half, so that the two count as one.
const PHRASE_WEIGHT: f64 = 0.7;

/// The weights of a name beside another word, and of a word of the text beside one of the title.
#[derive(Clone, Copy)]
pub struct Emphasis {
    pub name: f64,
    pub lead: f64,
}

#[derive(Clone, Copy)]
struct Term {
    id: usize,
    weight: f64,
    is_name: bool,
    is_in_title: bool,
}

pub struct Wording {
    /// Each once, by id.
    terms: Vec<Term>,
    /// The ids of the title's.
    numbers: Vec<usize>,
}

/// By id, and of length 1.
pub struct Weights(Vec<Term>);

/// What all the stories show of one term.
#[derive(Default)]
struct Usage {
    stories: usize,
    /// Uses with a capital inside a text, less those with none. Titles show no names, since many capitalise every word.
    capitals: isize,
    is_number: bool,
    is_short: bool,
    is_in_phrase: bool,
}

#[derive(Default)]
struct Vocabulary {
    ids: HashMap<String, usize>,
    usages: Vec<Usage>,
    /// How many stories have these two in a row.
    neighbours: HashMap<(usize, usize), usize>,
}

pub fn of(stories: &[Story]) -> Vec<Wording> {
    let mut vocabulary = Vocabulary::default();
    let mut wordings = stories
        .iter()
        .map(|story| vocabulary.wording(story))
        .collect_vec();
    let Vocabulary {
        mut usages,
        neighbours,
        ..
    } = vocabulary;
    for ((one, next), count) in neighbours {
        if count > 1
            && count as f64 >= PHRASE_SHARE * usages[one].stories.max(usages[next].stories) as f64
        {
            (usages[one].is_in_phrase, usages[next].is_in_phrase) = (true, true);
        }
    }
    for term in wordings.iter_mut().flat_map(|wording| &mut wording.terms) {
        let usage = &usages[term.id];
        term.is_name = usage.capitals > 0;
        term.weight = ((stories.len() as f64 + BACKGROUND) / (usage.stories as f64 + ASSUMED_USES))
            .ln()
            * if usage.is_short && !term.is_name {
                SHORT_WEIGHT
            } else {
                1.0
            }
            * if usage.is_in_phrase {
                PHRASE_WEIGHT
            } else {
                1.0
            };
    }
    wordings
}

/// Japanese writes foreign names in it. As pairs of characters, one long name would outweigh the rest of a title.
fn is_katakana(c: char) -> bool {
    matches!(c, 'ァ'..='ヺ' | 'ー')
}

impl Vocabulary {
    /// Its terms are not weighed yet.
    fn wording(&mut self, story: &Story) -> Wording {
        let title = self.read(&story.entry.title, false);
        let (numbers, words): (Vec<_>, Vec<_>) = title
            .iter()
            .flatten()
            .copied()
            .unique()
            .partition(|id| self.usages[*id].is_number);
        if words.len() < LEAST_TITLE_WORDS {
            return Wording {
                terms: Vec::new(),
                numbers,
            };
        }
        let lead = self.read(&cut(&story.entry.excerpt, LEAD_LENGTH), true);
        let neighbours = title
            .windows(2)
            .chain(lead.windows(2))
            .filter_map(|pair| pair[0].zip(pair[1]));
        neighbours
            .sorted_unstable()
            .dedup()
            .for_each(|pair| *self.neighbours.entry(pair).or_default() += 1);
        let term = |id: usize| {
            self.usages[id].stories += 1;
            Term {
                id,
                weight: 0.0,
                is_name: false,
                is_in_title: title.contains(&Some(id)),
            }
        };
        Wording {
            terms: title
                .iter()
                .chain(&lead)
                .flatten()
                .copied()
                .sorted_unstable()
                .dedup()
                .map(term)
                .collect(),
            numbers,
        }
    }

    /// The ids of its terms in order, with `None` for a common word.
    fn read(&mut self, text: &str, shows_names: bool) -> Vec<Option<usize>> {
        let mut ids = Vec::new();
        for (at, word) in text.split_whitespace().enumerate() {
            let capitals = match word.chars().find(|c| c.is_alphabetic()) {
                Some(first) if first.is_lowercase() => -1,
                Some(first) if first.is_uppercase() && shows_names && at > 0 => 1,
                _ => 0,
            };
            for (is_name, run) in &word.chars().chunk_by(|c| is_katakana(*c)) {
                let run = String::from_iter(run);
                let (terms, capitals) = if is_name {
                    (vec![Some(run)], 1)
                } else {
                    (terms::in_order(&run), capitals)
                };
                ids.extend(
                    terms
                        .into_iter()
                        .map(|term| Some(self.note(term?, capitals))),
                );
            }
        }
        ids
    }

    fn note(&mut self, term: String, capitals: isize) -> usize {
        let id = *self.ids.entry(term).or_insert_with_key(|term| {
            let is_short =
                term.chars().count() <= LONGEST_SHORT_WORD && term.chars().all(char::is_lowercase);
            self.usages.push(Usage {
                is_number: terms::is_number(term),
                is_short,
                ..Usage::default()
            });
            self.usages.len() - 1
        });
        self.usages[id].capitals += capitals;
        id
    }
}

impl Wording {
    pub fn ids(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().map(|term| term.id)
    }

    pub fn weights(&self, emphasis: Emphasis) -> Weights {
        let mut terms = self.terms.clone();
        for term in &mut terms {
            term.weight *= if term.is_name { emphasis.name } else { 1.0 };
            term.weight *= if term.is_in_title { 1.0 } else { emphasis.lead };
        }
        let length = terms
            .iter()
            .map(|term| term.weight * term.weight)
            .sum::<f64>()
            .sqrt();
        terms.iter_mut().for_each(|term| term.weight /= length);
        Weights(terms)
    }

    /// Such as two versions, or two flaws' ids.
    pub fn has_other_numbers(&self, other: &Self) -> bool {
        let has_more = |one: &Self, other: &Self| {
            one.numbers
                .iter()
                .any(|number| !other.numbers.contains(number))
        };
        has_more(self, other) && has_more(other, self)
    }
}

impl Weights {
    /// The cosine.
    pub fn likeness(&self, other: &Self) -> f64 {
        other.product(self.0.iter())
    }

    pub fn likeness_beyond_names(&self, other: &Self) -> f64 {
        other.product(self.0.iter().filter(|term| !term.is_name))
    }

    /// `terms` are in the order of their ids.
    fn product<'a>(&self, terms: impl Iterator<Item = &'a Term>) -> f64 {
        let mut own = self.0.iter().peekable();
        let product = |term: &Term| {
            while own.next_if(|it| it.id < term.id).is_some() {}
            own.next_if(|it| it.id == term.id)
                .map(|it| it.weight * term.weight)
        };
        terms.filter_map(product).sum()
    }
}
