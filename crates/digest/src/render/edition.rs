//! An *edition* is what one destination, such as a chat or a file, is given: its stories in the order that they are
//! read, with the notices (warnings) that go above them. Every format is written from this.

use chrono::{DateTime, NaiveDate, Utc};
use chrono_tz::Tz;
use itertools::Itertools;

use crate::language::Words;
use crate::notices::kind;
use crate::notices::kind::NoticeKind;
use crate::settings::config::Config;
use crate::story::Story;

#[derive(Clone)]
pub struct Edition<'a> {
    pub config: &'a Config,
    /// The time that the edition is dated.
    pub at: DateTime<Utc>,
    /// The date in its heading. A day of the site keeps this and `timezone`, whatever the settings say later.
    pub day: NaiveDate,
    /// The zone that its stories' times are shown in.
    pub timezone: Tz,
    /// What went wrong: each notice's full English text, and its kind.
    pub notices: Vec<(String, NoticeKind)>,
    /// The top stories, which are those of the highest weight, and then the rest by category. Within a category, those
    /// that match the reader's interests come first.
    pub stories: Vec<&'a Story>,
    /// How many of `stories` are top stories.
    pub top: usize,
    /// Whether no model had a part in the edition.
    pub is_plain: bool,
    /// How many stories did not fit under `max_items`.
    pub held_back: usize,
}

/// The stories under one heading: the top stories, or those of one category.
pub struct Section<'a> {
    /// `None` when the edition has neither top stories nor categories, and so needs no heading.
    pub name: Option<&'a str>,
    pub is_top: bool,
    pub stories: &'a [&'a Story],
}

impl<'a> Edition<'a> {
    pub fn new(
        config: &'a Config,
        at: DateTime<Utc>,
        notices: Vec<(String, NoticeKind)>,
        mut stories: Vec<&'a Story>,
    ) -> Self {
        stories.sort_by(|one, other| other.weight().total_cmp(&one.weight()));
        let top = config.top.min(stories.len());
        let category_position = |story: &Story| {
            config
                .categories
                .iter()
                .position(|name| Some(name) == story.note.category.as_ref())
        };
        // Stories with no category go last. The sort is stable, so stories with the same key stay in order of weight.
        // The category's name keeps together an old edition's stories whose category has since left the settings.
        stories[top..].sort_by_cached_key(|story| {
            (
                category_position(story).unwrap_or(usize::MAX),
                story.note.category.is_none(),
                story.note.category.clone(),
                !story.note.pick,
            )
        });
        let lacks_note =
            |story: &&Story| story.note.summary.is_none() && story.note.category.is_none();
        let is_plain = !stories.is_empty() && stories.iter().all(lacks_note);
        Self {
            config,
            at,
            day: at.with_timezone(&config.timezone).date_naive(),
            timezone: config.timezone,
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
        self.config.language.date(self.day)
    }

    pub fn heading(&self) -> String {
        format!("{} · {}", self.config.title, self.date())
    }

    /// The edition for people other than the digest's owner. Each notice loses its full text, which tells the owner
    /// what to change, and so is shown as the short sentence of its kind. That another destination failed is left out.
    pub fn with_short_notices(&self) -> Self {
        let notices = self
            .notices
            .iter()
            .filter(|(_, kind)| *kind != NoticeKind::FailedDelivery)
            .map(|(_, kind)| (String::new(), kind.clone()))
            .collect();
        Self {
            notices,
            ..self.clone()
        }
    }

    /// The notices, in the reader's language.
    pub fn notices_for_readers(&self) -> Vec<String> {
        let tag = self.config.language.translation_tag();
        kind::for_readers(&self.notices, self.is_plain, tag)
    }

    /// A line such as `12 items from 3 sources`, or `None` on a day with no news.
    pub fn tally(&self) -> Option<String> {
        let sources = self
            .stories
            .iter()
            .flat_map(|story| &story.hashes)
            .map(|item| item.feed)
            .unique()
            .count();
        if sources == 0 {
            return None;
        }
        Some(
            self.config
                .language
                .tally(self.stories.len(), sources, self.held_back),
        )
    }

    /// How many stories the model has finished with: they have a summary or, if there is no text to summarise, a
    /// category.
    pub fn edited_count(&self) -> usize {
        self.stories
            .iter()
            .filter(|story| story.is_edited())
            .count()
    }

    pub fn sections(&self) -> Vec<Section<'_>> {
        let words = self.words();
        let (top, rest) = self.stories.split_at(self.top);
        let mut sections = Vec::new();
        if !top.is_empty() {
            sections.push(Section {
                name: Some(words.top),
                is_top: true,
                stories: top,
            });
        }
        let has_categories = rest.iter().any(|story| story.note.category.is_some());
        // The heading for stories with no category depends on which other sections there are.
        let name_without_category = if has_categories {
            Some(words.unsorted)
        } else if !top.is_empty() {
            Some(words.more)
        } else {
            None
        };
        for stories in rest.chunk_by(|one, next| one.note.category == next.note.category) {
            let category = stories[0].note.category.as_deref();
            sections.push(Section {
                name: category.or(name_without_category),
                is_top: false,
                stories,
            });
        }
        sections
    }
}
