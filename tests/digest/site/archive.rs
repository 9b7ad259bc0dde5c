//! The links between the site's pages, and what becomes of old pages as days and settings change.

use std::collections::BTreeMap;
use std::time::Instant;

use chrono::{Days, NaiveDate};
use regex::Regex;

use super::*;

pub const SITE: &str = "feeds: feed.xml\nsite: site\n";

/// Runs at 06:00 UTC on `day`, with a feed of these headlines.
pub async fn publish(guard: &Guard, day: &str, titles: &[&str]) {
    let time = format!("{day}T06:00:00Z");
    let items: String = titles.iter().map(|title| item(title, &time)).collect();
    guard.write("feed.xml", rss(&items));
    let ran = run(&guard.clone().now(&time).env("QUOTA_GUARD_SLOT", &time)).await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
}

/// The text of each file of the site but its memory, by its path in the folder.
pub fn files(guard: &Guard) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for folder in ["", "data/"] {
        for file in std::fs::read_dir(guard.path(format!("site/{folder}"))).unwrap() {
            let name = format!("{folder}{}", file.unwrap().file_name().display());
            if name != "data" && name != ".memory.json" {
                let text = guard.read(&format!("site/{name}"));
                files.insert(name, text);
            }
        }
    }
    files
}

fn captured(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    pattern
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

/// Checks that each link within the site, from a page or a search result, leads to a file and an anchor that exist.
pub fn check_links(guard: &Guard) {
    let files = files(guard);
    for (name, text) in &files {
        for link in captured(r#"(?:href=|src=|action=|"address":)"([^":]+)""#, text) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let file = if file.is_empty() { name } else { file };
            let target = files
                .get(file)
                .unwrap_or_else(|| panic!("{name} links to {link}"));
            let has_anchor = anchor.is_empty() || target.contains(&format!("id=\"{anchor}\""));
            assert!(has_anchor, "{name} links to {link}");
        }
    }
}

/// Where the page's pagers lead, such as `prev 2026-08-03`.
fn steps(guard: &Guard, page: &str) -> Vec<String> {
    let text = guard.read(&format!("site/{page}.html"));
    let links = captured(r#"rel="((?:prev|next)" href="[^"]+)\.html""#, &text);
    links
        .iter()
        .map(|link| link.replace("\" href=\"", " "))
        .collect()
}

/// A job whose site has `count` editions of 20 stories, the last on 2 August 2026. All are copies of one.
pub async fn job_with_editions(count: u64) -> Guard {
    let guard = job(SITE);
    let titles: Vec<_> = (0..20)
        .map(|number| format!("Old story {number}"))
        .collect();
    let titles: Vec<_> = titles.iter().map(String::as_str).collect();
    let last: NaiveDate = "2026-08-02".parse().unwrap();
    publish(&guard, &last.to_string(), &titles).await;
    for back in 1..count {
        let day = last - Days::new(back);
        guard.write(
            &format!("site/{day}.html"),
            guard.read(&format!("site/{last}.html")),
        );
        guard.write(
            &format!("site/data/{day}.json"),
            guard.read(&format!("site/data/{last}.json")),
        );
    }
    publish(&guard, &last.to_string(), &titles).await;
    guard
}

#[tokio::test]
async fn days_and_months_link_to_their_neighbours_across_gaps_and_years() {
    let guard = job(SITE);
    for day in ["2026-10-31", "2026-12-30", "2027-01-02"] {
        publish(&guard, day, &[&format!("News of {day}")]).await;
    }
    assert_eq!(steps(&guard, "2026-10-31"), ["next 2026-12-30"; 2]);
    assert_eq!(
        steps(&guard, "2026-12-30"),
        ["prev 2026-10-31", "next 2027-01-02"].repeat(2)
    );
    assert_eq!(steps(&guard, "2027-01-02"), ["prev 2026-12-30"; 2]);
    assert_eq!(
        steps(&guard, "2026-12"),
        ["prev 2026-10", "next 2027-01"].repeat(2)
    );
    let december = guard.read("site/2026-12.html");
    assert!(december.contains("<h1>December 2026</h1>"), "{december}");
    assert_eq!(captured(">News of ([^<]+)<", &december), ["2026-12-30"]);
    assert!(
        guard
            .read("site/index.html")
            .contains("\"2026-10-31.html#story-")
    );
    check_links(&guard);
}

#[tokio::test]
async fn after_any_days_are_written_again_or_removed_the_site_is_as_if_made_afresh() {
    let guard = job(SITE);
    let days = [
        "2026-06-30",
        "2026-07-01",
        "2026-07-31",
        "2026-08-01",
        "2026-10-05",
    ];
    let mut random = fastrand::Rng::with_seed(25);
    let mut expected = BTreeMap::new();
    for step in 0..20 {
        let removed = days[random.usize(..days.len())];
        if random.bool() && expected.remove(removed).is_some() {
            std::fs::remove_file(guard.path(format!("site/{removed}.html"))).unwrap();
            std::fs::remove_file(guard.path(format!("site/data/{removed}.json"))).unwrap();
        }
        let day = days[random.usize(..days.len())];
        publish(&guard, day, &[&format!("Step{step}")]).await;
        expected
            .entry(day)
            .or_insert_with(Vec::new)
            .push(format!("Step{step}"));

        let updated = files(&guard);
        let searched: String = updated
            .iter()
            .filter(|(name, _)| name.ends_with(".js"))
            .map(|(_, text)| text.as_str())
            .collect();
        let mut found = captured(r#""headline":"(\w+)""#, &searched);
        let mut titles: Vec<_> = expected.values().flatten().cloned().collect();
        found.sort();
        titles.sort();
        assert_eq!(found, titles, "step {step}");
        std::fs::remove_file(guard.path("site/data/digest-site.json")).unwrap();
        publish(&guard, day, &[&format!("Step{step}")]).await;
        assert_eq!(updated, files(&guard), "step {step}");
    }
    check_links(&guard);
}

#[tokio::test]
async fn a_new_timezone_title_or_url_changes_no_old_date_and_no_id() {
    let guard = job(SITE);
    publish(&guard, "2026-08-01", &["First"]).await;
    publish(&guard, "2026-08-02", &["Second"]).await;
    let ids = || captured("<id>([^<]+)</id>", &guard.read("site/feed.atom"));
    let ids_before = ids();
    for (setting, day) in [
        ("timezone: Pacific/Honolulu", "2026-08-05"),
        ("timezone: Pacific/Honolulu\ntitle: Renamed", "2026-08-06"),
        ("url: https://me.example/news/", "2026-08-07"),
    ] {
        guard.write("digest.yml", format!("{SITE}{setting}"));
        publish(&guard, day, &[&format!("News of {day}")]).await;
        let ids = ids();
        assert_eq!(ids[0], ids_before[0]);
        assert_eq!(ids[ids.len() - 2..], ids_before[1..]);
        for name in ["2026-08-02.html", "2026-08.html", "index.html", "feed.atom"] {
            assert!(
                guard
                    .read(&format!("site/{name}"))
                    .contains("Sunday, 2 August 2026"),
                "{name}"
            );
        }
        assert!(
            guard
                .read("site/2026-08-02.html")
                .contains(">2 Aug, 06:00</time>")
        );
    }
}

#[tokio::test]
async fn an_atom_file_keeps_its_id_under_a_new_title_and_url() {
    let settings = "feeds: feed.xml\noutput: news.atom\n";
    let guard = job(settings);
    let feed = || feed_rs::parser::parse(guard.read("news.atom").as_bytes()).unwrap();
    publish(&guard, "2026-08-01", &["First"]).await;
    let id_before = feed().id;
    guard.write(
        "digest.yml",
        format!("{settings}title: Renamed\nurl: https://me.example/"),
    );
    publish(&guard, "2026-08-02", &["Second"]).await;
    assert_eq!(feed().title.unwrap().content, "Renamed");
    assert_eq!(feed().id, id_before);
}

#[tokio::test]
async fn an_empty_site_says_why_until_it_has_news() {
    let guard = job("feeds: [feed.xml, { url: gone.xml, name: Herald }]\nsite: site");
    publish(&guard, "2026-08-03", &[]).await;
    let page = guard.read("site/index.html");
    assert!(
        page.contains("no edition yet. On Monday, 3 August 2026"),
        "{page}"
    );
    assert!(
        page.contains("Could not read Herald.") && !page.contains("gone.xml"),
        "{page}"
    );
    check_links(&guard);
    publish(&guard, "2026-08-04", &["Comet"]).await;
    assert!(!guard.read("site/index.html").contains("no edition yet"));
}

#[tokio::test]
async fn a_chinese_site_has_chinese_headings_and_dates() {
    for language in ["zh", "zh-CN", "Chinese", "Simplified Chinese", "中文"] {
        let guard = job(&format!("{SITE}language: {language}"));
        publish(&guard, "2026-08-03", &["彗星"]).await;
        let page = guard.read("site/2026-08-03.html");
        for text in [
            ">新闻摘要<",
            ">要闻<",
            ">2026年8月3日 星期一<",
            ">1个来源，共1条<",
            ">搜索<",
            ">2026年8月<",
        ] {
            assert!(page.contains(text), "{language}: {text}");
        }
    }
}

#[tokio::test]
async fn traditional_chinese_has_headings_and_notices_of_its_own() {
    for language in ["zh-TW", "zh-Hant-HK", "繁體中文", "Chinese (Traditional)"] {
        let guard = job(&format!("{SITE}language: {language}"));
        publish(&guard, "2026-08-03", &["彗星"]).await;
        let page = guard.read("site/2026-08-03.html");
        for text in [">要聞<", ">簡易版："] {
            assert!(page.contains(text), "{language}: {text}");
        }
    }
}

#[tokio::test]
async fn a_day_adds_as_little_to_a_thousand_editions_as_to_ten() {
    let mut results = Vec::new();
    for count in [10, 1000] {
        let guard = job_with_editions(count).await;
        // A run that read these would drop their stories from the old months' files.
        for name in files(&guard)
            .keys()
            .filter(|name| name.starts_with("data/2025"))
        {
            let size = guard.read(&format!("site/{name}")).len();
            guard.write(&format!("site/{name}"), " ".repeat(size));
        }
        let before = files(&guard);
        publish(&guard, "2026-08-03", &["Comet"]).await;
        let mut changed = files(&guard);
        changed.retain(|name, text| before.get(name) != Some(text));
        let front_page_size = changed["index.html"].len();
        results.push((changed.into_keys().collect::<Vec<_>>(), front_page_size));
    }
    assert_eq!(results[0].0, results[1].0);
    assert!(results[1].1 < results[0].1 + 2000, "{results:?}");
}

#[tokio::test]
#[ignore = "measures load; run it on a quiet machine"]
async fn load_of_a_days_run_hardly_grows_with_the_editions() {
    let mut fastest = Vec::new();
    for count in [10, 30, 1000] {
        let guard = job_with_editions(count).await;
        let mut times = Vec::new();
        for day in 3..10 {
            let started = Instant::now();
            publish(
                &guard,
                &format!("2026-08-0{day}"),
                &[&format!("News {day}")],
            )
            .await;
            times.push(started.elapsed());
        }
        times.sort();
        println!("{count} editions: {:.0?}", times[0]);
        fastest.push(times[0]);
    }
    // The feed has 30 days, so a run grows until there are that many.
    assert!(fastest[2] < fastest[0] * 3 && fastest[2] < fastest[1] * 2);
}
