//! A model request of the command's, and what is sent on for each model.

use std::{cell::LazyCell, sync::atomic::AtomicBool, time::Duration};

use chrono::{DateTime, Utc};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use uuid::Uuid;

use guard_base::lock::Lock;
use guard_core::quota::failure::Failure;
use guard_wire::answer::Standard;
use guard_wire::catalog::Provider;
use guard_wire::request::{
    Dialect, Fingerprint, ModelRequest, credential, declared_timeout, ends_with_tool_result,
};
use guard_wire::routes::{RequestKind, Route, Routes, Target};
use guard_wire::translate::crossing::TranslatedRequest;
use guard_wire::translate::reply::{Framing, ReplyPlan};
use guard_wire::translate::{crossing, history, request as translate};
use guard_wire::tuning::Rejected;
use guard_wire::upstream::Upstream;
use guard_wire::{live_search, tuning};

use super::exchange::Outgoing;
use super::reply;
use super::session::Session;
use super::spool::Spooled;
use crate::answers::seal::{Answer, AnswerKey};

/// All that another provider learns of the client's headers.
const PORTABLE_HEADERS: [&str; 4] = ["accept", "accept-encoding", "content-type", "user-agent"];

pub struct ClientRequest {
    upstream: Upstream,
    query: String,
    headers: HeaderMap,
    body: Spooled,
    key: Option<String>,
    pub asked: ModelRequest,
    pub kind: RequestKind,
    pub fingerprint: Fingerprint,
    pub arrived: DateTime<Utc>,
    /// It is with the upstream now, after being held up here.
    pub sent_late: AtomicBool,
    /// It has waited in the gateway, so a timeout of its client may be the guard's doing.
    pub was_held: AtomicBool,
}

impl ClientRequest {
    pub fn new(
        session: &Session,
        upstream: Upstream,
        path: &str,
        dialect: Dialect,
        head: Parts,
        body: Spooled,
    ) -> Self {
        let spelt_out = matches!(dialect, Dialect::Responses | Dialect::Interactions)
            .then(|| session.conversations.get().spell_out(dialect, &body.load()));
        let body = spelt_out.flatten().map_or(body, Spooled::of);
        let (query, bytes) = (head.uri.query().unwrap_or_default().to_owned(), body.load());
        let (asked, key) = (
            ModelRequest::read(dialect, path, &bytes),
            credential(&head.headers, &query),
        );
        let kind = RequestKind {
            variable: upstream.name.clone(),
            account: session.routes.account(key.as_deref()),
            asked: asked.model.clone(),
            portable: dialect == Dialect::Chat,
        };
        let mut headers = reply::end_to_end(head.headers);
        headers.remove(header::CONTENT_LENGTH);
        let (fingerprint, arrived, sent_late) = (
            asked.fingerprint(&query, &bytes),
            session.now(),
            false.into(),
        );
        Self {
            upstream,
            query,
            headers,
            body,
            key,
            asked,
            kind,
            fingerprint,
            arrived,
            sent_late,
            was_held: false.into(),
        }
    }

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

    /// An empty turn is how a model says that a tool loop is over.
    pub fn is_ended_by(&self, failure: &Failure) -> bool {
        failure.diagnosis.finished && ends_with_tool_result(&self.body.load())
    }

    /// For the model at `index` of its chain. One that the script itself names is no substitute, wherever it stands.
    pub fn standard(&self, index: usize, target: &Target, offered_model: Option<&str>) -> Standard {
        let is_named = !self.answer_key(offered_model).follows_chain
            && self.asked.model.as_ref() == Some(&target.label);
        // No script was written around a model of another dialect.
        let is_substitute = index > 0 && !is_named || self.is_translated_for(target);
        Standard {
            format: self.asked.wants,
            streamed: self.asked.streamed,
            is_substitute,
        }
    }

    pub fn is_translated_for(&self, target: &Target) -> bool {
        crossing::dialect_for(&self.asked, target).is_some()
    }

    pub fn answer_key(&self, offered_model: Option<&str>) -> AnswerKey<'_> {
        let (fingerprint, model, key) = (
            &self.fingerprint,
            self.asked.model.as_deref(),
            self.key.as_deref(),
        );
        let follows_chain = model.is_none() || model == offered_model;
        AnswerKey {
            fingerprint,
            model: model.unwrap_or_default(),
            follows_chain,
            key,
        }
    }

    /// Its chain, less the entries that would lose some of its meaning. Those come second, each with the reason.
    /// Without `reads_body`, it keeps the entries that only a translation could rule out.
    pub fn route(
        &self,
        routes: &Routes,
        reads_body: bool,
    ) -> (Route, Vec<(String, Option<String>)>) {
        let (neutral, skipped) = (
            LazyCell::new(|| translate::read(self.asked.format, &self.body.load())),
            Lock::new(Vec::new()),
        );
        let route = routes.route_without(&self.kind, &|target| {
            let reason = match self.asked.server_state {
                Some(_) if self.asked.model.as_ref() == Some(&target.label) => return None,
                Some(field) => format!("a request relies on what its own provider holds ({field})"),
                None => {
                    let dialect =
                        crossing::dialect_for(&self.asked, target).filter(|_| reads_body)?;
                    let fits = neutral
                        .as_ref()
                        .map_err(Clone::clone)
                        .and_then(|it| translate::check_media(it, dialect));
                    crossing::why_skipped(&fits.err()?)
                }
            };
            skipped
                .get()
                .push((target.label.clone(), Some(reason.clone())));
            Some(reason)
        });
        (route, std::mem::take(&mut skipped.get()))
    }

    /// Without the settings that the model is `known` to reject, and with those that this request held.
    pub fn for_target(
        &self,
        target: &Target,
        known: &[Rejected],
        now: DateTime<Utc>,
    ) -> (Outgoing, Vec<Rejected>) {
        let mut outgoing = self
            .translated(target, now)
            .unwrap_or_else(|| self.as_it_came(target));
        let tuned = (!known.is_empty())
            .then(|| tuning::apply(outgoing.dialect, &outgoing.body.load(), known));
        let (tuned, adjusted) = tuned.flatten().unzip();
        outgoing.body = tuned.map_or(outgoing.body, Spooled::of);
        if outgoing.crosses
            && outgoing.dialect == Dialect::Chat
            && target.provider == Some(Provider::Gemini)
        {
            outgoing.sign();
        }
        (outgoing, adjusted.into_iter().flatten().cloned().collect())
    }

    fn as_it_came(&self, target: &Target) -> Outgoing {
        let (path, swapped) = self
            .asked
            .for_model(&target.candidate.key.model, &self.body.load());
        let body = swapped.map_or_else(|| self.body.clone(), Spooled::of);
        let (url, headers) = match &target.other {
            None => (
                self.upstream.address(&path, &self.query),
                self.headers.clone(),
            ),
            Some(other) => {
                let portable = self
                    .headers
                    .iter()
                    .filter(|(name, _)| PORTABLE_HEADERS.contains(&name.as_str()));
                let key = other
                    .key
                    .as_ref()
                    .and_then(|key| HeaderValue::try_from(format!("Bearer {key}")).ok());
                let headers = portable.map(|(name, value)| (name.clone(), value.clone()));
                (
                    other.url.clone(),
                    headers
                        .chain(key.map(|key| (header::AUTHORIZATION, key)))
                        .collect(),
                )
            }
        };
        // Gemini's two APIs keep their settings in the same place.
        let dialect = if self.asked.format == Dialect::Interactions {
            Dialect::Gemini
        } else {
            self.asked.format
        };
        Outgoing {
            url,
            headers,
            body,
            crosses: target.other.is_some(),
            dialect,
            way_back: None,
        }
    }

    fn translated(&self, target: &Target, now: DateTime<Utc>) -> Option<Outgoing> {
        let (client, model) = (self.asked.format, target.candidate.key.model.clone());
        crossing::dialect_for(&self.asked, target)?;
        let neutral = translate::read(client, &self.body.load()).ok()?;
        let TranslatedRequest {
            dialect,
            url,
            headers,
            body,
            is_wrapped,
        } = crossing::translate(neutral, &self.asked, target)?;
        let header = |(name, value): (_, String)| {
            Some((HeaderName::from_static(name), value.try_into().ok()?))
        };
        let user_agent = self
            .headers
            .get(header::USER_AGENT)
            .map(|it| (header::USER_AGENT, it.clone()));
        let headers = headers
            .into_iter()
            .filter_map(header)
            .chain(user_agent)
            .collect();
        let framing = match self.asked.streamed {
            false => Framing::Whole,
            true if client == Dialect::Gemini && !self.query.contains("alt=sse") => Framing::Array,
            true => Framing::Events,
        };
        let serial = Uuid::new_v4().simple().to_string()[..24].to_owned();
        let way_back = Some(ReplyPlan {
            client,
            provider: dialect,
            framing,
            is_wrapped,
            model,
            serial,
            now,
        });
        Some(Outgoing {
            url,
            headers,
            body: Spooled::of(body.to_string()),
            crosses: true,
            dialect,
            way_back,
        })
    }

    /// So that the client can go on from a translated reply by its id.
    pub fn remember(&self, session: &Session, reply: &[u8]) {
        if history::is_ours(self.asked.format, reply) {
            session
                .conversations
                .get()
                .remember(self.asked.format, &self.body.load(), reply);
        }
    }
}
