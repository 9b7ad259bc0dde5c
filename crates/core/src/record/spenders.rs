//! Names the jobs that spent a day's quota.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use guard_base::text::{counted, cut, one_line};
use guard_wire::routes::Route;

use crate::quota::ledger::Ledger;

const LONGEST_NAME: usize = 80;
const MOST_JOBS: usize = 5;

/// What the ledger counts a run's requests under. `job` has no secret in it.
pub fn ledger_name(run: &str, job: &str) -> String {
    format!("{run} {}", short(job))
}

fn short(job: &str) -> String {
    cut(&one_line(job), LONGEST_NAME)
}

/// A sentence for each model of `routes` that another job has used today.
pub fn notes(ledger: &Ledger, routes: &[Route], job: &str, now: DateTime<Utc>) -> Vec<String> {
    let own = short(job);
    let targets = routes
        .iter()
        .flat_map(|route| &route.targets)
        .unique_by(|target| &target.candidate.key);
    let sentences = targets.filter_map(|target| {
        let record = ledger
            .get(&target.candidate.key)
            .filter(|record| record.used_today(now) > 0)?;
        let by_job = record
            .by_run()
            .map(|(run, count)| (run.split_once(' ').map(|(_, job)| job), count));
        let by_job = by_job
            .filter(|(_, count)| *count > 0)
            .into_grouping_map()
            .sum();
        by_job.keys().flatten().find(|job| **job != own)?;
        let word = |(job, count): (Option<&str>, u64)| {
            let who = job.map_or("others", |job| if job == own { "this job" } else { job });
            format!("{who} ({})", counted(count, "request"))
        };
        let more = if by_job.len() > MOST_JOBS {
            ", and more"
        } else {
            ""
        };
        let jobs = by_job
            .into_iter()
            .sorted_by_key(|(job, count)| (Reverse(*count), *job))
            .take(MOST_JOBS)
            .map(word);
        Some(format!(
            "Today's quota of {} went to: {}{more}. max_requests caps what one run of a job takes.",
            target.label,
            jobs.format(", ")
        ))
    });
    sentences.collect()
}
