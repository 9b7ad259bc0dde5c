//! What a person should do about a run.

use super::RunWording;
use crate::base::text::moment;
use crate::provider::{advice, diagnosis::Class};
use crate::record::outcome::Cause;
use crate::schedule::drift::wording as drift;

impl RunWording<'_> {
    pub fn steps(&self) -> Vec<String> {
        let Some(cause) = self.verdict.cause else { return Vec::new() };
        let is_guarded = !self.is_from_output();
        let back = self.record.retry_at.map(|at| moment(at, self.zone));
        let mut steps: Vec<String> = match cause {
            _ if self.record.anomaly.is_some() => self.record.anomaly.iter().map(|it| it.step().to_owned()).collect(),
            Cause::Provider(Class::DailyQuota) => vec![
                advice::if_guarded(
                    is_guarded,
                    "Change the model variable (input model or fallback_models) and rerun: that works at once.",
                )
                .to_owned(),
                format!("With the same models, a rerun can first succeed at {}.", back.unwrap_or_default()),
                "More keys in one project add nothing: they share its quota.".to_owned(),
            ],
            Cause::Provider(class) => {
                let own = self.refusals().next().map(|diagnosis| advice::steps_where(diagnosis, is_guarded));
                let mut steps = own.unwrap_or_else(|| vec!["Give the command's requests a longer timeout.".to_owned()]);
                let quota = format!(
                    "If the day's quota is spent, a rerun can first succeed at {}; another model works at once.",
                    back.unwrap_or_default()
                );
                steps.extend((class == Class::Ambiguous429).then_some(quota));
                steps
            }
            Cause::RunCap => vec![format!("Wait until {}, or raise max_runs_per_day.", back.unwrap_or_default())],
            Cause::Timeout if self.run.plan.is_job => {
                vec!["See in the run's log where it stalled, or raise the job's timeout-minutes.".to_owned()]
            }
            Cause::Cancelled if self.run.plan.is_job => vec!["Rerun it if the work is still wanted.".to_owned()],
            other => vec![own_step(other).to_owned()],
        };
        if cause == Cause::Unguarded {
            steps.insert(0, advice::unreached(self.run.plan.has_proxy, self.run.plan.is_job));
        }
        let lead =
            self.refusals().next().filter(|_| matches!(cause, Cause::Provider(_)) && self.record.anomaly.is_none());
        for other in self.refusals().filter(|other| Some(*other) != lead) {
            let step = advice::steps(other).into_iter().next().unwrap_or_default();
            steps.push(format!("Also: {} {step}", advice::cause(other)));
        }
        steps.dedup();
        steps
    }
}

fn own_step(cause: Cause) -> &'static str {
    match cause {
        Cause::Timeout => "See in the run's log where it stalled, or raise timeout_minutes.",
        Cause::Cancelled => {
            "Rerun it if the work is still wanted. If the job timed out, set timeout_minutes below the job's limit."
        }
        Cause::MissingOutput => "See in the run's log why nothing was written, and check the paths in expect_files.",
        Cause::Step => "Read that step's log, fix what it names, and rerun the job.",
        Cause::Notice => "Read the notices, and fix what they name.",
        Cause::RequestCap => "Let the next run go on with the work, or raise max_requests.",
        Cause::Drift => drift::STEP,
        Cause::Settings => "Correct the named input in the workflow, or the variable that fills it, and rerun.",
        Cause::Panic => "This is a bug: please report it, with this text, in quota-guard's issue tracker. Then rerun.",
        _ => "Read the end of the run's log, fix the command and rerun.",
    }
}
