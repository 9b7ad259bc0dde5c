//! A client's request for a model's answer, and the version of it that is sent to each model.
//!
//! The request's chain is the models that it may go to, in order, and each of those is a `Target`. A dialect is an API
//! format, such as Gemini's or OpenAI's chat completions. A target of the client's dialect gets the request with only
//! the model's name changed, and any other gets a translation.

use std::sync::{Arc, atomic::AtomicBool};
use std::{cell::LazyCell, time::Duration};

use chrono::{DateTime, Utc};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use tokio::sync::SetOnce;
use uuid::Uuid;

use guard_base::lock::Lock;
use guard_base::say;
use guard_core::quota::failure::Failure;
use guard_wire::answer::schema::AnswerSchema;
use guard_wire::answer::{Standard, format};
use guard_wire::live_search;
use guard_wire::request::{
    Dialect, Fingerprint, ModelRequest, credential, declared_timeout, ends_with_tool_result,
};
use guard_wire::routes::{RequestKind, Route, Routes, Target};
use guard_wire::translate::crossing::TranslatedRequest;
use guard_wire::translate::reply::{Framing, ReplyPlan};
use guard_wire::translate::{crossing, history, request as translate};
use guard_wire::tuning::Rejected;
use guard_wire::upstream::Upstream;

use super::outgoing::Outgoing;
use super::reply;
use super::session::Session;
use super::spool::Spooled;
use crate::answers::seal::{Answer, AnswerKey};

/// The only headers of the client's that are sent to another provider.
const PORTABLE_HEADERS: [&str; 4] = ["accept", "accept-encoding", "content-type", "user-agent"];

/// A request as the client sent it, with what has been read from it.
pub struct ClientRequest {
    upstream: Upstream,
    query: String,
    headers: HeaderMap,
    body: Spooled,
    /// The API key that the client sent.
    key: Option<String>,
    /// What the request asks for: the model, the form of the answer, and whether it is streamed.
    pub asked: ModelRequest,
    /// Requests of the same kind have the same chain.
    pub kind: RequestKind,
    /// A hash by which a repeat of this request is recognised.
    pub fingerprint: Fingerprint,
    pub arrived: DateTime<Utc>,
    /// Whether a provider is working on it now, and the gateway delayed it before sending. If its client then times
    /// out, the call is kept running for the client's retry.
    pub sent_late: AtomicBool,
    /// Whether it has ever waited in the gateway, so that a timeout of its client may be the guard's doing.
    pub was_held: AtomicBool,
    /// Set once its client is to get the head of a reply and padding, ahead of any answer. See `keep_alive`.
    pub early_head: SetOnce<HeaderMap>,
}

impl ClientRequest {
    pub fn new(
        session: &Session,
        upstream: Upstream,
        path: &str,
        dialect: Dialect,
        head: Parts,
        mut body: Spooled,
    ) -> Self {
        // These dialects can refer to an earlier reply by its id. No provider knows the id of a reply that the gateway
        // translated, so such a reference is replaced by the conversation itself.
        if matches!(dialect, Dialect::Responses | Dialect::Interactions) {
            let spelt_out = session.conversations.get().spell_out(dialect, &body.load());
            if let Some(spelt_out) = spelt_out {
                body = Spooled::of(spelt_out);
            }
        }
        let query = head.uri.query().unwrap_or_default().to_owned();
        let bytes = body.load();
        let asked = ModelRequest::read(dialect, path, &bytes);
        let key = credential(&head.headers, &query);
        let kind = RequestKind {
            variable: upstream.name.clone(),
            account: session.routes.account(key.as_deref()),
            asked: asked.model.clone(),
            // Other providers take a chat-completions request as it is.
            portable: dialect == Dialect::Chat,
        };
        let mut headers = reply::end_to_end(head.headers);
        headers.remove(header::CONTENT_LENGTH);
        let fingerprint = asked.fingerprint(&query, &bytes);
        Self {
            upstream,
            query,
            headers,
            body,
            key,
            asked,
            kind,
            fingerprint,
            arrived: session.now(),
            sent_late: false.into(),
            was_held: false.into(),
            early_head: SetOnce::new(),
        }
    }

    /// How long the client will wait, if its headers say so.
    pub fn declared_timeout(&self) -> Option<Duration> {
        declared_timeout(&self.headers)
    }

    /// Whether `answer`, which was kept for this request, may rest on what the web said at the time.
    pub fn used_live_search(&self, answer: &Answer) -> bool {
        live_search::was_used(&answer.model, &self.body.load(), &answer.body)
    }

    /// Its address and headers at its own provider.
    pub fn home(&self) -> (String, &HeaderMap) {
        (
            self.upstream.address(&self.asked.path, &self.query),
            &self.headers,
        )
    }

    /// Whether `failure` is really a proper end. An empty turn after a tool's result is how a model says that a tool
    /// loop is over.
    pub fn is_ended_by(&self, failure: &Failure) -> bool {
        failure.diagnosis.finished && ends_with_tool_result(&self.body.load())
    }

    /// Whether `target`, which is at `index` of the chain, is a model that the user's script was not written for. A
    /// fallback is such a substitute unless the script itself names that model.
    pub fn is_substitute(
        &self,
        index: usize,
        target: &Target,
        offered_model: Option<&str>,
    ) -> bool {
        let is_named = !self.answer_key(offered_model).follows_chain
            && self.asked.model.as_ref() == Some(&target.label);
        let is_fallback = index > 0 && !is_named;
        // A model that needs a translation is always a substitute, since the script cannot have been written for it.
        is_fallback || self.is_translated_for(target)
    }

    /// The checks that the answer to `outgoing` must pass. They are stricter for a substitute.
    pub fn standard(&self, outgoing: &Outgoing, is_substitute: bool) -> Standard {
        let mut schema = None;
        if is_substitute && self.asked.wants.json {
            let is_wrapped = outgoing
                .way_back
                .as_ref()
                .is_some_and(|plan| plan.is_wrapped);
            schema = format::schema_in(&self.body.load())
                .map(|schema| Arc::new(AnswerSchema { schema, is_wrapped }));
        }
        Standard {
            format: self.asked.wants,
            streamed: self.asked.streamed,
            is_substitute,
            schema,
            stop: outgoing.lost_stop.clone(),
        }
    }

    pub fn is_translated_for(&self, target: &Target) -> bool {
        crossing::dialect_for(&self.asked, target).is_some()
    }

    /// The key under which this request's answer is stored. `offered_model` is the model that the guard told the
    /// command to ask for.
    pub fn answer_key(&self, offered_model: Option<&str>) -> AnswerKey<'_> {
        let model = self.asked.model.as_deref();
        AnswerKey {
            fingerprint: &self.fingerprint,
            model: model.unwrap_or_default(),
            follows_chain: model.is_none() || model == offered_model,
            key: self.key.as_deref(),
        }
    }

    /// Gives the chain without the models that would lose some of the request's meaning, and then those models, each
    /// with the reason. Without `reads_body`, it keeps the models that only parsing the body could rule out.
    pub fn route(
        &self,
        routes: &Routes,
        reads_body: bool,
    ) -> (Route, Vec<(String, Option<String>)>) {
        // The body is parsed into a form that belongs to no dialect, but only if some model needs a translation.
        let neutral = LazyCell::new(|| translate::read(self.asked.format, &self.body.load()));
        let skipped = Lock::new(Vec::new());
        let route = routes.route_without(&self.kind, &|target| {
            // This gives the reason to skip `target`, or `None` to keep it. A request that refers to something held by
            // its provider (`server_state`) can go only to the model that it names.
            let reason = match self.asked.server_state {
                Some(_) if self.asked.model.as_ref() == Some(&target.label) => return None,
                Some(field) => say!("flaw-held-by-provider", field = field),
                None if !reads_body => return None,
                None => {
                    let dialect = crossing::dialect_for(&self.asked, target)?;
                    match &*neutral {
                        Ok(parsed) => {
                            crossing::why_skipped(&translate::check_media(parsed, dialect).err()?)
                        }
                        Err(obstacle) => crossing::why_skipped(obstacle),
                    }
                }
            };
            skipped
                .get()
                .push((target.label.clone(), Some(reason.clone())));
            Some(reason)
        });
        (route, std::mem::take(&mut skipped.get()))
    }

    /// The request as it is sent to `target`, adjusted for the settings that the model is `known` to reject.
    pub fn for_target(&self, target: &Target, known: &[Rejected], now: DateTime<Utc>) -> Outgoing {
        let mut outgoing = self
            .translated(target, now)
            .unwrap_or_else(|| self.untranslated(target));
        outgoing.suit_provider(target);
        outgoing.adjust(known);
        if outgoing.needs_responses_api() {
            let way_back = match &outgoing.way_back {
                Some(plan) => plan.clone(),
                None => self.way_back(target, Dialect::Responses, now),
            };
            outgoing.move_to_responses_api(way_back, self.asked.streamed);
            // The model may have rejected a setting in the form that it has there.
            outgoing.adjust(known);
        }
        outgoing
    }

    /// The request in its own dialect, with the target's model in it.
    fn untranslated(&self, target: &Target) -> Outgoing {
        let (path, swapped) = self
            .asked
            .for_model(&target.candidate.key.model, &self.body.load());
        let body = swapped.map_or_else(|| self.body.clone(), Spooled::of);
        let (url, headers) = match &target.other {
            None => (
                self.upstream.address(&path, &self.query),
                self.headers.clone(),
            ),
            Some(other) => (
                other.url.clone(),
                self.headers_for_other_provider(other.key.as_deref()),
            ),
        };
        Outgoing {
            url,
            headers,
            body,
            crosses: target.other.is_some(),
            dialect: self.asked.format,
            way_back: None,
            adjusted: Vec::new(),
            lost_stop: Vec::new(),
        }
    }

    fn headers_for_other_provider(&self, key: Option<&str>) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            if PORTABLE_HEADERS.contains(&name.as_str()) {
                headers.append(name.clone(), value.clone());
            }
        }
        if let Some(key) = key
            && let Ok(bearer) = HeaderValue::try_from(format!("Bearer {key}"))
        {
            headers.append(header::AUTHORIZATION, bearer);
        }
        headers
    }

    /// The request in the target's dialect. `None` if it needs no translation, or cannot be given one.
    fn translated(&self, target: &Target, now: DateTime<Utc>) -> Option<Outgoing> {
        crossing::dialect_for(&self.asked, target)?;
        let neutral = translate::read(self.asked.format, &self.body.load()).ok()?;
        let TranslatedRequest {
            dialect,
            url,
            headers,
            body,
            is_wrapped,
        } = crossing::translate(neutral, &self.asked, target)?;
        let mut all_headers = HeaderMap::new();
        for (name, value) in headers {
            if let Ok(value) = HeaderValue::try_from(value) {
                all_headers.append(HeaderName::from_static(name), value);
            }
        }
        if let Some(user_agent) = self.headers.get(header::USER_AGENT) {
            all_headers.append(header::USER_AGENT, user_agent.clone());
        }
        let way_back = Some(ReplyPlan {
            is_wrapped,
            ..self.way_back(target, dialect, now)
        });
        Some(Outgoing {
            url,
            headers: all_headers,
            body: Spooled::of(body.to_string()),
            crosses: true,
            dialect,
            way_back,
            adjusted: Vec::new(),
            lost_stop: Vec::new(),
        })
    }

    /// How to translate the reply that `target` gives in the dialect `provider`.
    fn way_back(&self, target: &Target, provider: Dialect, now: DateTime<Utc>) -> ReplyPlan {
        ReplyPlan {
            client: self.asked.format,
            provider,
            framing: self.framing(),
            is_wrapped: false,
            model: target.candidate.key.model.clone(),
            // The ids in the translated reply are made from this random value.
            serial: Uuid::new_v4().simple().to_string()[..24].to_owned(),
            now,
        }
    }

    /// How the client expects its reply to be delivered.
    fn framing(&self) -> Framing {
        if !self.asked.streamed {
            Framing::Whole
        } else if self.asked.format == Dialect::Gemini && !self.query.contains("alt=sse") {
            // Without `alt=sse`, Gemini streams one JSON array and not server-sent events.
            Framing::Array
        } else {
            Framing::Events
        }
    }

    /// Keeps the conversation of a reply that the gateway translated, so that the client can go on from it by its id.
    pub fn remember(&self, session: &Session, reply: &[u8]) {
        if history::is_ours(self.asked.format, reply) {
            session
                .conversations
                .get()
                .remember(self.asked.format, &self.body.load(), reply);
        }
    }
}
