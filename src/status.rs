//! `status`: each job's history, quota left and next reset, from its state. It changes nothing.

use std::io::{self, Write};
use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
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
    let within = root
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let folders: Vec<PathBuf> = within.chain([root.clone()]).collect();
    let read = |folder: StateFolder| {
        let (state, errors) = folder.look(now);
        errors
            .iter()
            .for_each(|error| actions::annotate(false, Level::Warning, &format!("{error:#}")));
        JobStatus::of(state, &folder.job, now)
    };
    let jobs = folders
        .iter()
        .flat_map(|folder| StateFolder::all_in(folder))
        .map(read);
    let jobs = jobs
        .sorted_by_key(|job| (job.name.clone(), job.folder.clone()))
        .collect_vec();
    let output = match jobs.as_slice() {
        // The runner obeys `##[` anywhere in a line; the escape reads back as the same text.
        _ if args.get_flag("json") => {
            format!("{:#}", serde_json::json!({ "jobs": jobs })).replace("##[", "##\\u005b")
        }
        [] => inert(&format!(
            "No job has state in {}. If yours sets `state_dir`, pass --state-dir.",
            root.display()
        )),
        jobs => inert(&jobs.iter().map(JobStatus::text).join("\n\n")),
    };
    match writeln!(io::stdout(), "{output}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}
