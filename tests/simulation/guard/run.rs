//! One guarded run in the simulated world. The product's own functions plan it, choose what runs next, judge it and
//! decide what is remembered. This file only supplies the time, the cache and the user's script.

use std::sync::LazyLock;

use guard_base::env::Env;
use guard_base::github::Context;
use guard_core::incident::marker::Marker;
use guard_core::incident::result::RunResult;
use guard_core::quota::decide::Dispatcher;
use guard_core::quota::replay::Replay;
use guard_core::quota::router::{Router, Rules};
use guard_core::record::conclusion::{Pulse, Record, conclude};
use guard_core::record::event::{Event, GatewayEvent};
use guard_core::record::outcome::{Cause, Ending, Exit, Outcome};
use guard_core::record::plan::{Plan, RunStarted};
use guard_core::record::resume;
use guard_core::record::summary::Summary;
use guard_core::run::attempt::EndedAttempt;
use guard_core::run::plan::{Findings, Situation};
use guard_core::run::settings::Settings;
use guard_core::run::state::JobState;
use guard_core::run::{attempt, plan, settings};
use guard_core::slots::decision::Skip;
use guard_core::slots::logbook::{Logbook, SlotEntry, SlotResult, SlotRole};
use guard_workflow::schedule::runs::RunStatus;

use super::gateway::{ROUTE, relay};
use super::{Guard, Started};
use crate::simulation::assumptions::{DAY, MINUTE, SET_UP_TAKES, Time};
use crate::simulation::scene::{Loss, Sender};
use crate::simulation::world::{Fault, Luck, date, time};

const KEY: &str = "run";

/// The product's own defaults, by whether the job has a plain version and whether it is repeatable.
static SETTINGS: LazyLock<[[Settings; 2]; 2]> = LazyLock::new(|| {
    ["--fallback-command=", "--fallback-command=plain"].map(|fallback| {
        ["--repeatable=false", "--repeatable=true"]
            .map(|repeatable| read_settings(&["run", fallback, repeatable, "job"]))
    })
});

fn read_settings(arguments: &[&str]) -> Settings {
    let env = Env::default();
    let matches = settings::cli().get_matches_from(arguments);
    Settings::read(&matches, &Context::read(&env), &env)
}

/// Stands in for the Actions cache.
#[derive(Clone, Default)]
pub struct Cache {
    state: JobState,
    /// The slot whose answers are kept. Each slot asks its own questions.
    answered_slot: usize,
    kept_answers: u64,
}

impl Cache {
    /// Stands in for the file of answers, which is emptied where the run may not replay it.
    fn open_answers(&mut self, summary: &mut Summary) {
        if let Some(opening) = resume::opening(summary, self.state.replay) {
            self.state.replay = match opening.replay.at_start(opening.is_manual) {
                Some(replay) => replay,
                None => {
                    self.kept_answers = 0;
                    Replay::AnyRun
                }
            };
        }
        summary.apply(Event::Leased {
            file: Default::default(),
            replay: self.state.replay,
            offered: 0,
        });
    }
}

impl Guard<'_> {
    pub fn settings(&self) -> &'static Settings {
        &SETTINGS[usize::from(self.scene.world.has_plain)][usize::from(self.setup.repeatable)]
    }

    /// The rest of a run, once it has waited for its turn.
    pub fn run(&mut self, started: Started, mut now: Time) {
        let world = self.scene.world;
        let Started { id, luck, .. } = started;
        if luck.cache_lost {
            self.cache = Cache::default();
        }
        let mut cache = if luck.killed {
            self.cache.clone()
        } else {
            std::mem::take(&mut self.cache)
        };
        let (timing, decision) = self.take_slot(started, &mut cache.state.history.logbook, now);
        let entry = decision.entry.unwrap();
        let slot = world.slot_at(time(entry.slot));
        let delivery = &mut self.scene.log.deliveries[slot];
        delivery.loss = delivery.loss.max(loss_by_skip(decision.skip));
        if decision.skip.is_none() {
            delivery.was_blind |= world.api_down.cover(now);
            delivery.began.get_or_insert(now + SET_UP_TAKES);
        }

        let mut is_red = luck.killed;
        if self.setup.shortcuts && decision.skip.is_some() && entry.role == SlotRole::Early {
            let logbook = &mut cache.state.history.logbook;
            logbook.enter(&[SlotEntry {
                result: SlotResult::Skipped,
                ..entry
            }]);
            if !luck.killed {
                self.upload(logbook, now);
            }
        } else {
            let findings = Findings {
                timing,
                slot_decision: Some(decision),
                watched_until: self.watched_until(now),
                is_dispatched: started.role == SlotRole::CatchUp,
                routes: ROUTE.clone(),
                routes_are_known: true,
                started: date(now),
                ..Findings::default()
            };
            let plan = self.begin(&cache.state, findings, &mut now);
            let summary = self.serve(plan, id, &mut cache, slot, &mut now);
            let record = conclude(summary, std::mem::take(&mut cache.state.history), date(now));
            let delivery = &mut self.scene.log.deliveries[slot];
            delivery.loss = delivery.loss.max(loss(&record, luck));
            is_red = luck.killed || self.conclude(&mut cache, record, slot, now);
        }
        if !luck.killed {
            self.cache = cache;
        }
        let seconds = now - started.at + SET_UP_TAKES;
        self.scene.log.runner_minutes += (seconds as u64).div_ceil(MINUTE as u64);
        let mut status = RunStatus::Succeeded;
        if is_red {
            // GitHub mails about a red run. That counts as a message, and is not relied on.
            self.scene.send(Sender::GitHub, now);
            status = RunStatus::Failed;
        }
        self.running.push((now, id, status));
    }

    /// An upload is taken to fail whenever GitHub's API is down.
    fn upload(&mut self, logbook: &Logbook, now: Time) {
        let is_needed = self.split.has_extra_runs()
            || logbook.entries().last().is_some_and(|entry| {
                let has_met_catch_up =
                    entry.role == SlotRole::CatchUp || entry.result == SlotResult::Skipped;
                entry.resume_at.is_some() || has_met_catch_up
            });
        if is_needed && !self.scene.world.api_down.cover(now) {
            self.artifacts.merge(logbook);
        }
    }

    fn begin(&self, state: &JobState, findings: Findings, now: &mut Time) -> Box<Plan> {
        let situation = Situation {
            start: RunStarted {
                at: date(*now),
                ..RunStarted::default()
            },
            findings: Some(findings),
            ..Situation::default()
        };
        loop {
            match plan::make(self.settings(), state, &situation, date(*now)) {
                plan::Next::Ready(plan) => return plan,
                plan::Next::SleepUntil(reset) => *now = time(reset),
                plan::Next::Investigate | plan::Next::AskForFigure(_) => {
                    unreachable!("all is found out, and there is no remaining_command")
                }
            }
        }
    }

    fn serve(
        &mut self,
        plan: Box<Plan>,
        id: u64,
        cache: &mut Cache,
        slot: usize,
        now: &mut Time,
    ) -> Summary {
        let is_skipped = plan.early_ending == Some(Ending::AlreadyDelivered);
        let is_broken = !is_skipped && self.scene.meets(Fault::ScriptBroken, *now);
        let rules = Rules {
            run: id.to_string(),
            ..plan::rules(self.settings(), &plan)
        };
        let mut dispatcher =
            Dispatcher::new(Router::new(rules, std::mem::take(&mut cache.state.ledger)));
        let mut summary = Summary::default();
        summary.apply(Event::Planned(plan));
        cache.open_answers(&mut summary);
        loop {
            match attempt::next(self.settings(), &summary, None) {
                attempt::Next::FirstAttempt => {
                    cache.state.count_run(&summary.plan, date(*now));
                    summary.apply(Event::AttemptStarted);
                    let succeeded =
                        !is_broken && self.command(&mut dispatcher, &mut summary, cache, slot, now);
                    let ended = EndedAttempt {
                        exit: Exit::Code(i32::from(!succeeded)),
                        afterwards: "",
                        logged_failure: None,
                        had_gateway: true,
                    };
                    let attempt = attempt::read(self.settings(), &summary.traffic, ended);
                    summary.apply(Event::AttemptEnded(attempt.into()));
                }
                attempt::Next::Retry(_) => unreachable!("no set-up has max_attempts"),
                attempt::Next::Fallback { .. } => {
                    summary.apply(Event::FallbackStarted);
                    summary.apply(Event::FallbackEnded {
                        exit: Exit::Code(i32::from(is_broken)),
                        delivered: !is_broken,
                        notices: Vec::new(),
                    });
                }
                attempt::Next::Done => break,
            }
        }
        cache.state.ledger = dispatcher.router.ledger;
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
        let kept = if cache.answered_slot == slot {
            cache.kept_answers
        } else {
            0
        };
        let need = self.scene.world.need;
        for request in 0..kept {
            summary.apply(Event::Gateway(GatewayEvent::Contact));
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
        cache.kept_answers = kept + fresh.count() as u64;
        cache.answered_slot = slot;
        cache.kept_answers == need
    }

    /// Whether the step is red.
    fn conclude(&mut self, cache: &mut Cache, mut record: Record, slot: usize, now: Time) -> bool {
        self.upload(&record.history.logbook, now);
        let world = self.scene.world;
        let full = record.ending == Ending::Ran(Exit::Code(0));
        if record.verdict.delivered() {
            self.scene.deliver(slot, full, now);
        }
        cache.state.replay = record.replay;
        if record.replay == Replay::Nobody {
            cache.kept_answers = 0;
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

        if told.of_trouble {
            self.last_told = Some(now);
        } else if full {
            self.last_told = None;
        }
        let has_issue = self.setup.issues && !world.api_down.cover(now);
        let has_channel = has_issue || !world.chat_down.cover(now);
        if !full && record.ending != Ending::AlreadyDelivered && has_channel {
            let failures = &mut self.scene.log.failures;
            match self.last_told {
                _ if told.of_trouble => failures.told += 1,
                Some(at) if now - at < 7 * DAY => failures.repeated += 1,
                _ => failures.untold += 1,
            }
        }
        if told.anything
            && let Some(anomaly) = &record.anomaly
        {
            self.scene.log.anomalies.push((now, anomaly.clone()));
        }
        let is_red = record.is_red(self.settings().fail_on, told.unheard);
        // No set-up has `alert_after`, so no run is kept quiet.
        let pulse = record.pulse(self.settings().fail_on, told.unheard, false);
        if let (Some(heartbeat), Some(pulse)) = (&mut self.heartbeat, pulse) {
            heartbeat.ping(&mut self.scene, pulse == Pulse::Success, now);
        }
        let history = std::mem::take(&mut record.history);
        cache.state.remember(
            self.settings(),
            &record,
            history,
            String::new(),
            str::to_owned,
        );
        cache.state.history.note_telling(told.unheard);
        is_red
    }
}

fn loss_by_skip(skip: Option<Skip>) -> Loss {
    match skip {
        Some(Skip::Unaccounted | Skip::NoAnswer | Skip::MayHavePosted) => Loss::Doubt,
        _ => Loss::NoRun,
    }
}

/// Why the slot would stay undelivered, if no other run delivers it.
fn loss(record: &Record, luck: Luck) -> Loss {
    let outcome = record.verdict.outcome;
    if outcome == Outcome::Skipped {
        Loss::NoRun
    } else if luck.killed {
        Loss::Killed
    } else if outcome == Outcome::Degraded {
        Loss::Plain
    } else if record.verdict.cause.is_none_or(Cause::is_temporary) {
        Loss::Provider
    } else {
        Loss::NeedsPerson
    }
}
