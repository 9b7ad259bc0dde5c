//! Writes the static site in the `site` folder: a page for each day with news, `index.html` and `feed.atom`. Each day's
//! stories are kept in the folder too, under `data/`, so the site needs no cache.

use std::path::{Path, PathBuf};
use std::{fs, io::ErrorKind};

use anyhow::{Context, Result};
use chrono::NaiveDate;
use itertools::Itertools;

use super::archive::ArchivedDay;
use crate::files::write_whole;
use crate::render::edition::Edition;
use crate::render::{atom, html, index};
use crate::settings::config::Config;
use crate::story::Story;

/// This many days are in the feed, and have their headlines in the index.
const RECENT_DAYS: usize = 30;

/// The stories that the site already has for `day`. There are none if the day's file cannot be read.
pub fn stories_of(folder: &Path, day: NaiveDate) -> Vec<Story> {
    read(folder, day).unwrap_or_default().stories
}

/// Adds `edition`, the news of this run, to today's page, and writes the index and the feed again. A day with no news
/// gets no page.
pub fn add(folder: &Path, today: NaiveDate, edition: &Edition) -> Result<()> {
    // This file tells GitHub Pages to serve the folder as it is.
    write_whole(&folder.join(".nojekyll"), b"")?;
    if !edition.stories.is_empty() {
        let mut day = read(folder, today)?;
        day.add(edition);
        let page = html::page(&day.edition(edition.config), true);
        write_whole(&folder.join(format!("{today}.html")), page.as_bytes())?;
        write_whole(&data_path(folder, today), &serde_json::to_vec(&day)?)?;
    }
    write_feed_and_index(folder, edition.config)
}

fn write_feed_and_index(folder: &Path, config: &Config) -> Result<()> {
    let mut recent_days = Vec::new();
    let mut other_dates = Vec::new();
    for (position, date) in dates_with_pages(folder)?.into_iter().enumerate() {
        if position < RECENT_DAYS
            && let Ok(day) = read(folder, date)
            && !day.stories.is_empty()
        {
            recent_days.push((date, day));
        } else {
            // A page that is older, or whose data is gone or damaged, is listed by its date alone.
            other_dates.push(date);
        }
    }
    let recent: Vec<_> = recent_days
        .iter()
        .map(|(date, day)| (*date, day.edition(config)))
        .collect();
    // Two files' names can give one date, such as `2026-8-3.html` beside `2026-08-03.html`.
    other_dates.retain(|date| !recent.iter().any(|(listed, _)| listed == date));
    let feed = atom::archive(config, &recent);
    write_whole(&folder.join("feed.atom"), feed.as_bytes())?;
    let index = index::page(config, &recent, &other_dates);
    write_whole(&folder.join("index.html"), index.as_bytes())
}

/// The dates of the day pages in `folder`, newest first.
fn dates_with_pages(folder: &Path) -> Result<Vec<NaiveDate>> {
    let names = fs::read_dir(folder)?.flatten().map(|file| file.file_name());
    let dates = names.filter_map(|name| name.to_str()?.strip_suffix(".html")?.parse().ok());
    Ok(dates.sorted().rev().collect())
}

fn data_path(folder: &Path, day: NaiveDate) -> PathBuf {
    folder.join(format!("data/{day}.json"))
}

/// A day with no file is empty.
fn read(folder: &Path, day: NaiveDate) -> Result<ArchivedDay> {
    match fs::read(data_path(folder, day)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(ArchivedDay::default()),
        bytes => serde_json::from_slice(&bytes?)
            .with_context(|| format!("data/{day}.json is damaged; remove it")),
    }
}
