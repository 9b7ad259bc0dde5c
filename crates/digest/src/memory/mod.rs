//! What is kept between runs: hashes and times, and no text.

pub mod health;
pub mod store;

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::health::FeedHealth;
use crate::group::merge::SAME_NEWS_WITHIN;
use crate::story::{HashId, ItemHashes, Story};

pub const VERSION: u32 = 1;
/// Counted from when a thing was last met, so an item that stays in its feed is never forgotten.
const KEPT_FOR: TimeDelta = TimeDelta::days(90);
const HASH_LIMIT: usize = 100_000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub version: u32,
    pub edition: Option<EditionId>,
    /// Up to when each feed's news has been delivered.
    pub feeds: BTreeMap<HashId, DateTime<Utc>>,
    pub destinations: BTreeMap<HashId, DeliveryRecord>,
    pub health: FeedHealth,
}

/// Which edition a run works on. A rerun carries on with the same one.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct EditionId {
    pub number: u32,
    pub at: DateTime<Utc>,
}

/// What one file or chat has been given.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeliveryRecord {
    /// It has had all the news up to this time.
    pub covered: DateTime<Utc>,
    /// The last day on which it took anything.
    pub day: Option<NaiveDate>,
    pub page: Option<LastPage>,
    seen: BTreeMap<HashId, LastSeen>,
}

/// The edition that a story went out in, and the Unix time when a feed last held it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct LastSeen(u32, i64);

/// The page that a destination was last given.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LastPage {
    pub edition: u32,
    pub content: HashId,
    pub items: usize,
    pub summaries: usize,
}

impl Memory {
    /// Starts the clock for whatever is new, so that even a first run that fails leaves no gap.
    pub fn register<'a>(
        &mut self,
        destinations: &[HashId],
        feeds: impl Iterator<Item = &'a HashId>,
        since: DateTime<Utc>,
    ) {
        self.version = VERSION;
        for id in destinations {
            self.destinations
                .entry(*id)
                .or_insert_with(|| DeliveryRecord {
                    covered: since,
                    ..DeliveryRecord::default()
                });
        }
        for id in feeds {
            self.feeds.entry(*id).or_insert(since);
        }
    }

    /// Notes which delivered stories the feeds still hold, and forgets what is long gone.
    pub fn begin(&mut self, edition: EditionId, stories: &[Story], now: DateTime<Utc>) {
        let expiry = now - KEPT_FOR;
        self.edition = Some(edition);
        for record in self.destinations.values_mut() {
            for story in stories {
                if let Some(number) = record.edition_of(story, now) {
                    record.refresh(story, number, now);
                }
            }
            record.seen.retain(|_, seen| seen.1 > expiry.timestamp());
            record.trim();
        }
        self.destinations
            .retain(|_, record| record.covered > expiry || !record.seen.is_empty());
        self.feeds.retain(|_, read| *read > expiry);
    }

    pub fn knows(&self, story: &Story, now: DateTime<Utc>) -> bool {
        self.destinations
            .values()
            .any(|record| record.edition_of(story, now).is_some())
    }

    pub fn has_delivered(&self, destination: HashId) -> bool {
        self.destinations
            .get(&destination)
            .is_some_and(|record| record.day.is_some())
    }

    /// The newer of two copies. Only the one that `destination` keeps knows what it holds, as a push can fail.
    pub fn beside(self, kept: Self, destination: HashId) -> Self {
        let record = kept.destinations.get(&destination).cloned();
        let age = |memory: &Self| memory.edition.map(|edition| edition.at);
        let mut newer = if age(&kept) > age(&self) { kept } else { self };
        newer.destinations.remove(&destination);
        newer
            .destinations
            .extend(record.map(|record| (destination, record)));
        newer
    }

    /// Without the items that no feed has held since `time`.
    pub fn since(&self, time: DateTime<Utc>) -> Self {
        let mut recent = self.clone();
        recent
            .destinations
            .values_mut()
            .for_each(|record| record.seen.retain(|_, seen| seen.1 >= time.timestamp()));
        recent
    }

    pub fn number(&self) -> u32 {
        self.edition.map_or(0, |edition| edition.number)
    }

    pub fn record(&mut self, destination: HashId) -> &mut DeliveryRecord {
        self.destinations.entry(destination).or_default()
    }

    /// A destination that missed this edition is still owed what a returning feed brought.
    pub fn feeds_were_read(&mut self, feeds: &[HashId], now: DateTime<Utc>) {
        let oldest = feeds
            .iter()
            .filter_map(|id| self.feeds.get(id).copied())
            .min()
            .unwrap_or(now);
        for record in self
            .destinations
            .values_mut()
            .filter(|record| record.covered < now)
        {
            record.covered = record.covered.min(oldest);
        }
        self.feeds.extend(feeds.iter().map(|id| (*id, now)));
    }
}

impl DeliveryRecord {
    /// The edition that had one of its reports, or had the story before each of them came.
    pub fn edition_of(&self, story: &Story, now: DateTime<Utc>) -> Option<u32> {
        let delivered = |item| {
            self.delivered(item)
                .or_else(|| self.delivered_by_another_feed(item, now))
        };
        let passed = |item| {
            passed_over(item)
                .find_map(|hash| self.seen.get(&hash))
                .map(|seen| seen.0)
        };
        let all_passed = || {
            story
                .hashes
                .iter()
                .map(passed)
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .max()
        };
        story.hashes.iter().find_map(delivered).or_else(all_passed)
    }

    fn delivered(&self, item: &ItemHashes) -> Option<u32> {
        item.own
            .iter()
            .find_map(|hash| self.seen.get(hash))
            .map(|seen| seen.0)
    }

    /// A feed that gives its own page again has news there, such as today's forecast.
    fn delivered_by_another_feed(&self, item: &ItemHashes, now: DateTime<Utc>) -> Option<u32> {
        let foreign = item
            .shared
            .iter()
            .filter(|hash| !self.seen.contains_key(&paired(**hash, item.feed)));
        let mut seen = foreign.filter_map(|hash| self.seen.get(hash));
        seen.find(|seen| seen.1 >= (now - SAME_NEWS_WITHIN).timestamp())
            .map(|seen| seen.0)
    }

    pub fn note(&mut self, story: &Story, edition: u32, now: DateTime<Utc>) {
        self.add(story.hashes.iter().flat_map(every_hash), edition, now);
    }

    /// A late report is passed over, and hides no later one: else a running story would never be news again.
    fn refresh(&mut self, story: &Story, edition: u32, now: DateTime<Utc>) {
        for item in &story.hashes {
            match self.delivered(item) {
                Some(edition) => self.add(every_hash(item), edition, now),
                None => self.add(passed_over(item).chain(of_feed(item)), edition, now),
            }
        }
    }

    fn add(&mut self, hashes: impl Iterator<Item = HashId>, edition: u32, now: DateTime<Utc>) {
        self.seen
            .extend(hashes.map(|hash| (hash, LastSeen(edition, now.timestamp()))));
    }

    fn trim(&mut self) {
        let Some(excess) = self.seen.len().checked_sub(HASH_LIMIT) else {
            return;
        };
        for (_, hash) in self
            .seen
            .iter()
            .map(|(hash, seen)| (seen.1, *hash))
            .k_smallest(excess)
        {
            self.seen.remove(&hash);
        }
    }
}

fn every_hash(item: &ItemHashes) -> impl Iterator<Item = HashId> {
    item.own
        .iter()
        .chain(&item.shared)
        .copied()
        .chain(of_feed(item))
}

fn of_feed(item: &ItemHashes) -> impl Iterator<Item = HashId> {
    item.shared.iter().map(|hash| paired(*hash, item.feed))
}

fn passed_over(item: &ItemHashes) -> impl Iterator<Item = HashId> {
    item.own.iter().map(|hash| paired(*hash, HashId::default()))
}

fn paired(one: HashId, other: HashId) -> HashId {
    HashId::of(&[one.0.to_be_bytes(), other.0.to_be_bytes()])
}
