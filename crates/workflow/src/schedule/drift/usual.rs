//! How late GitHub starts a repository's scheduled runs.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::schedule::slots::Timetable;

/// Within the two to six hours that busy repositories reported in 2026.
const ASSUMED: Duration = Duration::from_secs(3 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DriftSource {
    Measured,
    Assumed,
    Setting,
}

#[derive(Clone, Copy, Debug)]
pub struct UsualDrift {
    /// The lateness that a slot must be able to take.
    pub allowance: Duration,
    pub source: DriftSource,
    pub runs: usize,
}

impl UsualDrift {
    pub fn set(allowance: Duration) -> Self {
        Self {
            allowance,
            source: DriftSource::Setting,
            runs: 0,
        }
    }

    /// The worst of the workflows' 90th percentiles. Pooling them would let an hourly cron, whose runs never
    /// look over an hour late, hide the hours that a daily one waits.
    pub fn measure(workflows: &[(Timetable, Vec<DateTime<Utc>>)]) -> Self {
        let percentile = |(timetable, created): &(Timetable, Vec<DateTime<Utc>>)| {
            let lateness = |at: &DateTime<Utc>| (*at - timetable.latest(*at)?).to_std().ok();
            let mut samples: Vec<Duration> = created.iter().filter_map(lateness).collect();
            samples.sort_unstable();
            samples
                .get((samples.len() * 9).div_ceil(10).checked_sub(1)?)
                .copied()
        };
        let runs = workflows.iter().map(|(_, created)| created.len()).sum();
        match workflows.iter().filter_map(percentile).max() {
            Some(allowance) => Self {
                allowance,
                source: DriftSource::Measured,
                runs,
            },
            None => Self {
                allowance: ASSUMED,
                source: DriftSource::Assumed,
                runs: 0,
            },
        }
    }
}
