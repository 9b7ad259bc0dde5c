//! Runs the real guard against a simulated provider, and shows what would have happened.
//!
//! `sandbox`, `provider::server`, `view::page` and `samples::client` do the I/O. The rest is pure.

mod environment;
mod plan;
mod provider;
mod samples;
mod sandbox;
mod scenario;
mod telling;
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
use self::samples::client;
use self::sandbox::{Sandbox, Trial, TrialResult};
use self::scenario::Scenario;
use self::telling::Recipients;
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
    if args.get_flag(client::FLAG) {
        println!("{}", inert(&client::ask(env).await?));
        return Ok(ExitCode::SUCCESS);
    }
    let words = |name| {
        args.get_many::<String>(name)
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
    };
    let name = words("scenario").join(" ");
    let scenario = if name.trim().is_empty() {
        Scenario::default()
    } else {
        Scenario::named(&name)?
    };
    let model = args
        .get_one::<String>("model")
        .filter(|model| !model.trim().is_empty())
        .cloned();
    Rehearsal::new(
        scenario,
        words("program"),
        model,
        args.get_flag("once"),
        args.get_flag("intercept"),
    )
    .run(env)
    .await?;
    Ok(ExitCode::SUCCESS)
}

impl Rehearsal {
    async fn run(&self, env: &Env) -> Result<()> {
        let mut page = Screen::new(env);
        view::opening(&mut page, self);
        page.flush();
        let mut sandbox = Sandbox::new(&self.job, self.intercept, env)?;
        match self.scenario {
            Scenario::Outage => self.replay_outage(&mut sandbox, &mut page).await?,
            _ => {
                self.run_scenario(&mut sandbox, &mut page, Clock::from_env(env).now())
                    .await?
            }
        }
        view::closing(&mut page, self);
        page.flush();
        Ok(())
    }

    async fn run_scenario(
        &self,
        sandbox: &mut Sandbox,
        page: &mut Screen,
        today: DateTime<Utc>,
    ) -> Result<()> {
        let trial = Trial {
            scenario: self.scenario,
            at: today.date_naive().and_time(TIME_OF_DAY).and_utc(),
            model: self.model.as_deref(),
            fallbacks: &SPARE_MODELS[..if self.model.is_some() { 1 } else { 2 }],
            manual: false,
        };
        let result = started(sandbox.run(&trial).await?)?;
        view::single_run(
            page,
            &result,
            self.scenario,
            Recipients::default()
                .hear(&result.report, trial.at)
                .as_ref(),
        );
        page.flush();
        if !self.is_users() {
            return Ok(());
        }
        let trial = if result.was_asked() && !result.was_all_refused() && !self.once {
            sandbox.forget();
            Some(
                sandbox
                    .run(&Trial {
                        scenario: Scenario::EverythingDown,
                        ..trial
                    })
                    .await?,
            )
        } else {
            None
        };
        view::findings::findings(page, &result, trial.as_ref(), sandbox);
        Ok(())
    }

    async fn replay_outage(&self, sandbox: &mut Sandbox, page: &mut Screen) -> Result<()> {
        let (mut recipients, mut runs) = (Recipients::default(), Vec::new());
        for (minutes, start) in OUTAGE_RUNS {
            let at = OUTAGE_BEGAN + TimeDelta::minutes(minutes);
            let model = if start == Trigger::ChangeOfModel {
                Some(SPARE_MODELS[0])
            } else {
                self.model.as_deref()
            };
            let trial = Trial {
                scenario: self.scenario,
                at,
                model,
                fallbacks: &[],
                manual: start != Trigger::Schedule,
            };
            let result = started(sandbox.run(&trial).await?)?;
            let told = recipients.hear(&result.report, at);
            if runs.is_empty() && !result.was_exercised() {
                // Five more runs would show nothing more.
                view::single_run(page, &result, self.scenario, told.as_ref());
                runs.push((result, told));
                break;
            }
            view::outage::outage_run(page, at, start, &result, told.as_ref());
            page.flush();
            runs.push((result, told));
        }
        if runs.len() == OUTAGE_RUNS.len() {
            view::outage::outage_end(page, &runs);
        }
        if let Some((first, _)) = runs.first().filter(|_| self.is_users()) {
            view::findings::findings(page, first, None, sandbox);
        }
        Ok(())
    }
}

/// A run that never got as far as the command shows nothing about it.
fn started(result: TrialResult) -> Result<TrialResult> {
    let report = &result.report;
    // The summary's first sentence is the outcome.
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
    Ok(result)
}
