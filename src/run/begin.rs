//! The first step: finds out the time and the quota left, and writes down the plan.

use std::{path::Path, time::Duration};

use anyhow::{Result, ensure};
use chrono_tz::Tz;

use guard_base::text::{moment, span};
use guard_base::values;
use guard_core::backup::turn;
use guard_core::record::event::Event;
use guard_core::record::outcome::{Ending, Exit};
use guard_core::record::plan::Plan;
use guard_core::run::plan::Situation;
use guard_core::run::reach::Reach;
use guard_core::run::sibling::MATRIX_VARIABLE;
use guard_core::run::task::Task;
use guard_core::run::{deadline, plan};
use guard_io::actions;
use guard_workflow::schedule::drift::timing::Timing;

use super::context::RunContext;
use super::output::OutputMode;
use super::process::Finished;
use super::{command, rerun, slot, variables};
use crate::workflows::measure::{GITHUB_BUDGET, measure};

/// How long the command waits for GitHub, which may be down.
const START_BUDGET: Duration = Duration::from_millis(1500);
const REMAINING_COMMAND_LIMIT: Duration = Duration::from_secs(60);
const EMPTY_FALLBACKS: &str = "fallback_models is given but empty, so it adds no model to fall back on; \
                               set the variable that fills it, or write auto or none";

pub async fn begin(run: &RunContext) {
    let (started, alert_problems) = (run.clock.now(), run.settings.alert_problems.clone());
    let timing = Timing {
        created_at: started,
        ..Timing::default()
    };
    run.journal.append(Event::Planned(
        Plan {
            started,
            timing,
            alert_problems,
            ..Plan::default()
        }
        .into(),
    ));
    let unplanned = |ending| Plan {
        refusal: Some(ending),
        ..run.journal.read(|summary| summary.plan.clone())
    };
    let planning = async {
        let (plan, is_rerun) = tokio::join!(make_plan(run), rerun::is_rerun(run, START_BUDGET));
        Plan {
            is_rerun,
            attempt: rerun::attempt(&run.context),
            ..plan
        }
    };
    let mut plan = match run.settings.problems.as_slice() {
        [] => run
            .cancellation
            .unless(planning)
            .await
            .unwrap_or_else(|| unplanned(Ending::Ran(Exit::Cancelled))),
        problems => unplanned(Ending::BadSettings(
            problems.iter().map(|it| run.secrets.clean(it)).collect(),
        )),
    };
    plan.has_proxy = run.settings.reach != Reach::Nobody;
    plan.has_chain = !run.settings.chain.text().is_empty();
    if run.settings.has_empty_fallbacks {
        run.journal.warn(EMPTY_FALLBACKS);
    }
    run.journal.append(Event::Planned(plan.into()));
}

async fn make_plan(run: &RunContext) -> Plan {
    let RunContext {
        settings,
        context,
        env,
        clock,
        ..
    } = run;
    let (timing, slot_decision) = slot::take(run).await.unzip();
    let measuring = async {
        let Some(timing) = timing else {
            return measure(
                context,
                env,
                settings.alerts.token.as_deref(),
                clock,
                GITHUB_BUDGET,
            )
            .await;
        };
        timing
    };
    let (measured, claims) = tokio::join!(
        tokio::time::timeout(START_BUDGET, measuring),
        run.claims(START_BUDGET)
    );
    let is_provisional = measured.is_err();
    let timing = match measured {
        Ok(timing) => timing,
        // With no token, it goes by the clock and the checkout.
        Err(_) => measure(context, env, None, clock, Duration::ZERO).await,
    };
    let (routes, routes_are_known) =
        plan::expected_routes(settings, &run.state.borrow(), &run.routes, env);
    let mut situation = Situation {
        catch_up: match &slot_decision {
            Some(slot_decision) => turn::as_catch_up(slot_decision),
            None => {
                claims
                    .catch_up(
                        context,
                        &run.incident_key,
                        timing.slot,
                        clock.now(),
                        GITHUB_BUDGET,
                    )
                    .await
            }
        },
        slot_decision,
        is_dispatched: context.is_manual(),
        started: clock.now(),
        time_limit: settings.timeout.or_else(|| time_left_in_job(run, &timing)),
        percent_left: None,
        routes: &routes,
        routes_are_known,
        reset: run.routes.home_reset(env),
        timing,
    };
    let mut question = settings.quota.remaining_command.as_deref();
    loop {
        let (plan, back) = plan::begin(settings, &run.state.borrow(), &situation, clock.now());
        // A cancel during one of the waits below still reports the slot.
        run.journal.append(Event::Planned(
            Plan {
                models: Vec::new(),
                known_failure: None,
                ..plan.clone()
            }
            .into(),
        ));
        if let Some(command) = question
            .take()
            .filter(|_| matches!(plan.refusal, None | Some(Ending::QuotaLow { .. })))
        {
            let warn = |error: &anyhow::Error| {
                run.journal
                    .warn(&format!("remaining_command gave no figure: {error:#}"))
            };
            situation.percent_left = percent_left(run, command).await.inspect_err(warn).ok();
            continue;
        }
        let Some(reset) = back else {
            return Plan {
                is_provisional,
                watched_until: claims.watched_until(),
                ..plan
            };
        };
        let length = span((reset - clock.now()).to_std().unwrap_or_default());
        let when = moment(reset, settings.alerts.timezone.unwrap_or(Tz::UTC));
        actions::log(&format!(
            "quota is spent; sleeping {length}, until its reset at {when}"
        ));
        clock.sleep_until(reset).await;
    }
}

fn time_left_in_job(run: &RunContext, timing: &Timing) -> Option<Duration> {
    // The runner makes the event file's folder when the job's first step starts. A container has it mounted.
    let is_runners =
        |it: &&Path| it.ends_with("_github_workflow") || it.ends_with("github/workflow");
    let folder = run
        .context
        .event_path
        .as_deref()
        .and_then(|path| Path::new(path).parent());
    let made = folder
        .filter(is_runners)
        .and_then(|it| it.metadata().ok()?.created().ok());
    let matrix = run
        .env
        .get(MATRIX_VARIABLE)
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default();
    let most = deadline::runner_limit(
        run.env.get("RUNNER_ENVIRONMENT"),
        &timing.job_terms,
        &matrix,
    );
    deadline::time_left_in_job(
        timing.job_timeout,
        most,
        made.and_then(|made| made.elapsed().ok()),
    )
}

async fn percent_left(run: &RunContext, command: &str) -> Result<f64> {
    let (task, variables) = (Task::Script(command.to_owned()), variables::withheld(run));
    let Finished { exit, output, .. } = command::run(
        run,
        &task,
        &variables,
        OutputMode::Capture,
        Some(REMAINING_COMMAND_LIMIT),
    )
    .await;
    ensure!(
        exit == Exit::Code(0),
        "it did not exit 0 within {}",
        span(REMAINING_COMMAND_LIMIT)
    );
    values::percent(
        output
            .tail
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .unwrap_or_default(),
    )
}
