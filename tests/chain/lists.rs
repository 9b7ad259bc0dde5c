//! A fallback that its provider does not list is told before it is needed, at no cost to the job.

use std::time::Instant;

use super::*;
use crate::support::provider::*;
use crate::support::{chat::Chat, github::GitHub, server::Piece};

#[tokio::test]
async fn a_misspelt_fallback_is_told_once_from_one_list_a_day_and_its_issue_closes_with_the_fix() {
    let upstream = unhurried().await;
    let github = GitHub::start().await;
    let chat = Chat::start("slack").await;
    upstream.set_list(gemini_list(&["first", "second-model"]));
    let job = github
        .point(job(&upstream.url))
        .input("notify", &chat.url)
        .input("fallback_models", "secnod-model");
    for (time, lists, messages) in [
        (NOON, 1, 1),
        ("2026-07-14T22:00:00Z", 1, 0),
        ("2026-07-15T18:00:00Z", 2, 0),
    ] {
        let run = job.clone().now(time).run("ask first a").await;
        assert_eq!(
            (run.verdict().as_str(), run.is_green()),
            ("ok model_gone", true),
            "{run:?}"
        );
        assert!(
            run.ran
                .stderr
                .contains("secnod-model: its provider does not list it, so it is misspelt or retired (the nearest name is second-model)"),
            "{run:?}"
        );
        assert_eq!(
            (upstream.list_requests().len(), chat.take().len()),
            (lists, messages),
            "{time}"
        );
    }
    assert!(matches!(&github.issues()[..], [issue] if issue.open && issue.comments.is_empty()));
    let list = &upstream.list_requests()[0];
    assert_eq!(
        (&*list.path, &*list.query),
        ("/v1beta/models", "pageSize=1000")
    );
    assert_eq!(list.header("x-goog-api-key"), Some(KEY));

    let fixed = job
        .input("fallback_models", "models/second-model")
        .now("2026-07-15T19:00:00Z");
    assert_eq!(fixed.run("ask first a").await.verdict(), "ok");
    assert!(!github.issues()[0].open);
}

#[tokio::test]
async fn a_model_newer_than_the_stored_list_raises_no_alarm() {
    let upstream = unhurried().await;
    upstream.set_list(gemini_list(&["first", "second"]));
    let job = job(&upstream.url);
    job.clone()
        .input("fallback_models", "second")
        .run("ask first a")
        .await;
    upstream.set_list(overloaded());
    assert_eq!(
        job.input("fallback_models", "third")
            .run("ask first a")
            .await
            .verdict(),
        "ok"
    );
}

#[tokio::test]
async fn a_fallback_that_answers_outranks_the_list() {
    let upstream = Server::start(|it| {
        if model(it) == "first" {
            daily()
        } else {
            answer(it)
        }
        .after(Duration::from_millis(200))
    })
    .await;
    upstream.set_list(gemini_list(&["first"]));
    let run = job(&upstream.url)
        .input("fallback_models", "alias")
        .run("ask first a")
        .await;
    assert_eq!(
        (run.verdict().as_str(), upstream.list_requests().len()),
        ("ok", 1)
    );
}

#[tokio::test]
async fn a_list_that_is_slow_refused_or_damaged_changes_nothing() {
    let third = unhurried().await;
    let lists = [
        Reply::silence(),
        error(401, "API key not valid."),
        daily(),
        Reply::new(200, "<html>Sign in</html>"),
        Reply::json(200, &json!({"models": []})),
        Reply::json(
            200,
            &json!({"models": [{"name": "models/first"}], "nextPageToken": "more"}),
        ),
        Reply::pieces(
            200,
            vec![Piece::Data(r#"{"models":[{"name":"#.into()), Piece::Cut],
        ),
        Reply::new(307, "").header("location", format!("{}/v1beta/models", third.url)),
    ];
    let check = async |list: Reply| {
        let upstream = unhurried().await;
        upstream.set_list(list);
        let guard = job(&upstream.url)
            .input("fallback_models", "second, auto")
            .open()
            .await;
        let start = Instant::now();
        let reply = guard
            .post(
                "GOOGLE_GEMINI_BASE_URL",
                "/v1beta/models/first:generateContent",
            )
            .body("{}")
            .send()
            .await;
        let run = guard.close().await;
        assert!(
            start.elapsed() < Duration::from_secs(9),
            "the list's own timeout was waited for"
        );
        assert_eq!(
            (reply.unwrap().status().as_u16(), run.verdict().as_str()),
            (200, "ok"),
            "{run:?}"
        );
        assert_eq!(
            (&run.report["warnings"], upstream.list_requests().len()),
            (&json!([]), 1)
        );
    };
    futures_util::future::join_all(lists.map(check)).await;
    assert!(third.list_requests().is_empty());
}

#[tokio::test]
async fn each_key_goes_only_to_its_own_provider_and_only_if_that_is_named_or_called() {
    let home = unhurried().await;
    let named = unhurried().await;
    let claude = unhurried().await;
    let idle = unhurried().await;
    named.set_list(Reply::json(200, &plain(&["listed", "the-key-for-groq"])));
    let job = (job(&idle.url).env("OPENAI_BASE_URL", format!("{}/v1", home.url)))
        .env("GROQ_BASE_URL", &named.url)
        .env("GROQ_API_KEY", "the-key-for-groq")
        .env("ANTHROPIC_BASE_URL", &claude.url)
        .env("ANTHROPIC_API_KEY", "the-key-for-claude");
    let chain = "second, groq:retired, groq:listed, anthropic:any";
    let run = job
        .clone()
        .input("fallback_models", chain)
        .run("OPENAI_API_KEY=$(echo of-the-request) chat first a")
        .await;
    assert!(
        run.report["summary"]
            .as_str()
            .unwrap()
            .ends_with("Delivered. The chain cannot use groq:retired: its provider does not list it, so it is misspelt or retired."),
        "{run:?}"
    );
    let seen = |server: &Server| -> Vec<String> {
        let keys = |it: &crate::support::server::Request| {
            ["authorization", "x-api-key"]
                .map(|name| it.header(name).unwrap_or("-"))
                .join(" ")
        };
        server
            .list_requests()
            .iter()
            .map(|it| format!("{} {}", it.path, keys(it)))
            .collect()
    };
    assert_eq!(seen(&home), ["/v1/models Bearer of-the-request -"]);
    assert_eq!(
        seen(&named),
        ["/openai/v1/models Bearer the-key-for-groq -"]
    );
    assert_eq!(seen(&claude), ["/v1/models - the-key-for-claude"]);
    let state = glob::glob(job.path("state/jobs/*/job.json").to_str().unwrap())
        .unwrap()
        .flatten()
        .next()
        .unwrap();
    let state = std::fs::read_to_string(state).unwrap();
    assert!(state.contains("listed") && !state.contains("the-key-for"));

    job.clone()
        .input("fallback_models", "third")
        .run("true")
        .await;
    job.input("model", "first")
        .run("chat first a; ask first b")
        .await;
    assert_eq!((seen(&home).len(), seen(&idle).len()), (1, 0));
}

#[tokio::test]
async fn a_bare_name_needs_to_be_listed_by_only_one_of_the_providers_that_the_job_calls() {
    let google = unhurried().await;
    let relay = unhurried().await;
    google.set_list(gemini_list(&["first", "second"]));
    relay.set_list(Reply::json(200, &plain(&["first", "other"])));
    let job = job(&google.url)
        .env("OPENAI_BASE_URL", &relay.url)
        .input("fallback_models", "second");
    assert_eq!(job.run("chat first a; ask first b").await.verdict(), "ok");
    assert_eq!(job.run("chat first a").await.verdict(), "ok model_gone");
}
