//! The third step: keeps state, tells people, reports, and only then decides on red or green.

use std::{path::Path, time::Duration};

use anyhow::{Context as _, Result};
use chrono_tz::Tz;
use itertools::Itertools;

use guard_core::incident::alert::{Alert, Announcement};
use guard_core::incident::result::RunResult;
use guard_core::quota::replay::Replay;
use guard_core::record::conclusion::{Pulse, Record};
use guard_core::record::event::Event;
use guard_core::record::outcome::{Cause, Ending};
use guard_core::record::report::{Report, ReportOptions};
use guard_core::record::summary::Summary;
use guard_core::record::{conclusion, markdown, resume, spenders};
use guard_core::run::{cache, plan};
use guard_io::actions;
use guard_io::actions::Level;
use guard_notify::heartbeat::Ping;
use guard_notify::settings::AlertSettings;
use guard_workflow::schedule::drift::wording;

use super::context::RunContext;
use super::{command_outputs, slot};
use crate::answers::lease::Lease;
use crate::incident::notifier;

const TELLING: Duration = Duration::from_secs(45);
/// What is left of the runner's 9 seconds once the command is stopped.
const TELLING_ON_CANCEL: Duration = Duration::from_secs(5);

/// Gives the exit code. With `quiet`, whoever reads the journal shows the result.
pub async fn conclude(run: &RunContext, quiet: bool) -> u8 {
    run.learn_workflow_secrets();
    // Takes in the history of a run that overlapped this one. The next save reports any trouble.
    let _ = run.save();
    let mut record = record(run);
    slot::record(run, &mut record).await;
    keep_state(run, &record);
    record.summary.spenders = who_spent(run, &record);
    record.summary.warnings.extend(resume::expiry_warning(
        &record.history.runs,
        run.settings.quota.resume_for,
    ));
    run.test_panic("report");
    record.summary.warnings.extend(cache::warning(
        &run.settings,
        &run.context,
        &run.env,
        &record.summary,
    ));
    record
        .summary
        .warnings
        .extend(run.save().err().map(|error| format!("{error:#}")));
    let (report, is_red) = tell(run, &record).await;
    // The save before this one has warned of any trouble.
    let _ = run.save();
    publish(run, &record, &report, is_red, quiet)
}

/// For a run whose own steps gave out. It touches no state.
pub async fn crashed(run: &RunContext, reason: &str) -> u8 {
    run.journal
        .append(Event::Stopped(Ending::Panicked(reason.to_owned())));
    let record = record(run);
    let (report, is_red) = tell(run, &record).await;
    publish(run, &record, &report, is_red, false)
}

/// For a step action in a guarded job, which tells nobody itself. With `stops_job`, it is red whatever its outcome.
pub async fn conclude_step(run: &RunContext, stops_job: bool) -> u8 {
    let mut record = record(run);
    slot::record(run, &mut record).await;
    if run.job.is_none() {
        keep_state(run, &record);
    }
    // The job warns of any trouble.
    let _ = run.save();
    let is_red = stops_job || record.is_red(run.settings.fail_on, false);
    publish(run, &record, &report(run, &record), is_red, false)
}

fn record(run: &RunContext) -> Record {
    conclusion::conclude(
        run.journal.read(Summary::clone),
        run.state.borrow().history.clone(),
        run.clock.now(),
    )
}

fn keep_state(
    run: &RunContext,
    Record {
        summary,
        replay,
        history,
        ..
    }: &Record,
) {
    let mut lease = run.lease.borrow_mut();
    // Another process of this run may have had it.
    if let (None, Some((file, _))) = (&*lease, &summary.lease) {
        *lease = Lease::of(file.clone());
    }
    if let Some(lease) = &*lease {
        lease.set_replay(*replay);
        let _ = (*replay == Replay::Nobody).then(|| std::fs::remove_file(&lease.answers));
    }
    let mut state = run.state.borrow_mut();
    if summary.attempts > 0 {
        state.answered_in = summary.plan.attempt.filter(|_| *replay == Replay::Rerun);
    }
    state.history = history.clone();
    state.history.clean_latest(|text| run.secrets.clean(text));
    (state.name, state.reset) = (
        Some(run.secrets.clean(&run.settings.title)),
        summary.reset(),
    );
    state.daily_limits = run.settings.quota.rules.daily_limits.clone();
    state.had_traffic |= summary.traffic.seen;
    if !summary.traffic.request_kinds.is_empty() {
        (state.request_kinds, state.keys) = (
            summary.traffic.request_kinds.clone(),
            run.routes.keys_digest(),
        );
    }
}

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

fn zone(run: &RunContext, record: &Record) -> Tz {
    run.settings
        .alerts
        .timezone
        .or(record.summary.plan.timing.zone)
        .unwrap_or(Tz::UTC)
}

fn report(run: &RunContext, record: &Record) -> Report {
    let RunContext {
        settings,
        context,
        secrets,
        ..
    } = run;
    let (name, zone, log_lines) = (
        &settings.title,
        zone(run, record),
        settings.log_lines as usize,
    );
    Report::new(
        record,
        &ReportOptions {
            name,
            context,
            zone,
            log_lines,
            redactor: &secrets.redactor(),
        },
    )
}

/// The report as people were told it, and whether the step is red.
async fn tell(run: &RunContext, record: &Record) -> (Report, bool) {
    let RunContext {
        settings,
        context,
        clock,
        cancellation,
        secrets,
        ..
    } = run;
    let (zone, mut report) = (zone(run, record), report(run, record));
    let alert = Alert::of_run(&report, context, RunResult::of(record));
    let alerts = AlertSettings {
        timezone: Some(zone),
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
    let announcement = cancellation
        .allowing(TELLING_ON_CANCEL, announcing)
        .await
        .unwrap_or_else(|| Announcement {
            unheard: true,
            warnings: vec!["the run was cancelled while people were being told".to_owned()],
            ..Announcement::default()
        });
    *run.state.borrow_mut().incident_of(step_number) = incident;
    run.state
        .borrow_mut()
        .history
        .note_telling(announcement.unheard);
    let is_red = record.is_red(settings.fail_on, announcement.unheard);
    let unsent = match record.pulse(
        settings.fail_on,
        announcement.unheard,
        announcement.is_kept_quiet,
    ) {
        Some(Pulse::Failure) => run.ping(Ping::Failure(&report.summary)).await,
        Some(Pulse::Success) => run.ping(Ping::Success(&report.summary)).await,
        None => None,
    };
    // The first ping has usually met the same trouble.
    let unsent = unsent.filter(|warning| !record.summary.warnings.contains(warning));
    report.warnings.extend(
        announcement
            .warnings
            .iter()
            .chain(&unsent)
            .map(|warning| secrets.clean(warning)),
    );
    report.issue_url = announcement.issue_url;
    (report, is_red)
}

fn publish(run: &RunContext, record: &Record, report: &Report, is_red: bool, quiet: bool) -> u8 {
    let (
        RunContext {
            settings,
            context,
            env,
            ..
        },
        plan,
    ) = (run, &record.summary.plan);
    // Added only here, so that no issue or message can hold them.
    let (outputs, mut json) = (run.output_file.read(), report.json());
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
        let shared_day =
            wording::shared_day(&plan.timing, record.summary.reset(), zone(run, record));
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
    let code = report
        .exit_code
        .and_then(|code| u8::try_from(code).ok())
        .filter(|code| *code > 0);
    if is_red { code.unwrap_or(1) } else { 0 }
}

/// In the log alone, since a host can be a secret.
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
    write().with_context(|| {
        format!(
            "could not write the report to {}; check `report`",
            path.display()
        )
    })
}
