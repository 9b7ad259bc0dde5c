//! Remembers when each item first appeared in its feed, whatever date the feed gives it. That shows a *backdated* item,
//! which is new although its date is old, and a *stale* feed, which is busy as a rule but has nothing new today.

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::story::{HashId, Story};

/// How long an item is remembered after it has left its feed.
const ITEM_KEPT_FOR: TimeDelta = TimeDelta::days(14);
/// How many earlier weeks a day is compared with.
const WEEKS: i64 = 4;
/// With fewer items on the same weekday of those weeks, all told, a day with none may well be chance.
const LEAST_USUAL_ITEMS: usize = 15;
/// A feed that has had news within this time is not stale, even if that was before midnight.
const SHORTEST_STALENESS: TimeDelta = TimeDelta::hours(20);
/// How much earlier than in other weeks a day's last run may be. It covers a change to summer time.
const LEEWAY: TimeDelta = TimeDelta::minutes(90);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Arrivals(BTreeMap<HashId, FeedArrivals>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct FeedArrivals {
    /// The items, by their `ItemHashes::arrival`.
    items: BTreeMap<HashId, Sighting>,
    /// The days on which the feed was read.
    days: BTreeMap<NaiveDate, Day>,
}

/// The Unix times when a feed first and last held an item. The first is unknown for an item that was there at the
/// feed's first reading. It is a tuple so that it is stored as a short array.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sighting(Option<i64>, i64);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Day {
    new_items: usize,
    last_read: NaiveTime,
}

impl Arrivals {
    /// Records the items of `stories`, which are all that `feeds` hold now, and sets when each story `appeared`. It
    /// gives the `arrival` hashes of the items that no earlier run has seen. `local` is the edition's time in the
    /// digest's zone.
    pub fn record(
        &mut self,
        feeds: &[HashId],
        stories: &mut [Story],
        now: DateTime<Utc>,
        local: NaiveDateTime,
    ) -> HashSet<HashId> {
        let read_before: HashSet<_> = self.0.keys().copied().collect();
        let mut unseen = HashSet::new();
        for story in stories {
            let is_of_last_day = story.latest.is_some_and(|at| now - at < TimeDelta::days(1));
            for item in &story.hashes {
                let feed = self.0.entry(item.feed).or_default();
                let was_read_before = read_before.contains(&item.feed);
                let first = match feed.items.get(&item.arrival) {
                    Some(Sighting(first, _)) => *first,
                    None => {
                        unseen.insert(item.arrival);
                        // At a feed's first reading, only the dates can say which items are the day's.
                        if was_read_before || is_of_last_day {
                            feed.days.entry(local.date()).or_default().new_items += 1;
                        }
                        was_read_before.then_some(now.timestamp())
                    }
                };
                feed.items
                    .insert(item.arrival, Sighting(first, now.timestamp()));
                let appeared = first.and_then(DateTime::from_timestamp_secs);
                story.appeared = story.appeared.max(appeared);
            }
        }
        let expiry = (now - ITEM_KEPT_FOR).timestamp();
        for id in feeds {
            let feed = self.0.entry(*id).or_default();
            feed.days.entry(local.date()).or_default().last_read = local.time();
            feed.days
                .retain(|day, _| local.date() - *day <= TimeDelta::weeks(WEEKS));
            feed.items.retain(|_, Sighting(_, last)| *last > expiry);
        }
        unseen
    }

    /// If `feed` is stale, this gives the fewest new items that it had on this weekday in the last weeks. Call it after
    /// `record`.
    pub fn missed_items(
        &self,
        feed: HashId,
        now: DateTime<Utc>,
        local: NaiveDateTime,
    ) -> Option<usize> {
        let feed = self.0.get(&feed)?;
        let newest = feed
            .items
            .values()
            .filter_map(|Sighting(first, _)| *first)
            .max();
        let has_recent_news = newest.is_some_and(|at| at > (now - SHORTEST_STALENESS).timestamp());
        if has_recent_news || feed.days.get(&local.date())?.new_items > 0 {
            return None;
        }
        let same_weekdays: Vec<_> = (1..=WEEKS)
            .filter_map(|weeks| feed.days.get(&(local.date() - TimeDelta::weeks(weeks))))
            .collect();
        let fewest = same_weekdays.iter().map(|day| day.new_items).min()?;
        let total: usize = same_weekdays.iter().map(|day| day.new_items).sum();
        let is_busy = fewest > 0 && total >= LEAST_USUAL_ITEMS;
        // A digest that runs several times a day waits for its last run, since the news may still come.
        let usual_last_read = same_weekdays.iter().map(|day| day.last_read).min()?;
        let is_last_run = usual_last_read - local.time() <= LEEWAY;
        if is_busy && is_last_run {
            Some(fewest)
        } else {
            None
        }
    }

    pub fn retain_feeds(&mut self, is_kept: impl Fn(&HashId) -> bool) {
        self.0.retain(|feed, _| is_kept(feed));
    }
}
