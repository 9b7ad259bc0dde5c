//! When this run takes place, and so which date its edition has and how far back it looks for news.

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use chrono_tz::Tz;

use guard_base::env::Env;
use guard_base::github::Context;
use guard_base::values;

use crate::memory::EditionId;
use crate::settings::config::Config;

/// The moment of this run, as the clock and the schedule each see it.
pub struct RunTime {
    /// When the run started.
    pub now: DateTime<Utc>,
    /// The time that the workflow's schedule set for this run, if the guard gave one. GitHub often starts a run later.
    slot: Option<DateTime<Utc>>,
    /// Whether a person started the run. Such a run may still have a slot, if it makes up for a scheduled one.
    pub is_manual: bool,
    /// The zone that decides where a day ends.
    zone: Tz,
}

impl RunTime {
    pub fn new(now: DateTime<Utc>, zone: Tz, env: &Env) -> Self {
        Self {
            now,
            slot: env
                .get("QUOTA_GUARD_SLOT")
                .and_then(|text| values::time(text).ok()),
            is_manual: Context::read(env).is_manual(),
            zone,
        }
    }

    /// The time that the edition is dated.
    pub fn at(&self) -> DateTime<Utc> {
        self.slot.unwrap_or(self.now)
    }

    /// The edition's date, in the digest's time zone.
    pub fn day(&self) -> NaiveDate {
        self.local().date()
    }

    /// The edition's date and time, in the digest's time zone.
    pub fn local(&self) -> NaiveDateTime {
        self.at().with_timezone(&self.zone).naive_local()
    }

    /// How far back the setting `max_age`, the greatest age of news, reaches. It counts from the slot, so that a run
    /// that starts late loses no news, or from now if the slot is still to come. With `max_age: none` this is the
    /// edition's own time, and `select` lets news of any age through.
    pub fn earliest(&self, config: &Config) -> DateTime<Utc> {
        self.at().min(self.now) - config.max_age.unwrap_or_default()
    }

    pub fn is_on_same_day(&self, at: DateTime<Utc>) -> bool {
        at.with_timezone(&self.zone).date_naive() == self.day()
    }

    pub fn is_unscheduled(&self) -> bool {
        self.slot.is_none() || self.is_manual
    }

    /// Whether this run carries on with `edition`: it has the same slot, or is an unscheduled run on the same day.
    pub fn is_rerun_of(&self, edition: EditionId) -> bool {
        self.slot == Some(edition.at) || (self.is_unscheduled() && self.is_on_same_day(edition.at))
    }
}
