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

/// Names that the table of prices knows, with some models that write no text.
const CURRENT_GEMINI: [&str; 7] = [
    "gemini-3.1-flash-lite",
    "gemini-3.1-pro-preview",
    "gemini-3.5-flash",
    "gemini-3.8-flash",
    "gemini-embedding-001",
    "gemini-3.8-flash-tts",
    "nano-banana-pro-preview",
];

/// A spent daily quota on an account that pays.
fn paid_daily() -> Reply {
    error(
        429,
        "Quota exceeded for metric: generate_requests_per_model_per_day, limit: 10000",
    )
}

#[tokio::test]
async fn with_an_empty_chain_a_spent_free_tier_is_answered_by_another_model() {
    // The first name is the cheapest in the table, and the second is not in it.
    for first in [
        "gemini-3.1-flash-lite",
        "gemini-3.8-flash",
        "gemini-99-xenon",
    ] {
        let upstream = provider(move |model| (model == first).then(daily)).await;
        upstream.set_list(gemini_list(&CURRENT_GEMINI));
        let job = job(&upstream.url)
            .input("fallback_models", "")
            .input("on_exhausted", "defer");
        let second = match first {
            "gemini-3.8-flash" => "gemini-3.1-flash-lite",
            _ => "gemini-3.8-flash",
        };
        // The second run has the list from the start.
        for prompt in ["a", "b"] {
            let run = job.run(&format!("ask {first} {prompt}")).await;
            assert_eq!(
                run.answers(),
                [format!("{second} answers {prompt}")],
                "{run:?}"
            );
            assert_eq!(
                (run.verdict(), &run.report["warnings"]),
                ("ok".into(), &json!([]))
            );
            assert!(!run.ran.stderr.contains("auto skipped"), "{run:?}");
        }
        // It asks the spent model again only if the pick needs proof that the account is still on the free tier.
        match first {
            "gemini-3.8-flash" => assert_eq!(asked(&upstream), [first, second, second]),
            _ => assert_eq!(asked(&upstream), [first, second, first, second]),
        }
    }
}

#[tokio::test]
async fn a_free_tier_that_shows_in_the_middle_of_a_run_opens_the_other_models() {
    let mut left = 2;
    let upstream = provider(move |model| {
        left -= 1;
        (model == "gemini-99-xenon" && left < 0).then(daily)
    })
    .await;
    upstream.set_list(gemini_list(&CURRENT_GEMINI));
    let run = job(&upstream.url)
        .input("fallback_models", "")
        .run("for prompt in a b c; do ask gemini-99-xenon $prompt; done")
        .await;
    assert_eq!(run.answers()[2], "gemini-3.8-flash answers c", "{run:?}");
}

#[tokio::test]
async fn an_account_that_has_begun_to_pay_gets_no_dearer_model() {
    let mut is_first_request = true;
    let upstream = provider(move |model| {
        let is_free = std::mem::take(&mut is_first_request);
        (model == "gemini-3.1-flash-lite").then(|| if is_free { daily() } else { paid_daily() })
    })
    .await;
    upstream.set_list(gemini_list(&CURRENT_GEMINI));
    let job = job(&upstream.url).input("fallback_models", "");
    assert_eq!(job.run("ask gemini-3.1-flash-lite a").await.verdict(), "ok");
    let next_day = job.now("2026-07-15T19:00:00Z");
    let run = next_day.run("ask gemini-3.1-flash-lite b").await;
    assert_eq!(run.verdict(), "deferred daily_quota", "{run:?}");
    assert_eq!(asked(&upstream)[2..], ["gemini-3.1-flash-lite"]);
}

#[tokio::test]
async fn on_the_day_that_the_owner_begins_to_pay_no_dearer_model_is_asked() {
    let first = "gemini-3.1-flash-lite";
    for paid_reply in [None, Some(overloaded()), Some(paid_daily())] {
        let is_answered = paid_reply.is_none();
        let mut free_reply = Some(daily());
        let upstream = provider(move |model| {
            if model == first {
                free_reply.take().or(paid_reply.clone())
            } else {
                None
            }
        })
        .await;
        upstream.set_list(gemini_list(&CURRENT_GEMINI));
        let job = job(&upstream.url).input("fallback_models", "");
        assert_eq!(job.run(&format!("ask {first} a")).await.verdict(), "ok");
        let run = job.run(&format!("ask {first} b")).await;
        assert_eq!(run.verdict() == "ok", is_answered, "{run:?}");
        let later = &asked(&upstream)[2..];
        assert!(
            !later.is_empty() && later.iter().all(|model| model == first),
            "{later:?}"
        );
    }
}

#[tokio::test]
async fn a_later_run_asks_only_one_of_the_spent_models_and_only_once() {
    let spent = ["gemini-99-xenon", "gemini-3.8-flash"];
    let upstream = provider(move |model| spent.contains(&model).then(daily)).await;
    upstream.set_list(gemini_list(&CURRENT_GEMINI));
    let job = job(&upstream.url).input("fallback_models", "");
    job.run("ask gemini-99-xenon a").await;
    let run = job
        .run("ask gemini-99-xenon b; ask gemini-99-xenon c")
        .await;
    assert_eq!(run.verdict(), "ok", "{run:?}");
    assert_eq!(
        asked(&upstream)[3..],
        ["gemini-99-xenon", "gemini-3.5-flash", "gemini-3.5-flash"]
    );
}

#[tokio::test]
async fn free_models_that_share_a_spent_quota_are_not_asked_in_turn() {
    let free = |id| json!({"id": id, "pricing": {"prompt": "0", "completion": "0"}});
    let list = json!({"data": [free("a/one:free"), free("b/two:free"), free("c/three:free")]});
    let spent = error(
        429,
        "Rate limit exceeded: free-models-per-day-high-balance.",
    );
    let gone = error(404, "No endpoints found for a/one:free.");
    let cases = [
        (spent.clone(), &["a/one:free"][..]),
        (gone, &["a/one:free", "b/two:free", "a/one:free"]),
    ];
    for (first_reply, expected) in cases {
        let spent = spent.clone();
        let upstream = provider(move |model| match model {
            "a/one:free" => Some(first_reply.clone()),
            _ => Some(spent.clone()),
        })
        .await;
        upstream.set_list(Reply::json(200, &list));
        let job = job(&upstream.url).input("fallback_models", "auto");
        for _ in 0..2 {
            let run = job.run("chat a/one:free a").await;
            assert!(run.ran.stderr.contains("share one daily quota"), "{run:?}");
            assert!(!run.ran.stderr.contains("cannot use"), "{run:?}");
        }
        assert_eq!(asked(&upstream), expected);
    }
}

#[tokio::test]
async fn after_gpt_4o_mini_it_picks_no_model_that_only_sounds_cheap() {
    let upstream = provider(|_| Some(paid_daily())).await;
    let names = [
        "gpt-4o-mini",
        "gpt-5-mini",
        "gpt-5.4-nano",
        "gpt-6-luna",
        "gpt-99-nano",
        "auto",
    ];
    upstream.set_list(Reply::json(200, &plain(&names)));
    job(&upstream.url)
        .input("fallback_models", "")
        .run("chat gpt-4o-mini a")
        .await;
    assert_eq!(asked(&upstream), ["gpt-4o-mini", "gpt-6-luna"]);
}

#[tokio::test]
async fn another_providers_auto_picks_from_that_providers_list() {
    let home = provider(|_| Some(daily())).await;
    let groq = provider(|model| (model == "openai/gpt-oss-120b").then(paid_daily)).await;
    let names = [
        "meta-llama/llama-prompt-guard-2-22m",
        "openai/gpt-oss-20b",
        "openai/gpt-oss-120b",
        "qwen/qwen3.8-27b",
        "whisper-large-v3",
    ];
    groq.set_list(Reply::json(200, &plain(&names)));
    let run = job(&home.url)
        .env("GROQ_BASE_URL", &groq.url)
        .env("GROQ_API_KEY", "the-key-for-groq")
        .input("fallback_models", "groq:auto")
        .run("ask gemini-3.8-flash a")
        .await;
    assert_eq!(run.answers(), ["openai/gpt-oss-20b answers a"], "{run:?}");
    assert_eq!(asked(&groq), ["openai/gpt-oss-120b", "openai/gpt-oss-20b"]);
    assert!(
        groq.requests()
            .iter()
            .all(|it| it.header("authorization") == Some("Bearer the-key-for-groq"))
    );
}

#[tokio::test]
async fn when_it_stands_for_nothing_the_report_says_why_and_the_command_gets_its_own_error() {
    let list = || gemini_list(&CURRENT_GEMINI);
    for (first, list, reason) in [
        (
            "gemini-3.1-flash-lite",
            list(),
            "as cheap as gemini-3.1-flash-lite",
        ),
        (
            "gemini-99-xenon",
            list(),
            "the price of gemini-99-xenon is not known",
        ),
        ("gemini-3.8-flash", overloaded(), "could not be read"),
    ] {
        let upstream = provider(|_| Some(paid_daily())).await;
        upstream.set_list(list);
        let run = job(&upstream.url)
            .input("fallback_models", "")
            .run(&format!("ask {first} a"))
            .await;
        assert_eq!(
            (run.verdict().as_str(), asked(&upstream)),
            ("deferred daily_quota", vec![first.into()])
        );
        assert!(
            run.ran.stderr.contains("auto skipped: ") && run.ran.stderr.contains(reason),
            "{run:?}"
        );
    }
}

#[tokio::test]
async fn a_list_that_could_not_be_had_is_asked_for_again_within_the_day() {
    let upstream = provider(|model| (model == "gemini-9-flash").then(daily)).await;
    upstream.set_list(overloaded());
    let job = job(&upstream.url).input("fallback_models", "");
    assert_eq!(
        job.run("ask gemini-9-flash a").await.verdict(),
        "deferred daily_quota"
    );
    upstream.set_list(gemini_list(&GEMINI));
    let later = job.now("2026-07-14T21:00:00Z");
    assert_eq!(later.run("ask gemini-9-flash a").await.verdict(), "ok");
}

#[tokio::test]
async fn only_a_chain_that_is_given_but_empty_means_auto() {
    let upstream = provider(|model| (model == "gemini-9-flash").then(daily)).await;
    upstream.set_list(gemini_list(&GEMINI));
    for (text, verdict) in [
        (" ,\r\n", "ok"),
        ("[]", "ok"),
        ("None", "deferred daily_quota"),
        ("(left out)", "deferred daily_quota"),
    ] {
        let job = job(&upstream.url).input("fallback_models", text);
        assert_eq!(
            job.run("ask gemini-9-flash a").await.verdict(),
            verdict,
            "{text:?}"
        );
    }
    let job = job(&upstream.url).scripted("ask gemini-9-flash a");
    let left_out = job.reported(job.call(&["run"]).await);
    assert_eq!(left_out.verdict(), "deferred daily_quota");
    let empty_flag = job.reported(job.call(&["run", "--fallback-models", ""]).await);
    assert_eq!(empty_flag.verdict(), "ok");
}

#[tokio::test]
async fn an_empty_chain_adds_no_noise_to_a_job_that_works() {
    for list in [
        Reply::json(200, &plain(&["first", "other"])),
        error(401, "Invalid API key"),
    ] {
        let upstream = unhurried().await;
        upstream.set_list(list);
        let job = job(&upstream.url).input("fallback_models", "");
        let run = job
            .run("chat first a; test -z \"${QUOTA_GUARD_MODEL:-}\"")
            .await;
        assert_eq!(
            (run.verdict(), &run.report["warnings"]),
            ("ok".into(), &json!([]))
        );
        assert!(!run.ran.stderr.contains("auto"), "{run:?}");
    }
    let calls_no_model = job("http://127.0.0.1:1").input("fallback_models", "");
    for _ in 0..4 {
        assert_eq!(calls_no_model.run("true").await.verdict(), "ok");
    }
}

#[tokio::test]
async fn picks_that_are_denied_shut_no_account_and_alert_nobody() {
    let mut denials = vec![
        error(403, "Forbidden"),
        error(402, "This needs a paid plan."),
    ];
    let upstream = provider(move |model| match model {
        "gemini-9-flash" => Some(daily()),
        _ => denials.pop(),
    })
    .await;
    upstream.set_list(gemini_list(&GEMINI));
    let run = job(&upstream.url)
        .input("fallback_models", "")
        .run("ask gemini-9-flash a")
        .await;
    assert_eq!(asked(&upstream).len(), 4);
    assert_eq!(run.verdict(), "ok", "{run:?}");
}
