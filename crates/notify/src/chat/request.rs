//! Builds the HTTP request with which each chat service takes a message. Sending it is left to the caller.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, Utc};
use hmac::{Hmac, KeyInit, Mac};
use http::Method;
use serde_json::{Value, json};
use sha2::Sha256;
use url::Url;
use uuid::Uuid;

use super::channel::Channel;
use super::layout::{Envelope, Message};
use super::service::Service;

/// Discord's message flag `SUPPRESS_EMBEDS`.
const DISCORD_NO_PREVIEWS: u32 = 1 << 2;
/// The settings in a channel's URL that are sent as a bearer token, and not in the query.
const TOKEN_SETTINGS: [&str; 2] = ["token", "access_token"];

/// An HTTP request to a chat service, or to a heartbeat service (one that raises the alarm when a job's pings stop).
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Request {
    /// A POST of plain text.
    pub fn text(url: Url, body: String) -> Self {
        Self {
            method: Method::POST,
            url,
            headers: vec![("content-type", "text/plain; charset=utf-8".into())],
            body,
        }
    }

    fn json(url: Url, body: &Value) -> Self {
        Self {
            headers: vec![("content-type", "application/json".into())],
            ..Self::text(url, body.to_string())
        }
    }

    fn add_header(&mut self, name: &'static str, value: String) {
        self.headers.push((name, value));
    }
}

impl Channel {
    /// The request that sends `message`, cut to fit the service. `retry_key` must be new for each message and the same
    /// for each attempt at it, since LINE drops a message whose key it has seen.
    pub fn request(&self, message: &Message, now: DateTime<Utc>, retry_key: Uuid) -> Request {
        let envelope = Envelope::new(self.service, message);
        let fitted = envelope.cut_to_fit(&message.text);
        let text = envelope.plain_text(&fitted);
        let plain = |body: &Value| Request::json(self.url.clone(), body);
        match self.service {
            Service::Slack => plain(
                &json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false}),
            ),
            Service::Discord => self.discord(&text),
            Service::Telegram => self.telegram(&text),
            Service::Teams => plain(&envelope.teams_card(&fitted)),
            Service::GoogleChat => plain(&json!({"text": text})),
            Service::Feishu => self.feishu(&text, now),
            Service::Ntfy => self.ntfy(text, envelope, message.urgent),
            Service::Line => self.line(&text, retry_key),
            Service::Webhook if message.json.is_null() => {
                plain(&json!({"title": message.title, "text": message.text, "link": message.link}))
            }
            Service::Webhook => plain(&message.json),
        }
    }

    fn discord(&self, text: &str) -> Request {
        let mut url = self.url_without(&["wait"]);
        // A path that ends in `/slack` or `/github` would make Discord expect that service's format.
        url.set_path(
            self.url
                .path()
                .trim_end_matches("/slack")
                .trim_end_matches("/github"),
        );
        // Without `wait`, Discord confirms a message before it knows whether it can post it.
        url.query_pairs_mut().append_pair("wait", "true");
        Request::json(
            url,
            &json!({"content": text, "allowed_mentions": {"parse": []}, "flags": DISCORD_NO_PREVIEWS}),
        )
    }

    fn telegram(&self, text: &str) -> Request {
        let mut url = self.url_without(&["chat_id", "message_thread_id", "text", "parse_mode"]);
        let path = self.url.path().trim_end_matches('/');
        if !path.to_lowercase().ends_with("/sendmessage") {
            url.set_path(&format!("{path}/sendMessage"));
        }
        let mut body = json!({
            "chat_id": self.setting("chat_id"),
            "text": text,
            "link_preview_options": {"is_disabled": true},
        });
        if let Some(thread) = self.setting("message_thread_id") {
            body["message_thread_id"] = thread
                .parse::<i64>()
                .map_or_else(|_| json!(thread), Value::from);
        }
        Request::json(url, &body)
    }

    fn feishu(&self, text: &str, now: DateTime<Utc>) -> Request {
        let mut body = json!({"msg_type": "text", "content": {"text": text}});
        if let Some(secret) = self.setting("secret") {
            // Feishu's signature is the HMAC of an empty message, with the time and the secret as its key.
            let key = format!("{}\n{secret}", now.timestamp());
            let signer = Hmac::<Sha256>::new_from_slice(key.as_bytes())
                .expect("HMAC takes a key of any length");
            body["timestamp"] = now.timestamp().to_string().into();
            body["sign"] = STANDARD.encode(signer.finalize().into_bytes()).into();
        }
        Request::json(self.url_without(&["secret"]), &body)
    }

    fn ntfy(&self, text: String, envelope: Envelope, urgent: bool) -> Request {
        let mut url = self.url_without(&TOKEN_SETTINGS);
        url.set_path(self.url.path().trim_end_matches('/'));
        let mut request = Request::text(url, text);
        if !envelope.title.is_empty() {
            request.add_header("title", header_text(envelope.title));
        }
        if let Some(link) = envelope.link {
            request.add_header("click", link);
        }
        let url_sets_priority = ["priority", "prio", "p"]
            .iter()
            .any(|name| self.setting(name).is_some());
        if urgent && !url_sets_priority {
            request.add_header("priority", "high".to_owned());
        }
        self.authorize(&mut request);
        request
    }

    fn line(&self, text: &str, retry_key: Uuid) -> Request {
        let mut body = json!({"messages": [{"type": "text", "text": text}]});
        if let Some(to) = self.setting("to") {
            body["to"] = to.into();
        }
        let url = self.url_without(&[TOKEN_SETTINGS.as_slice(), &["to"]].concat());
        let mut request = Request::json(url, &body);
        self.authorize(&mut request);
        request.add_header("x-line-retry-key", retry_key.to_string());
        request
    }

    fn authorize(&self, request: &mut Request) {
        if let Some(token) = self.token() {
            request.add_header("authorization", format!("Bearer {token}"));
        }
    }
}

/// `text` as a header's value. It is encoded as in RFC 2047 if it is not ASCII, or could be taken for that encoding.
fn header_text(text: String) -> String {
    if text.is_ascii() && !text.contains("=?") {
        text
    } else {
        format!("=?UTF-8?B?{}?=", STANDARD.encode(text))
    }
}
