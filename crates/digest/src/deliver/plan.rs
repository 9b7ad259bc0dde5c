//! Decides what each destination is given, before the model is asked for any summary.
//!
//! A chat or a mailbox gets only the stories that it has not had. A file or the terminal gets a whole page, so a rerun
//! with nothing new has to choose between keeping the earlier run's page and making it again, which costs quota.
//!
//! An edition is one issue of the digest, and a rerun carries on with the same one. In a destination's `Selection`,
//! `new` lists the stories that it has not had, and `given` those that an earlier run of this edition gave it.

use std::fs;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::destination::{Destination, dated_path};
use crate::memory::Memory;
use crate::memory::record::LastPage;
use crate::render::edition::Edition;
use crate::run_time::RunTime;
use crate::select::Selection;
use crate::settings::config::Config;
use crate::story::Story;

/// What one destination is to be given.
pub struct Delivery {
    pub destination: Destination,
    pub selection: Selection,
    /// The time that its edition is dated.
    pub at: DateTime<Utc>,
    /// The page of this edition that the destination still holds, when there is no new story to add to it.
    existing_page: Option<ExistingPage>,
}

struct ExistingPage {
    page: LastPage,
    /// Whether all the page's stories are still at hand, each with all its reports.
    can_be_remade: bool,
}

/// Plans the delivery of each destination's selection.
pub fn all(
    selections: impl Iterator<Item = (Destination, Selection)>,
    stories: &[Story],
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> Vec<Delivery> {
    let mut deliveries = Vec::new();
    for (destination, mut selection) in selections {
        if let Destination::Site = destination {
            // The site gets today's whole page again, so that its summaries and its notices are brought up to date.
            selection.given = stories
                .iter()
                .positions(|story| story.on_site == Some(time.day()))
                .collect();
        }
        let page = page_with_nothing_to_add(&destination, &selection, memory);
        // A page that is kept or mended after midnight keeps its date.
        let at = match page.and_then(|page| page.at) {
            Some(at) if !time.is_on_same_day(at) => at,
            _ => time.at(),
        };
        let mut delivery = Delivery {
            destination,
            selection,
            at,
            existing_page: None,
        };
        if let Some(page) = page
            && delivery.still_holds(&page, config)
        {
            let can_be_remade = !would_lose_some(&page, stories, &delivery.selection.given);
            delivery.existing_page = Some(ExistingPage {
                page,
                can_be_remade,
            });
        }
        deliveries.push(delivery);
    }
    deliveries
}

/// The page that an earlier run of this edition gave a file or the terminal, unless there is a new story for it.
fn page_with_nothing_to_add(
    destination: &Destination,
    selection: &Selection,
    memory: &Memory,
) -> Option<LastPage> {
    let page = memory.destinations.get(&destination.id())?.page?;
    let is_of_this_edition = page.edition == memory.edition_number();
    if !is_of_this_edition || page.items == 0 || !selection.new.is_empty() {
        return None;
    }
    Some(page)
}

/// Whether a page made from the stories at `indexes` would lack a story or a source that `page` has.
pub fn would_lose_some(page: &LastPage, stories: &[Story], indexes: &[usize]) -> bool {
    let reports: usize = indexes
        .iter()
        .map(|index| stories[*index].hashes.len())
        .sum();
    indexes.len() < page.items || reports < page.reports
}

/// The ascending indexes of the stories that any destination needs the model's notes for.
pub fn stories_to_summarise(deliveries: &[Delivery], stories: &[Story]) -> Vec<usize> {
    deliveries
        .iter()
        .filter(|delivery| !delivery.has_final_page())
        .flat_map(Delivery::stories)
        .filter(|index| !stories[*index].is_edited())
        .sorted()
        .dedup()
        .collect()
}

impl Delivery {
    /// The ascending indexes of the stories to deliver.
    pub fn stories(&self) -> Vec<usize> {
        let mut indexes = self.selection.new.clone();
        match self.destination {
            Destination::Chat(_) | Destination::Mail(_) => {}
            Destination::Site | Destination::File(_) | Destination::Terminal => {
                indexes.extend(&self.selection.given)
            }
        }
        indexes.sort_unstable();
        indexes
    }

    /// Whether `page` may be left in place. If not, a page has to be written.
    fn still_holds(&self, page: &LastPage, config: &Config) -> bool {
        // With none of its stories at hand, the page could not be made again.
        let has_no_stories = self.selection.given.is_empty();
        let Destination::File(output) = &self.destination else {
            // The page that was printed is in the earlier run's log. If readers get the edition by chat or mail, it is
            // not worth quota to print it again.
            return has_no_stories || config.has_readers();
        };
        // The file is checked, since a fresh checkout may lack it, or have yesterday's.
        let file = fs::read(dated_path(output, self.at, config));
        file.is_ok_and(|bytes| has_no_stories || page.is_in(&bytes))
    }

    /// Whether the existing page stays. It gives way only to an `edition` with all its items and more summaries.
    pub fn keeps_page(&self, edition: &Edition) -> bool {
        self.existing_page.as_ref().is_some_and(|existing| {
            !existing.can_be_remade || edition.edited_count() <= existing.page.summaries
        })
    }

    /// Whether there is an existing page that this run could not improve.
    fn has_final_page(&self) -> bool {
        self.existing_page
            .as_ref()
            .is_some_and(|existing| !existing.can_be_remade || existing.page.is_complete())
    }
}
