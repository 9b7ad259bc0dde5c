//! `quota-guard rehearse`: runs the real guard against a simulated provider, and shows what would have happened.
//!
//! The user picks a scenario, which is the trouble that the provider gives. Each run of the guard is a trial, and takes
//! place in the `sandbox`. `view` prints what came of it.

mod environment;
mod plan;
mod provider;
mod recipients;
mod samples;
mod sandbox;
mod scenario;
mod transcript;
mod view;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use clap::{Arg, ArgAction, ArgMatches, Command};

use guard_base::env::Env;
use guard_base::text::inert;
use guard_core::record::outcome::Cause;
use guard_io::clock::Clock;

use self::plan::{OUTAGE_BEGAN, OUTAGE_RUNS, Rehearsal, SPARE_MODELS, TIME_OF_DAY, Trigger};
use self::recipients::Recipients;
use self::samples::client;
use self::sandbox::{Sandbox, Trial, TrialResult};
use self::scenario::Scenario;
use self::view::page::Screen;

pub fn cli() -> Command {
    let switch = |name: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue);
    Command::new("rehearse")
        .about("Run the real guard against a simulated provider, with no key and no network")
        .override_usage("quota-guard rehearse [OPTIONS] [SCENARIO] [-- CMD...]")
        .args([
            Arg::new("scenario")
                .value_name("SCENARIO")
                .num_args(1..)
                .help("The trouble to meet [default: daily-quota]"),
            Arg::new("program")
                .value_name("CMD")
                .num_args(1..)
                .last(true)
                .help("Your own command, run without a shell; by default a built-in sample job"),
            Arg::new("model").long("model").value_name("NAME").help("Replaces the model that the command asks for"),
            switch("once").help("Leave out the second run, which finds whether the command hides errors"),
            switch("intercept")
                .help("Rehearse with `intercept: true`, which on macOS and Windows reaches more than Python and Node"),
            switch(client::FLAG).hide(true),
        ])
        .after_help(format!("Scenarios:\n{}", Scenario::list()))
}

pub async fn execute(args: &ArgMatches, env: &Env) -> Result<ExitCode> {
    // With this hidden flag, the process is the sample script that another rehearsal guards.
    if args.get_flag(client::FLAG) {
        println!("{}", inert(&client::ask(env).await?));
        return Ok(ExitCode::SUCCESS);
    }
    let name = words(args, "scenario").join(" ");
    let scenario = if name.trim().is_empty() {
        Scenario::default()
    } else {
        Scenario::named(&name)?
    };
    let model = args
        .get_one::<String>("model")
        .filter(|model| !model.trim().is_empty())
        .cloned();
    let command = words(args, "program");
    let once = args.get_flag("once");
    let intercept = args.get_flag("intercept");
    let rehearsal = Rehearsal::new(scenario, command, model, once, intercept);
    rehearsal.run(env).await?;
    Ok(ExitCode::SUCCESS)
}

fn words(args: &ArgMatches, name: &str) -> Vec<String> {
    match args.get_many::<String>(name) {
        Some(words) => words.cloned().collect(),
        None => Vec::new(),
    }
}

impl Rehearsal {
    async fn run(&self, env: &Env) -> Result<()> {
        let mut page = Screen::new(env);
        view::opening(&mut page, self);
        page.flush();
        let mut sandbox = Sandbox::new(&self.job, self.intercept, env)?;
        if self.scenario == Scenario::Outage {
            self.replay_outage(&mut sandbox, &mut page).await?;
        } else {
            let today = Clock::from_env(env).now();
            self.run_scenario(&mut sandbox, &mut page, today).await?;
        }
        view::closing(&mut page, self);
        page.flush();
        Ok(())
    }

    /// Runs the scenario once. The user's own command may get a second trial, which shows whether it hides errors.
    async fn run_scenario(
        &self,
        sandbox: &mut Sandbox,
        page: &mut Screen,
        today: DateTime<Utc>,
    ) -> Result<()> {
        // With no model given, the command may take the first spare as its main model, and so needs a second.
        let spare_count = if self.model.is_some() { 1 } else { 2 };
        let trial = Trial {
            scenario: self.scenario,
            at: today.date_naive().and_time(TIME_OF_DAY).and_utc(),
            model: self.model.as_deref(),
            fallbacks: &SPARE_MODELS[..spare_count],
            manual: false,
        };
        let result = sandbox.run(&trial).await?;
        ensure_started(&result)?;
        let told = Recipients::default().hear(&result.report, trial.at);
        view::single_run(page, &result, self.scenario, told.as_ref());
        page.flush();
        if !self.runs_users_command() {
            return Ok(());
        }
        // A command hides errors if it exits 0 with every request refused. The first trial may have shown that already.
        let needs_second_trial = !self.once && result.was_asked() && !result.was_all_refused();
        let mut second_result = None;
        if needs_second_trial {
            sandbox.forget();
            let second_trial = Trial {
                scenario: Scenario::EverythingDown,
                ..trial
            };
            second_result = Some(sandbox.run(&second_trial).await?);
        }
        view::findings::findings(page, &result, second_result.as_ref(), sandbox);
        Ok(())
    }

    /// Runs the guard once for each run of the outage. Each finds the state that the one before it left.
    async fn replay_outage(&self, sandbox: &mut Sandbox, page: &mut Screen) -> Result<()> {
        let mut recipients = Recipients::default();
        let mut runs = Vec::new();
        for (minutes, trigger) in OUTAGE_RUNS {
            let at = OUTAGE_BEGAN + TimeDelta::minutes(minutes);
            let model = if trigger == Trigger::ChangeOfModel {
                Some(SPARE_MODELS[0])
            } else {
                self.model.as_deref()
            };
            let trial = Trial {
                scenario: self.scenario,
                at,
                model,
                fallbacks: &[],
                manual: trigger != Trigger::Schedule,
            };
            let result = sandbox.run(&trial).await?;
            ensure_started(&result)?;
            let told = recipients.hear(&result.report, at);
            if runs.is_empty() && !result.was_exercised() {
                // The command never met the outage, so further runs would show nothing more.
                view::single_run(page, &result, self.scenario, told.as_ref());
                runs.push((result, told));
                break;
            }
            view::outage::outage_run(page, at, trigger, &result, told.as_ref());
            page.flush();
            runs.push((result, told));
        }
        if runs.len() == OUTAGE_RUNS.len() {
            view::outage::outage_end(page, &runs);
        }
        if self.runs_users_command()
            && let Some((first, _)) = runs.first()
        {
            view::findings::findings(page, first, None, sandbox);
        }
        Ok(())
    }
}

/// Fails if the run never got as far as the command, since it then shows nothing about it.
fn ensure_started(result: &TrialResult) -> Result<()> {
    let report = &result.report;
    // The summary's first sentence is the outcome, and the rest gives the reason.
    let reason = report
        .summary
        .split_once(". ")
        .map_or("", |(_, reason)| reason);
    ensure!(
        report.cause != Some(Cause::Settings),
        "nothing was rehearsed. {reason}"
    );
    ensure!(
        !result.transcript.never_started,
        "nothing was rehearsed. {reason} The words after `--` run without a shell; for one, write -- sh -c '…'"
    );
    Ok(())
}
