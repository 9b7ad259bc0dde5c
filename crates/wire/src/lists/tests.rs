//! Tests of what `auto` picks from a list, and of which names a list shows to be absent.

use serde_json::{Value, json};

use super::check::{Presence, presence};
use super::pick::picks;
use super::read::Listing;
use crate::catalog::Coverage;
use crate::test_samples::plain;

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
        listing.find(first).and_then(|model| model.price),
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

    let hosted = |id, prices: [f64; 2]| json!({"id": id, "providers": prices.map(|price| json!({"pricing": {"input": price, "output": price}}))});
    let hub = json!({"data": [hosted("a/x", [1.0, 2.0]), hosted("a/y", [0.1, 3.0]), hosted("a/z", [0.1, 2.0])]});
    assert_eq!(picked(&hub, "a/x"), "a/z");
}

#[test]
fn only_a_name_that_no_listed_one_stands_for_is_absent() {
    let list = json!({"data": [
        {"id": "claude-sonnet-9-5-20290929"}, {"id": "claude-opus-9-20290101"}, {"id": "llama9:latest"},
        {"id": "vendor/paid"}, {"id": "grok-9-0709", "aliases": ["grok-best"]}, {"id": "models/gemini-9-flash"},
        {"id": "gpt-9-2029-01-01"}, {"id": "withdrawn", "active": false}, {"id": "claude-old", "lifecycle": "retired"},
    ]});
    let listing = Listing::read(list.to_string().as_bytes()).unwrap();
    let judge = |name| presence(&listing, Some(Coverage::Whole), name, &[]);
    let listed = "claude-sonnet-9-5 claude-sonnet-9-5-latest claude-opus-9-0 llama9 vendor/paid:nitro grok-best \
                  gemini-9-flash models/gemini-9-flash gpt-9";
    for name in listed.split(' ') {
        assert_eq!(judge(name), Presence::Listed, "{name}");
    }
    for name in "claude-sonnet-9 vendor/paid:free llama9:70b gemini-9-flash-001 gpt-9-2028-01-01 withdrawn claude-old"
        .split(' ')
    {
        assert!(matches!(judge(name), Presence::Absent(_)), "{name}");
    }
    assert_eq!(judge("@preset/mine"), Presence::Unknown);
    assert_eq!(
        presence(&listing, Some(Coverage::Partial), "new", &["llama9"]),
        Presence::Unknown
    );
    assert_eq!(
        presence(&listing, None, "new", &["a-deployment"]),
        Presence::Unknown
    );
    assert_eq!(
        presence(&listing, None, "new", &["llama9"]),
        Presence::Absent(None)
    );
}
