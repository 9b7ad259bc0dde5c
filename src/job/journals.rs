//! Adds up the journals (the lists of events) of a guarded job and its steps into the one summary from which the job is
//! judged.
//!
//! A script, which is a `run:` step, only adds its requests and warnings to the job's own journal. A step action, which
//! is a use of quota-guard's own action, has an outcome of its own, and the worst outcome decides the job's.

use std::path::{Path, PathBuf};

use guard_core::job::ending::EndedStep;
use guard_core::record::event::Event;
use guard_core::record::outcome::{Cause, Outcome};
use guard_core::record::summary::Summary;
use guard_core::record::verdict::judge;
use guard_gateway::journal;

use super::folder::JobFolder;

pub struct JobJournals {
    /// The job's journal, as opposed to those of its steps.
    own: PathBuf,
    /// The journal of each of `steps`, in the same order.
    paths: Vec<PathBuf>,
    pub steps: Vec<EndedStep>,
}

impl JobJournals {
    pub fn read(folder: &JobFolder) -> Self {
        let mut paths = Vec::new();
        let mut steps = Vec::new();
        for (path, note) in folder.steps() {
            let summary = journal::read(&path).collect();
            steps.push(EndedStep { note, summary });
            paths.push(path);
        }
        Self {
            own: folder.journal(),
            paths,
            steps,
        }
    }

    pub fn has_step_action(&self) -> bool {
        self.step_actions().next().is_some()
    }

    /// The job without its step actions, as its journal now stands.
    pub fn with_scripts(&self) -> Summary {
        self.own_events().collect()
    }

    /// The whole job, once its own journal has its ending. Also gives whether a step action decides the outcome.
    pub fn whole(&self) -> (Summary, bool) {
        // One journal gives the plan and the ending: the deciding step action's, or else the job's. Every other journal
        // adds only its requests and warnings.
        let own = self.with_scripts();
        let deciding = self.deciding_step(&own);
        let others = self
            .step_actions()
            .map(|(path, _)| path)
            .filter(|path| Some(*path) != deciding);
        let added = others.flat_map(journal::read).filter(adds_to_others);
        let own_events = self
            .own_events()
            .filter(|event| deciding.is_none() || adds_to_others(event));
        let mut whole: Summary = own_events.chain(added).collect();
        if let Some(path) = deciding {
            // The step's attempt starts the count of unanswered requests anew, so the count so far is kept apart.
            let attempts = whole.attempts;
            let unanswered = whole.unanswered();
            for event in journal::read(path) {
                whole.apply(event);
            }
            if whole.attempts > attempts {
                whole.unanswered_elsewhere = unanswered;
            }
        }
        // Steps that share the job's state store their answers in one file, so the counts are not added up.
        let sharing = self.steps.iter().filter(|step| !step.note.has_own_state);
        whole.kept_answers = sharing
            .map(|step| step.summary.kept_answers)
            .fold(own.kept_answers, u64::max);
        whole.lease = own.lease;
        whole.offered_answers = whole.offered_answers.max(own.offered_answers);
        (whole, deciding.is_some())
    }

    /// The job's journal, followed by the requests and warnings of its scripts.
    fn own_events(&self) -> impl Iterator<Item = Event> {
        let of_scripts = self
            .scripts()
            .flat_map(|(path, _)| journal::read(path))
            .filter(adds_to_others);
        journal::read(&self.own).chain(of_scripts)
    }

    /// The journal of the step action with the worst outcome. `None` if there is no step action, or if `own`, the job
    /// without its step actions, ended worse and had a request or a cause of trouble.
    fn deciding_step(&self, own: &Summary) -> Option<&Path> {
        let (path, worst) = self
            .step_actions()
            .max_by_key(|(_, step)| gravity(&step.summary))?;
        let had_nothing_to_do = judge(own).cause.is_none() && !own.traffic.seen;
        if had_nothing_to_do || gravity(&worst.summary) >= gravity(own) {
            Some(path)
        } else {
            None
        }
    }

    fn scripts(&self) -> impl Iterator<Item = (&Path, &EndedStep)> {
        self.all_steps().filter(|(_, step)| step.note.is_script())
    }

    fn step_actions(&self) -> impl Iterator<Item = (&Path, &EndedStep)> {
        self.all_steps().filter(|(_, step)| !step.note.is_script())
    }

    fn all_steps(&self) -> impl Iterator<Item = (&Path, &EndedStep)> {
        self.paths.iter().map(PathBuf::as_path).zip(&self.steps)
    }
}

/// Whether the event may be added to another journal. The rest are a plan and an ending, of which a run has only one.
fn adds_to_others(event: &Event) -> bool {
    matches!(
        event,
        Event::Gateway(_)
            | Event::Warning(_)
            | Event::Recalled(_)
            | Event::OtherHost(_)
            | Event::Unusable(_)
    )
}

/// How badly a run ended. It is ordered by its fields, in turn.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Gravity {
    outcome: Outcome,
    has_failed_step: bool,
    has_cause: bool,
}

fn gravity(summary: &Summary) -> Gravity {
    let verdict = judge(summary);
    Gravity {
        outcome: verdict.outcome,
        has_failed_step: verdict.cause == Some(Cause::Step),
        has_cause: verdict.cause.is_some(),
    }
}
