//! A model request as it goes to one provider: adjusted to what that provider takes, and then sent.

use http::{HeaderMap, StatusCode, header};
use url::Url;

use guard_wire::request::Dialect;
use guard_wire::routes::Target;
use guard_wire::translate::reply::ReplyPlan;
use guard_wire::translate::{crossing, signature};
use guard_wire::tuning::{self, Rejected, Rewrite};

use super::exchange::{Caller, Interruption};
use super::spool::Spooled;

const MOST_REDIRECTS: usize = 10;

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
    /// The changes that were made to it, because its model is known to reject it otherwise.
    pub adjusted: Vec<Rejected>,
    /// The stop sequences that those changes have taken out of it.
    pub lost_stop: Vec<String>,
}

impl Outgoing {
    /// Changes what the `target`'s provider is known to want in a form of its own.
    pub fn suit_provider(&mut self, target: &Target) {
        let Some(provider) = target.provider else {
            return;
        };
        if !self.crosses || self.dialect != Dialect::Chat {
            return;
        }
        if provider.profile().wants_thought_signatures {
            self.sign();
        }
        if provider.profile().wants_document_urls
            && let Some(body) = crossing::with_document_urls(&self.body.load())
        {
            self.body = Spooled::of(body);
        }
    }

    /// Changes what the model is `known` to reject.
    pub fn adjust(&mut self, known: &[Rejected]) {
        if known.is_empty() {
            return;
        }
        let before = self.body.load();
        let Some((body, applied)) = tuning::apply(self.dialect, &before, known) else {
            return;
        };
        let mut rewrites = applied
            .iter()
            .filter_map(|rejected| rejected.rewrite.as_ref());
        if rewrites.any(Rewrite::loses_stop) {
            self.lost_stop = tuning::stop_sequences(&before);
        }
        self.body = Spooled::of(body);
        self.adjusted.extend(applied.into_iter().cloned());
    }

    pub fn needs_responses_api(&self) -> bool {
        self.adjusted
            .iter()
            .any(|rejected| matches!(rejected.rewrite, Some(Rewrite::ResponsesApi { .. })))
    }

    /// Turns this chat completion into a request to OpenAI's Responses API, if it can be. `way_back` says how the client
    /// expects its reply.
    pub fn move_to_responses_api(&mut self, way_back: ReplyPlan, is_streamed: bool) {
        let translated =
            crossing::as_response(&self.url, &self.body.load(), &way_back.model, is_streamed);
        let Some((url, body)) = translated else {
            return;
        };
        self.url = url;
        self.body = Spooled::of(body.to_string());
        self.dialect = Dialect::Responses;
        self.way_back = Some(ReplyPlan {
            provider: Dialect::Responses,
            ..way_back
        });
        // A value that only the chat completion needed was not translated.
        self.adjusted
            .retain(|rejected| !matches!(rejected.rewrite, Some(Rewrite::Set { .. })));
    }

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
        let mut response = caller.send(self.post_to(&caller.client, &self.url)).await?;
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
                .send(self.post_to(&caller.client, url.as_str()))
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
