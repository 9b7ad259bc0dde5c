//! A guarded step of a guarded job. It is either a script, which is a `run:` step, or a step action, which is a use of
//! the action that calls `quota-guard run`. A script gets here through a stand-in: a link to this binary that has a
//! shell's name.
//!
//! Each step has its own gateway, the local server that relays its model requests, and its own journal of events.
//! Telling people is left to the job's end.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ArgMatches;

use guard_base::env::Env;
use guard_base::input::{InputValues, VARIABLE_PREFIX};
use guard_base::say;
use guard_base::words::Language;
use guard_core::job::ending::StepNote;
use guard_core::job::{ending, settings};
use guard_core::quota::settings::MAX_REQUESTS;
use guard_core::record::event::Event;
use guard_core::record::outcome::{Ending, Exit};
use guard_core::record::summary::Summary;
use guard_core::run::plan;
use guard_core::run::settings as run_settings;
use guard_core::run::settings::{FAIL_ON, MIN_ANSWERED, NAME, STATE_DIR};
use guard_core::run::task::Task;
use guard_gateway::journal;
use guard_gateway::tls;
use guard_io::actions;
use guard_io::actions::Level;

use super::folder::{Handover, JobFolder};
use super::{folder, stand_in};
use crate::run;
use crate::run::begin::{Scope, begin};
use crate::run::conclude::conclude_step;
use crate::run::context::{JobShare, RunContext};
use crate::run::front;
use crate::run::serve::{Serving, serve};

struct JobStep {
    folder: JobFolder,
    handover: Handover,
    /// The job's own journal, added up.
    job: Summary,
    /// The step's journal.
    journal: PathBuf,
    /// Held as long as the step may add to its journal. The job's end waits for it.
    lock: Option<File>,
    /// Requests that the job's earlier steps have sent to models.
    sent_before: u64,
}

/// The `run` command, inside a guarded job or not. Gives the exit code. `mistyped` says what was wrong with the command
/// line, if anything.
pub async fn execute(args: &ArgMatches, mistyped: Option<&str>, env: &Env) -> Result<u8> {
    match JobStep::add(env) {
        Ok(step) => run::or_crash(args, env, Box::pin(step.action(args, mistyped, env))).await,
        Err(_) => run::execute(args, mistyped, env).await,
    }
}

/// Runs a script step under the guard. If the guard fails before the script has started, the script runs unguarded.
pub async fn script(stand_in: &str, arguments: &[OsString], env: &Env) -> Result<u8> {
    tls::read_system_authorities_ahead();
    let guarding = async { JobStep::add(env)?.script(stand_in, arguments, env).await };
    guarding
        .await
        .or_else(|_| stand_in::become_real(stand_in, arguments, env))
}

impl JobStep {
    /// Adds a step to the guarded job around this process. Fails if there is none.
    fn add(env: &Env) -> Result<Self> {
        let (folder, handover) = JobFolder::around(env).context("no guarded job is around it")?;
        let job = journal::read(&folder.journal()).collect();
        let sent_before = folder.steps().iter().map(|(_, note)| note.sent).sum();
        let journal = folder.add_step()?;
        Ok(Self {
            lock: JobFolder::hold(&journal),
            folder,
            handover,
            job,
            journal,
            sent_before,
        })
    }

    /// An error means that the script has not been started.
    async fn script(self, stand_in: &str, arguments: &[OsString], env: &Env) -> Result<u8> {
        let (shell, arguments) = stand_in::real_shell(stand_in, arguments, env)?;
        // The step's `QUOTA_GUARD_INPUT_*` variables are meant for a `quota-guard` that the script itself starts, so
        // they are not read as this guard's settings.
        let inputs = env
            .iter()
            .map(|(name, _)| name)
            .filter(|name| name.starts_with(VARIABLE_PREFIX));
        let env = env.with(inputs.map(|name| (name, None)));
        let mut run = self.context(&ArgMatches::default(), &env, true)?;
        run.is_script_step = true;
        run.settings.task = Some(Task::Program([vec![shell.into()], arguments].concat()));
        run.load_state();
        self.share_cap(&mut run);
        let mut note = StepNote {
            shell: Some(stand_in.to_owned()),
            ..StepNote::of(run.step_id())
        };
        JobFolder::note_step(&self.journal, &note)?;
        let plan = plan::for_script_step(&self.job, self.sent_before);
        run.journal.append(Event::Planned(plan.into()));

        let serving = run::note_panic(&run, Box::pin(serve(&run))).await.flatten();
        let summary = run.journal.read(Summary::clone);
        let has_started =
            summary.attempts > 0 && !matches!(summary.last_attempt.exit, Some(Exit::NotStarted(_)));
        anyhow::ensure!(has_started, "the script was not started");
        let mut code = match summary.ending() {
            Ending::Ran(exit) => run::process::exit_code(&exit),
            _ => 1,
        };
        if code == 0 && ending::stops_job(&summary, self.handover.fail_on) {
            announce_stop(&summary);
            code = 1;
        }
        note.is_red = code != 0;
        self.finish(&run, note, serving, code).await;
        Ok(code)
    }

    /// Guards the command of a step action, and gives the exit code.
    async fn action(self, args: &ArgMatches, mistyped: Option<&str>, env: &Env) -> Result<u8> {
        let given = InputValues::read(run_settings::inputs(), args, env);
        let shares_state = given.written(NAME).is_none() && given.written(STATE_DIR).is_none();
        let written = run_settings::inputs()
            .filter_map(|input| Some((input.variable(), given.written(*input)?.to_owned())));
        let env = settings::replace(env, &written.collect());
        let mut run = self.context(args, &env, shares_state)?;
        let mut note = StepNote {
            for_telling: settings::for_telling(&env, Language::chosen()),
            ..StepNote::of(run.step_id())
        };
        note.has_own_state = !shares_state;
        JobFolder::note_step(&self.journal, &note)?;
        // A job that has taken a decision about its slot has waited at its start.
        if self.job.plan.slot.decision.is_none() {
            run.wait_for_turn().await;
        }
        run.load(mistyped);
        if given.written(MAX_REQUESTS).is_none() {
            self.share_cap(&mut run);
        }
        let work = async {
            begin(&run, Scope::Command).await;
            serve(&run).await
        };
        let serving = run::note_panic(&run, Box::pin(work)).await.flatten();

        // The job's `fail_on` and `min_answered` apply only to a step that sets neither.
        let has_own_rule =
            given.written(FAIL_ON).is_some() || given.written(MIN_ANSWERED).is_some();
        let stops_job = !has_own_rule
            && run
                .journal
                .read(|summary| ending::stops_job(summary, self.handover.fail_on));
        let code = conclude_step(&run, stops_job).await;
        note.is_red = code != 0;
        self.finish(&run, note, serving, code).await;
        Ok(code)
    }

    /// The step's settings, filled in from the job's.
    fn context(&self, args: &ArgMatches, env: &Env, shares_state: bool) -> Result<RunContext> {
        let Handover {
            for_steps,
            identity,
            access,
            answers,
            ..
        } = &self.handover;
        let env = settings::fill(env, for_steps);
        let env = if shares_state {
            settings::replace(&env, identity)
        } else {
            env
        };
        let mut run = RunContext::new(args, &env, Some(&self.journal))?;
        run.journal.show_in_log();
        run.add_fallback_access(&settings::lent_to(&env, access));
        if shares_state {
            let slot_decision = self.job.plan.slot.decision.clone();
            let slot = slot_decision.map(|decision| (self.job.timing().clone(), decision));
            run.job = Some(JobShare {
                slot,
                answers: answers.clone(),
            });
        }
        Ok(run)
    }

    /// Lowers this step's `max_requests` by what earlier steps have sent, since the job's cap is for all its steps.
    fn share_cap(&self, run: &mut RunContext) {
        if let Some(most) = &mut run.settings.quota.rules.max_requests {
            *most = most.saturating_sub(self.sent_before.try_into().unwrap_or(u32::MAX));
        }
    }

    /// Ends the step for the runner. Its gateway stays until the job's end: a server that the step has left running
    /// may call a model for a later step, and a file that it has written may hold the gateway's address.
    async fn finish(
        self,
        run: &RunContext,
        mut note: StepNote,
        serving: Option<Serving<'_>>,
        code: u8,
    ) {
        note.sent = run.journal.read(|summary| {
            summary
                .traffic
                .models
                .values()
                .map(|tally| tally.sent)
                .sum()
        });
        note.ended = Some(run.clock.now());
        if !self.folder.is_over() {
            let _ = JobFolder::note_step(&self.journal, &note);
        }
        let Some(serving) = serving.filter(Serving::has_gateway) else {
            return;
        };
        if note.has_own_state {
            // The step has a state apart from the job's, which its action saves next and another step may then use. So
            // the gateway stops guarding now, and the file of stored answers is freed.
            serving.stand_down();
            run.lease.take();
        }
        // The runner waits for a parent process, the front. This has the front exit with `code`, while this process
        // goes on. Without a front, the step can end only by returning.
        if !front::release(code).await {
            return;
        }
        if !note.has_own_state {
            let rest_of_job = async {
                run.cancellation
                    .unless(folder::until(|| self.folder.is_over()))
                    .await;
                serving.settle().await;
            };
            serving.guard_during(rest_of_job).await;
            if run.is_script_step {
                run.journal.append(Event::Noticed(serving.notices()));
            }
            serving.stand_down();
            run.lease.take();
        }
        drop(self.lock);
        // The job also looks over if a step has removed its folder. So the gateway passes traffic on until the job's
        // end has removed the stand-ins.
        run.cancellation
            .unless(folder::until(|| {
                !stand_in::is_in_use(&self.handover.shells)
            }))
            .await;
        serving.outlast_leftovers().await;
    }
}

/// Says in the log why a script that exited 0 fails its step.
fn announce_stop(summary: &Summary) {
    let (answered, all) = summary.traffic.answered_and_total();
    let setting = if summary.is_short_of_answers() {
        "min_answered"
    } else {
        "fail_on"
    };
    let text = say!(
        "script-short-of-answers",
        answered = answered,
        count = all,
        setting = setting
    );
    actions::annotate(true, Level::Error, &text);
}
