//! Measures a starting run, and gathers the evidence from which it is decided whether the run works on its slot.
//!
//! A slot is one scheduled time of the job. A job with backup or early lines decides in each scheduled or dispatched run.
//! Any other job decides only where a catch-up run, which makes up for a lost slot, may be involved.

use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use tokio::time::{Instant, timeout};

use guard_base::github::is_bot;
use guard_base::say;
use guard_core::artifact::trust::Origin;
use guard_core::slots::arrival::{Arrival, Repeat};
use guard_core::slots::decide::{Evidence, Listing, decide};
use guard_core::slots::decision::{Skip, SlotDecision};
use guard_core::slots::logbook::{Logbook, SlotRole};
use guard_core::slots::owed::Workflow;
use guard_core::slots::served::retime;
use guard_workflow::drift::timing::Timing;
use guard_workflow::file::extra_lines::ExtraLines;
use guard_workflow::github::model::Run;
use guard_workflow::schedule::runs::past;

use super::inquiry::Inquiry;
use super::issues::WorkflowIssues;
use crate::artifact::logbooks;
use crate::artifact::reader::ArtifactReader;
use crate::github::error::{Error, Kind};
use crate::github::in_time;
use crate::run::context::RunContext;
use crate::run::keeping;
use crate::workflows::measure::{GITHUB_BUDGET, Measurement, measure};

pub struct TakenSlot {
    pub timing: Timing,
    /// GitHub was slow to answer, so `timing` is by the clock, and is to be measured again while the command runs.
    pub is_provisional: bool,
    /// `None` if no other run can be in question, and this one simply works.
    pub decision: Option<SlotDecision>,
    /// When `watch` last found this workflow in trouble.
    pub watched_until: Option<DateTime<Utc>>,
}

/// A run that is taking its slot.
struct Taking<'a> {
    run: &'a RunContext,
    inquiry: Inquiry<'a>,
    measurement: Measurement,
    issues: WorkflowIssues,
    /// How long one question to GitHub may take.
    budget: Duration,
}

/// `short_budget` is how long GitHub may hold up a run that is unlikely to depend on its answer.
pub async fn take(run: &RunContext, short_budget: Duration) -> TakenSlot {
    let inquiry = run.inquiry();
    let is_for_slot =
        inquiry.is_started_by("schedule") || inquiry.is_started_by("workflow_dispatch");
    let has_extra_lines = is_for_slot && !run.settings.extra_lines.is_empty();
    let may_be_catch_up = inquiry.is_started_by("workflow_dispatch")
        && run.context.actor.as_deref().is_some_and(is_bot);
    let budget = if has_extra_lines || may_be_catch_up {
        GITHUB_BUDGET
    } else {
        short_budget
    };
    let listing_issues = async {
        if is_for_slot && run.context.run_attempt == 1 {
            WorkflowIssues::list(run, short_budget).await
        } else {
            WorkflowIssues::default()
        }
    };
    // A step that decided anew could disagree with the job's other steps, which go by the output `proceed`.
    if let Some((timing, decision)) = settled_by_job(run) {
        return TakenSlot {
            timing: timing.clone(),
            is_provisional: false,
            decision: Some(decision.clone()),
            watched_until: listing_issues.await.watched_until(),
        };
    }

    let (measurement, issues) = tokio::join!(survey_within(inquiry, budget), listing_issues);
    let is_provisional = measurement.is_none();
    let measurement = match measurement {
        Some(measurement) => measurement,
        // Given no token, `measure` goes by the clock and the checkout alone.
        None => Measurement {
            timing: measure(&run.context, &run.env, None, &run.clock, Duration::ZERO).await,
            ..Measurement::default()
        },
    };
    let taking = Taking {
        run,
        inquiry,
        measurement,
        issues,
        budget,
    };
    let mut timing = taking.measurement.timing.clone();
    let decision = if is_for_slot {
        taking.decide(&mut timing).await
    } else {
        None
    };
    TakenSlot {
        timing,
        is_provisional,
        decision,
        watched_until: taking.issues.watched_until(),
    }
}

/// `None` if GitHub is too slow. The survey itself ends within the whole of `GITHUB_BUDGET`, with what it has by then.
async fn survey_within(inquiry: Inquiry<'_>, budget: Duration) -> Option<Measurement> {
    if budget >= GITHUB_BUDGET {
        return Some(inquiry.survey().await);
    }
    timeout(budget, inquiry.survey()).await.ok()
}

/// For a step inside a job that the job action guards: what the job's start has decided. `None` if the step has to
/// decide for itself.
fn settled_by_job(run: &RunContext) -> Option<&(Timing, SlotDecision)> {
    let settled = run.job.as_ref()?.slot.as_ref()?;
    let (_, decision) = settled;
    // The step may be safe to repeat, which the job does not know.
    let was_left_to_earlier_run =
        matches!(decision.skip, Some(Skip::MayHavePosted | Skip::Delivered));
    if was_left_to_earlier_run && run.settings.repeat() != Repeat::Never {
        None
    } else {
        Some(settled)
    }
}

impl Taking<'_> {
    async fn decide(&self, timing: &mut Timing) -> Option<SlotDecision> {
        let run = self.run;
        if let Some(workflow) = &self.measurement.workflow {
            for warning in run.settings.extra_lines.warnings(workflow) {
                run.journal.warn(&warning);
            }
        }
        let lines = self.inquiry.lines(&self.measurement);
        let has_extra_runs = lines.has_extra_runs();
        if !has_extra_runs && run.context.run_attempt > 1 {
            return None;
        }
        let role = if self.inquiry.is_started_by("schedule") {
            self.inquiry.scheduled_role(&lines)
        } else {
            SlotRole::Manual
        };
        let arriving = self.inquiry.arrival(role, &self.measurement, &lines);
        let mut arrival = match arriving.await {
            Some(arrival) => arrival,
            None if has_extra_runs => return Some(SlotDecision::without_slot(role)),
            None => return None,
        };
        run.state
            .borrow_mut()
            .history
            .logbook
            .merge(&self.issues.claims());

        let listed = self.list_runs(&arrival).await;
        let runs = listed.as_deref().unwrap_or_default();
        if let Some(own) = past(runs).into_iter().find(|it| it.id == arrival.run.id) {
            arrival.run.started_at = own.started_at;
        }
        if role == SlotRole::Manual && self.is_catch_up(runs).await {
            arrival.role = SlotRole::CatchUp;
        }
        if !has_extra_runs && !self.involves_catch_up(&arrival, runs) {
            return None;
        }
        if let Err(error) = &listed {
            let error = format!("{error:#}");
            run.journal
                .warn(&say!("slots-runs-not-listed", error = error));
        }

        let logbook = self.read_logbook(&arrival, runs).await;
        let mut past_runs = past(runs);
        if arrival.role != SlotRole::Manual && !arrival.is_too_early() {
            self.inquiry
                .mark_bystanders(&self.measurement, &arrival, &logbook, &mut past_runs)
                .await;
        }
        let evidence = Evidence {
            listing: match &listed {
                Ok(_) => Listing::Runs(&past_runs),
                Err(error) if self.is_refusal(error) => Listing::Refused,
                Err(_) => Listing::Unanswered,
            },
            logbook: &logbook,
            watched_until: self.issues.watched_until(),
        };
        let decision = decide(&arrival, evidence, run.clock.now());
        let works = decision.skip.is_none();
        retime(timing, &arrival, works, &past_runs, &logbook);
        Some(decision)
    }

    async fn list_runs(&self, arrival: &Arrival<'_>) -> Result<Vec<Run>> {
        if arrival.role == SlotRole::Real && !arrival.lines.has_extra_runs() {
            // The measurement has read back to the previous scheduled run, and no catch-up comes before that.
            return Ok(self.measurement.runs.clone());
        }
        self.inquiry
            .list_runs(&self.measurement, arrival, self.budget)
            .await
    }

    /// Whether GitHub will never list the runs for this job, as opposed to being down.
    fn is_refusal(&self, error: &anyhow::Error) -> bool {
        let kind = error.downcast_ref::<Error>().map(|error| error.kind);
        let is_refused = matches!(
            kind,
            Some(Kind::Forbidden | Kind::BadToken | Kind::NotFound)
        );
        is_refused || self.inquiry.repo().is_err()
    }

    /// Whether this dispatched run makes up for a slot. That is a question about the whole workflow, since a dispatch
    /// starts every job and matrix leg, also those that are owed nothing.
    async fn is_catch_up(&self, runs: &[Run]) -> bool {
        let past_runs = past(runs);
        let context = &self.run.context;
        let own = past_runs.iter().find(|it| Some(it.id) == context.run_id);
        let (Some(own), Some(file)) = (own, &self.measurement.workflow) else {
            return false;
        };
        if context.run_attempt > 1 {
            return false;
        }
        let own_logbook = self.run.state.borrow().history.logbook.clone();
        if let Some(entry) = own_logbook.of_run(own.id).first() {
            return entry.role == SlotRole::CatchUp;
        }
        let lines = ExtraLines::named_in(file).split(file, None);
        let reading = async {
            let repo = self.inquiry.repo()?;
            let reader = ArtifactReader {
                repo: &repo,
                origin: Origin {
                    workflow_path: self.measurement.path.clone().unwrap_or_default(),
                    branch: context.branch.clone().unwrap_or_default(),
                },
                runs,
            };
            logbooks::read(&reader, &lines, own.created_at).await
        };
        let logbooks = in_time(Instant::now() + GITHUB_BUDGET, reading).await;
        let logbooks = logbooks.unwrap_or_default();
        let workflow = Workflow {
            lines: &lines,
            runs: &past_runs,
            logbooks: &Vec::from_iter(&logbooks),
        };
        workflow.is_catch_up(own, self.issues.watched_until())
    }

    /// Whether this run is a catch-up, or is a real run whose slot a catch-up may have taken.
    fn involves_catch_up(&self, arrival: &Arrival, runs: &[Run]) -> bool {
        if arrival.role != SlotRole::Real {
            return arrival.role == SlotRole::CatchUp;
        }
        let state = self.run.state.borrow();
        let mut entries = state.history.logbook.of_slot(arrival.slot);
        let is_on_record = entries.any(|entry| entry.role == SlotRole::CatchUp);
        let is_listed = past(runs)
            .iter()
            .any(|other| !other.scheduled && arrival.is_rival(other));
        is_on_record || is_listed
    }

    /// Adds to the state's logbook what the job's artifacts hold, and gives a copy.
    async fn read_logbook(&self, arrival: &Arrival<'_>, runs: &[Run]) -> Logbook {
        let run = self.run;
        // The run's report tells of any trouble, and the cache's copy then has to do.
        let _ = keeping::recall(run, &self.measurement.timing, runs).await;
        let has_no_artifact = run.state.borrow().merged_artifacts.is_empty();
        if has_no_artifact && !arrival.lines.backups.0.is_empty() {
            let released = self.issues.record_of_runs(&run.incident_key).await;
            run.state.borrow_mut().history.logbook.merge(&released);
        }
        run.state.borrow().history.logbook.clone()
    }
}
