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
        let old_page = guard.read("site/2026-08-03.html");
        assert!(
            old_page.contains(&format!("About {OLD}")) && !old_page.contains(NEW),
            "{old_page}"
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

/// Every piece of text between tags in a page's body.
fn texts(page: &str) -> Vec<String> {
    let (_, body) = page.split_once("<body>").unwrap();
    let tag = regex::Regex::new("<[^>]*>|·").unwrap();
    tag.split(body).map(|text| text.trim().to_owned()).collect()
}

#[tokio::test]
async fn the_site_keeps_its_addresses_and_ids_and_gains_the_new_pages() {
    let moved = "site: site\nurl: https://new.example/\ntitle: Renamed\ntimezone: Pacific/Honolulu";
    for (settings, new_day) in [(SITE, "2026-08-05"), (moved, "2026-08-04")] {
        let model = Server::start(summarise).await;
        let guard = digest(&model, &format!("{WITHOUT_SITE}{settings}"));
        RELEASE_689E32B.restore("digest/site", &guard, "site");
        deliver(&guard, "2026-08-05T06:00:00Z", &[OLD, NEW]).await;

        let parse = |text: String| feed_rs::parser::parse(text.as_bytes()).unwrap();
        let old_feed = parse(RELEASE_689E32B.read("digest/site/feed.atom"));
        let feed = parse(guard.read("site/feed.atom"));
        assert_eq!(feed.id, old_feed.id);
        assert_eq!(feed.entries.len(), 2);
        assert_eq!(feed.entries[1].id, old_feed.entries[0].id);
        assert_eq!(feed.entries[1].updated, old_feed.entries[0].updated);

        let old_page = guard.read("site/2026-08-03.html");
        assert!(old_page.contains(">Monday, 3 August 2026<"), "{old_page}");
        assert!(old_page.contains("id=\"s1\""), "{old_page}");
        assert!(
            old_page.contains(&format!("rel=\"next\" href=\"{new_day}.html\"")),
            "{old_page}"
        );
        if settings == SITE {
            let kept = texts(&old_page);
            for text in texts(&RELEASE_689E32B.read("digest/site/2026-08-03.html")) {
                assert!(kept.contains(&text), "{text}");
            }
        }
        for name in [
            "index.html",
            "2026-08.html",
            "data/digest-search-2026-08.js",
        ] {
            let text = guard.read(&format!("site/{name}"));
            assert!(text.contains(OLD) && text.contains(NEW), "{name}: {text}");
        }
        assert!(guard.path("site/search.html").exists());
        assert_eq!(
            guard.read("site/data/2026-08-03.json"),
            RELEASE_689E32B.read("digest/site/data/2026-08-03.json")
        );
    }
}
