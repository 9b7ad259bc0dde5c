//! Finds the earlier edition that still lacks summaries, so that a run on a later day can *mend* it once a model is
//! back. Today's page needs none of this, since every run delivers to it.

use std::cmp::Reverse;
use std::path::PathBuf;

use chrono::NaiveDate;

use super::destination::{Destination, dated_path};
use super::plan::{self, Delivery};
use crate::memory::Memory;
use crate::memory::record::LastPage;
use crate::run_time::RunTime;
use crate::settings::config::{Config, OutputFormat};
use crate::story::{HashId, Story};

/// A story that a model keeps skipping is not worth a request in every run. After this many, only a manual run asks.
const MOST_TRIES: u32 = 3;

pub struct Mend {
    pub target: Target,
    /// The ascending indexes of the stories to write there.
    pub stories: Vec<usize>,
}

pub enum Target {
    /// A day of the site. The stories are those that lack a summary.
    Site(NaiveDate),
    /// A file with an earlier date in its name. The stories are all of its edition.
    File {
        destination: HashId,
        path: PathBuf,
        format: OutputFormat,
        page: LastPage,
    },
}

pub fn all(
    deliveries: &[Delivery],
    stories: &[Story],
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> Vec<Mend> {
    let of_files = deliveries
        .iter()
        .filter_map(|delivery| of_file(delivery, stories, memory, config, time));
    of_site(stories, memory, time)
        .into_iter()
        .chain(of_files)
        .collect()
}

/// The latest earlier day with a story that lacks its summary. A day that has been tried waits for those that have not.
fn of_site(stories: &[Story], memory: &Memory, time: &RunTime) -> Option<Mend> {
    let tries = |day: &NaiveDate| memory.mend_tries.get(day).copied().unwrap_or(0);
    let is_worth_asking = |day: &NaiveDate| time.is_manual || tries(day) < MOST_TRIES;
    let day = stories
        .iter()
        .filter(|story| !story.is_edited())
        .filter_map(|story| story.on_site)
        .filter(|day| *day < time.day() && is_worth_asking(day))
        .max_by_key(|day| (Reverse(tries(day)), *day))?;
    let needs_mending =
        |index: &usize| stories[*index].on_site == Some(day) && !stories[*index].is_edited();
    Some(Mend {
        target: Target::Site(day),
        stories: (0..stories.len()).filter(needs_mending).collect(),
    })
}

/// The last page that a file was given, if this run writes to another path, and all the page's stories are at hand.
fn of_file(
    delivery: &Delivery,
    stories: &[Story],
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> Option<Mend> {
    let Destination::File(output) = &delivery.destination else {
        return None;
    };
    let record = memory.destinations.get(&output.id)?;
    let page = record.page?;
    let path = dated_path(output, page.at?, config);
    let is_written_again = path == dated_path(output, delivery.at, config);
    if page.is_complete() || is_written_again || !page.is_in(&std::fs::read(&path).ok()?) {
        return None;
    }
    let is_on_page =
        |index: &usize| record.edition_of(&stories[*index], time.now) == Some(page.edition);
    let on_page: Vec<_> = (0..stories.len()).filter(is_on_page).collect();
    if plan::would_lose_some(&page, stories, &on_page) {
        return None;
    }
    Some(Mend {
        target: Target::File {
            destination: output.id,
            path,
            format: output.format,
            page,
        },
        stories: on_page,
    })
}
