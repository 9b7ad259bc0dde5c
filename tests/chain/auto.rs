//! What `auto` stands for.

use super::*;
use crate::support::provider::*;

const GEMINI: [&str; 13] = [
    "gemini-8-flash",
    "gemini-8-flash-001",
    "gemini-8-flash-lite",
    "gemini-9-flash",
    "gemini-9-pro",
    "gemini-10-flash-preview",
    "gemini-9.5-flash",
    "gemini-9-flash-image",
    "gemini-9-flash-preview-tts",
    "gemini-9-flash-native-audio",
    "gemini-10-argon",
    "gemma-7-27b-it",
    "lyria-9-pro",
];

#[tokio::test]
async fn it_works_on_the_first_run_and_later_from_the_stored_list() {
    let gone = || error(404, "This model is no longer available to new users.");
    let upstream = provider(move |model| match model {
        "gemini-9-flash" => Some(daily()),
        "gemini-9.5-flash" => Some(gone()),
        _ => None,
    })
    .await;
    upstream.set_list(gemini_list(&GEMINI).after(Duration::from_millis(300)));
    let job = job(&upstream.url).input("fallback_models", "AUTO");
    let run = job
        .run("ask gemini-9-flash a; test -z \"${QUOTA_GUARD_MODEL:-}\"")
        .await;
    assert_eq!(
        (run.answers(), run.verdict()),
        (vec!["gemini-8-flash answers a".into()], "ok".into()),
        "{run:?}"
    );
    assert_eq!(
        asked(&upstream),
        ["gemini-9-flash", "gemini-9.5-flash", "gemini-8-flash"]
    );

    upstream.set_list(overloaded());
    for time in [NOON, "2026-07-15T19:00:00Z"] {
        assert_eq!(
            job.clone()
                .now(time)
                .run("ask gemini-9-flash b")
                .await
                .answers(),
            ["gemini-8-flash answers b"]
        );
    }
}

#[tokio::test]
async fn it_helps_at_once_when_it_is_added_after_the_quota_is_spent() {
    let upstream = provider(|model| (model == "gemini-9-flash").then(daily)).await;
    upstream.set_list(gemini_list(&GEMINI));
    let job = job(&upstream.url).input("model", "gemini-9-flash");
    assert_eq!(job.run("ask any a").await.verdict(), "deferred daily_quota");
    assert_eq!(
        job.input("fallback_models", "auto")
            .run("ask any a")
            .await
            .answers(),
        ["gemini-9.5-flash answers a"]
    );
}

#[tokio::test]
async fn another_providers_auto_picks_from_that_providers_list() {
    let home = provider(|_| Some(daily())).await;
    let other = provider(|_| Some(daily())).await;
    other.set_list(Reply::json(
        200,
        &plain(&["their-large", "their-small", "named-small"]),
    ));
    let job = job(&home.url)
        .env("MISTRAL_BASE_URL", &other.url)
        .env("MISTRAL_API_KEY", "the-mistral-key");
    let job = job.input("fallback_models", "mistral:named-small, mistral:auto");
    assert_eq!(
        job.run("chat gpt-9-mini a").await.verdict(),
        "deferred daily_quota"
    );
    assert_eq!(asked(&other), ["named-small", "their-small"]);
    assert!(
        other
            .requests()
            .iter()
            .all(|it| it.header("authorization") == Some("Bearer the-mistral-key"))
    );
}

#[tokio::test]
async fn when_it_stands_for_nothing_the_report_says_why_and_the_command_gets_its_own_error() {
    for (list, reason) in [
        (gemini_list(&GEMINI), "as cheap as first"),
        (overloaded(), "could not be read"),
    ] {
        let upstream = first_gives(daily()).await;
        upstream.set_list(list);
        let run = job(&upstream.url)
            .input("model", "auto")
            .run("ask first a")
            .await;
        assert_eq!(
            (run.verdict().as_str(), asked(&upstream)),
            ("deferred daily_quota", vec!["first".into()])
        );
        assert!(
            run.ran.stderr.contains("auto skipped: ") && run.ran.stderr.contains(reason),
            "{run:?}"
        );
    }
}
