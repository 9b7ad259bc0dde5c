//! Decides which edition this is, and which stories each destination is owed.

pub mod rank;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use chrono_tz::Tz;

use guard_base::text::counted;

use crate::memory::{DeliveryRecord, EditionId, Memory};
use crate::settings::config::Config;
use crate::story::{HashId, Story};

const DEFAULT_MAX_ITEMS: usize = 200;
/// Long enough for a monthly schedule.
const LONGEST_GAP: TimeDelta = TimeDelta::days(35);
/// An edition this young is still "today's", even across midnight.
const STILL_FRESH: TimeDelta = TimeDelta::hours(12);

pub struct RunTime {
    pub now: DateTime<Utc>,
    pub slot: Option<DateTime<Utc>>,
    pub is_manual: bool,
    pub zone: Tz,
}

impl RunTime {
    /// The time that the edition is dated.
    pub fn at(&self) -> DateTime<Utc> {
        self.slot.unwrap_or(self.now)
    }

    pub fn day(&self) -> NaiveDate {
        self.at().with_timezone(&self.zone).date_naive()
    }

    /// How far back `max_age` reaches. From the slot, so that a late start loses nothing.
    pub fn earliest(&self, config: &Config) -> DateTime<Utc> {
        self.at().min(self.now) - config.max_age.unwrap_or_default()
    }

    fn is_day_of(&self, edition: EditionId) -> bool {
        edition.at.with_timezone(&self.zone).date_naive() == self.day()
    }

    fn repeats(&self, edition: EditionId) -> bool {
        let is_unscheduled = self.slot.is_none() || self.is_manual;
        self.slot == Some(edition.at) || (is_unscheduled && self.is_day_of(edition))
    }
}

/// Indexes of stories, in their order.
#[derive(Default)]
pub struct Selection {
    /// Delivered by an earlier run of this edition.
    pub given: Vec<usize>,
    pub new: Vec<usize>,
    /// How many are over `max_items`.
    pub held_back: usize,
}

impl Selection {
    /// Until this is called, `new` holds the stories that are held back too.
    pub fn keep_best(&mut self, stories: &[Story]) {
        let room = self.new.len().saturating_sub(self.held_back);
        self.new = rank::in_turns(stories, &self.new)
            .into_iter()
            .take(room)
            .collect();
        self.new.sort_unstable();
    }
}

pub fn selections(
    stories: &[Story],
    destinations: &[HashId],
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> (EditionId, Vec<Selection>) {
    let blank = DeliveryRecord::default();
    let plan = |edition: EditionId| {
        let records = destinations
            .iter()
            .map(|id| memory.destinations.get(id).unwrap_or(&blank));
        let selection = |record| {
            selection(stories, record, edition, config, time, |story| {
                since(story, record, memory, config, time)
            })
        };
        (edition, records.map(selection).collect::<Vec<_>>())
    };
    let next = EditionId {
        number: memory.number().wrapping_add(1),
        at: time.at(),
    };
    let Some(last) = memory.edition else {
        return plan(next);
    };
    if time.repeats(last) {
        return plan(last);
    }
    let (next, selections) = plan(next);
    // "No news" must not push out the day's edition.
    let is_todays = time.is_day_of(last) || time.at() - last.at < STILL_FRESH;
    if is_todays && selections.iter().any(|selection| selection.new.is_empty()) {
        plan(last)
    } else {
        (next, selections)
    }
}

/// `max_age`, or further back when this feed or this destination has missed runs.
fn since(
    story: &Story,
    record: &DeliveryRecord,
    memory: &Memory,
    config: &Config,
    time: &RunTime,
) -> DateTime<Utc> {
    if config.max_age.is_none() {
        return DateTime::<Utc>::MIN_UTC;
    }
    let covered = memory
        .feeds
        .get(&story.feed)
        .map_or(record.covered, |read| record.covered.min(*read));
    time.earliest(config)
        .min(covered.max(time.now - LONGEST_GAP))
}

fn selection(
    stories: &[Story],
    record: &DeliveryRecord,
    edition: EditionId,
    config: &Config,
    time: &RunTime,
    since: impl Fn(&Story) -> DateTime<Utc>,
) -> Selection {
    let mut selection = Selection::default();
    for (index, story) in stories.iter().enumerate() {
        match record.edition_of(story, time.now) {
            Some(number) if number == edition.number => selection.given.push(index),
            None if story.latest.is_none_or(|at| at >= since(story)) => selection.new.push(index),
            _ => {}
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

/// A limit that the user chose is no loss. One that they may not know of is.
pub fn held_back_notice(selections: &[Selection], config: &Config) -> Option<String> {
    let held_back = selections
        .iter()
        .map(|selection| selection.held_back)
        .max()
        .filter(|count| *count > 0)?;
    config.max_items.is_none().then(|| {
        let items = counted(held_back, "item");
        format!("{items} did not fit the default limit of {DEFAULT_MAX_ITEMS}. Set `max_items` to choose your own.")
    })
}
