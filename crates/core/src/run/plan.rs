//! Decides, before the command starts, whether it should, and with what.

use std::time::Duration;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use guard_base::env::Env;
use guard_wire::reset::Reset;
use guard_wire::routes::{Route, Routes, Target};
use guard_workflow::schedule::drift::timing::Timing;

use super::deadline;
use super::settings::Settings;
use super::state::JobState;
use crate::incident::catch_up::CatchUp;
use crate::quota::failure::Failure;
use crate::quota::ledger::Ledger;
use crate::quota::router::{Router, Rules};
use crate::quota::start;
use crate::quota::start::{OnExhausted, Start};
use crate::record::logbook::SlotDecision;
use crate::record::outcome::Ending;
use crate::record::plan::Plan;

/// What was found out about this run.
#[derive(Default)]
pub struct Situation<'a> {
    pub timing: Timing,
    pub catch_up: CatchUp,
    pub slot_decision: Option<SlotDecision>,
    /// By `workflow_dispatch`, or as a rerun.
    pub is_dispatched: bool,
    pub started: DateTime<Utc>,
    pub time_limit: Option<Duration>,
    /// What `remaining_command` said.
    pub percent_left: Option<f64>,
    /// The chains that the command is likely to use.
    pub routes: &'a [Route],
    /// No other model can lead them.
    pub routes_are_known: bool,
    /// The quota day where no chain gives one.
    pub reset: Reset,
}

/// With a time, quota is spent until then, and the run is to be planned again.
pub fn begin(
    settings: &Settings,
    state: &JobState,
    situation: &Situation,
    now: DateTime<Utc>,
) -> (Plan, Option<DateTime<Utc>>) {
    let targets = || situation.routes.iter().flat_map(|route| &route.targets);
    let catch_up_slot = if let CatchUp::Serving(slot) = situation.catch_up {
        Some(slot)
    } else {
        None
    };
    // The job's quota day is that of its first model.
    let reset_of = |target: &Target| state.ledger.reset_of(&target.candidate);
    // The top of a job has none of its steps' keys, so there an earlier run knows better than the variables.
    let usual_reset = if state.had_traffic {
        state.reset
    } else {
        situation.reset
    };
    let model = first_usable_model(settings, &state.ledger, situation, now);
    let mut plan = Plan {
        timing: Timing {
            slot: catch_up_slot.or(situation.timing.slot),
            ..situation.timing.clone()
        },
        catch_up_slot,
        slot_decision: situation.slot_decision.clone(),
        max_drift: settings.max_drift,
        manual: situation.is_dispatched && situation.catch_up == CatchUp::None,
        probes_spent: situation.is_dispatched,
        reset: targets().next().map_or(usual_reset, reset_of),
        started: situation.started,
        time_limit: situation.time_limit,
        percent_left: situation.percent_left,
        withheld_model: settings
            .chain
            .entries()
            .next()
            .map(ToString::to_string)
            .filter(|it| Some(it) != model.as_ref()),
        model,
        min_answered: settings.min_answered,
        is_blind: !settings.gateway,
        is_digest: settings.is_digest(),
        had_traffic: state.had_traffic,
        alert_problems: settings.alert_problems.clone(),
        ..Plan::default()
    };
    let cap = settings
        .quota
        .max_runs_per_day
        .filter(|cap| state.runs.on(plan.reset.day(now)) >= *cap);
    let cap = cap.filter(|_| !plan.is_past_cap());
    plan.refusal = (situation.catch_up == CatchUp::AlreadyDelivered)
        .then_some(Ending::AlreadyDelivered)
        .or(cap.map(Ending::RunCap));
    if plan.refusal.is_some() {
        return (plan, None);
    }
    // What `auto` stands for shows only once a run has asked for the list.
    let lacks_list = settings.chain.has_auto() && state.model_lists.is_empty();
    let routes = if situation.routes_are_known && settings.gateway && !lacks_list {
        situation.routes
    } else {
        &[]
    };
    let back = weigh_quota(&mut plan, settings, &state.ledger, routes, now);
    (plan, back)
}

/// The chains that the command is likely to use, and whether no other model can lead them.
pub fn expected_routes(
    settings: &Settings,
    state: &JobState,
    routes: &Routes,
    env: &Env,
) -> (Vec<Route>, bool) {
    // At the top of a job, an entry may be skipped for want of a key or an address that a later step has.
    let is_whole = |expected: &[Route]| {
        settings.task.is_some() || expected.iter().all(|it| it.skipped.is_empty())
    };
    if state.keys == routes.keys_digest() && !state.request_kinds.is_empty() {
        let expected: Vec<Route> = state
            .request_kinds
            .iter()
            .map(|kind| routes.route(kind))
            .collect();
        let is_known = is_whole(&expected);
        return (expected, is_known);
    }
    let expected: Vec<Route> = routes
        .guess_kind(env)
        .iter()
        .map(|kind| routes.route(kind))
        .collect();
    let is_known = (settings.chain.lead.is_some() || settings.is_digest()) && is_whole(&expected);
    (expected, is_known)
}

pub fn rules(settings: &Settings, plan: &Plan) -> Rules {
    Rules {
        percent_left: plan.percent_left.or(settings.quota.rules.percent_left),
        deadline: plan
            .time_limit
            .map(|limit| plan.started + deadline::waiting_share(limit)),
        probe_spent: plan.probes_spent,
        ..settings.quota.rules.clone()
    }
}

fn weigh_quota(
    plan: &mut Plan,
    settings: &Settings,
    ledger: &Ledger,
    routes: &[Route],
    now: DateTime<Utc>,
) -> Option<DateTime<Utc>> {
    let targets = routes.iter().flat_map(|route| &route.targets);
    let chain = targets
        .clone()
        .map(|target| target.candidate.clone())
        .unique_by(|it| it.key.clone())
        .collect_vec();
    let usual = if settings.is_digest() {
        OnExhausted::Run
    } else {
        OnExhausted::DeferOnOwnFigure
    };
    let rules = rules(settings, plan);
    match start::start(
        &rules,
        ledger,
        &chain,
        settings.quota.on_exhausted.unwrap_or(usual),
        now,
    ) {
        Start::After(reset) => return Some(reset),
        Start::Now {
            concurrency,
            requests_left,
        } => (plan.concurrency, plan.requests_left) = (concurrency, requests_left),
        Start::Defer { percent_left } => {
            let resting = targets
                .filter_map(|target| Some((target, ledger.resting(&target.candidate.key, now)?)));
            let first_back = resting.min_by_key(|(_, rest)| rest.until);
            plan.known_failure =
                first_back.map(|(target, rest)| Failure::remembered(target, rest, now));
            let router = Router::new(rules, ledger.clone());
            plan.models = routes
                .iter()
                .flat_map(|route| router.listing(route, now))
                .collect();
            (plan.concurrency, plan.refusal) = (Some(0), Some(Ending::QuotaLow { percent_left }));
        }
    }
    None
}

fn first_usable_model(
    settings: &Settings,
    ledger: &Ledger,
    situation: &Situation,
    now: DateTime<Utc>,
) -> Option<String> {
    let mut names = settings.chain.entries().map(ToString::to_string).peekable();
    let first = names.peek().cloned();
    let is_usable = |target: &&Target| {
        situation.is_dispatched || ledger.resting(&target.candidate.key, now).is_none()
    };
    let usable = situation
        .routes
        .iter()
        .flat_map(|route| &route.targets)
        .filter(is_usable);
    names
        .find(|name| usable.clone().any(|target| target.entry == *name))
        .or(first)
}
