//! Slots that sit badly: before a reset, on a busy minute, or on top of another model job.

use std::{collections::BTreeSet, time::Duration};

use chrono::{DateTime, TimeDelta, Timelike, Utc};
use chrono_tz::America::Los_Angeles;
use chrono_tz::OffsetComponents;
use itertools::Itertools;

use guard_base::text::span;
use guard_wire::catalog::Provider;
use guard_wire::reset::Reset;

use super::crons::cron_place;
use super::problem::Problem;
use super::problem::Severity::{Advice, Warning};
use crate::schedule::cron::{Cron, Field};
use crate::schedule::slots::Schedule;
use crate::schedule::workflow::{CronEntry, Workflow};

/// A cron that fires more often in a day has a slot before the reset wherever it is put.
const MOVABLE_SLOTS: usize = 6;
/// A cron with more minutes in an hour loses little when one of them is busy.
const MOVABLE_MINUTES: usize = 4;
/// A year of a movable cron, so that both seasons are seen.
const SLOT_LIMIT: usize = 366 * MOVABLE_SLOTS;
const NEXT_SLOTS: usize = 10;
const TOGETHER: TimeDelta = TimeDelta::minutes(10);
const MINUTE_SHIFTS: [u32; 6] = [0, 17, 37, 7, 27, 47];

type Slots = Vec<DateTime<Utc>>;

/// A cron that GitHub accepts.
#[derive(Clone, Debug)]
pub struct ScheduleRow {
    pub file: String,
    pub line: usize,
    /// The cron as the file has it.
    pub written: String,
    pub schedule: Schedule,
    pub next: Vec<DateTime<Utc>>,
    /// The resets of the quotas that its jobs spend.
    pub resets: Vec<Reset>,
}

/// A valid entry with its surroundings.
pub struct ValidCron<'a> {
    pub file: &'a str,
    pub line: usize,
    pub workflow: &'a Workflow,
    pub entry: &'a CronEntry,
    pub schedule: Schedule,
}

impl<'a> ValidCron<'a> {
    pub fn of(file: &'a str, workflow: &'a Workflow, entry: &'a CronEntry) -> Option<Self> {
        let schedule = entry.schedule().ok()?;
        Some(Self {
            file,
            line: workflow.line(&cron_place(entry)),
            workflow,
            entry,
            schedule,
        })
    }
}

/// What the jobs that one cron starts spend.
struct QuotaNeeds {
    calls_model: bool,
    /// Empty where the file does not show which.
    providers: BTreeSet<Provider>,
}

impl QuotaNeeds {
    fn of(listed: &ValidCron) -> Self {
        let jobs = listed
            .workflow
            .jobs
            .iter()
            .filter(|job| job.calls_model && job.runs_for(&listed.entry.cron));
        Self {
            calls_model: jobs.clone().next().is_some(),
            providers: jobs.flat_map(|job| job.providers.clone()).collect(),
        }
    }

    fn resets(&self) -> Vec<Reset> {
        if self.providers.is_empty() {
            return vec![Reset::MidnightPacific];
        }
        let applies = |reset: &Reset| {
            self.providers
                .iter()
                .any(|provider| provider.profile().reset == *reset)
        };
        [Reset::MidnightPacific, Reset::MidnightUtc]
            .into_iter()
            .filter(applies)
            .collect()
    }

    fn competes_with(&self, other: &Self) -> bool {
        let unknown = self.providers.is_empty() || other.providers.is_empty();
        self.calls_model
            && other.calls_model
            && (unknown || !self.providers.is_disjoint(&other.providers))
    }
}

pub fn check(
    listed: &[ValidCron],
    drift: Duration,
    at: DateTime<Utc>,
) -> (Vec<ScheduleRow>, Vec<Problem>) {
    let all_needs: Vec<QuotaNeeds> = listed.iter().map(QuotaNeeds::of).collect();
    // A script can hide its model from the workflow file, so with no sign of one anywhere every cron is a suspect.
    let no_signs = !all_needs.iter().any(|needs| needs.calls_model);
    let slots: Vec<Slots> = listed
        .iter()
        .map(|each| year(&each.schedule, at).collect())
        .collect();
    // Where each cron will be once the fixes so far are taken, so that no two fixes collide.
    let mut planned = slots.clone();
    let (mut rows, mut findings) = (Vec::new(), Vec::new());
    for (index, (this, needs)) in listed.iter().zip(&all_needs).enumerate() {
        let resets = if needs.calls_model || no_signs {
            needs.resets()
        } else {
            Vec::new()
        };
        let movable = this.schedule.cron.times().count() <= MOVABLE_SLOTS;
        let limits = PlacementRules {
            resets: if movable { &resets } else { &[] },
            drift,
            at,
        };
        let competitors: Vec<usize> = (0..listed.len())
            .filter(|other| {
                listed[*other].file != this.file && needs.competes_with(&all_needs[*other])
            })
            .collect();
        let clash = competitors
            .iter()
            .filter(|other| **other < index)
            .find_map(|other| {
                let slot = slots[index]
                    .iter()
                    .find(|slot| is_near(&slots[*other], **slot))?;
                Some(together(&listed[*other], *slot))
            });
        let risks = limits
            .resets
            .iter()
            .filter_map(|reset| reset_risk(&slots[index], *reset, drift, needs));
        let problems: Vec<Problem> = risks
            .chain(clash)
            .chain(busy_minute(&this.schedule, at))
            .collect();
        if !problems.is_empty() {
            let taken: Vec<&Slots> = competitors.iter().map(|other| &planned[*other]).collect();
            let better = limits.better(&this.schedule, &taken);
            if let Some(better) = &better {
                planned[index] = year(better, at).collect();
            }
            let cron = better.map(|better| better.cron);
            findings.extend(
                problems
                    .into_iter()
                    .map(|problem| problem.or_write(cron.as_ref()).at(this.file, this.line)),
            );
        }
        let next = this.schedule.after(at).take(NEXT_SLOTS).collect();
        let (file, written) = (this.file.to_owned(), this.entry.cron.clone());
        rows.push(ScheduleRow {
            file,
            line: this.line,
            written,
            schedule: this.schedule.clone(),
            next,
            resets,
        });
    }
    (rows, findings)
}

fn year(schedule: &Schedule, at: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> {
    schedule
        .between(at, at + TimeDelta::days(366))
        .take(SLOT_LIMIT)
}

fn is_near(slots: &[DateTime<Utc>], at: DateTime<Utc>) -> bool {
    slots
        .get(slots.partition_point(|slot| *slot <= at - TOGETHER))
        .is_some_and(|slot| *slot < at + TOGETHER)
}

fn margin(slot: DateTime<Utc>, reset: Reset) -> Duration {
    (reset.next(slot) - slot).to_std().unwrap_or_default()
}

fn reset_risk(
    slots: &[DateTime<Utc>],
    reset: Reset,
    drift: Duration,
    needs: &QuotaNeeds,
) -> Option<Problem> {
    let is_summer = |slot| {
        !reset
            .next(slot)
            .with_timezone(&Los_Angeles)
            .offset()
            .dst_offset()
            .is_zero()
    };
    let least = |summer: bool| {
        let margins = slots
            .iter()
            .filter(|slot| is_summer(**slot) == summer)
            .map(|slot| margin(*slot, reset));
        margins.min().filter(|margin| *margin <= drift).map(span)
    };
    let when = match (least(true), least(false)) {
        (None, None) => return None,
        (Some(summer), Some(winter)) if summer == winter => format!("{summer} later"),
        (Some(summer), Some(winter)) => {
            format!("{summer} later in summer and {winter} later in winter")
        }
        (Some(summer), None) => format!("{summer} later in summer"),
        (None, Some(winter)) => format!("{winter} later in winter"),
    };
    let name = if reset == Reset::MidnightUtc {
        "00:00 UTC"
    } else {
        "midnight Pacific"
    };
    let doubt = if needs.providers.is_empty() {
        format!(
            " This matters if the job calls {}.",
            Provider::titles_with(reset)
        )
    } else {
        String::new()
    };
    let message = format!(
        "A delay of {} can push a run into the next day's quota: the reset at {name} comes {when}.{doubt}",
        span(drift)
    );
    let fix = "Run less often, or leave room in each day's quota for one more run.";
    Some(Problem::new(
        if needs.calls_model { Warning } else { Advice },
        "reset_risk",
        message,
        fix,
    ))
}

fn together(other: &ValidCron, slot: DateTime<Utc>) -> Problem {
    let message = format!(
        "It starts within ten minutes of the model job of {}:{}, next at {}, so they share the per-minute quota.",
        other.file,
        other.line,
        slot.format("%Y-%m-%d %H:%M UTC")
    );
    Problem::new(
        Warning,
        "start_together",
        message,
        "Give both workflows the same `concurrency` group.",
    )
}

fn busy_minute(schedule: &Schedule, at: DateTime<Utc>) -> Option<Problem> {
    let minutes =
        Some(schedule.cron.minute.values().count()).filter(|count| *count <= MOVABLE_MINUTES)?;
    let minute = schedule
        .after(at)
        .take(minutes)
        .map(|slot| slot.minute())
        .find(|minute| minute % 30 == 0)?;
    let message = format!(
        "Minute :{minute:02} is among GitHub's busiest, when runs are most often delayed or dropped."
    );
    Some(Problem::new(
        Advice,
        "busy_minute",
        message,
        "Pick another minute, such as 17.",
    ))
}

struct PlacementRules<'a> {
    resets: &'a [Reset],
    drift: Duration,
    at: DateTime<Utc>,
}

impl PlacementRules<'_> {
    /// The nearest schedule with the same days and spacing that has none of the three problems.
    fn better(&self, schedule: &Schedule, taken: &[&Slots]) -> Option<Schedule> {
        let reach = if schedule.cron.hour.is_full() { 0 } else { 23 };
        let hours = [0]
            .into_iter()
            .chain((1..=reach).flat_map(|hours| [hours, -hours]));
        let shifts = hours.flat_map(|hours| MINUTE_SHIFTS.map(|minutes| (hours, minutes)));
        let crons = shifts.filter_map(|(hours, minutes)| shifted(&schedule.cron, hours, minutes));
        crons
            .map(|cron| Schedule {
                cron,
                zone: schedule.zone,
            })
            .find(|candidate| {
                let is_clear = |slot| {
                    self.resets
                        .iter()
                        .all(|reset| margin(slot, *reset) > self.drift)
                        && !taken.iter().any(|slots| is_near(slots, slot))
                };
                busy_minute(candidate, self.at).is_none() && year(candidate, self.at).all(is_clear)
            })
    }
}

fn shifted(cron: &Cron, hours: i32, minutes: u32) -> Option<Cron> {
    // Passing midnight would move the run to another weekday or date.
    let every_day = cron.day.is_full() && cron.weekday.is_full();
    let stays = |hour: u32| hour.checked_add_signed(hours).is_some_and(|hour| hour < 24);
    if !every_day && !cron.hour.values().all(stays) {
        return None;
    }
    cron.with_time(
        &rotated(&cron.minute, minutes),
        &rotated(&cron.hour, hours.rem_euclid(24).unsigned_abs()),
    )
}

fn rotated(field: &Field, by: u32) -> String {
    if by == 0 {
        return field.text.clone();
    }
    let values: BTreeSet<u32> = field
        .values()
        .map(|value| (value + by) % (field.unit.last + 1))
        .collect();
    values.iter().map(u32::to_string).join(",")
}
