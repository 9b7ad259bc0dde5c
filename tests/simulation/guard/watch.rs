//! One check by `watch`.

use chrono::TimeDelta;
use guard_core::incident::marker::Marker;
use guard_core::incident::result::RunResult;
use guard_core::incident::state::IncidentState;
use guard_core::record::outcome::Outcome;
use guard_core::slots::logbook::SlotRole;
use guard_core::slots::owed::{Debt, Workflow};
use guard_core::slots::served::{doubtful_slot, serving_runs};
use guard_core::watch::grace::{learn_grace, with_backups};
use guard_core::watch::judge::{Trouble, WorkflowHistory, WorkflowStatus};
use guard_workflow::file::extra_lines::SplitTimetable;
use guard_workflow::schedule::runs::{PastRun, RunStatus};

use super::{DISPATCH_TAKES, Guard};
use crate::simulation::assumptions::{DAY, Time};
use crate::simulation::world::{date, time};

/// Saves asking the policy what it has answered already, which would take most of the simulation's time.
pub struct Watcher {
    /// What a workflow gets that is always on time.
    least_grace: TimeDelta,
    grace: Option<TimeDelta>,
    /// All was well, and stays so until then unless a run starts or ends.
    settled_until: Time,
}

impl Watcher {
    pub fn new(history: &WorkflowHistory, split: &SplitTimetable) -> Self {
        let slots = history.timetable.expected(date(0), date(30 * DAY));
        let run = |created_at| PastRun::new(0, created_at, RunStatus::Succeeded);
        let punctual = WorkflowHistory {
            runs: slots.into_iter().rev().map(run).collect(),
            ..history.clone()
        };
        Self {
            least_grace: with_backups(learn_grace(&punctual), split, date(DAY)),
            grace: None,
            settled_until: 0,
        }
    }

    pub fn history_changed(&mut self) {
        self.grace = None;
        self.settled_until = 0;
    }

    fn judge(
        &mut self,
        history: &WorkflowHistory,
        split: &SplitTimetable,
        now: Time,
    ) -> WorkflowStatus {
        let verdict = history.judge(self.grace.unwrap_or(self.least_grace), date(now));
        if self.grace.is_some()
            || !matches!(verdict, WorkflowStatus::Trouble(Trouble::Missed { .. }))
        {
            return verdict;
        }
        let grace = *self
            .grace
            .insert(with_backups(learn_grace(history), split, date(now)));
        assert!(grace >= self.least_grace);
        history.judge(grace, date(now))
    }
}

impl Guard<'_> {
    /// Whether the step is green.
    pub fn watch(&mut self, now: Time) -> bool {
        if self.setup.shortcuts && now < self.watcher.settled_until {
            return true;
        }
        let is_in_doubt = doubtful_slot(&self.runs, &self.split).is_some();
        self.history.runs = if self.split.has_extra_runs() || is_in_doubt {
            serving_runs(&self.runs, &[&self.artifacts])
        } else {
            self.runs.clone()
        };
        if !self.setup.shortcuts {
            self.watcher.grace.get_or_insert_with(|| {
                with_backups(learn_grace(&self.history), &self.split, date(now))
            });
        }
        let verdict = self.watcher.judge(&self.history, &self.split, now);
        let unheard = match verdict {
            WorkflowStatus::Unproven => false,
            WorkflowStatus::Healthy => {
                self.issues.iter().any(|issue| issue.marker.watch) && self.tell_finding(None, now)
            }
            WorkflowStatus::Trouble(trouble) => {
                trouble.reported_in(self.issues.iter()).is_none()
                    && self.tell_finding(Some(trouble), now)
            }
        };
        let run_is_in_trouble = self
            .issues
            .iter()
            .any(|issue| issue.open && !issue.marker.watch);
        let latest_slot = self.split.real.latest(date(now)).unwrap();
        let may_be_deferred = self
            .artifacts
            .of_slot(latest_slot)
            .any(|entry| entry.resume_at.is_some());
        if verdict == WorkflowStatus::Healthy
            && !run_is_in_trouble
            && !may_be_deferred
            && !self.scene.world.chat_down.cover(now)
        {
            let world = self.scene.world;
            let served = world.slot_at(time(self.history.scheduled().next().unwrap().created_at));
            self.watcher.settled_until =
                world.slots[served].at + DAY + self.watcher.least_grace.num_seconds();
        } else {
            self.make_up(verdict, now);
        }
        !unheard
    }

    /// Whether it went unheard. `watch` keeps no state but the issue.
    fn tell_finding(&mut self, trouble: Option<Trouble>, now: Time) -> bool {
        let result = RunResult {
            outcome: if trouble.is_some() {
                Outcome::Failed
            } else {
                Outcome::Ok
            },
            cause: trouble.map(Trouble::cause),
            slot: None,
            retry_at: None,
            evidence: Default::default(),
        };
        let identity = Marker {
            key: "watch".to_owned(),
            watch: true,
            ..Marker::default()
        };
        self.tell(&identity, &mut IncidentState::default(), &result, now)
            .unheard
    }

    fn make_up(&mut self, status: WorkflowStatus, now: Time) {
        let workflow = Workflow {
            lines: &self.split,
            runs: &self.runs,
            logbooks: &[&self.artifacts],
        };
        let is_past_grace = matches!(status, WorkflowStatus::Trouble(Trouble::Missed { .. }));
        let slot = match workflow.owed(date(now)) {
            Some((_, Debt::Missed)) if !is_past_grace => return,
            Some((slot, _)) => slot,
            None => return,
        };
        let world = self.scene.world;
        if !world.actions_down.cover(now + DISPATCH_TAKES) {
            let luck = world.slots[world.slot_at(time(slot))].dispatched;
            self.start(SlotRole::CatchUp, luck, now + DISPATCH_TAKES);
        }
    }
}
