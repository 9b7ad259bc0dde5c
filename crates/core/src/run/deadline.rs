//! How long the command may take when `timeout_minutes` is not set. It has to be stopped before GitHub ends the job,
//! or nobody would be told.

use std::time::Duration;

use guard_workflow::file::terms::JobTerms;

/// The default of `timeout-minutes`, and the most that a GitHub-hosted runner allows.
const USUAL_JOB_LIMIT: Duration = Duration::from_secs(6 * 3600);
/// The most that GitHub's `ubuntu-slim` runner allows.
const SLIM_JOB_LIMIT: Duration = Duration::from_secs(15 * 60);
/// The time that is kept back for the report. With under half an hour left, a tenth of that is kept back instead.
const REPORTING_TIME: Duration = Duration::from_secs(180);

/// How much of a run's time limit may pass before the guard stops waiting for providers. The last tenth, or at most a
/// minute, is left for the command to finish in.
pub fn waiting_share(time_limit: Duration) -> Duration {
    time_limit - (time_limit / 10).min(Duration::from_secs(60))
}

/// After how long GitHub ends a job on this runner, whatever the workflow says. `environment` is `RUNNER_ENVIRONMENT`.
pub fn runner_limit(
    environment: Option<&str>,
    terms: &JobTerms,
    matrix: &serde_json::Value,
) -> Option<Duration> {
    match environment? {
        "github-hosted" if terms.runs_on("ubuntu-slim", matrix) => Some(SLIM_JOB_LIMIT),
        "github-hosted" => Some(USUAL_JOB_LIMIT),
        // A self-hosted runner may allow days, so a limit that cannot be read is not guessed.
        "self-hosted" if terms.has_default_timeout => Some(USUAL_JOB_LIMIT),
        _ => None,
    }
}

/// How long the command may take so that the report still fits inside the job. `job_limit` is the job's
/// `timeout-minutes`, and `elapsed` is how long the job has run. `None` if neither limit is known.
pub fn time_left_in_job(
    job_limit: Option<Duration>,
    runner_limit: Option<Duration>,
    elapsed: Option<Duration>,
) -> Option<Duration> {
    let limit = job_limit.into_iter().chain(runner_limit).min()?;
    let left = match elapsed {
        Some(elapsed) if elapsed < limit => limit - elapsed,
        // A job that is past its limit would have been stopped, so such an age is wrong.
        Some(_) | None => limit,
    };
    Some(left - (left / 10).min(REPORTING_TIME))
}
