//! Secrets are removed by value and by shape, and ordinary text is left alone.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::Redactor;

fn knowing(variables: &[(&str, &str)]) -> Redactor {
    Redactor::from_env(&variables.iter().copied().collect())
}

/// Keys are made at run time, so that no scanner takes this file for a leak.
fn random(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    "q7Z"
        .chars()
        .chain(std::iter::repeat_with(|| rng.alphanumeric()))
        .take(length)
        .collect()
}

#[test]
fn a_variable_is_secret_by_its_name() {
    let names = "GEMINI_API_KEY GEMINI_API_KEY_2 API_KEYS apiKey OPENAI_APIKEY GH_PAT GITHUB_TOKEN CLIENT_SECRET \
        PGPASSWORD SMTP_PASS MAIL_PW MYSQL_PWD FEISHU_WEBHOOK SCKEY SITE_COOKIE BASIC_AUTH SENTRY_DSN INPUT_API-KEY";
    for name in names.split_whitespace() {
        assert_eq!(
            knowing(&[(name, " plain-value\n")]).clean("got plain-value."),
            "got ***.",
            "{name}"
        );
    }
    assert_eq!(
        knowing(&[("SMTP_PASSWORD", "48151623")]).clean("login 48151623"),
        "login ***"
    );
}

#[test]
fn settings_are_not_secrets() {
    let settings = [
        ("MAX_TOKENS", "4096"),
        ("MAX_OUTPUT_TOKENS", "1000000"),
        ("TOKENS_PER_MINUTE", "250,000"),
        ("TOKEN_TTL", "3600s"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("USE_API_KEY", "True"),
        ("OPENAI_API_KEY", "EMPTY"),
        (
            "GOOGLE_APPLICATION_CREDENTIALS",
            "/home/runner/work/creds.json",
        ),
        ("SSH_AUTH_SOCK", "/tmp/ssh-a1/agent.7"),
        ("KEY_FILE", "keys.txt"),
        ("PWD", "/srv"),
        ("MODEL_KEY", "gemini-2.5-flash"),
        ("CACHE_KEY", "news-digest"),
        ("KEYWORDS", "quota,limit"),
        ("GIT_AUTHOR_NAME", "github-actions"),
        ("OPENAI_BASE_URL", "https://api.groq.com/openai/v1"),
    ];
    let text = settings
        .map(|(name, value)| format!("{name} is {value}"))
        .join("\n");
    assert_eq!(knowing(&settings).clean(&text), text);
}

#[test]
fn pieces_of_a_value_are_removed_alone() {
    let one = random(20);
    let two = random(24);
    let account = json!({"type": "service_account", "private_key": format!("{one}\n{two}\n")});
    let values = [
        ("API_KEYS", format!("{one},{two}")),
        ("API_KEYS", format!("{one}; {two}")),
        ("API_KEYS", json!([one, two]).to_string()),
        ("DEPLOY_KEY", format!("{one}\r\n{two}\r\n")),
        ("SITE_COOKIE", format!("a={one}; b={two}")),
        ("GCP_CREDENTIALS", format!("{account:#}")),
        (
            "DATABASE_URL",
            format!("postgres://app:{one}@db.example/news?api_key={two}"),
        ),
        (
            "ALERT_WEBHOOK",
            format!("https://example.org/in/{one}?token={two}"),
        ),
    ];
    for (name, value) in values {
        let cleaned =
            knowing(&[(name, &value)]).clean(&format!("{one} and {two} of a service_account"));
        assert_eq!(cleaned, "*** and *** of a service_account", "{value}");
    }
}

#[test]
fn encoded_forms_are_removed() {
    let secret = "p@ss \"wörd\"/+?>~\\ 😀&9";
    let redactor = knowing(&[("PASSWORD", secret)]);
    let quoted = json!(secret).to_string();
    let percent = utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string();
    let forms = [
        percent.clone(),
        percent.to_lowercase(),
        percent.replace("%2F", "/"),
        percent.replace('%', "%25"),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        quoted
            .replace('ö', r"\u00f6")
            .replace('😀', r"\ud83d\ude00")
            .replace('/', r"\/")
            .replace('&', r"\u0026"),
        json!(quoted).to_string(),
        quoted,
        STANDARD.encode(secret),
        secret.replace("ss", "\x1b[1mss\x1b[0m"),
    ];
    for form in forms {
        assert_eq!(
            redactor
                .clean(&format!("<{form}>"))
                .replace(['"', '\\'], ""),
            "<***>",
            "{form}"
        );
    }
    for before in ["", "u", "u:"] {
        for engine in [STANDARD, URL_SAFE_NO_PAD] {
            let cleaned = redactor.clean(&engine.encode(format!("{before}{secret}\n")));
            assert!(cleaned.contains("***") && cleaned.len() <= 10, "{cleaned}");
        }
    }
}

#[test]
fn base64_that_is_broken_into_lines_is_removed() {
    let secret = random(150);
    let encoded = STANDARD.encode(&secret);
    let text = format!(
        "key: {}\n{}\n{}\ndone",
        &encoded[..76],
        &encoded[76..152],
        &encoded[152..]
    );
    assert_eq!(
        knowing(&[("API_KEY", &secret)]).clean(&text),
        "key: ***\ndone"
    );
}

#[test]
fn added_values_are_removed_without_harm_to_words() {
    let mut redactor = Redactor::default();
    for secret in [
        "Bearer local-key-1",
        "test",
        "",
        "a",
        "abcdefgh12",
        "gh12345678",
    ] {
        redactor.add(secret);
    }
    assert_eq!(
        redactor.clean("local-key-1, a test, latest, abcdefgh12345678"),
        "***, a ***, latest, ***"
    );
}

#[test]
fn endless_masking_keeps_the_first_and_the_latest() {
    let mut redactor = knowing(&[("API_KEY", "from-the-start")]);
    for number in 0..10_000 {
        redactor.add(&format!("mask-{number}-x"));
    }
    assert_eq!(
        redactor.clean("from-the-start mask-0-x mask-5000-x mask-9999-x"),
        "*** *** mask-5000-x ***"
    );
}

#[test]
fn keys_are_known_by_their_shape() {
    let prefixes = "AIza AQ. ya29. sk- sk-proj- sk-ant-api03- sk-or-v1- gsk_ csk- xai- hf_ ghp_ ghs_ github_pat_ \
        xoxb-1234- 123456789:AA";
    let keys = prefixes
        .split_whitespace()
        .map(|prefix| format!("{prefix}{}", random(40)));
    let others = [
        format!("AKIA{}", random(16).to_uppercase()),
        format!("eyJ{0}.eyJ{0}.{0}", random(20)),
    ];
    for key in keys.chain(others) {
        let cleaned = Redactor::default().clean(&format!(r"鍵{key} bad\n{key}%3D{key}."));
        assert_eq!(
            cleaned.trim_end_matches('.'),
            r"鍵*** bad\n***%3D***",
            "{key}"
        );
    }
}

#[test]
fn secrets_are_known_by_their_place() {
    let places = [
        "https://example.org/v1/models/m:generateContent?key=§&alt=sse",
        "https://chat.googleapis.com/v1/spaces/A/messages?key=§&token=§",
        "https://hooks.slack.com/services/§",
        "with url: /api/webhooks/§ (Caused by",
        "https://open.feishu.cn/open-apis/bot/v2/hook/§",
        "https://hc-ping.com/§",
        "https://app:§@example.org/a@b",
        "{'Authorization': 'Basic §'}",
        "sent Bearer § twice",
        r#"{\"x-api-key\": \"§\"}"#,
        "AWS_SECRET_ACCESS_KEY=§",
    ];
    for place in places {
        assert_eq!(
            Redactor::default().clean(&place.replace('§', &random(32))),
            place.replace('§', "***")
        );
    }
}

#[test]
fn a_private_key_is_removed_whole_or_cut() {
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let body = format!("{0}\n{0}", random(64));
    for key in [
        format!("{begin}\n{body}\nAb==\n{end}"),
        format!("{begin}\n{body}"),
        format!("{body}\nAb==\n{end}"),
    ] {
        let text = format!("read: {key}\nError: 429");
        assert_eq!(Redactor::default().clean(&text), "read: ***\nError: 429");
        assert_eq!(
            Redactor::default().clean(&json!(text).to_string()),
            r#""read: ***\nError: 429""#
        );
    }
}

#[test]
fn ordinary_text_is_untouched() {
    let text = r#""quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier", "retryDelay": "34s"
        models/gemini-2.5-flash-lite-preview-06-17 meta-llama/Llama-4-Scout-17B-16E-Instruct max_tokens=4096
        https://example.org/sk-hynix-posts-record-profit-in-2026?utm_source=rss&id=12345678 task-0123456789abcdef01234
        Missing bearer authentication in header. Invalid token: unexpected_end_of_input; api_key=os.environ["A_KEY"]
        commit 27d5ce7f107fe9357f9df03efb73ab90386fccae, 100%25 of C:\new\table, hf_hub_download, http://[::1]:80/a@b"#;
    assert_eq!(Redactor::default().clean(text), text);
}

#[test]
fn a_secret_is_removed_from_any_surroundings() {
    let pieces = [
        "%", "%2", "%C3", "\\", r"\u", r"\ud83d", r"\u00e9", "é", "😀", "\x1b[m", "?key=", "://",
        "\n", "a", "\"",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut noise = || {
        (0..rng.usize(..12))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect::<String>()
    };
    for _ in 0..500 {
        let mut redactor = knowing(&[
            ("API_KEY", "needle-value"),
            ("A_TOKEN", &noise()),
            ("URL", &noise()),
        ]);
        redactor.add(&noise());
        let text = format!("{}needle-value{}", noise(), noise());
        assert!(!redactor.clean(&text).contains("needle"), "{text:?}");
    }
}
