//! Reads the `notify` input, a list of URLs, into the chat channels that alerts are sent to.
//!
//! An entry is a URL, with a prefix such as `slack+` if its host does not show the service. No error repeats an
//! entry, because a webhook's URL is a secret.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, ensure};
use url::Url;

use guard_base::pattern::Pattern;

use super::channel::Channel;
use super::service::{Service, is_under};

const MOST_ENTRIES: usize = 50;
const SEPARATORS: [char; 4] = [',', ';', '，', '、'];
/// What YAML, JSON and chat programs put around a URL.
const WRAPPING: [char; 8] = ['"', '\'', '`', '<', '>', '[', ']', '\u{feff}'];

/// The start of an entry: perhaps a quote or `<`, and then a scheme with any prefix, as in `slack+https://`.
static URL_START: Pattern = Pattern::new(r#"^["'`<]?[a-z][a-z+:_-]*://"#);

/// Splits the list at white space and commas, and removes comments, list marks and quotes.
fn entries(text: &str) -> Vec<String> {
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
    let words = lines.flat_map(|line| {
        line.split_whitespace()
            .take_while(|word| !word.starts_with('#'))
    });
    let mut entries: Vec<String> = Vec::new();
    for entry in words
        .flat_map(split_at_commas)
        .map(|entry| entry.trim_matches(WRAPPING))
    {
        if entry.is_empty() || entry == "-" {
            continue;
        }
        match entries.last_mut() {
            // `slack: https://…` is one entry, in spite of its space.
            Some(last) if is_bare_prefix(last) => last.push_str(entry),
            _ => entries.push(entry.to_owned()),
        }
    }
    entries
}

/// Whether `entry` is only a service's prefix and a colon, such as `slack:`.
fn is_bare_prefix(entry: &str) -> bool {
    entry
        .strip_suffix(':')
        .and_then(Service::of_prefix)
        .is_some()
}

/// Splits `word` at each of `SEPARATORS`. A URL's query may hold commas, so after a `?` a separator ends the entry only
/// if another URL follows it.
fn split_at_commas(word: &str) -> Vec<&str> {
    let word = word.trim_end_matches(SEPARATORS);
    let mut entries = Vec::new();
    let mut start = 0;
    let mut in_query = false;
    for (at, character) in word.char_indices() {
        let next = at + character.len_utf8();
        in_query |= character == '?';
        let ends_entry =
            SEPARATORS.contains(&character) && (!in_query || URL_START.is_in(&word[next..]));
        if ends_entry {
            entries.push(word[start..at].trim_end_matches(SEPARATORS));
            start = next;
            in_query = false;
        }
    }
    entries.push(&word[start..]);
    entries
}

fn parse(entry: &str) -> Result<Channel> {
    let scheme = entry.split_once("://").map_or("", |(scheme, _)| scheme);
    let channel = match scheme.split_once(['+', ':']) {
        Some((prefix, _)) => {
            let url = web_url(&entry[prefix.len() + 1..])?;
            let service = Service::of_prefix(prefix)
                .with_context(|| format!("its prefix is unknown; write {}", Service::prefixes()))?;
            Channel { service, url }
        }
        None => {
            let url = web_url(entry)?;
            let service = Service::of_url(&url);
            Channel { service, url }
        }
    };
    channel.check()?;
    Ok(channel)
}

/// Parses an `http` or `https` URL, which may be in quotes or brackets.
pub fn web_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim().trim_matches(WRAPPING)).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .context("it is not a web address; paste the whole URL, starting with https://")
}

impl Channel {
    /// The channel, or the error, for each entry of a `notify` list. A channel that is listed twice is given once.
    pub fn parse_list(text: &str) -> Vec<Result<Self>> {
        let entries = entries(text);
        let numbered = entries.iter().zip(1..).take(MOST_ENTRIES);
        let mut channels: Vec<_> = numbered
            .map(|(entry, number)| parse(entry).map_err(|error| anyhow!("entry {number}: {error}")))
            .collect();
        let mut seen = HashSet::new();
        channels.retain(|entry| match entry {
            Ok(channel) => seen.insert((channel.label(), channel.url.clone())),
            Err(_) => true,
        });
        if entries.len() > MOST_ENTRIES {
            channels.push(Err(anyhow!(
                "there are {} entries; list at most {MOST_ENTRIES}",
                entries.len()
            )));
        }
        channels
    }

    /// Fails if the URL lacks something without which its service could never take a message.
    fn check(&self) -> Result<()> {
        ensure!(
            !is_under(&self.url, "notify-api.line.me"),
            "LINE Notify closed in March 2025; write https://api.line.me/v2/bot/message/push?to=ID&token=TOKEN"
        );
        let path = self.url.path().trim_end_matches('/');
        match self.service {
            // Only a URL on Discord's own hosts must have this path. With `discord+`, another host may have any.
            Service::Discord => ensure!(
                path.contains("/webhooks/") || Service::of_url(&self.url) != Service::Discord,
                "it is a Discord page, not a webhook; copy the URL from the channel's Integrations > Webhooks"
            ),
            Service::Telegram => ensure!(
                self.setting("chat_id").is_some(),
                "Telegram needs a chat; write https://api.telegram.org/botTOKEN/sendMessage?chat_id=ID"
            ),
            Service::Ntfy => ensure!(
                !path.is_empty(),
                "ntfy needs a topic; write https://ntfy.sh/TOPIC"
            ),
            Service::Line => ensure!(
                self.token().is_some()
                    && (self.setting("to").is_some() || path.ends_with("/broadcast")),
                "LINE needs a recipient and a token; write https://api.line.me/v2/bot/message/push?to=ID&token=TOKEN"
            ),
            Service::Slack
            | Service::Teams
            | Service::GoogleChat
            | Service::Feishu
            | Service::Webhook => {}
        }
        Ok(())
    }
}
