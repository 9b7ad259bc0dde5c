//! Carries out what `decide` says for one request, until a model answers or none is left.

use std::{sync::Arc, sync::OnceLock, sync::atomic::Ordering, time::Duration};

use bytes::Bytes;
use chrono::{DateTime, TimeDelta, Utc};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use tokio::sync::futures::Notified;

use guard_core::quota::decide::{Attempts, LastWord};
use guard_core::quota::failure::Failure;
use guard_core::quota::router::Step;
use guard_core::record::event::GatewayEvent;
use guard_wire::answer::Standard;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::limits;
use guard_wire::routes::Target;
use guard_wire::translate::reply::ReplyPlan;
use guard_wire::translate::signature;

use super::exchange::{Interruption, Outgoing, Refused};
use super::judge::Judged;
use super::reply::{Reply, WholeReply};
use super::request::ClientRequest;
use super::session::{InFlight, Session};
use super::spool::Spooled;
use super::stream::{HeldStream, Received, StreamEnd};
use super::{cap, decode, judge, reply, stream, upkeep};
use crate::answers::seal::Answer;

/// A client that times out after a delay this short would have done so without the gateway.
const NOTICEABLE_DELAY: TimeDelta = TimeDelta::milliseconds(100);
const LAST_ANSWERS: Duration = Duration::from_secs(60);
/// Larger answers are stored at once, so that they do not pile up in memory.
const LARGEST_KEPT_LATER: usize = 64 << 10;
const NONE_FITS: &str =
    "no model in the chain can take this request; the report says why each was skipped";

#[derive(Clone)]
pub struct Relay {
    pub session: Arc<Session>,
    pub request: Arc<ClientRequest>,
}

impl Relay {
    pub async fn run(self) -> Reply {
        let Self { session, request } = &self;
        session.note(GatewayEvent::Arrived(request.fingerprint));
        upkeep::refresh_lists(session, request);
        if let Some(reply) = self.replay() {
            return reply;
        }
        // A healthy request is not read for a translation that it will not need. The first of each kind is, so that
        // the report names an entry that is of no use before the day when it is needed.
        let is_first = session.dispatcher.get().is_unlisted(&request.kind);
        let (targets, sifted, model) = (
            self.targets(is_first),
            OnceLock::new(),
            request.asked.model.as_deref(),
        );
        let mut is_sifted = is_first
            || !targets
                .iter()
                .any(|target| request.is_translated_for(target));
        let (mut awaits_picks, with_picks) = (
            !request.asked.pinned && upkeep::awaits_picks(session),
            OnceLock::new(),
        );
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
                    None => cap::refuse(session, request.fingerprint).await,
                };
            }
            let (news, now) = (session.news.notified(), session.now());
            let stays = || {
                session
                    .dispatcher
                    .get()
                    .router
                    .stays_with_first(&attempts.progress, now)
            };
            if !is_sifted && (request.is_translated_for(&targets[0]) || !stays()) {
                is_sifted = true;
                attempts.move_to(sifted.get_or_init(|| self.targets(true)));
                attempts = attempts.asking_for(model);
            }
            if awaits_picks && !upkeep::awaits_picks(session) {
                (awaits_picks, is_sifted) = (false, true);
                attempts.move_to(with_picks.get_or_init(|| self.targets(true)));
            }
            let (step, event) = session.dispatcher.get().next(&mut attempts, now);
            session.note(event);
            match step {
                Step::Send(permit) => {
                    request
                        .sent_late
                        .store(now - request.arrived > NOTICEABLE_DELAY, Ordering::Relaxed);
                    if let Some(reply) = self
                        .attempt(
                            &mut attempts,
                            InFlight {
                                session: session.clone(),
                                permit,
                            },
                        )
                        .await
                    {
                        return reply;
                    }
                    request.sent_late.store(false, Ordering::Relaxed);
                }
                Step::Wait(until) => {
                    self.hold(news, until.or(waits_end.filter(|end| *end > now)))
                        .await
                }
                Step::GiveUp if awaits_picks => news.await,
                Step::GiveUp => return reply::as_final(self.give_up(&attempts).await),
                // The client's own retries may outlast the trouble, as they would without the guard.
                Step::OutOfTime => return self.give_up(&attempts).await,
            }
        }
    }

    async fn hold(&self, news: Notified<'_>, until: Option<DateTime<Utc>>) {
        self.request.was_held.store(true, Ordering::Relaxed);
        let Some(until) = until else {
            return news.await;
        };
        tokio::select! {
            () = news => {}
            () = self.session.caller.clock.sleep_until(until) => {}
        }
    }

    fn replay(&self) -> Option<Reply> {
        let Self { session, request } = self;
        let key = request.answer_key(session.offered_model.as_deref());
        let Answer {
            model,
            content_type,
            body,
        } = loop {
            let (answer, stored) = session.answers.take(&key)?;
            if stored >= session.searches_since || !request.used_live_search(&answer) {
                break answer;
            }
        };
        session.note(GatewayEvent::Replayed {
            request: request.fingerprint,
            model,
        });
        session.note(GatewayEvent::AnswerBegan {
            prompt: request.asked.prompt,
            at: session.now(),
        });
        request.remember(session, &body);
        let content_type =
            HeaderValue::try_from(content_type).map(|value| (header::CONTENT_TYPE, value));
        Some(reply::whole(
            StatusCode::OK,
            HeaderMap::from_iter(content_type),
            Spooled::of(body),
        ))
    }

    fn targets(&self, reads_body: bool) -> Vec<Target> {
        let Self { session, request } = self;
        let is_routed = !request.asked.pinned || request.asked.server_state.is_some();
        let (route, skipped) = is_routed
            .then(|| request.route(&session.routes, reads_body))
            .unzip();
        let route = route.filter(|_| !request.asked.pinned);
        let listed = route.as_ref().and_then(|route| {
            session
                .dispatcher
                .get()
                .routed(&request.kind, route, session.now())
        });
        session.note(listed);
        // A chain is listed once, but what an entry cannot take differs from request to request.
        session.note(
            skipped
                .filter(|it| !it.is_empty())
                .map(|models| GatewayEvent::Routed {
                    kind: None,
                    reset: None,
                    models,
                }),
        );
        let route = route.filter(|route| !route.targets.is_empty());
        route
            .unwrap_or_else(|| session.routes.pinned_route(&request.kind))
            .targets
    }

    /// `None` means that the request goes on.
    async fn attempt(
        &self,
        attempts: &mut Attempts<'_, Arc<WholeReply>>,
        place: InFlight,
    ) -> Option<Reply> {
        let (Self { session, request }, target) = (self, &attempts.targets[place.permit.index]);
        let known = attempts.rejected_by(&target.candidate.key, &session.dispatcher.get().router);
        let (mut outgoing, adjusted) = request.for_target(target, &known, session.now());
        session.note(GatewayEvent::Sent {
            model: target.label.clone(),
            adjusted,
        });
        let standard =
            request.standard(place.permit.index, target, session.offered_model.as_deref());
        let judged = match self.send_signed(&mut outgoing, standard).await {
            Ok(Received::Stream(stream)) => {
                self.accept(&place, target, stream.headers());
                let first = attempts.targets[0].label.clone();
                return Some(self.clone().pass_on(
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
            Err(refusal) if request.is_ended_by(&refusal.failure) => (refusal.reply, None),
            Err(mut refusal) => {
                refusal.failure.head = refusal.reply.head(standard.streamed);
                let rejected = judge::rejected(&outgoing, &refusal.failure.diagnosis, standard);
                let (allowance, now) = (
                    limits::allowance(target.provider, &refusal.reply.headers),
                    session.now(),
                );
                let (event, handed_on) = session.dispatcher.get().refused(
                    attempts,
                    &place.permit,
                    refusal,
                    rejected,
                    now,
                );
                session
                    .dispatcher
                    .get()
                    .router
                    .learn(&place.permit, allowance, now);
                session.note(event);
                return handed_on.map(|refusal| {
                    session.fail(
                        request.fingerprint,
                        self.in_own_dialect(attempts.targets, refusal),
                    )
                });
            }
        };
        self.accept(&place, target, &whole.headers);
        if whole.status.is_redirection() || whole.status == StatusCode::ACCEPTED {
            session.note(GatewayEvent::Referred {
                request: request.fingerprint,
                model: target.label.clone(),
            });
        } else if let Some(answer) =
            self.answered(target, &attempts.targets[0].label, &whole.headers, decoded)
        {
            self.keep_after_reply(answer, place);
        }
        Some(whole.to_reply())
    }

    /// Gemini refuses tool calls that another model made, which come back to it when its quota does.
    async fn send_signed(
        &self,
        outgoing: &mut Outgoing,
        standard: Standard,
    ) -> Result<Received, Interruption> {
        let received = self.send(outgoing, standard).await?;
        let Received::Whole(Judged {
            result: Err(refusal),
            ..
        }) = &received
        else {
            return Ok(received);
        };
        let may_sign =
            signature::is_demanded_by(&refusal.failure.diagnosis.message) && outgoing.sign();
        if may_sign {
            self.send(outgoing, standard).await
        } else {
            Ok(received)
        }
    }

    async fn send(
        &self,
        outgoing: &Outgoing,
        standard: Standard,
    ) -> Result<Received, Interruption> {
        let Session {
            caller, answers, ..
        } = &*self.session;
        let response = outgoing.send(caller).await?;
        if standard.streamed && response.status().is_success() {
            let keeps_copy = answers.file.get().is_keeping();
            // Boxed, since its size would be copied with every relay.
            return Box::pin(stream::open(
                caller,
                standard,
                response,
                keeps_copy,
                outgoing.way_back.as_ref(),
            ))
            .await;
        }
        Ok(Received::Whole(judge::whole(
            caller,
            standard,
            caller.read_whole(response).await?,
        )))
    }

    /// The client gets the best answer that there was, or else a provider's own error.
    async fn give_up(&self, attempts: &Attempts<'_, Arc<WholeReply>>) -> Reply {
        if let Some((target, whole)) = attempts.usable() {
            let decoded = decode::whole(&whole.headers, &whole.body.load()).ok();
            self.keep(target, &attempts.targets[0].label, &whole.headers, decoded);
            return whole.to_reply();
        }
        let session = &self.session;
        let recall = |failure: &Failure| WholeReply::recalled(failure).into();
        let last_word = session
            .dispatcher
            .get()
            .give_up(attempts, recall, session.now());
        let refusal = match last_word {
            Some(LastWord {
                for_client,
                for_people,
            }) => Refused {
                failure: for_people,
                ..self.in_own_dialect(attempts.targets, for_client)
            },
            None => session
                .caller
                .refuse(StatusCode::BAD_REQUEST, Class::Other, NONE_FITS),
        };
        let reply = session.fail(self.request.fingerprint, refusal);
        // A refusal outruns the answers that spent the quota, and a script that it ends would lose them.
        let time_left = attempts
            .progress
            .waits_end
            .map(|end| (end - session.now()).to_std().unwrap_or_default());
        let longest = time_left.map_or(LAST_ANSWERS, |left| left.min(LAST_ANSWERS));
        session
            .until(longest, |router| !router.owes_answers(&attempts.progress))
            .await;
        reply
    }

    /// Another provider's error is written anew, so that the client can read it.
    fn in_own_dialect(&self, targets: &[Target], mut refusal: Refused) -> Refused {
        let (asked, Diagnosis { model, message, .. }) =
            (&self.request.asked, &refusal.failure.diagnosis);
        let source = targets
            .iter()
            .find(|target| model.as_ref() == Some(&target.label));
        if !refusal.reply.status.is_success()
            && source.is_some_and(|it| self.request.is_translated_for(it))
        {
            refusal.reply =
                WholeReply::error(asked.format, refusal.reply.status.as_u16(), message).into();
        }
        refusal
    }

    fn accept(
        &self,
        InFlight { session, permit }: &InFlight,
        target: &Target,
        headers: &HeaderMap,
    ) {
        let (allowance, at) = (limits::allowance(target.provider, headers), session.now());
        session.note(GatewayEvent::AnswerBegan {
            prompt: self.request.asked.prompt,
            at,
        });
        let router = &mut session.dispatcher.get().router;
        router.answered(permit, at);
        router.learn(permit, allowance, at);
        session.news.notify_waiters();
    }

    fn keep(&self, target: &Target, first: &str, headers: &HeaderMap, decoded: Option<Bytes>) {
        self.answered(target, first, headers, decoded)
            .inspect(|answer| self.store(answer));
    }

    /// Spares the client the wait for sealing and writing.
    fn keep_after_reply(&self, answer: Answer, place: InFlight) {
        if answer.body.len() > LARGEST_KEPT_LATER {
            return self.store(&answer);
        }
        let relay = self.clone();
        self.session.unsettled.spawn(async move {
            tokio::task::yield_now().await;
            relay.store(&answer);
            drop(place);
        });
    }

    fn store(&self, answer: &Answer) {
        let Self { session, request } = self;
        session.answers.put(
            &request.answer_key(session.offered_model.as_deref()),
            answer,
            session.now(),
        );
    }

    /// Records the answer, and gives what there is to keep of it. `first` leads the request's chain.
    fn answered(
        &self,
        target: &Target,
        first: &str,
        headers: &HeaderMap,
        decoded: Option<Bytes>,
    ) -> Option<Answer> {
        let (Self { session, request }, model) = (self, target.label.clone());
        let first = first.to_owned();
        session.note(GatewayEvent::Answered {
            request: request.fingerprint,
            model: model.clone(),
            first,
        });
        let body = decoded?;
        request.remember(session, &body);
        let content_type = headers
            .get(header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        Some(Answer {
            model,
            content_type: content_type.to_owned(),
            body,
        })
    }

    /// From here on the stream cannot be replaced: a fault in it reaches the client, and is reported.
    fn pass_on(
        self,
        place: InFlight,
        target: Target,
        stream: HeldStream,
        first: String,
        way_back: Option<ReplyPlan>,
    ) -> Reply {
        let ((reply, client), headers, mut place) =
            (stream.reply(), stream.headers_for_client(), Some(place));
        self.session.unsettled.clone().spawn(async move {
            let StreamEnd {
                result,
                tokens,
                is_cut,
            } = stream
                .pump(&self.session.caller, &client, || place = None)
                .await;
            self.session.note(GatewayEvent::Used {
                model: target.label.clone(),
                tokens,
                is_cut,
            });
            match result {
                Ok(decoded) => {
                    let as_sent = |body: Spooled| match way_back {
                        Some(plan) => plan.translate(&body.load()).ok().map(Bytes::from),
                        None => Some(body.load()),
                    };
                    self.keep(&target, &first, &headers, decoded.and_then(as_sent));
                }
                Err(failure) if self.request.is_ended_by(&failure) => {
                    self.keep(&target, &first, &headers, None)
                }
                Err(mut failure) => {
                    failure.name_source(&target);
                    let (request, at) = (self.request.fingerprint, self.session.now());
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
            drop(place);
        });
        reply
    }
}
