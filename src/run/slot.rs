//! For a job with backup lines: takes the run's slot before the command, and records the result after it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use tokio::time::{Instant, timeout};

use guard_core::backup::decide::StartingRun;
use guard_core::backup::filter::{counts_missed, previous_run};
use guard_core::backup::turn;
use guard_core::incident::catch_up::CatchUp;
use guard_core::incident::marker::{Marker, logbook_key};
use guard_core::record::conclusion::Record;
use guard_core::record::logbook::{Skip, SlotDecision, SlotRole};
use guard_workflow::schedule::drift::timing::Timing;
use guard_workflow::schedule::lines::SplitTimetable;

use super::context::RunContext;
use crate::backup::issue::LogbookIssue;
use crate::incident::tracker::IssueTracker;
use crate::workflows::measure::{GITHUB_BUDGET, Measurement, survey};

const TAKING: Duration = Duration::from_secs(25);
const RECORDING_ON_CANCEL: Duration = Duration::from_secs(1);

/// `None` without backup lines, and for a run that is neither scheduled nor dispatched.
pub async fn take(run: &RunContext) -> Option<(Timing, SlotDecision)> {
    let RunContext {
        settings,
        context,
        env,
        clock,
        ..
    } = run;
    // A second look could part a step from its job, whose other steps go by `proceed`.
    if let Some(settled) = settled_by_job(run) {
        return Some(settled.clone());
    }
    let (lines, event) = (&settings.backup_crons, context.event_name.as_deref()?);
    if lines.is_empty()
        || context.side_branch.is_some()
        || !["schedule", "workflow_dispatch"].contains(&event)
    {
        return None;
    }
    let surveying = survey(
        context,
        env,
        settings.alerts.token.as_deref(),
        clock,
        GITHUB_BUDGET,
        lines,
    );
    let (
        Measurement {
            mut timing,
            workflow,
            path,
        },
        role,
    ) = tokio::join!(surveying, role(run));
    workflow
        .iter()
        .flat_map(|workflow| lines.warnings(workflow))
        .for_each(|warning| run.journal.warn(&warning));
    let split = workflow
        .as_ref()
        .map(|workflow| lines.split(workflow, context.job.as_deref()));
    let has_no_backups = split
        .as_ref()
        .is_some_and(|split| split.backups.0.is_empty());
    if has_no_backups {
        return None;
    }
    let split = split.unwrap_or_default();
    let tracker = IssueTracker::own(&settings.alerts, context, clock);
    let tracker = tracker
        .inspect_err(|error| run.journal.warn(&format!("backup_crons: {error:#}")))
        .ok();
    let (first_created, red_attempts) = earlier_attempts(run, tracker.as_ref()).await;
    let own_slot = timing.slot.filter(|_| role == SlotRole::Real);
    let slot = own_slot.or_else(|| {
        slot_at(
            run,
            role,
            &split,
            first_created.unwrap_or(timing.created_at),
        )
    });
    if role.makes_up() {
        timing.stand_in_for(slot);
    }
    let (Some(slot), Some(tracker), Some(id)) = (slot, tracker, context.run_id) else {
        let doubt = if slot.is_none() {
            Skip::NoSlot
        } else {
            Skip::NoAnswer
        };
        return Some((
            timing,
            SlotDecision {
                skip: role.makes_up().then_some(doubt),
                ..SlotDecision::default()
            },
        ));
    };
    let (repeats, has_issue) = (settings.max_attempts > 1, settings.alerts.issue);
    let starting_run = StartingRun {
        run: id,
        attempt: context.run_attempt,
        role,
        slot,
        repeats,
        has_issue,
        red_attempts,
    };
    let history = path
        .as_deref()
        .and_then(|path| Some((path.rsplit('/').next()?, slot)));
    let issue = LogbookIssue {
        history,
        ..logbook_issue(run, tracker, TAKING)
    };
    let mut known = run.state.borrow().history.logbook.clone();
    let slot_decision = turn::take(&issue, &starting_run, &split, &mut known).await;
    let seen = issue.seen.into_inner();
    seen.warnings
        .iter()
        .unique()
        .for_each(|warning| run.journal.warn(warning));
    let previous = previous_run(&seen.runs.unwrap_or_default(), &known, slot);
    if role == SlotRole::Backup
        && slot_decision.skip.is_none()
        && counts_missed(&known, id, slot, &split)
    {
        timing.missed_slots = previous.map(|_| 0);
    }
    previous.inspect(|previous| timing.count_from(*previous, &split.real));
    run.state.borrow_mut().history.logbook = known;
    Some((timing, slot_decision))
}

/// Only the step knows that its command is safe to repeat.
fn settled_by_job(run: &RunContext) -> Option<&(Timing, SlotDecision)> {
    run.job
        .as_ref()?
        .slot
        .as_ref()
        .filter(|(_, slot_decision)| {
            slot_decision.skip != Some(Skip::MayHavePosted) || run.settings.max_attempts < 2
        })
}

async fn role(run: &RunContext) -> SlotRole {
    let RunContext {
        settings,
        context,
        clock,
        ..
    } = run;
    if context.event_name.as_deref() == Some("schedule") {
        let is_backup = context
            .cron
            .as_ref()
            .is_some_and(|cron| settings.backup_crons.has(cron));
        return if is_backup {
            SlotRole::Backup
        } else {
            SlotRole::Real
        };
    }
    match run
        .claims(GITHUB_BUDGET)
        .await
        .catch_up(context, &run.incident_key, None, clock.now(), GITHUB_BUDGET)
        .await
    {
        CatchUp::None => SlotRole::Manual,
        CatchUp::AlreadyDelivered | CatchUp::Serving(_) => SlotRole::CatchUp,
    }
}

/// For a re-run of a scheduled run: when it was first created, and which of its attempts were red.
async fn earlier_attempts(
    run: &RunContext,
    tracker: Option<&IssueTracker>,
) -> (Option<DateTime<Utc>>, Option<Vec<u32>>) {
    let context = &run.context;
    let is_rerun = context.run_attempt > 1 && context.event_name.as_deref() == Some("schedule");
    let (true, Some(IssueTracker { repo, .. }), Some(id)) = (is_rerun, tracker, context.run_id)
    else {
        return (None, None);
    };
    let asking = async { tokio::join!(repo.run(id), repo.red_attempts(id)) };
    let Ok((own, red)) = timeout(GITHUB_BUDGET, asking).await else {
        return (None, None);
    };
    (own.ok().map(|own| own.created_at), red.ok())
}

/// A real run that is re-run keeps the slot of its own line.
fn slot_at(
    run: &RunContext,
    role: SlotRole,
    split: &SplitTimetable,
    at: DateTime<Utc>,
) -> Option<DateTime<Utc>> {
    let cron = run
        .context
        .cron
        .as_deref()
        .filter(|_| role == SlotRole::Real);
    let own = split
        .real
        .0
        .iter()
        .find(|schedule| cron == Some(&schedule.cron.to_string()));
    own.map_or_else(|| split.real.latest(at), |schedule| schedule.latest(at))
}

fn logbook_issue(run: &RunContext, tracker: IssueTracker, budget: Duration) -> LogbookIssue<'_> {
    let identity = Marker {
        key: logbook_key(&run.incident_key),
        workflow_path: run.context.workflow_path.clone(),
        workflow_name: run.context.workflow.clone(),
        ..Marker::default()
    };
    let (name, deadline) = (
        run.secrets.clean(&run.settings.title),
        Instant::now() + budget,
    );
    LogbookIssue {
        tracker,
        identity,
        name,
        history: None,
        clock: &run.clock,
        deadline,
        seen: Default::default(),
    }
}

/// Writes the run's result to the issue, and adds a warning if that fails.
pub async fn record(run: &RunContext, record: &mut Record) {
    let RunContext {
        settings,
        context,
        clock,
        cancellation,
        ..
    } = run;
    let Some(entry) = record.slot_entry() else {
        return;
    };
    // Between a job and a step inside it, the one that took the slot records it.
    let keeps_record =
        settings.alerts.issue && !settings.backup_crons.is_empty() && settled_by_job(run).is_none();
    if !keeps_record {
        return;
    }
    let Ok(tracker) = IssueTracker::own(&settings.alerts, context, clock) else {
        return;
    };
    let issue = logbook_issue(run, tracker, GITHUB_BUDGET);
    let recording = turn::record(&issue, entry, &mut record.history.logbook);
    cancellation.allowing(RECORDING_ON_CANCEL, recording).await;
    for warning in &issue.seen.into_inner().warnings {
        record.summary.warn(run.secrets.clean(warning));
    }
}
