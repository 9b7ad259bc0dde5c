//! With `intercept: true`, the gateway for a job's steps that are not scripts, such as JavaScript actions. It is a
//! process of its own, which passes their model requests on until the job is over.

use anyhow::{Context, Result};
use clap::ArgMatches;

use guard_base::env::Env;
use guard_core::record::event::{Event, GatewayEvent};

use super::folder::{JobFolder, Listening};
use super::{folder, stand_in};
use crate::run::context::{JobShare, RunContext};
use crate::run::gateway;
use crate::run::gateway::{OpenGateway, Residence};

pub async fn serve(args: &ArgMatches, env: &Env, folder: &JobFolder) -> Result<u8> {
    let lock = JobFolder::hold(&folder.journal()).context("another gateway is running")?;
    let handover = folder.handover()?;
    let mut run = RunContext::new(args, env, Some(&folder.journal()))?;
    run.job = Some(JobShare {
        slot: None,
        answers: handover.answers,
    });
    run.load_state();
    run.journal.append(Event::Gateway(GatewayEvent::Restarted));

    let plan = run.journal.read(|summary| summary.plan.clone());
    let answers = gateway::open_answers(&run);
    let residence = Residence {
        binding: folder.listening().map(|listening| listening.binding),
        folder: handover.shells.join(".trust"),
    };
    let started = OpenGateway::start(&run, &plan, &answers, Some(residence)).await;
    let gateway = started.inspect_err(|error| run.journal.warn(&format!("{error:#}")))?;
    folder.announce(&Listening {
        binding: gateway.server.binding(),
        variables: gateway.replacements.variables(),
    })?;

    tokio::select! {
        biased;
        never = gateway.keep_up(&run) => match never {},
        _ = run.cancellation.unless(folder::until(|| folder.is_over())) => {}
    }
    gateway.server.settle(|| true).await;
    gateway.server.stand_down();
    gateway::note_answers(&run, &mut answers.file.get());
    gateway.save_learned(&run);
    run.lease.take();
    drop(lock);
    // If it was a step that removed the job's folder, later steps still have this gateway as their proxy.
    run.cancellation
        .unless(folder::until(|| !stand_in::is_in_use(&handover.shells)))
        .await;
    Ok(0)
}
