//! A request that was written for one model must not end at another's refusal of it.

use super::*;
use crate::support::provider::*;

#[tokio::test]
async fn a_cap_is_lowered_and_renamed_once_and_later_runs_remember_both() {
    let upstream = Server::start(|request| match request.json() {
        _ if model(request) == "first" => daily(),
        body if body["max_tokens"].is_number() => error(
            400,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.",
        ),
        body if body["max_completion_tokens"].as_u64() > Some(8192) => {
            error(400, "max_tokens must be at most 8192")
        }
        _ => answer(request),
    })
    .await;
    let job = job(&upstream.url).input("fallback_models", "second");
    let run = job.run(r#"chat first a ',"max_tokens":30000'"#).await;
    assert_eq!(run.answers(), ["second answers a"]);
    assert!(
        run.report["models"][1]["remarks"]
            .to_string()
            .contains("lowered to 8192")
    );
    job.run(r#"chat first b ',"max_tokens":20000'; chat first c ',"max_tokens":50'"#)
        .await;
    let caps: Vec<_> = upstream.requests()[3..]
        .iter()
        .map(|it| it.json()["max_completion_tokens"].as_u64())
        .collect();
    assert_eq!(caps, [Some(8192), Some(8192), Some(50)]);
}

#[tokio::test]
async fn any_other_400_of_a_substitute_moves_on() {
    let messages = [
        "Request contains an invalid argument.",
        "Function call is missing a thought_signature in functionCall parts.",
        "'messages.2' : for 'role:assistant' the following must be satisfied[('messages.2' : property 'reasoning_content' is unsupported)]",
        "output_config.effort: no such field",
    ];
    for message in messages {
        let upstream = provider(move |model| match model {
            "first" => Some(daily()),
            "second" => Some(error(400, message)),
            _ => None,
        })
        .await;
        let job = || job(&upstream.url);
        let run = job()
            .input("fallback_models", "second, third")
            .run("chat first a")
            .await;
        assert_eq!(
            (run.answers(), run.verdict()),
            (vec!["third answers a".into()], "ok".into()),
            "{message}"
        );
        assert!(
            run.ran
                .stderr
                .contains(&format!("second refused the request: {message}")),
            "{run:?}"
        );
        assert_eq!(
            job()
                .input("model", "second, third")
                .run("chat first a")
                .await
                .answers(),
            ["third answers a"]
        );
        // With none left, the reset is what would cure it.
        assert_eq!(
            job()
                .input("fallback_models", "second")
                .run("chat first a")
                .await
                .verdict(),
            "deferred daily_quota"
        );
    }
}

#[tokio::test]
async fn a_want_of_credit_bars_the_paid_models_and_not_the_free_ones() {
    let unpaid = || {
        error(
            402,
            "This request requires more credits, or fewer max_tokens.",
        )
    };
    let upstream = provider(move |model| (!model.ends_with(":free")).then(unpaid)).await;
    let job = job(&upstream.url).input(
        "fallback_models",
        "a/also-paid, a/never-asked, a/second:free",
    );
    let run = job
        .run("chat a/first x; chat a/first y; chat a/first z")
        .await;
    assert_eq!(
        asked(&upstream),
        [
            "a/first",
            "a/also-paid",
            "a/second:free",
            "a/second:free",
            "a/second:free"
        ]
    );
    assert_eq!(run.verdict(), "ok billing");

    let upstream = provider(|_| Some(error(401, "No auth credentials found"))).await;
    job.env("OPENAI_BASE_URL", &upstream.url)
        .run("chat a/first x")
        .await;
    assert_eq!(asked(&upstream), ["a/first"]);
}

fn blocks() -> [Reply; 3] {
    [
        Reply::json(200, &json!({"promptFeedback": {"blockReason": "SAFETY"}})),
        Reply::json(
            200,
            &json!({"candidates": [{"finishReason": "RECITATION"}]}),
        ),
        error(
            400,
            "The response was filtered due to the prompt triggering the content management policy.",
        ),
    ]
}

#[tokio::test]
async fn on_blocked_next_asks_the_next_model_for_that_request_alone() {
    for block in blocks() {
        let upstream = Server::start(move |it| {
            if model(it) == "first" && prompt(it) == "a" {
                block.clone()
            } else {
                answer(it)
            }
        })
        .await;
        let job = job(&upstream.url).input("fallback_models", "second");
        assert_eq!(
            job.run("ask first a || true").await.verdict(),
            "degraded blocked"
        );
        let run = job
            .input("on_blocked", "Next")
            .run("ask first a; ask first b")
            .await;
        assert_eq!(run.answers(), ["second answers a", "first answers b"]);
        assert_eq!(run.verdict(), "ok");
    }
}

#[tokio::test]
async fn with_no_model_left_the_command_gets_the_block_that_it_would_have_got() {
    let upstream = provider(|model| {
        Some(if model == "first" {
            blocks()[1].clone()
        } else {
            daily()
        })
    })
    .await;
    let job = job(&upstream.url).input("fallback_models", "second");
    let run = job
        .clone()
        .input("on_blocked", "next")
        .run("ask first a")
        .await;
    assert!(
        run.is_green() && run.ran.stdout.contains("RECITATION"),
        "{run:?}"
    );
    assert_eq!(
        (run.verdict().as_str(), asked(&upstream).len()),
        ("degraded blocked", 2)
    );
    assert!(
        job.input("on_blocked", "skip")
            .run("true")
            .await
            .ran
            .stderr
            .contains("write stop or next")
    );
}
