//! Keeps the providers' lists of models up to date. It fetches them in the background, and wakes the waiting requests
//! when a fetch ends. With `auto` among the fallback models, the guard picks models from those lists, so a new list can
//! change the chain: the models that a request may go to, in order.

use std::sync::Arc;

use guard_core::record::event::GatewayEvent;
use guard_wire::lists::source::ListSource;
use guard_wire::routes::RequestKind;

use super::request::ClientRequest;
use super::session::Session;

/// Starts to fetch the lists that this request's fallbacks depend on, if they are due. It does not wait for them.
pub fn refresh_lists(session: &Arc<Session>, request: &ClientRequest) {
    // A pinned request can go only to the model that it names, so it has no fallbacks.
    if request.asked.pinned {
        return;
    }
    let Session { routes, lists, .. } = &**session;
    let sources = lists.notice(routes, &request.kind, || request.home());
    for source in sources {
        if routes.lists.is_due(&source, session.now()) {
            refresh(session.clone(), source);
        }
    }
}

/// Whether a list is on its way that may change which models `auto` picks.
pub fn awaits_picks(session: &Session) -> bool {
    session.lists.is_fetching() && session.routes.chain().has_auto()
}

/// Fetches one list in the background, and then records the chains that it may have changed.
fn refresh(session: Arc<Session>, source: ListSource) {
    let fetching = session.lists.fetch(&session.caller.client, &source);
    tokio::spawn(async move {
        let listing = fetching.await;
        session.routes.lists.enter(&source, listing, session.now());
        let kinds = session.lists.arrived();
        if session.routes.chain().has_auto() {
            for kind in &kinds {
                note_chain(&session, kind);
            }
        }
        session.changed.notify_waiters();
    });
}

/// Records the models that requests of this kind may now go to.
fn note_chain(session: &Session, kind: &RequestKind) {
    let route = session.routes.route(kind);
    let models = session
        .dispatcher
        .get()
        .router
        .listing(&route, session.now());
    session.note(GatewayEvent::Routed {
        kind: None,
        reset: None,
        models,
    });
}
