//! `doctor`: finds the workflow files, audits them and prints the result.

mod remote;

use std::path::{Path, PathBuf};
use std::{io::Write, process::ExitCode};

use anyhow::{Result, ensure};
use chrono_tz::Tz;
use clap::{Arg, ArgAction, ArgMatches, Command};
use indexmap::IndexSet;

use guard_base::env::Env;
use guard_base::github::Context;
use guard_base::input::{Input, InputValues};
use guard_io::actions;
use guard_io::actions::Level;
use guard_io::clock::Clock;
use guard_workflow::doctor::audit::{Audit, WorkflowFile};
use guard_workflow::doctor::page::AuditPage;
use guard_workflow::doctor::problem::Severity;
use guard_workflow::doctor::settings::{DoctorSettings, inputs};
use guard_workflow::schedule::drift::usual::UsualDrift;
use guard_workflow::schedule::workflow::FOLDER;

use self::remote::Remote;
use crate::workflows::files;

pub fn cli() -> Command {
    Command::new("doctor")
        .about("Audit schedules against quota resets, and check the set-up")
        .arg(
            Arg::new("files")
                .value_name("WORKFLOW")
                .num_args(0..)
                .help("Workflow files, folders or globs"),
        )
        .arg(
            Arg::new("json")
                .long("json")
                .action(ArgAction::SetTrue)
                .help("Print the result as JSON"),
        )
        .args(inputs().map(Input::arg))
}

pub async fn execute(args: &ArgMatches, env: &Env) -> Result<ExitCode> {
    let given = InputValues::read(inputs(), args, env);
    let settings = DoctorSettings::read(&given, env);
    given.check()?;
    let (context, clock) = (Context::read(env), Clock::from_env(env));
    let at = settings.at.unwrap_or_else(|| clock.now());
    let names = args
        .get_many("files")
        .map_or(settings.workflows, |names| names.cloned().collect());

    let mut remote = Remote::open(&context, settings.token.as_deref(), &clock).await;
    let root = files::workspace(env);
    let mut workflows = match context.in_actions && !root.join(FOLDER).is_dir() {
        true => remote.workflows(&names).await,
        false => Vec::new(),
    };
    let unread: Vec<String> = names
        .iter()
        .filter(|name| !workflows.iter().any(|file| remote::names(name, &file.file)))
        .cloned()
        .collect();
    workflows.extend(on_disk(
        if names.is_empty() {
            vec![FOLDER.to_owned()]
        } else {
            unread
        },
        root,
        !names.is_empty(),
    ));
    ensure!(
        !workflows.is_empty(),
        "nothing was audited, as no workflow file was found in {FOLDER}; check out the repository, or name the files. {}",
        remote.notes.join(" ")
    );

    remote.add_states(&mut workflows);
    let drift = match settings.drift {
        Some(allowance) => UsualDrift::set(allowance),
        None => remote.drift(&workflows, at).await,
    };
    let audit = Audit::of(&workflows, remote.repository, drift, at);
    let zone = settings
        .timezone
        .or(audit.schedules.first().map(|row| row.schedule.zone))
        .unwrap_or(Tz::UTC);
    publish(
        &AuditPage {
            audit: &audit,
            zone,
            notes: &remote.notes,
        },
        args.get_flag("json"),
        &context,
        env,
    );
    Ok(if audit.count(Severity::Error) == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// With `required`, a name that stands for no file is kept, to be reported as unreadable.
fn on_disk(names: Vec<String>, root: &Path, required: bool) -> Vec<WorkflowFile> {
    let paths = names
        .iter()
        .flat_map(|name| match files::expand(name, root) {
            none if none.is_empty() && required => vec![PathBuf::from(name)],
            paths => paths,
        });
    let file = |path: PathBuf| WorkflowFile {
        file: path
            .strip_prefix(root)
            .unwrap_or(&path)
            .display()
            .to_string(),
        workflow: files::read(&path),
        state: None,
    };
    paths
        .collect::<IndexSet<_>>()
        .into_iter()
        .map(file)
        .collect()
}

fn publish(page: &AuditPage, as_json: bool, context: &Context, env: &Env) {
    let text = if as_json {
        format!("{:#}", page.json()).replace("##[", "#\\u0023[")
    } else {
        page.terminal()
    };
    // A closed pipe must not hide the exit code.
    let _ = writeln!(std::io::stdout(), "{text}");
    if let Err(error) = actions::add_summary(env, &page.markdown()) {
        actions::annotate(context.in_actions, Level::Warning, &format!("{error:#}"));
    }
    for finding in page.audit.findings.iter().filter(|_| context.in_actions) {
        let level = match finding.severity {
            Severity::Error => Level::Error,
            Severity::Warning => Level::Warning,
            Severity::Advice => continue,
        };
        let text = format!(
            "{}:{}: {} {}",
            finding.file, finding.line, finding.message, finding.fix
        );
        actions::annotate(true, level, &text);
    }
}
