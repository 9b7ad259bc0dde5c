//! Remembers which feeds were reported as *dead* (they could not be read) or *quiet* (they are empty, or have had no
//! news for unusually long), so that the digest warns of each feed once, and not in every run.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use guard_base::text::counted;

use crate::story::{Feed, HashId};

/// A feed with fewer dates than this does not show how often it publishes.
const LEAST_DATES: usize = 5;
/// Only this many of a feed's newest dates are used to find its longest pause.
const MOST_DATES: usize = 20;
/// A feed that has had news within this time is not quiet, however often it used to publish.
const SHORTEST_SILENCE: TimeDelta = TimeDelta::days(7);
/// A feed is quiet once it has been silent for this many times its longest recent pause.
const PAUSES_IN_A_SILENCE: i32 = 3;
/// How long a feed stays on record after it was last found dead or quiet. This is over a month, so that a monthly
/// digest does not report it again.
const KEPT_FOR: TimeDelta = TimeDelta::days(35);

/// When each reported feed was last found dead or quiet.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedHealth {
    dead: BTreeMap<HashId, DateTime<Utc>>,
    quiet: BTreeMap<HashId, DateTime<Utc>>,
}

pub struct QuietFeed {
    /// Words that follow the feed's name in a notice, such as "has no items".
    pub description: String,
    /// Whether no earlier run has reported it.
    pub is_new: bool,
}

impl FeedHealth {
    /// Records that `feed` is dead, and says whether no earlier run has reported that.
    pub fn found_dead(&mut self, feed: HashId, now: DateTime<Utc>) -> bool {
        self.dead.insert(feed, now).is_none()
    }

    /// Records that `feed` could be read. It returns `None` unless the feed is quiet.
    pub fn found_alive(&mut self, feed: &Feed, now: DateTime<Utc>) -> Option<QuietFeed> {
        self.dead.remove(&feed.id);
        // The feed is not taken out of `quiet` when it has news again, so that one which is empty every weekend is
        // reported only once.
        let description = if feed.entries.is_empty() {
            "has no items".to_owned()
        } else {
            silence(feed, now)?
        };
        let is_new = self.quiet.insert(feed.id, now).is_none();
        Some(QuietFeed {
            description,
            is_new,
        })
    }

    pub fn forget_old(&mut self, now: DateTime<Utc>) {
        self.dead.retain(|_, at| now - *at < KEPT_FOR);
        self.quiet.retain(|_, at| now - *at < KEPT_FOR);
    }
}

/// Describes the feed's silence, if it is unusually long. A feed with any undated item is never judged silent.
fn silence(feed: &Feed, now: DateTime<Utc>) -> Option<String> {
    let dates: Vec<_> = feed
        .entries
        .iter()
        .map(|entry| entry.published)
        .collect::<Option<_>>()?;
    let dates: Vec<_> = dates
        .into_iter()
        .sorted()
        .rev()
        .dedup()
        .take(MOST_DATES)
        .collect();
    let pause = dates
        .iter()
        .tuple_windows()
        .map(|(later, earlier)| *later - *earlier)
        .max()?;
    let silence = now - *dates.first()?;
    let longest_usual_silence = SHORTEST_SILENCE.max(pause * PAUSES_IN_A_SILENCE);
    if dates.len() < LEAST_DATES || silence <= longest_usual_silence {
        return None;
    }
    let silence = counted(silence.num_days(), "day");
    let pause = counted(pause.num_days().max(1), "day");
    Some(format!(
        "has had nothing new for {silence}, though it used to pause for about {pause} at most"
    ))
}
