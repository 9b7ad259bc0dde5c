//! Adds up the journals of a job and its steps.
//!
//! The job's own journal stands for its scripts too. A step action has an outcome of its own, and the gravest decides.

use std::path::{Path, PathBuf};

use guard_core::job::ending::EndedStep;
use guard_core::record::event::Event;
use guard_core::record::outcome::{Cause, Outcome};
use guard_core::record::summary::Summary;
use guard_core::record::verdict::judge;

use super::folder::JobFolder;
use crate::run::journal;

pub struct JobJournals {
    own: PathBuf,
    /// One for each of `steps`.
    paths: Vec<PathBuf>,
    pub steps: Vec<EndedStep>,
}

impl JobJournals {
    pub fn read(folder: &JobFolder) -> Self {
        let read = |(path, note): (PathBuf, _)| {
            (
                path.clone(),
                EndedStep {
                    note,
                    summary: journal::read(&path).collect(),
                },
            )
        };
        let (paths, steps) = folder.steps().into_iter().map(read).unzip();
        Self {
            own: folder.journal(),
            paths,
            steps,
        }
    }

    pub fn has_step_action(&self) -> bool {
        self.of_kind(false).next().is_some()
    }

    /// The job without its step actions, as its journal now stands.
    pub fn with_scripts(&self) -> Summary {
        self.own_events().collect()
    }

    /// The whole job, once its own journal has its ending. Also gives whether a step action decides the outcome.
    pub fn whole(&self) -> (Summary, bool) {
        let own = self.with_scripts();
        let had_nothing_to_do = judge(&own).cause.is_none() && !own.traffic.seen;
        let gravest = self
            .of_kind(false)
            .max_by_key(|(_, step)| gravity(&step.summary));
        let deciding = gravest
            .filter(|(_, step)| had_nothing_to_do || gravity(&step.summary) >= gravity(&own));
        let deciding = deciding.map(|(path, _)| path);
        let others = self
            .of_kind(false)
            .map(|(path, _)| path)
            .filter(|path| Some(*path) != deciding);
        let added = others.flat_map(journal::read).filter(adds_to_others);
        let own_events = self
            .own_events()
            .filter(|event| deciding.is_none() || adds_to_others(event));
        let mut whole: Summary = own_events.chain(added).collect();
        if let Some(path) = deciding {
            // Its attempt begins the count anew, so that it is judged by its own requests.
            let (attempts, unanswered) = (whole.attempts, whole.unanswered());
            journal::read(path).for_each(|event| whole.apply(event));
            if whole.attempts > attempts {
                whole.unanswered_elsewhere = unanswered;
            }
        }
        let sharing = self.steps.iter().filter(|step| !step.note.has_own_state);
        whole.kept_answers = sharing
            .map(|step| step.summary.kept_answers)
            .fold(own.kept_answers, u64::max);
        whole.lease = own.lease;
        whole.offered_answers = whole.offered_answers.max(own.offered_answers);
        (whole, deciding.is_some())
    }

    fn own_events(&self) -> impl Iterator<Item = Event> {
        let of_scripts = self
            .of_kind(true)
            .flat_map(|(path, _)| journal::read(path))
            .filter(adds_to_others);
        journal::read(&self.own).chain(of_scripts)
    }

    fn of_kind(&self, is_script: bool) -> impl Iterator<Item = (&Path, &EndedStep)> {
        let all = self.paths.iter().map(PathBuf::as_path).zip(&self.steps);
        all.filter(move |(_, step)| step.note.is_script() == is_script)
    }
}

/// The rest of a journal is its plan and its ending, of which a run has only one.
fn adds_to_others(event: &Event) -> bool {
    matches!(
        event,
        Event::Gateway(_) | Event::Warning(_) | Event::OtherHost(_) | Event::Unlisted(_)
    )
}

fn gravity(summary: &Summary) -> (Outcome, bool, bool) {
    let verdict = judge(summary);
    (
        verdict.outcome,
        verdict.cause == Some(Cause::Step),
        verdict.cause.is_some(),
    )
}
