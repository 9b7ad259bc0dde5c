//! Says when the Actions cache will not take this run's state, and the next run would miss it.

use guard_base::env::Env;
use guard_base::github::Context;
use guard_wire::diagnosis::Class;

use super::settings::Settings;
use super::sibling::MATRIX_VARIABLE;
use crate::record::summary::Summary;

/// Only these may write to the default branch's cache, unless `cache-mode` says otherwise.
const TRUSTED_EVENTS: [&str; 7] = [
    "schedule",
    "workflow_dispatch",
    "push",
    "repository_dispatch",
    "delete",
    "registry_package",
    "page_build",
];

pub fn warning(
    settings: &Settings,
    context: &Context,
    env: &Env,
    summary: &Summary,
) -> Option<String> {
    // Only the action sets this variable, and only the action uses the cache.
    env.get(MATRIX_VARIABLE)?;
    let (why, fix) = refusal(
        context,
        env,
        summary.timing().job_terms.cache_mode.as_deref(),
    )?;
    Some(format!(
        "the Actions cache cannot be written {why}, so {}; {fix}",
        loss(settings, summary)?
    ))
}

fn refusal(context: &Context, env: &Env, declared: Option<&str>) -> Option<(String, &'static str)> {
    if let Some(mode) = declared {
        let refuses = ["read", "none"].contains(&mode);
        return refuses.then(|| {
            (
                format!("with `cache-mode: {mode}`"),
                "remove that to keep state",
            )
        });
    }
    let event = context
        .event_name
        .as_deref()
        .filter(|event| !TRUSTED_EVENTS.contains(event))?;
    let on_default_branch =
        context.side_branch.is_none() && env.get("GITHUB_REF")?.starts_with("refs/heads/");
    let is_enterprise_server = context.api_url.ends_with("/api/v3");
    let fix = "start the job by `schedule` or `workflow_dispatch` to keep state";
    (on_default_branch && !is_enterprise_server)
        .then(|| (format!("in a run started by `{event}`"), fix))
}

/// The gravest thing that is lost. A plain good run loses nothing that a person would notice.
fn loss(settings: &Settings, summary: &Summary) -> Option<&'static str> {
    let mut refusals = summary
        .traffic
        .models
        .iter()
        .flat_map(|(_, tally)| tally.refusals.keys());
    let losses = [
        (
            settings.is_digest(),
            "the next digest can repeat these items",
        ),
        (
            summary.kept_answers > 0,
            "the next run cannot replay this run's answers",
        ),
        (
            settings.quota.max_runs_per_day.is_some(),
            "this run does not count towards `max_runs_per_day`",
        ),
        (
            refusals.any(|class| *class == Class::DailyQuota),
            "the next run will ask the spent model again",
        ),
    ];
    losses
        .into_iter()
        .find_map(|(applies, loss)| (applies && summary.attempts > 0).then_some(loss))
}
