//! When a provider's quota day ends, and so when a spent daily quota comes back. Each provider's row in the catalog
//! names its `Reset`.

use chrono::{DateTime, Days, NaiveDate, NaiveTime, TimeDelta, TimeZone, Utc};
use chrono_tz::America::Los_Angeles;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

/// The moment at which a provider's daily quotas start again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reset {
    #[default]
    MidnightPacific,
    MidnightUtc,
    /// The allowance refills all the time. Days are still counted, in UTC.
    Continuous,
}

impl Reset {
    /// The quota day that `at` falls in.
    pub fn day(self, at: DateTime<Utc>) -> NaiveDate {
        at.with_timezone(&self.zone()).date_naive()
    }

    /// The start of the next quota day, always after `at`.
    pub fn next(self, at: DateTime<Utc>) -> DateTime<Utc> {
        let midnight = (self.day(at) + Days::new(1)).and_time(NaiveTime::MIN);
        let local = self.zone().from_local_datetime(&midnight).earliest();
        local.map_or(at + TimeDelta::days(1), |reset| reset.to_utc())
    }

    /// The first time after `at` when a spent quota may be back: the provider's reset or midnight UTC, whichever is
    /// sooner. Gemini's day ends at midnight Pacific, but its errors sometimes point to 00:00 UTC.
    pub fn next_possible(self, at: DateTime<Utc>) -> DateTime<Utc> {
        self.next(at).min(Self::MidnightUtc.next(at))
    }

    fn zone(self) -> Tz {
        match self {
            Self::MidnightPacific => Los_Angeles,
            Self::MidnightUtc | Self::Continuous => Tz::UTC,
        }
    }
}

/// Whether `at` is further after `now` than a difference between two machines' clocks would explain.
pub fn is_implausibly_ahead(at: DateTime<Utc>, now: DateTime<Utc>) -> bool {
    at - now > TimeDelta::minutes(5)
}
