//! Writes the static archive. The folder is its own record: it needs no cache.

use std::path::{Path, PathBuf};
use std::{fs, io::ErrorKind};

use anyhow::{Context, Result};
use chrono::NaiveDate;
use itertools::Itertools;

use super::archive::ArchivedDay;
use crate::memory::store::write_whole;
use crate::render::edition::Edition;
use crate::render::{atom, html, index};
use crate::story::Story;

/// In the feed, and with their headlines in the index.
const RECENT_DAYS: usize = 30;

pub fn stories_of(folder: &Path, day: NaiveDate) -> Vec<Story> {
    read(folder, day).unwrap_or_default().stories
}

/// A day with no news gets no page.
pub fn add(folder: &Path, today: NaiveDate, edition: &Edition) -> Result<()> {
    let config = edition.config;
    let write = |name: &str, text: &str| write_whole(&folder.join(name), text.as_bytes());
    write(".nojekyll", "")?;
    if !edition.stories.is_empty() {
        let mut day = read(folder, today)?;
        day.add(edition);
        write(
            &format!("{today}.html"),
            &html::page(&day.edition(config), true),
        )?;
        write_whole(&data(folder, today), &serde_json::to_vec(&day)?)?;
    }
    let names = fs::read_dir(folder)?.flatten().map(|file| file.file_name());
    let dates = names.filter_map(|name| {
        name.to_str()?
            .strip_suffix(".html")?
            .parse::<NaiveDate>()
            .ok()
    });
    let mut dates: Vec<_> = dates.sorted().rev().collect();
    // A page whose data is gone or damaged is still listed by its date.
    let days = dates
        .iter()
        .take(RECENT_DAYS)
        .filter_map(|date| Some((*date, read(folder, *date).ok()?)));
    let days: Vec<_> = days.filter(|(_, day)| !day.stories.is_empty()).collect();
    let recent: Vec<_> = days
        .iter()
        .map(|(date, day)| (*date, day.edition(config)))
        .collect();
    dates.retain(|date| !days.iter().any(|(listed, _)| listed == date));
    write("feed.atom", &atom::archive(config, &recent))?;
    write("index.html", &index::page(config, &recent, &dates))
}

fn data(folder: &Path, day: NaiveDate) -> PathBuf {
    folder.join(format!("data/{day}.json"))
}

fn read(folder: &Path, day: NaiveDate) -> Result<ArchivedDay> {
    match fs::read(data(folder, day)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(ArchivedDay::default()),
        bytes => serde_json::from_slice(&bytes?)
            .with_context(|| format!("data/{day}.json is damaged; remove it")),
    }
}
