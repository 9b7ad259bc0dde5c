//! The start of a guarded job: restores the state, plans the run, and has the later `run:` steps come to the guard. Its
//! output `proceed` tells the workflow whether those steps should do their work.
//!
//! They come through stand-ins, which are links to this binary that are named like shells and are first on the `PATH`.
//! What those steps and the job's end need to know is left in the job's folder, as a `Handover`.

use std::cell::RefCell;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context as _, Result};
use clap::ArgMatches;

use guard_base::env::Env;
use guard_base::say;
use guard_core::job::outline::JobOutline;
use guard_core::job::settings;
use guard_core::job::settings::Values;
use guard_core::record::event::Event;
use guard_core::record::outcome::Ending;
use guard_core::run::reach::Reach;
use guard_core::run::settings::{STATE_DIR, Settings};
use guard_core::run::sibling::CALLER_VARIABLE;
use guard_gateway::answers::file::SharedAnswers;
use guard_io::actions;
use guard_io::actions::Level;
use guard_io::clock::{Clock, NOW_VARIABLE};

use super::folder::{Handover, JobFolder};
use super::{cache, folder, hold, stand_in, supervisor, survey};
use crate::github::job_context;
use crate::run;
use crate::run::begin::{Scope, begin};
use crate::run::context::RunContext;
use crate::run::locate::JOB_FOLDER_VARIABLE;
use crate::run::slot::{Inquiry, wait_for_turn};
use crate::run::{gateway, locate, variables};

/// The name of a value that the runner keeps for the job's end, and that shows that the start has run. The value is the
/// job's folder, or `NO_FOLDER` or `NOTHING_TO_TELL`.
pub const FOLDER_STATE: &str = "folder";
/// The name of the kept value that holds the folder of the stand-ins.
pub const SHELLS_STATE: &str = "shells";
/// The job's end is to do nothing.
pub const NOTHING_TO_TELL: &str = "nothing";
/// The job's folder could not be made, so the job's end reports only the job's status.
const NO_FOLDER: &str = "none";
/// A path in a base URL that is longer than this may name an account, and so is masked.
const PLAIN_PATH: usize = "/v1beta/openai/".len();

/// Guards the job and sets the output `proceed`. A failure to set up the guard is only a warning, so the job goes on.
pub async fn start(args: &ArgMatches, env: &Env) -> Result<u8> {
    let mut stops_job = false;
    let proceed = match JobFolder::around(env) {
        Some((_, first)) => {
            let warning = say!("guarded-twice");
            actions::annotate(true, Level::Warning, &warning);
            actions::save_state(env, FOLDER_STATE, NOTHING_TO_TELL.to_owned())
                .map(|()| first.proceed)
        }
        None => guard(args, env).await.map(|handover| {
            stops_job = hold::stops_job(&handover);
            handover.proceed
        }),
    };
    let proceed = match proceed {
        Ok(proceed) => proceed,
        Err(error) => {
            let warning = say!("steps-unguarded", error = format!("{error:#}"));
            actions::annotate(true, Level::Warning, &warning);
            proceeds_unguarded(args, env)
        }
    };
    actions::set_outputs(env, [("proceed", proceed.to_string())])?;
    Ok(if stops_job { hold::STOP_CODE } else { 0 })
}

/// The `proceed` of a job that could not be guarded. It is false only for a backup or early run, which is to work
/// only if no other run does. Without the guard that cannot be known, so such a run skips, and its end reports nothing.
fn proceeds_unguarded(args: &ArgMatches, env: &Env) -> bool {
    let context = job_context(env);
    let lines = Settings::read(args, &context, env).extra_lines;
    let is_extra = context.cron.as_ref().is_some_and(|cron| lines.has(cron));
    if is_extra {
        let _ = actions::save_state(env, FOLDER_STATE, NOTHING_TO_TELL.to_owned());
    }
    !is_extra
}

/// Waits as long as the run's slot requires, and gives the environment in which to go on.
async fn wait(args: &ArgMatches, env: &Env) -> Result<Env> {
    let context = job_context(env);
    let settings = Settings::read(args, &context, env);
    if settings.extra_lines.is_empty() {
        return Ok(env.clone());
    }
    // A job that is cancelled while it waits has done nothing, and must not be recorded as one that may have posted.
    actions::save_state(env, FOLDER_STATE, NOTHING_TO_TELL.to_owned())?;
    let clock = Clock::from_env(env);
    let inquiry = Inquiry {
        settings: &settings,
        context: &context,
        env,
        clock: &clock,
    };
    Box::pin(wait_for_turn(inquiry)).await;
    // A clock that was set by hand goes on from where the wait has left it.
    let now = env.get(NOW_VARIABLE).map(|_| clock.now().to_rfc3339());
    Ok(env.with([(NOW_VARIABLE, now)]))
}

/// Sets up the guard for the rest of the job, and gives what it has left for the later steps.
async fn guard(args: &ArgMatches, env: &Env) -> Result<Handover> {
    let env = &wait(args, env).await?;
    actions::save_state(env, FOLDER_STATE, NO_FOLDER.to_owned())?;
    let folder = JobFolder::create(env)?;
    actions::save_state(env, FOLDER_STATE, folder.0.to_string_lossy().into_owned())?;
    let shells = stand_in::install(&folder, env)?;
    actions::save_state(env, SHELLS_STATE, shells.to_string_lossy().into_owned())?;
    let (run, handover) = open(args, env, Some(&folder.journal())).await?;
    let mut handover = Handover {
        shells,
        binary: std::env::current_exe()?,
        ..handover
    };

    let proceed = plan(&run, Some(&handover.outline)).await;
    // The heartbeat is an outside monitor, which after a start ping waits for an end ping. A later quota-guard step
    // with `backup_crons` may skip the run, and then no end ping would come.
    if !handover.outline.has_backup_step {
        run.ping_start().await;
    }
    handover.proceed = proceed;
    handover.skips_slot = skips_slot(&run);
    handover.held_script_warning = say!("script-held-back");
    handover.guards_scripts = run.journal.read(|summary| !summary.plan.is_interrupted());
    handover.answers = share_answers(&run, &folder);
    // If the state cannot be saved, the job's end tries again and reports it.
    let _ = run.save();
    folder.hand_over(&handover)?;

    let about_run = variables::about_run(&run, &folder.notices());
    let mut exports: Values = about_run
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect();
    exports.push((
        JOB_FOLDER_VARIABLE.to_owned(),
        folder.0.to_string_lossy().into_owned(),
    ));
    if handover.guards_scripts && run.settings.gateway && run.settings.reach == Reach::WholeJob {
        match serve_whole_job(&run, &folder, &handover).await {
            Ok(variables) => exports.extend(variables),
            Err(error) => run
                .journal
                .warn(&say!("actions-unguarded", error = format!("{error:#}"))),
        }
    }
    actions::export(
        env,
        exports
            .iter()
            .map(|(name, value)| (name.as_str(), value.clone())),
    )?;
    if !proceed {
        actions::log("proceed is false; the end of the job says why");
    }
    if hold::stops_job(&handover) {
        hold::announce_stop(&handover);
    }
    Ok(handover)
}

/// Restores the state from the Actions cache, and reads the workflow. The caller fills in the rest of the handover.
pub async fn open(
    args: &ArgMatches,
    env: &Env,
    journal: Option<&Path>,
) -> Result<(RunContext, Handover)> {
    let context = job_context(env);
    let given = Settings::read(args, &context, env);
    let restoring = async {
        let location = locate::find(&given, &context, env).await?;
        let (entries, warnings) =
            cache::restore(cache::entries(&location, &given.name, env), &context, env).await;
        anyhow::Ok((location, entries, warnings))
    };
    let (restored, outline) = tokio::join!(
        restoring,
        survey::outline(&context, env, given.alerts.token.as_deref())
    );
    let (location, cache, mut warnings) = restored?;
    let state_dir = location.folder.to_string_lossy().into_owned();
    let env = &env.with([
        (STATE_DIR.variable(), Some(state_dir)),
        (CALLER_VARIABLE.to_owned(), location.caller),
    ]);
    let handover = Handover {
        started: Some(SystemTime::now()),
        identity: settings::identity(env),
        for_steps: settings::for_steps(env),
        access: settings::access(env),
        fail_on: given.fail_on,
        outline,
        cache,
        ..Handover::default()
    };
    let mut run = RunContext::new(args, env, journal)?;
    warnings.extend(run.load_state());
    let is_in_workspace = env
        .get("GITHUB_WORKSPACE")
        .is_some_and(|workspace| location.folder.starts_with(workspace));
    if given.state_dir.is_some() && is_in_workspace {
        warnings.push(say!("state-in-workspace"));
    }
    for warning in &warnings {
        run.journal.warn(warning);
    }
    Ok((run, handover))
}

/// Plans the job, and gives `proceed`. There is no `outline` if the job's steps have run already.
pub async fn plan(run: &RunContext, outline: Option<&JobOutline>) -> bool {
    run::note_panic(run, Box::pin(begin(run, Scope::Job))).await;
    let proceed = run
        .journal
        .read(|summary| summary.plan.early_ending.is_none());
    let steps_run_anyway = outline.is_none_or(|outline| {
        let are_held = skips_slot(run) && !outline.unconditional.is_empty();
        outline.ignores_proceed && !are_held
    });
    if !proceed && steps_run_anyway {
        // The steps will run although the plan says to skip, so the job is judged by what they do.
        run.journal.append(Event::Overruled);
    }
    run.journal.append(Event::AttemptStarted);
    proceed
}

fn skips_slot(run: &RunContext) -> bool {
    run.journal
        .read(|summary| matches!(summary.plan.early_ending, Some(Ending::AlreadyDelivered)))
}

/// Opens the file in which all the job's steps store models' answers, so that a failed run can resume without asking
/// again. `None` if no answers are stored.
fn share_answers(run: &RunContext, folder: &JobFolder) -> Option<SharedAnswers> {
    let mut answers = gateway::lease_answers(run);
    gateway::note_answers(run, &mut answers);
    let file = run.lease.take()?.answers;
    Some(SharedAnswers {
        file,
        end: answers.end()?,
        claims: folder.0.clone(),
    })
}

/// Starts a gateway, the local server that relays model requests, in the background. Gives the environment variables
/// that send every later step's requests to it.
async fn serve_whole_job(
    run: &RunContext,
    folder: &JobFolder,
    handover: &Handover,
) -> Result<Values> {
    anyhow::ensure!(
        !handover.outline.has_docker_step && !survey::has_docker_action(&run.env),
        say!("docker-action-in-job")
    );
    let supervisor = RefCell::new(supervisor::spawn("supervise", folder, &handover.identity)?);
    let has_given_up = || !matches!(supervisor.borrow_mut().try_wait(), Ok(None));
    folder::patiently(|| folder.listening().is_some() || has_given_up()).await;
    let listening = folder
        .listening()
        .with_context(|| say!("gateway-not-started"))?;
    // The runner prints the variables at the top of every step, so the secrets in them are masked.
    actions::mask(&listening.binding.secret);
    for upstream in run.routes.upstreams.iter() {
        if upstream.written_path.len() > PLAIN_PATH {
            actions::mask(&upstream.written_path);
        }
    }
    Ok(listening.variables)
}
