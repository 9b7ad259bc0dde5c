//! A crossing through the real gateway: keys, errors, streams, skipped entries and later turns.

use std::time::Duration;

use fastrand::Rng;
use guard_wire::request::Dialect;
use serde_json::{Value, json};

use super::sample_replies::Said;
use super::sample_requests::samples;
use super::stand_in::{OTHER_KEY, OTHERS, answer, say, spent_job};
use crate::support::provider::{self, Guarded, KEY, Open, chunk, daily, error, event, job, stream};
use crate::support::server::{Piece, Reply, Server};

const GROQ: (&str, &str) = OTHERS[2];
pub const NATIVE: [Dialect; 4] = [
    Dialect::Gemini,
    Dialect::Interactions,
    Dialect::Messages,
    Dialect::Responses,
];

fn address(dialect: Dialect, streamed: bool) -> (&'static str, &'static str) {
    match dialect {
        Dialect::Gemini if streamed => (
            "GOOGLE_GEMINI_BASE_URL",
            "/v1beta/models/first:streamGenerateContent?alt=sse",
        ),
        Dialect::Gemini => (
            "GOOGLE_GEMINI_BASE_URL",
            "/v1beta/models/first:generateContent?",
        ),
        Dialect::Interactions => ("GOOGLE_GEMINI_BASE_URL", "/v1beta/interactions?"),
        Dialect::Messages => ("ANTHROPIC_BASE_URL", "/v1/messages?beta=true"),
        Dialect::Responses => ("OPENAI_BASE_URL", "/responses?"),
        _ => ("OPENAI_BASE_URL", "/chat/completions?"),
    }
}

/// Says hello, unless `more` says something else.
pub fn ask(guard: &Open, dialect: Dialect, streamed: bool, more: Value) -> reqwest::RequestBuilder {
    let mut body = match dialect {
        Dialect::Gemini => json!({"contents": [{"parts": [{"text": "Hello."}]}]}),
        Dialect::Interactions | Dialect::Responses => {
            json!({"model": "first", "input": "Hello.", "stream": streamed})
        }
        _ => {
            json!({"model": "first", "messages": [{"role": "user", "content": "Hello."}], "stream": streamed})
        }
    };
    body.as_object_mut()
        .unwrap()
        .extend(more.as_object().cloned().unwrap_or_default());
    let (variable, path) = address(dialect, streamed);
    guard.post(variable, path).json(&body)
}

pub async fn text_of(request: reqwest::RequestBuilder) -> (u16, String) {
    let reply = request.send().await.unwrap();
    (reply.status().as_u16(), reply.text().await.unwrap())
}

pub async fn json_of(request: reqwest::RequestBuilder) -> Value {
    serde_json::from_str(&text_of(request).await.1).unwrap()
}

pub fn remarks(run: &Guarded, model: &str) -> Value {
    run.report["models"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["model"] == model)
        .unwrap()["remarks"]
        .clone()
}

#[tokio::test]
async fn no_key_reaches_another_provider_wherever_the_client_put_it() {
    let mut random = Rng::with_seed(14);
    for provider in OTHERS {
        let other = Server::start(answer).await;
        let (job, home) = spent_job(provider, &other).await;
        let guard = job.open().await;
        let crossing = samples()
            .into_iter()
            .filter(|(dialect, _)| address(*dialect, false).0 != provider.1);
        for (dialect, mut body) in crossing.flat_map(|it| [it.clone(), it.clone(), it]) {
            (body["model"], body["tool_choice"], body["toolConfig"]) =
                (json!("first"), Value::Null, Value::Null);
            if dialect != Dialect::Chat {
                (body["api_key"], body["metadata"]) = (json!(KEY), json!({"user_id": KEY}));
            }
            let (variable, path) = address(dialect, false);
            let path = format!(
                "{path}&{}={KEY}",
                random.choice(["key", "api_key", "token"]).unwrap()
            );
            let names = [
                "x-goog-api-key",
                "x-api-key",
                "api-key",
                "cookie",
                "openai-organization",
                "x-own",
            ];
            let names = names.into_iter().filter(|_| random.bool());
            let before = other.requests().len();
            text_of(
                names
                    .fold(guard.post(variable, &path), |it, name| it.header(name, KEY))
                    .json(&body),
            )
            .await;
            assert!(
                other.requests().len() > before,
                "{dialect:?} to {provider:?}"
            );
        }
        guard.close().await;
        let shown = |server: &Server| {
            server
                .requests()
                .iter()
                .map(|it| format!("{it:?}"))
                .collect::<Vec<_>>()
        };
        assert!(
            shown(&other)
                .iter()
                .all(|it| !it.contains(KEY) && it.matches(OTHER_KEY).count() == 1)
        );
        assert!(shown(&home).iter().all(|it| !it.contains(OTHER_KEY)));
    }
}

#[tokio::test]
async fn a_healthy_request_and_its_answer_are_untouched_by_a_chain_that_could_translate() {
    let odd =
        "{ \"candidates\":[{\"content\":{\"parts\":[{\"text\":\"\\u0061\"}]}}],\t\"own\": 1.0 }\n";
    let home = Server::start(move |_| Reply::new(200, odd).header("x-own", "kept")).await;
    let guard = job(&home.url)
        .env("GROQ_API_KEY", OTHER_KEY)
        .input("fallback_models", "groq:second")
        .open()
        .await;
    for dialect in NATIVE {
        let body = "{\"model\" :\"first\", \"input\":\"\\u0061\",\n\"contents\":{\"parts\":{\"text\":\"a\"}}, \"seed\":1e0}";
        let (variable, path) = address(dialect, false);
        let reply = guard.post(variable, path).body(body).send().await.unwrap();
        assert_eq!(reply.headers()["x-own"], "kept");
        assert_eq!(
            (
                reply.text().await.unwrap(),
                home.requests().pop().unwrap().text()
            ),
            (odd.into(), body.into())
        );
    }
    assert_eq!(guard.close().await.verdict(), "ok");
}

#[tokio::test]
async fn an_error_comes_back_in_the_clients_dialect() {
    let other = Server::start(|_| {
        Reply::json(
            429,
            &json!({"message": "Limit of 9 requests per day reached."}),
        )
    })
    .await;
    let home = Server::start(|_| error(404, "The model first does not exist.")).await;
    let job = job(&home.url)
        .env(GROQ.1, &other.url)
        .env("GROQ_API_KEY", OTHER_KEY)
        .input("max_wait", "1s");
    let guard = job.input("model", "groq:second").open().await;
    let kinds = [
        ("status", "RESOURCE_EXHAUSTED"),
        ("code", "resource_exhausted"),
        ("type", "rate_limit_error"),
        ("type", "rate_limit_error"),
    ];
    for (dialect, (key, kind)) in NATIVE.into_iter().zip(kinds) {
        let (status, text) = text_of(ask(&guard, dialect, true, json!({}))).await;
        let error = &serde_json::from_str::<Value>(&text).unwrap()["error"];
        assert_eq!(
            (status, &error[key], &error["message"]),
            (
                429,
                &json!(kind),
                &json!("Limit of 9 requests per day reached.")
            )
        );
    }
    assert_eq!(guard.close().await.report["unanswered"], 4);
}

#[tokio::test]
async fn a_filtered_answer_is_one_in_the_clients_dialect() {
    let choice = json!({"message": {"content": ""}, "finish_reason": "content_filter"});
    let other = Server::start(move |_| Reply::json(200, &json!({"choices": [choice]}))).await;
    let (job, _home) = spent_job(GROQ, &other).await;
    let guard = job.open().await;
    let signs = [
        ("/candidates/0/finishReason", "SAFETY"),
        ("/status", "failed"),
        ("/stop_reason", "refusal"),
        ("/incomplete_details/reason", "content_filter"),
    ];
    for (dialect, (place, sign)) in NATIVE.into_iter().zip(signs) {
        assert_eq!(
            json_of(ask(&guard, dialect, false, json!({})))
                .await
                .pointer(place),
            Some(&json!(sign))
        );
    }
    assert!(guard.close().await.verdict().ends_with("blocked"));
}

#[tokio::test]
async fn text_arrives_while_the_provider_still_writes_and_a_late_error_follows_it() {
    let text = |text| event(&chunk(json!({"content": text}), Value::Null));
    let fault = event(&json!({"error": {"code": 503, "message": "The model is overloaded."}}));
    for (last, verdict) in [
        (Piece::Pause(Duration::from_secs(3600)), "ok"),
        (fault, "degraded overloaded"),
    ] {
        let pieces = vec![
            text("Early"),
            text(" words"),
            Piece::Pause(Duration::from_millis(50)),
            last,
        ];
        let other = Server::start(move |_| stream(pieces.clone())).await;
        let (job, _home) = spent_job(GROQ, &other).await;
        let guard = job.open().await;
        for dialect in NATIVE {
            let mut reply = ask(&guard, dialect, true, json!({})).send().await.unwrap();
            let mut seen = String::new();
            while !seen.contains(if verdict == "ok" {
                "Early"
            } else {
                "is overloaded"
            }) {
                seen += std::str::from_utf8(&reply.chunk().await.unwrap().unwrap()).unwrap();
            }
            assert!(
                seen.contains("Early") && !seen.contains("choices"),
                "{seen}"
            );
        }
        assert_eq!(guard.close().await.verdict(), verdict);
    }
}

#[tokio::test]
async fn a_translated_answer_is_repaired_and_judged_as_any_substitutes() {
    let cases = [
        ("<think>Hm.</think>```json\n[1]\n```", "[1]", "ok"),
        ("Sorry.", "", "deferred daily_quota"),
    ];
    for (text, given, verdict) in cases {
        let other = Server::start(move |request| {
            say(
                request,
                &Said {
                    text: text.into(),
                    ..Said::default()
                },
            )
        })
        .await;
        let (job, _home) = spent_job(GROQ, &other).await;
        let run = job
            .run(r#"ask first a ',"generationConfig":{"responseMimeType":"application/json"}'"#)
            .await;
        assert_eq!(
            (run.answers().concat(), run.verdict()),
            (given.to_owned(), verdict.to_owned())
        );
    }
}

#[tokio::test]
async fn an_answer_that_cannot_be_translated_is_no_answer() {
    let choice = json!({"message": {"audio": {"data": "AA"}}, "finish_reason": "stop"});
    let other = Server::start(move |_| Reply::json(200, &json!({"choices": [choice]}))).await;
    let (job, _home) = spent_job(GROQ, &other).await;
    let run = job.run("ask first a || true").await;
    assert!(
        run.verdict().starts_with("degraded") && run.answers().is_empty(),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_request_that_would_lose_meaning_skips_the_entry_and_the_report_says_why() {
    let other = Server::start(answer).await;
    let home = provider::provider(|_| None).await;
    let job = job(&home.url)
        .env(GROQ.1, &other.url)
        .env("GROQ_API_KEY", OTHER_KEY)
        .input("model", "groq:second");
    let script = r#"ask first a; ask first b ',"tools":[{"google_search":{}}]'; ask first c ',"cachedContent":"7"'"#;
    let run = job.run(script).await;
    assert_eq!(
        run.answers(),
        ["a 1 turns", "first answers b", "first answers c"]
    );
    let reasons = [
        "skipped: a request holds a tool of its own provider (google_search), which cannot go to this provider",
        "skipped: a request relies on what its own provider holds (cachedContent)",
    ];
    assert_eq!(remarks(&run, "groq:second"), json!(reasons));
}

#[tokio::test]
async fn a_client_goes_on_by_the_id_of_a_translated_reply_even_in_a_resumed_run() {
    for (dialect, field) in [
        (Dialect::Responses, "previous_response_id"),
        (Dialect::Interactions, "previous_interaction_id"),
    ] {
        let other = Server::start(answer).await;
        let (job, _home) = spent_job(GROQ, &other).await;
        let job = job.manual();
        let mut first = None;
        for turns in [1, 3] {
            let guard = job.open().await;
            let mut reply = json_of(ask(&guard, dialect, false, json!({}))).await;
            assert_eq!(*first.get_or_insert(reply.clone()), reply);
            for _ in 1..turns {
                reply = json_of(ask(&guard, dialect, false, json!({field: reply["id"]}))).await;
            }
            assert!(
                reply
                    .to_string()
                    .contains(&format!("Hello. {} turns", turns * 2 - 1)),
                "{reply}"
            );
            // An id of the provider's own stays with it. So this run is not whole, and the next resumes it.
            assert_eq!(
                text_of(ask(&guard, dialect, false, json!({field: "own"})))
                    .await
                    .0,
                429
            );
            guard.close().await;
        }
        assert_eq!(other.requests().len(), 3);
    }
}

#[tokio::test]
async fn calls_of_another_model_are_signed_when_gemini_asks_for_that() {
    let home = Server::start(|it| {
        if provider::model(it) == "first" {
            daily()
        } else {
            answer(it)
        }
    })
    .await;
    let guard = job(&home.url)
        .input("fallback_models", "second")
        .open()
        .await;
    let call = json!({"role": "model", "parts": [{"functionCall": {"name": "weather"}}]});
    let result =
        json!({"parts": [{"functionResponse": {"name": "weather", "response": {"it": "sunny"}}}]});
    let (_, text) = text_of(ask(
        &guard,
        Dialect::Gemini,
        false,
        json!({"contents": [call, result]}),
    ))
    .await;
    assert!(text.contains("It i"), "{text}");
    assert_eq!(provider::asked(&home), ["first", "second", "second"]);
    assert_eq!(guard.close().await.verdict(), "ok");
}

#[tokio::test]
async fn a_setting_is_adjusted_in_the_dialect_that_was_sent() {
    let other = Server::start(|request| match request.json().get("max_tokens") {
        Some(_) => error(
            400,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        ),
        None => answer(request),
    })
    .await;
    let (job, _home) = spent_job(GROQ, &other).await;
    let run = job
        .run(r#"ask first a ',"generationConfig":{"maxOutputTokens":9}'"#)
        .await;
    assert_eq!(
        (
            run.answers().len(),
            &other.requests()[1].json()["max_completion_tokens"]
        ),
        (1, &json!(9))
    );
}
