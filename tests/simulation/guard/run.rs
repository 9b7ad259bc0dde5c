//! One guarded run: the product's `begin` and `conclude` around a simulated command.

use std::sync::LazyLock;

use guard_base::env::Env;
use guard_base::github::Context;
use guard_core::backup::turn::as_catch_up;
use guard_core::incident::catch_up;
use guard_core::incident::catch_up::{CatchUp, RunStart};
use guard_core::incident::marker::Marker;
use guard_core::incident::result::RunResult;
use guard_core::quota::decide::Dispatcher;
use guard_core::quota::replay::Replay;
use guard_core::quota::router::{Router, Rules};
use guard_core::record::conclusion::{Pulse, Record, conclude};
use guard_core::record::event::{Attempt, Event, GatewayEvent};
use guard_core::record::logbook::{Skip, SlotEntry, SlotResult, SlotRole};
use guard_core::record::outcome::{Cause, Ending, Exit, Outcome};
use guard_core::record::plan::Plan;
use guard_core::record::summary::Summary;
use guard_core::record::verdict::judge;
use guard_core::run::plan;
use guard_core::run::plan::Situation;
use guard_core::run::settings;
use guard_core::run::settings::Settings;
use guard_core::run::state::JobState;
use guard_workflow::schedule::runs::RunStatus;

use super::Guard;
use super::gateway::{ROUTE, relay};
use crate::simulation::assumptions::{DAY, MINUTE, SET_UP_TAKES, Time};
use crate::simulation::scene::{Loss, Sender};
use crate::simulation::world::{Fault, Luck, date, time};

const KEY: &str = "run";

/// The product's own defaults.
static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let env = Env::default();
    Settings::read(
        &settings::cli().get_matches_from(["run", "job"]),
        &Context::read(&env),
        &env,
    )
});

#[derive(Clone, Default)]
pub struct Cache {
    state: JobState,
    /// The slot whose answers are kept, and how many. Each slot asks its own questions.
    answers: (usize, u64),
}

impl Guard<'_> {
    pub fn run(&mut self, role: SlotRole, luck: Luck, mut now: Time) {
        let (world, scheduled, began) = (self.scene.world, role != SlotRole::CatchUp, now);
        let id = self.create_run(scheduled, now);
        let start = if scheduled {
            RunStart::Scheduled(date(world.slots[world.slot_at(now)].at))
        } else {
            RunStart::Dispatched(Some(id))
        };
        let issues = if world.api_down.cover(now) {
            &[]
        } else {
            &self.issues[..]
        };
        let claimed = catch_up::decide(issues, KEY, start, Some(&self.runs), date(now));
        let watched_until = catch_up::watched_until(issues);
        let slot = match claimed {
            CatchUp::Serving(slot) if !self.setup.backups => world.slot_at(time(slot)),
            _ => world.slot_at(now),
        };
        self.scene.log.deliveries[slot].was_blind |= world.api_down.cover(now);
        if luck.cache_lost {
            self.cache = Cache::default();
        }
        let mut cache = if luck.killed {
            self.cache.clone()
        } else {
            std::mem::take(&mut self.cache)
        };
        let (known, slot_time) = (&mut cache.state.history.logbook, world.slots[slot].at);
        let role = if !scheduled && claimed == CatchUp::None {
            SlotRole::Manual
        } else {
            role
        };
        let slot_decision = self
            .setup
            .backups
            .then(|| self.take_slot(id, role, slot_time, known, now));
        let situation = Situation {
            timing: self.timing(role, slot_time, known, now),
            catch_up: slot_decision.as_ref().map_or(claimed, as_catch_up),
            slot_decision,
            is_dispatched: !scheduled,
            routes: &*ROUTE,
            routes_are_known: true,
            started: date(now),
            ..Situation::default()
        };
        let plan = loop {
            match plan::begin(&SETTINGS, &cache.state, &situation, date(now)) {
                (_, Some(reset)) => now = time(reset),
                (plan, None) => {
                    break Plan {
                        watched_until,
                        ..plan
                    };
                }
            }
        };
        let summary = self.serve(plan, id, &mut cache, slot, &mut now);
        let record = conclude(summary, std::mem::take(&mut cache.state.history), date(now));
        let log = &mut self.scene.log;
        log.runner_minutes += ((now - began + SET_UP_TAKES) as u64).div_ceil(MINUTE as u64);
        log.deliveries[slot].loss = log.deliveries[slot].loss.max(loss(&record, luck));
        log.deliveries[slot].was_blind |= world.api_down.cover(now);
        let is_red = luck.killed || self.conclude(&mut cache, record, slot, now);
        if !luck.killed {
            self.cache = cache;
        }
        // GitHub mails about a red run. That counts as a message, and is not relied on.
        if is_red {
            self.scene.send(Sender::GitHub, now);
        }
        self.running.push((
            now,
            id,
            if is_red {
                RunStatus::Failed
            } else {
                RunStatus::Succeeded
            },
        ));
    }

    fn serve(
        &mut self,
        plan: Plan,
        id: u64,
        cache: &mut Cache,
        slot: usize,
        now: &mut Time,
    ) -> Summary {
        let (mut summary, is_broken) = (
            Summary::default(),
            plan.refusal != Some(Ending::AlreadyDelivered)
                && self.scene.meets(Fault::ScriptBroken, *now),
        );
        if plan.refusal.is_none() {
            cache.state.replay = cache.state.replay.at_start(plan.manual).unwrap_or_else(|| {
                cache.answers.1 = 0;
                Replay::AnyRun
            });
            let rules = Rules {
                run: id.to_string(),
                ..plan::rules(&SETTINGS, &plan)
            };
            let mut dispatcher =
                Dispatcher::new(Router::new(rules, std::mem::take(&mut cache.state.ledger)));
            summary.apply(Event::AttemptStarted);
            let succeeded =
                !is_broken && self.command(&mut dispatcher, &mut summary, cache, slot, now);
            let attempt = Attempt {
                exit: Some(Exit::Code(i32::from(!succeeded))),
                idle: self.scene.is_idle(slot),
                ..Attempt::default()
            };
            summary.apply(Event::AttemptEnded(attempt.into()));
            cache.state.ledger = dispatcher.router.ledger;
        }
        summary.apply(Event::Planned(plan.into()));
        summary.apply(Event::Leased {
            file: Default::default(),
            replay: cache.state.replay,
            offered: 0,
        });
        if self.scene.world.has_plain && judge(&summary).wants_fallback() {
            summary.apply(Event::FallbackEnded {
                exit: Exit::Code(i32::from(is_broken)),
                delivered: !is_broken,
                notices: Vec::new(),
            });
        }
        summary
    }

    /// The user's script, which stops at its first error.
    fn command(
        &mut self,
        dispatcher: &mut Dispatcher<()>,
        summary: &mut Summary,
        cache: &mut Cache,
        slot: usize,
        now: &mut Time,
    ) -> bool {
        if self.scene.is_idle(slot) {
            return true;
        }
        let (kept, need) = (
            if cache.answers.0 == slot {
                cache.answers.1
            } else {
                0
            },
            self.scene.world.need,
        );
        for request in 0..kept {
            summary.apply(Event::Gateway(GatewayEvent::Replayed {
                request: [request as u8; 32],
                model: String::new(),
            }));
        }
        let fresh = (kept..need).take_while(|request| {
            relay(
                dispatcher,
                summary,
                &mut self.scene,
                [*request as u8; 32],
                now,
            )
        });
        cache.answers = (slot, kept + fresh.count() as u64);
        cache.answers.1 == need
    }

    /// Whether the step is red.
    fn conclude(&mut self, cache: &mut Cache, mut record: Record, slot: usize, now: Time) -> bool {
        if let Some(entry) = record
            .summary
            .plan
            .slot_decision
            .as_ref()
            .and_then(|slot_decision| slot_decision.entry)
        {
            let entry = SlotEntry {
                result: SlotResult::of(record.verdict),
                ..entry
            };
            self.record_slot(entry, &mut record.history.logbook, now);
        }
        let (world, full) = (
            self.scene.world,
            record.ending == Ending::Ran(Exit::Code(0)),
        );
        if record.verdict.delivered() {
            self.scene.deliver(slot, full, now);
        }
        cache.state.replay = record.replay;
        if record.replay == Replay::Nobody {
            cache.answers.1 = 0;
        }
        let identity = Marker {
            key: KEY.to_owned(),
            ..Marker::default()
        };
        let told = self.tell(
            &identity,
            &mut cache.state.incident,
            &RunResult::of(&record),
            now,
        );

        self.last_told = if told.of_trouble {
            Some(now)
        } else {
            self.last_told.filter(|_| !full)
        };
        let has_channel = !world.api_down.cover(now) || !world.chat_down.cover(now);
        if !full && record.ending != Ending::AlreadyDelivered && has_channel {
            let failures = &mut self.scene.log.failures;
            match self.last_told {
                _ if told.of_trouble => failures.told += 1,
                Some(at) if now - at < 7 * DAY => failures.repeated += 1,
                _ => failures.untold += 1,
            }
        }
        self.scene.log.anomalies.extend(
            record
                .anomaly
                .clone()
                .filter(|_| told.anything)
                .map(|it| (now, it)),
        );
        let is_red = record.is_red(SETTINGS.fail_on, told.unheard);
        // No set-up has `alert_after`, so no run is kept quiet.
        let pulse = record.pulse(SETTINGS.fail_on, told.unheard, false);
        if let (Some(heartbeat), Some(pulse)) = (&mut self.heartbeat, pulse) {
            heartbeat.ping(&mut self.scene, pulse == Pulse::Success, now);
        }
        cache.state.history = record.history;
        cache.state.history.note_telling(told.unheard);
        is_red
    }
}

fn loss(record: &Record, luck: Luck) -> Loss {
    match (
        record.verdict.outcome,
        record
            .summary
            .plan
            .slot_decision
            .as_ref()
            .and_then(|slot_decision| slot_decision.skip),
    ) {
        (_, Some(Skip::Unaccounted | Skip::NoAnswer | Skip::MayHavePosted)) => Loss::Doubt,
        (Outcome::Skipped, _) => Loss::NoRun,
        _ if luck.killed => Loss::Killed,
        (Outcome::Degraded, _) => Loss::Plain,
        _ if record.verdict.cause.is_none_or(Cause::is_passing) => Loss::Provider,
        _ => Loss::NeedsPerson,
    }
}
