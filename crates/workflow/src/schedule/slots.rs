//! Turns crons into slots: the moments, in UTC, at which they fire. It allows for time zones and daylight saving.

use chrono::{DateTime, Days, MappedLocalTime, NaiveDate, TimeDelta, TimeZone, Utc};
use chrono_tz::{GapInfo, Tz};

use super::cron::Cron;

/// GitHub starts a workflow no more often than this, whatever the cron says.
pub const SHORTEST_INTERVAL: TimeDelta = TimeDelta::minutes(5);

/// A cron in its time zone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub cron: Cron,
    pub zone: Tz,
}

impl Schedule {
    /// The slots after `at`, in order. Endless, unless the cron never fires.
    pub fn after(&self, at: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> {
        let first_date = if self.cron.ever_fires() {
            // A clock change late in the evening can push a slot of yesterday into today.
            self.date(at).checked_sub_days(Days::new(1))
        } else {
            // Without this, the search would go through every date there is.
            None
        };
        let dates = std::iter::successors(first_date, NaiveDate::succ_opt);
        // The filter drops the slots up to `at`, and repeats: several times that the clocks skip move to one moment.
        let mut last = at;
        dates.flat_map(|date| self.on(date)).filter(move |slot| {
            let is_new = *slot > last;
            last = last.max(*slot);
            is_new
        })
    }

    pub fn next(&self, at: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.after(at).next()
    }

    /// The latest slot at or before `at`.
    pub fn latest(&self, at: DateTime<Utc>) -> Option<DateTime<Utc>> {
        if !self.cron.ever_fires() {
            return None;
        }
        let mut dates = std::iter::successors(Some(self.date(at)), NaiveDate::pred_opt);
        dates.find_map(|date| self.on(date).into_iter().rfind(|slot| *slot <= at))
    }

    /// The slots after `from`, up to and including `to`.
    pub fn between(
        &self,
        from: DateTime<Utc>,
        to: DateTime<Utc>,
    ) -> impl Iterator<Item = DateTime<Utc>> {
        self.after(from).take_while(move |slot| *slot <= to)
    }

    /// As `between`, but where the clocks go back and an hour occurs twice, it leaves out the slots of the second
    /// occurrence. GitHub may or may not run those.
    fn certain(
        &self,
        from: DateTime<Utc>,
        to: DateTime<Utc>,
    ) -> impl Iterator<Item = DateTime<Utc>> {
        self.between(from, to).filter(|slot| {
            let local = slot.with_timezone(&self.zone);
            let first_pass = self
                .zone
                .from_local_datetime(&local.naive_local())
                .earliest();
            first_pass == Some(local)
        })
    }

    fn date(&self, at: DateTime<Utc>) -> NaiveDate {
        at.with_timezone(&self.zone).date_naive()
    }

    /// The slots of one local date, in order. A time that the clocks skip in spring moves to the end of the gap.
    /// One that they repeat in autumn counts once, unless the cron fires in every hour.
    fn on(&self, date: NaiveDate) -> Vec<DateTime<Utc>> {
        if !self.cron.fires_on(date) {
            return Vec::new();
        }
        let mut slots = Vec::new();
        for time in self.cron.times() {
            let local = date.and_time(time);
            match self.zone.from_local_datetime(&local) {
                MappedLocalTime::Single(at) => slots.push(at.to_utc()),
                MappedLocalTime::Ambiguous(first, second) => {
                    slots.push(first.to_utc());
                    if self.cron.hour.is_full() {
                        slots.push(second.to_utc());
                    }
                }
                MappedLocalTime::None => {
                    if let Some(gap) = GapInfo::new(&local, &self.zone)
                        && let Some(end) = gap.end
                    {
                        slots.push(end.to_utc());
                    }
                }
            }
        }
        slots.sort_unstable();
        slots
    }
}

/// All the schedules of one workflow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timetable(pub Vec<Schedule>);

impl Timetable {
    pub fn next(&self, at: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.0.iter().filter_map(|schedule| schedule.next(at)).min()
    }

    /// The latest slot at or before `at`.
    pub fn latest(&self, at: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.0
            .iter()
            .filter_map(|schedule| schedule.latest(at))
            .max()
    }

    /// The latest slot strictly before `at`.
    pub fn before(&self, at: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.latest(at - TimeDelta::nanoseconds(1))
    }

    /// The slots after `from`, up to and including `to`, for which GitHub should start a run. They are in order and at
    /// least five minutes apart, and an hour that occurs twice when the clocks go back is taken once.
    pub fn expected(&self, from: DateTime<Utc>, to: DateTime<Utc>) -> Vec<DateTime<Utc>> {
        let mut slots: Vec<_> = self
            .0
            .iter()
            .flat_map(|schedule| schedule.certain(from, to))
            .collect();
        slots.sort_unstable();
        slots.dedup_by(|later, kept| *later - *kept < SHORTEST_INTERVAL);
        slots
    }
}

#[cfg(test)]
mod tests;
