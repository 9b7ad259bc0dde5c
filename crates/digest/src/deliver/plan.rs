//! Decides what each destination is given, before the model is asked for any summary.
//!
//! A chat or a mailbox gets only the stories that it has not had. A file or the terminal gets a whole page, so a rerun
//! with nothing new has to choose between keeping the earlier run's page and making it again, which costs quota.
//!
//! An edition is one issue of the digest, and a rerun carries on with the same one. In a destination's `Selection`,
//! `new` lists the stories that it has not had, and `given` those that an earlier run of this edition gave it.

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
            // The site stores the stories that it was given. So it needs one again only if the stored copy lacks the
            // model's summary.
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

/// The page that an earlier run of this edition gave a file or the terminal, if it may be left in place. `None` means
/// that a page has to be written.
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
        // The file is checked, since a fresh checkout may lack it, or have yesterday's.
        let bytes = fs::read(dated_path(output, time)).ok()?;
        cannot_be_remade || HashId::of(&[bytes]) == page.content
    } else {
        // The page that was printed is in the earlier run's log. If readers get the edition by chat or mail, it is not
        // worth quota to print it again.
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

    /// Whether there is an existing page that this run could not improve: it has all its summaries, or some of its
    /// stories are no longer at hand.
    fn has_final_page(&self) -> bool {
        let Some(page) = self.existing_page else {
            return false;
        };
        let is_complete = page.summaries == page.items;
        let would_lose_items = self.selection.given.len() < page.items;
        is_complete || would_lose_items
    }
}
