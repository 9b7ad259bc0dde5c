//! Proposes early lines for a workflow, and checks those that it has. The `doctor` command suggests them where drift is
//! large, and `init --on-time` adds them to the file.
//!
//! A slot is a time at which one of the workflow's own crons fires, and drift is how late GitHub starts the run. An
//! early line is a further cron before the slot. A run of it that starts shortly before the slot waits, and does the job.

use std::time::Duration;

use anyhow::{Result, bail};
use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;

use guard_base::text::{counted, span};

use super::extra_lines::LineKind;
use super::problem::Problem;
use super::problem::Severity::Warning;
use super::{concurrency, extra_lines};
use crate::file::workflow::{Job, Workflow};
use crate::file::yaml::Place;
use crate::schedule::early;
use crate::schedule::early::{EarlyLines, FEWEST_RUNS, LONGEST_WAIT};
use crate::schedule::slots::Timetable;

/// Early lines are suggested when half of the runs start at least this late.
const LARGE_DRIFT: Duration = Duration::from_secs(30 * 60);
/// GitHub has not been seen to start a run later than this, so a line that is further from its slot is of no use.
const LONGEST_LEAD: TimeDelta = TimeDelta::hours(12);
/// How many of the next slots must each have an early line.
const SLOTS_CHECKED: usize = 14;
/// The runner whose jobs GitHub ends after 15 minutes, whatever `timeout-minutes` says.
const SHORT_LIVED_RUNNER: &str = "ubuntu-slim";
/// The shortest `timeout-minutes` of a job or a guard's step in which an early run can wait its longest. The wait may
/// take half of the time that is left, and five minutes go to the job's start and its report.
pub const SHORTEST_LIMIT: i64 = 2 * LONGEST_WAIT.num_minutes() + 5;
const DAYS_A_MONTH: f64 = 30.5;

/// The median of `drifts`, if they are enough to show that it is large.
pub fn large_drift(drifts: &[Duration]) -> Option<Duration> {
    let median = *drifts.iter().sorted().nth(drifts.len() / 2)?;
    if drifts.len() < FEWEST_RUNS || median < LARGE_DRIFT {
        return None;
    }
    Some(median)
}

/// Returns the lines that fit `drifts`, which say how late the workflow's runs started. The error says why there are
/// none. `followers` are the files of the workflows that each run starts.
pub fn propose(
    workflow: &Workflow,
    drifts: &[Duration],
    followers: &[String],
) -> Result<EarlyLines> {
    extra_lines::ensure_harmless(workflow, LineKind::Early, followers)?;
    if let Some(job) = waiting_jobs(workflow).find(|job| is_short_lived(job)) {
        bail!(
            "`{SHORT_LIVED_RUNNER}` ends the job `{}` too soon for it to wait for its slot. Use `ubuntu-latest`",
            job.id
        );
    }
    early::fit(&extra_lines::slots(workflow), drifts)
}

/// The sentences that offer early lines to a person whose runs start `drift` late.
pub fn offer(drift: Duration, early: &EarlyLines) -> String {
    format!(
        "Its runs usually start {} late. Early runs would start the job on time, and `quota-guard init --on-time` adds \
         them. {}",
        span(drift),
        cost(early)
    )
}

/// The sentences that say what the lines cost.
pub fn cost(early: &EarlyLines) -> String {
    let minutes_a_month = (early.minutes_a_day * DAYS_A_MONTH).ceil() as u64;
    format!(
        "They cost about {} a day for each guarded job, or {minutes_a_month} a month. A private repository pays for \
         these minutes, and a public one on GitHub's standard runners does not.",
        counted(early.minutes_a_day.ceil() as u64, "runner minute"),
    )
}

/// The jobs in which an early run waits for its slot.
fn waiting_jobs(workflow: &Workflow) -> impl Iterator<Item = &Job> {
    let holds_lines = |job: &&Job| job.line_holders().next().is_some();
    workflow.jobs.iter().filter(holds_lines)
}

fn is_short_lived(job: &Job) -> bool {
    job.terms
        .runs_on(SHORT_LIVED_RUNNER, &serde_json::Value::Null)
}

/// A `timeout-minutes` that covers the wait for a slot.
pub struct TimeLimit {
    /// The job, or the guard's step.
    pub holder: Place,
    pub minutes: f64,
}

/// The time limits of the jobs and guard steps in which a run waits. A limit that an expression gives is left out.
pub fn time_limits(workflow: &Workflow) -> Vec<TimeLimit> {
    let mut limits = Vec::new();
    for job in waiting_jobs(workflow) {
        let steps = job
            .line_holders()
            .map(|guard| (&guard.place, guard.timeout));
        for (holder, timeout) in steps.chain([(&job.place, job.timeout)]) {
            limits.extend(timeout.map(|timeout| TimeLimit {
                holder: holder.clone(),
                minutes: timeout.as_secs_f64() / 60.0,
            }));
        }
    }
    limits
}

/// Finds what keeps a workflow's early lines from starting its slots on time.
pub fn check(workflow: &Workflow, at: DateTime<Utc>) -> Vec<(Place, Problem)> {
    let entries = LineKind::Early.entries(workflow);
    let Some(first) = entries.first() else {
        return Vec::new();
    };
    let mut problems = Vec::new();
    let lines = entries.iter().filter_map(|entry| entry.schedule().ok());
    let lines = Timetable(lines.collect());
    if let Some(problem) = misplaced(&lines, &extra_lines::slots(workflow), at) {
        problems.push((first.place.clone(), problem));
    }

    let wait = LONGEST_WAIT.num_minutes();
    let too_short = format!(
        "An early run may wait {wait} minutes for its slot, and this time limit leaves no room for that and the work."
    );
    for limit in time_limits(workflow) {
        if limit.minutes < SHORTEST_LIMIT as f64 {
            let fix = format!(
                "Set `timeout-minutes` to {wait} more than the work takes, and to at least {SHORTEST_LIMIT}."
            );
            let problem = Problem::new(Warning, "early_timeout", &too_short, fix);
            problems.push((limit.holder.join("timeout-minutes"), problem));
        }
    }
    for job in waiting_jobs(workflow).filter(|job| is_short_lived(job)) {
        let fix = format!(
            "Use `ubuntu-latest`, since `{SHORT_LIVED_RUNNER}` ends a job after 15 minutes."
        );
        let problem = Problem::new(Warning, "early_timeout", &too_short, fix);
        problems.push((job.place.join("runs-on"), problem));
    }

    // GitHub refuses a queue in a group that cancels, and another finding tells of such a group.
    if concurrency::cancel_in_progress(workflow).is_none() {
        for holder in concurrency::without_queue(workflow) {
            let message = "Only one run can wait its turn in this group, so an early run can cancel another run that is waiting.";
            let fix = "Add `queue: max` beside the `group`.";
            let problem = Problem::new(Warning, "early_queue", message, fix);
            problems.push((holder.join("concurrency"), problem));
        }
    }
    problems
}

/// Finds early lines that do not go with the slots, as happens when a slot's cron is changed and they are not.
fn misplaced(lines: &Timetable, slots: &Timetable, at: DateTime<Utc>) -> Option<Problem> {
    let fix =
        "Remove the early lines, with `early_crons`, and run `quota-guard init --on-time` again.";
    let mut next_slots =
        std::iter::successors(slots.next(at), |slot| slots.next(*slot)).take(SLOTS_CHECKED);
    let lacks_line = |slot: &DateTime<Utc>| {
        lines
            .before(*slot)
            .is_none_or(|line| *slot - line > LONGEST_LEAD)
    };
    if let Some(slot) = next_slots.find(lacks_line) {
        let message = format!(
            "No early line fires in the {} hours before the slot at {} UTC.",
            LONGEST_LEAD.num_hours(),
            slot.format("%Y-%m-%d %H:%M")
        );
        return Some(Problem::new(Warning, "early_misplaced", message, fix));
    }
    let zones = slots.0.iter().map(|slot| slot.zone).collect_vec();
    let stray = lines.0.iter().find(|line| !zones.contains(&line.zone))?;
    let message = format!(
        "The early line `{}` is read in {}, and the slots in {}.",
        stray.cron,
        stray.zone,
        zones.first()?
    );
    let fix = "Give each early line the `timezone` of its slot.";
    Some(Problem::new(Warning, "early_misplaced", message, fix))
}
