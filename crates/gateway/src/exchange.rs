//! Reads the reply to one HTTP call to a provider, and describes what went wrong. The relay, which is the loop that
//! retries a request and falls back to other models, decides what to do next. The client is the user's program.
//!
//! A refusal is a provider's error reply. Where no reply came, the gateway writes an error of its own in the same form,
//! so that the relay can treat both alike.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::StatusCode;
use tokio::time::Instant;

use guard_base::secrets::Secrets;
use guard_base::text::{cut, cut_middle};
use guard_core::quota::attempts::Refusal;
use guard_core::quota::failure::Failure;
use guard_io::clock::Clock;
use guard_io::http::describe;
use guard_wire::answer::Worth;
use guard_wire::classify::{classify, idle};
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::remark::Remark;

use super::connections;
use super::decode::{self, Decoder};
use super::reply::WholeReply;
use super::spool::Spool;

/// The most of an error's body that is kept. With the rest of a report, this stays inside an issue's 65,536 characters.
const ERROR_LIMIT: usize = 30_000;
/// The most that is kept of the message inside an error's body.
const MESSAGE_LIMIT: usize = 2000;
/// A larger reply is decoded again when it is judged, so that many at once do not each hold a copy in memory.
const LARGEST_DECODED_COPY: usize = 64 << 10;

/// Why no reply, or no more of it, came.
pub enum Interruption {
    /// The provider sent nothing but padding for this long.
    Silence(Duration),
    /// The connection failed, with this error.
    Transport(String),
    /// The reply is over `decode::BODY_LIMIT`.
    TooLarge,
    /// A fallback's provider redirected the request to a host that the user never named.
    Redirected,
    /// The client read nothing more of a streamed reply for this long.
    Unread(Duration),
}

/// A refusal, together with the reply that the client gets if no other model answers.
pub type Refused = Refusal<Arc<WholeReply>>;

/// Makes calls to the providers, and takes the secrets out of the errors that are recorded.
pub struct Caller {
    pub client: reqwest::Client,
    pub clock: Clock,
    pub secrets: Secrets,
    /// The longest that a provider may send no content.
    pub timeout: Duration,
}

impl Caller {
    /// Sends the request, and waits for the head of its reply for no longer than the timeout.
    pub async fn send(
        &self,
        request: reqwest::RequestBuilder,
    ) -> Result<reqwest::Response, Interruption> {
        self.within(connections::send(request)).await
    }

    /// Awaits one step of a call, such as reading a chunk, for no longer than the timeout.
    pub async fn within<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Interruption> {
        self.within_rest(Duration::ZERO, step).await
    }

    /// Like `within`, when the provider has already been `idle` for a part of the timeout.
    pub async fn within_rest<T>(
        &self,
        idle: Duration,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Interruption> {
        if idle >= self.timeout {
            return Err(Interruption::Silence(self.timeout));
        }
        match tokio::time::timeout(self.timeout - idle, step).await {
            Ok(result) => result.map_err(|error| Interruption::Transport(describe(error))),
            Err(_) => Err(Interruption::Silence(self.timeout)),
        }
    }

    /// Reads a reply to its end. Its decoded body comes with it, unless that is large or cannot be decoded.
    pub async fn read_whole(
        &self,
        mut response: reqwest::Response,
    ) -> Result<(WholeReply, Option<Bytes>), Interruption> {
        let mut body = Spool::default();
        let mut decoder = Decoder::new(response.headers()).ok();
        let mut decoded_body = Some(Vec::new());
        let mut last_content = Instant::now();
        while let Some(chunk) = self
            .within_rest(last_content.elapsed(), response.chunk())
            .await?
        {
            if body.length() + chunk.len() > decode::BODY_LIMIT {
                return Err(Interruption::TooLarge);
            }
            body.push(&chunk);
            let decoded = decoder
                .as_mut()
                .and_then(|decoder| decoder.push(&chunk).ok());
            match (&mut decoded_body, &decoded) {
                (Some(so_far), Some(more)) if so_far.len() + more.len() <= LARGEST_DECODED_COPY => {
                    so_far.extend_from_slice(more)
                }
                _ => decoded_body = None,
            }
            match decoded {
                Some(decoded) if !idle::is_content(&decoded) => continue,
                Some(_) => {}
                // Bytes that the gateway cannot decode may be content.
                None => decoder = None,
            }
            last_content = Instant::now();
        }
        let reply = WholeReply {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body: body.finish(),
        };
        // An empty body has had no chunk by which to tell whether it can be decoded.
        let decoded_body = decoded_body.filter(|decoded| !decoded.is_empty());
        Ok((reply, decoded_body.map(Bytes::from)))
    }

    /// Tells an error from a good reply, without looking at the quality of an answer. A good reply comes back with its
    /// decoded body, if that could be read.
    pub fn judge(&self, reply: WholeReply) -> Result<(WholeReply, Option<Bytes>), Refused> {
        let decoded = decode::whole(&reply.headers, &reply.body.load()).ok();
        let is_unreadable_success = reply.status.is_success() && decoded.is_none();
        if reply.status.is_redirection() || is_unreadable_success {
            return Ok((reply, None));
        }
        let decoded = decoded.unwrap_or_default();
        let status = reply.status.as_u16();
        match classify(status, &reply.headers, &decoded, self.clock.now()) {
            None => Ok((reply, Some(decoded))),
            Some(diagnosis) => Err(Refusal {
                reply: reply.into(),
                failure: self.failure(diagnosis, &String::from_utf8_lossy(&decoded)),
                worth: Worth::Nothing,
            }),
        }
    }

    /// The error that stands for a call which got no whole reply.
    pub fn interrupted(&self, interruption: &Interruption) -> Refused {
        match interruption {
            Interruption::Silence(length) => {
                let remark = Remark::Silence(*length);
                let mut error =
                    self.own_error(StatusCode::GATEWAY_TIMEOUT, Class::Overloaded, remark);
                error.failure.silent = true;
                error
            }
            Interruption::Transport(error) => {
                let remark = Remark::ConnectionFailed(error.to_string());
                self.own_error(StatusCode::BAD_GATEWAY, Class::Overloaded, remark)
            }
            Interruption::TooLarge => {
                let remark = Remark::ReplyTooLarge {
                    mebibytes: decode::BODY_LIMIT >> 20,
                };
                self.own_error(StatusCode::BAD_GATEWAY, Class::Other, remark)
            }
            Interruption::Redirected => {
                let remark = Remark::RedirectedElsewhere;
                self.own_error(StatusCode::BAD_GATEWAY, Class::Other, remark)
            }
            Interruption::Unread(length) => {
                let remark = Remark::StreamUnread(*length);
                self.own_error(StatusCode::REQUEST_TIMEOUT, Class::Other, remark)
            }
        }
    }

    /// An error that the gateway writes itself, in the form of a refusal.
    pub fn own_error(&self, status: StatusCode, class: Class, remark: Remark) -> Refused {
        let error = remark.for_people();
        let failure = self.failure(Diagnosis::found(class, remark), &error);
        Refusal {
            reply: WholeReply::own(status, &failure.diagnosis.message).into(),
            failure,
            worth: Worth::Nothing,
        }
    }

    /// What is recorded of an error, whose body is `error`. Secrets are removed before the text is shortened, because a
    /// secret that was cut in two would no longer be recognised.
    pub fn failure(&self, mut diagnosis: Diagnosis, error: &str) -> Box<Failure> {
        diagnosis.message = cut(&self.secrets.clean(&diagnosis.message), MESSAGE_LIMIT);
        let blames_answer = diagnosis.class.is_bad_answer() || diagnosis.class == Class::Blocked;
        let has_good_status = diagnosis.status.is_none_or(|status| status < 300);
        let is_web_page = error.trim_start().starts_with('<');
        // An answer can hold the prompt or the model's text, so its body is kept out of the record.
        let is_answer = blames_answer && has_good_status && !is_web_page;
        let error = if is_answer {
            cut(
                &self.secrets.clean(&diagnosis.message_for_people()),
                MESSAGE_LIMIT,
            )
        } else {
            cut_middle(&self.secrets.clean(error), ERROR_LIMIT)
        };
        Box::new(Failure {
            diagnosis,
            error,
            ..Failure::default()
        })
    }
}
