//! Parses the command line and dispatches.

use std::{ffi::OsString, path::Path, process::ExitCode};

use anyhow::{Context, Result, bail};
use clap::{ArgMatches, Command};

use guard_base::env::Env;
use guard_digest as digest;
use guard_io::{actions, console};
use guard_workflow::schedule::shells::{OWN_SHELL, STOOD_IN_FOR};

use crate::job::stand_in;
use crate::run::clients::stand_ins;
use crate::run::output::pump::{PASS_ON_COMMAND, pass_on};
use crate::run::{front, locate};
use crate::{doctor, explain, init, job, rehearsal, run, status, watch};

/// The exit code for a command line that cannot be read.
const USAGE: u8 = 2;

/// Runs the `quota-guard` command line, or stands in for the program whose name it was started under.
pub fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let variables = std::env::vars_os()
        .map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let env: Env = variables.flatten().collect();
    let code = by_name(&words, &env).unwrap_or_else(|error| {
        actions::log(&format!("{error:#}"));
        ExitCode::FAILURE
    });
    let _ = console::flushed().blocking_recv();
    code
}

fn by_name(words: &[OsString], env: &Env) -> Result<ExitCode> {
    let (program, arguments) = words
        .split_first()
        .context("it was started without a name")?;
    // Outside a step, `python` is the job's stand-in for a shell.
    let is_in_step = env.get(stand_ins::FOLDER_VARIABLE).is_some();
    if let Some(name) = stand_ins::name_of(program)
        && (is_in_step || !STOOD_IN_FOR.contains(&name))
    {
        return stand_ins::become_real(name, arguments, env).map(ExitCode::from);
    }
    let name = Path::new(program)
        .file_stem()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    let first = arguments
        .first()
        .and_then(|word| word.to_str())
        .unwrap_or_default();
    let is_shell = STOOD_IN_FOR.contains(&name);
    if !is_shell && first == front::WORKER {
        front::attach().context("a worker needs its front")?;
        return work(&words[1..], env);
    }
    if is_shell
        || name == OWN_SHELL
            && stand_in::is_given_step(name, arguments, env)
            && cli().find_subcommand(first).is_none()
    {
        let guarded = start(async { Ok(stand_in::guard(name, arguments, env).await) })
            .ok()
            .flatten();
        return guarded
            .map_or_else(|| stand_in::become_real(name, arguments, env), Ok)
            .map(ExitCode::from);
    }
    if first == "run" || arguments == ["job", "end"] {
        let waiting = async {
            Ok(front::wait_for_worker(&std::env::current_exe()?, arguments, env, &[]).await?)
        };
        // Without a worker, this process does the work itself.
        if let Ok(code) = start(waiting) {
            if first == "job" {
                job::give_back_network(env);
            }
            return Ok(code.into());
        }
    }
    work(words, env)
}

/// The first of `words` is not read.
fn work(words: &[OsString], env: &Env) -> Result<ExitCode> {
    if let [_, script, stand_in, arguments @ ..] = words
        && script == stand_in::SCRIPT
    {
        return start(job::step::script(
            &stand_in.to_string_lossy(),
            arguments,
            env,
        ))
        .map(ExitCode::from);
    }
    match cli().try_get_matches_from(words) {
        Ok(matches) if matches.subcommand_name() == Some(PASS_ON_COMMAND) => {
            Ok(u8::from(pass_on().is_err()).into())
        }
        Ok(matches) => start(dispatch(&matches, env)),
        Err(error) => {
            let is_run = error.use_stderr() && words.get(1).is_some_and(|word| word == "run");
            let Some((args, problem)) = is_run
                .then(|| run::mistyped::salvage(&words[2..], &error))
                .flatten()
            else {
                error.exit()
            };
            start(job::step::execute(&args, Some(&problem), env)).map(|_| ExitCode::from(USAGE))
        }
    }
}

fn cli() -> Command {
    Command::new("quota-guard")
        .bin_name("quota-guard")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            guard_core::run::settings::cli(),
            digest::cli(),
            watch::cli(),
            init::cli(),
            doctor::cli(),
            status::cli(),
            explain::cli(),
            rehearsal::cli(),
            locate::cli(),
            job::cli(),
            Command::new(PASS_ON_COMMAND).hide(true),
        ])
}

fn start<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("could not start")?;
    // Futures grow with each wrapper that holds them, and would overflow the stack. So the large ones are boxed.
    let work = Box::pin(work);
    let result = runtime.block_on(async {
        tokio::select! {
            result = work => result,
            () = front::is_killed() => bail!("it was killed"),
        }
    });
    // A blocked DNS look-up or pipe must not keep a finished step alive.
    runtime.shutdown_background();
    result
}

async fn dispatch(matches: &ArgMatches, env: &Env) -> Result<ExitCode> {
    match matches.subcommand() {
        Some(("run", args)) => job::step::execute(args, None, env)
            .await
            .map(ExitCode::from),
        Some(("job", args)) => job::execute(args, env).await.map(ExitCode::from),
        Some(("rehearse", args)) => rehearsal::execute(args, env).await,
        Some(("locate", args)) => locate::execute(args, env).await,
        Some(("digest", args)) => digest::execute(args, env).await,
        Some(("watch", args)) => watch::execute(args, env).await,
        Some(("init", args)) => init::execute(args, env),
        Some(("doctor", args)) => doctor::execute(args, env).await,
        Some(("status", args)) => status::execute(args, env),
        Some(("explain", args)) => explain::execute(args, env).await,
        _ => bail!("no command was given; see `quota-guard --help`"),
    }
}
