use super::*;

#[tokio::test]
async fn batches_are_sized_to_the_quota_left() {
    for (left, sizes, is_short) in [
        (2, vec![60, 60], false),
        (3, vec![60, 60, 7], false),
        (0, vec![100], true),
        (900, vec![30, 30, 30, 30, 7], false),
    ] {
        let model = good_model().await;
        let guard = with_model(job_with_feed(numbered("N", 120), ""), &model)
            .env("QUOTA_GUARD_REQUESTS_LEFT", left);
        assert_eq!(column(&edition(&guard).await, "title").len(), 120);
        assert_eq!(
            model
                .requests()
                .iter()
                .map(|request| questions(request).len())
                .collect::<Vec<_>>(),
            sizes
        );
        assert_eq!(
            guard
                .read("notices")
                .contains("had room for only 1 request"),
            is_short
        );
    }
}

#[tokio::test]
async fn spent_quota_or_a_bad_key_is_asked_once_and_gives_excerpts() {
    let bad_key =
        json!({"error": {"message": "Incorrect API key provided", "code": "invalid_api_key"}});
    for model in [
        spent_model().await,
        Server::start(move |_| Reply::json(401, &bad_key)).await,
    ] {
        let guard = with_model(job_with_feed(numbered("N", 80), ""), &model)
            .env("QUOTA_GUARD_CONCURRENCY", 1);
        let edition = edition(&guard).await;
        assert_eq!(
            (
                model.requests().len(),
                column(&edition, "summary")[79].as_str()
            ),
            (1, "Text of N 079.")
        );
        let notices = guard.read("notices");
        assert!(
            notices.starts_with("No summary for 80 of 80") && !notices.contains("garbled"),
            "{notices}"
        );
    }
}

#[tokio::test]
async fn a_faulty_answer_loses_and_mixes_up_nothing() {
    type Fault = fn(Vec<Value>) -> String;
    let faults: [(Fault, [bool; 3]); 13] = [
        (|all| lines(&all).replace('}', ",}"), [true; 3]),
        (
            |all| lines(&all).replace('"', "'").replace("':", "': "),
            [true; 3],
        ),
        (|all| lines(&all).replace("About N", "About\nN"), [true; 3]),
        (
            |all| lines(&all).replace("About N 001", "About \"N\" 001"),
            [true, false, true],
        ),
        (
            |all| format!("Sure {{\n```json\n{:#}\n```", json!({"items": all})),
            [true; 3],
        ),
        (
            |all| {
                format!(
                    "<think>{}</think>{}",
                    lines(&all).replace("About", "Draft"),
                    lines(&all)
                )
            },
            [true; 3],
        ),
        (
            |all| {
                json!(all)
                    .to_string()
                    .split("About N 002")
                    .next()
                    .unwrap()
                    .to_owned()
            },
            [true, true, false],
        ),
        (
            |all| {
                lines(&[
                    all[2].clone(),
                    json!({"id": "k0", "summary": "Made up"}),
                    all[0].clone(),
                ])
            },
            [true, false, true],
        ),
        (
            |all| lines(&all) + &json!({"id": all[0]["id"], "summary": "Another"}).to_string(),
            [false, true, true],
        ),
        (
            |all| {
                lines(&all[1..2]).replace(
                    all[1]["id"].as_str().unwrap(),
                    all[0]["id"].as_str().unwrap(),
                )
            },
            [false; 3],
        ),
        (
            |_| r#"[{"id": 0, "summary": "A"}, {"id": "1", "summary": "B"}]"#.to_owned(),
            [false; 3],
        ),
        (|_| "I cannot help with that. {{{{".repeat(500), [false; 3]),
        (|_| String::new(), [false; 3]),
    ];
    for (case, (fault, summarised)) in faults.into_iter().enumerate() {
        let mut fault = Some(fault);
        let mut answer =
            move |request: &Request| fault.take().map(|fault| fault(good_answers(request)));
        let model =
            Server::start(move |request| completion(&answer(request).unwrap_or_default())).await;
        let guard = with_model(job_with_feed(numbered("N", 3), ""), &model);
        let edition = edition(&guard).await;
        let mut found: Vec<_> = column(&edition, "title")
            .into_iter()
            .zip(column(&edition, "summary"))
            .collect();
        found.sort();
        let expected = (0..3).map(|n| match summarised[n] {
            true => (format!("N 00{n}"), format!("About N 00{n}")),
            false => (format!("N 00{n}"), format!("Text of N 00{n}.")),
        });
        assert_eq!(found, expected.collect::<Vec<_>>(), "case {case}");
        assert_eq!(
            guard.read("notices").is_empty(),
            summarised == [true; 3],
            "case {case}"
        );
    }
}

#[tokio::test]
async fn damaged_answers_lose_no_item() {
    let mut random = fastrand::Rng::with_seed(6);
    let damage = move |request: &Request| {
        let each = good_answers(request)
            .into_iter()
            .map(|answer| feeds::damaged(&answer.to_string(), &mut random));
        completion(&String::from_utf8_lossy(
            &each.collect::<Vec<_>>().join(&b'\n'),
        ))
    };
    let model = Server::start(damage).await;
    let guard = with_model(job_with_feed(numbered("N", 500), "max_items: none"), &model);
    assert_eq!(
        column(
            &edition(&guard.env("QUOTA_GUARD_CONCURRENCY", 1)).await,
            "title"
        )
        .len(),
        500
    );
}

#[tokio::test]
async fn summary_and_category_degrade_alone_and_the_model_gives_no_link() {
    let model = Server::start(|request| {
        let ids: Vec<_> = questions(request).iter().map(|question| question["id"].clone()).collect();
        if ids.len() < 3 || request.text().contains("An earlier answer") {
            return completion("");
        }
        completion(&lines(&[
            json!({"id": ids[0], "category": "Gossip", "summary": "See https://bait.example/x now", "link": "x"}),
            json!({"id": ids[1], "category": "space", "summary": null}),
            json!({"id": ids[2], "category": "Space", "summary": "Best", "pick": true}),
        ]))
    })
    .await;
    let guard = job_with_feed(
        numbered("N", 3),
        "categories: [Space]\ninterests: comets\nlanguage: ja\ntop: 0",
    );
    let edition = edition(&with_model(guard, &model)).await;
    assert_eq!(
        column(&edition, "summary"),
        ["Best", "Text of N 001.", "See now"]
    );
    assert_eq!(column(&edition, "category"), ["Space", "Space", ""]);
    assert_eq!(column(&edition, "link")[2], "https://news.example/N-000");
    assert!(
        ["comets", "Japanese", "その他"]
            .iter()
            .all(|word| model.requests()[0].text().contains(word))
    );
}

#[tokio::test]
async fn a_prefix_is_left_to_the_gateway_or_resolved_alone() {
    let model = good_model().await;
    for gateway in [&model.url, &model.url, ""] {
        let guard = job_with_feed(numbered("N", 2), "")
            .env("QUOTA_GUARD_GATEWAY", gateway)
            .env("QUOTA_GUARD_MODEL", "groq:big:free")
            .env("GEMINI_API_KEY", "first")
            .env("GOOGLE_GEMINI_BASE_URL", format!("{}/", model.url))
            .env("GROQ_API_KEY", "second")
            .env("GROQ_BASE_URL", &model.url);
        edition(&guard).await;
    }
    let requests = model.requests();
    let route = |it: &Request| {
        format!(
            "{} {} {}",
            it.path,
            it.header("authorization").unwrap(),
            it.json()["model"]
        )
    };
    assert_eq!(
        route(&requests[0]),
        r#"/GOOGLE_GEMINI_BASE_URL/v1beta/openai/chat/completions Bearer first "groq:big:free""#
    );
    assert_eq!(
        route(&requests[2]),
        r#"/openai/v1/chat/completions Bearer second "big:free""#
    );
    assert_eq!(
        requests[0].body, requests[1].body,
        "the gateway replays only identical requests"
    );
}
