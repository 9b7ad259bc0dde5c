//! Keeps the providers' lists of models up to date. It fetches them in the background, and wakes the waiting requests
//! when a fetch ends. With `auto` among the fallback models, the guard picks models from those lists, so a new list can
//! change the chain: the models that a request may go to, in order.

use std::sync::Arc;

use guard_core::record::event::GatewayEvent;
use guard_wire::lists::signs::Sign;
use guard_wire::lists::source::ListSource;
use guard_wire::routes::{RequestKind, Target};

use super::request::ClientRequest;
use super::session::Session;

/// Follows what can change one request's chain while the request is under way.
pub struct ChainWatch<'a> {
    session: &'a Session,
    request: &'a ClientRequest,
    /// The revision of the lists from which the request's chain was made.
    revision: u64,
    has_had_turn: bool,
}

impl<'a> ChainWatch<'a> {
    /// Call this before the request's chain is made.
    pub fn new(session: &'a Session, request: &'a ClientRequest) -> Self {
        if session.routes.chain().has_auto() {
            session.routes.lists.forget_earlier_free_tiers();
        }
        Self {
            session,
            request,
            revision: session.routes.lists.revision(),
            has_had_turn: false,
        }
    }

    /// Whether the request's chain, which is now `targets`, has to be made again. Call this before each of its turns.
    pub async fn is_outdated(&mut self, targets: &[Target]) -> bool {
        let Session { routes, .. } = self.session;
        if self.request.asked.pinned {
            return false;
        }
        let had_turn = std::mem::replace(&mut self.has_had_turn, true);
        if had_turn {
            self.await_spelling().await;
        }
        if routes.chain().has_auto() {
            self.learn_signs(targets);
        }
        let before = std::mem::replace(&mut self.revision, routes.lists.revision());
        before != self.revision
    }

    /// Whether a list is on its way from which `auto` may add models to the chain.
    pub fn awaits_picks(&self) -> bool {
        let Session { routes, lists, .. } = self.session;
        !self.request.asked.pinned && lists.is_fetching() && routes.chain().has_auto()
    }

    /// Has a spent model asked again, if only an earlier run saw its account on a free tier. If the owner has begun to
    /// pay, that model answers. If not, its refusal shows the free tier anew, and `auto` may pick dearer models.
    ///
    /// Call this when the request has no model left. Returns whether it now has one.
    pub fn recheck_free_tier(&self, targets: &[Target]) -> bool {
        let Session { routes, .. } = self.session;
        if self.request.asked.pinned || !routes.chain().has_auto() {
            return false;
        }
        let now = self.session.now();
        let router = &mut self.session.dispatcher.get().router;
        for target in targets {
            let key = &target.candidate.key;
            let rest = router.ledger.resting(key, now);
            let sign = rest.and_then(|rest| Sign::read(key, &rest.error));
            let needs_recheck = sign == Some(Sign::FreeTier) && !routes.lists.is_free_tier(key);
            if needs_recheck && router.probe_early(key, now) {
                return true;
            }
        }
        false
    }

    /// Records why `auto` stands for no model, if that is so. Call this when the request has no model left.
    pub fn explain_picks(&self) {
        let Session { routes, .. } = self.session;
        if self.request.asked.pinned || !routes.chain().has_auto() {
            return;
        }
        let models: Vec<_> = routes
            .route(&self.request.kind)
            .unpicked_listing()
            .collect();
        if !models.is_empty() {
            self.session.note(GatewayEvent::Routed {
                kind: None,
                reset: None,
                models,
            });
        }
    }

    /// Waits for a server's first list, if that decides where a fallback with a slash in its name goes.
    async fn await_spelling(&self) {
        let Session { routes, lists, .. } = self.session;
        loop {
            let changed = self.session.changed.notified();
            if !lists.is_fetching() || !routes.lacks_list_for_spelling(&self.request.kind) {
                return;
            }
            changed.await;
        }
    }

    /// Looks in each model's last error of this run for a sign that changes what `auto` may pick.
    fn learn_signs(&self, targets: &[Target]) {
        let dispatcher = self.session.dispatcher.get();
        for target in targets {
            let key = &target.candidate.key;
            if let Some(error) = dispatcher.last_error(key) {
                self.session.routes.lists.learn(key, error);
            }
        }
    }
}

/// Starts to fetch the lists that this request's fallbacks depend on, if they are due. It does not wait for them.
pub fn refresh_lists(session: &Arc<Session>, request: &ClientRequest) {
    // A pinned request can go only to the model that it names, so it has no fallbacks.
    if !request.asked.pinned && session.lists.notice(&request.kind, || request.home()) {
        refresh_new_lists(session);
    }
}

fn refresh_new_lists(session: &Arc<Session>) {
    for source in session.lists.new_sources(&session.routes) {
        if session.routes.lists.is_due(&source, session.now()) {
            refresh(session.clone(), source);
        }
    }
}

/// Fetches one list in the background, and then records the chains that it may have changed.
fn refresh(session: Arc<Session>, source: ListSource) {
    let fetching = session
        .lists
        .fetch(&session.caller.client, &source, session.now());
    tokio::spawn(async move {
        let fetched = fetching.await;
        session.routes.lists.enter(&source, fetched, session.now());
        session.lists.arrived();
        // The list may have shown that a name with a slash is another provider's, whose list is then wanted too.
        refresh_new_lists(&session);
        if session.routes.chain().has_auto() {
            for seen in session.lists.seen() {
                note_chain(&session, &seen.kind);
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
