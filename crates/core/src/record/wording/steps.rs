//! The steps that a person should take about a run, for the "What to do" of its report.
//!
//! A refusal is a provider's error reply. An anomaly is trouble that shows only against the job's earlier runs.

use guard_base::text::moment;
use guard_wire::advice;
use guard_wire::diagnosis::Class;
use guard_wire::reset::Reset;
use guard_workflow::drift::wording as drift;

use super::RunWording;
use crate::record::outcome::Cause;

const FIGURE_IS_LOW: &str = "Runs are deferred until the figure for the quota left is 10% or more. To run with less, set `on_exhausted: run`.";
const HUNG_UP: &str = "Give the command's requests a longer timeout: it hung up while the guard was still trying for an answer.";
const READ_LOG: &str = "Read the end of the run's log, fix the command and rerun.";
const PIPEFAIL: &str = "The likely cause is `pipefail`, which `command` sets and a plain run step does not. With it a \
                        pipeline fails when any part does, as when head stops reading or grep finds nothing. If that \
                        is no fault here, write `shell: bash -e {0}`.";

impl RunWording<'_> {
    pub fn steps(&self) -> Vec<String> {
        let Some(cause) = self.verdict.cause else {
            return Vec::new();
        };
        let mut steps = Vec::new();
        if cause == Cause::Unguarded {
            steps.push(advice::unreached(
                self.run.plan.has_proxy,
                self.run.plan.is_job,
            ));
        }
        match &self.record.anomaly {
            Some(anomaly) => steps.push(anomaly.step()),
            None => steps.extend(self.steps_for_cause(cause)),
        }

        // Each refusal that the steps so far do not cover gets one line of its own.
        let is_refusal_the_cause =
            matches!(cause, Cause::Provider(_)) && self.record.anomaly.is_none();
        let covered = if is_refusal_the_cause {
            self.refusals().next()
        } else {
            None
        };
        for other in self.refusals().filter(|other| Some(*other) != covered) {
            let step = advice::steps(other).into_iter().next().unwrap_or_default();
            steps.push(format!("Also: {} {step}", advice::cause(other)));
        }
        steps.dedup();
        steps
    }

    fn steps_for_cause(&self, cause: Cause) -> Vec<String> {
        let is_job = self.run.plan.is_job;
        let step = match cause {
            Cause::Provider(class) => return self.steps_for_provider(class),
            Cause::RunCap => {
                let next_day = self.record.retry_at.map(|at| moment(at, self.zone));
                &format!(
                    "Wait until {}, or raise max_runs_per_day.",
                    next_day.unwrap_or_default()
                )
            }
            Cause::Timeout if is_job => {
                "See in the run's log where it stalled, or raise the job's timeout-minutes."
            }
            Cause::Timeout => "See in the run's log where it stalled, or raise timeout_minutes.",
            Cause::Cancelled if is_job => "Rerun it if the work is still wanted.",
            Cause::Cancelled => {
                "Rerun it if the work is still wanted. If the job timed out, set timeout_minutes below the job's limit."
            }
            Cause::MissingOutput => {
                "See in the run's log why nothing was written, and check the paths in expect_files."
            }
            Cause::Step => "Read that step's log, fix what it names, and rerun the job.",
            Cause::Notice => "Read the notices, and fix what they name.",
            Cause::RequestCap => "Let the next run go on with the work, or raise max_requests.",
            Cause::Drift => drift::STEP,
            Cause::Settings => {
                "Correct the named input in the workflow, or the variable that fills it, and rerun."
            }
            Cause::Panic => {
                "This is a bug: please report it, with this text, in quota-guard's issue tracker. Then rerun."
            }
            Cause::Exit if self.run.last_attempt.suspects_pipefail => {
                return vec![PIPEFAIL.to_owned(), READ_LOG.to_owned()];
            }
            Cause::Exit
            | Cause::Idle
            | Cause::Unguarded
            | Cause::Usage
            | Cause::Disabled
            | Cause::Missed
            | Cause::Failed
            | Cause::NeverStarted
            | Cause::Unreadable => READ_LOG,
        };
        vec![step.to_owned()]
    }

    fn steps_for_provider(&self, class: Class) -> Vec<String> {
        // A refusal that was only read from the command's output belongs to a request that bypassed the guard.
        let is_guarded = !self.is_from_output();
        if class == Class::DailyQuota {
            return match self.run.failure() {
                Some(failure) if failure.diagnosis.is_quota_of_tool() => {
                    advice::steps(&failure.diagnosis)
                }
                Some(_) => self.steps_for_spent_quota(is_guarded),
                // No provider has refused anything, so it was the user's own figure that deferred the run.
                None => vec![FIGURE_IS_LOW.to_owned()],
            };
        }
        let mut steps = match self.refusals().next() {
            Some(diagnosis) => advice::steps_where(diagnosis, is_guarded),
            None => vec!["Give the command's requests a longer timeout.".to_owned()],
        };
        if self.run.traffic.hung_up_in_wait() {
            steps.insert(0, HUNG_UP.to_owned());
        }
        // Such a reply does not say whether the limit is a daily one or a shorter one.
        if class == Class::Ambiguous429
            && let Some(back) = self.quota_back()
        {
            steps.push(format!(
                "If the day's quota is spent, a rerun can first succeed at {back}."
            ));
        }
        steps
    }

    fn steps_for_spent_quota(&self, is_guarded: bool) -> Vec<String> {
        // The issue puts its own heading above these steps, so they must read true below
        // both "No action needed if this can wait" and "Action needed".
        let purpose = if self.verdict.delivered() {
            "To have every request answered while that quota is spent"
        } else {
            "To deliver before the quota is back"
        };
        let rerun = if self.verdict.delivered() {
            ""
        } else {
            ", and rerun"
        };
        // Some kinds of request, such as embeddings, are never given to another model.
        let is_pinned = self.run.traffic.requests > 0 && self.run.traffic.request_kinds.is_empty();
        let sooner = if is_pinned || !is_guarded {
            let why = if is_pinned {
                "Requests of its kind keep their model"
            } else {
                "Its requests do not go through the guard"
            };
            format!(
                "{purpose}, change the model in the command itself{rerun}. {why}, so fallback_models cannot help it."
            )
        } else if self.run.plan.has_chain {
            format!("{purpose}, add another model to fallback_models{rerun}.")
        } else {
            format!("{purpose}, name another model in fallback_models{rerun}.")
        };
        let later = match self.quota_back() {
            Some(back) => format!("With the same models, a rerun can first succeed at {back}."),
            None => "The error does not say when the quota is back; the provider's console may."
                .to_owned(),
        };
        vec![
            sooner,
            later,
            "More keys in one project add nothing: they share its quota.".to_owned(),
        ]
    }

    /// When the quota is back, as text. `None` if that is unknown. It is also `None` where the provider has no fixed
    /// reset and its error named no time, since `retry_at` is then only a guess.
    fn quota_back(&self) -> Option<String> {
        let at = self.record.retry_at?;
        let provider = self
            .run
            .failure()
            .and_then(|failure| failure.diagnosis.provider);
        let reset = provider.map_or(self.run.reset(), |provider| provider.profile().reset);
        if reset == Reset::Continuous && at == reset.next(self.record.at) {
            return None;
        }
        Some(moment(at, self.zone))
    }
}
