//! What `init --backups` and `init --on-time` add to a workflow: the extra cron lines, and the room that early runs
//! need.
//!
//! The runs of a backup line make up for a scheduled run that delivered nothing. Those of an early line start the next
//! slot on time. Each kind is added whole or not at all, since lines with a condition missing would publish several
//! times a day.

use std::time::Duration;

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use itertools::Itertools;

use guard_base::text::counted;

use super::conditions;
use super::draft::{ListEnd, Spot, WorkflowDraft};
use super::layout::map;
use crate::doctor::extra_lines::LineKind;
use crate::doctor::{backup_proposal, concurrency, early_lines};
use crate::file::yaml::{Place, Value};
use crate::schedule::early::{FEWEST_RUNS, LONGEST_WAIT};

/// What is known of a workflow beyond its own text.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The current time, from which the backup lines are worked out.
    pub at: DateTime<Utc>,
    /// How late its scheduled runs started, to which the early lines are fitted.
    pub drifts: &'a [Duration],
    /// The files of the workflows that `workflow_run` starts after each of its runs.
    pub followers: &'a [String],
}

/// Returns the draft with lines of this kind and all their conditions, and the notes for the person. If it has such
/// lines already, only the missing conditions are added. The error says why nothing can be added.
pub fn added(
    before: &WorkflowDraft,
    kind: LineKind,
    surroundings: Surroundings,
) -> Result<(WorkflowDraft, Vec<String>)> {
    let mut draft = before.clone();
    // The flag is cleared so that it shows only whether the edits below touch a value shared by a YAML anchor.
    draft.reached_aliases = false;
    let mut notes = Vec::new();
    if !kind.is_named_in(&before.workflow) {
        match kind {
            LineKind::Backup => add_backup_lines(&mut draft, surroundings)?,
            LineKind::Early => notes = add_early_lines(&mut draft, surroundings)?,
        }
    }
    conditions::add_all(&mut draft)?;
    ensure!(
        !draft.reached_aliases,
        "a step or job that needs an edit is shared through an anchor"
    );
    Ok((draft, notes))
}

fn add_backup_lines(draft: &mut WorkflowDraft, surroundings: Surroundings) -> Result<()> {
    let crons = backup_proposal::propose(&draft.workflow, surroundings.followers, surroundings.at)?;
    let lines = crons.into_iter().map(|cron| (cron, Tz::UTC)).collect_vec();
    add_lines(draft, LineKind::Backup, &lines)
}

/// Adds the early lines and makes room for their runs. Returns the notes that say what was done, and what it costs.
fn add_early_lines(draft: &mut WorkflowDraft, surroundings: Surroundings) -> Result<Vec<String>> {
    let drifts = surroundings.drifts;
    let early = early_lines::propose(&draft.workflow, drifts, surroundings.followers)?;
    let lines = early
        .lines
        .iter()
        .map(|line| (line.cron.to_string(), line.zone))
        .collect_vec();
    add_lines(draft, LineKind::Early, &lines)?;

    let mut notes = vec![format!(
        "The early lines start about {} a day, and most of them skip. {}",
        counted(early.runs_a_day.ceil() as u64, "run"),
        early_lines::cost(&early)
    )];
    if drifts.len() < FEWEST_RUNS {
        notes.push(format!(
            "Fewer than {FEWEST_RUNS} scheduled runs were measured, so the lines cover three hours of delay. Fitted \
             lines often cost less: set GITHUB_REPOSITORY and GITHUB_TOKEN to measure the delay, or give it as in \
             `--drift 45m`."
        ));
    }
    notes.extend(raise_time_limits(draft)?);
    notes.extend(add_queues(draft)?);
    Ok(notes)
}

/// Adds the lines under `on.schedule`, each a cron and its time zone, and names them in each guard's input.
fn add_lines(draft: &mut WorkflowDraft, kind: LineKind, lines: &[(String, Tz)]) -> Result<()> {
    let schedule = Place::top("on").join("schedule");
    for (cron, zone) in lines {
        let mut entry = map([("cron", cron.as_str())]);
        if *zone != Tz::UTC {
            entry["timezone"] = zone.name().into();
        }
        draft.add_item(&schedule, entry, ListEnd::Back)?;
    }
    let mut listed = lines.iter().map(|(cron, _)| cron).join("\n");
    if lines.len() > 1 {
        listed.push('\n');
    }
    for job in &draft.workflow.jobs.clone() {
        for guard in job.line_holders() {
            let spot = Spot::Before("env");
            draft.set_within(&guard.place, "with", kind.input(), &listed, spot)?;
        }
    }
    Ok(())
}

/// Lengthens each time limit by the longest wait for a slot, so that the work keeps all the time that it had. A
/// limit that would still cut the wait short is lengthened further.
fn raise_time_limits(draft: &mut WorkflowDraft) -> Result<Option<String>> {
    let wait = LONGEST_WAIT.num_minutes();
    let limits = early_lines::time_limits(&draft.workflow);
    for limit in &limits {
        let raised = (limit.minutes.ceil() as i64).saturating_add(wait);
        let raised = raised.max(early_lines::SHORTEST_LIMIT);
        draft.set(&limit.holder, "timeout-minutes", raised.into(), Spot::End)?;
    }
    if limits.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!(
        "`timeout-minutes` is raised by {wait}, the longest that an early run waits for its slot. It becomes at least \
         {}, since a run waits for at most half of the time that is left.",
        early_lines::SHORTEST_LIMIT
    )))
}

/// Gives each `concurrency` group around a guarded job a queue.
fn add_queues(draft: &mut WorkflowDraft) -> Result<Option<String>> {
    let holders = concurrency::without_queue(&draft.workflow);
    for holder in &holders {
        let place = holder.join("concurrency");
        let written = draft.value(&place).clone();
        if written.is_mapping() {
            // GitHub refuses a queue in a run for which `cancel-in-progress` is true.
            let cancels = &written["cancel-in-progress"];
            ensure!(
                cancels.is_null() || cancels.as_bool() == Some(false),
                "early runs need `queue: max` in `concurrency`, which cannot go with `cancel-in-progress`"
            );
            draft.set(&place, "queue", "max".into(), Spot::End)?;
        } else {
            let group = map([("group", written), ("queue", Value::from("max"))]);
            draft.set(holder, "concurrency", group, Spot::End)?;
        }
    }
    if holders.is_empty() {
        return Ok(None);
    }
    let note = "`concurrency` gets `queue: max`, so that an early run cancels no run that is waiting its turn. GitHub \
                takes this key, but actionlint may report it as unknown.";
    Ok(Some(note.to_owned()))
}
