//! A fallback that cannot work is told once, before the day on which it is needed.

use super::*;
use crate::support::provider::*;
use crate::support::{chat::Chat, github::GitHub};

#[tokio::test]
async fn a_missing_key_is_told_once_and_its_issue_closes_when_the_key_is_there() {
    let upstream = unhurried().await;
    let github = GitHub::start().await;
    let chat = Chat::start("slack").await;
    let job = github
        .point(job(&upstream.url))
        .input("notify", &chat.url)
        .input("fallback_models", "groq:second");
    // A day with nothing to ask must not make the next day's finding news again.
    let days = [
        (14, "ask first a"),
        (15, "ask first a"),
        (16, "true"),
        (28, "ask first a"),
    ];
    for (day, script) in days {
        let run = job
            .clone()
            .now(format!("2026-07-{day}T19:00:00Z"))
            .run(script)
            .await;
        assert!(run.is_green(), "{run:?}");
    }
    let [issue] = &github.issues()[..] else {
        panic!("{:?}", github.issues())
    };
    assert!(issue.open && issue.comments.is_empty());
    assert!(issue.title.ends_with("a fallback cannot work"), "{issue:?}");
    let [message] = &chat.messages()[..] else {
        panic!("{:?}", chat.messages())
    };
    assert!(
        format!("{message:?}").contains("GROQ_API_KEY is not set"),
        "{message:?}"
    );

    let fixed = job
        .env("GROQ_API_KEY", "the-key-for-groq")
        .now("2026-07-29T19:00:00Z");
    assert_eq!(fixed.run("ask first a").await.verdict(), "ok");
    assert!(!github.issues()[0].open);
}

#[tokio::test]
async fn a_refused_key_and_an_auto_with_nothing_to_pick_are_found_on_a_good_day() {
    let dear = Reply::json(200, &plain(&["openai/gpt-oss-120b", "qwen/qwen3.8-27b"]));
    let cases = [
        (
            "groq:second",
            error(401, "Invalid API Key"),
            "ok auth",
            "refuses the key",
        ),
        (
            "groq:auto",
            dear,
            "ok model_gone",
            "as cheap as gpt-4o-mini",
        ),
        ("groq:auto", overloaded(), "ok", "Delivered."),
    ];
    for (chain, list, verdict, words) in cases {
        let home = unhurried().await;
        let groq = unhurried().await;
        groq.set_list(list);
        let run = job(&home.url)
            .env("GROQ_BASE_URL", &groq.url)
            .env("GROQ_API_KEY", "the-key-for-groq")
            .input("fallback_models", chain)
            .run("chat gpt-4o-mini a")
            .await;
        assert_eq!(
            (run.verdict().as_str(), run.is_green()),
            (verdict, true),
            "{run:?}"
        );
        assert!(
            run.report["summary"].as_str().unwrap().contains(words),
            "{run:?}"
        );
    }
}

#[tokio::test]
async fn an_auto_that_a_free_tier_would_open_is_not_called_unusable() {
    let upstream = unhurried().await;
    upstream.set_list(gemini_list(&["gemini-98-flash", "gemini-99-flash"]));
    let job = job(&upstream.url).input("fallback_models", "auto");
    assert_eq!(job.run("ask gemini-99-flash a").await.verdict(), "ok");
}
