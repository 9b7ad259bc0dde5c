//! The notes of a run's report: what is worth knowing beside its cause, such as anomalies that were not the cause, a
//! fallback command that failed, and answers that were replayed or kept.
//!
//! An anomaly is trouble that shows only against the job's earlier runs. A model's answers are kept when work is
//! unfinished, and replayed to a later run in place of new requests.

use guard_base::text::counted;

use super::RunWording;
use crate::quota::replay::Replay;

use crate::record::outcome::{Cause, Exit};

impl RunWording<'_> {
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for anomaly in &self.record.comparison.anomalies {
            let is_told_as_cause = Some(anomaly) == self.record.anomaly.as_ref()
                || Some(anomaly.cause()) == self.verdict.cause;
            if !is_told_as_cause {
                notes.push(anomaly.sentence());
            }
        }
        notes.extend(self.run.spenders.iter().cloned());
        // The `false` says that the fallback command did not deliver.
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
