//! What else is worth knowing about a run, beside its cause.

use itertools::Itertools;

use super::RunWording;
use crate::base::text::counted;
use crate::provider::advice;
use crate::provider::catalog::{Profile, Provider};
use crate::provider::elsewhere::{Evidence, LeftAlone};
use crate::quota::answers::replay::Replay;
use crate::record::history::anomaly::Anomaly;
use crate::record::outcome::{Cause, Ending, Exit};

/// gemini-cli's code for a failed sign-in, which some versions give whenever a base URL is set.
const GEMINI_CLI_AUTH_EXIT: i32 = 41;

impl RunWording<'_> {
    pub fn notes(&self) -> Vec<String> {
        let others = self.record.comparison.anomalies.iter().filter(|it| Some(*it) != self.record.anomaly.as_ref());
        let mut notes = others.filter(|it| Some(it.cause()) != self.verdict.cause).map(Anomaly::sentence).collect_vec();
        notes.extend(self.run.spenders.iter().cloned());
        if let Some((exit, false)) = &self.run.fallback {
            let words =
                if *exit == Exit::Code(0) { "left expected files unwritten".to_owned() } else { self.exit_words(exit) };
            notes.push(format!("The fallback command {words}."));
        }
        if !self.run.last_attempt.missing_files.is_empty() && matches!(self.verdict.cause, Some(Cause::Provider(_))) {
            notes.push(format!("Not written: {}.", self.run.last_attempt.missing_files.join(", ")));
        }
        if self.run.traffic.replayed > 0 {
            notes.push(format!(
                "{} came from unfinished earlier work, at no cost.",
                counted(self.run.traffic.replayed, "answer")
            ));
        }
        if self.run.kept_answers > 0 {
            let who = if self.record.replay == Replay::ManualRun { "a manual rerun" } else { "the next run" };
            notes.push(format!("Kept for {who}: {}.", counted(self.run.kept_answers, "answer")));
        }
        let left_alone: Vec<String> = self.run.plan.left_alone.iter().filter_map(|it| self.left_alone(it)).collect();
        let is_unexplained = self.run.last_attempt.bypassed && left_alone.is_empty() && !self.run.plan.had_traffic;
        notes.extend(left_alone);
        if is_unexplained {
            notes.push(advice::unreached(self.run.plan.intercepts));
        }
        if self.run.last_attempt.bypassed && self.record.ending == Ending::Ran(Exit::Code(GEMINI_CLI_AUTH_EXIT)) {
            notes.push(
                "If this is gemini-cli saying \"Invalid auth method selected\", update it, or set \
                 security.auth.selectedType to gemini-api-key in .gemini/settings.json."
                    .to_owned(),
            );
        }
        notes
    }

    fn left_alone(&self, LeftAlone { provider, evidence }: &LeftAlone) -> Option<String> {
        let Profile { title, base_variables, .. } = provider.profile();
        let (why, variable) = match evidence {
            _ if self.run.attempts == 0 => return None,
            Evidence::Address { source, variable } => {
                (format!("{source} gives {variable} an address"), variable.as_str())
            }
            Evidence::Key(name) => (format!("{name} holds a key that is not in {title}'s form"), base_variables[0]),
            // Most such jobs never use this SDK.
            Evidence::OtherKey(_) if !self.run.last_attempt.bypassed || *provider != Provider::OpenAi => {
                return None;
            }
            Evidence::OtherKey(name) => (format!("the key in {name} is not {title}'s"), base_variables[0]),
        };
        let undo =
            if matches!(evidence, Evidence::Address { .. }) { ", and let the job take it from there" } else { "" };
        let place = if self.run.plan.is_job { "job" } else { "step" };
        Some(format!(
            "Clients that read {variable} were left alone, with no fallback, because {why}. \
             To guard them, set {variable} to their address in the {place}'s env{undo}."
        ))
    }
}
