//! A chat: one place that messages are sent to, made of a chat service and a URL.
//!
//! The user has only the URL to write, so settings such as a token or a chat's id are given in its query.

use std::time::Duration;

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use url::Url;

use guard_base::redact::values::url_secrets;

use super::service::Service;

/// Bark's own keys have 22 letters and digits.
const BARK_KEY_LENGTH: usize = 22;

/// One destination. It has no `Debug`, since its URL is a credential.
#[derive(Clone)]
pub struct Chat {
    pub(super) service: Service,
    /// As the user gave it, with settings such as `token` or `chat_id` still in its query.
    pub(super) url: Url,
}

impl Chat {
    /// The service's name, such as `Slack`, which is safe to show.
    pub fn label(&self) -> String {
        self.service.name().to_owned()
    }

    /// A name for this destination that stays the same between runs and is safe to show.
    pub fn id(&self) -> String {
        // The id may be public, and the only secret in an ntfy URL is its topic, which may be guessable. The hash is
        // kept short so that many topics share it, which makes it less use for checking guesses.
        let hash = Sha256::digest(self.url.as_str());
        format!(
            "{}-{}",
            self.label().to_lowercase().replace(' ', ""),
            hex::encode(&hash[..3])
        )
    }

    /// The secret parts of the URL, which must be masked in any text that is shown.
    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = url_secrets(&self.url);
        secrets.extend(self.token());
        secrets.extend(self.setting("secret"));
        let own_key = match self.service {
            Service::Telegram => self.bot_token().map(str::to_owned),
            Service::WeCom => self.setting("key"),
            Service::PushPlus => self.pushplus_token(),
            Service::ServerChan => last_segment(self.url.path())
                .strip_suffix(".send")
                .map(str::to_owned),
            Service::Bark => Some(last_segment(&self.bark_path()).to_owned()),
            _ => None,
        };
        secrets.extend(own_key);
        secrets
    }

    /// How long to wait between two messages.
    pub fn pause(&self) -> Duration {
        self.service.pause()
    }

    /// A value from the URL's query or fragment. A `+` is not read as a space, because tokens are base64 and people
    /// paste them unencoded.
    pub fn setting(&self, name: &str) -> Option<String> {
        let mut pairs = self
            .url
            .query()
            .into_iter()
            .chain(self.url.fragment())
            .flat_map(|part| part.split('&'));
        let value = pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
        if value.is_empty() {
            return None;
        }
        Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
    }

    pub fn token(&self) -> Option<String> {
        self.setting("token")
            .or_else(|| self.setting("access_token"))
    }

    /// Telegram's token, which is in the path: `/botTOKEN/sendMessage`.
    fn bot_token(&self) -> Option<&str> {
        self.url
            .path_segments()?
            .find_map(|segment| segment.strip_prefix("bot"))
    }

    /// PushPlus takes its token in the query, or in the path: `/send/TOKEN`.
    pub(super) fn pushplus_token(&self) -> Option<String> {
        if let Some(token) = self.token() {
            return Some(token);
        }
        let path = self.url.path().trim_end_matches('/');
        let (_, token) = path.split_once("/send/")?;
        Some(token.to_owned())
    }

    /// The path up to Bark's key. The app's URLs have a sample text after the key, which Bark would show in place of
    /// ours. On a server of the user's own, folders may come before the key, so there it is known by its form.
    pub(super) fn bark_path(&self) -> String {
        let is_bark_host = Service::of_url(&self.url) == Service::Bark;
        let mut path = String::new();
        for segment in self.url.path().split('/').filter(|part| !part.is_empty()) {
            path.extend(["/", segment]);
            let looks_like_key = segment.len() == BARK_KEY_LENGTH
                && segment.chars().all(|c| c.is_ascii_alphanumeric());
            if is_bark_host || looks_like_key {
                break;
            }
        }
        path
    }

    /// The URL without these settings or its fragment. The rest of the query stays byte for byte, as it may be signed.
    pub fn url_without(&self, settings: &[&str]) -> Url {
        let is_kept = |pair: &&str| !settings.contains(&pair.split('=').next().unwrap_or_default());
        let query = self
            .url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(is_kept)
            .join("&");
        let mut url = self.url.clone();
        url.set_query(if query.is_empty() { None } else { Some(&query) });
        url.set_fragment(None);
        url
    }
}

fn last_segment(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
