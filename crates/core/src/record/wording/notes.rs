//! What else is worth knowing about a run, beside its cause.

use itertools::Itertools;

use guard_base::text::counted;

use super::RunWording;
use crate::quota::replay::Replay;
use crate::record::history::anomaly::Anomaly;
use crate::record::outcome::{Cause, Exit};

impl RunWording<'_> {
    pub fn notes(&self) -> Vec<String> {
        let others = self
            .record
            .comparison
            .anomalies
            .iter()
            .filter(|it| Some(*it) != self.record.anomaly.as_ref());
        let mut notes = others
            .filter(|it| Some(it.cause()) != self.verdict.cause)
            .map(Anomaly::sentence)
            .collect_vec();
        notes.extend(self.run.spenders.iter().cloned());
        if let Some((exit, false)) = &self.run.fallback {
            let words = if *exit == Exit::Code(0) {
                "left expected files unwritten".to_owned()
            } else {
                self.exit_words(exit)
            };
            notes.push(format!("The fallback command {words}."));
        }
        if !self.run.last_attempt.missing_files.is_empty()
            && matches!(self.verdict.cause, Some(Cause::Provider(_)))
        {
            notes.push(format!(
                "Not written: {}.",
                self.run.last_attempt.missing_files.join(", ")
            ));
        }
        if self.run.traffic.replayed > 0 {
            notes.push(format!(
                "{} came from unfinished earlier work, at no cost.",
                counted(self.run.traffic.replayed, "answer")
            ));
        }
        if self.run.kept_answers > 0 {
            let who = if self.record.replay == Replay::ManualRun {
                "a manual rerun"
            } else {
                "the next run"
            };
            notes.push(format!(
                "Kept for {who}: {}.",
                counted(self.run.kept_answers, "answer")
            ));
        }
        notes
    }
}
