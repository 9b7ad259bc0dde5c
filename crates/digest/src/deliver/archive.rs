//! A day of the site as it is stored, so that later runs can add to it and list it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use guard_base::text::cut;

use crate::notices::caveat::Caveat;
use crate::render::edition::Edition;
use crate::settings::config::Config;
use crate::story::{EXCERPT_SHOWN, HashId, Story};

pub fn site_id() -> HashId {
    HashId::of(&["site"])
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ArchivedDay {
    at: DateTime<Utc>,
    notices: Vec<(String, Caveat)>,
    held_back: usize,
    pub stories: Vec<Story>,
}

impl ArchivedDay {
    /// A story that the day has already gives way only if it lacks its summary.
    pub fn add(&mut self, edition: &Edition) {
        (self.at, self.held_back) = (edition.at.max(self.at), edition.held_back);
        for story in &edition.stories {
            self.stories
                .retain(|held| held.is_edited() || !held.shares_a_report(story));
            if !self.stories.iter().any(|held| held.shares_a_report(story)) {
                let mut story = Story::clone(story);
                story.entry.excerpt = cut(&story.entry.excerpt, EXCERPT_SHOWN);
                self.stories.push(story);
            }
        }
        // The site is public and lasts, so it keeps what a notice means and not its details.
        let is_mended = self.stories.iter().all(Story::is_edited);
        self.notices
            .retain(|(_, caveat)| *caveat != Caveat::Summaries || !is_mended);
        let caveats = edition
            .notices
            .iter()
            .map(|(_, caveat)| (String::new(), caveat.clone()));
        let new: Vec<_> = caveats
            .filter(|it| it.1 != Caveat::Delivery && !self.notices.contains(it))
            .collect();
        self.notices.extend(new);
    }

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
