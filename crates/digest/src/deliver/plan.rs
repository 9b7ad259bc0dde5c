//! Decides what each destination is given, before the model is asked for any summary.
//!
//! A chat or a mailbox gets only the stories that it has not had. A file or the terminal gets a whole page, so a rerun
//! with nothing new has to choose between keeping the earlier run's page and making it again, which costs quota.

use std::fs;

use itertools::Itertools;

use super::destination::{Destination, dated_path};
use crate::memory::Memory;
use crate::memory::record::LastPage;
use crate::render::edition::Edition;
use crate::run_time::RunTime;
use crate::select::Selection;
use crate::settings::config::Config;
use crate::story::{HashId, Story};

/// What one destination is to be given.
pub struct Delivery {
    pub destination: Destination,
    pub selection: Selection,
    /// The page of this edition that the destination still holds, when there is no new story to add to it.
    existing_page: Option<LastPage>,
}

/// Pairs each destination with its selection. The two lists have the same order.
pub fn all(
    destinations: Vec<Destination>,
    selections: Vec<Selection>,
    stories: &[Story],
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> Vec<Delivery> {
    let mut deliveries = Vec::new();
    for (destination, mut selection) in destinations.into_iter().zip(selections) {
        if let Destination::Site(held) = &destination {
            // The site keeps its stories' text, so it needs again only those that the model can now improve.
            let is_held_unedited = |story: &Story| {
                held.iter()
                    .any(|held| !held.is_edited() && held.shares_a_report(story))
            };
            selection
                .given
                .retain(|index| is_held_unedited(&stories[*index]));
        }
        let existing_page = existing_page(&destination, &selection, memory, config, time);
        deliveries.push(Delivery {
            destination,
            selection,
            existing_page,
        });
    }
    deliveries
}

fn existing_page(
    destination: &Destination,
    selection: &Selection,
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> Option<LastPage> {
    let page = memory.destinations.get(&destination.id())?.page?;
    let is_of_this_edition = page.edition == memory.edition_number();
    if !is_of_this_edition || page.items == 0 || !selection.new.is_empty() {
        return None;
    }
    // With none of its stories left in the feeds, the page could not be made again.
    let cannot_be_remade = selection.given.is_empty();
    let still_stands = if let Destination::File(output) = destination {
        // A fresh checkout has no file, or yesterday's.
        let bytes = fs::read(dated_path(output, time)).ok()?;
        cannot_be_remade || HashId::of(&[bytes]) == page.content
    } else {
        // What was printed is gone, but when readers get the edition by chat or mail, a copy in the log is not worth
        // quota.
        cannot_be_remade || config.has_readers()
    };
    if still_stands { Some(page) } else { None }
}

/// The ascending indexes of the stories that any destination needs the model's notes for.
pub fn stories_to_summarise(deliveries: &[Delivery]) -> Vec<usize> {
    deliveries
        .iter()
        .filter(|delivery| !delivery.has_final_page())
        .flat_map(Delivery::stories)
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
            Destination::Site(_) | Destination::File(_) | Destination::Terminal => {
                indexes.extend(&self.selection.given)
            }
        }
        indexes.sort_unstable();
        indexes
    }

    /// Whether the existing page stays. It gives way only to an `edition` with all its items and more summaries.
    pub fn keeps_page(&self, edition: &Edition) -> bool {
        self.existing_page.is_some_and(|page| {
            edition.stories.len() < page.items || edition.edited_count() <= page.summaries
        })
    }

    /// Whether there is an existing page that this run could not improve.
    fn has_final_page(&self) -> bool {
        let Some(page) = self.existing_page else {
            return false;
        };
        let is_complete = page.summaries == page.items;
        let would_lose_items = self.selection.given.len() < page.items;
        is_complete || would_lose_items
    }
}
