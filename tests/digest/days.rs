//! A property of 60 generated days: whatever the feeds and the model do, every item is published once, listed under
//! another story, or counted with a reason.

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use fastrand::Rng;
use itertools::Itertools;

use super::*;
use crate::support::chat::Chat;

/// Feed 0 gives its items ids and links, feeds 1 and 2 only links, and feed 3 neither.
const FEEDS: usize = 4;
/// Titles are drawn from few words, so that many look alike.
const WORDS: [&str; 12] = [
    "harbour", "strike", "comet", "budget", "storm", "ferry", "election", "museum", "bridge",
    "vaccine", "drought", "summit",
];

struct Item {
    /// A word that only this item has, and that every edit keeps in its title.
    mark: String,
    feed: usize,
    title: String,
    /// The number of the item that first had its link. For a copy, that is another item.
    page: usize,
    date: DateTime<Utc>,
    born: DateTime<Utc>,
    is_listed: bool,
    /// Whether the last run could read it. It is edited only then, so that each run meets one edit at most.
    was_just_read: bool,
    was_ever_read: bool,
}

struct World {
    random: Rng,
    items: Vec<Item>,
}

impl World {
    fn title(&mut self, mark: &str) -> String {
        let words = self.random.choose_multiple(WORDS, 4).join(" ");
        format!("{words} mark{mark}")
    }

    fn add_item(&mut self, now: DateTime<Utc>) {
        let number = self.items.len();
        let feed = self.random.usize(..FEEDS);
        let age = match self.random.u8(..12) {
            0 => TimeDelta::hours(60),
            1 => TimeDelta::days(20),
            _ => TimeDelta::minutes(self.random.i64(0..600)),
        };
        let mut page = number;
        // Now and then an item links to the page of one that another feed has carried lately.
        if let Some(original) = self.items.last()
            && self.random.u8(..6) == 0
            && original.page == number - 1
            && original.feed != feed
        {
            page = original.page;
        }
        let letter = |digit: u8| char::from(digit - b'0' + b'g');
        let mark = format!(
            "q{}z",
            format!("{number:03}")
                .bytes()
                .map(letter)
                .collect::<String>()
        );
        let title = self.title(&mark);
        self.items.push(Item {
            mark,
            feed,
            title,
            page,
            date: now - age,
            born: now,
            is_listed: true,
            was_just_read: false,
            was_ever_read: false,
        });
    }

    /// Adds, edits, re-dates, removes and brings back items.
    fn change(&mut self, now: DateTime<Utc>) {
        for index in 0..self.items.len() {
            let title = self.title(&self.items[index].mark.clone());
            let item = &mut self.items[index];
            let age = now - item.born;
            match self.random.u8(..20) {
                0 | 1 if item.was_just_read => item.title = title,
                2 | 3 if item.was_just_read => item.date = now - TimeDelta::seconds(index as i64),
                4 | 5 if item.is_listed => item.is_listed = false,
                6 if age < TimeDelta::days(12) => item.is_listed = true,
                _ if age > TimeDelta::days(4) => item.is_listed = false,
                _ => {}
            }
        }
        for _ in 0..self.random.usize(..6) {
            self.add_item(now);
        }
    }

    /// Writes the feeds, of which one may be broken.
    fn publish(&mut self, guard: &Guard) {
        let broken = self.random.usize(..FEEDS * 6);
        let mut feeds = vec![String::new(); FEEDS];
        for item in &mut self.items {
            item.was_just_read = item.is_listed && item.feed != broken;
            item.was_ever_read |= item.was_just_read;
            if !item.is_listed {
                continue;
            }
            let Item {
                mark, title, page, ..
            } = &*item;
            let link = format!("<link>https://news.example/{page}</link>");
            let identifiers = match item.feed {
                0 => format!("{link}<guid isPermaLink=\"false\">{mark}</guid>"),
                3 => String::new(),
                _ => link,
            };
            let date = item.date.to_rfc3339();
            feeds[item.feed] += &format!(
                "<item><title>{title}</title>{identifiers}<pubDate>{date}</pubDate><description>Of {mark}.</description></item>"
            );
        }
        for (feed, items) in feeds.iter().enumerate() {
            let text = if feed == broken {
                "broken".to_owned()
            } else {
                rss(items)
            };
            guard.write(&format!("f{feed}.xml"), text);
        }
    }
}

/// A model that sometimes joins two items, and sometimes finds a repeat.
async fn fickle_model(seed: u64) -> Server {
    let mut random = Rng::with_seed(seed);
    let mut previous = Value::Null;
    model_that(move |question, answer| {
        match random.u8(..8) {
            0 => answer["same"] = previous.clone(),
            1 => answer["repeats"] = question["earlier"][0]["id"].clone(),
            _ => {}
        }
        previous = question["id"].clone();
    })
    .await
}

/// The title of every story in an edition's JSON, and of every report that is listed under one.
fn titles_in(edition: &Value) -> Vec<String> {
    let mut titles = Vec::new();
    for item in edition["items"].as_array().unwrap() {
        let reports = item["also"].as_array().unwrap().iter().chain([item]);
        titles.extend(reports.map(|report| report["title"].to_string()));
    }
    titles
}

/// The same for the whole site.
fn titles_on_site(guard: &Guard) -> Vec<String> {
    let mut titles = Vec::new();
    for file in std::fs::read_dir(guard.path("site/data")).unwrap() {
        let path = file.unwrap().path();
        let name = path.file_stem().unwrap().to_string_lossy();
        if name.parse::<NaiveDate>().is_err() {
            continue;
        }
        let day: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        for story in day["stories"].as_array().unwrap() {
            let reports = story["duplicates"]
                .as_array()
                .unwrap()
                .iter()
                .chain([&story["entry"]]);
            titles.extend(reports.map(|report| report["title"].to_string()));
        }
    }
    titles
}

async fn check(seed: u64, has_site: bool) {
    let good = fickle_model(seed).await;
    let spent = spent_model().await;
    let garbled = Server::start(|_| completion("Sorry, what?")).await;
    let chat = Chat::start("webhook").await;
    let settings = if has_site {
        "chat: ROOM\nsite: site"
    } else {
        "chat: ROOM"
    };
    let guard = job_with_feeds(&vec![String::new(); FEEDS], settings)
        .env("ROOM", &chat.url)
        .env("OPENAI_API_KEY", "a-key-for-the-model");
    let start: DateTime<Utc> = NOW.parse().unwrap();
    edition(&guard.clone().now((start - TimeDelta::days(1)).to_rfc3339())).await;

    let mut world = World {
        random: Rng::with_seed(seed),
        items: Vec::new(),
    };
    let mut log = String::new();
    for day in 0..60 {
        let slot = start + TimeDelta::days(day);
        let scheduled = guard.clone().env("QUOTA_GUARD_SLOT", slot.to_rfc3339());
        let mut runs = vec![(scheduled.clone(), slot)];
        match world.random.u8(..8) {
            0 => runs.push((scheduled, slot + TimeDelta::hours(1))),
            1 => runs.push((guard.manual(), slot + TimeDelta::hours(5))),
            2 => runs.push((guard.manual(), slot + TimeDelta::hours(19))),
            3 => runs.clear(),
            _ => {}
        }
        for (guard, now) in runs {
            world.change(now);
            world.publish(&guard);
            let model = match world.random.u8(..8) {
                0 => &spent,
                1 => &garbled,
                _ => &good,
            };
            let ran = run(&with_model(guard.clone(), model).now(now.to_rfc3339())).await;
            assert_eq!(ran.code, Some(0), "{ran:?}");
            // The test prints this only if it fails.
            println!("seed {seed}, {now}:\n{}", ran.stderr);
            log += &ran.stderr;
            let on_page = titles_in(&guard.read("out.json").parse().unwrap());
            let marks = on_page
                .iter()
                .map(|title| title.rsplit(' ').next())
                .collect_vec();
            assert!(marks.iter().all_unique(), "seed {seed}, {now}: {on_page:?}");
        }
    }

    let in_chat = chat
        .messages()
        .iter()
        .flat_map(|message| titles_in(&message.parse().unwrap()))
        .collect_vec();
    let mut destinations = vec![("chat", in_chat)];
    if has_site {
        destinations.push(("site", titles_on_site(&guard)));
    }
    // An edit is no reason for an item that was never published.
    let left_out = log
        .lines()
        .filter(|line| line.contains("left out ") && !line.contains("as an edit"))
        .collect_vec();
    assert!(world.items.len() > 100 && left_out.len() > 10);
    assert!(log.contains("mended ") || !has_site);
    for (destination, titles) in destinations {
        for item in world.items.iter().filter(|item| item.was_ever_read) {
            let times = titles
                .iter()
                .filter(|title| title.contains(&item.mark))
                .count();
            let is_counted = left_out.iter().any(|line| line.contains(&item.mark));
            let mark = &item.mark;
            assert!(
                times == 1 || (times == 0 && is_counted),
                "seed {seed}: {mark} is {times} times in the {destination}"
            );
        }
    }
}

/// `usual` alone, or as many seeds from it on as `QUOTA_GUARD_SEEDS` says.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    let count = std::env::var("QUOTA_GUARD_SEEDS").map_or(1, |count| count.parse().unwrap());
    usual..usual + count
}

#[tokio::test]
async fn sixty_days_with_a_site_lose_and_double_nothing() {
    for seed in seeds(1) {
        check(seed, true).await;
    }
}

#[tokio::test]
async fn sixty_days_without_a_site_lose_and_double_nothing() {
    for seed in seeds(2) {
        check(seed, false).await;
    }
}
