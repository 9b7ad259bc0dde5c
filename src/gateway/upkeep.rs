//! Starts the fetches that `lists` asks for, and lets the waiting requests know what came of them.

use std::sync::Arc;

use guard_core::record::event::GatewayEvent;
use guard_wire::lists::source::ListSource;

use super::request::ClientRequest;
use super::session::Session;

/// Returns at once.
pub fn refresh_lists(session: &Arc<Session>, request: &ClientRequest) {
    if request.asked.pinned {
        return;
    }
    let Session { routes, lists, .. } = &**session;
    let sources = lists.notice(routes, &request.kind, || request.home());
    for source in sources
        .into_iter()
        .filter(|source| routes.lists.is_due(source, session.now()))
    {
        refresh(session.clone(), source);
    }
}

/// `auto` may soon stand for other models than it does now.
pub fn awaits_picks(session: &Session) -> bool {
    session.lists.is_fetching() && session.routes.chain().has_auto()
}

fn refresh(session: Arc<Session>, source: ListSource) {
    let fetching = session.lists.fetch(&session.caller.client, &source);
    tokio::spawn(async move {
        let (
            listing,
            Session {
                routes,
                lists,
                dispatcher,
                news,
                ..
            },
        ) = (fetching.await, &*session);
        routes.lists.enter(&source, listing, session.now());
        for kind in lists.arrived().iter().filter(|_| routes.chain().has_auto()) {
            let models = dispatcher
                .get()
                .router
                .listing(&routes.route(kind), session.now());
            session.note(GatewayEvent::Routed {
                kind: None,
                reset: None,
                models,
            });
        }
        news.notify_waiters();
    });
}
