//! One day of the digest's site, as it is stored in `data/DATE.json`. Later runs add to it, and write the day's page
//! and the site's index from it.
//!
//! An edition is what one run delivers: its stories, and its notices about what went wrong.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use guard_base::text::cut;

use crate::notices::kind::NoticeKind;
use crate::render::edition::Edition;
use crate::settings::config::Config;
use crate::story::{EXCERPT_SHOWN, Story};

/// The time of an edition that only brings an earlier day its missing summaries, and leaves the rest of it alone.
pub const ONLY_SUMMARIES: DateTime<Utc> = DateTime::UNIX_EPOCH;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ArchivedDay {
    /// The time of the day's latest edition.
    at: DateTime<Utc>,
    /// Each notice's kind, with an empty text. The site is public and lasts, so it does not keep a notice's details.
    notices: Vec<(String, NoticeKind)>,
    /// How many stories the latest edition left out because of `max_items`.
    held_back: usize,
    pub stories: Vec<Story>,
}

impl ArchivedDay {
    /// Adds the edition's stories and notices to the day.
    pub fn add(&mut self, edition: &Edition) {
        // The latest run knows best which feeds are in trouble.
        if edition.at != ONLY_SUMMARIES {
            self.held_back = edition.held_back;
            self.notices.retain(|(_, kind)| !kind.is_state_of_a_feed());
        }
        let progress = |stories: &[Story]| {
            (
                stories.len(),
                stories.iter().filter(|story| story.is_edited()).count(),
            )
        };
        let progress_before = progress(&self.stories);
        for story in &edition.stories {
            self.add_story(story);
        }
        if progress(&self.stories) != progress_before {
            self.at = self.at.max(edition.at);
        }
        // An earlier run's notice of missing summaries is no longer true once a later run has supplied them.
        if self.stories.iter().all(Story::is_edited) {
            self.notices
                .retain(|(_, kind)| *kind != NoticeKind::MissingSummaries);
        }
        let new_notices: Vec<_> = edition
            .with_short_notices()
            .notices
            .into_iter()
            .filter(|notice| !self.notices.contains(notice))
            .collect();
        self.notices.extend(new_notices);
    }

    /// Adds the story, unless the day has it already. A stored copy is replaced only if it lacks its summary. Two
    /// stories are the same if they share a report, which is an item of a feed.
    fn add_story(&mut self, story: &Story) {
        self.stories
            .retain(|held| held.is_edited() || !held.shares_a_report(story));
        if self.stories.iter().any(|held| held.shares_a_report(story)) {
            return;
        }
        let mut story = story.clone();
        story.entry.excerpt = cut(&story.entry.excerpt, EXCERPT_SHOWN);
        self.stories.push(story);
    }

    /// The whole day as one edition.
    pub fn edition<'a>(&'a self, config: &'a Config) -> Edition<'a> {
        let edition = Edition::new(
            config,
            self.at,
            self.notices.clone(),
            self.stories.iter().collect(),
        );
        Edition {
            held_back: self.held_back,
            ..edition
        }
    }
}
