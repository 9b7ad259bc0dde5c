//! Whether a reply means that the message was taken, and if not, whether to try again.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::channel::Channel;
use super::service::{Service, is_under};

const FEISHU_THROTTLED: i64 = 11232;
const NTFY_DAILY_QUOTA: i64 = 42908;
const DISCORD_NEEDS_THREAD: i64 = 220_001;

#[derive(Default)]
pub struct ServiceReply {
    pub status: u16,
    pub retry_after: Option<String>,
    pub body: String,
    /// Where the reply came from, if not from the URL that was called.
    pub redirected_to: Option<Url>,
}

#[derive(Debug, Default)]
pub struct SendError {
    pub status: Option<u16>,
    /// May quote the reply, and so the URL.
    pub reason: String,
    pub advice: Option<String>,
    /// The trouble may pass, so another attempt is worth making.
    pub transient: bool,
    /// The wait that the service asked for.
    pub wait: Option<Duration>,
}

impl ServiceReply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether a JSON body reports an error in one of the usual ways.
    pub fn reports_error(&self) -> bool {
        let json = self.json();
        json["ok"] == false
            || json["success"] == false
            || json["errcode"].as_i64().is_some_and(|code| code != 0)
    }

    /// This reply as a refusal, going by HTTP alone.
    pub fn refusal(&self) -> SendError {
        let said = if self.is_page() {
            "a web page"
        } else {
            self.body.trim()
        };
        SendError {
            status: Some(self.status),
            reason: format!("HTTP {} {said}", self.status),
            advice: None,
            transient: matches!(self.status, 408 | 429 | 500..),
            wait: self
                .retry_after
                .as_ref()
                .and_then(|seconds| seconds.trim().parse().ok())
                .and_then(seconds),
        }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    fn is_page(&self) -> bool {
        self.body.trim_start().starts_with('<')
    }

    /// A redirect drops a POST's body, except that Apps Script redirects after it has run.
    fn was_redirected(&self) -> bool {
        self.redirected_to
            .as_ref()
            .is_some_and(|url| !is_under(url, "script.googleusercontent.com"))
    }
}

fn seconds(number: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number).ok()
}

impl Channel {
    pub fn judge(&self, answer: &ServiceReply) -> Result<(), SendError> {
        let json = answer.json();
        if self.is_taken(answer, &json) {
            return Ok(());
        }
        let by_http = answer.refusal();
        let transient = match self.service {
            Service::Feishu if json["code"] == FEISHU_THROTTLED => true,
            Service::Ntfy if json["code"] == NTFY_DAILY_QUOTA => false,
            Service::Line if answer.body.contains("monthly limit") => false,
            Service::Teams if answer.body.contains("HTTP error 429") => true,
            Service::Telegram if json["error_code"] == 429 => true,
            _ => by_http.transient,
        };
        let wait = json["retry_after"]
            .as_f64()
            .or(json["parameters"]["retry_after"].as_f64())
            .and_then(seconds);
        Err(SendError {
            transient,
            wait: wait.or(by_http.wait),
            advice: self.advice(answer, &json),
            ..by_http
        })
    }

    fn is_taken(&self, answer: &ServiceReply, json: &Value) -> bool {
        let body = answer.body.trim();
        match self.service {
            // LINE already has a message with this retry key.
            Service::Line if answer.status == 409 => true,
            _ if !answer.is_success() || answer.reports_error() => false,
            Service::Slack => {
                ["ok", ""].contains(&body) || json["ok"] == true || json["success"] == true
            }
            Service::Telegram => json["ok"] == true,
            Service::Feishu => *json.get("code").unwrap_or(&json["StatusCode"]) == 0,
            _ if answer.was_redirected() => false,
            Service::Webhook => true,
            _ if answer.is_page() || !json["error"].is_null() => false,
            // The retired connectors answer `1`, or an error in prose.
            Service::Teams => {
                answer.status == 202 || body.is_empty() || body == "ok" || !json.is_null()
            }
            Service::Discord | Service::GoogleChat | Service::Ntfy | Service::Line => true,
        }
    }

    fn advice(&self, answer: &ServiceReply, json: &Value) -> Option<String> {
        if let Some(chat) = json["parameters"]["migrate_to_chat_id"].as_i64() {
            return Some(format!(
                "the group has moved, so write chat_id={chat} in the URL"
            ));
        }
        let advice = match (self.service, json["code"].as_i64(), answer.status) {
            (Service::Feishu, Some(19021), _) => {
                "end the URL with ?secret= and the bot's signing secret"
            }
            (Service::Feishu, Some(19022), _) => {
                "the bot's IP list shuts the runner out, so use a signature instead"
            }
            (Service::Feishu, Some(19024), _) => {
                "the message lacks the bot's keyword, so use a signature instead"
            }
            (Service::Discord, Some(DISCORD_NEEDS_THREAD), _) => {
                "for a forum channel, add ?thread_id=ID to the URL"
            }
            (Service::Teams, ..) if is_under(&self.url, "webhook.office.com") => {
                "connector URLs ended in May 2026, so make a Workflows webhook and put its URL in `notify`"
            }
            _ if answer.was_redirected() => "the URL redirects, so put its final form in `notify`",
            (Service::Ntfy, _, 401 | 403) => {
                "end the URL with ?token= and an access token that may write to the topic"
            }
            (_, _, 401 | 403 | 404 | 410) => {
                "check that the URL in `notify` is whole and has not been revoked"
            }
            _ => return None,
        };
        Some(advice.to_owned())
    }
}
