//! The `doctor` command's checks of when crons fire, across all workflow files. It proposes a better cron where it can.
//!
//! A slot is a time at which a cron fires, and drift is how late GitHub starts the run. A slot is badly placed if
//! drift can carry it past the daily reset of a quota, if it is on one of GitHub's busy minutes, or if another
//! workflow calls the same provider at the same time.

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
use crate::file::workflow::{CronEntry, Workflow};
use crate::schedule::cron::{Cron, Field};
use crate::schedule::slots::Schedule;

/// Only a cron with at most this many slots a day is checked against the quota's reset. One that fires more often has a
/// slot shortly before the reset wherever it is put.
const MOVABLE_SLOTS: usize = 6;
/// Only a cron that fires at most this many times an hour is checked for busy minutes. One that fires more often loses
/// little when one run is delayed or dropped.
const MOVABLE_MINUTES: usize = 4;
/// Enough for a year of slots, so that both summer time and winter time are checked.
const SLOT_LIMIT: usize = 366 * MOVABLE_SLOTS;
/// How many coming slots are listed for each cron.
const NEXT_SLOTS: usize = 10;
/// Two jobs that start less than this far apart share a per-minute quota.
const CLASH_WINDOW: TimeDelta = TimeDelta::minutes(10);
/// The minutes by which a fix may move a cron, in the order in which they are tried.
const MINUTE_SHIFTS: [u32; 6] = [0, 17, 37, 7, 27, 47];

type Slots = Vec<DateTime<Utc>>;

/// One valid cron, as the audit shows it.
#[derive(Clone, Debug)]
pub struct ScheduleRow {
    pub file: String,
    pub line: usize,
    /// The cron as the file has it.
    pub written: String,
    pub schedule: Schedule,
    /// Its next slots.
    pub next: Vec<DateTime<Utc>>,
    /// The resets of the quotas that its jobs spend.
    pub resets: Vec<Reset>,
}

/// A cron that GitHub accepts, with the file and workflow that it is in.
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

/// The quotas that are spent by the jobs which one cron starts.
struct QuotaNeeds {
    calls_model: bool,
    /// This is empty where the file does not show which providers they call.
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

    /// The daily resets that matter. A job whose provider is unknown is taken to call Gemini.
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

    /// Whether both may spend the same provider's quota. A job whose provider is unknown may share it with any other.
    fn competes_with(&self, other: &Self) -> bool {
        let is_unknown = self.providers.is_empty() || other.providers.is_empty();
        let may_share_provider = is_unknown || !self.providers.is_disjoint(&other.providers);
        self.calls_model && other.calls_model && may_share_provider
    }
}

/// Returns a row to show for each cron, and the problems of those that are badly placed.
pub fn check(
    crons: &[ValidCron],
    drift: Duration,
    at: DateTime<Utc>,
) -> (Vec<ScheduleRow>, Vec<Problem>) {
    let all_needs: Vec<QuotaNeeds> = crons.iter().map(QuotaNeeds::of).collect();
    // A script can hide its model from the workflow file. If no file shows one, any cron may be the one that calls it.
    let no_file_shows_model = !all_needs.iter().any(|needs| needs.calls_model);
    let slots: Vec<Slots> = crons
        .iter()
        .map(|cron| slots_of_year(&cron.schedule, at).collect())
        .collect();
    // This holds each cron's slots once the fixes so far are taken, so that no two fixes collide.
    let mut planned_slots = slots.clone();
    let mut rows = Vec::new();
    let mut findings = Vec::new();
    for (index, cron) in crons.iter().enumerate() {
        let needs = &all_needs[index];
        let resets = if needs.calls_model || no_file_shows_model {
            needs.resets()
        } else {
            Vec::new()
        };
        let is_movable = cron.schedule.cron.times().count() <= MOVABLE_SLOTS;
        let rules = PlacementRules {
            resets: if is_movable { &resets } else { &[] },
            drift,
            at,
        };
        // A competitor is a cron in another file whose jobs may spend the same provider's quota.
        let competitors: Vec<usize> = (0..crons.len())
            .filter(|other| {
                crons[*other].file != cron.file && needs.competes_with(&all_needs[*other])
            })
            .collect();

        let mut problems = Vec::new();
        for reset in rules.resets {
            problems.extend(reset_risk(&slots[index], *reset, drift, needs));
        }
        problems.extend(first_clash(index, &competitors, crons, &slots));
        problems.extend(busy_minute(&cron.schedule, at));

        if !problems.is_empty() {
            let taken: Vec<&Slots> = competitors
                .iter()
                .map(|other| &planned_slots[*other])
                .collect();
            let better = rules.better(&cron.schedule, &taken);
            if let Some(better) = &better {
                planned_slots[index] = slots_of_year(better, at).collect();
            }
            let better_cron = better.map(|better| better.cron);
            for problem in problems {
                findings.push(
                    problem
                        .or_write(better_cron.as_ref())
                        .at(cron.file, cron.line),
                );
            }
        }
        rows.push(ScheduleRow {
            file: cron.file.to_owned(),
            line: cron.line,
            written: cron.entry.cron.clone(),
            schedule: cron.schedule.clone(),
            next: cron.schedule.after(at).take(NEXT_SLOTS).collect(),
            resets,
        });
    }
    (rows, findings)
}

/// Finds a competitor that starts together with the cron at `index`. Only those listed earlier count, so that each
/// pair is reported once.
fn first_clash(
    index: usize,
    competitors: &[usize],
    crons: &[ValidCron],
    slots: &[Slots],
) -> Option<Problem> {
    for &other in competitors.iter().filter(|other| **other < index) {
        if let Some(slot) = slots[index]
            .iter()
            .find(|slot| is_near(&slots[other], **slot))
        {
            return Some(together(&crons[other], *slot));
        }
    }
    None
}

fn slots_of_year(schedule: &Schedule, at: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> {
    schedule
        .between(at, at + TimeDelta::days(366))
        .take(SLOT_LIMIT)
}

/// Whether one of `slots`, which are sorted, is within `CLASH_WINDOW` of `at`.
fn is_near(slots: &[DateTime<Utc>], at: DateTime<Utc>) -> bool {
    slots
        .get(slots.partition_point(|slot| *slot <= at - CLASH_WINDOW))
        .is_some_and(|slot| *slot < at + CLASH_WINDOW)
}

/// The time from a slot to the next reset.
fn margin(slot: DateTime<Utc>, reset: Reset) -> Duration {
    (reset.next(slot) - slot).to_std().unwrap_or_default()
}

/// Finds slots so shortly before the reset that a late run would spend the next day's quota.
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
    let shortest_margin_within_drift = |summer: bool| {
        let margins = slots
            .iter()
            .filter(|slot| is_summer(**slot) == summer)
            .map(|slot| margin(*slot, reset));
        margins.min().filter(|margin| *margin <= drift).map(span)
    };
    let in_summer = shortest_margin_within_drift(true);
    let in_winter = shortest_margin_within_drift(false);
    let when = match (in_summer, in_winter) {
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

/// The problem of a cron whose `slot` is within `CLASH_WINDOW` of a slot of `other`.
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

/// Finds a cron that fires at :00 or :30 in UTC. The slots are tested and not the cron's minute field, because some
/// time zones differ from UTC by a part of an hour.
fn busy_minute(schedule: &Schedule, at: DateTime<Utc>) -> Option<Problem> {
    let minutes = schedule.cron.minute.values().count();
    if minutes > MOVABLE_MINUTES {
        return None;
    }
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

/// What a proposed cron must keep clear of.
struct PlacementRules<'a> {
    resets: &'a [Reset],
    drift: Duration,
    at: DateTime<Utc>,
}

impl PlacementRules<'_> {
    /// The nearest schedule with the same days and spacing that is well placed. `taken` holds its competitors' slots.
    fn better(&self, schedule: &Schedule, taken: &[&Slots]) -> Option<Schedule> {
        let mut hour_shifts = vec![0];
        if !schedule.cron.hour.is_full() {
            hour_shifts.extend((1..=23).flat_map(|hours| [hours, -hours]));
        }
        for hours in hour_shifts {
            for minutes in MINUTE_SHIFTS {
                let Some(cron) = shifted(&schedule.cron, hours, minutes) else {
                    continue;
                };
                let candidate = Schedule {
                    cron,
                    zone: schedule.zone,
                };
                if self.is_well_placed(&candidate, taken) {
                    return Some(candidate);
                }
            }
        }
        None
    }

    fn is_well_placed(&self, schedule: &Schedule, taken: &[&Slots]) -> bool {
        let is_clear = |slot| {
            let clears_resets = self
                .resets
                .iter()
                .all(|reset| margin(slot, *reset) > self.drift);
            clears_resets && !taken.iter().any(|slots| is_near(slots, slot))
        };
        busy_minute(schedule, self.at).is_none() && slots_of_year(schedule, self.at).all(is_clear)
    }
}

/// The cron with its hours and minutes moved. `None` if that would change its days.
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

/// The text of a minute or hour field whose values are each `by` later, wrapping round at the field's end.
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
