//! Mishaps from public bug reports about scheduled model jobs and neighbouring tools, one test each, through the binary.

mod models;
mod schedules;
mod steps;

use crate::support::github::GitHub;
use crate::support::guard::Guard;
use crate::support::provider::job;

/// A job in Actions, with a summary and outputs to look at.
async fn in_actions(provider_url: &str) -> (GitHub, Guard) {
    let github = GitHub::start().await;
    let job = github
        .point(job(provider_url))
        .env("GITHUB_STEP_SUMMARY", "summary")
        .env("GITHUB_OUTPUT", "outputs");
    (github, job)
}
