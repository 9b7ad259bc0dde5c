//! Refusals that the guard does not understand, and how far it takes a refusal to reach.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::provider::*;
use crate::support::server::{Reply, Request, Server};

const SEARCH: &str = r#"',"tools":[{"google_search":{}}]'"#;

fn puzzling() -> Reply {
    error(400, "Die Anfrage wurde abgelehnt.")
}

/// Words of which no combination names a content filter or a key.
fn random_words(random: &mut Rng) -> String {
    let words = "quota model exceeded not found region payment required limit daily temperature unsupported \
                 overloaded busy denied access tool schema 请求 失败 エラー Fehler 429 403 \" \\ { < 💥";
    let words: Vec<&str> = words.split(' ').collect();
    let chosen: Vec<&str> = (0..random.usize(..9))
        .map(|_| *random.choice(&words).unwrap())
        .collect();
    chosen.join(" ")
}

fn random_refusal(random: &mut Rng) -> Reply {
    let usual = [200, 200, 400, 401, 402, 403, 404, 409, 422, 429, 500];
    let status = match random.u16(200..600) {
        // A 202 says that the answer comes later.
        status if status != 202 && random.bool() => status,
        _ => random.choice(usual).unwrap(),
    };
    let words = random_words(random);
    let body: Vec<u8> = match random.u8(..7) {
        0 => Vec::new(),
        1 => words.into(),
        2 => format!("<html><body>{words}</body></html>").into(),
        3 => (0..random.usize(..200)).map(|_| random.u8(..)).collect(),
        4 => json!({"code": random.u16(..), "msg": words})
            .to_string()
            .into(),
        5 => json!([{"error": {"detail": words, "code": "E1"}}])
            .to_string()
            .into(),
        _ => json!({"error": {"message": words, "code": 7}})
            .to_string()
            .into(),
    };
    Reply::new(status, body)
}

#[tokio::test]
async fn whatever_the_first_model_says_a_healthy_second_answers() {
    let refusal_of = |seed: &str| random_refusal(&mut Rng::with_seed(seed.parse().unwrap()));
    let upstream = provider(move |model| model.strip_prefix("first-").map(refusal_of)).await;
    let guard = job(&upstream.url)
        .input("fallback_models", "second")
        .open()
        .await;
    for seed in 0..300 {
        for prompt in ["a", "b"] {
            let body = json!({
                "model": format!("first-{seed}"),
                "messages": [{"role": "user", "content": prompt}],
                "temperature": 0,
                "stream": seed % 3 == 0,
            });
            // Each case has a key of its own, so that it starts with nothing known.
            let request = guard
                .client
                .post(format!("{}/OPENAI_BASE_URL/chat/completions", guard.url))
                .bearer_auth(format!("key-of-case-{seed}"));
            let text = request
                .json(&body)
                .send()
                .await
                .unwrap()
                .text()
                .await
                .unwrap();
            assert!(
                text.contains(&format!("second answers {prompt}")),
                "{:?} led to {text}",
                refusal_of(&seed.to_string())
            );
        }
    }
    assert_eq!(guard.close().await.report["unanswered"], 0);
}

#[tokio::test]
async fn an_unknown_refusal_from_every_model_costs_three_tries_and_the_script_gets_the_first() {
    let shapes: [fn(&str) -> Reply; 6] = [
        |model| error(400, &format!("{model}: abgelehnt")),
        |model| error(403, &format!("{model}: abgelehnt")),
        |model| Reply::new(418, format!("{model}: 拒绝")),
        |model| {
            Reply::json(
                200,
                &json!({"error": {"message": format!("{model}: nope")}}),
            )
        },
        |model| Reply::json(200, &json!({"code": 9, "msg": format!("{model}: nope")})),
        |model| Reply::new(200, format!("<html>{model}: sign in</html>")),
    ];
    for refusal in shapes {
        let upstream = provider(move |model| Some(refusal(model))).await;
        let guard = job(&upstream.url)
            .env("GROQ_API_KEY", "key-of-the-other-provider")
            .input(
                "fallback_models",
                "second, third, fourth, groq:fifth, groq:sixth",
            )
            .open()
            .await;
        let reply = guard.chat("first", "a", Value::Null).send().await.unwrap();
        assert_eq!(reply.status(), refusal("first").status);
        assert!(reply.text().await.unwrap().contains("first: "));
        assert_eq!(asked(&upstream), ["first", "second", "fifth"]);
        assert_eq!(guard.close().await.report["unanswered"], 1);
    }
}

#[tokio::test]
async fn the_clients_own_retries_still_apply_to_an_unknown_refusal() {
    let upstream = first_gives(error(409, "Try that again.")).await;
    let guard = job(&upstream.url).open().await;
    let reply = guard.chat("first", "a", Value::Null).send().await.unwrap();
    assert_eq!(reply.status(), 409);
    assert!(!reply.headers().contains_key("x-should-retry"));
}

#[tokio::test]
async fn a_spent_fallback_does_not_hide_the_first_models_unknown_error() {
    let upstream = provider(|model| {
        Some(if model == "first" {
            puzzling()
        } else {
            daily()
        })
    })
    .await;
    let job = job(&upstream.url).input("fallback_models", "second");
    assert_eq!(job.run("ask first a").await.verdict(), "failed other");
}

#[tokio::test]
async fn an_embedding_keeps_its_model_after_an_unknown_refusal() {
    let upstream = first_gives(puzzling()).await;
    let job = job(&upstream.url).input("fallback_models", "second");
    let guard = job.open().await;
    let request = guard.post("OPENAI_BASE_URL", "/embeddings");
    let reply = request
        .json(&json!({"model": "first", "input": "a"}))
        .send();
    assert_eq!(reply.await.unwrap().status(), 400);
    assert_eq!(asked(&upstream), ["first"]);
}

#[tokio::test]
async fn a_model_that_keeps_refusing_what_another_answers_is_rested() {
    let upstream = first_gives(puzzling()).await;
    let run = job(&upstream.url)
        .env("QUOTA_GUARD_SPEED", 1)
        .input("fallback_models", "second")
        .run("for n in 1 2 3 4 5; do ask first $n; done")
        .await;
    assert_eq!(
        asked(&upstream).join(" "),
        "first second first second first second second second"
    );
    assert_eq!(run.verdict(), "ok");
    let remarks = run.report["models"][0]["remarks"].to_string();
    assert!(remarks.contains("rested"), "{remarks}");
}

#[tokio::test]
async fn requests_that_every_model_refuses_rest_none() {
    let upstream = Server::start(|request| match prompt(request).as_str() {
        "good" => answer(request),
        _ => puzzling(),
    })
    .await;
    let run = job(&upstream.url)
        .env("QUOTA_GUARD_SPEED", 1)
        .input("fallback_models", "second")
        .run("for n in 1 2 3 4; do ask first $n || true; done; ask first good")
        .await;
    assert_eq!(run.answers(), ["first answers good"]);
}

#[tokio::test]
async fn a_denial_rules_out_one_model_until_a_second_on_the_key_agrees() {
    let cases = [
        (error(403, "Zugriff verweigert."), "ok model_gone"),
        (error(402, "This needs a paid plan."), "ok billing"),
    ];
    for (refusal, verdict) in cases {
        let upstream = first_gives(refusal.clone()).await;
        let run = job(&upstream.url)
            .input("fallback_models", "second")
            .run("ask first a; ask first b")
            .await;
        assert_eq!(asked(&upstream), ["first", "second", "second"]);
        assert_eq!(run.verdict(), verdict, "{run:?}");
        assert!(!run.report["steps"].to_string().contains("API_KEY"));

        let upstream = provider(move |model| (model != "other").then(|| refusal.clone())).await;
        let run = job(&upstream.url)
            .env("GROQ_API_KEY", "key-of-the-other-provider")
            .input("fallback_models", "second, third, groq:other")
            .run("chat first a; chat first b")
            .await;
        assert_eq!(asked(&upstream), ["first", "second", "other", "other"]);
        assert_eq!(run.answers().len(), 2);
    }
}

#[tokio::test]
async fn a_plain_lack_of_credit_is_believed_after_three_requests() {
    let upstream = provider(|_| Some(error(402, "Insufficient Balance"))).await;
    let run = job(&upstream.url)
        .input("fallback_models", "second")
        .run("for n in $(seq 9); do ask first $n || true; done")
        .await;
    assert_eq!(asked(&upstream), ["first", "second", "first", "first"]);
    assert_eq!(run.verdict(), "degraded billing");
}

#[tokio::test]
async fn many_vague_denials_in_a_row_cost_later_requests_nothing() {
    let refusals = [
        Reply::new(403, "<html>Stopped by the firewall.</html>"),
        error(
            402,
            "This request requires more credits, or fewer max_tokens.",
        ),
        error(404, "No endpoints found that support cache control"),
    ];
    for refusal in refusals {
        let upstream = Server::start(move |request| match prompt(request).as_str() {
            "good" => answer(request),
            _ => refusal.clone(),
        })
        .await;
        let run = job(&upstream.url)
            .input("fallback_models", "second")
            .run("for n in 1 2 3 4 5; do ask first $n || true; done; ask first good")
            .await;
        assert_eq!(run.answers(), ["first answers good"]);
    }
}

#[tokio::test]
async fn one_requests_refusal_costs_the_others_nothing() {
    let refusals = [
        error(429, "Resource has been exhausted."),
        error(403, "Forbidden"),
        error(402, "You can only afford fewer tokens."),
        error(400, "User location is not supported for the API use."),
        puzzling(),
    ];
    for refusal in refusals {
        for chain in ["none", "second"] {
            let refusal = refusal.clone();
            let upstream = Server::start(move |request| match prompt(request).as_str() {
                "odd" => refusal.clone(),
                _ => answer(request),
            })
            .await;
            let run = job(&upstream.url)
                .env("QUOTA_GUARD_SPEED", 100)
                .input("fallback_models", chain)
                .run("for n in odd a b c d; do ask first $n || true; done")
                .await;
            let expected = ["a", "b", "c", "d"].map(|prompt| format!("first answers {prompt}"));
            assert_eq!(run.answers(), expected, "{run:?}");
            assert_ne!(run.verdict(), "degraded auth");
        }
    }
}

fn search_quota() -> Reply {
    let violation =
        json!({"quotaId": "SearchGroundingRequestsPerDayPerProject", "quotaValue": "2"});
    let details = json!([{"violations": [violation]}]);
    Reply::json(
        429,
        &json!({"error": {"message": "Spent.", "details": details}}),
    )
}

#[tokio::test]
async fn a_refusal_that_a_search_tool_draws_spares_plain_requests_and_the_advice_names_the_tool() {
    let refusals = [
        error(429, "Resource has been exhausted."),
        error(429, "Quota exceeded for metric: requests, limit: 0"),
        error(403, "Forbidden"),
        search_quota(),
        puzzling(),
    ];
    let scripts = [
        format!("ask first a; ask first b; ask first 1 {SEARCH} || true; ask first c; ask first d"),
        format!(
            "for n in 1 2 3 4; do ask first $n {SEARCH} || true; done; for n in a b c d; do ask first $n; done"
        ),
    ];
    for refusal in refusals {
        for script in &scripts {
            let refusal = refusal.clone();
            let upstream = Server::start(move |request: &Request| {
                match request.text().contains("google_search") {
                    true => refusal.clone(),
                    false => answer(request),
                }
            })
            .await;
            let job = job(&upstream.url)
                .env("QUOTA_GUARD_SPEED", 100)
                .env("GITHUB_STEP_SUMMARY", "summary.md")
                .input("fallback_models", "second");
            let run = job.run(script).await;
            let expected = ["a", "b", "c", "d"].map(|prompt| format!("first answers {prompt}"));
            assert_eq!(run.answers(), expected, "{run:?}");
            let summary = job.read("summary.md").replace('\\', "");
            assert!(summary.contains("the tool google_search"), "{summary}");
            assert_eq!(job.run("ask first e").await.answers(), ["first answers e"]);
        }
    }
}

#[tokio::test]
async fn a_model_that_takes_no_pictures_still_gets_the_text() {
    let upstream = Server::start(|request| {
        let is_refused = model(request) == "first" && request.text().contains("image_url");
        match is_refused {
            true => error(404, "No endpoints found that support image input"),
            false => answer(request),
        }
    })
    .await;
    let job = job(&upstream.url).input("fallback_models", "second");
    let guard = job.open().await;
    let picture =
        json!([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]);
    let with_picture = json!({"messages": [{"role": "user", "content": picture}]});
    for more in [&with_picture, &Value::Null, &with_picture] {
        let reply = guard.chat("first", "a", more.clone()).send().await.unwrap();
        assert_eq!(reply.status(), 200);
    }
    assert_eq!(asked(&upstream), ["first", "second", "first", "second"]);
}

#[tokio::test]
async fn a_limit_a_minute_that_comes_as_a_403_is_waited_for() {
    let mut refusals = vec![error(403, "TPM limit reached.")];
    let upstream = provider(move |_| refusals.pop()).await;
    let run = job(&upstream.url).run("chat first a").await;
    assert_eq!(run.answers(), ["first answers a"]);
    assert_eq!(run.verdict(), "ok");
}

#[tokio::test]
async fn the_advice_after_a_content_filter_names_on_blocked() {
    let upstream = first_gives(error(400, "输入可能包含敏感内容")).await;
    let job = job(&upstream.url)
        .env("GITHUB_STEP_SUMMARY", "summary.md")
        .input("fallback_models", "second");
    assert_eq!(job.run("chat first a").await.verdict(), "failed blocked");
    assert!(job.read("summary.md").contains("on_blocked: next"));
    let run = job.input("on_blocked", "next").run("chat first a").await;
    assert_eq!(run.answers(), ["second answers a"]);
}

#[tokio::test]
async fn an_error_that_repeats_the_request_names_no_setting() {
    let upstream =
        Server::start(|request| error(400, &format!("Abgelehnt: {}", request.text()))).await;
    job(&upstream.url)
        .run(r#"chat first a ',"flux_level":1,"user":"reader"'"#)
        .await;
    assert_eq!(asked(&upstream), ["first"]);
}

#[tokio::test]
async fn a_bare_429_with_no_time_to_wait_is_not_asked_over_and_over() {
    let upstream = provider(|_| Some(error(429, "Resource has been exhausted."))).await;
    job(&upstream.url)
        .env("QUOTA_GUARD_SPEED", 1)
        .input("max_wait", "5s")
        .input("fallback_models", "second")
        .run("ask first a")
        .await;
    assert_eq!(asked(&upstream), ["first", "second"]);
}
