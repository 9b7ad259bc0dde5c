//! Stories in the order that they are read, with what goes above them.

use chrono::{DateTime, Utc};
use itertools::Itertools;

use crate::notices::caveat;
use crate::notices::caveat::Caveat;
use crate::settings::config::Config;
use crate::settings::language::Words;
use crate::story::Story;

#[derive(Clone)]
pub struct Edition<'a> {
    pub config: &'a Config,
    pub at: DateTime<Utc>,
    /// Each as the owner is told it, and what it means for a reader.
    pub notices: Vec<(String, Caveat)>,
    /// The top stories, and then the rest by category, with the reader's interests first in each.
    pub stories: Vec<&'a Story>,
    pub top: usize,
    /// No model had a part in it.
    pub is_plain: bool,
    pub held_back: usize,
}

pub struct Section<'a> {
    /// `None` when nothing at all was sorted.
    pub name: Option<&'a str>,
    pub is_top: bool,
    pub stories: &'a [&'a Story],
}

impl<'a> Edition<'a> {
    pub fn new(
        config: &'a Config,
        at: DateTime<Utc>,
        notices: Vec<(String, Caveat)>,
        mut stories: Vec<&'a Story>,
    ) -> Self {
        stories.sort_by(|one, other| other.weight().total_cmp(&one.weight()));
        let top = config.top.min(stories.len());
        let place = |story: &Story| {
            config
                .categories
                .iter()
                .position(|name| Some(name) == story.note.category.as_ref())
        };
        stories[top..]
            .sort_by_cached_key(|story| (place(story).unwrap_or(usize::MAX), !story.note.pick));
        let is_bare =
            |story: &&Story| story.note.summary.is_none() && story.note.category.is_none();
        let is_plain = !stories.is_empty() && stories.iter().all(is_bare);
        Self {
            config,
            at,
            notices,
            stories,
            top,
            is_plain,
            held_back: 0,
        }
    }

    pub fn words(&self) -> &'static Words {
        self.config.language.words()
    }

    pub fn date(&self) -> String {
        self.config
            .language
            .date(self.at.with_timezone(&self.config.timezone))
    }

    pub fn heading(&self) -> String {
        format!("{} · {}", self.config.title, self.date())
    }

    /// The notices, in the reader's language.
    pub fn remarks(&self) -> Vec<String> {
        caveat::for_readers(&self.notices, self.is_plain, &self.config.language.tag)
    }

    /// Such as `12 items from 3 sources`. `None` on a day with no news.
    pub fn tally(&self) -> Option<String> {
        let sources = self
            .stories
            .iter()
            .flat_map(|story| &story.hashes)
            .map(|item| item.feed)
            .unique()
            .count();
        (sources > 0).then(|| {
            self.config
                .language
                .tally(self.stories.len(), sources, self.held_back)
        })
    }

    pub fn edited(&self) -> usize {
        self.stories
            .iter()
            .filter(|story| story.is_edited())
            .count()
    }

    pub fn sections(&self) -> Vec<Section<'_>> {
        let (words, (top, rest)) = (self.words(), self.stories.split_at(self.top));
        let lead = (!top.is_empty()).then_some(Section {
            name: Some(words.top),
            is_top: true,
            stories: top,
        });
        let is_sorted = rest.iter().any(|story| story.note.category.is_some());
        let unsorted = if is_sorted {
            Some(words.unsorted)
        } else {
            lead.as_ref().map(|_| words.more)
        };
        let topics = rest
            .chunk_by(|one, next| one.note.category == next.note.category)
            .map(|stories| {
                let category = stories
                    .first()
                    .and_then(|story| story.note.category.as_deref());
                Section {
                    name: category.or(unsorted),
                    is_top: false,
                    stories,
                }
            });
        lead.into_iter().chain(topics).collect()
    }
}
