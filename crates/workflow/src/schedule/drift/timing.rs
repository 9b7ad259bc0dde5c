//! Which slot a run was meant for, and what lay between it and the last run.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use guard_base::text::{cut, span};
use guard_wire::reset::Reset;

use crate::schedule::cron::Cron;
use crate::schedule::slots::{SHORTEST_INTERVAL, Schedule, Timetable};
use crate::schedule::terms::JobTerms;
use crate::schedule::workflow::Workflow;

/// The worst lateness reported of GitHub's scheduler. A run of a cron that repeats sooner may belong to an earlier slot.
const WORST_LATENESS: TimeDelta = TimeDelta::hours(12);
/// GitHub keeps no run for longer, so an older date is wrong.
const OLDEST_RUN: TimeDelta = TimeDelta::days(400);
const MOST_NAMED: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    /// The run's creation, or the clock where GitHub did not say.
    pub created_at: DateTime<Utc>,
    /// All `None` for manual runs and re-runs.
    pub slot: Option<DateTime<Utc>>,
    pub drift: Option<Duration>,
    pub missed_slots: Option<u32>,
    /// The latest of those slots, in order.
    pub missed: Vec<DateTime<Utc>>,
    /// Slots are so close that a late run can pass for the next one's.
    pub is_frequent: bool,
    /// The previous scheduled run's slot and creation.
    pub previous: Option<(DateTime<Utc>, DateTime<Utc>)>,
    pub zone: Option<Tz>,
    /// This job's `timeout-minutes`, where the workflow file gives a number.
    pub job_timeout: Option<Duration>,
    pub job_terms: JobTerms,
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
        let job = input
            .workflow
            .zip(input.job)
            .and_then(|(workflow, id)| workflow.job(id));
        let mut timing = Self {
            created_at: input.created_at,
            zone: listed.0.first().map(|schedule| schedule.zone),
            job_timeout: job.and_then(|job| job.timeout),
            job_terms: job.map(|job| job.terms.clone()).unwrap_or_default(),
            ..Self::default()
        };
        if input.scheduled {
            timing.place(input, &listed);
        }
        timing
    }

    pub fn is_later_than(&self, max_drift: Option<Duration>) -> bool {
        max_drift
            .zip(self.drift)
            .is_some_and(|(most, drift)| drift > most)
    }

    /// The run was created in another quota day than its slot.
    pub fn crossed_reset(&self, reset: Reset) -> Option<bool> {
        Some(reset.day(self.slot?) != reset.day(self.created_at))
    }

    /// This run and the last were meant for different quota days, and drift put them in the same one.
    pub fn shares_quota_day(&self, reset: Reset) -> bool {
        self.slot
            .zip(self.previous)
            .is_some_and(|(slot, (last_slot, last_created))| {
                reset.day(last_created) == reset.day(self.created_at)
                    && reset.day(last_slot) != reset.day(slot)
            })
    }

    /// An edit of the schedule discards waiting slots and adds ones that never existed, so nothing counts as missed.
    pub fn note_schedule_change(&mut self) {
        (self.missed_slots, self.missed, self.previous) = (None, Vec::new(), None);
        self.notes.push(
            "The schedule has changed since the last run, so missed slots were not counted."
                .to_owned(),
        );
    }

    /// A backup run has its real run's slot, and is not late for it.
    pub fn stand_in_for(&mut self, slot: Option<DateTime<Utc>>) {
        (self.slot, self.drift) = (slot, None);
    }

    /// Counts the missed slots again, from an earlier run than the last: those in between only stood by.
    pub fn count_from(&mut self, previous: DateTime<Utc>, timetable: &Timetable) {
        if let (Some(slot), Some(_)) = (self.slot, self.missed_slots) {
            self.look_back(slot, Some(previous), timetable);
        }
    }

    fn place(&mut self, input: TimingInput, listed: &Timetable) {
        let fired = self.fired(input.cron, listed);
        let slots = fired
            .0
            .iter()
            .filter_map(|schedule| Some((schedule.latest(self.created_at)?, schedule)));
        let Some((slot, schedule)) = slots.max_by_key(|(slot, _)| *slot) else {
            return self.notes.push(
                "The cron that started this run is unknown, so drift was not measured.".to_owned(),
            );
        };
        self.slot = Some(slot);
        self.drift = (self.created_at - slot).to_std().ok();
        self.zone = Some(schedule.zone);
        if let Some(gap) = fired
            .before(slot)
            .map(|earlier| slot - earlier)
            .filter(|gap| *gap < WORST_LATENESS)
        {
            self.notes.push(format!(
                "The slot before was only {} earlier and GitHub does not say which one it meant, so the run may be \
                 later than it seems.",
                span(gap.to_std().unwrap_or_default())
            ));
        }
        match input.workflow {
            None => self.look_back(slot, input.previous, &fired),
            Some(_) if listed.0.contains(schedule) => self.look_back(slot, input.previous, listed),
            Some(_) => self.notes.push(format!(
                "The workflow file no longer has the cron `{}` that started this run. Drift is measured from that \
                 cron, and missed slots were not counted.",
                schedule.cron
            )),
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
                self.notes.push(format!(
                    "The event's cron `{}` could not be read: {error}.",
                    cut(text, 80)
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
            self.notes.push(format!(
                "The cron `{cron}` is listed in several time zones; its latest slot was taken."
            ));
        }
        Timetable(same)
    }

    fn look_back(
        &mut self,
        slot: DateTime<Utc>,
        previous: Option<DateTime<Utc>>,
        timetable: &Timetable,
    ) {
        let Some(created) = previous.filter(|created| slot - *created < OLDEST_RUN) else {
            return;
        };
        // A run so late that it passed this slot still belongs to an earlier one.
        let Some(last_slot) = timetable.latest(created).min(timetable.before(slot)) else {
            return;
        };
        let between = timetable.expected(
            last_slot + SHORTEST_INTERVAL - TimeDelta::seconds(1),
            slot - SHORTEST_INTERVAL,
        );
        self.previous = Some((last_slot, created));
        self.missed_slots = between.len().try_into().ok();
        self.missed = between[between.len().saturating_sub(MOST_NAMED)..].to_vec();
        let mut neighbours = timetable
            .before(slot)
            .into_iter()
            .chain(timetable.next(slot));
        self.is_frequent = neighbours.any(|other| (slot - other).abs() < WORST_LATENESS);
    }
}

fn shared_zone(timetable: &Timetable) -> Option<Tz> {
    let zone = timetable.0.first()?.zone;
    timetable
        .0
        .iter()
        .all(|schedule| schedule.zone == zone)
        .then_some(zone)
}
