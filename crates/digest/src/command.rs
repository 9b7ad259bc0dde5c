//! The `quota-guard digest FILE` subcommand: its arguments, and the call into the pipeline.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::{Arg, ArgMatches, Command, value_parser};

use guard_base::env::Env;

pub fn cli() -> Command {
    Command::new("digest")
        .about("Fetch feeds, sort and summarise their news, and deliver it")
        .arg(
            Arg::new("file")
                .value_name("FILE")
                .required(true)
                .value_parser(value_parser!(PathBuf))
                .help("A YAML file that lists `feeds`; paths in it start from its own folder"),
        )
}

pub async fn execute(args: &ArgMatches, env: &Env) -> Result<ExitCode> {
    let file = args
        .get_one::<PathBuf>("file")
        .context("name the digest's YAML file")?;
    crate::run::run(file, env)
        .await
        .context("no edition was delivered")?;
    Ok(ExitCode::SUCCESS)
}
