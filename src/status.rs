//! The `status` command: prints each job's latest runs, the quota left and when that is next reset.
//!
//! It finds the state folders, in which guarded jobs keep what they remember between runs, and reads them. It changes
//! nothing. `guard_core::status` lays out each job.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use clap::{Arg, ArgAction, ArgMatches, Command};
use itertools::Itertools;

use guard_base::env::Env;
use guard_base::input::{Input, InputValues};
use guard_base::text::inert;
use guard_core::run::settings::STATE_DIR;
use guard_core::status::JobStatus;
use guard_io::actions;
use guard_io::actions::Level;
use guard_io::clock::Clock;

use crate::run::state_folder::{StateFolder, default_root};

const FOLDER: Input = Input {
    help: "The state folder to read; by default all in the user's cache",
    ..STATE_DIR
};

pub fn cli() -> Command {
    Command::new("status")
        .about("Show each job's latest runs, quota left and next reset")
        .arg(FOLDER.arg())
        .arg(
            Arg::new("json")
                .long("json")
                .action(ArgAction::SetTrue)
                .help("Print the whole history as JSON"),
        )
}

pub fn execute(args: &ArgMatches, env: &Env) -> Result<ExitCode> {
    let now = Clock::from_env(env).now();
    let named = InputValues::read([&FOLDER], args, env)
        .text(FOLDER)
        .map(|text| env.path(text));
    let root = named.clone().unwrap_or_else(|| default_root(env));
    ensure!(
        named.is_none() || root.is_dir(),
        "{} is not a folder; name the `state_dir` of a run",
        root.display()
    );
    let jobs = read_jobs(&root, now);
    let output = if args.get_flag("json") {
        // GitHub's runner takes `##[` anywhere in a line for a command. The escape reads back as the same text.
        format!("{:#}", serde_json::json!({ "jobs": jobs })).replace("##[", "##\\u005b")
    } else if jobs.is_empty() {
        inert(&format!(
            "No job has state in {}. If yours sets `state_dir`, pass --state-dir.",
            root.display()
        ))
    } else {
        inert(&jobs.iter().map(JobStatus::text).join("\n\n"))
    };
    match writeln!(io::stdout(), "{output}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// The jobs whose state is in `root` or in a folder directly under it, sorted by name. Damaged state draws a warning.
fn read_jobs(root: &Path, now: DateTime<Utc>) -> Vec<JobStatus> {
    let mut folders: Vec<PathBuf> = match root.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => Vec::new(),
    };
    folders.push(root.to_owned());
    let mut jobs = Vec::new();
    for folder in &folders {
        for state_folder in StateFolder::all_in(folder) {
            let (state, errors) = state_folder.look(now);
            for error in errors {
                actions::annotate(false, Level::Warning, &format!("{error:#}"));
            }
            jobs.push(JobStatus::of(state, &state_folder.job, now));
        }
    }
    jobs.sort_by_key(|job| (job.name.clone(), job.folder.clone()));
    jobs
}
