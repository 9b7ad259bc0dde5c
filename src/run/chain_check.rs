//! Looks for fallback models that cannot work, so that a wrong name or a missing key is found before the day on which
//! the fallback is needed.
//!
//! The chain is the list of models that a request may go to, in order. The gateway, the local server through which the
//! command's model requests pass, fetches each provider's list of models.

use std::convert::Infallible;

use guard_core::record::event::Event;
use guard_gateway::Gateway;

use super::context::RunContext;

/// Never ends: run it beside the command, and drop it when the command is done. It copies the providers' lists into the
/// job's state, and notes in the run's journal which fallback models cannot work.
pub async fn check_chain(run: &RunContext, gateway: &Gateway) -> Infallible {
    loop {
        let found = gateway.next_unusable().await;
        let unusable = found
            .into_iter()
            .map(|model| model.cleaned(|text| run.secrets.clean(text)))
            .collect();
        run.state.borrow_mut().model_lists = run.routes.lists.stored();
        if run.journal.read(|summary| summary.unusable != unusable) {
            run.journal.append(Event::Unusable(unusable));
        }
    }
}
