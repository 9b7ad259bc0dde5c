//! The data that passes between the digest's stages.
//!
//! A `FeedEntry` is one item of one feed, also called a *report*. A `Story` is one piece of news: its leading report,
//! the other reports of the same event, and the `Note` that the model wrote on it.

mod hash_id;
pub mod links;
pub mod terms;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use url::Url;

use guard_base::text::cut;

pub use self::hash_id::HashId;

/// How many characters of its text an item with no title shows as its headline.
const HEADLINE_FROM_TEXT: usize = 100;
/// An excerpt that stands in for a summary is cut to about a summary's length.
pub const EXCERPT_SHOWN: usize = 280;
/// An excerpt is cut to this many characters for a story that gets only one line.
const EXCERPT_IN_LINE: usize = 120;
/// The score of a story that the model did not score.
const DEFAULT_SCORE: f64 = 4.0;
/// How much `Story::rank` counts beside the model's score. It is small, so that the rank mostly breaks ties.
const RANK_SHARE: f64 = 0.3;

/// An item as its feed gives it, in plain text. Any part may be missing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedEntry {
    /// The id that the feed gives the item.
    #[serde(skip)]
    pub guid: String,
    pub title: String,
    pub link: Option<Url>,
    /// For a post on Reddit, the outside page that it is about.
    #[serde(skip)]
    pub target: Option<Url>,
    /// The start of the item's description.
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

/// What the model said of a story. Any part may be missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    /// The translated title, if the feed's is not in the digest's language.
    pub title: Option<String>,
    pub summary: Option<String>,
    /// Why the story matters. Only top stories, the few that open the digest, have this.
    pub why: Option<String>,
    pub category: Option<String>,
    /// How much the story matters to the reader, from 0 to 10.
    pub score: Option<u8>,
    /// Whether the story matches the reader's interests.
    pub pick: bool,
    /// The id of another story that reports the same event.
    #[serde(skip)]
    pub same: Option<HashId>,
    /// The index, in the run's list of stories, of a delivered story that this one only repeats.
    #[serde(skip)]
    pub repeats: Option<usize>,
}

impl Note {
    /// Fills in whatever this note lacks from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            title: self.title.or(other.title),
            summary: self.summary.or(other.summary),
            why: self.why.or(other.why),
            category: self.category.or(other.category),
            score: self.score.or(other.score),
            pick: self.pick || other.pick,
            same: self.same.or(other.same),
            repeats: self.repeats.or(other.repeats),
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

/// A delivered story that a new one may repeat, as it is put before the model.
#[derive(Clone)]
pub struct Proposal {
    /// Its index in the run's list of stories.
    pub index: usize,
    pub id: HashId,
    pub title: String,
    pub text: String,
}

/// The hashes by which the digest remembers that it has delivered one feed's item.
#[derive(Clone, Serialize, Deserialize)]
pub struct ItemHashes {
    pub feed: HashId,
    /// These find this same item in later runs, also after an edit.
    pub own: Vec<HashId>,
    /// These find a copy of the item in another feed: its page, and its title.
    #[serde(skip)]
    pub shared: Vec<HashId>,
    /// The hash of the title's stemmed words, which older memories hold in place of the title's. It is looked up but
    /// never stored, since it is the same for "passes" and "does not pass".
    #[serde(skip)]
    pub stemmed_title: Option<HashId>,
    /// The page that the item links to, unless that is a site's front page.
    #[serde(skip)]
    pub page: Option<HashId>,
    /// If the link ends in a version, as a paper's `2601.00001v2` does, this is the same for every version.
    #[serde(skip)]
    pub any_version: Option<HashId>,
    /// Whether the item has no id, and is the only one in its feed with its link.
    #[serde(skip)]
    pub link_is_id: bool,
    /// The one hash under which the item's first appearance in its feed is recorded.
    #[serde(skip)]
    pub arrival: HashId,
}

impl ItemHashes {
    pub fn is_same_item(&self, other: &Self) -> bool {
        self.own.iter().any(|hash| other.own.contains(hash))
    }
}

/// One piece of news. The digest's static site stores stories as JSON in this form, so the fields' names must not
/// change.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Story {
    /// The leading report, whose title and link are shown.
    pub entry: FeedEntry,
    /// The id of the leading report's feed.
    pub feed: HashId,
    /// The name of that feed.
    pub source: String,
    pub duplicates: Vec<Duplicate>,
    /// The hashes of each report, the leading one first.
    pub hashes: Vec<ItemHashes>,
    /// The newest date that a report has.
    pub latest: Option<DateTime<Utc>>,
    /// The story's importance as judged without a model: from how many feeds carry it, the reader's interests and its
    /// age.
    pub rank: f64,
    pub note: Note,
    /// What goes before the headline if the story's link has been delivered before, such as `Update: `.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_label: Option<String>,
    /// When a report last arrived in a feed that had been read before.
    #[serde(skip)]
    pub appeared: Option<DateTime<Utc>>,
    /// For each destination, the number of the edition that brought it this story, if one has. Two stories are joined
    /// only if their histories are the same, since a destination would otherwise miss one, or get it twice.
    #[serde(skip)]
    pub history: Vec<Option<u32>>,
    /// The day whose page on the site has this story already.
    #[serde(skip)]
    pub on_site: Option<NaiveDate>,
    /// The delivered stories that the model is still to compare this one with.
    #[serde(skip)]
    pub proposals: Vec<Proposal>,
    /// If the model found that this story repeats another, the index of that other in the run's list of stories.
    #[serde(skip)]
    pub joined: Option<usize>,
}

impl Story {
    /// The first hash of the leading report.
    pub fn id(&self) -> HashId {
        self.own_hashes().next().unwrap_or_default()
    }

    pub fn own_hashes(&self) -> impl Iterator<Item = HashId> {
        self.hashes.iter().flat_map(|item| &item.own).copied()
    }

    /// Whether both stories have the same item of some feed.
    pub fn shares_a_report(&self, other: &Self) -> bool {
        self.own_hashes()
            .any(|hash| other.own_hashes().any(|other| other == hash))
    }

    /// Lists `other` as a further report of this story.
    pub fn absorb(&mut self, other: Self) {
        self.hashes.extend(other.hashes);
        self.latest = self.latest.max(other.latest);
        self.appeared = self.appeared.max(other.appeared);
        // A report that would look just like the leading one is remembered, but not shown a second time.
        let looks_the_same = self.source == other.source
            && self.entry.title == other.entry.title
            && self.entry.link == other.entry.link;
        if !looks_the_same {
            self.duplicates.push(Duplicate {
                source: other.source,
                title: other.entry.title,
                link: other.entry.link,
            });
        }
        self.duplicates.extend(other.duplicates);
    }

    /// What stories are sorted by: the model's score, with a little of the rank.
    pub fn weight(&self) -> f64 {
        self.note.score.map_or(DEFAULT_SCORE, f64::from) + RANK_SHARE * self.rank
    }

    /// Whether the model has finished with the story: it has a summary or, if there is no text to summarise, a
    /// category.
    pub fn is_edited(&self) -> bool {
        self.note.summary.is_some()
            || (self.entry.text().is_empty() && self.note.category.is_some())
    }

    /// The headline in the digest's language, if the model gave it, after any label of an update.
    pub fn shown_headline(&self) -> String {
        let label = self.update_label.as_deref().unwrap_or_default();
        let headline = self.note.title.clone().unwrap_or_else(|| self.headline());
        format!("{label}{headline}")
    }

    /// The feed's title, or else the start of the text, the link or the feed's name.
    pub fn headline(&self) -> String {
        let entry = &self.entry;
        if !entry.title.is_empty() {
            entry.title.clone()
        } else if !entry.excerpt.is_empty() {
            cut(&entry.excerpt, HEADLINE_FROM_TEXT)
        } else if let Some(link) = &entry.link {
            link.to_string()
        } else {
            self.source.clone()
        }
    }

    /// The summary or excerpt to show under the headline, unless it would only repeat that.
    pub fn body(&self) -> Option<String> {
        let text = match &self.note.summary {
            Some(summary) => summary.clone(),
            None => cut(&self.entry.excerpt, EXCERPT_SHOWN),
        };
        if text.is_empty() || text == self.headline() {
            return None;
        }
        Some(text)
    }

    /// The body for a story that gets only one line, where an excerpt is cut shorter.
    pub fn short_body(&self) -> Option<String> {
        let body = self.body()?;
        if self.note.summary.is_some() {
            Some(body)
        } else {
            Some(cut(&body, EXCERPT_IN_LINE))
        }
    }

    /// The model's summary, else the feed's own excerpt.
    pub fn summary(&self) -> &str {
        self.note.summary.as_deref().unwrap_or(&self.entry.excerpt)
    }
}
