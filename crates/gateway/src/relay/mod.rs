//! Sees one model request through, until a model answers or none is left.
//!
//! The request's chain is the models that it may go to, in order, and each of those is a `Target`. The dispatcher,
//! which all requests share, says at each turn whether to send, wait or give up. This file is the loop that obeys it.

mod attempt;
mod give_up;
mod keep;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use chrono::{DateTime, TimeDelta, Utc};
use tokio::sync::futures::Notified;
use typed_arena::Arena;

use guard_core::quota::attempts::Attempts;
use guard_core::quota::router::Step;
use guard_core::record::event::GatewayEvent;
use guard_wire::routes::Target;

use super::reply::{Reply, WholeReply};
use super::request::ClientRequest;
use super::session::{InFlight, Session};
use super::upkeep::ChainWatch;
use super::{cap, reply, upkeep};

/// A request that is sent later than this after its arrival counts as held up by the gateway. If its client then times
/// out, the call is kept running for the client's retry. A shorter delay is not what made a client time out.
const NOTICEABLE_DELAY: TimeDelta = TimeDelta::milliseconds(100);

/// One request's chain, and the refusals (error replies) that its models have given so far.
type RequestAttempts<'a> = Attempts<'a, Arc<WholeReply>>;

/// One request, with the state that all requests share.
#[derive(Clone)]
pub struct Relay {
    pub session: Arc<Session>,
    pub request: Arc<ClientRequest>,
}

impl Relay {
    /// Gives the reply for the client.
    pub async fn run(self) -> Reply {
        let Self { session, request } = &self;
        session.note(GatewayEvent::Arrived(request.fingerprint));
        upkeep::refresh_lists(session, request);
        if let Some(reply) = self.replay() {
            return reply;
        }

        let mut watch = ChainWatch::new(session, request);
        // A model with another API format needs the request translated, which not every body allows. Checking that
        // means parsing the body, so it is put off until a translation is about to be needed (`is_checked`). But the
        // first request of each kind (address, key and model) is checked at once, so that the report names a useless
        // fallback before the day when it is needed.
        let is_first_of_kind = session.dispatcher.get().is_chain_unrecorded(&request.kind);
        let targets = self.targets(is_first_of_kind);
        let mut is_checked = is_first_of_kind || !self.is_translated_for_any(&targets);
        // `attempts` borrows its chain, so the chains that replace the first are kept outside the loop.
        let later_chains = Arena::new();

        let mut attempts = Attempts::new(request.fingerprint, &targets)
            .with_features(request.asked.features.clone());
        session.dispatcher.get().router.limit_waits(
            &mut attempts.progress,
            request.declared_timeout(),
            request.arrived,
        );
        let waits_end = attempts.progress.waits_end;
        loop {
            if watch.is_outdated(attempts.targets).await {
                is_checked = true;
                attempts.move_to(later_chains.alloc(self.targets(true)));
            }
            if session.dispatcher.get().router.is_capped() {
                // The run has reached `max_requests`. A flawed answer that is usable is still better than an error.
                return match attempts.usable() {
                    Some(_) => reply::as_final(self.give_up(&attempts).await),
                    None => cap::reject(session, request.fingerprint).await,
                };
            }
            // Listening starts before the dispatcher is asked, so that no change after its decision is missed.
            let changed = session.changed.notified();
            let now = session.now();
            if !is_checked && self.may_need_translation(&attempts, &targets[0], now) {
                is_checked = true;
                attempts.move_to(later_chains.alloc(self.targets(true)));
            }
            let (step, event) = session.dispatcher.get().next(&mut attempts, now);
            session.note(event);
            match step {
                Step::Send(permit) => {
                    let is_late = now - request.arrived > NOTICEABLE_DELAY;
                    request.sent_late.store(is_late, Ordering::Relaxed);
                    let place = InFlight {
                        session: session.clone(),
                        permit,
                    };
                    if let Some(reply) = self.attempt(&mut attempts, place).await {
                        return reply;
                    }
                    request.sent_late.store(false, Ordering::Relaxed);
                }
                Step::Wait(until) => {
                    let coming_deadline = waits_end.filter(|end| *end > now);
                    self.hold(changed, until.or(coming_deadline)).await
                }
                // A list of models is still being fetched, from which `auto` may add models to the chain.
                Step::GiveUp if watch.awaits_picks() && waits_end.is_none_or(|end| now < end) => {
                    self.hold(changed, waits_end).await
                }
                Step::GiveUp if watch.recheck_free_tier(attempts.targets) => {}
                Step::GiveUp => {
                    watch.explain_picks();
                    let reply = self.give_up(&attempts).await;
                    return match attempts.unknown_first_refusal() {
                        // The guard does not know whether a retry would help, so the client's SDK is left to decide.
                        Some(_) => reply,
                        None => reply::as_final(reply),
                    };
                }
                // A final error tells the client's SDK not to retry. This one is not marked so, because a model may yet
                // answer, and the SDK's retries may succeed as they would without the guard.
                Step::OutOfTime => return self.give_up(&attempts).await,
            }
        }
    }

    fn is_translated_for_any(&self, targets: &[Target]) -> bool {
        targets
            .iter()
            .any(|target| self.request.is_translated_for(target))
    }

    /// Whether the next send could be a translated one: either the `first` model needs that, or the request is about
    /// to leave it for a fallback.
    fn may_need_translation(
        &self,
        attempts: &RequestAttempts,
        first: &Target,
        now: DateTime<Utc>,
    ) -> bool {
        if self.request.is_translated_for(first) {
            return true;
        }
        let router = &mut self.session.dispatcher.get().router;
        !router.stays_with_first(&attempts.progress, now)
    }

    /// Waits until another request changes what the dispatcher knows, or until the given time if there is one.
    async fn hold(&self, changed: Notified<'_>, until: Option<DateTime<Utc>>) {
        self.request.was_held.store(true, Ordering::Relaxed);
        let Some(until) = until else {
            return changed.await;
        };
        tokio::select! {
            () = changed => {}
            () = self.session.caller.clock.sleep_until(until) => {}
        }
    }

    /// Makes the request's chain, and records it. With `reads_body`, the models that the body cannot be translated for
    /// are left out. A pinned request is one that no other model could answer, so its chain is only the model it names.
    fn targets(&self, reads_body: bool) -> Vec<Target> {
        let Self { session, request } = self;
        let own_model_alone = || session.routes.pinned_route(&request.kind).targets;
        let is_pinned = request.asked.pinned;
        // A request may be pinned because it refers to something that its provider holds. That one does not return
        // here, so that the code below records why each fallback is skipped.
        if is_pinned && request.asked.server_state.is_none() {
            return own_model_alone();
        }
        let (route, skipped) = request.route(&session.routes, reads_body);
        if !is_pinned {
            let listed = session
                .dispatcher
                .get()
                .routed(&request.kind, &route, session.now());
            session.note(listed);
        }
        // A chain is recorded once for each kind of request, but which models are skipped differs for each request.
        if !skipped.is_empty() {
            session.note(GatewayEvent::Routed {
                kind: None,
                reset: None,
                models: skipped,
            });
        }
        if is_pinned || route.targets.is_empty() {
            return own_model_alone();
        }
        route.targets
    }
}
