//! The built-in jobs: a digest of made-up feeds, and a one-request script.

pub mod client;

use serde::Deserialize;

use guard_digest::edit::prompt::Prompt;

pub const CONFIG: &str = "digest.yml";
pub const EDITION: &str = "edition.json";
pub const FILES: [(&str, &str); 3] = [
    (CONFIG, include_str!("digest.yml")),
    ("gazette.xml", include_str!("gazette.xml")),
    ("lab-notes.json", include_str!("lab-notes.json")),
];

/// A word of each sample's title, and what the simulated model makes of the item.
const JUDGEMENTS: [(&str, &str, &str); 4] = [
    (
        "lighthouse",
        "Town",
        "It sleeps when no ship is near, and saves a third of its power.",
    ),
    (
        "Library",
        "Town",
        "Ladders, drills and one tuba can be borrowed for a week.",
    ),
    (
        "moss",
        "Science",
        "At Moon Base Example, it grew 12% faster in three-four time.",
    ),
    (
        "Snail",
        "Science",
        "The message arrived intact after nine days, with no retries.",
    ),
];

/// As much of the digest's JSON as is shown.
#[derive(Deserialize)]
pub struct SampleEdition {
    pub title: String,
    pub notices: Vec<String>,
    pub items: Vec<Item>,
}

#[derive(Deserialize)]
pub struct Item {
    pub title: String,
    pub source: String,
    pub category: Option<String>,
    pub summary: Option<String>,
}

/// A category and a summary. The user's own feeds get a placeholder.
pub fn judge(question: &Prompt, categories: &[String]) -> (String, String) {
    let is_sample = question.source.starts_with("Nowhere ");
    match JUDGEMENTS
        .iter()
        .find(|(word, ..)| is_sample && question.title.contains(word))
    {
        Some((_, category, summary)) => ((*category).to_owned(), (*summary).to_owned()),
        None => (
            categories.last().cloned().unwrap_or_default(),
            "A simulated summary.".to_owned(),
        ),
    }
}
