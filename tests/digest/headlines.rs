//! Measures grouping with no model on real headlines. `headlines.txt` has their labels, and names their archive.

use std::{collections::HashMap, fs, path::Path};

use guard_digest::language::check::LanguageCheck;
use html_escape::{decode_html_entities, encode_text};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::*;

const LABELS: &str = include_str!("headlines.txt");

struct Headline {
    event: String,
    title: String,
    text: String,
}

fn hash(title: &str) -> String {
    let letters: String = title.chars().filter(char::is_ascii_alphanumeric).collect();
    Sha256::digest(letters.to_lowercase())[..4]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// One publisher's labelled headlines of a day.
fn labelled(day: &str, publisher: &str, labels: &[&str]) -> Vec<Headline> {
    let archive = std::env::var_os("QUOTA_GUARD_HEADLINES")
        .expect("set QUOTA_GUARD_HEADLINES to the archive's clone");
    let folder = Path::new(&archive)
        .join(&day[..4])
        .join(&day[5..7])
        .join(day);
    let names = fs::read_dir(&folder)
        .unwrap()
        .map(|file| file.unwrap().file_name().to_string_lossy().into_owned());
    let names = names
        .filter(|name| name.contains(publisher) && name.ends_with("_entries.json"))
        .sorted();
    let entries = names.flat_map(|name| {
        serde_json::from_slice::<Vec<Value>>(&fs::read(folder.join(name)).unwrap()).unwrap()
    });
    let field = |entry: &Value, key: &str| {
        decode_html_entities(entry[key].as_str().unwrap_or_default()).into_owned()
    };
    let entries: HashMap<_, _> = entries
        .map(|entry| (hash(&field(&entry, "title")), entry))
        .collect();
    let headline = |label: &&str| {
        let (hash, event) = label.split_once('=').unwrap_or((label, label));
        let entry = entries
            .get(hash)
            .unwrap_or_else(|| panic!("{publisher} has no title {hash} on {day}"));
        Headline {
            event: event.to_owned(),
            title: field(entry, "title"),
            text: field(entry, "description"),
        }
    };
    labels.iter().map(headline).collect()
}

/// Of pairs of headlines: those rightly grouped, those grouped, and those labelled alike.
async fn pairs(feeds: &[Vec<Headline>], with_text: bool) -> [usize; 3] {
    let mut events = Vec::new();
    let mut as_item = |it: &Headline| {
        events.push(it.event.clone());
        let link = format!("https://news.example/{}", events.len() - 1);
        report(
            &encode_text(&it.title),
            &link,
            if with_text { &it.text } else { "" },
        )
    };
    let feeds = feeds
        .iter()
        .map(|feed| feed.iter().map(&mut as_item).collect::<String>())
        .collect_vec();
    let edition = edition(&job_with_feeds(&feeds, "")).await;
    let number = |item: &Value| {
        item["link"]
            .as_str()
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    let group = |item: &Value| {
        item["also"]
            .as_array()
            .unwrap()
            .iter()
            .chain([item])
            .map(|it| events[number(it)].clone())
            .collect_vec()
    };
    let groups = edition["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(group)
        .collect_vec();
    assert_eq!(groups.concat().len(), events.len());
    let among = |count: usize| count * (count - 1) / 2;
    let alike = |events: &[String]| {
        events
            .iter()
            .counts()
            .into_values()
            .map(among)
            .sum::<usize>()
    };
    [
        groups.iter().map(|it| alike(it)).sum(),
        groups.iter().map(|it| among(it.len())).sum(),
        alike(&events),
    ]
}

/// Precision and recall over the pairs of some sets' days, in percent.
async fn measure(sets: &[&str], with_text: bool) -> (f64, f64) {
    let lines = LABELS
        .lines()
        .map(|line| line.split(' ').collect_vec())
        .filter(|line| sets.contains(&line[0]))
        .collect_vec();
    let mut total = [0; 3];
    for day in lines.chunk_by(|one, next| one[1] == next[1]) {
        let feeds = day
            .iter()
            .map(|line| labelled(line[1], line[2], &line[3..]))
            .collect_vec();
        let foreign = feeds
            .iter()
            .flatten()
            .filter(|it| LanguageCheck::named("en").unwrap().rejects(&it.text));
        assert!(
            foreign.count() <= 1,
            "English texts of {} are taken for another language",
            day[0][1]
        );
        let counts @ [right, made, due] = pairs(&feeds, with_text).await;
        println!(
            "  {}: {right} pairs right, of {made} made and {due} due",
            day[0][1]
        );
        total = [0, 1, 2].map(|at| total[at] + counts[at]);
    }
    let [precision, recall] = [total[1], total[2]].map(|all| 100.0 * total[0] as f64 / all as f64);
    let shown = if with_text {
        "with descriptions"
    } else {
        "titles alone"
    };
    println!(
        "{}, {shown}: precision {precision:.1}%, recall {recall:.1}%",
        sets.join(" and ")
    );
    (precision, recall)
}

#[tokio::test]
#[ignore = "needs the archive of headlines"]
async fn full_headlines_of_all_days_together_meet_the_target() {
    let sets = ["tuning", "unseen"];
    let ((precision, recall), (of_titles, _)) =
        (measure(&sets, true).await, measure(&sets, false).await);
    assert!(precision >= 95.0 && recall >= 50.0 && of_titles >= 95.0);
}

/// These miss the target of 50% recall. Tuning on them would spoil the measure.
#[tokio::test]
#[ignore = "needs the archive of headlines"]
async fn full_headlines_not_used_for_tuning_keep_their_measured_figures() {
    let ((precision, recall), (of_titles, _)) = (
        measure(&["unseen"], true).await,
        measure(&["unseen"], false).await,
    );
    assert!(precision >= 97.0 && recall >= 26.0 && of_titles >= 99.0);
}
