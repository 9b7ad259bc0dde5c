//! Works out which slot a scheduled run was meant for, how late it is, and how many slots before it had no run.
//!
//! A slot is a time that a cron names, and drift is how long after it GitHub created the run. GitHub tells a run
//! its cron but not its slot. A quota day is the time from one daily reset of a provider's quota to the next.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use guard_base::say;
use guard_base::text::{cut, span};
use guard_wire::reset::Reset;

use super::outlook::Outlook;
use crate::file::terms::JobTerms;
use crate::file::workflow::Workflow;
use crate::schedule::cron::Cron;
use crate::schedule::slots::{SHORTEST_INTERVAL, Schedule, Timetable};

/// The worst lateness reported of GitHub's scheduler. If two slots are closer together than this, a very late run for
/// the first cannot be told from a run for the second.
const WORST_LATENESS: TimeDelta = TimeDelta::hours(12);
/// GitHub keeps no run for longer, so an older date is wrong.
const OLDEST_RUN: TimeDelta = TimeDelta::days(400);
const MAX_NAMED_SLOTS: usize = 5;

/// When a run started against its schedule, and what its workflow file says of the job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    /// The run's creation, or the clock where GitHub did not say.
    pub created_at: DateTime<Utc>,
    /// The slot that the run was meant for. This, `drift` and `missed_slots` are `None` for manual runs and re-runs,
    /// and where they could not be worked out.
    pub slot: Option<DateTime<Utc>>,
    pub drift: Option<Duration>,
    /// How many slots since the previous scheduled run had no run.
    pub missed_slots: Option<u32>,
    /// The latest few of those slots, in order.
    pub missed: Vec<DateTime<Utc>>,
    /// Slots are so close that a late run can pass for the next one's.
    pub is_frequent: bool,
    /// The previous scheduled run's slot and creation.
    pub previous: Option<(DateTime<Utc>, DateTime<Utc>)>,
    /// The time zone of the cron that started the run, or else of the workflow's first cron.
    pub zone: Option<Tz>,
    /// This job's `timeout-minutes`, where the workflow file gives a number.
    pub job_timeout: Option<Duration>,
    /// The shortest `timeout-minutes` of the steps in which this job may wait for a slot.
    pub guard_timeout: Option<Duration>,
    pub job_terms: JobTerms,
    /// `None` if the workflow file could not be read.
    pub outlook: Option<Outlook>,
    /// What could not be measured and why, as plain sentences.
    pub notes: Vec<String>,
}

/// What could be learned about a run.
#[derive(Clone, Copy, Default)]
pub struct TimingInput<'a> {
    pub created_at: DateTime<Utc>,
    /// Started by a cron, and not a re-run.
    pub scheduled: bool,
    /// The cron that the event names.
    pub cron: Option<&'a str>,
    pub workflow: Option<&'a Workflow>,
    pub job: Option<&'a str>,
    /// The creation of the previous scheduled run.
    pub previous: Option<DateTime<Utc>>,
}

impl Timing {
    pub fn of(input: TimingInput) -> Self {
        let listed = input.workflow.map(Workflow::timetable).unwrap_or_default();
        let job = match (input.workflow, input.job) {
            (Some(workflow), Some(id)) => workflow.job(id),
            _ => None,
        };
        let mut timing = Self {
            created_at: input.created_at,
            zone: listed.0.first().map(|schedule| schedule.zone),
            job_timeout: job.and_then(|job| job.timeout),
            guard_timeout: job
                .and_then(|job| job.line_holders().filter_map(|guard| guard.timeout).min()),
            job_terms: job.map(|job| job.terms.clone()).unwrap_or_default(),
            outlook: input
                .workflow
                .map(|workflow| Outlook::of(workflow, job, input.created_at)),
            ..Self::default()
        };
        if input.scheduled {
            timing.find_slot(input, &listed);
        }
        timing
    }

    pub fn is_later_than(&self, max_drift: Option<Duration>) -> bool {
        match (self.drift, max_drift) {
            (Some(drift), Some(max_drift)) => drift > max_drift,
            _ => false,
        }
    }

    /// Whether the run was created in another quota day than its slot. `None` if it has no slot.
    pub fn crossed_reset(&self, reset: Reset) -> Option<bool> {
        Some(reset.day(self.slot?) != reset.day(self.created_at))
    }

    /// Whether this run and the last were meant for different quota days, and drift put them in the same one.
    pub fn shares_quota_day(&self, reset: Reset) -> bool {
        let Some(slot) = self.slot else {
            return false;
        };
        let Some((last_slot, last_created)) = self.previous else {
            return false;
        };
        let ran_in_same_day = reset.day(last_created) == reset.day(self.created_at);
        let meant_for_same_day = reset.day(last_slot) == reset.day(slot);
        ran_in_same_day && !meant_for_same_day
    }

    /// Drops the count of missed slots, for a schedule that was edited since the last run. The new crons name past
    /// times at which no run was ever due.
    pub fn note_schedule_change(&mut self) {
        self.forget_missed_slots();
        self.notes.push(say!("drift-schedule-changed"));
    }

    /// Marks this as a backup run: an extra run that makes up for `slot`, which delivered nothing. The run takes that
    /// slot as its own, and does not count as late.
    pub fn make_up_for(&mut self, slot: DateTime<Utc>) {
        self.slot = Some(slot);
        self.drift = None;
    }

    /// Marks this as an early run for `slot`. It is late only if it was created after the slot, however long it waits.
    pub fn wait_for(&mut self, slot: DateTime<Utc>) {
        self.slot = Some(slot);
        self.created_at = self.created_at.max(slot);
        self.drift = (self.created_at - slot).to_std().ok();
    }

    pub fn forget_missed_slots(&mut self) {
        self.missed_slots = None;
        self.missed = Vec::new();
        self.previous = None;
    }

    /// Finds the run's slot, and from that its drift and the slots missed. `listed` holds the workflow file's schedules.
    fn find_slot(&mut self, input: TimingInput, listed: &Timetable) {
        let fired = self.fired(input.cron, listed);
        let slots = fired
            .0
            .iter()
            .filter_map(|schedule| Some((schedule.latest(self.created_at)?, schedule)));
        let Some((slot, schedule)) = slots.max_by_key(|(slot, _)| *slot) else {
            self.notes.push(say!("drift-unknown-cron"));
            return;
        };
        self.slot = Some(slot);
        self.drift = (self.created_at - slot).to_std().ok();
        self.zone = Some(schedule.zone);
        if let Some(earlier) = fired.before(slot)
            && slot - earlier < WORST_LATENESS
        {
            let gap = slot - earlier;
            self.notes.push(say!(
                "drift-close-slots",
                length = span(gap.to_std().unwrap_or_default())
            ));
        }
        // Missed slots are counted over all the workflow's crons, or over the cron that fired if the file is unknown.
        match input.workflow {
            None => self.count_missed_slots(slot, input.previous, &fired),
            Some(_) if listed.0.contains(schedule) => {
                self.count_missed_slots(slot, input.previous, listed)
            }
            Some(_) => self
                .notes
                .push(say!("drift-cron-removed", cron = schedule.cron.to_string())),
        }
    }

    /// The schedules that may have started the run. The event names a cron but not its zone.
    fn fired(&mut self, named: Option<&str>, listed: &Timetable) -> Timetable {
        let Some(text) = named else {
            return listed.clone();
        };
        let cron = match Cron::parse(text) {
            Ok(cron) => cron,
            Err(error) => {
                self.notes.push(say!(
                    "drift-unreadable-cron",
                    cron = cut(text, 80),
                    error = error.to_string()
                ));
                return Timetable::default();
            }
        };
        let same: Vec<_> = listed
            .0
            .iter()
            .filter(|schedule| schedule.cron == cron)
            .cloned()
            .collect();
        let Some(first) = same.first() else {
            return Timetable(vec![Schedule {
                cron,
                zone: shared_zone(listed).unwrap_or(Tz::UTC),
            }]);
        };
        if same.iter().any(|schedule| schedule.zone != first.zone) {
            self.notes
                .push(say!("drift-several-zones", cron = cron.to_string()));
        }
        Timetable(same)
    }

    /// Counts the slots between `slot` and that of the run which was created at `previous`.
    pub fn count_missed_slots(
        &mut self,
        slot: DateTime<Utc>,
        previous: Option<DateTime<Utc>>,
        timetable: &Timetable,
    ) {
        let Some(created) = previous.filter(|created| slot - *created < OLDEST_RUN) else {
            return;
        };
        // The previous run's slot is the last one before its creation. If that run was so late that it was created
        // after `slot`, it is given the slot before `slot`.
        let Some(last_slot) = timetable.latest(created).min(timetable.before(slot)) else {
            return;
        };
        // GitHub starts no run for a slot that is closer than `SHORTEST_INTERVAL` to `last_slot` or `slot`, so that is
        // not a missed one. `expected` leaves out the start of its range, which is why the range starts a second early.
        let between = timetable.expected(
            last_slot + SHORTEST_INTERVAL - TimeDelta::seconds(1),
            slot - SHORTEST_INTERVAL,
        );
        self.previous = Some((last_slot, created));
        self.missed_slots = between.len().try_into().ok();
        self.missed = between[between.len().saturating_sub(MAX_NAMED_SLOTS)..].to_vec();
        let mut neighbours = timetable
            .before(slot)
            .into_iter()
            .chain(timetable.next(slot));
        self.is_frequent = neighbours.any(|other| (slot - other).abs() < WORST_LATENESS);
    }
}

/// The time zone of all the schedules, if they have the same one.
fn shared_zone(timetable: &Timetable) -> Option<Tz> {
    let zone = timetable.0.first()?.zone;
    let is_shared = timetable.0.iter().all(|schedule| schedule.zone == zone);
    if is_shared { Some(zone) } else { None }
}

#[cfg(test)]
mod tests;
