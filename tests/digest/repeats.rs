//! What may drop a story that looks like one of an earlier edition: its link, id or title, or the model's judgement.

use itertools::Itertools;

use super::*;
use crate::support::chat::Chat;

const NEXT_DAY: &str = "2026-08-04T06:00:00Z";
const FERRY: &str = "Ferry runs aground off Tasmania";
const FERRY_AGAIN: &str = "Tasmania ferry aground on reef";

/// Items with only a title, and links that start with `name`.
fn headlines(name: &str, titles: &[&str]) -> String {
    let item = |(at, title): (usize, &&str)| {
        report(title, &format!("https://news.example/{name}{at}"), "")
    };
    titles.iter().enumerate().map(item).collect()
}

/// A model that takes every item for a repeat of the first story that is proposed with it.
async fn stern_model() -> Server {
    model_that(|question, answer| answer["repeats"] = question["earlier"][0]["id"].clone()).await
}

/// Each event of a language: yesterday's headline, a repeat of it, and a follow-up.
fn events(language: &str) -> Vec<[&'static str; 3]> {
    include_str!("follow_ups.txt")
        .lines()
        .filter_map(|line| line.strip_prefix(language)?.strip_prefix(" | "))
        .map(|line| line.split(" | ").collect_array().unwrap())
        .collect()
}

/// Delivers each event's first headline, and on the next day, from another feed, the one in column `later`. It gives how
/// many of those were published.
async fn published(events: &[[&str; 3]], later: usize, model: Option<&Server>) -> usize {
    let column_of = |at: usize| events.iter().map(|event| event[at]).collect_vec();
    let mut guard = job_with_feeds(&[headlines("a", &column_of(0)), String::new()], "");
    if let Some(model) = model {
        guard = with_model(guard, model);
    }
    edition(&guard).await;
    guard.write("f1.xml", rss(&headlines("b", &column_of(later))));
    let titles = column(
        &edition(&guard.now(NEXT_DAY).env("QUOTA_GUARD_SLOT", NEXT_DAY)).await,
        "title",
    );
    column_of(later)
        .iter()
        .filter(|title| titles.iter().any(|shown| shown == *title))
        .count()
}

#[tokio::test]
async fn labelled_follow_ups_are_all_published_and_repeats_are_proposed_as_the_docs_say() {
    let mut figures = Vec::new();
    for language in ["en", "ja"] {
        let events = events(language);
        for later in [1, 2] {
            assert_eq!(
                published(&events, later, None).await,
                events.len(),
                "with no model"
            );
            // This model knows the labels, so it shows what the proposals allow, and not how well a real one judges.
            let labels = events.clone();
            let model = model_that(move |question, answer| {
                let event = labels.iter().find(|event| question["title"] == event[1]);
                for earlier in question["earlier"].as_array().into_iter().flatten() {
                    if event.is_some_and(|event| earlier["title"] == event[0]) {
                        answer["repeats"] = earlier["id"].clone();
                    }
                }
            })
            .await;
            let published = published(&events, later, Some(&model)).await;
            let mut right = 0;
            let mut wrong = 0;
            for question in model.requests().iter().flat_map(questions) {
                let event = events
                    .iter()
                    .find(|event| question["title"] == event[later]);
                for earlier in question["earlier"].as_array().into_iter().flatten() {
                    if earlier["title"] == event.unwrap()[0] {
                        right += 1;
                    } else {
                        wrong += 1;
                    }
                }
            }
            assert_eq!(model.requests().len(), 4, "two a day, as with no proposals");
            let kind = ["", "repeats", "follow-ups"][later];
            let total = events.len();
            figures.push(format!("{language}: {total} {kind}, {right} proposed, {wrong} other pairs, {published} published"));
        }
    }
    assert_eq!(
        figures,
        [
            "en: 24 repeats, 21 proposed, 7 other pairs, 3 published",
            "en: 24 follow-ups, 24 proposed, 11 other pairs, 24 published",
            "ja: 24 repeats, 23 proposed, 5 other pairs, 1 published",
            "ja: 24 follow-ups, 24 proposed, 9 other pairs, 24 published"
        ]
    );
}

#[tokio::test]
async fn yesterdays_event_is_left_out_for_good_though_its_first_report_has_left_the_feed() {
    let model = stern_model().await;
    for (more, key) in [("site: site", ""), ("", "a-key-for-the-model")] {
        let guard = with_model(job_with_feeds(&[headlines("a", &[FERRY])], more), &model);
        let guard = guard
            .env("OPENAI_API_KEY", key)
            .env("GITHUB_STEP_SUMMARY", "summary.md");
        edition(&guard).await;
        guard.write(
            "f0.xml",
            rss(&headlines("b", &[FERRY_AGAIN, "Comet returns"])),
        );
        let guard = guard.now(NEXT_DAY);
        let ran = run(&guard).await;
        let reason = "as a repeat, in the model's judgement";
        assert!(
            ran.stderr.contains(&format!("{reason}: {FERRY_AGAIN}")),
            "{ran:?}"
        );
        assert!(
            guard
                .read("summary.md")
                .contains(&format!("Left out: 1 item {reason}."))
        );
        assert_eq!(guard.read("notices"), "");
        std::fs::remove_file(guard.path("out.json")).unwrap();
        assert_eq!(column(&edition(&guard).await, "title"), ["Comet returns"]);
        for file in std::fs::read_dir(guard.path("state")).unwrap() {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            assert!(
                !String::from_utf8_lossy(&bytes).contains("Comet"),
                "strangers can read the state"
            );
        }
    }
}

#[tokio::test]
async fn a_model_drops_nothing_by_naming_a_story_that_was_not_proposed() {
    let model = model_that(|question, answer| answer["repeats"] = question["id"].clone()).await;
    let guard = with_model(
        job_with_feeds(&[headlines("a", &[FERRY]), String::new()], ""),
        &model,
    );
    edition(&guard).await;
    guard.write("f1.xml", rss(&headlines("b", &[FERRY_AGAIN])));
    assert_eq!(
        column(&edition(&guard.now(NEXT_DAY)).await, "title"),
        [FERRY_AGAIN]
    );
}

#[tokio::test]
async fn a_later_slot_with_only_a_repeat_keeps_the_days_file() {
    let model = stern_model().await;
    let guard = with_model(
        job_with_feeds(&[headlines("a", &[FERRY]), String::new()], ""),
        &model,
    );
    let morning = edition(&guard).await;
    guard.write("f1.xml", rss(&headlines("b", &[FERRY_AGAIN])));
    for slot in ["2026-08-03T12:00:00Z", "2026-08-03T18:00:00Z"] {
        assert_eq!(
            edition(&guard.clone().now(slot).env("QUOTA_GUARD_SLOT", slot)).await,
            morning
        );
    }
}

#[tokio::test]
async fn a_chat_that_missed_the_first_report_still_gets_the_repeat() {
    let model = stern_model().await;
    let chat = Chat::after("slack", vec![Reply::new(404, "")]).await;
    let guard = job_with_feeds(&[headlines("a", &[FERRY]), String::new()], "chat: ROOM");
    let guard = with_model(guard, &model).env("ROOM", &chat.url);
    edition(&guard).await;
    guard.write("f1.xml", rss(&headlines("b", &[FERRY_AGAIN])));
    assert_eq!(
        column(&edition(&guard.now(NEXT_DAY)).await, "title"),
        [""; 0]
    );
    assert!(chat.messages().last().unwrap().contains(FERRY_AGAIN));
}

#[tokio::test]
async fn a_title_that_differs_only_in_small_words_is_another_title() {
    for [first, second] in [
        [
            "Council will approve harbour bridge toll plan",
            "Council will not approve harbour bridge toll plan",
        ],
        [
            "東海道新幹線、始発から運転再開へ",
            "東海道新幹線、始発から運転再開せず",
        ],
    ] {
        let guard = job_with_feeds(&[headlines("a", &[first]), String::new()], "");
        edition(&guard).await;
        guard.write("f1.xml", rss(&headlines("b", &[second])));
        assert_eq!(
            column(&edition(&guard.now(NEXT_DAY)).await, "title"),
            [second]
        );
    }
}

#[tokio::test]
async fn a_papers_second_version_is_marked_as_an_update() {
    let paper = |version: u32, link: &str, date: &str, text: &str| {
        rss(&format!(
            "<item><title>On comets</title><link>https://papers.example/abs/{link}</link><guid>2608.1v{version}</guid>\
             <pubDate>{date}</pubDate><description>{text}</description></item>"
        ))
    };
    for (links, text) in [
        (["2608.1", "2608.1"], "We count comets."),
        (["2608.1", "2608.1"], "We count more comets."),
        (["2608.1v1", "2608.1v2"], "We count comets."),
    ] {
        let guard = job("feeds: feed.xml\noutput: [out.json, out.md]");
        guard.write("feed.xml", paper(1, links[0], NOW, "We count comets."));
        assert_eq!(edition(&guard).await["items"][0]["update"], Value::Null);
        guard.write("feed.xml", paper(2, links[1], "2026-08-13", text));
        let later = edition(&guard.clone().now("2026-08-13T06:00:00Z")).await;
        assert_eq!(later["items"][0]["update"], true);
        assert!(guard.read("out.md").contains("Update: On comets"));
    }
}

/// An item with no id, and the text that its feed gives every item.
fn bulletin(title: &str, link: &str, date: &str) -> String {
    let text = "For the latest on all of our lines and services, please see our web site or ask at any station.";
    rss(&format!(
        "<item><title>{title}</title><link>{link}</link><pubDate>{date}</pubDate><description>{text}</description></item>"
    ))
}

#[tokio::test]
async fn a_text_that_a_feed_gives_every_item_hides_no_news() {
    let page = "https://rail.example/status";
    for (links, dates) in [
        ([page, page], [NOW, NEXT_DAY]),
        ([page, "https://rail.example/2"], ["2026-08-03"; 2]),
        (["", ""], ["", ""]),
    ] {
        let guard = job_with_feed(bulletin("Line suspended", links[0], dates[0]), "");
        edition(&guard).await;
        guard.write("feed.xml", bulletin("Trains run again", links[1], dates[1]));
        let next = edition(&guard.now(NEXT_DAY)).await;
        assert_eq!(column(&next, "title"), ["Trains run again"], "{links:?}");
    }
}

#[tokio::test]
async fn an_edit_of_a_delivered_item_is_named_once() {
    let page = "https://rail.example/status";
    let named = "left out as an edit of a delivered item: Trains run again";
    for (date, now) in [
        (NOW, NEXT_DAY),
        ("2026-08-03T11:00:00Z", "2026-08-03T12:00:00Z"),
    ] {
        let guard = job_with_feed(bulletin("Line suspended", page, NOW), "");
        edition(&guard).await;
        guard.write("feed.xml", bulletin("Trains run again", page, date));
        let guard = guard.now(now);
        let ran = run(&guard).await;
        assert!(ran.stderr.contains(named), "{ran:?}");
        assert!(!run(&guard).await.stderr.contains(named));
    }
}
