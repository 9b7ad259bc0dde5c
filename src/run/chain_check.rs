//! Looks for fallback models that their providers do not list, so that a wrong name is found before the day on which
//! the fallback is needed.
//!
//! The chain is the list of models that a request may go to, in order. The gateway, the local server through which the
//! command's model requests pass, fetches each provider's list of models.

use std::convert::Infallible;

use guard_core::record::event::Event;
use guard_wire::lists::check::UnlistedModel;

use super::context::RunContext;
use crate::gateway::Gateway;

/// Never ends: run it beside the command, and drop it when the command is done. It copies the providers' lists into the
/// job's state, and notes in the run's journal which fallback models are missing from those lists.
pub async fn check_chain(run: &RunContext, gateway: &Gateway) -> Infallible {
    loop {
        let clean = |UnlistedModel { model, nearest }| UnlistedModel {
            model: run.secrets.clean(&model),
            nearest: nearest.map(|name| run.secrets.clean(&name)),
        };
        let unlisted = gateway
            .next_unlisted()
            .await
            .into_iter()
            .map(clean)
            .collect();
        run.state.borrow_mut().model_lists = run.routes.lists.stored();
        if run.journal.read(|summary| summary.unlisted != unlisted) {
            run.journal.append(Event::Unlisted(unlisted));
        }
    }
}
