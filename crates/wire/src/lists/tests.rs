//! Tests of what `auto` picks from a list, and of which names a list shows to be absent.

use serde_json::{Value, json};

use super::check::{Presence, presence};
use super::pick::{Wanted, picks, tariff};
use super::read::{ListFailure, Listing};
use crate::catalog::{Coverage, Provider};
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

/// The picks, or else the reason why there are none.
fn picked_at(provider: &str, list: &Value, first: &str, is_free_tier: bool) -> String {
    let listing = Listing::read(list.to_string().as_bytes()).unwrap();
    let wanted = Wanted {
        first,
        ceiling: tariff(provider, first, listing.find(first)),
        taken: &[first],
        is_free_tier,
        are_free_models_spent: false,
    };
    match picks(provider, &listing, &wanted) {
        Ok(models) => models.join(" "),
        Err(reason) => reason.to_string(),
    }
}

fn picked(list: &Value, first: &str) -> String {
    picked_at("openrouter", list, first, false)
}

#[test]
fn by_published_prices_it_picks_the_nearest_that_cost_no_more() {
    let openai = plain(&[
        "gpt-4o",
        "gpt-4o-mini",
        "gpt-4o-mini-2024-07-18",
        "gpt-4o-mini-search-preview",
        "gpt-4.1-mini",
        "gpt-5.4-nano",
        "gpt-5.6-luna",
        "gpt-6-luna",
        "gpt-99-nano",
    ]);
    let cases = [
        ("gpt-4o-mini", "gpt-6-luna"),
        ("gpt-5.4-nano", "gpt-5.6-luna gpt-4o-mini gpt-6-luna"),
        (
            "gpt-6-luna",
            "no other listed model is known to be as cheap as gpt-6-luna",
        ),
        (
            "gpt-99",
            "the price of gpt-99 is not known, so any other model may cost more",
        ),
    ];
    for (first, expected) in cases {
        assert_eq!(picked_at("openai", &openai, first, false), expected);
    }
}

#[test]
fn on_a_free_tier_it_picks_any_text_model_and_the_most_like_the_first_before_others() {
    assert_eq!(
        picked_at("gemini", &plain(&GEMINI), "gemini-9-flash", true),
        "gemini-9.5-flash gemini-8-flash gemini-8-flash-lite gemini-10-flash-preview gemini-10-argon gemini-9-pro \
         gemma-7-27b-it"
    );
    assert_eq!(
        picked_at("gemini", &plain(&["a", "a-tts"]), "a", true),
        "its provider lists no other text model"
    );
}

#[test]
fn on_a_free_tier_a_small_model_of_the_same_family_comes_before_an_open_one() {
    let list = plain(&["gemma-3-27b-it", "gemini-2.5-pro", "gemini-2.5-flash"]);
    assert_eq!(
        picked_at("gemini", &list, "gemini-2.5-flash-lite", true),
        "gemini-2.5-flash gemma-3-27b-it gemini-2.5-pro"
    );
}

#[test]
fn no_text_model_stands_in_for_one_that_draws_speaks_or_searches() {
    for first in [
        "gemini-9-flash-image",
        "gemini-9-tts",
        "groq/compound",
        "a/b:online",
    ] {
        assert_eq!(
            picked_at("gemini", &plain(&GEMINI), first, true),
            format!("a plain text model cannot do the work of {first}")
        );
    }
}

#[test]
fn only_a_sign_that_the_whole_account_is_free_counts() {
    let of_gemini = "Quota exceeded for metric: generate_content_free_tier_requests, limit: 20";
    assert!(Provider::Gemini.shows_free_tier(of_gemini));
    assert!(Provider::Gemini.shows_free_tier(crate::test_samples::DAY));
    assert!(Provider::Groq.shows_free_tier("Need more tokens? Upgrade to Dev Tier today"));
    assert!(!Provider::Gemini.shows_free_tier("generate_content_paid_tier_requests, limit: 1000"));
    assert!(!Provider::OpenRouter.shows_free_tier(of_gemini));
    assert!(!Provider::DashScope.shows_free_tier("AllocationQuota.FreeTierOnly"));
}

#[test]
fn a_key_that_only_may_not_list_models_is_not_called_refused() {
    let rows = [
        (401, "Invalid API Key", ListFailure::KeyRefused),
        (
            400,
            "API key not valid. Please pass a valid API key.",
            ListFailure::KeyRefused,
        ),
        (
            401,
            "You have insufficient permissions. Missing scopes: api.model.read",
            ListFailure::Unreadable,
        ),
        (403, "Forbidden", ListFailure::Unreadable),
        (404, "Not Found", ListFailure::Unreadable),
        (503, "Overloaded", ListFailure::Unreadable),
    ];
    for (status, message, expected) in rows {
        let body = json!({"error": {"message": message}}).to_string();
        let failure = ListFailure::of_reply(status, body.as_bytes(), Default::default());
        assert_eq!(failure, expected, "{message}");
    }
}

#[test]
fn it_reads_listed_prices_in_each_format() {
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
