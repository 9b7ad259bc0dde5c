//! Makes one HTTP call to a provider, reads its reply, and describes what went wrong. The relay, which is the loop that
//! retries a request and falls back to other models, decides what to do next. The client is the user's program.
//!
//! A refusal is a provider's error reply. Where no reply came, the gateway writes an error of its own in the same form,
//! so that the relay can treat both alike.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header};
use url::Url;

use guard_base::secrets::Secrets;
use guard_base::text::{cut, cut_middle, span};
use guard_core::quota::decide::Refusal;
use guard_core::quota::failure::Failure;
use guard_io::clock::Clock;
use guard_io::http::describe;
use guard_wire::answer::Worth;
use guard_wire::classify::classify;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::request::Dialect;
use guard_wire::translate::reply::ReplyPlan;
use guard_wire::translate::signature;

use super::decode;
use super::reply::WholeReply;
use super::spool::{Spool, Spooled};

/// The most of an error's body that is kept. With the rest of a report, this stays inside an issue's 65,536 characters.
const ERROR_LIMIT: usize = 30_000;
/// The most that is kept of the message inside an error's body.
const MESSAGE_LIMIT: usize = 2000;
const MOST_REDIRECTS: usize = 10;

/// Why no reply, or no more of it, came.
pub enum Interruption {
    /// The provider sent nothing for this long.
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
    /// The longest that a provider may be silent.
    pub timeout: Duration,
}

impl Caller {
    /// Awaits one step of a call, such as sending it or reading a chunk, for no longer than the timeout.
    pub async fn within<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Interruption> {
        match tokio::time::timeout(self.timeout, step).await {
            Ok(result) => result.map_err(|error| Interruption::Transport(describe(error))),
            Err(_) => Err(Interruption::Silence(self.timeout)),
        }
    }

    pub async fn read_whole(
        &self,
        mut response: reqwest::Response,
    ) -> Result<WholeReply, Interruption> {
        let mut body = Spool::default();
        while let Some(chunk) = self.within(response.chunk()).await? {
            if body.length() + chunk.len() > decode::BODY_LIMIT {
                return Err(Interruption::TooLarge);
            }
            body.push(&chunk);
        }
        Ok(WholeReply {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body: body.finish(),
        })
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
                let message = format!("the provider was silent for {}", span(*length));
                let mut error =
                    self.own_error(StatusCode::GATEWAY_TIMEOUT, Class::Overloaded, &message);
                error.failure.silent = true;
                error
            }
            Interruption::Transport(error) => {
                let message = format!("the connection to the provider failed: {error}");
                self.own_error(StatusCode::BAD_GATEWAY, Class::Overloaded, &message)
            }
            Interruption::TooLarge => {
                let message = format!("the reply is over {} MiB", decode::BODY_LIMIT >> 20);
                self.own_error(StatusCode::BAD_GATEWAY, Class::Other, &message)
            }
            Interruption::Redirected => {
                let message = "the provider redirected the request to another host";
                self.own_error(StatusCode::BAD_GATEWAY, Class::Other, message)
            }
            Interruption::Unread(length) => {
                let message = format!("the command left a stream unread for {}", span(*length));
                self.own_error(StatusCode::REQUEST_TIMEOUT, Class::Other, &message)
            }
        }
    }

    /// An error that the gateway writes itself, in the form of a refusal.
    pub fn own_error(&self, status: StatusCode, class: Class, message: &str) -> Refused {
        let diagnosis = Diagnosis {
            class,
            message: message.to_owned(),
            ..Diagnosis::default()
        };
        let failure = self.failure(diagnosis, message);
        Refusal {
            reply: WholeReply::own(status, &failure.error).into(),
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
            diagnosis.message.clone()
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

/// A model request, ready to be sent as often as it takes.
pub struct Outgoing {
    pub url: String,
    pub headers: HeaderMap,
    pub body: Spooled,
    /// Whether it goes to another provider than the client called, with that provider's key.
    pub crosses: bool,
    /// The API format of `body`, which says where its settings are.
    pub dialect: Dialect,
    /// How to translate the reply into the client's API format. `None` if the request was not translated.
    pub way_back: Option<ReplyPlan>,
}

impl Outgoing {
    /// Gemini rejects a conversation whose tool calls lack its "thought signature", as another model's calls do. This
    /// gives them Google's placeholder for one. Returns `false` if none lacked one.
    pub fn sign(&mut self) -> bool {
        let Some(signed) = signature::sign(self.dialect, &self.body.load()) else {
            return false;
        };
        self.body = Spooled::of(signed);
        true
    }

    /// Sends the request, and follows a 307 or 308 within the same origin. Any other redirect is left to the client,
    /// because following it here could carry the key to another host. If the request went to another provider than the
    /// client called, a redirect that is not followed is an error.
    pub async fn send(&self, caller: &Caller) -> Result<reqwest::Response, Interruption> {
        let mut response = caller
            .within(self.post_to(&caller.client, &self.url).send())
            .await?;
        for _ in 0..MOST_REDIRECTS {
            let keeps_body = matches!(
                response.status(),
                StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
            );
            if !keeps_body {
                break;
            }
            let Some(url) = redirect_within_host(&response) else {
                break;
            };
            response = caller
                .within(self.post_to(&caller.client, url.as_str()).send())
                .await?;
        }
        if self.crosses && response.status().is_redirection() {
            Err(Interruption::Redirected)
        } else {
            Ok(response)
        }
    }

    fn post_to(&self, client: &reqwest::Client, url: &str) -> reqwest::RequestBuilder {
        let request = client.post(url).headers(self.headers.clone());
        match self.body.resident() {
            Some(bytes) => request.body(bytes),
            None => request
                .header(header::CONTENT_LENGTH, self.body.length())
                .body(reqwest::Body::wrap_stream(self.body.clone().pieces())),
        }
    }
}

/// Where `response` redirects to, if that is on the same origin.
pub fn redirect_within_host(response: &reqwest::Response) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    let location = response.headers().get(header::LOCATION)?.to_str().ok()?;
    let url = response.url().join(location).ok()?;
    if url.origin() != response.url().origin() {
        return None;
    }
    Some(url)
}
