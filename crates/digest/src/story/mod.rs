//! One piece of news, and the hashes that it is remembered by.

pub mod links;
pub mod terms;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use guard_base::text::cut;

const HEADLINE_FROM_TEXT: usize = 100;
/// An excerpt that stands in for a summary is cut to about a summary's length.
pub const EXCERPT_SHOWN: usize = 280;
const EXCERPT_IN_LINE: usize = 120;
/// For a story that the model did not score.
const MIDDLING: f64 = 4.0;
/// Small, so that the rank mostly breaks ties between scores.
const RANK_SHARE: f64 = 0.3;

/// Stands for something in the state folder, which strangers may be able to read.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct HashId(pub u64);

impl HashId {
    pub fn of<T: AsRef<[u8]>>(parts: &[T]) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.as_ref().len() as u64).to_be_bytes());
            hash.update(part);
        }
        Self(
            hash.finalize()
                .iter()
                .take(8)
                .fold(0, |number, byte| number << 8 | u64::from(*byte)),
        )
    }
}

/// An item as its feed gives it, in plain text. Any part may be missing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedEntry {
    #[serde(skip)]
    pub guid: String,
    pub title: String,
    pub link: Option<Url>,
    /// The page that an aggregator's post is about.
    #[serde(skip)]
    pub target: Option<Url>,
    pub excerpt: String,
    /// The start of the whole article, unless the excerpt is all of it. Only the model reads it.
    #[serde(skip)]
    pub article: String,
    pub published: Option<DateTime<Utc>>,
}

impl FeedEntry {
    /// The fullest text that there is.
    pub fn text(&self) -> &str {
        if self.article.len() > self.excerpt.len() {
            &self.article
        } else {
            &self.excerpt
        }
    }
}

pub struct Feed {
    pub id: HashId,
    pub name: String,
    pub entries: Vec<FeedEntry>,
}

/// What the model said of a story. Each part can be missing alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    /// In the digest's language, where the feed's is in another.
    pub title: Option<String>,
    pub summary: Option<String>,
    pub why: Option<String>,
    pub category: Option<String>,
    /// From 0 to 10.
    pub score: Option<u8>,
    /// It matches the reader's interests.
    pub pick: bool,
    /// The story that reports the same event.
    #[serde(skip)]
    pub same: Option<HashId>,
}

impl Note {
    /// With whatever it lacks taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            title: self.title.or(other.title),
            summary: self.summary.or(other.summary),
            why: self.why.or(other.why),
            category: self.category.or(other.category),
            score: self.score.or(other.score),
            pick: self.pick || other.pick,
            same: self.same.or(other.same),
        }
    }
}

/// Another report of a story.
#[derive(Clone, Serialize, Deserialize)]
pub struct Duplicate {
    pub source: String,
    pub title: String,
    pub link: Option<Url>,
}

/// What one feed's item is remembered by.
#[derive(Clone, Serialize, Deserialize)]
pub struct ItemHashes {
    pub feed: HashId,
    /// The same in later runs.
    pub own: Vec<HashId>,
    /// The same in other feeds.
    #[serde(skip)]
    pub shared: Vec<HashId>,
}

/// The site keeps its days in this form.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Story {
    pub entry: FeedEntry,
    pub feed: HashId,
    pub source: String,
    pub duplicates: Vec<Duplicate>,
    /// One for each report.
    pub hashes: Vec<ItemHashes>,
    /// The newest date that a report has.
    pub latest: Option<DateTime<Utc>>,
    /// What it is worth without a model.
    pub rank: f64,
    pub note: Note,
    /// The index of the story that the model found it to repeat.
    #[serde(skip)]
    pub joined: Option<usize>,
}

impl Story {
    pub fn id(&self) -> HashId {
        self.own_hashes().next().unwrap_or_default()
    }

    fn own_hashes(&self) -> impl Iterator<Item = HashId> {
        self.hashes.iter().flat_map(|item| &item.own).copied()
    }

    pub fn shares_a_report(&self, other: &Self) -> bool {
        self.own_hashes()
            .any(|hash| other.own_hashes().any(|other| other == hash))
    }

    /// Lists `other` as a further report of this story.
    pub fn absorb(&mut self, other: Self) {
        self.hashes.extend(other.hashes);
        self.latest = self.latest.max(other.latest);
        if self.source != other.source || self.entry.title != other.entry.title {
            self.duplicates.push(Duplicate {
                source: other.source,
                title: other.entry.title,
                link: other.entry.link,
            });
        }
        self.duplicates.extend(other.duplicates);
    }

    pub fn weight(&self) -> f64 {
        self.note.score.map_or(MIDDLING, f64::from) + RANK_SHARE * self.rank
    }

    /// The model has done what can be done: an item with no text needs no summary.
    pub fn is_edited(&self) -> bool {
        self.note.summary.is_some()
            || (self.entry.text().is_empty() && self.note.category.is_some())
    }

    /// The headline in the digest's language, if the model gave it.
    pub fn shown_headline(&self) -> String {
        self.note.title.clone().unwrap_or_else(|| self.headline())
    }

    /// Something to show where a title goes.
    pub fn headline(&self) -> String {
        match &self.entry {
            FeedEntry { title, .. } if !title.is_empty() => title.clone(),
            FeedEntry { excerpt, .. } if !excerpt.is_empty() => cut(excerpt, HEADLINE_FROM_TEXT),
            FeedEntry { link, .. } => link
                .as_ref()
                .map_or_else(|| self.source.clone(), Url::to_string),
        }
    }

    /// The text under the headline, unless it would only repeat it.
    pub fn body(&self) -> Option<String> {
        let text = self
            .note
            .summary
            .clone()
            .unwrap_or_else(|| cut(&self.entry.excerpt, EXCERPT_SHOWN));
        Some(text).filter(|text| !text.is_empty() && *text != self.headline())
    }

    /// The body for a story that gets one line.
    pub fn gist(&self) -> Option<String> {
        self.body().map(|text| {
            if self.note.summary.is_some() {
                text
            } else {
                cut(&text, EXCERPT_IN_LINE)
            }
        })
    }

    /// The model's summary, else the feed's own excerpt.
    pub fn summary(&self) -> &str {
        self.note.summary.as_deref().unwrap_or(&self.entry.excerpt)
    }
}
