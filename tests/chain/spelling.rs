//! Entries that are written as LiteLLM writes them.

use super::*;
use crate::support::provider::*;

#[tokio::test]
async fn a_provider_before_a_slash_gets_the_request_with_its_own_key() {
    let home = first_gives(daily()).await;
    let groq = provider(|_| None).await;
    let run = job(&home.url)
        .env("GROQ_BASE_URL", &groq.url)
        .env("GROQ_API_KEY", "the-key-for-groq")
        .input("fallback_models", "groq/openai/gpt-oss-20b")
        .run("ask first a")
        .await;
    assert_eq!(run.answers(), ["openai/gpt-oss-20b answers a"], "{run:?}");
    assert_eq!(
        run.report["models_used"],
        json!(["groq:openai/gpt-oss-20b"])
    );
    assert_eq!(
        groq.requests()[0].header("authorization"),
        Some("Bearer the-key-for-groq")
    );
}

#[tokio::test]
async fn a_server_of_no_known_kind_keeps_the_name_unless_its_list_clearly_lacks_it() {
    let list = |names: &[&str]| Reply::json(200, &plain(names)).after(Duration::from_millis(200));
    let cases = [
        (list(&["first", "groq/second"]), "groq/second answers a"),
        (list(&["first", "groq/*"]), "groq/second answers a"),
        (error(404, "Not found"), "groq/second answers a"),
        (list(&["first", "other"]), "second answers a"),
    ];
    for (list, answer) in cases {
        let relay = first_gives(daily()).await;
        relay.set_list(list);
        let groq = provider(|_| None).await;
        let run = job(&relay.url)
            .env("GROQ_BASE_URL", &groq.url)
            .env("GROQ_API_KEY", "the-key-for-groq")
            .input("fallback_models", "groq/second")
            .run("chat first a")
            .await;
        assert_eq!(
            (run.answers(), run.verdict()),
            (vec![answer.into()], "ok".into()),
            "{run:?}"
        );
    }
}
