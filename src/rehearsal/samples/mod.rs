//! The jobs that a rehearsal guards when the user gives no command: a news digest of made-up feeds, which is here, and
//! a one-request script in `client`.

pub mod client;

use serde::Deserialize;

use guard_digest::edit::prompt::Prompt;

pub const CONFIG: &str = "digest.yml";
/// The file to which the sample digest writes its edition: the news items that one run delivers.
pub const EDITION: &str = "edition.json";
/// The name and content of each file that is written to the rehearsal's scratch folder.
pub const FILES: [(&str, &str); 3] = [
    (CONFIG, include_str!("digest.yml")),
    ("gazette.xml", include_str!("gazette.xml")),
    ("lab-notes.json", include_str!("lab-notes.json")),
];

/// What the simulated model says of one item in the sample feeds.
struct Judgement {
    /// A word of the item's title, by which it is recognised.
    word: &'static str,
    category: &'static str,
    summary: &'static str,
}

const JUDGEMENTS: [Judgement; 4] = [
    Judgement {
        word: "lighthouse",
        category: "Town",
        summary: "It sleeps when no ship is near, and saves a third of its power.",
    },
    Judgement {
        word: "Library",
        category: "Town",
        summary: "Ladders, drills and one tuba can be borrowed for a week.",
    },
    Judgement {
        word: "moss",
        category: "Science",
        summary: "At Moon Base Example, it grew 12% faster in three-four time.",
    },
    Judgement {
        word: "Snail",
        category: "Science",
        summary: "The message arrived intact after nine days, with no retries.",
    },
];

/// The part of the digest's JSON output that the rehearsal shows.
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

/// The category and the summary that the simulated model gives an item. One from the user's own feeds gets a placeholder.
pub fn judge(question: &Prompt, categories: &[String]) -> (String, String) {
    // The titles of both sample feeds start with this word.
    let is_sample = question.source.starts_with("Nowhere ");
    let judgement = JUDGEMENTS
        .iter()
        .find(|judgement| question.title.contains(judgement.word));
    if is_sample && let Some(judgement) = judgement {
        return (judgement.category.to_owned(), judgement.summary.to_owned());
    }
    let category = categories.last().cloned().unwrap_or_default();
    (category, "A simulated summary.".to_owned())
}
