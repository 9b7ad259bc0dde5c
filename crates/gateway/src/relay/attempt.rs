//! One attempt of a relay, which is the loop that sees a model request through retries and fallbacks.
//!
//! An attempt sends the request to one model of its chain, the models that it may go to in order. It then tells the
//! dispatcher, which decides where requests go, what came of it: an answer, the start of a stream, or a refusal (an
//! error or a bad answer).

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header};

use guard_core::quota::failure::Failure;
use guard_core::record::event::GatewayEvent;
use guard_wire::answer::Standard;
use guard_wire::limits;
use guard_wire::routes::Target;
use guard_wire::translate::reply::ReplyPlan;
use guard_wire::translate::signature;

use super::{Relay, RequestAttempts};
use crate::exchange::{Interruption, Refused};
use crate::outgoing::Outgoing;
use crate::reply::Reply;
use crate::session::InFlight;
use crate::spool::Spooled;
use crate::stream::{HeldStream, Received};
use crate::{judge, stream};

/// How long a client that declares no timeout is left with nothing after its provider has begun to reply. It is just
/// over the time for which a stream with content is held, so that such a stream reaches the client as it came.
const LONGEST_SILENCE: Duration = stream::LONGEST_HOLD.saturating_add(Duration::from_secs(1));

impl Relay {
    /// Sends the request to one model. `place` names that model, and counts the request as in flight until it is
    /// dropped. Gives the client's reply, or `None` if the relay is to ask the dispatcher what to try next.
    pub(super) async fn attempt(
        &self,
        attempts: &mut RequestAttempts<'_>,
        place: InFlight,
    ) -> Option<Reply> {
        let Self { session, request } = self;
        let target = &attempts.targets[place.permit.index];
        let is_substitute =
            request.is_substitute(place.permit.index, target, session.offered_model.as_deref());
        let mut rejected_settings =
            attempts.rejected_by(&target.candidate.key, &session.dispatcher.get().router);
        rejected_settings.retain(|rejected| is_substitute || rejected.suits_own_model());
        let mut outgoing = request.for_target(target, &rejected_settings, session.now());
        session.note(GatewayEvent::Sent {
            model: target.label.clone(),
            adjusted: outgoing.adjusted.clone(),
        });
        let standard = &request.standard(&outgoing, is_substitute);
        let judged = match self.send_signed(&mut outgoing, standard).await {
            Ok(Received::Stream(stream)) => {
                self.accept(attempts, &place, &outgoing, stream.headers());
                let first = attempts.targets[0].label.clone();
                let relay = self.clone();
                return Some(relay.pass_on(
                    place,
                    target.clone(),
                    *stream,
                    first,
                    outgoing.way_back,
                ));
            }
            Ok(Received::Whole(judged)) => match &outgoing.way_back {
                Some(plan) => judged.translated(&session.caller, plan),
                None => judged,
            },
            Err(interruption) => session.caller.interrupted(&interruption).into(),
        };
        session.note(GatewayEvent::Used {
            model: target.label.clone(),
            tokens: judged.tokens,
            is_cut: judged.is_cut,
        });
        let (whole, decoded) = match judged.result {
            Ok((whole, decoded)) => (Arc::new(whole), decoded),
            // An empty answer after a tool's result is how a model ends a tool loop, so the client gets it as it is.
            Err(refusal) if request.is_ended_by(&refusal.failure) => (refusal.reply, None),
            Err(refusal) => {
                return self.handle_refusal(attempts, &place, &outgoing, standard, refusal);
            }
        };
        self.accept(attempts, &place, &outgoing, &whole.headers);
        let answer_is_elsewhere =
            whole.status.is_redirection() || whole.status == StatusCode::ACCEPTED;
        if answer_is_elsewhere {
            session.note(GatewayEvent::Referred {
                request: request.fingerprint,
                model: target.label.clone(),
            });
        } else if let Some(answer) =
            self.answered(target, &attempts.targets[0].label, &whole.headers, decoded)
        {
            self.store_after_reply(answer, place);
        }
        Some(whole.to_reply())
    }

    /// Sends the request, and sends it once more with placeholders for "thought signatures" if the refusal asks for
    /// those. Gemini signs its tool calls, and rejects a conversation that holds the unsigned calls of a fallback
    /// model.
    async fn send_signed(
        &self,
        outgoing: &mut Outgoing,
        standard: &Standard,
    ) -> Result<Received, Interruption> {
        let received = self.send(outgoing, standard).await?;
        if demands_signature(&received) && outgoing.sign() {
            return self.send(outgoing, standard).await;
        }
        Ok(received)
    }

    async fn send(
        &self,
        outgoing: &Outgoing,
        standard: &Standard,
    ) -> Result<Received, Interruption> {
        let response = outgoing.send(&self.session.caller).await?;
        // A substitute's whole reply is waited for in silence, so that the first model's error can still be given.
        let may_keep_alive = standard.streamed || !standard.is_substitute;
        if response.status() != StatusCode::OK || !may_keep_alive {
            return self.read(response, outgoing, standard).await;
        }
        let content_type = match &outgoing.way_back {
            Some(plan) => Some(HeaderValue::from_static(plan.content_type())),
            None => response.headers().get(header::CONTENT_TYPE).cloned(),
        };
        tokio::select! {
            biased;
            received = self.read(response, outgoing, standard) => received,
            never = self.keep_client_alive(content_type) => match never {},
        }
    }

    /// Has the client sent the head of a reply, once it has waited so long that it might time out. This never ends.
    async fn keep_client_alive(&self, content_type: Option<HeaderValue>) -> Infallible {
        let declared = self.request.declared_timeout();
        tokio::time::sleep(declared.map_or(LONGEST_SILENCE, |timeout| timeout / 2)).await;
        let mut head = HeaderMap::new();
        head.extend(content_type.map(|value| (header::CONTENT_TYPE, value)));
        // An earlier attempt may have set it already.
        let _ = self.request.early_head.set(head);
        std::future::pending().await
    }

    async fn read(
        &self,
        response: reqwest::Response,
        outgoing: &Outgoing,
        standard: &Standard,
    ) -> Result<Received, Interruption> {
        let caller = &self.session.caller;
        if standard.streamed && response.status().is_success() {
            let keeps_copy = self.session.answers.file.get().is_keeping();
            let way_back = outgoing.way_back.as_ref();
            // This future is large. Unboxed, it would be part of every relay's future, and be copied with it.
            return Box::pin(stream::open(
                caller, standard, response, keeps_copy, way_back,
            ))
            .await;
        }
        let (reply, decoded) = caller.read_whole(response).await?;
        Ok(Received::Whole(judge::whole(
            caller, standard, reply, decoded,
        )))
    }

    /// Tells the dispatcher of a refusal. Gives a reply if the dispatcher decides that the client is to get this one.
    fn handle_refusal(
        &self,
        attempts: &mut RequestAttempts,
        place: &InFlight,
        sent: &Outgoing,
        standard: &Standard,
        mut refusal: Refused,
    ) -> Option<Reply> {
        let Self { session, request } = self;
        let permit = &place.permit;
        let provider = attempts.targets[permit.index].provider;
        refusal.failure.head = refusal.reply.head(standard.streamed);
        let proposals = judge::proposals(sent, &refusal.failure, standard.is_substitute);
        // The allowance is what the reply's rate-limit headers say of the quota.
        let allowance = limits::allowance(provider, &refusal.reply.headers);
        let now = session.now();
        let (event, for_client) = session
            .dispatcher
            .get()
            .refused(attempts, permit, refusal, proposals, now);
        session
            .dispatcher
            .get()
            .router
            .learn(permit, allowance, now);
        session.note(event);
        let refusal = self.in_clients_dialect(attempts.targets, for_client?);
        Some(session.fail(request.fingerprint, refusal))
    }

    /// Records that the model has begun to answer, and wakes the requests that were waiting to learn whether it would.
    fn accept(
        &self,
        attempts: &RequestAttempts,
        place: &InFlight,
        sent: &Outgoing,
        headers: &HeaderMap,
    ) {
        let session = &self.session;
        let permit = &place.permit;
        let allowance = limits::allowance(attempts.targets[permit.index].provider, headers);
        let at = session.now();
        session.note(GatewayEvent::AnswerBegan {
            prompt: self.request.asked.prompt,
            at,
        });
        let mut dispatcher = session.dispatcher.get();
        let events = dispatcher.answered(attempts, permit, &sent.adjusted, at);
        dispatcher.router.learn(permit, allowance, at);
        drop(dispatcher);
        for event in events {
            session.note(event);
        }
        session.changed.notify_waiters();
    }

    /// Gives the client a reply that a new task feeds from `stream`. From here on no other model can take over: a fault
    /// in the stream reaches the client, and is reported. `first` names the first model of the request's chain.
    fn pass_on(
        self,
        place: InFlight,
        target: Target,
        stream: HeldStream,
        first: String,
        way_back: Option<ReplyPlan>,
    ) -> Reply {
        let (reply, client) = stream.reply();
        let headers = stream.headers_for_client();
        let mut place = Some(place);
        self.session.unsettled.clone().spawn(async move {
            // If the client stops reading for a while, the request no longer counts as in flight.
            let give_up_place = || place = None;
            let end = stream
                .pump(&self.session.caller, &client, give_up_place)
                .await;
            self.session.note(GatewayEvent::Used {
                model: target.label.clone(),
                tokens: end.tokens,
                is_cut: end.is_cut,
            });
            match end.result {
                Ok(copy) => {
                    let body = copy.and_then(|copy| as_client_got_it(&copy, way_back));
                    self.keep(&target, &first, &headers, body);
                }
                Err(failure) if self.request.is_ended_by(&failure) => {
                    self.keep(&target, &first, &headers, None)
                }
                Err(failure) => self.note_failed_stream(&target, failure),
            }
            drop(place);
        });
        reply
    }

    fn note_failed_stream(&self, target: &Target, mut failure: Box<Failure>) {
        failure.name_source(target);
        let request = self.request.fingerprint;
        let at = self.session.now();
        self.session.note(GatewayEvent::Refused {
            request,
            failure: failure.clone(),
            reaction: None,
            at,
        });
        self.session.note(GatewayEvent::Failed {
            request,
            failure,
            at,
        });
    }
}

fn demands_signature(received: &Received) -> bool {
    let Received::Whole(judged) = received else {
        return false;
    };
    match &judged.result {
        Ok(_) => false,
        Err(refusal) => signature::is_demanded_by(&refusal.failure.diagnosis.message),
    }
}

/// The copy of a provider's stream, translated into the client's API format if the stream itself was.
fn as_client_got_it(copy: &Spooled, way_back: Option<ReplyPlan>) -> Option<Bytes> {
    match way_back {
        Some(plan) => plan.translate(&copy.load()).ok().map(Bytes::from),
        None => Some(copy.load()),
    }
}
