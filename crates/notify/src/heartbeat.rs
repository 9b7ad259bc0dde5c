//! The pings of a dead man's switch, in the healthchecks.io form.

use anyhow::{Result, ensure};
use url::Url;
use uuid::Uuid;

use guard_base::redact::values::url_secrets;
use guard_base::text::cut_middle;

use crate::chat::address::web_url;
use crate::chat::reply::{SendError, ServiceReply};
use crate::chat::request::Request;

/// Within the 10,000 bytes that a self-hosted Healthchecks keeps.
const LONGEST_NOTE: usize = 9000;

#[derive(Clone)]
pub struct Heartbeat {
    url: Url,
}

#[derive(Clone, Copy)]
pub enum Ping<'a> {
    Start,
    Success(&'a str),
    Failure(&'a str),
}

impl Heartbeat {
    pub fn parse(url: &str) -> Result<Self> {
        let several = url.trim().contains(char::is_whitespace) || url.contains(",http");
        ensure!(!several, "it holds more than one entry; give one ping URL");
        Ok(Self { url: web_url(url)? })
    }

    pub fn secrets(&self) -> Vec<String> {
        url_secrets(&self.url)
    }

    pub fn request(&self, run: &str, ping: Ping) -> Request {
        let check = self.url.path().trim_end_matches('/');
        let (path, note) = match ping {
            Ping::Start => (format!("{check}/start"), ""),
            Ping::Success(note) => (self.url.path().to_owned(), note),
            Ping::Failure(note) => (format!("{check}/fail"), note),
        };
        let mut url = self.url.clone();
        url.set_path(&path);
        url.query_pairs_mut().append_pair(
            "rid",
            &Uuid::new_v5(&Uuid::NAMESPACE_URL, run.as_bytes()).to_string(),
        );
        Request::text(url, cut_middle(note, LONGEST_NOTE))
    }

    pub fn judge(&self, ping: Ping, answer: &ServiceReply) -> Result<(), SendError> {
        // healthchecks.io answers 200 with `OK (not found)` or `OK (rate limited)` to a ping that it drops.
        let taken = answer.is_success()
            && !answer.body.trim_start().starts_with("OK (")
            && !answer.reports_error();
        let has_no_start =
            matches!((ping, answer.status), (Ping::Start, 404)) && !self.is_healthchecks();
        if taken || has_no_start {
            return Ok(());
        }
        let unknown = answer.status == 404 || answer.body.contains("not found");
        let advice = unknown
            .then(|| "check that `heartbeat` is the ping URL of a check that exists".to_owned());
        Err(SendError {
            advice,
            ..answer.refusal()
        })
    }

    pub fn is_healthchecks(&self) -> bool {
        let mut segments = self.url.path().split('/');
        self.url.host_str() == Some("hc-ping.com")
            || segments.any(|part| part == "ping" || Uuid::try_parse(part).is_ok())
    }
}
