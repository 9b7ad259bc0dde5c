//! Reading `notify`. Nothing here is sent.

use guard_base::redact::Redactor;
use guard_notify::chat::Channel;
use guard_notify::chat::reply::ServiceReply;
use uuid::Uuid;

use super::{channel, message};
use crate::support::at;
use crate::support::chat::SECRET;
use crate::support::snapshot::Snapshot;

const FORMS: &[(&str, &str)] = &[
    ("https://hooks.slack.com/services/T0/B0/§", "Slack"),
    ("HTTPS://Hooks.Slack.com/services/T0/B0/§", "Slack"),
    ("https://discord.com/api/webhooks/1/§", "Discord"),
    (
        "https://canary.discordapp.com/api/v10/webhooks/1/§",
        "Discord",
    ),
    (
        "https://api.telegram.org/bot1:§/sendMessage?chat_id=@news",
        "Telegram",
    ),
    (
        "https://a.b.environment.api.powerplatform.com:443/powerautomate/workflows/1/invoke?sig=§",
        "Teams",
    ),
    (
        "https://prod-1.westus.logic.azure.com/workflows/1/invoke?sig=§",
        "Teams",
    ),
    (
        "https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=§",
        "Google Chat",
    ),
    ("https://open.feishu.cn/open-apis/bot/v2/hook/§", "Feishu"),
    (
        "https://open.larksuite.com/open-apis/bot/v2/hook/1#secret=§",
        "Feishu",
    ),
    ("https://ntfy.sh/§", "ntfy"),
    (
        "https://api.line.me/v2/bot/message/push?to=U1&token=§",
        "LINE",
    ),
    ("slack+https://chat.example.org/hooks/§", "Slack"),
    ("Slack:https://chat.example.org/hooks/§", "Slack"),
    ("slack: https://chat.example.org/hooks/§", "Slack"),
    ("ntfy+http://me:§@127.0.0.1:8080/topic", "ntfy"),
    ("webhook+https://ntfy.sh/§", "webhook"),
    ("https://§.example.org", "webhook"),
    ("https://hooks.slack.com.example.org/services/§", "webhook"),
    ("https://notdiscord.com/api/webhooks/1/§", "webhook"),
    (
        "https://ntfy.sh@example.org/§?next=https://hooks.slack.com/",
        "webhook",
    ),
];

fn target(channel: &Channel) -> String {
    channel
        .request(&message("text"), at("2026-01-01T00:00:00Z"), Uuid::nil())
        .url
        .into()
}

#[test]
fn a_service_is_known_by_its_host_or_prefix() {
    let secret = SECRET.to_lowercase();
    for (form, label) in FORMS {
        let channel = channel(&form.replace('§', &secret));
        assert_eq!(channel.label(), *label, "{form}");
        let mut redactor = Redactor::default();
        channel
            .secrets()
            .iter()
            .for_each(|secret| redactor.add(secret));
        assert!(
            redactor
                .clean(&format!("1:{secret} {secret}.example.org"))
                .matches(&secret)
                .count()
                < 2,
            "{form}"
        );
    }
}

#[test]
fn a_list_is_read_however_it_is_typed() {
    let (one, two) = (
        "https://example.org/a?tags=x,y;z",
        "ntfy+https://example.org/b",
    );
    let lists = [
        "1,2",
        "1, 2,",
        "1 2",
        "1;2",
        "1，2",
        "1,,2",
        "\u{feff}1\r\n\r\n2\r\n",
        "- 1\n- '2'",
        r#"["1","2"]"#,
        "<1> <2>",
        "# team\n1 # ours\n2",
        "1\n2\n1",
    ];
    for list in lists {
        let channels = Channel::parse_list(&list.replace('1', one).replace('2', two));
        let targets: Vec<String> = channels
            .into_iter()
            .map(|channel| target(&channel.unwrap()))
            .collect();
        assert_eq!(targets, [one, "https://example.org/b"], "{list}");
    }
}

#[test]
fn a_bad_entry_names_its_fix_and_spares_the_others() {
    let mut seen = Snapshot::default();
    let entries = [
        "hooks.slack.com/services/§",
        "tgram://§/1",
        "§+https://example.org/",
        "https://api.telegram.org/bot1:§/sendMessage",
        "https://api.line.me/v2/bot/message/push?token=§",
        "https://notify-api.line.me/api/notify?token=§",
        "https://discord.com/channels/1/§",
        "https://ntfy.sh/?token=§",
    ];
    for entry in entries {
        let mut list = Channel::parse_list(&format!(
            "https://example.org/a,{}",
            entry.replace('§', SECRET)
        ));
        let error = list.remove(1).err().unwrap().to_string();
        assert!(!error.contains(SECRET), "{error}");
        seen.case(entry).part("error", error);
        assert!(list[0].is_ok());
    }
    let too_many = Channel::parse_list(&"https://example.org/a ".repeat(51))
        .pop()
        .unwrap();
    assert_eq!(
        too_many.err().unwrap().to_string(),
        "there are 51 entries; list at most 50"
    );
    seen.check("chat_bad_addresses");
}

#[test]
fn our_settings_leave_the_url_and_the_rest_stays() {
    let urls = [
        (
            "https://discord.com/api/webhooks/1/t/slack?wait=false&thread_id=7",
            "/1/t?thread_id=7&wait=true",
        ),
        (
            "https://api.telegram.org/bot1:t?chat_id=5&parse_mode=HTML",
            "/bot1:t/sendMessage",
        ),
        (
            "https://open.feishu.cn/open-apis/bot/v2/hook/1?secret=s",
            "/hook/1",
        ),
        ("https://ntfy.sh/topic/?token=t&tags=a,b", "/topic?tags=a,b"),
        (
            "https://api.line.me/v2/bot/message/push?to=U1&token=t",
            "/push",
        ),
    ];
    for (url, ending) in urls {
        assert!(
            target(&channel(url)).ends_with(ending),
            "{}",
            target(&channel(url))
        );
    }
}

#[test]
fn an_id_stays_the_same_in_later_releases() {
    assert_eq!(channel("https://ntfy.sh/topic").id(), "ntfy-8cef37");
    let chat = |id| {
        channel(&format!(
            "https://api.telegram.org/bot1:t/sendMessage?chat_id={id}"
        ))
        .id()
    };
    assert_ne!(chat(1), chat(2));
}

#[test]
fn mutated_lists_and_replies_never_panic() {
    let noise: Vec<char> = ",;:+?#&=/@%[]\" \n、é😀".chars().collect();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut accepted = 0;
    for _ in 0..1000 {
        let mut list: Vec<char> = FORMS[rng.usize(..FORMS.len())].0.chars().collect();
        for _ in 0..rng.usize(..4) {
            let at = rng.usize(..list.len());
            list.splice(at..at + rng.usize(..2), [noise[rng.usize(..noise.len())]]);
        }
        let body = format!(
            r#"{{"ok":false,"retry_after":{}e{}}}"#,
            rng.i8(..),
            rng.i16(-400..400)
        );
        let answer = ServiceReply {
            status: 429,
            body,
            retry_after: Some("NaN".into()),
            ..ServiceReply::default()
        };
        for channel in Channel::parse_list(&String::from_iter(list))
            .into_iter()
            .flatten()
        {
            assert!(target(&channel).starts_with("http") && channel.judge(&answer).is_err());
            accepted += 1;
        }
    }
    assert!(accepted > 300);
}
