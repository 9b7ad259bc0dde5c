//! The end of a guarded job, which the runner starts after the job's last step: adds up the journals (the lists of
//! events) of the job and its steps, tells people, and saves the state. It finds them in the job's temporary folder,
//! with the `Handover` that the job's start left. The outline in that is what the workflow file says of the job.
//!
//! A guarded step is a script, which is a `run:` step, or a step action, which is a use of quota-guard's own action and
//! has an outcome of its own. A red step is one that failed.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use clap::ArgMatches;
use tokio::time::Instant;

use guard_base::env::Env;
use guard_base::say;
use guard_core::job::ending::{EndedStep, JobEnding, OwnJob};
use guard_core::job::{ending, settings};
use guard_core::record::event::{Attempt, Event};
use guard_core::record::outcome::{FailOn, Outcome};
use guard_core::record::summary::Summary;
use guard_gateway::journal;
use guard_io::actions;
use guard_io::actions::Level;
use guard_io::clock::Clock;
use guard_workflow::github::model::RunStep;

use super::folder::{Handover, JobFolder};
use super::journals::JobJournals;
use super::start::{FOLDER_STATE, NOTHING_TO_TELL, SHELLS_STATE};
use super::{cache, hold, stand_in, start, survey, upload};
use crate::github::in_time;
use crate::run::conclude::conclude;
use crate::run::context::RunContext;
use crate::run::expected::Expected;
use crate::run::job_token::JobToken;
use crate::run::locate::JOB_ID_VARIABLE;
use crate::run::notices;
use crate::workflows::files::workspace;
use crate::workflows::measure::{GITHUB_BUDGET, measure};

/// Holds the runner's `job.status`, such as `failure`.
const STATUS_VARIABLE: &str = "QUOTA_GUARD_JOB_STATUS";
/// How many of the steps that have an id failed, if the workflow passes their outcomes.
const FAILURES_VARIABLE: &str = "QUOTA_GUARD_JOB_FAILURES";
/// The most time for asking GitHub which step failed.
const NAMING_BUDGET: Duration = Duration::from_secs(15);
/// The waits before asking again which step failed, since the runner reports a step's end to GitHub a moment late.
const NAMING_WAITS: [Duration; 3] = [
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
];

/// Ends the job in the way that fits how far its start got, and gives the exit code.
pub async fn end(args: &ArgMatches, env: &Env) -> Result<u8> {
    // The runner passes on what the job's start saved as `STATE_*` variables.
    let state = env.get(&format!("STATE_{FOLDER_STATE}"));
    if state == Some(NOTHING_TO_TELL) {
        return Ok(0);
    }
    let status = env
        .get(STATUS_VARIABLE)
        .and_then(|status| status.parse().ok())
        .with_context(|| say!("runner-no-status"))?;
    let code = match state.map(|path| JobFolder(path.into())) {
        None => end_unstarted(args, env, status).await,
        Some(folder) => match folder.handover() {
            Ok(handover) => end_guarded(args, env, status, &folder, &handover).await,
            Err(_) => {
                let warning = say!("guard-folder-missing");
                end_unseen(args, env, status, &warning).await
            }
        },
    };
    if let Some(shells) = env.get(&format!("STATE_{SHELLS_STATE}")) {
        stand_in::remove(Path::new(shells));
    }
    code
}

/// Ends a job whose start ran and left its folder.
async fn end_guarded(
    args: &ArgMatches,
    env: &Env,
    status: JobEnding,
    folder: &JobFolder,
    handover: &Handover,
) -> Result<u8> {
    folder.close().await;
    // The guard failed its own step only to keep the later ones from running, so the run still counts as skipped.
    let status = if hold::stops_job(handover) {
        JobEnding::Success
    } else {
        status
    };
    let journals = JobJournals::read(folder);
    let steps = &journals.steps;
    let mut env = settings::replace(env, &handover.identity);
    for step in steps {
        env = settings::fill(&env, &step.note.for_telling);
    }
    let mut run = RunContext::new(args, &env, Some(&folder.journal()))?;
    // The gateway that relays the whole job's model requests runs in the background and cannot write to the job's log,
    // so its events are printed now.
    for event in journal::read(&folder.journal()) {
        run.journal.log(&event);
    }
    run.load_state();
    measure_again(&run).await;
    warn_of_unseen(&run, handover, &journals, status);

    let mut left = left_behind(&run, folder, handover, steps);
    // Steps that failed without failing the job, as under `continue-on-error`, are noted first.
    if status == JobEnding::Success {
        let failures = env
            .get(FAILURES_VARIABLE)
            .and_then(|count| count.parse().ok())
            .unwrap_or(0);
        left.notices.splice(
            ..0,
            ending::tolerated(steps, handover.outline.tolerates_script, failures),
        );
    }
    // If the last guarded step to fail was a step action, its journal says why the job failed. The job's status is then
    // taken as a success, so that the step action's outcome decides. That does not hold where a step action has
    // `continue-on-error`, since something else may have failed the job.
    let ends_in_red_action = steps
        .iter()
        .rfind(|step| step.note.is_red)
        .is_some_and(|step| !step.note.is_script());
    let is_explained =
        status == JobEnding::Failure && ends_in_red_action && !handover.outline.tolerates_guard;
    let status = if is_explained {
        JobEnding::Success
    } else {
        status
    };
    let failed = name_failure(&run, steps, status).await;
    let with_scripts = journals.with_scripts();
    // `alone` is the job's journal without the scripts' requests.
    let attempt = run
        .journal
        .read(|alone| ending::blame(&with_scripts, alone, steps, failed.as_ref(), left));
    let events = ending::events(
        &with_scripts,
        status,
        failed.as_ref(),
        attempt,
        run.clock.now(),
    );
    for event in events {
        run.journal.append(event);
    }

    let (whole, is_of_step_action) = journals.whole();
    run.journal.replace(whole);
    if !journals.has_step_action() {
        count_run(&run);
    }
    // `fail_on` names the outcomes that fail a step, and the step action that decides the outcome has already applied
    // its own. So the outcome fails this step too only if the job's `fail_on` is strict enough to cover `deferred`.
    if is_of_step_action && !run.settings.fail_on.covers(Outcome::Deferred) {
        run.settings.fail_on = FailOn::Never;
    }
    let code = conclude_and_save(&run, handover).await;
    let _ = std::fs::remove_dir_all(&folder.0);
    Ok(code)
}

/// The runner skipped `start`: an earlier step or a later action's `pre` failed, or the guard's own `if` was false.
async fn end_unstarted(args: &ArgMatches, env: &Env, status: JobEnding) -> Result<u8> {
    if status == JobEnding::Success {
        return Ok(0);
    }
    let run = RunContext::new(args, env, None)?;
    let outline = survey::outline(&run.context, env, run.settings.alerts.token.as_deref()).await;
    if outline.is_conditional {
        // The guard's `if` may have switched it off on purpose. So a failure is told only if it came before that `if`
        // was tested: in an action's `pre` step, which GitHub names "Pre …".
        let name = failed_step(&run).await.ok().and_then(|step| step.name);
        if !name.is_some_and(|name| name.starts_with("Pre ")) {
            return Ok(0);
        }
    }
    end_unseen(args, env, status, &say!("guard-never-ran")).await
}

/// Tells of the job's status, where nothing else is known of it.
async fn end_unseen(args: &ArgMatches, env: &Env, status: JobEnding, warning: &str) -> Result<u8> {
    let (run, handover) = start::open(args, env, None).await?;
    start::plan(&run, None).await;
    run.journal.warn(warning);
    let failed = name_failure(&run, &[], status).await;
    let summary = run.journal.read(Summary::clone);
    for mut event in ending::events(
        &summary,
        status,
        failed.as_ref(),
        Attempt::default(),
        run.clock.now(),
    ) {
        if let Event::AttemptEnded(attempt) = &mut event {
            // These two flags say that no request came to the guard. The job's journal is lost or was never begun, so
            // that is not known.
            attempt.bypassed = false;
            attempt.idle = false;
        }
        run.journal.append(event);
    }
    Ok(conclude_and_save(&run, &handover).await)
}

/// Reports the job, saves its state in the Actions cache and an artifact, and gives the exit code.
async fn conclude_and_save(run: &RunContext, handover: &Handover) -> u8 {
    let (code, record) = conclude(run, false).await;
    let (cache_warnings, ()) = tokio::join!(
        cache::save(&handover.cache, &run.context, &run.env),
        upload::upload(run, &record)
    );
    for warning in cache_warnings {
        actions::annotate(true, Level::Warning, &run.secrets.clean(&warning));
    }
    // This token is a file that shows other jobs on the machine that the state folder is in use.
    if let Some(token) = JobToken::of(&run.env) {
        token.end();
    }
    code
}

/// Asks GitHub again when the run was created, if it was too slow to say so at the job's start.
async fn measure_again(run: &RunContext) {
    let is_provisional = run.journal.read(|summary| summary.plan.is_provisional);
    let started = run.journal.read(|summary| summary.plan.started);
    if is_provisional {
        let token = run.settings.alerts.token.as_deref();
        let timing = measure(
            &run.context,
            &run.env,
            token,
            // This clock is set back to the job's start, and runs at normal speed.
            &Clock::new(started, 1),
            GITHUB_BUDGET,
        )
        .await;
        run.journal.append(Event::Measured(timing.into()));
    }
}

/// Warns of steps that ignore `proceed`, of failures that the guard cannot see, and of scripts that ran unguarded.
fn warn_of_unseen(
    run: &RunContext,
    handover: &Handover,
    journals: &JobJournals,
    status: JobEnding,
) {
    let outline = &handover.outline;
    let has_decided = run
        .journal
        .read(|summary| summary.plan.slot.decision.is_some());
    let has_extra_runs = has_decided && !run.settings.extra_lines.is_empty();
    if has_extra_runs && outline.ignores_proceed && !journals.has_step_action() {
        run.journal.warn(&say!("proceed-untested"));
    }
    if outline.tolerates_action && run.env.get(FAILURES_VARIABLE).is_none() {
        run.journal.warn(&say!("unseen-action-failure"));
    }
    if handover.guards_scripts && run.settings.gateway {
        let shells: Vec<&str> = journals
            .steps
            .iter()
            .filter_map(|step| step.note.shell.as_deref())
            .collect();
        for warning in outline.unguarded(&shells, status == JobEnding::Success) {
            run.journal.warn(&warning);
        }
    }
}

/// The step that failed the job, as far as it can be named. `None` for a job that did not fail.
async fn name_failure(run: &RunContext, steps: &[EndedStep], status: JobEnding) -> Option<RunStep> {
    if status != JobEnding::Failure {
        return None;
    }
    let failed = failed_step(run).await.unwrap_or_else(|error| {
        let name = ending::culprit(steps, None).and_then(|step| step.note.id.clone());
        if name.is_none() {
            run.journal
                .warn(&say!("failed-step-unknown", error = format!("{error:#}")));
        }
        RunStep {
            name,
            ..RunStep::default()
        }
    });
    Some(failed)
}

/// What the job's steps have left: their notices (lines that they wrote for the report), and the files of
/// `expect_files` that they did not write.
fn left_behind(
    run: &RunContext,
    folder: &JobFolder,
    handover: &Handover,
    steps: &[EndedStep],
) -> Attempt {
    let workspace = workspace(&run.env);
    // Only files written after the checkout count as the job's output. Git creates `.git/logs/HEAD` when the first
    // checkout is complete.
    let checked_out = workspace
        .join(".git/logs/HEAD")
        .metadata()
        .and_then(|file| file.created())
        .ok();
    let start = handover
        .started
        .max(checked_out)
        .unwrap_or(SystemTime::UNIX_EPOCH);
    let scripts = steps.iter().filter(|step| step.note.is_script());
    let mut written: Vec<String> = scripts
        .flat_map(|step| step.summary.last_attempt.notices.clone())
        .collect();
    written.extend(notices::read(&folder.notices(), &run.secrets));
    // The notices' text goes only to the log, and the report just counts them. They may hold secrets that only the
    // runner knows, and the runner masks those in the log but not in an issue or in chat.
    for notice in &written {
        actions::log(&format!("notice: {notice}"));
    }
    let mut notices = Vec::new();
    if !written.is_empty() {
        notices.push(say!("notices-in-log", count = written.len()));
    }
    let missing_files = Expected::note(&run.settings.expect_files, Some(workspace))
        .since(start)
        .missing();
    Attempt {
        missing_files,
        notices,
        ..Attempt::default()
    }
}

/// Asks GitHub which step of this job failed.
async fn failed_step(run: &RunContext) -> Result<RunStep> {
    let repo = run.repo()?;
    let id = run
        .context
        .run_id
        .with_context(|| say!("variable-not-set", variable = "GITHUB_RUN_ID"))?;
    let own = OwnJob {
        id: run.env.get(JOB_ID_VARIABLE).and_then(|id| id.parse().ok()),
        runner: run.env.get("RUNNER_NAME"),
        name: run.context.job.as_deref(),
    };
    let asking = async {
        let mut waits = NAMING_WAITS.into_iter();
        loop {
            if let Some(step) = own.failed_step(&repo.jobs_of(id).await?) {
                return anyhow::Ok(step.clone());
            }
            let wait = waits.next().with_context(|| say!("failed-step-unlisted"))?;
            run.clock.sleep(wait).await;
        }
    };
    in_time(Instant::now() + NAMING_BUDGET, asking).await
}

/// Counts the job towards `max_runs_per_day`. Not for a job with a step action, which counts the run itself.
fn count_run(run: &RunContext) {
    run.journal.read(|summary| {
        if summary.early_ending().is_none() {
            run.state
                .borrow_mut()
                .count_run(&summary.plan, summary.plan.started);
        }
    });
}
