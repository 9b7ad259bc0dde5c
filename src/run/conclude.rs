//! The third part of a run: saves the state, tells people, writes the report and the outputs, and only then decides
//! whether the step fails, which is called red.
//!
//! To tell people is to write to the job's GitHub issue and to chat, and to ping the heartbeat, an outside monitor that
//! raises an alarm when its pings stop. The record is the run's result, worked out from its journal of events. A
//! guarded job is one that the job action guards as a whole, and it tells people once, at its end.

use std::{path::Path, time::Duration};

use anyhow::{Context as _, Result};
use chrono_tz::Tz;
use itertools::Itertools;

use guard_base::say;
use guard_core::artifact::need;
use guard_core::incident::alert::{Alert, Announcement};
use guard_core::incident::result::RunResult;
use guard_core::incident::way_out;
use guard_core::quota::replay::Replay;
use guard_core::record::conclusion::{Pulse, Record};
use guard_core::record::event::Event;
use guard_core::record::outcome::{Cause, Ending};
use guard_core::record::report::{Report, ReportOptions};
use guard_core::record::summary::Summary;
use guard_core::record::{conclusion, markdown, resume, spenders};
use guard_core::run::{cache, plan};
use guard_gateway::answers::lease::Lease;
use guard_io::actions;
use guard_io::actions::Level;
use guard_notify::heartbeat::Ping;
use guard_notify::settings::AlertSettings;
use guard_workflow::drift::wording;

use super::context::RunContext;
use super::{command_outputs, keeping};
use crate::incident::{self, notifier};

/// How long the issue and chat may take, in all.
const TELLING: Duration = Duration::from_secs(45);
/// The same for a cancelled run. The runner kills the guard about 9 seconds after a cancel, and stopping the command
/// has used some of those.
const TELLING_ON_CANCEL: Duration = Duration::from_secs(5);

/// Gives the exit code and the record. With `quiet`, the result is not logged, since the process that reads the
/// journal's file shows it.
pub async fn conclude(run: &RunContext, quiet: bool) -> (u8, Record) {
    run.learn_workflow_secrets();
    // Saving also takes in the history of a run that overlapped this one. The next save reports any trouble.
    let _ = run.save();
    let mut record = record(run);
    keep_state(run, &record);
    record.summary.spenders = who_spent(run, &record);
    record.summary.warnings.extend(resume::expiry_warning(
        &record.history.runs,
        run.settings.quota.resume_for,
    ));
    need::tell_of_obstacle(&mut record);
    run.test_panic("report");
    record.summary.warnings.extend(cache::warning(
        &run.settings,
        &run.context,
        &run.env,
        &record.summary,
    ));
    if let Err(error) = run.save() {
        record.summary.warnings.push(format!("{error:#}"));
    }
    let (report, is_red) = tell(run, &record).await;
    // This keeps what people have now been told. The save before this one has warned of any trouble.
    let _ = run.save();
    let code = publish(run, &record, &report, is_red, quiet);
    (code, record)
}

/// Tells of a run in which the guard itself failed or panicked. It touches no state.
pub async fn crashed(run: &RunContext, reason: &str) -> u8 {
    run.journal
        .append(Event::Stopped(Ending::Panicked(reason.to_owned())));
    let record = record(run);
    let (report, is_red) = tell(run, &record).await;
    publish(run, &record, &report, is_red, false)
}

/// Concludes a step that uses the action inside a guarded job. It tells nobody, since the job's end does that. With
/// `stops_job`, the step is red whatever its outcome.
pub async fn conclude_step(run: &RunContext, stops_job: bool) -> u8 {
    let record = record(run);
    // A step that shares the job's state leaves this to the job's end.
    if run.job.is_none() {
        keep_state(run, &record);
    }
    // The job's end saves too, and warns of any trouble.
    let _ = run.save();
    let is_red = stops_job || record.is_red(run.settings.fail_on, false);
    let code = publish(run, &record, &report(run, &record), is_red, false);
    if run.job.is_none() {
        keeping::leave_for_action(run, &record);
    }
    code
}

fn record(run: &RunContext) -> Record {
    conclusion::conclude(
        run.journal.read(Summary::clone),
        run.state.borrow().history.clone(),
        run.clock.now(),
    )
}

/// Notes which later runs may reuse the models' answers that this run has stored, and puts the run into the job's
/// state.
fn keep_state(run: &RunContext, record: &Record) {
    let mut lease = run.lease.borrow_mut();
    // The lease is a run's hold on its file of answers. In a guarded job, the process at the job's start took it, so
    // this process finds the file through the journal.
    if lease.is_none()
        && let Some((file, _)) = &record.summary.lease
    {
        *lease = Lease::of(file.clone());
    }
    if let Some(lease) = &*lease {
        lease.set_replay(record.replay);
        if record.replay == Replay::Nobody {
            let _ = std::fs::remove_file(&lease.answers);
        }
    }
    run.state.borrow_mut().remember(
        &run.settings,
        record,
        record.history.clone(),
        run.routes.keys_digest(),
        |text| run.secrets.clean(text),
    );
}

/// If the run met spent quota, sentences that say which jobs used it.
fn who_spent(run: &RunContext, record: &Record) -> Vec<String> {
    if !matches!(record.verdict.cause, Some(Cause::Provider(class)) if class.is_spent_quota()) {
        return Vec::new();
    }
    let state = run.state.borrow();
    let (routes, _) = plan::expected_routes(&run.settings, &state, &run.routes, &run.env);
    spenders::notes(
        &state.ledger,
        &routes,
        &run.secrets.clean(&run.settings.title),
        record.at,
    )
}

/// The time zone in which people are told times.
fn zone(run: &RunContext, record: &Record) -> Tz {
    run.settings
        .alerts
        .timezone
        .or(record.summary.timing().zone)
        .unwrap_or(Tz::UTC)
}

fn report(run: &RunContext, record: &Record) -> Report {
    let RunContext {
        settings,
        context,
        secrets,
        ..
    } = run;
    Report::new(
        record,
        &ReportOptions {
            name: &settings.title,
            context,
            zone: zone(run, record),
            log_lines: settings.log_lines as usize,
            redactor: &secrets.redactor(),
        },
    )
}

/// Tells the issue, chat and the heartbeat. Gives the report as people were told it, and whether the step is red.
async fn tell(run: &RunContext, record: &Record) -> (Report, bool) {
    let fail_on = run.settings.fail_on;
    let mut report = report(run, record);
    let announcement = announce(run, record, &report).await;
    run.state
        .borrow_mut()
        .history
        .note_telling(announcement.unheard);
    // `unheard` means that a person should have been told, and no channel took the message.
    let is_red = record.is_red(fail_on, announcement.unheard);
    let ping_warning = match record.pulse(fail_on, announcement.unheard, announcement.is_kept_quiet)
    {
        Some(Pulse::Failure) => run.ping(Ping::Failure(&report.summary)).await,
        Some(Pulse::Success) => run.ping(Ping::Success(&report.summary)).await,
        None => None,
    };

    let alerts = &run.settings.alerts;
    if way_out::is_in_question(record.verdict.outcome, alerts, &run.context) {
        let terms = &record.summary.timing().job_terms;
        let warning = incident::way_out::check(alerts, &run.context, terms, &run.clock).await;
        report.warnings.extend(warning);
    }
    for warning in &announcement.warnings {
        report.warnings.push(run.secrets.clean(warning));
    }
    // The ping at the run's start has usually met the same trouble, and has warned of it.
    if let Some(warning) = ping_warning
        && !record.summary.warnings.contains(&warning)
    {
        report.warnings.push(run.secrets.clean(&warning));
    }
    report.issue_url = announcement.issue_url;
    (report, is_red)
}

/// Tells the issue and chat whatever is news to them, and notes in the state what they have heard.
async fn announce(run: &RunContext, record: &Record, report: &Report) -> Announcement {
    let RunContext {
        settings,
        context,
        clock,
        cancellation,
        ..
    } = run;
    let alert = Alert::of_run(report, context, RunResult::of(record));
    let alerts = AlertSettings {
        timezone: Some(zone(run, record)),
        ..settings.alerts.clone()
    };
    let budget = if cancellation.happened() {
        TELLING_ON_CANCEL
    } else {
        TELLING
    };
    let step_number = settings.step_number.as_deref();
    let mut incident = run.state.borrow_mut().incident_of(step_number).clone();
    let announcing = notifier::announce(
        &alerts,
        context,
        clock,
        &run.incident_key,
        &alert,
        &mut incident,
        budget,
    );
    let announcement = cancellation.allowing(TELLING_ON_CANCEL, announcing).await;
    *run.state.borrow_mut().incident_of(step_number) = incident;
    announcement.unwrap_or_else(|| Announcement {
        unheard: true,
        warnings: vec![say!("cancelled-while-telling")],
        ..Announcement::default()
    })
}

/// Writes the step's outputs, its summary, the JSON report and the log. Gives the exit code.
fn publish(run: &RunContext, record: &Record, report: &Report, is_red: bool, quiet: bool) -> u8 {
    let RunContext {
        settings,
        context,
        env,
        ..
    } = run;
    // The command's own outputs are added only here, so that no issue or message can hold them.
    let outputs = run.output_file.read();
    let mut json = report.json();
    json[command_outputs::NAME] = outputs.for_report(&run.secrets);
    let written = [
        actions::set_outputs(env, report.outputs().chain([outputs.for_steps()])),
        actions::add_summary(env, &markdown::summary(report, context)),
        settings
            .report
            .as_deref()
            .map_or(Ok(()), |path| write_report(path, &json)),
    ];
    if !quiet {
        let failed_writes = written
            .into_iter()
            .filter_map(Result::err)
            .map(|error| format!("{error:#}"));
        let shared_day = wording::shared_day(
            record.summary.timing(),
            record.summary.reset(),
            zone(run, record),
        );
        show_other_hosts(&record.summary);
        show(
            report,
            shared_day
                .into_iter()
                .chain(failed_writes)
                .chain(outputs.warning(&run.secrets)),
            context.in_actions,
            is_red,
        );
    }
    // A red step exits with the command's own code, or with 1 if that is 0, missing or out of range.
    let code = report
        .exit_code
        .and_then(|code| u8::try_from(code).ok())
        .filter(|code| *code > 0);
    if is_red { code.unwrap_or(1) } else { 0 }
}

/// If no model request came through the guard, lists the hosts that the command called instead. The list goes to the
/// log alone, since a host can be a secret.
fn show_other_hosts(summary: &Summary) {
    if summary.is_bypassed() && !summary.other_hosts.is_empty() {
        actions::log(&format!(
            "hosts that were called, and are not guarded: {}",
            summary.other_hosts.iter().join(", ")
        ));
    }
}

fn show(report: &Report, warnings: impl Iterator<Item = String>, in_actions: bool, is_red: bool) {
    for line in report.terminal_lines() {
        actions::log(&line);
    }
    for warning in report.warnings.iter().cloned().chain(warnings) {
        actions::annotate(in_actions, Level::Warning, &warning);
    }
    if in_actions && (is_red || report.cause.is_some()) {
        let level = if is_red { Level::Error } else { Level::Warning };
        actions::annotate(true, level, &report.message().text);
    }
}

fn write_report(path: &Path, json: &serde_json::Value) -> Result<()> {
    let write = || {
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        std::fs::write(path, format!("{json:#}\n"))
    };
    write().with_context(|| say!("report-not-written", path = path.display().to_string()))
}
