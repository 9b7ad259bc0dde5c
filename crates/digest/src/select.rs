//! The select stage: decides whether this run starts a new edition (a numbered issue of the digest) or carries on with
//! the last one, as a rerun does. It also decides which stories each destination (the site, a chat, a mailbox or a
//! file) is still to get. Each destination has its own record of what it has been given, so their selections can
//! differ.

use chrono::{DateTime, TimeDelta, Utc};

use guard_base::text::counted;

use crate::memory::record::DeliveryRecord;
use crate::memory::{EditionId, Memory};
use crate::rank;
use crate::run_time::RunTime;
use crate::settings::config::Config;
use crate::story::{HashId, Story};

const DEFAULT_MAX_ITEMS: usize = 200;
/// The furthest that a run looks back to make up for missed runs. It is long enough for a monthly schedule.
const LONGEST_GAP: TimeDelta = TimeDelta::days(35);
/// An edition this young is still "today's", even across midnight.
const STILL_FRESH: TimeDelta = TimeDelta::hours(12);

/// One destination's stories, as ascending indexes into the run's list of stories.
#[derive(Default)]
pub struct Selection {
    /// The stories that an earlier run of this same edition delivered.
    pub given: Vec<usize>,
    /// The stories that the destination has not had. Until `keep_best` is called, those to be held back are here too.
    pub new: Vec<usize>,
    /// How many new stories do not fit under `max_items`.
    pub held_back: usize,
}

impl Selection {
    /// How many of the new stories fit under `max_items`. It is right only before `keep_best` is called.
    pub fn room(&self) -> usize {
        self.new.len().saturating_sub(self.held_back)
    }

    /// Cuts `new` down to the best stories that fit.
    pub fn keep_best(&mut self, stories: &[Story]) {
        let mut best = rank::in_turns(stories, &self.new);
        best.truncate(self.room());
        best.sort_unstable();
        self.new = best;
    }
}

/// Gives the edition that this run works on, and a selection for each of `destinations`, in their order.
pub fn selections(
    stories: &[Story],
    destinations: &[HashId],
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> (EditionId, Vec<Selection>) {
    let blank = DeliveryRecord::default();
    let select_for = |edition: EditionId| -> Vec<Selection> {
        destinations
            .iter()
            .map(|id| memory.destinations.get(id).unwrap_or(&blank))
            .map(|record| selection(stories, record, edition, memory, config, time))
            .collect()
    };
    let next = EditionId {
        number: memory.edition_number().wrapping_add(1),
        at: time.at(),
    };
    let Some(last) = memory.edition else {
        return (next, select_for(next));
    };
    if time.is_rerun_of(last) {
        return (last, select_for(last));
    }
    // A new edition with no stories would replace today's page with "No news". So if any destination has nothing new,
    // today's edition goes on instead, for all of them.
    let selections = select_for(next);
    let last_is_todays = time.is_day_of(last) || time.at() - last.at < STILL_FRESH;
    let would_be_empty = selections.iter().any(|selection| selection.new.is_empty());
    if last_is_todays && would_be_empty {
        return (last, select_for(last));
    }
    (next, selections)
}

/// The oldest date at which `story` still counts as news. That is `max_age` ago, or further back when its feed or this
/// destination has missed runs.
fn oldest_wanted(
    story: &Story,
    record: &DeliveryRecord,
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> DateTime<Utc> {
    if config.max_age.is_none() {
        return DateTime::<Utc>::MIN_UTC;
    }
    // The destination has had this feed's news up to the earlier of two times: when the destination was last up to
    // date, and when the feed's news was last delivered.
    let covered = memory
        .feeds
        .get(&story.feed)
        .map_or(record.covered, |read| record.covered.min(*read));
    // `earliest` is `max_age` ago. Missed runs can move that back, but no further than `LONGEST_GAP` ago.
    time.earliest(config)
        .min(covered.max(time.now - LONGEST_GAP))
}

fn selection(
    stories: &[Story],
    record: &DeliveryRecord,
    edition: EditionId,
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> Selection {
    let mut selection = Selection::default();
    for (index, story) in stories.iter().enumerate() {
        let is_recent = |at| at >= oldest_wanted(story, record, memory, config, time);
        match record.edition_of(story, time.now) {
            Some(number) if number == edition.number => selection.given.push(index),
            // A story with no date counts as recent.
            None if story.latest.is_none_or(is_recent) => selection.new.push(index),
            // The story went out in an earlier edition, or is too old.
            Some(_) | None => {}
        }
    }
    let room = config
        .max_items
        .unwrap_or(DEFAULT_MAX_ITEMS)
        .saturating_sub(selection.given.len());
    selection.held_back = selection.new.len().saturating_sub(room);
    if room == 0 {
        selection.new.clear();
    }
    selection
}

/// The warning that the default limit left stories out. There is none if the user set `max_items`.
pub fn held_back_notice(selections: &[Selection], config: &Config) -> Option<String> {
    let held_back = selections
        .iter()
        .map(|selection| selection.held_back)
        .max()?;
    if held_back == 0 || config.max_items.is_some() {
        return None;
    }
    let items = counted(held_back, "item");
    Some(format!(
        "{items} did not fit the default limit of {DEFAULT_MAX_ITEMS}. Set `max_items` to choose your own."
    ))
}
