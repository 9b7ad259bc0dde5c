//! After the job's last step: stops the gateway, concludes, and saves the state.

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use clap::ArgMatches;
use serde_json::Value;
use tokio::time::Instant;

use super::ending::{self, JobEnding, OwnJob};
use super::folder::{Handover, JobFolder, PATIENCE};
use super::start::{SECOND, STATE};
use super::{cache, inherit, survey};
use crate::base::actions::{self, Level};
use crate::base::{env::Env, text::counted};
use crate::github::{in_time, model::RunStep};
use crate::provider::elsewhere::{self, Evidence, LeftAlone};
use crate::record::event::{Attempt, Event};
use crate::record::journal::{self, Journal};
use crate::record::outcome::{Cause, Outcome};
use crate::record::{plan::Plan, summary::Summary, verdict::judge};
use crate::run::{begin::begin, conclude::conclude, context::RunContext, expected::Expected};
use crate::run::{locate::JOB_ID_VARIABLE, notices};
use crate::schedule::files::workspace;

pub const STATUS_VARIABLE: &str = "QUOTA_GUARD_JOB_STATUS";
/// Each later step that has an id, with its outcome, if the workflow passes them.
const STEPS_VARIABLE: &str = "QUOTA_GUARD_JOB_STEPS";
const UNTESTED_PROCEED: &str = "backup_crons: no step tests `proceed`, so each backup run delivers again; give the guard \
                                `id: guard`, and later steps `if: steps.guard.outputs.proceed == 'true'`";
const NAMING_BUDGET: Duration = Duration::from_secs(15);
/// The runner reports a step's end to GitHub a moment later.
const NAMING_WAITS: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2)];

pub async fn end(args: &ArgMatches, env: &Env) -> Result<ExitCode> {
    let state = env.get(&format!("STATE_{STATE}"));
    if state == Some(SECOND) {
        return Ok(ExitCode::SUCCESS);
    }
    let status = env.get(STATUS_VARIABLE).and_then(|it| it.parse().ok()).context("the runner gave no job.status")?;
    let found = state.map(|path| JobFolder(path.into())).and_then(|folder| Some((folder.handover().ok()?, folder)));
    let Some((handover, folder)) = found else { return end_unprepared(args, env, status).await };
    let turn = folder.take_turn(PATIENCE).await;
    folder.close().await;
    drop(turn);
    // The `post` of an earlier step still follows.
    let _ = actions::export(
        env,
        handover.exports.iter().map(|it| (it.name.as_str(), it.before.clone().unwrap_or_default())),
    );

    let steps = folder.steps();
    let env = inherit::replace(env, &handover.identity);
    let env = &steps.iter().fold(env, |env, (_, note)| inherit::fill(&env, &note.for_job));
    let mut run = RunContext::new(args, env, Some(&folder.journal()))?;
    if handover.outline.ignores_proceed && steps.is_empty() && run.journal.read(|it| it.plan.duty.is_some()) {
        run.journal.warn(UNTESTED_PROCEED);
    }
    // A guarded step that went red says better than the job why it failed.
    let is_red = steps.iter().any(|(_, note)| note.is_red) && !handover.outline.tolerates_guard;
    let is_explained = status == JobEnding::Failure && is_red;
    let status = if is_explained { JobEnding::Success } else { status };
    finish_journal(&run, status, left_behind(&run, &folder, &handover)).await;
    journal::read(&folder.journal()).for_each(|event| run.journal.log(&event));

    let is_own =
        steps.is_empty() || merge(&run.journal, &folder.journal(), steps.iter().map(|(path, _)| path.as_path()));
    run.load_state();
    remember(&run, &handover, steps.is_empty());
    // A guarded step has chosen its own colour, unless the job is stricter than usual.
    run.settings.fail_on = run.settings.fail_on.filter(|mildest| is_own || *mildest < Outcome::Failed);
    let code = conclude(&run, false).await;
    for warning in cache::save(&handover.cache, &run.context, env).await {
        actions::annotate(true, Level::Warning, &run.secrets.clean(&warning));
    }
    let _ = std::fs::remove_dir_all(&folder.0);
    Ok(code)
}

/// `start` left nothing, or a step removed it. The job's status is still told.
async fn end_unprepared(args: &ArgMatches, env: &Env, status: JobEnding) -> Result<ExitCode> {
    let mut run = RunContext::new(args, env, None)?;
    run.settings.gateway = false;
    begin(&run).await;
    let plan = ending::overruled(run.journal.read(|summary| summary.plan.clone()));
    run.journal.append(Event::Planned(Plan { is_job: true, is_blind: false, ..plan }.into()));
    run.journal.append(Event::AttemptStarted);
    run.journal.warn("the guard's folder in RUNNER_TEMP is missing, so only the job's status is known");
    finish_journal(&run, status, Attempt::default()).await;
    Ok(conclude(&run, false).await)
}

fn left_behind(run: &RunContext, folder: &JobFolder, handover: &Handover) -> Attempt {
    let workspace = workspace(&run.env);
    // Git makes this file when the first checkout has written all the others.
    let checked_out = workspace.join(".git/logs/HEAD").metadata().and_then(|file| file.created()).ok();
    let start = handover.started.max(checked_out).unwrap_or(SystemTime::UNIX_EPOCH);
    // A secret that only one step has is known to the runner alone, which masks the log and nothing else.
    let written = notices::read(&folder.notices(), &run.secrets);
    written.iter().for_each(|notice| actions::log(&format!("notice: {notice}")));
    let count = (!written.is_empty())
        .then(|| format!("The job's log ends with {} from its steps.", counted(written.len(), "notice")));
    let tolerated = listed_steps(&run.env).map(|steps| ending::failed(&steps, "success"));
    if tolerated.is_none() && handover.outline.tolerates_others {
        run.journal.warn("a failure under continue-on-error is not seen; give the step an id, and the guard `steps: ${{ toJSON(steps) }}`");
    }
    let tolerated = tolerated.into_iter().flatten().map(|id| format!("The step \"{id}\" failed, and the job went on."));
    Attempt {
        missing_files: Expected::note(&run.settings.expect_files, Some(workspace)).since(start).missing(),
        notices: tolerated.chain(count).collect(),
        ..Attempt::default()
    }
}

async fn finish_journal(run: &RunContext, status: JobEnding, left: Attempt) {
    let mut step = None;
    if status == JobEnding::Failure {
        let named = in_time(Instant::now() + NAMING_BUDGET, failed_step(run)).await;
        let warn = |error: &anyhow::Error| run.journal.warn(&format!("the failed step cannot be named: {error:#}"));
        let id = listed_steps(&run.env).and_then(|steps| ending::failed(&steps, "failure").pop());
        let by_id = |error| id.map(|id| RunStep { name: Some(id), ..RunStep::default() }).ok_or(error);
        step = named.or_else(by_id).inspect_err(warn).ok();
    }
    let events = run.journal.read(|summary| ending::events(summary, status, step.as_ref(), left, run.clock.now()));
    events.into_iter().for_each(|event| run.journal.append(event));
}

fn listed_steps(env: &Env) -> Option<Value> {
    serde_json::from_str(env.get(STEPS_VARIABLE)?).ok()
}

async fn failed_step(run: &RunContext) -> Result<RunStep> {
    let (repo, id) = (run.repo()?, run.context.run_id.context("GITHUB_RUN_ID is not set")?);
    let own = OwnJob {
        id: run.env.get(JOB_ID_VARIABLE).and_then(|id| id.parse().ok()),
        runner: run.env.get("RUNNER_NAME"),
        name: run.context.job.as_deref(),
    };
    let mut waits = NAMING_WAITS.into_iter();
    loop {
        if let Some(step) = own.failed_step(&repo.jobs_of(id).await?) {
            return Ok(step.clone());
        }
        run.clock.sleep(waits.next().context("GitHub lists no failed step for this job")?).await;
    }
}

/// Adds the journals of the guarded steps to the job's, whose file is `own`. The worst ending stands, and the others
/// add their requests. Gives whether that ending is the job's.
fn merge<'a>(job: &Journal, own: &'a Path, steps: impl Iterator<Item = &'a Path>) -> bool {
    let journals: Vec<&Path> = [own].into_iter().chain(steps).collect();
    let gravity = |path: &&Path| {
        let summary: Summary = journal::read(path).collect();
        let verdict = judge(&summary);
        // The job itself may have had nothing to do.
        let is_idle = *path == own && verdict.cause.is_none() && !summary.traffic.seen;
        (!is_idle, verdict.outcome, verdict.cause == Some(Cause::Step), verdict.cause.is_some())
    };
    let worst = journals.iter().copied().max_by_key(gravity).unwrap_or(own);
    let others = journals.into_iter().filter(|path| *path != worst).flat_map(journal::read);
    let counted = others.filter(|event| matches!(event, Event::Gateway(_) | Event::Warning(_) | Event::ForeignKey(_)));
    let is_lease = |event: &Event| matches!(event, Event::Leased { .. } | Event::Kept { .. });
    let events =
        counted.chain(journal::read(worst).filter(|event| !is_lease(event))).chain(journal::read(own).filter(is_lease));
    job.replace(events.collect());
    worst == own
}

/// Counts the run, unless a guarded step has, and keeps what the checkout shows for the top of the next run.
fn remember(run: &RunContext, handover: &Handover, counts: bool) {
    let mut state = run.state.borrow_mut();
    let plan = run.journal.read(|summary| summary.plan.clone());
    if counts && plan.refusal.is_none() && !plan.is_past_cap() {
        state.runs.add(plan.reset.day(plan.started));
    }
    let (workspace, findings) = (workspace(&run.env), &mut state.findings.left_alone);
    let is_address = |it: &LeftAlone| matches!(it.evidence, Evidence::Address { .. });
    if workspace.read_dir().is_ok_and(|mut files| files.next().is_some()) {
        let hints = survey::hints(&handover.outline, workspace);
        findings.retain(|it| !is_address(it));
        findings
            .extend(elsewhere::leave_alone(&mut run.routes.clone(), &run.env, &hints).into_iter().filter(is_address));
    }
    for provider in run.journal.read(|summary| summary.foreign_keys.clone()) {
        if findings.iter().all(|it| it.provider != provider) {
            findings.push(LeftAlone { provider, evidence: Evidence::Key("a later step".to_owned()) });
        }
    }
}
