//! The chat services that alerts can go to, and how an entry of the `notify` input is recognised as one of them: by
//! its URL, or by a prefix such as `slack+`.

use url::Url;

use self::Service::{Discord, Feishu, GoogleChat, Line, Ntfy, Slack, Teams, Telegram, Webhook};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Slack,
    Discord,
    Telegram,
    Teams,
    GoogleChat,
    Feishu,
    Ntfy,
    Line,
    /// Any other URL, which is sent JSON.
    Webhook,
}

struct KnownService {
    service: Service,
    name: &'static str,
    /// The prefixes that select it. An error suggests the first.
    prefixes: &'static [&'static str],
    /// The URLs that select it. In `feishu.cn/bot/`, the host must be `feishu.cn` or a subdomain, and the path must
    /// have `/bot/` somewhere in it.
    addresses: &'static [&'static str],
}

const SERVICES: [KnownService; 9] = [
    KnownService {
        service: Slack,
        name: "Slack",
        prefixes: &["slack"],
        addresses: &["hooks.slack.com/", "hooks.slack-gov.com/"],
    },
    KnownService {
        service: Discord,
        name: "Discord",
        prefixes: &["discord"],
        addresses: &["discord.com/", "discordapp.com/"],
    },
    KnownService {
        service: Telegram,
        name: "Telegram",
        prefixes: &["telegram"],
        addresses: &["api.telegram.org/"],
    },
    KnownService {
        service: Teams,
        name: "Teams",
        prefixes: &["teams", "msteams"],
        addresses: &[
            "api.powerplatform.com/workflows/",
            "logic.azure.com/workflows/",
            "webhook.office.com/",
        ],
    },
    KnownService {
        service: GoogleChat,
        name: "Google Chat",
        prefixes: &["googlechat", "gchat"],
        addresses: &["chat.googleapis.com/"],
    },
    KnownService {
        service: Feishu,
        name: "Feishu",
        prefixes: &["feishu", "lark"],
        addresses: &[
            "feishu.cn/bot/",
            "larksuite.com/bot/",
            "larkoffice.com/bot/",
        ],
    },
    KnownService {
        service: Ntfy,
        name: "ntfy",
        prefixes: &["ntfy"],
        addresses: &["ntfy.sh/"],
    },
    KnownService {
        service: Line,
        name: "LINE",
        prefixes: &["line"],
        addresses: &["api.line.me/"],
    },
    KnownService {
        service: Webhook,
        name: "webhook",
        prefixes: &["webhook", "json"],
        addresses: &[],
    },
];

impl Service {
    pub fn of_url(url: &Url) -> Self {
        SERVICES
            .iter()
            .find(|known| known.addresses.iter().any(|address| is_at(url, address)))
            .map_or(Webhook, |known| known.service)
    }

    pub fn of_prefix(prefix: &str) -> Option<Self> {
        let prefix = prefix.to_lowercase().replace(['-', '_'], "");
        SERVICES
            .iter()
            .find(|known| known.prefixes.contains(&prefix.as_str()))
            .map(|known| known.service)
    }

    /// The first prefix of each service, as a list in prose.
    pub fn prefixes() -> String {
        let [others @ .., last] = SERVICES.map(|known| format!("{}+", known.prefixes[0]));
        format!("{} or {last}", others.join(", "))
    }

    pub fn name(self) -> &'static str {
        SERVICES
            .iter()
            .find(|known| known.service == self)
            .map_or("", |known| known.name)
    }
}

/// Whether `url` matches one of a `KnownService`'s `addresses`.
fn is_at(url: &Url, address: &str) -> bool {
    let Some(slash) = address.find('/') else {
        return false;
    };
    let (domain, path) = address.split_at(slash);
    is_under(url, domain) && url.path().contains(path)
}

/// Whether the URL's host is `domain` or one of its subdomains.
pub fn is_under(url: &Url, domain: &str) -> bool {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    host.strip_suffix(domain)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
