//! Splits a text into *terms*: its words in lower case and cut to a rough stem, without common English ones. Stories
//! are compared with each other, and with the reader's interests, by their terms.

use std::{collections::HashSet, sync::LazyLock};

use itertools::Itertools;

static COMMON: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about after again against all also amid an and any are as at back be because been before being between but by \
     can could did do does during for from get gets had has have he her here him his how i if in into is it its just \
     know latest live may me more most my new news no not now of off on one only or other our out over s said say says \
     she should so some t than that the their them then there these they this those to too under up updates very \
     video was watch we were what when where which while who why will with would you your \
     monday tuesday wednesday thursday friday saturday sunday"
        .split_whitespace()
        .collect()
});
/// The English endings that `stem` removes. It takes the first that leaves at least three bytes.
const ENDINGS: [&str; 5] = ["ing", "ed", "es", "s", "e"];
/// Longer words are cut to this many characters. That gives `Ukraine` and `Ukrainian` one term, with no dictionary.
const STEM: usize = 6;

/// Whether `c` is Chinese, Japanese or Thai, which put no space between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// The distinct terms of `text`, in its order. The digest remembers delivered stories by hashes of these terms, so a
/// change here can make them look new.
pub fn of(text: &str) -> Vec<String> {
    in_order(text).into_iter().flatten().unique().collect()
}

/// Every term of `text`, with `None` in the place of a common word or a single letter. In a script with no spaces, each
/// pair of neighbouring characters is a term: `東京都` gives `東京` and `京都`.
pub fn in_order(text: &str) -> Vec<Option<String>> {
    let characters: Vec<char> = text.to_lowercase().chars().collect();
    let spaced: Vec<char> = (0..characters.len())
        .map(|at| {
            if is_in_word(&characters, at) {
                characters[at]
            } else {
                ' '
            }
        })
        .collect();
    let runs = spaced
        .split(|c| *c == ' ')
        .flat_map(|word| word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)));
    let mut terms = Vec::new();
    for run in runs {
        if is_unspaced(run[0]) {
            terms.extend(run.windows(2).map(String::from_iter).map(Some));
        } else {
            terms.push(stem(&String::from_iter(run)));
        }
    }
    terms
}

/// Whether the character at `at` is part of a word. Letters and digits are, and so is the point in `1.5`. Japanese
/// hiragana is not, since it mostly spells particles and endings.
fn is_in_word(characters: &[char], at: usize) -> bool {
    let is_digit_at = |at: usize| characters.get(at).is_some_and(char::is_ascii_digit);
    match characters[at] {
        '.' => at > 0 && is_digit_at(at - 1) && is_digit_at(at + 1),
        '\u{3040}'..='\u{309f}' => false,
        other => other.is_alphanumeric(),
    }
}

/// Whether the term has any digit, as `2026` and `5g` do.
pub fn is_number(term: &str) -> bool {
    term.contains(|c: char| c.is_ascii_digit())
}

/// The term for a lower-case word, or `None` for a common word or a single ASCII letter. A word with a digit stays
/// whole.
fn stem(word: &str) -> Option<String> {
    if is_number(word) {
        return Some(word.to_owned());
    }
    if word.len() <= 1 || COMMON.contains(word) {
        return None;
    }
    let without_ending = ENDINGS
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(|rest| rest.len() >= 3));
    Some(without_ending.unwrap_or(word).chars().take(STEM).collect())
}

/// Only the letters and digits of `text`, in lower case, for comparing texts whatever their case and punctuation.
pub fn letters(text: &str) -> String {
    text.to_lowercase()
        .chars()
        .filter(|c| c.is_alphanumeric())
        .collect()
}
