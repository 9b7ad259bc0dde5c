//! What `auto` stands for.

use guard_wire::lists::pick::picks;
use guard_wire::lists::read::Listing;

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

fn picked(list: &Value, first: &str) -> String {
    let listing = Listing::read(list.to_string().as_bytes()).unwrap();
    picks(
        &listing,
        first,
        listing.find(first).and_then(|it| it.price),
        &[first],
    )
    .join(" ")
}

#[test]
fn by_family_words_it_picks_stable_text_models_of_no_dearer_tier() {
    let openai = [
        "gpt-9",
        "gpt-9-pro",
        "gpt-9-mini",
        "gpt-9-mini-2029-08-07",
        "gpt-9-nano",
        "gpt-9-mini-transcribe",
        "o9",
    ];
    let claude = [
        "claude-opus-9",
        "claude-sonnet-9",
        "claude-sonnet-8-20280101",
        "claude-haiku-9",
        "claude-fable-9",
    ];
    let open = [
        "llama-9-70b",
        "llama-9-8b",
        "llama-9-17b-128e",
        "llama-guard-9-8b",
        "qwen-9-8b",
        "llama-9-405b",
    ];
    let cases: [(&[&str], _, _); 10] = [
        (
            &GEMINI,
            "gemini-9-flash",
            "gemini-9.5-flash gemini-8-flash gemini-8-flash-lite gemini-10-flash-preview",
        ),
        (&GEMINI, "gemini-9-flash-lite", "gemini-8-flash-lite"),
        (&GEMINI, "gemini-10-argon", ""),
        (
            &GEMINI,
            "gemini-8-pro",
            "gemini-9-pro gemini-9.5-flash gemini-9-flash gemini-8-flash gemini-8-flash-lite",
        ),
        (&openai, "gpt-9", "gpt-9-mini gpt-9-nano"),
        (&openai, "gpt-9-mini", "gpt-9-nano"),
        (&openai, "gemini-9-pro", "gpt-9-mini gpt-9-nano"),
        (
            &claude,
            "claude-sonnet-9",
            "claude-sonnet-8-20280101 claude-haiku-9",
        ),
        (&open, "llama-9-70b", "llama-9-8b"),
        (&["auto", "a-mini"], "b-mini", "auto"),
    ];
    for (names, first, expected) in cases {
        assert_eq!(picked(&plain(names), first), expected, "{first}");
    }
}

#[test]
fn listed_prices_outrank_family_words_in_each_format() {
    let priced = |id, prompt, completion| json!({"id": id, "pricing": {"prompt": prompt, "completion": completion}});
    let router = json!({"data": [
        priced("a/first-mini", "0.000001", "0.000004"), priced("b/dear-lite", "0.000001", "0.000005"),
        priced("b/cheap-pro", "0.000001", "0.000002"), priced("c/one:free", "0", "0"), priced("openrouter/auto", "-1", "-1"),
        {"id": "d/painter", "pricing": {"prompt": "0", "completion": "0"}, "architecture": {"output_modalities": ["image", "text"]}},
    ]});
    assert_eq!(picked(&router, "a/first-mini"), "b/cheap-pro c/one:free");
    assert_eq!(picked(&router, "e/retired:free"), "c/one:free");
    assert_eq!(picked(&router, "of-another-provider"), "c/one:free");

    let rented = |id, kind, price| json!({"id": id, "type": kind, "pricing": {"input": price, "output": price}});
    let together = [
        ("a/x", "chat", 1.0),
        ("a/y", "chat", 0.5),
        ("a/hourly", "chat", 0.0),
        ("a/z", "rerank", 0.1),
    ];
    assert_eq!(
        picked(
            &together
                .map(|(id, kind, price)| rented(id, kind, price))
                .into(),
            "a/x"
        ),
        "a/y"
    );

    let grok = |id, price| json!({"id": id, "aliases": [format!("{id}-best")], "prompt_text_token_price": price, "completion_text_token_price": price});
    assert_eq!(
        picked(
            &json!({"models": [grok("x", 200), grok("y", 100), grok("z", 300)]}),
            "x-best"
        ),
        "y"
    );

    let hosted = |id, prices: [f64; 2]| json!({"id": id, "providers": prices.map(|it| json!({"pricing": {"input": it, "output": it}}))});
    let hub = json!({"data": [hosted("a/x", [1.0, 2.0]), hosted("a/y", [0.1, 3.0]), hosted("a/z", [0.1, 2.0])]});
    assert_eq!(picked(&hub, "a/x"), "a/z");
}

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
    let (home, other) = (
        provider(|_| Some(daily())).await,
        provider(|_| Some(daily())).await,
    );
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
