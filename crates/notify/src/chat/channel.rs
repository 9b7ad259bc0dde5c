//! One chat destination, and the settings that its URL carries.

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use url::Url;

use guard_base::redact::values::url_secrets;
use guard_base::text::hex;

use super::service::Service;

/// One destination. It has no `Debug`, since its URL is a credential.
#[derive(Clone)]
pub struct Channel {
    pub(super) service: Service,
    /// As the user gave it, with any settings of ours still in its query.
    pub(super) url: Url,
}

impl Channel {
    /// Such as `Slack`. Holds no secret.
    pub fn label(&self) -> String {
        self.service.name().to_owned()
    }

    /// Stable between runs, different for each destination, and holds no secret.
    pub fn id(&self) -> String {
        // Short on purpose: it may be public, and a longer hash would confirm a guess at an ntfy topic.
        let hash = Sha256::digest(self.url.as_str());
        format!(
            "{}-{}",
            self.label().to_lowercase().replace(' ', ""),
            hex(&hash[..3])
        )
    }

    /// The values to give a `Redactor`.
    pub fn secrets(&self) -> Vec<String> {
        let bot_token = self
            .bot_token()
            .filter(|_| self.service == Service::Telegram)
            .map(str::to_owned);
        url_secrets(&self.url)
            .into_iter()
            .chain(self.token())
            .chain(self.setting("secret"))
            .chain(bot_token)
            .collect()
    }

    /// A value from the query or the fragment. A `+` stays: tokens are base64, and are pasted as they are.
    pub fn setting(&self, name: &str) -> Option<String> {
        let mut pairs = self
            .url
            .query()
            .into_iter()
            .chain(self.url.fragment())
            .flat_map(|part| part.split('&'));
        let value = pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
        Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
            .filter(|value| !value.is_empty())
    }

    pub fn token(&self) -> Option<String> {
        self.setting("token")
            .or_else(|| self.setting("access_token"))
    }

    fn bot_token(&self) -> Option<&str> {
        self.url
            .path_segments()?
            .find_map(|segment| segment.strip_prefix("bot"))
    }

    /// The rest of the query stays byte for byte, since it may be signed.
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
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        url.set_fragment(None);
        url
    }
}
