//! The static archive.

mod archive;
mod browser;
mod owner;

use super::*;
use crate::support::chat::Chat;

const SETTINGS: &str =
    "feeds: feed.xml\nsite: site\nurl: https://me.example/news/index.html\nchat: ROOM";

async fn run_at(guard: &Guard, time: &str, items: usize) {
    guard.write(
        "feed.xml",
        numbered("N", items).replace(NOW, "2026-08-03T05:00:00Z"),
    );
    let ran = run(&guard.clone().now(time).env("QUOTA_GUARD_SLOT", time)).await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
}

fn stories_on(guard: &Guard, day: &str) -> Vec<usize> {
    let page = guard.read(&format!("site/2026-08-{day}.html"));
    (0..9)
        .flat_map(|number| vec![number; page.matches(&format!(">N 00{number}</a>")).count()])
        .collect()
}

#[tokio::test]
async fn days_add_up_with_no_story_twice_though_the_cache_is_lost() {
    let model = good_model().await;
    let chat = Chat::start("slack").await;
    let guard = with_model(job(&format!("{SETTINGS}\nmax_age: 7d")), &model).env("ROOM", &chat.url);
    run_at(&guard, "2026-08-03T06:00:00Z", 1).await;
    run_at(&guard, "2026-08-03T18:00:00Z", 2).await;
    std::fs::remove_dir_all(guard.path("state")).unwrap();
    run_at(&guard, "2026-08-04T06:00:00Z", 3).await;
    run_at(&guard, "2026-08-05T06:00:00Z", 3).await;
    run_at(&guard, "2026-08-06T06:00:00Z", 4).await;
    run_at(&guard, "2026-08-06T06:00:00Z", 4).await;
    assert_eq!(
        ["03", "04", "06"].map(|day| stories_on(&guard, day)),
        [vec![0, 1], vec![2], vec![3]]
    );
    assert_eq!(
        (
            chat.messages().concat().matches("• N").count(),
            model.requests().len()
        ),
        (4, 4)
    );
    let feed = feed_rs::parser::parse(guard.read("site/feed.atom").as_bytes()).unwrap();
    let links: Vec<_> = feed
        .entries
        .iter()
        .map(|entry| entry.links[0].href.clone())
        .collect();
    assert_eq!(
        links,
        ["06", "04", "03"].map(|day| format!("https://me.example/news/2026-08-{day}.html"))
    );
    let without_style = |name| {
        guard
            .read(name)
            .rsplit_once("</style>")
            .unwrap()
            .1
            .to_owned()
    };
    Snapshot::default()
        .part("index", without_style("site/index.html"))
        .part("day", without_style("site/2026-08-03.html"))
        .part("month", without_style("site/2026-08.html"))
        .each("slack", &chat.messages())
        .check("digest_site");
}

#[tokio::test]
async fn a_rerun_mends_a_plain_page_and_never_worsens_one() {
    let good = good_model().await;
    let spent = spent_model().await;
    let guard = job("feeds: feed.xml\nsite: site");
    for (model, is_plain) in [(&spent, true), (&good, false), (&spent, false)] {
        run_at(&with_model(guard.clone(), model), NOW, 2).await;
        let page = guard.read("site/2026-08-03.html");
        assert_eq!(
            (page.contains("<aside>"), page.contains("About N 001")),
            (is_plain, !is_plain)
        );
        assert_eq!(stories_on(&guard, "03"), [0, 1]);
    }
}

#[tokio::test]
async fn a_site_that_was_not_kept_is_told_and_catches_up_alone() {
    let model = good_model().await;
    let chat = Chat::start("slack").await;
    let guard = with_model(job(SETTINGS), &model).env("ROOM", &chat.url);
    run_at(&guard, NOW, 1).await;
    std::fs::remove_dir_all(guard.path("site")).unwrap();
    run_at(&guard, "2026-08-04T06:00:00Z", 2).await;
    assert!(guard.read("notices").contains("Commit the whole folder"));
    assert_eq!(
        (
            stories_on(&guard, "04"),
            chat.messages().concat().matches("• N").count()
        ),
        (vec![0, 1], 2)
    );
}

#[tokio::test]
async fn chat_gets_the_whole_edition_when_the_site_cannot_be_written() {
    let chat = Chat::start("slack").await;
    let guard = job(SETTINGS).env("ROOM", &chat.url);
    guard.write("site", "a file in the way");
    run_at(&guard, NOW, 9).await;
    assert!(guard.read("notices").contains("Could not write the site"));
    assert_eq!(chat.messages().concat().matches("• N").count(), 9);
}

#[tokio::test]
async fn old_or_damaged_days_stay_in_the_index() {
    let guard = job("feeds: feed.xml\nsite: site");
    ["2025-01-31.html", "2026-08-01.html", "data/2026-08-01.json"]
        .iter()
        .for_each(|it| guard.write(&format!("site/{it}"), "{"));
    run_at(&guard, NOW, 1).await;
    let index = guard.read("site/index.html");
    assert!(
        ["2025-01-31", "2026-08-01", "2026-08-03"]
            .iter()
            .all(|day| index.contains(&format!("\"{day}.html\"")))
    );
}

#[tokio::test]
async fn on_new_years_morning_fresh_stories_show_their_time() {
    let model = good_model().await;
    let guard = with_model(
        job("feeds: feed.xml\nsite: site\ntimezone: Asia/Tokyo"),
        &model,
    );
    guard.write(
        "feed.xml",
        numbered("N", 20).replace(NOW, "2026-12-31T20:00:00Z"),
    );
    let ran = run(&guard.clone().now("2026-12-31T22:00:00Z")).await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let page = guard.read("site/2027-01-01.html");
    assert!(page.contains(">1 Jan, 05:00</time>"), "{page}");
}

#[tokio::test]
async fn a_language_with_no_known_tag_is_not_called_english() {
    let model = good_model().await;
    let guard = with_model(
        job("feeds: feed.xml\nsite: site\nlanguage: Swahili"),
        &model,
    );
    run_at(&guard, NOW, 1).await;
    let page = guard.read("site/2026-08-03.html");
    assert!(page.contains("<html lang=\"und\""), "{page}");
}

#[tokio::test]
async fn an_old_day_keeps_its_sections_when_their_categories_leave_the_settings() {
    let model = model_that(|question, answer| {
        let is_odd = question["title"].as_str().unwrap().ends_with(['1', '3']);
        answer["category"] = json!(if is_odd { "Sport" } else { "Science" });
    })
    .await;
    let guard = with_model(job("feeds: feed.xml\nsite: site\ntop: 0"), &model);
    run_at(&guard, NOW, 4).await;
    guard.write(
        "digest.yml",
        "feeds: feed.xml\nsite: site\ntop: 0\ncategories: Local",
    );
    run_at(&guard, "2026-08-04T06:00:00Z", 5).await;
    let page = guard.read("site/2026-08-03.html");
    assert!(page.contains("2026-08-04.html"), "{page}");
    for heading in ["<h2>Sport</h2>", "<h2>Science</h2>"] {
        assert_eq!(page.matches(heading).count(), 1, "{page}");
    }
}
