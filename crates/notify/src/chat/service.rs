//! The services, and how each is recognised.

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
    Webhook,
}

/// Each service, its name, the prefixes that select it, and its addresses: a domain and a part of the path.
const SERVICES: [(Service, &str, &[&str], &[&str]); 9] = [
    (
        Slack,
        "Slack",
        &["slack"],
        &["hooks.slack.com/", "hooks.slack-gov.com/"],
    ),
    (
        Discord,
        "Discord",
        &["discord"],
        &["discord.com/", "discordapp.com/"],
    ),
    (Telegram, "Telegram", &["telegram"], &["api.telegram.org/"]),
    (
        Teams,
        "Teams",
        &["teams", "msteams"],
        &[
            "api.powerplatform.com/workflows/",
            "logic.azure.com/workflows/",
            "webhook.office.com/",
        ],
    ),
    (
        GoogleChat,
        "Google Chat",
        &["googlechat", "gchat"],
        &["chat.googleapis.com/"],
    ),
    (
        Feishu,
        "Feishu",
        &["feishu", "lark"],
        &[
            "feishu.cn/bot/",
            "larksuite.com/bot/",
            "larkoffice.com/bot/",
        ],
    ),
    (Ntfy, "ntfy", &["ntfy"], &["ntfy.sh/"]),
    (Line, "LINE", &["line"], &["api.line.me/"]),
    (Webhook, "webhook", &["webhook", "json"], &[]),
];

impl Service {
    pub fn of_url(url: &Url) -> Self {
        let is_at = |address: &&str| {
            address.find('/').is_some_and(|at| {
                is_under(url, &address[..at]) && url.path().contains(&address[at..])
            })
        };
        SERVICES
            .iter()
            .find(|(.., addresses)| addresses.iter().any(is_at))
            .map_or(Webhook, |(service, ..)| *service)
    }

    pub fn of_prefix(prefix: &str) -> Option<Self> {
        let prefix = prefix.to_lowercase().replace(['-', '_'], "");
        SERVICES
            .iter()
            .find(|(_, _, prefixes, _)| prefixes.contains(&prefix.as_str()))
            .map(|(service, ..)| *service)
    }

    /// The first prefix of each service, as a list in prose.
    pub fn prefixes() -> String {
        let [others @ .., last] = SERVICES.map(|(_, _, prefixes, _)| format!("{}+", prefixes[0]));
        format!("{} or {last}", others.join(", "))
    }

    pub fn name(self) -> &'static str {
        SERVICES
            .iter()
            .find(|(service, ..)| *service == self)
            .map_or("", |(_, name, ..)| name)
    }
}

pub fn is_under(url: &Url, domain: &str) -> bool {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    host.strip_suffix(domain)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
