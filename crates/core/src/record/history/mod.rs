//! A job's latest runs, and what they show that no single run can.

pub mod anomaly;
mod missed;
mod rules;
pub mod run;

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_with::{As, Same, VecSkipError};

use guard_base::text::cut;
use guard_wire::diagnosis::Class;

use self::anomaly::Anomaly;
use self::run::RunEntry;
use super::logbook::Logbook;
use super::outcome::{Cause, Outcome};
use super::summary::Summary;

const MOST_RUNS: usize = 500;
/// A job with nothing to do for this many runs, right from its first, is rarer than one that the guard cannot see.
const RUNS_TO_SEE_A_REQUEST: u64 = 3;
/// A week, less what a daily run may start earlier than it did then.
const LONGEST_SILENCE: TimeDelta = TimeDelta::hours(7 * 24 - 3);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobHistory {
    /// Oldest first.
    #[serde(with = "As::<VecSkipError<Same>>")]
    pub runs: Vec<RunEntry>,
    /// Of all runs ever, to tell which of two copies is the later.
    pub count: u64,
    /// Idle runs in a row, once they are too many. They may be more than `runs` holds.
    idle: u64,
    /// The runs that delivered without a model request, while the job has had a chain and never sent one.
    #[serde(skip_serializing_if = "is_zero")]
    unguarded: u64,
    /// Since when a fallback has done all the work of each first model.
    silent_since: BTreeMap<String, DateTime<Utc>>,
    /// A copy of the issue's, for when GitHub does not answer.
    #[serde(skip_serializing_if = "Logbook::is_empty")]
    pub logbook: Logbook,
}

#[derive(Default)]
pub struct Comparison {
    /// What people should hear of, the most pressing first.
    pub anomalies: Vec<Anomaly>,
    /// What is no longer news, but has not ended either.
    pub lasting: Vec<Cause>,
}

impl JobHistory {
    /// Call it once for each run, before `add`.
    pub fn compare(&mut self, run: &RunEntry, summary: &Summary) -> Comparison {
        let heavy_use = rules::heavy_use(&self.runs, run);
        let missed = missed::missed_slots(&self.runs, run, summary);
        let unguarded = self.unguardedness(run, summary);
        let lasting = [
            (self.unguarded > 0).then_some(Cause::Unguarded),
            missed.is_some().then_some(Cause::Missed),
            heavy_use.is_some().then_some(Cause::Usage),
            (run.cut > 0).then_some(Cause::Provider(Class::Truncated)),
        ];
        let [missed, heavy_use] =
            [missed, heavy_use].map(|it| it.and_then(|(it, is_new)| is_new.then_some(it)));
        let anomalies = [
            unguarded,
            self.idleness(run),
            heavy_use,
            rules::new_cuts(&self.runs, run),
            self.silence(run, summary),
            rules::unlisted(summary),
            missed,
        ];
        Comparison {
            anomalies: anomalies.into_iter().flatten().collect(),
            lasting: lasting.into_iter().flatten().collect(),
        }
    }

    pub fn add(&mut self, run: RunEntry) {
        self.runs
            .drain(..(self.runs.len() + 1).saturating_sub(MOST_RUNS));
        self.runs.push(run);
        self.count += 1;
    }

    pub fn note_telling(&mut self, unheard: bool) {
        self.runs
            .last_mut()
            .into_iter()
            .for_each(|latest| latest.unheard = unheard);
    }

    /// A model's name is whatever the command sent, so it may hold a secret.
    pub fn clean_latest(&mut self, clean: impl Fn(&str) -> String) {
        self.silent_since.retain(|model, _| clean(model) == *model);
        let models = self
            .runs
            .last_mut()
            .into_iter()
            .flat_map(|run| &mut run.models);
        models.for_each(|model| *model = cut(&clean(model), 80));
    }

    /// The job has had nothing to do before, and then took up its work again.
    pub fn has_been_idle(&self) -> bool {
        self.runs
            .iter()
            .filter_map(|run| run.active)
            .dedup()
            .filter(|active| *active)
            .count()
            > 1
    }

    fn unguardedness(&mut self, run: &RunEntry, summary: &Summary) -> Option<Anomaly> {
        let plan = &summary.plan;
        if summary.traffic.seen || plan.had_traffic || plan.is_blind || !plan.has_chain {
            self.unguarded = 0;
            return None;
        }
        if !summary.is_bypassed() || !matches!(run.outcome, Outcome::Ok | Outcome::Degraded) {
            return None;
        }
        self.unguarded += 1;
        let is_told = self
            .runs
            .iter()
            .any(|earlier| earlier.cause == Some(Cause::Unguarded) && !earlier.unheard);
        // Past `MOST_RUNS`, the run that told of it is no longer in the history.
        let is_due = (RUNS_TO_SEE_A_REQUEST..MOST_RUNS as u64).contains(&self.unguarded);
        (is_due && !is_told).then_some(Anomaly::Unguarded {
            runs: self.unguarded,
        })
    }

    fn idleness(&mut self, run: &RunEntry) -> Option<Anomaly> {
        self.idle = match run.active? {
            true => 0,
            false if self.idle > 0 => self.idle + 1,
            false => {
                let activity = self
                    .runs
                    .iter()
                    .chain([run])
                    .filter_map(|run| run.active)
                    .collect_vec();
                let streak = activity.iter().rev().take_while(|active| !**active).count() as u64;
                if rules::is_idle_too_long(&activity) {
                    streak
                } else {
                    0
                }
            }
        };
        (self.idle > 0).then_some(Anomaly::Idle { runs: self.idle })
    }

    fn silence(
        &mut self,
        run: &RunEntry,
        Summary { plan, traffic, .. }: &Summary,
    ) -> Option<Anomaly> {
        if traffic.answers() == 0 {
            return None;
        }
        // A script that asks for `QUOTA_GUARD_MODEL` never names a first model that is spent.
        let withheld = plan.quota.withheld_model.iter().filter(|_| {
            plan.quota
                .model
                .iter()
                .any(|it| traffic.models.contains_key(it))
        });
        let is_silent = |model: &&String| {
            traffic
                .models
                .get(*model)
                .is_none_or(|tally| tally.answered == 0)
        };
        let since = |model: &String| {
            self.silent_since
                .get(model)
                .map_or(run.started, |since| run.started.min(*since))
        };
        let silent = traffic.passed_over.iter().chain(withheld).filter(is_silent);
        self.silent_since = silent.map(|model| (model.clone(), since(model))).collect();
        let (model, since) = self
            .silent_since
            .iter()
            .find(|(_, since)| run.started - **since >= LONGEST_SILENCE)?;
        let refusal = traffic
            .models
            .get(model)
            .and_then(|tally| tally.last_failure.as_ref());
        // Only spent quota keeps a model from being asked at all.
        let class = refusal.map_or(Class::DailyQuota, |failure| failure.diagnosis.class);
        Some(Anomaly::SilentModel {
            model: model.clone(),
            class,
            length: (run.started - *since).to_std().ok()?,
        })
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
