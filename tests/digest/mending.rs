//! A rerun mends the day: it fills in what is missing, and doubles and drops nothing.

use super::*;
use crate::support::chat::Chat;

const AFTER_MIDNIGHT: &str = "2026-08-04T08:30:00Z";
const KEY: &str = "a-key-for-the-model";

fn stored(guard: &Guard, day: &str) -> Value {
    guard
        .read(&format!("site/data/2026-08-{day}.json"))
        .parse()
        .unwrap()
}

/// The summaries of a day on the site, in order, with `null` for a missing one.
fn summaries(guard: &Guard, day: &str) -> Vec<String> {
    let stored = stored(guard, day);
    let stories = stored["stories"].as_array().unwrap().iter();
    let mut summaries: Vec<_> = stories
        .map(|story| {
            story["note"]["summary"]
                .as_str()
                .unwrap_or("null")
                .to_owned()
        })
        .collect();
    summaries.sort();
    summaries
}

fn without_id(title: &str, link: &str, date: &str, text: &str) -> String {
    format!(
        "<item><title>{title}</title><link>{link}</link><pubDate>{date}</pubDate><description>{text}</description></item>"
    )
}

#[tokio::test]
async fn edits_in_a_feed_without_ids_double_nothing() {
    let good = good_model().await;
    let spent = spent_model().await;
    let earlier = "2026-08-03T04:00:00Z";
    let long = "The observatory says that the comet will stay in view for a week, low in the west after sunset.";
    let before = [
        without_id("Comet", "https://a.example/1", earlier, "Seen."),
        without_id("Harbour", "https://a.example/2", earlier, "Open."),
        without_id("Bridge", "https://a.example/3", earlier, "Shut."),
        without_id("Tunnel", "", earlier, "Dug."),
        without_id("Market", "", earlier, "Busy."),
        without_id("Sky", "https://a.example/sky", earlier, long),
    ];
    let after = [
        without_id("Comet is back", "https://a.example/1", earlier, "Seen."),
        without_id("Harbour", "https://a.example/2", NOW, "Open."),
        without_id("Bridge reopens", "https://a.example/3", NOW, "Open again."),
        without_id("Tunnel is done", "", earlier, "Dug."),
        without_id("Market", "", NOW, "Busy."),
        without_id("Night sky", "https://a.example/sky", NOW, long),
    ];
    for first_model in [&spent, &good] {
        let chat = Chat::start("slack").await;
        let guard =
            job_with_feed(rss(&before.concat()), "site: site\nchat: ROOM").env("ROOM", &chat.url);
        edition(&with_model(guard.clone(), first_model)).await;
        let posted = chat.messages();
        guard.write("feed.xml", rss(&after.concat()));
        let guard = with_model(guard, &good);
        assert_eq!(column(&edition(&guard).await, "title").len(), 6);
        let summaries = summaries(&guard, "03");
        assert!(
            summaries.len() == 6 && summaries.iter().all(|it| it.starts_with("About")),
            "{summaries:?}"
        );
        assert_eq!(chat.messages(), posted);
        assert_eq!(
            edition(&guard.now(AFTER_MIDNIGHT)).await["items"],
            json!([])
        );
    }
}

#[tokio::test]
async fn stories_and_sources_that_have_left_their_feeds_are_mended_and_kept() {
    let good = good_model().await;
    let spent = spent_model().await;
    let ferry = |host: &str| {
        report(
            "Ferry runs aground off Tasmania",
            &format!("https://{host}/ferry"),
            "It is stuck.",
        )
    };
    for (more, key) in [("site: site", ""), ("", KEY)] {
        let feeds = [ferry("a.example") + &item("Comet", NOW), ferry("b.example")];
        let guard = job_with_feeds(&feeds, more).env("OPENAI_API_KEY", key);
        edition(&with_model(guard.clone(), &spent)).await;
        guard.write("f0.xml", rss(&item("Harbour", NOW)));
        let mended = edition(&with_model(guard.clone(), &good)).await;
        let mut found = column(&mended, "summary");
        found.sort();
        assert_eq!(
            found,
            [
                "About Comet",
                "About Ferry runs aground off Tasmania",
                "About Harbour"
            ]
        );
        let mut pages = vec![mended.to_string()];
        if !more.is_empty() {
            assert_eq!(summaries(&guard, "03"), found);
            pages.push(guard.read("site/2026-08-03.html"));
        }
        for page in pages {
            assert!(
                page.contains("a.example/ferry") && page.contains("b.example/ferry"),
                "{page}"
            );
        }
    }
}

#[tokio::test]
async fn a_later_day_mends_the_last_plain_page_with_or_without_news_of_its_own() {
    let spent = spent_model().await;
    for (items, is_manual) in [(0, true), (3, true), (3, false)] {
        let good = good_model().await;
        let guard =
            job("feeds: feed.xml\nsite: site\noutput: '{date}.json'").env("OPENAI_API_KEY", KEY);
        guard.write("feed.xml", numbered("N", 2));
        run(&with_model(guard.clone(), &spent)).await;
        let dated = stored(&guard, "03")["at"].clone();
        guard.write("feed.xml", numbered("N", items));
        let mut guard = with_model(guard, &good).now(AFTER_MIDNIGHT);
        if !is_manual {
            guard = guard.env("QUOTA_GUARD_SLOT", AFTER_MIDNIGHT);
        }
        let ran = run(&guard).await;
        assert_eq!(
            summaries(&guard, "03"),
            ["About N 000", "About N 001"],
            "{ran:?}"
        );
        assert_eq!(stored(&guard, "03")["at"], dated);
        assert!(!guard.read("site/2026-08-03.html").contains("Plain edition"));
        let file: Value = guard.read("2026-08-03.json").parse().unwrap();
        assert_eq!(column(&file, "summary"), ["About N 000", "About N 001"]);
        if items > 0 {
            assert_eq!(summaries(&guard, "04"), ["About N 002"]);
        }
        run(&guard).await;
        assert_eq!(good.requests().len(), 1 + usize::from(items > 0));
    }
}

#[tokio::test]
async fn a_mended_file_still_counts_what_did_not_fit() {
    let guard = job("feeds: feed.xml\noutput: '{date}.json'\nmax_items: 2");
    guard.write("feed.xml", numbered("N", 3));
    run(&with_model(guard.clone(), &spent_model().await)).await;
    run(&with_model(
        guard.clone().now(AFTER_MIDNIGHT),
        &good_model().await,
    ))
    .await;
    let file: Value = guard.read("2026-08-03.json").parse().unwrap();
    assert_eq!(
        (&file["plain"], &file["held_back"]),
        (&json!(false), &json!(1))
    );
}

#[tokio::test]
async fn a_copy_that_arrives_before_a_rerun_is_not_a_second_story() {
    let title = "Senate passes water bill after long debate";
    let guard = job_with_feeds(
        &[report(title, "https://a.example/1", ""), String::new()],
        "site: site",
    );
    edition(&guard).await;
    guard.write(
        "f1.xml",
        rss(&(report(title, "https://b.example/1", "") + &item("Comet", NOW))),
    );
    assert_eq!(column(&edition(&guard).await, "title"), [title, "Comet"]);
}

#[tokio::test]
async fn a_monthly_digest_is_mended_too() {
    let guard = job("feeds: feed.xml\nsite: site");
    guard.write("feed.xml", numbered("N", 1));
    run(&with_model(guard.clone(), &spent_model().await)).await;
    run(&with_model(
        guard.clone().now("2026-09-03T06:00:00Z"),
        &good_model().await,
    ))
    .await;
    assert_eq!(summaries(&guard, "03"), ["About N 000"]);
}

#[tokio::test]
async fn a_manual_run_after_midnight_mends_the_file_and_keeps_its_date() {
    let good = good_model().await;
    let spent = spent_model().await;
    let guard = job_with_feed(numbered("N", 2), "");
    let plain = edition(&with_model(guard.clone(), &spent)).await;
    let mended = edition(&with_model(guard.manual().now(AFTER_MIDNIGHT), &good)).await;
    assert_eq!(column(&mended, "summary"), ["About N 000", "About N 001"]);
    assert_eq!(mended["date"], plain["date"]);
}

#[tokio::test]
async fn a_mend_that_fails_is_told_and_a_skipped_story_is_not_asked_for_in_every_slot() {
    let spent = spent_model().await;
    let mute = Server::start(|_| completion("Sorry, what?")).await;
    let guard = job("feeds: feed.xml\nsite: site");
    guard.write("feed.xml", numbered("N", 2));
    run(&with_model(guard.clone(), &spent)).await;
    for hour in 4..=8 {
        let model = if hour == 4 { &spent } else { &mute };
        let is_told = hour < 8;
        let slot = format!("2026-08-04T0{hour}:00:00Z");
        run(&with_model(guard.clone(), model)
            .now(&slot)
            .env("QUOTA_GUARD_SLOT", &slot))
        .await;
        assert_eq!(
            guard.read("notices").contains("still not mended"),
            is_told,
            "at {hour}"
        );
    }
    assert_eq!(mute.requests().len(), 6);
}

#[tokio::test]
async fn a_feeds_notice_goes_when_it_is_back_and_waits_for_a_day_with_a_page() {
    let model = good_model().await;
    let guard = with_model(
        job_with_feeds(&[item("Comet", NOW), String::new()], "site: site"),
        &model,
    );
    let is_named_on = |day: &str| {
        guard
            .read(&format!("site/2026-08-{day}.html"))
            .contains("Could not read f1")
    };
    let run_on =
        async |day: &str| edition(&guard.clone().now(format!("2026-08-{day}T06:00:00Z"))).await;
    for is_back_with in [item("Old", "2026-01-01"), item("Harbour", NOW)] {
        guard.write("f1.xml", "broken");
        for _ in 0..2 {
            run_on("03").await;
            assert!(is_named_on("03"));
        }
        guard.write("f1.xml", rss(&is_back_with));
        run_on("03").await;
        assert!(!is_named_on("03"));
    }

    guard.write("f1.xml", "broken");
    run_on("04").await;
    assert!(guard.read("notices").contains("Could not read f1"));
    for (day, is_named) in [("05", true), ("06", false)] {
        guard.write(
            "f0.xml",
            rss(&item(&format!("News of {day}"), &format!("2026-08-{day}"))),
        );
        run_on(day).await;
        assert_eq!(
            (is_named_on(day), guard.read("notices").as_str()),
            (is_named, "")
        );
    }
}
