//! Which feeds have gone bad, and whether that has been told.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use guard_base::text::counted;

use crate::story::{Feed, HashId};

/// Fewer dates show no habit.
const LEAST_DATES: usize = 5;
const MOST_DATES: usize = 20;
const SHORTEST_SILENCE: TimeDelta = TimeDelta::days(7);
const PAUSES_IN_A_SILENCE: i32 = 3;
/// Outlasts a monthly schedule. A feed that is empty every weekend is told once, too.
const KEPT_FOR: TimeDelta = TimeDelta::days(35);

/// When each feed was last found in a trouble that has been told.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedHealth {
    dead: BTreeMap<HashId, DateTime<Utc>>,
    quiet: BTreeMap<HashId, DateTime<Utc>>,
}

impl FeedHealth {
    /// Whether that is news.
    pub fn found_dead(&mut self, feed: HashId, now: DateTime<Utc>) -> bool {
        self.dead.insert(feed, now).is_none()
    }

    /// What is wrong with it, if anything, and whether that is news.
    pub fn found_alive(&mut self, feed: &Feed, now: DateTime<Utc>) -> Option<(bool, String)> {
        self.dead.remove(&feed.id);
        let trouble = if feed.entries.is_empty() {
            "has no items".to_owned()
        } else {
            silence(feed, now)?
        };
        Some((self.quiet.insert(feed.id, now).is_none(), trouble))
    }

    pub fn forget_old(&mut self, now: DateTime<Utc>) {
        [&mut self.dead, &mut self.quiet]
            .into_iter()
            .for_each(|told| told.retain(|_, at| now - *at < KEPT_FOR));
    }
}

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
    (dates.len() >= LEAST_DATES && silence > SHORTEST_SILENCE.max(pause * PAUSES_IN_A_SILENCE)).then(|| {
        let (silence, pause) = (counted(silence.num_days(), "day"), counted(pause.num_days().max(1), "day"));
        format!("has had nothing new for {silence}, though it used to pause for about {pause} at most")
    })
}
