//! The digest's memory, which is kept both in the state and in the site, and the site's earlier editions.

use serde_json::{Value, json};

use super::column;
use super::fixtures::{RELEASE_689E32B, Recording};
use crate::support::guard::Guard;
use crate::support::provider::{prompt, say};
use crate::support::server::{Reply, Request, Server};

/// With this `max_age`, only the memory keeps the old item out of a later edition.
const WITHOUT_SITE: &str = "feeds: feed.xml\nmax_age: 7d\noutput: out.json\n";
const SITE: &str = "site: site\nurl: https://me.example/news/\n";
const OLD: &str = "Comet returns";
const NEW: &str = "Harbour reopens";
const RECORDED_AT: &str = "2026-08-03T06:00:00Z";
const NEXT_DAY: &str = "2026-08-04T06:00:00Z";

fn digest(model: &Server, settings: &str) -> Guard {
    let guard = Guard::new()
        .env("QUOTA_GUARD_STATE", "state")
        .env("QUOTA_GUARD_NOTICES", "notices")
        .env("QUOTA_GUARD_MODEL", "small")
        .env("OPENAI_BASE_URL", &model.url);
    guard.write("digest.yml", settings);
    guard
}

/// Summarises each item as `About TITLE`.
fn summarise(request: &Request) -> Reply {
    let prompt = prompt(request);
    let (_, items) = prompt.split_once("\nITEMS:\n").unwrap();
    let mut answers = String::new();
    for line in items.lines() {
        let item: Value = line.parse().unwrap();
        let title = item["title"].as_str().unwrap();
        let summary = format!("About {title}");
        let answer = json!({"id": item["id"], "starts": title, "category": "Science", "summary": summary, "why": "It is rare."});
        answers += &format!("{answer}\n");
    }
    say(request, &answers)
}

/// Delivers an edition from a feed with these titles, and gives the titles that went out.
async fn deliver(guard: &Guard, time: &str, titles: &[&str]) -> Vec<Value> {
    let mut items = String::new();
    for title in titles {
        let link = format!("https://news.example/{}", title.replace(' ', "-"));
        items += &format!(
            "<item><title>{title}</title><link>{link}</link><pubDate>{RECORDED_AT}</pubDate>\
             <description>Text of {title}.</description></item>"
        );
    }
    guard.write(
        "feed.xml",
        format!(r#"<rss version="2.0"><channel><title>Gazette</title>{items}</channel></rss>"#),
    );
    guard.write("notices", "");
    let ran = guard
        .clone()
        .now(time)
        .env("QUOTA_GUARD_SLOT", time)
        .call(&["digest", "digest.yml"])
        .await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    // A memory that cannot be read would be told here.
    assert_eq!(guard.read("notices"), "");
    let edition: Value = guard.read("out.json").parse().unwrap();
    column(&edition["items"], "title")
}

#[tokio::test]
#[ignore = "records a release"]
async fn full_recording_of_a_release() {
    let recording = Recording::start();
    let model = Server::start(summarise).await;
    let guard = digest(&model, &format!("{WITHOUT_SITE}{SITE}"));
    assert_eq!(deliver(&guard, RECORDED_AT, &[OLD]).await, [OLD]);
    recording.keep("digest/state", &guard.path("state"));
    recording.keep("digest/site", &guard.path("site"));
}

#[tokio::test]
async fn the_memory_in_the_state_alone_repeats_no_item() {
    let model = Server::start(summarise).await;
    let guard = digest(&model, WITHOUT_SITE);
    RELEASE_689E32B.restore("digest/state", &guard, "state");
    assert_eq!(deliver(&guard, NEXT_DAY, &[OLD, NEW]).await, [NEW]);
}

#[tokio::test]
async fn the_site_repeats_no_item_and_keeps_its_old_edition_with_or_without_the_state() {
    for has_state in [true, false] {
        let model = Server::start(summarise).await;
        let guard = digest(&model, &format!("{WITHOUT_SITE}{SITE}"));
        RELEASE_689E32B.restore("digest/site", &guard, "site");
        if has_state {
            RELEASE_689E32B.restore("digest/state", &guard, "state");
        }
        assert_eq!(deliver(&guard, NEXT_DAY, &[OLD, NEW]).await, [NEW]);
        let new_page = guard.read("site/2026-08-04.html");
        assert!(
            new_page.contains(NEW) && !new_page.contains(OLD),
            "{new_page}"
        );
        assert_eq!(
            guard.read("site/2026-08-03.html"),
            RELEASE_689E32B.read("digest/site/2026-08-03.html")
        );
        // These two are written anew from each day's data, so they show that the old day's data was read.
        let index = guard.read("site/index.html");
        assert!(index.contains(OLD) && index.contains(NEW), "{index}");
        let feed = guard.read("site/feed.atom");
        assert!(
            feed.contains(&format!("About {OLD}")) && feed.contains(&format!("About {NEW}")),
            "{feed}"
        );
    }
}
