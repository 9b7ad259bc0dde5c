//! One call to an upstream, up to the point where it can be judged.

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

/// With the rest of a report, this stays inside an issue's 65,536 characters.
const ERROR_LIMIT: usize = 30_000;
const MESSAGE_LIMIT: usize = 2000;
const MOST_REDIRECTS: usize = 10;

/// Why no reply, or no more of it, came.
pub enum Interruption {
    Silence(Duration),
    Transport(String),
    TooLarge,
    /// Another provider sent the request on to a host that nobody named.
    Redirected,
    /// The client took nothing more of a stream for this long.
    Unread(Duration),
}

/// With the reply as it came.
pub type Refused = Refusal<Arc<WholeReply>>;

/// Makes calls to the upstreams, and takes the secrets out of what they say.
pub struct Caller {
    pub client: reqwest::Client,
    pub clock: Clock,
    pub secrets: Secrets,
    pub timeout: Duration,
}

impl Caller {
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

    /// A good answer with its decoded body, or else the refusal.
    pub fn judge(&self, reply: WholeReply) -> Result<(WholeReply, Option<Bytes>), Refused> {
        let decoded = decode::whole(&reply.headers, &reply.body.load()).ok();
        if reply.status.is_redirection() || reply.status.is_success() && decoded.is_none() {
            return Ok((reply, None));
        }
        let decoded = decoded.unwrap_or_default();
        match classify(
            reply.status.as_u16(),
            &reply.headers,
            &decoded,
            self.clock.now(),
        ) {
            None => Ok((reply, Some(decoded))),
            Some(diagnosis) => Err(Refusal {
                reply: reply.into(),
                failure: self.failure(diagnosis, &String::from_utf8_lossy(&decoded)),
                worth: Worth::Nothing,
            }),
        }
    }

    pub fn interrupted(&self, interruption: &Interruption) -> Refused {
        let (status, class, message) = match interruption {
            Interruption::Silence(length) => (
                504,
                Class::Overloaded,
                format!("the provider was silent for {}", span(*length)),
            ),
            Interruption::Transport(error) => (
                502,
                Class::Overloaded,
                format!("the connection to the provider failed: {error}"),
            ),
            Interruption::TooLarge => (
                502,
                Class::Other,
                format!("the reply is over {} MiB", decode::BODY_LIMIT >> 20),
            ),
            Interruption::Redirected => (
                502,
                Class::Other,
                "the provider redirected the request to another host".to_owned(),
            ),
            Interruption::Unread(length) => (
                408,
                Class::Other,
                format!("the command left a stream unread for {}", span(*length)),
            ),
        };
        let mut refusal = self.refuse(
            StatusCode::from_u16(status).unwrap_or_default(),
            class,
            &message,
        );
        refusal.failure.silent = matches!(interruption, Interruption::Silence(_));
        refusal
    }

    /// A refusal of the gateway's own.
    pub fn refuse(&self, status: StatusCode, class: Class, message: &str) -> Refused {
        let failure = self.failure(
            Diagnosis {
                class,
                message: message.to_owned(),
                ..Diagnosis::default()
            },
            message,
        );
        Refusal {
            reply: WholeReply::own(status, &failure.error).into(),
            failure,
            worth: Worth::Nothing,
        }
    }

    /// Secrets go before any cut, which could split one.
    pub fn failure(&self, mut diagnosis: Diagnosis, error: &str) -> Box<Failure> {
        diagnosis.message = cut(&self.secrets.clean(&diagnosis.message), MESSAGE_LIMIT);
        // These bodies are answers, which can hold the prompt or the model's text.
        let is_answer = (diagnosis.class.is_bad_answer() || diagnosis.class == Class::Blocked)
            && diagnosis.status.is_none_or(|status| status < 300)
            && !error.trim_start().starts_with('<');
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
    /// It goes to another provider, with that provider's key.
    pub crosses: bool,
    /// Where `body` keeps its settings.
    pub dialect: Dialect,
    /// How the reply gets back into the client's dialect, if the request was translated.
    pub way_back: Option<ReplyPlan>,
}

impl Outgoing {
    /// Gives its tool calls the signature that Gemini wants. `false` if none lacks one.
    pub fn sign(&mut self) -> bool {
        signature::sign(self.dialect, &self.body.load())
            .map(|signed| self.body = Spooled::of(signed))
            .is_some()
    }

    /// Follows redirects within the host. Any other is the client's to follow: ours would carry its key along.
    pub async fn send(&self, caller: &Caller) -> Result<reqwest::Response, Interruption> {
        let mut response = caller
            .within(self.to(&caller.client, &self.url).send())
            .await?;
        for _ in 0..MOST_REDIRECTS {
            let keeps_body = [
                StatusCode::TEMPORARY_REDIRECT,
                StatusCode::PERMANENT_REDIRECT,
            ]
            .contains(&response.status());
            let Some(url) = keeps_body
                .then(|| redirect_within_host(&response))
                .flatten()
            else {
                break;
            };
            response = caller
                .within(self.to(&caller.client, url.as_str()).send())
                .await?;
        }
        if self.crosses && response.status().is_redirection() {
            Err(Interruption::Redirected)
        } else {
            Ok(response)
        }
    }

    fn to(&self, client: &reqwest::Client, url: &str) -> reqwest::RequestBuilder {
        let request = client.post(url).headers(self.headers.clone());
        match self.body.resident() {
            Some(bytes) => request.body(bytes),
            None => request
                .header(header::CONTENT_LENGTH, self.body.length())
                .body(reqwest::Body::wrap_stream(self.body.clone().pieces())),
        }
    }
}

pub fn redirect_within_host(response: &reqwest::Response) -> Option<Url> {
    let location = response
        .headers()
        .get(header::LOCATION)
        .filter(|_| response.status().is_redirection())?;
    response
        .url()
        .join(location.to_str().ok()?)
        .ok()
        .filter(|url| url.origin() == response.url().origin())
}
