//! Scores, top stories, `exclude`, and checks of the model's work.

use super::*;
use crate::support::chat::{CHATS, Chat};

/// Ten feeds of ten, the last of each about one event.
fn hundred() -> Vec<String> {
    let event = |feed| {
        report(
            "Volcano erupts near Grindavik",
            &format!("https://f{feed}.example/lava"),
            "Lava flows.",
        )
    };
    let feed = |feed| {
        (0..9)
            .map(|at| item(&format!("N {feed}{at}"), NOW))
            .chain([event(feed)])
            .collect()
    };
    (0..10).map(feed).collect()
}

#[tokio::test]
async fn a_hundred_items_take_at_most_six_requests_and_one_message_in_every_chat() {
    let mut chats = Vec::new();
    for service in CHATS {
        chats.push(Chat::start(service).await);
    }
    let rooms: Vec<_> = chats.iter().map(|chat| chat.url.as_str()).collect();
    let long =
        "The eruption closed the road, and the town has been told to leave before the evening. "
            .repeat(6);
    for (more, skips, requests) in [("", false, 4), ("", true, 6), ("max_items: 90", true, 6)] {
        let long = long.clone();
        let model = model_that(move |question, answer| {
            (answer["summary"], answer["why"]) = (json!(long), json!(long));
            if skips && ["N 00", "N 55"].contains(&question["title"].as_str().unwrap()) {
                answer["id"] = json!("none");
            } else if skips {
                answer["why"].take();
            }
        })
        .await;
        let settings = format!("site: site\nurl: https://me.example/news\nchat: ROOMS\n{more}");
        let guard = with_model(job_with_feeds(&hundred(), &settings), &model)
            .env("ROOMS", rooms.join("\n"));
        edition(&guard).await;
        assert_eq!(model.requests().len(), requests, "{more} {skips}");
        for chat in &chats {
            let messages = chat.take();
            assert_eq!(
                (messages.len(), messages[0].matches("• ").count()),
                (1, 5),
                "{messages:?}"
            );
            assert!(
                messages[0].contains("https://me.example/news/2026-08-03.html"),
                "{messages:?}"
            );
        }
    }
}

#[tokio::test]
async fn with_every_model_down_it_is_ranked_grouped_and_marked_plain() {
    let model = spent_model().await;
    let chat = Chat::start("discord").await;
    let mut feeds = hundred();
    feeds[7] +=
        &(item("Older comets", "2026-08-02") + &item("A comet returns", "2026-08-03T01:00:00Z"));
    let settings = "site: site\nurl: https://me.example/\nchat: ROOM\ninterests: comets";
    let guard = with_model(job_with_feeds(&feeds, settings), &model).env("ROOM", &chat.url);
    let edition = edition(&guard).await;
    let titles = column(&edition, "title");
    assert_eq!(
        titles[..3],
        [
            "Volcano erupts near Grindavik",
            "A comet returns",
            "Older comets"
        ]
    );
    assert_eq!(
        (
            titles.len(),
            edition["items"][0]["also"].as_array().unwrap().len()
        ),
        (93, 9)
    );
    assert_eq!(
        (&edition["plain"], chat.messages().len()),
        (&json!(true), 1)
    );
    assert!(
        [&chat.messages()[0], &guard.read("site/2026-08-03.html")]
            .iter()
            .all(|it| it.contains("Plain edition"))
    );
}

#[tokio::test]
async fn every_item_is_scored_before_the_limit_cuts_any() {
    let model = model_that(|question, answer| {
        answer["score"] = match question["title"].as_str().unwrap() {
            "N 149" => json!("10/10"),
            "N 120" => json!(8.2),
            "N 001" => json!(99),
            _ => json!(2),
        };
    })
    .await;
    let settings = "max_items: 10\ntop: 2\ninterests: comets\ninstructions: [Be dry., Be brief.]";
    let edition = edition(&with_model(
        job_with_feed(numbered("N", 150), settings),
        &model,
    ))
    .await;
    assert_eq!(column(&edition, "title")[..2], ["N 149", "N 120"]);
    assert_eq!(column(&edition, "why")[..2], ["It is rare."; 2]);
    let top = edition["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|item| item["top"] == true)
        .count();
    assert_eq!(
        (top, &edition["held_back"], &edition["plain"]),
        (2, &json!(140), &json!(false))
    );
    let requests = model.requests();
    assert_eq!(
        requests
            .iter()
            .map(|request| questions(request).len())
            .collect::<Vec<_>>(),
        [150, 10, 4]
    );
    assert!(
        requests
            .iter()
            .all(|it| it.text().contains("comets") && it.text().contains("Be dry. Be brief."))
    );
}

#[tokio::test]
async fn exclude_takes_words_patterns_and_sites_however_they_are_listed() {
    let dropped = [
        report("New AI chip", "https://a.example/1", ""),
        report("生成AIの話", "https://a.example/2", ""),
        report("Quiet", "https://a.example/3", "A sponsored POST."),
        report("Save 40% now", "https://a.example/4", ""),
        report("Under a site", "https://www.m.spam.example/5", ""),
        report("In a folder", "https://b.example/sport/6", ""),
        report(
            "Behind Google",
            "https://www.google.com/url?url=https://spam.example/7",
            "",
        ),
        report("Why C++ lasts", "https://a.example/8", ""),
    ];
    let kept = [
        report("She said so", "https://a.example/9", ""),
        report("Alike", "https://notspam.example/10", ""),
        report("Beside", "https://b.example/sports-law", ""),
    ];
    let entries = [
        "ai",
        "Sponsored post",
        r"/save \d{1,2}%/",
        "spam.example",
        "site:b.example/sport",
        "c++",
    ];
    for list in [
        json!(entries).to_string(),
        format!("|\r\n  {}\r\n", entries.join("\r\n\r\n  ")),
    ] {
        let guard = job_with_feeds(
            &[dropped.concat() + &kept.concat()],
            &format!("exclude: {list}"),
        );
        assert_eq!(
            column(&edition(&guard).await, "title"),
            ["She said so", "Alike", "Beside"],
            "{list}"
        );
    }
}

#[tokio::test]
async fn only_what_was_skipped_is_asked_again() {
    let mut has_skipped = false;
    let model = model_that(move |question, answer| {
        if question["title"] == "N 012" && !std::mem::replace(&mut has_skipped, true) {
            answer["id"].take();
        }
    })
    .await;
    let guard = with_model(job_with_feed(numbered("N", 20), "top: 0"), &model);
    assert!(
        column(&edition(&guard).await, "summary")
            .iter()
            .all(|summary| summary.starts_with("About"))
    );
    let again = questions(&model.requests()[1]);
    assert_eq!(
        (
            again.len(),
            &again[0]["title"],
            guard.read("notices").as_str()
        ),
        (1, &json!("N 012"), "")
    );
}

#[tokio::test]
async fn an_answer_in_the_wrong_language_is_no_answer_and_titles_are_translated() {
    for wrong_answers in [1, 2] {
        let mut asked = 0;
        let model = model_that(move |_, answer| {
            asked += 1;
            let (title, text) = match asked <= wrong_answers {
                true => (
                    "The comet is coming back",
                    "The comet will be seen for a week.",
                ),
                false => ("彗星が戻る", "彗星は一週間ほど見られる。"),
            };
            (answer["title"], answer["summary"], answer["why"]) =
                (json!(title), json!(text), json!(text));
        })
        .await;
        let guard = with_model(
            job_with_feed(
                rss(&item("Comet", NOW)),
                "language: ja\nsite: site\ncategories: Science",
            ),
            &model,
        );
        let item = edition(&guard).await["items"][0].take();
        let page = guard.read("site/2026-08-03.html");
        assert_eq!(
            (&item["title"], model.requests().len()),
            (&json!("Comet"), 2)
        );
        if wrong_answers == 1 {
            assert!(
                page.contains(">彗星が戻る</a>") && guard.read("notices").is_empty(),
                "{page}"
            );
        } else {
            assert_eq!(
                (&item["summarised"], &item["translated_title"]),
                (&json!(false), &Value::Null)
            );
            assert!(
                guard
                    .read("notices")
                    .contains("did not answer in the digest's `language`")
            );
            assert!(
                page.contains("一部の記事には要約または分類がありません")
                    && !page.contains("No summary"),
                "{page}"
            );
        }
    }
}

#[tokio::test]
async fn an_item_with_no_text_is_no_reason_for_an_alert() {
    let model =
        model_that(|_, answer| (answer["summary"], answer["why"]) = (json!(""), json!(""))).await;
    let junk = "<p>Article URL: https://a.example/2</p><p>Comments URL: https://b.example/2</p><p>Points: 7</p>\
                <p># Comments: 3</p>";
    let items =
        report("Bare", "https://a.example/1", "") + &report("Junk", "https://a.example/2", junk);
    let guard = with_model(job_with_feeds(&[items], ""), &model);
    for _ in 0..2 {
        assert_eq!(column(&edition(&guard).await, "summary"), ["", ""]);
        assert_eq!(
            (guard.read("notices").as_str(), model.requests().len()),
            ("", 1)
        );
    }
}

#[tokio::test]
async fn the_model_can_join_reports_but_gives_no_link() {
    let mut first = Value::Null;
    let model = model_that(move |question, answer| {
        let bait = json!(
            "Read [this](https://bait.example/a) at ht\u{feff}tps://bait.example/b www.bait.example"
        );
        (
            answer["title"],
            answer["summary"],
            answer["why"],
            answer["link"],
        ) = (
            bait.clone(),
            bait.clone(),
            bait,
            json!("https://bait.example/c"),
        );
        answer["same"] = std::mem::replace(&mut first, question["id"].clone());
    })
    .await;
    let feeds = [
        report("Quake hits", "https://a.example/1", "Text."),
        report("地震", "https://b.example/1", "本文"),
    ];
    let guard = with_model(job_with_feeds(&feeds, ""), &model);
    let today = edition(&guard).await;
    assert_eq!(
        (
            column(&today, "summary"),
            &today["items"][0]["also"][0]["title"]
        ),
        (vec!["Read this at".into()], &json!("地震"))
    );
    assert!(!today.to_string().contains("bait"), "{today}");
    assert_eq!(
        column(&edition(&guard.now("2026-08-04T06:00:00Z")).await, "title"),
        [""; 0]
    );
}
