//! `run`: `begin`, `serve` and `conclude`, in one process or in one each.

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
pub mod journal;
mod leftovers;
pub mod locate;
pub mod mistyped;
mod named_files;
pub mod notices;
pub mod output;
pub mod process;
mod rerun;
pub mod serve;
mod slot;
pub mod state_folder;
pub mod variables;
mod written_secrets;

use std::{panic::AssertUnwindSafe, path::Path};

use anyhow::Result;
use clap::ArgMatches;
use futures_util::FutureExt;

use guard_base::env::Env;
use guard_core::record::event::Event;
use guard_core::record::outcome::Ending;

use self::context::RunContext;

/// Gives the exit code. `mistyped` says what was wrong with the flags that were left out of `args`.
pub async fn execute(args: &ArgMatches, mistyped: Option<&str>, env: &Env) -> Result<u8> {
    or_crash(args, env, Box::pin(steps(args, mistyped, env))).await
}

/// Tells people if `steps` gives out.
pub async fn or_crash(
    args: &ArgMatches,
    env: &Env,
    steps: impl Future<Output = Result<u8>>,
) -> Result<u8> {
    let reason = match AssertUnwindSafe(steps).catch_unwind().await {
        Ok(Ok(code)) => return Ok(code),
        Ok(Err(error)) => format!("{error:#}"),
        // The message may quote a secret that only the lost run knew of.
        Err(_) => "it panicked while setting up or reporting, as the run's log shows".to_owned(),
    };
    Ok(conclude::crashed(&RunContext::new(args, env, None)?, &reason).await)
}

/// A bug of ours must be heard of like any other failure.
pub async fn note_panic<T>(run: &RunContext, work: impl Future<Output = T>) -> Option<T> {
    let result = AssertUnwindSafe(work).catch_unwind().await;
    if let Err(panic) = &result {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        run.journal.append(Event::Stopped(Ending::Panicked(
            run.secrets.clean(message.unwrap_or("no message")),
        )));
    }
    result.ok()
}

async fn steps(args: &ArgMatches, mistyped: Option<&str>, env: &Env) -> Result<u8> {
    let (journal, step) = (
        args.get_one::<String>("journal").map(Path::new),
        args.get_one::<String>("step"),
    );
    let takes = |name: &str| step.is_none_or(|step| step == name);
    let mut run = RunContext::new(args, env, journal)?;
    let warnings = run.load();
    run.settings.problems =
        mistyped.map_or(run.settings.problems, |problem| vec![problem.to_owned()]);
    let work = async {
        if takes("begin") {
            warnings
                .iter()
                .for_each(|warning| run.journal.warn(warning));
            Box::pin(begin::begin(&run)).await;
        }
        let serving = async {
            if takes("serve") {
                Box::pin(serve::serve(&run)).await
            } else {
                None
            }
        };
        let pinging = async {
            if takes("begin") {
                run.ping_start().await;
            }
        };
        tokio::join!(serving, pinging).0
    };
    let serving = note_panic(&run, work).await.flatten();
    serving.as_ref().inspect(|serving| serving.stand_down());
    if !takes("conclude") {
        // The last save reports any trouble.
        let _ = run.save();
        return Ok(0);
    }
    journal
        .filter(|_| step.is_some())
        .into_iter()
        .flat_map(journal::read)
        .for_each(|event| run.journal.log(&event));
    let code = conclude::conclude(&run, journal.is_some() && step.is_none()).await;
    if let Some(serving) = serving
        && serving.has_leftovers()
        && front::release(code).await
    {
        serving.outlast_leftovers().await;
    }
    Ok(code)
}
