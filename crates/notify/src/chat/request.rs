//! The request that each service takes.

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

const DISCORD_NO_PREVIEWS: u32 = 1 << 2;
const TOKEN_SETTINGS: [&str; 2] = ["token", "access_token"];

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Request {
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

    fn header(mut self, name: &'static str, value: Option<String>) -> Self {
        self.headers.extend(value.map(|value| (name, value)));
        self
    }
}

impl Channel {
    /// `key` is new for each message, and lets LINE know a repeat.
    pub fn request(&self, message: &Message, now: DateTime<Utc>, key: Uuid) -> Request {
        let envelope = Envelope::new(self.service, message);
        let fitted = envelope.fitted(&message.text);
        let text = envelope.around(&fitted);
        let plain = |body: &Value| Request::json(self.url.clone(), body);
        match self.service {
            Service::Slack => plain(
                &json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false}),
            ),
            Service::Discord => self.discord(&text),
            Service::Telegram => self.telegram(&text),
            Service::Teams => plain(&envelope.card(&fitted)),
            Service::GoogleChat => plain(&json!({"text": text})),
            Service::Feishu => self.feishu(&text, now),
            Service::Ntfy => self.ntfy(text, envelope, message.urgent),
            Service::Line => self.line(&text, key),
            Service::Webhook if message.json.is_null() => {
                plain(&json!({"title": message.title, "text": message.text, "link": message.link}))
            }
            Service::Webhook => plain(&message.json),
        }
    }

    fn discord(&self, text: &str) -> Request {
        let mut url = self.url_without(&["wait"]);
        // These endings make Discord expect another service's format.
        url.set_path(
            self.url
                .path()
                .trim_end_matches("/slack")
                .trim_end_matches("/github"),
        );
        // Without this, Discord confirms a message that it then loses.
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
        let mut body = json!({"chat_id": self.setting("chat_id"), "text": text, "link_preview_options": {"is_disabled": true}});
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
        let raised = urgent
            && ["priority", "prio", "p"]
                .iter()
                .all(|name| self.setting(name).is_none());
        Request::text(url, text)
            .header(
                "title",
                Some(envelope.title)
                    .filter(|title| !title.is_empty())
                    .map(header_text),
            )
            .header("click", envelope.link)
            .header("priority", raised.then(|| "high".to_owned()))
            .header("authorization", self.bearer())
    }

    fn line(&self, text: &str, key: Uuid) -> Request {
        let mut body = json!({"messages": [{"type": "text", "text": text}]});
        if let Some(to) = self.setting("to") {
            body["to"] = to.into();
        }
        Request::json(
            self.url_without(&[TOKEN_SETTINGS.as_slice(), &["to"]].concat()),
            &body,
        )
        .header("authorization", self.bearer())
        .header("x-line-retry-key", Some(key.to_string()))
    }

    fn bearer(&self) -> Option<String> {
        self.token().map(|token| format!("Bearer {token}"))
    }
}

/// RFC 2047, where a header could not hold the text as it is.
fn header_text(text: String) -> String {
    if text.is_ascii() && !text.contains("=?") {
        text
    } else {
        format!("=?UTF-8?B?{}?=", STANDARD.encode(text))
    }
}
