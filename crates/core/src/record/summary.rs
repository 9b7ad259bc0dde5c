//! A journal's events, added up.

use std::{collections::BTreeSet, path::PathBuf};

use guard_wire::lists::check::UnlistedModel;
use guard_wire::reset::Reset;
use guard_workflow::schedule::drift::timing::Timing;

use super::event::{Attempt, Event, GatewayEvent};
use super::outcome::{Ending, Exit};
use super::plan::Plan;
use super::traffic::Traffic;
use crate::quota::failure::Failure;
use crate::quota::replay::Replay;

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub plan: Plan,
    pub traffic: Traffic,
    pub attempts: u32,
    pub last_attempt: Attempt,
    /// How `fallback_command` ended, and whether it delivered.
    pub fallback: Option<(Exit, bool)>,
    /// The file of this run's answers, and who could replay them when it began.
    pub lease: Option<(PathBuf, Replay)>,
    /// The answers of earlier runs that this one could have replayed.
    pub offered_answers: u64,
    pub kept_answers: u64,
    pub warnings: Vec<String>,
    /// Called, and not guarded. A host can be a secret, so these are for the log alone.
    pub other_hosts: BTreeSet<String>,
    /// The upstreams at which a client refused the proxy's certificate.
    pub refusing_hosts: BTreeSet<String>,
    pub unlisted: Vec<UnlistedModel>,
    /// Which jobs spent the day's quota, in sentences.
    pub spenders: Vec<String>,
    /// Requests of a job's other steps, where a step action decides the outcome.
    pub unanswered_elsewhere: u64,
    stopped: Option<Ending>,
    is_past_command: bool,
}

impl FromIterator<Event> for Summary {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut summary = Self::default();
        events.into_iter().for_each(|event| summary.apply(event));
        summary
    }
}

impl Summary {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Planned(plan) => {
                self.traffic.apply(GatewayEvent::Routed {
                    kind: None,
                    reset: None,
                    models: plan.models.clone(),
                });
                self.plan = *plan;
            }
            Event::Warning(warning) if self.warnings.contains(&warning) => {}
            Event::Warning(warning) => self.warnings.push(warning),
            Event::Measured(timing) => {
                self.plan.timing = Timing {
                    slot: self.plan.catch_up_slot.or(timing.slot),
                    ..*timing
                }
            }
            Event::Leased {
                file,
                replay,
                offered,
            } => {
                self.lease = Some((file, replay));
                self.offered_answers = offered;
            }
            Event::Unlisted(models) => self.unlisted = models,
            Event::AttemptStarted => {
                self.attempts += 1;
                self.traffic.start_attempt();
            }
            Event::OtherHost(host) => self.other_hosts.extend([host]),
            Event::CertificateRefused(host) => self.refusing_hosts.extend([host]),
            Event::Noticed(notices) => self.last_attempt.notices = notices,
            Event::FallbackStarted => self.is_past_command = true,
            // What the fallback command meets says nothing about why the command failed.
            Event::Gateway(_) if self.is_past_command => {}
            Event::Gateway(event) => self.traffic.apply(event),
            Event::AttemptEnded(attempt) => self.last_attempt = *attempt,
            Event::FallbackEnded {
                exit,
                delivered,
                notices,
            } => {
                self.stopped = (exit == Exit::Cancelled).then_some(Ending::Ran(Exit::Cancelled));
                (self.fallback, self.last_attempt.notices) = (Some((exit, delivered)), notices);
            }
            Event::Stopped(ending) => self.stopped = Some(ending),
            Event::Kept { answers } => self.kept_answers = answers.max(self.kept_answers),
        }
    }

    pub fn ending(&self) -> Ending {
        let panicked = self
            .traffic
            .panicked
            .then(|| Ending::Panicked("the gateway failed on a request".to_owned()));
        let ran = self.last_attempt.exit.clone().map(Ending::Ran);
        let ending = self
            .stopped
            .clone()
            .or(panicked)
            .or(self.plan.refusal.clone())
            .or(ran);
        ending.unwrap_or_else(|| Ending::Panicked("it was ended before the command was".to_owned()))
    }

    /// The gateway ran, and nothing came to it in any step.
    pub fn is_bypassed(&self) -> bool {
        self.last_attempt.bypassed && !self.traffic.seen
    }

    pub fn unanswered(&self) -> u64 {
        self.traffic.unanswered() + self.unanswered_elsewhere
    }

    /// Requests were made, and not one got an answer.
    pub fn has_no_answer(&self) -> bool {
        let (answered, all) = self.traffic.share_answered();
        all > 0 && answered == 0
    }

    /// The quota day of the provider that the run called. The plan's is a guess from before the first request.
    pub fn reset(&self) -> Reset {
        let printed = self
            .last_attempt
            .logged_failure
            .as_ref()
            .and_then(|failure| failure.diagnosis.provider);
        let printed = printed.map(|provider| provider.profile().reset);
        self.traffic.reset.or(printed).unwrap_or(self.plan.reset)
    }

    /// Fewer requests were answered than `min_answered` asks for.
    pub fn is_short_of_answers(&self) -> bool {
        let (answered, all) = self.traffic.share_answered();
        self.plan
            .min_answered
            .is_some_and(|percent| (answered as f64) * 100.0 < percent * all as f64)
    }

    /// The refusal that left work undone.
    pub fn failure(&self) -> Option<&Failure> {
        self.traffic
            .failure()
            .or(self.last_attempt.logged_failure.as_ref())
            .or(self.plan.known_failure.as_ref())
    }
}
