//! The `run` command, in three parts: `begin` makes the plan, `serve` runs the user's command behind the gateway, and
//! `conclude` reports. The first two append events to the run's journal, and the third reads it.
//!
//! The gateway is the local server through which the command's model requests pass. The journal is the run's list of
//! events.

pub mod begin;
mod chain_check;
pub mod clients;
mod command;
pub mod command_outputs;
pub mod conclude;
pub mod context;
pub mod expected;
pub mod front;
pub mod gateway;
pub mod job_token;
pub mod keeping;
mod leftovers;
pub mod locate;
pub mod mistyped;
mod named_files;
pub mod notices;
pub mod output;
pub mod process;
mod rerun;
pub mod serve;
pub mod slot;
pub mod state_folder;
mod time_limit;
pub mod variables;
mod written_secrets;

use std::{panic::AssertUnwindSafe, path::Path};

use anyhow::Result;
use clap::ArgMatches;
use futures_util::FutureExt;

use guard_base::env::Env;
use guard_base::say;
use guard_core::record::event::Event;
use guard_core::record::outcome::Ending;

use self::begin::Scope;
use self::context::RunContext;

/// Gives the exit code. `mistyped` says what was wrong with the flags that were left out of `args`.
pub async fn execute(args: &ArgMatches, mistyped: Option<&str>, env: &Env) -> Result<u8> {
    or_crash(args, env, Box::pin(guard_command(args, mistyped, env))).await
}

/// Gives the exit code of `steps`. If that fails or panics, people are told of a crash instead.
pub async fn or_crash(
    args: &ArgMatches,
    env: &Env,
    steps: impl Future<Output = Result<u8>>,
) -> Result<u8> {
    let reason = match AssertUnwindSafe(steps).catch_unwind().await {
        Ok(Ok(code)) => return Ok(code),
        Ok(Err(error)) => format!("{error:#}"),
        // The panic's message is left out. It may quote a secret that the new `RunContext` below does not know of.
        Err(_) => say!("panic-outside-command"),
    };
    Ok(conclude::crashed(&RunContext::new(args, env, None)?, &reason).await)
}

/// Runs `work`, and notes a panic in the journal, so that a bug of ours is told like any other failure.
pub async fn note_panic<T>(run: &RunContext, work: impl Future<Output = T>) -> Option<T> {
    let panic = match AssertUnwindSafe(work).catch_unwind().await {
        Ok(value) => return Some(value),
        Err(panic) => panic,
    };
    let message = if let Some(message) = panic.downcast_ref::<String>() {
        message.as_str()
    } else if let Some(message) = panic.downcast_ref::<&str>() {
        message
    } else {
        "no message"
    };
    run.journal
        .append(Event::Stopped(Ending::Panicked(run.secrets.clean(message))));
    None
}

async fn guard_command(args: &ArgMatches, mistyped: Option<&str>, env: &Env) -> Result<u8> {
    // `rehearse` asks for the journal as a file, and shows the result itself.
    let journal_file = args.get_one::<String>("journal").map(Path::new);
    let mut run = RunContext::new(args, env, journal_file)?;
    run.wait_for_turn().await;
    run.load(mistyped);
    let work = async {
        Box::pin(begin::begin(&run, Scope::Command)).await;
        let (serving, ()) = tokio::join!(Box::pin(serve::serve(&run)), run.ping_start());
        serving
    };
    let serving = note_panic(&run, work).await.flatten();
    // From here on the gateway only passes requests on, and no longer guards them.
    if let Some(serving) = &serving {
        serving.stand_down();
    }
    let (code, record) = conclude::conclude(&run, journal_file.is_some()).await;
    keeping::leave_for_action(&run, &record);
    // The step ends here for the runner, while the gateway stays for processes that the command has left running.
    if let Some(serving) = serving
        && serving.has_leftovers()
        && front::release(code).await
    {
        serving.outlast_leftovers().await;
    }
    Ok(code)
}
