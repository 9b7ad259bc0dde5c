//! The words of a text that say what it is about.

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
const ENDINGS: [&str; 5] = ["ing", "ed", "es", "s", "e"];
/// Longer words are cut to this, which joins `Ukraine` and `Ukrainian`, and needs no dictionary.
const STEM: usize = 6;

/// Chinese, Japanese and Thai put no space between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// Each once, in the text's order. Stored hashes are made from these.
pub fn of(text: &str) -> Vec<String> {
    in_order(text).into_iter().flatten().unique().collect()
}

/// With `None` for a common word. Unspaced text gives pairs of characters.
pub fn in_order(text: &str) -> Vec<Option<String>> {
    let characters: Vec<char> = text.to_lowercase().chars().collect();
    let is_digit = |at: Option<usize>| {
        at.and_then(|at| characters.get(at))
            .is_some_and(char::is_ascii_digit)
    };
    let in_number =
        |at: usize, c: char| c == '.' && is_digit(at.checked_sub(1)) && is_digit(Some(at + 1));
    // Hiragana mostly holds grammar.
    let is_kept = |at, c: char| {
        (c.is_alphanumeric() && !('\u{3040}'..='\u{309f}').contains(&c)) || in_number(at, c)
    };
    let spaced: Vec<char> = characters
        .iter()
        .zip(0..)
        .map(|(c, at)| if is_kept(at, *c) { *c } else { ' ' })
        .collect();
    let runs = spaced
        .split(|c| *c == ' ')
        .flat_map(|word| word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)));
    let mut terms = Vec::new();
    for run in runs {
        match run {
            [first, ..] if is_unspaced(*first) => {
                terms.extend(run.windows(2).map(String::from_iter).map(Some))
            }
            _ => terms.push(stem(&String::from_iter(run))),
        }
    }
    terms
}

pub fn is_number(term: &str) -> bool {
    term.contains(|c: char| c.is_ascii_digit())
}

fn stem(word: &str) -> Option<String> {
    if is_number(word) {
        return Some(word.to_owned());
    }
    let bare = ENDINGS
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(|rest| rest.len() >= 3));
    (word.len() > 1 && !COMMON.contains(word))
        .then(|| bare.unwrap_or(word).chars().take(STEM).collect())
}
