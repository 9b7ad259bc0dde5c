//! A secret, in any place and spelling that a request or a log can carry, is in nothing that the guard writes.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use crate::support::chat::Chat;
use crate::support::github::GitHub;
use crate::support::provider::*;
use crate::support::server::{Reply, Server};

/// Shell text that puts `$s` in its place, given `send CURL-ARGUMENT…`. `$q` is `$s` as a URL has it.
const PLACES: [&str; 16] = [
    r#"send -H "authorization: Bearer $s""#,
    r#"send -H "authorization: $s""#,
    r#"send -H "Authorization: Token $s""#,
    r#"send -H "x-api-key: first-of-two" -H "authorization: Bearer $s""#,
    r#"send -H "x-goog-api-key: first-of-two" -H "api-key: $s""#,
    r#"send -H "x-api-key: first-of-two" -H "x-api-key: $s""#,
    r#"send -H "cf-aig-authorization: Bearer $s""#,
    r#"send -H "Helicone-Auth: $s""#,
    r#"send -b "a=1; session=$s""#,
    r#"send -u "someone:$s""#,
    r#"send -u "$s:""#,
    r#"query="?api_key=$q" send"#,
    r#"query="?alt=json&access_token=$q" send"#,
    r#"echo "::add-mask::$s"; send"#,
    r#"echo "::ADD-MASK::$s" >&2; send"#,
    r##"echo "then ##[Add-Mask]$s"; send"##,
];

fn spellings(secret: &str) -> Vec<String> {
    let each = |spell: fn(char) -> String| {
        secret
            .chars()
            .map(|c| {
                if c.is_alphanumeric() {
                    c.into()
                } else {
                    spell(c)
                }
            })
            .collect()
    };
    vec![
        secret.to_owned(),
        html_escape::encode_safe(secret).into_owned(),
        each(|c| format!("&#{};", c as u32)),
        each(|c| format!("&#x{:X};", c as u32)),
        each(|c| format!("\\u{:04x}", c as u32)),
        each(|c| format!("&amp;#{};", c as u32)),
        utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string(),
        STANDARD.encode(secret),
        URL_SAFE_NO_PAD.encode(secret),
    ]
}

#[tokio::test]
async fn a_planted_secret_is_in_no_issue_message_report_or_state() {
    for (seed, place) in PLACES.into_iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        // Letters alone, so that no rule about the shapes of keys can find it.
        let words: [String; 3] =
            std::array::from_fn(|_| (0..7).map(|_| random.lowercase()).collect());
        let [one, two] = [(); 2].map(|()| random.choice(['/', '+', '&', '<', '\'']).unwrap());
        let secret = format!("{}{one}{}{two}{}", words[0], words[1], words[2]);
        let quoted = spellings(&secret).join(" , ");
        let refusal = format!("Requests per day limit exceeded for {quoted} , {END_OF_ERROR}");
        let upstream = Server::start(move |_| Reply::new(429, refusal.clone())).await;
        let github = GitHub::start().await;
        let chat = Chat::start("webhook").await;
        let beat = Chat::start("healthchecks").await;
        let job = github
            .point(job(&upstream.url))
            .input("notify", &chat.url)
            .input("heartbeat", &beat.url);
        let job = job
            .input("log_lines", 50)
            .env("GITHUB_STEP_SUMMARY", "summary.md")
            .env("GITHUB_OUTPUT", "outputs");
        job.write(
            "in.txt",
            format!(
                "{secret}\n{}\n",
                utf8_percent_encode(&secret, NON_ALPHANUMERIC)
            ),
        );
        let send = r#"send() { curl -s "$@" -d '{"model":"first"}' "$OPENAI_BASE_URL/chat/completions${query:-}" | tee -a $QUOTA_GUARD_NOTICES; }"#;
        let run = job
            .run(&format!(
                "{send}; {{ read -r s; read -r q; }} < in.txt; {place}; false"
            ))
            .await;

        let state = glob::glob(job.path("state/**/*.json").to_str().unwrap())
            .unwrap()
            .flatten();
        let state: String = state
            .map(|file| std::fs::read_to_string(file).unwrap())
            .collect();
        let written = [
            state,
            run.report.to_string(),
            format!("{:?}", github.issues()),
            chat.messages().concat(),
            job.read("summary.md"),
        ];
        assert!(
            written.iter().all(|text| text.contains(END_OF_ERROR)),
            "{place}: {written:#?}"
        );
        let all = [
            written.concat(),
            beat.messages().concat(),
            job.read("outputs"),
        ]
        .concat();
        for leak in words.iter().chain(&spellings(&secret)) {
            assert!(!all.contains(leak.as_str()), "{place}: {leak} is in {all}");
        }
    }
}

#[tokio::test]
async fn arguments_and_env_files_stay_out_of_what_people_read() {
    let chat = Chat::start("webhook").await;
    let job = job("")
        .input("name", "")
        .input("notify", &chat.url)
        .input("log_lines", 5);
    job.write("job.sh", "echo $3 $4; cat .env; false");
    job.write(".env", "DB_PASSWORD=letmeinplease\n");
    let run = job.reported(
        job.call(&[
            "run",
            "--",
            "sh",
            "job.sh",
            "opensesame",
            "--password",
            "swordfish",
            "--api-key=rosebudrose",
        ])
        .await,
    );
    assert_eq!(
        (&run.report["name"], &run.report["log"]),
        (
            &json!("sh job.sh"),
            &json!(["*** --api-key=***", "DB_PASSWORD=***"])
        )
    );
    assert!(!format!("{}{:?}", run.report, chat.messages()).contains("opensesame"));
    let run = job
        .input("command", "PIN=opensesame ./absent a b")
        .call(&["run"])
        .await;
    assert!(!format!("{}{:?}", run.stderr, chat.messages()).contains("opensesame"));
}
