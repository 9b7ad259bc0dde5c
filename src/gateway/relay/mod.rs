//! Sees one model request through, until a model answers or none is left.
//!
//! The request's chain is the models that it may go to, in order, and each of those is a `Target`. The dispatcher, which
//! all requests share, says at each turn whether to send, wait or give up. This file is the loop that obeys it.

mod attempt;
mod give_up;
mod keep;

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use chrono::{DateTime, TimeDelta, Utc};
use tokio::sync::futures::Notified;

use guard_core::quota::decide::Attempts;
use guard_core::quota::router::Step;
use guard_core::record::event::GatewayEvent;
use guard_wire::routes::Target;

use super::reply::{Reply, WholeReply};
use super::request::ClientRequest;
use super::session::{InFlight, Session};
use super::{cap, reply, upkeep};

/// A client that times out after a delay this short would have done so without the gateway.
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

        // Checking which models the body can be translated for means parsing it, so a healthy request puts that off.
        // The first request of each kind is checked at once, so that the report names a useless fallback before the
        // day when it is needed.
        let is_first_of_kind = session.dispatcher.get().is_unlisted(&request.kind);
        let targets = self.targets(is_first_of_kind);
        let mut is_checked = is_first_of_kind || !self.is_translated_for_any(&targets);
        // The models that the fallback `auto` picks may change when a provider's list of models arrives.
        let mut awaits_picks = !request.asked.pinned && upkeep::awaits_picks(session);
        // `attempts` borrows its chain, so the two chains that may replace the first are kept outside the loop.
        let checked_targets = OnceLock::new();
        let targets_with_picks = OnceLock::new();

        let model = request.asked.model.as_deref();
        let mut attempts = Attempts::new(request.fingerprint, &targets).asking_for(model);
        session.dispatcher.get().router.limit_waits(
            &mut attempts.progress,
            request.declared_timeout(),
            request.arrived,
        );
        let waits_end = attempts.progress.waits_end;
        loop {
            if session.dispatcher.get().router.is_capped() {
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
                attempts.move_to(checked_targets.get_or_init(|| self.targets(true)));
                attempts = attempts.asking_for(model);
            }
            if awaits_picks && !upkeep::awaits_picks(session) {
                awaits_picks = false;
                is_checked = true;
                attempts.move_to(targets_with_picks.get_or_init(|| self.targets(true)));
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
                Step::GiveUp if awaits_picks => changed.await,
                Step::GiveUp => return reply::as_final(self.give_up(&attempts).await),
                // This error is not marked as final, because the client's own retries may outlast the trouble, as they
                // would without the guard.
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
    /// are left out. A pinned request is one for which no other model could stand in, so its chain is its own model.
    fn targets(&self, reads_body: bool) -> Vec<Target> {
        let Self { session, request } = self;
        let own_model_alone = || session.routes.pinned_route(&request.kind).targets;
        let is_pinned = request.asked.pinned;
        // One that is pinned by state on its provider's server goes on, so that the report says why it has no fallback.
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
