//! Turns each story into a vector of weighted *terms* (stemmed words), so that two can be compared by their cosine.
//!
//! The terms come from the title and the *lead*, which is the start of the excerpt. A term weighs more the fewer
//! stories have it (its inverse document frequency), and less if it is short or part of a fixed phrase.

use std::collections::HashMap;

use itertools::Itertools;

use guard_base::text::cut;

use crate::story::{Story, terms};

const LEAD_LENGTH: usize = 200;
/// A story with fewer words in its title, such as `Version 1.0`, names no event and is never grouped.
const LEAST_TITLE_WORDS: usize = 2;
/// This many stories are imagined beside the real ones, so that among a few items a shared word still counts as rare.
const BACKGROUND: f64 = 1000.0;
/// This is added to every word's uses, so that a big story's words do not lose much by being in all its reports.
const ASSUMED_USES: f64 = 4.0;
/// In any language with spaces, short words are mostly grammar.
const LONGEST_SHORT_WORD: usize = 3;
/// The factor on the weight of a short word that is not a name.
const SHORT_WEIGHT: f64 = 0.6;
/// Two words are a fixed phrase, such as a full name, when this share of the stories with the commoner of them has the
/// two in a row.
const PHRASE_SHARE: f64 = 0.7;
/// The square of this is about a half, so that the two words of a phrase count as one in a cosine.
const PHRASE_WEIGHT: f64 = 0.7;

/// Factors on a term's weight, which choose what makes two stories alike.
#[derive(Clone, Copy)]
pub struct Emphasis {
    /// For a term that is a name.
    pub name: f64,
    /// For a term that is in the lead but not in the title.
    pub lead: f64,
}

#[derive(Clone, Copy)]
struct Term {
    id: usize,
    weight: f64,
    is_name: bool,
    is_in_title: bool,
}

/// The terms of one story, before an `Emphasis` is applied.
pub struct Wording {
    /// Each distinct term, sorted by id.
    terms: Vec<Term>,
    /// The ids of the numbers in the title.
    numbers: Vec<usize>,
}

/// One story's terms under an `Emphasis`, sorted by id and scaled to a vector of length 1.
pub struct Weights(Vec<Term>);

/// What all the stories show of one term.
#[derive(Default)]
struct Usage {
    /// How many stories have the term.
    stories: usize,
    /// The uses with a capital inside a lead, less those in lower case. Above 0, the term is a name. Capitals in titles
    /// do not count, since many titles capitalise every word.
    capitals: isize,
    is_number: bool,
    is_short: bool,
    is_in_phrase: bool,
}

/// All the terms of all the stories. A term's id is its index in `usages`.
#[derive(Default)]
struct Vocabulary {
    ids: HashMap<String, usize>,
    usages: Vec<Usage>,
    /// For two terms' ids, how many stories have them in a row.
    neighbours: HashMap<(usize, usize), usize>,
}

/// Gives each story's wording, in their order.
pub fn of<'a>(stories: impl IntoIterator<Item = &'a Story>) -> Vec<Wording> {
    let mut vocabulary = Vocabulary::default();
    let mut wordings = stories
        .into_iter()
        .map(|story| vocabulary.wording(story))
        .collect_vec();
    vocabulary.mark_phrases();
    let story_count = wordings.len() as f64;
    for term in wordings.iter_mut().flat_map(|wording| &mut wording.terms) {
        let usage = &vocabulary.usages[term.id];
        term.is_name = usage.capitals > 0;
        let rarity = (story_count + BACKGROUND) / (usage.stories as f64 + ASSUMED_USES);
        term.weight = rarity.ln();
        if usage.is_short && !term.is_name {
            term.weight *= SHORT_WEIGHT;
        }
        if usage.is_in_phrase {
            term.weight *= PHRASE_WEIGHT;
        }
    }
    wordings
}

/// Japanese writes foreign names in katakana, so a run of it is one term. Other Japanese text is split into pairs of
/// characters, and split like that, one long name would outweigh the rest of a title.
fn is_katakana(c: char) -> bool {
    matches!(c, 'ァ'..='ヺ' | 'ー')
}

impl Vocabulary {
    /// Adds the story's terms to the vocabulary, and gives them with no weights yet.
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
            .filter_map(|pair| Some((pair[0]?, pair[1]?)));
        for pair in neighbours.sorted_unstable().dedup() {
            *self.neighbours.entry(pair).or_default() += 1;
        }
        let ids = title.iter().chain(&lead).flatten().copied();
        let mut terms = Vec::new();
        for id in ids.sorted_unstable().dedup() {
            self.usages[id].stories += 1;
            terms.push(Term {
                id,
                weight: 0.0,
                is_name: false,
                is_in_title: title.contains(&Some(id)),
            });
        }
        Wording { terms, numbers }
    }

    fn mark_phrases(&mut self) {
        for (&(one, next), &count) in &self.neighbours {
            let most_uses = self.usages[one].stories.max(self.usages[next].stories);
            let is_phrase = count > 1 && count as f64 >= PHRASE_SHARE * most_uses as f64;
            if is_phrase {
                self.usages[one].is_in_phrase = true;
                self.usages[next].is_in_phrase = true;
            }
        }
    }

    /// Gives the ids of the text's terms in order, with `None` for a common word. `shows_names` says whether a capital
    /// in this text marks a name.
    fn read(&mut self, text: &str, shows_names: bool) -> Vec<Option<usize>> {
        let mut ids = Vec::new();
        for (at, word) in text.split_whitespace().enumerate() {
            // This is the word's vote on whether its term is a name. A capital on the text's first word shows nothing.
            let capitals = match word.chars().find(|c| c.is_alphabetic()) {
                Some(first) if first.is_lowercase() => -1,
                Some(first) if first.is_uppercase() && shows_names && at > 0 => 1,
                _ => 0,
            };
            for (is_name, run) in &word.chars().chunk_by(|c| is_katakana(*c)) {
                let run = String::from_iter(run);
                if is_name {
                    ids.push(Some(self.add_use(run, 1)));
                    continue;
                }
                for term in terms::in_order(&run) {
                    ids.push(term.map(|term| self.add_use(term, capitals)));
                }
            }
        }
        ids
    }

    /// Gives the term's id, and adds to its count of capitals.
    fn add_use(&mut self, term: String, capitals: isize) -> usize {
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
            if term.is_name {
                term.weight *= emphasis.name;
            }
            if !term.is_in_title {
                term.weight *= emphasis.lead;
            }
        }
        let length = terms
            .iter()
            .map(|term| term.weight * term.weight)
            .sum::<f64>()
            .sqrt();
        for term in &mut terms {
            term.weight /= length;
        }
        Weights(terms)
    }

    /// Whether each title has a number that the other lacks, such as two versions or two flaws' ids.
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
    /// The cosine of the two vectors, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        other.product(self.0.iter())
    }

    /// The part of the cosine that does not come from names.
    pub fn likeness_beyond_names(&self, other: &Self) -> f64 {
        other.product(self.0.iter().filter(|term| !term.is_name))
    }

    /// The dot product with `terms`, which have to be sorted by id.
    fn product<'a>(&self, terms: impl Iterator<Item = &'a Term>) -> f64 {
        let mut own = self.0.iter().peekable();
        let product = |term: &Term| {
            while own.next_if(|candidate| candidate.id < term.id).is_some() {}
            own.next_if(|candidate| candidate.id == term.id)
                .map(|candidate| candidate.weight * term.weight)
        };
        terms.filter_map(product).sum()
    }
}
