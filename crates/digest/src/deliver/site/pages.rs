//! Brings the site's pages up to date with its stored days. The work depends on how many days have changed, and not on
//! how many there are: it covers those days, their neighbours, their months, and the pages that list the latest.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use chrono::NaiveDate;

use super::catalog::{self, Catalog};
use super::folder::Folder;
use super::{data_path, read};
use crate::deliver::archive::ArchivedDay;
use crate::render::edition::Edition;
use crate::render::site::month::Month;
use crate::render::site::{Names, Site, day, day_file, feed, front, month, search};

/// This many days are in the feed.
const RECENT_DAYS: usize = 30;

/// `written` is the day that this run has stored, if any. `this_run` is what this run found.
pub fn update(
    folder: &Folder,
    names: Names,
    written: Option<NaiveDate>,
    this_run: &Edition,
) -> Result<()> {
    let mut days = days_with_pages(folder)?;
    days.extend(written);
    let site = Site {
        config: this_run.config,
        names,
        days,
    };
    let stored_size = |date| fs::metadata(data_path(folder.0, date)).map_or(0, |file| file.len());
    let earlier: Catalog = serde_json::from_str(&folder.read(catalog::FILE)?).unwrap_or_default();
    let catalog = earlier.updated(&site, stored_size);
    let mut changed = catalog.changes_since(&earlier);
    changed.extend(written);

    let writer = Writer {
        folder,
        site: &site,
        catalog: &catalog,
    };
    let stale_days = with_neighbours(&site, &changed);
    let stale_months: BTreeSet<_> = stale_days.iter().copied().map(Month::of).collect();
    for month in stale_months {
        writer.write_month(month, &stale_days)?;
    }
    writer.write_latest(this_run)?;
    // This comes last, so that the next run does again what a stopped one left undone.
    folder.write(catalog::FILE, &serde_json::to_string(&catalog)?)
}

fn days_with_pages(folder: &Folder) -> Result<BTreeSet<NaiveDate>> {
    let date_of = |name: &str| {
        let date = name.strip_suffix(".html")?.parse().ok()?;
        // The parser also takes other forms, such as `2026-8-3`, which are not the names of the digest's pages.
        if day_file(date) == name {
            Some(date)
        } else {
            None
        }
    };
    let files = fs::read_dir(folder.0)?.flatten();
    Ok(files
        .filter_map(|file| date_of(file.file_name().to_str()?))
        .collect())
}

/// Adds the days before and after each of `changed`, since their pages link to it.
fn with_neighbours(site: &Site, changed: &BTreeSet<NaiveDate>) -> BTreeSet<NaiveDate> {
    let mut days = changed.clone();
    for date in changed {
        days.extend(site.day_before(*date));
        days.extend(site.day_after(*date));
    }
    days
}

struct Writer<'a> {
    folder: &'a Folder<'a>,
    site: &'a Site<'a>,
    catalog: &'a Catalog,
}

impl Writer<'_> {
    /// Writes the month's page, its file for the search, and the pages of those of its days that are stale.
    fn write_month(&self, month: Month, stale_days: &BTreeSet<NaiveDate>) -> Result<()> {
        let dates = self
            .site
            .days
            .range(month.first_day..)
            .take_while(|date| month.has(**date));
        let stored = self.load(dates);
        if stored.is_empty() {
            self.folder.remove(&month.file())?;
            return self.folder.remove(&search::month_file(month));
        }
        let editions = self.editions(&stored);
        for edition in &editions {
            // A page whose stored stories are gone or damaged is all that is left of its day, so it stays as it is.
            if stale_days.contains(&edition.day) && !edition.stories.is_empty() {
                self.folder
                    .write(&day_file(edition.day), &day::page(self.site, edition))?;
            }
        }
        self.folder
            .write(&month.file(), &month::page(self.site, month, &editions))?;
        self.folder.write(
            &search::month_file(month),
            &search::month_stories(&editions),
        )
    }

    /// Writes the files that every run changes: the search page, the feed and the front page.
    fn write_latest(&self, this_run: &Edition) -> Result<()> {
        let names = &self.site.names;
        let search_page = search::page(self.site, |month| self.catalog.revision(month));
        self.folder.write(search::SCRIPT_FILE, &search::script())?;
        self.folder.write(&names.search, &search_page)?;

        let stored = self.load(self.site.days.iter().rev().take(RECENT_DAYS));
        let recent = self.editions(&stored);
        let earlier_feed = self.folder.read(&names.feed)?;
        self.folder
            .write(&names.feed, &feed::text(self.site, &recent, &earlier_feed))?;
        self.folder
            .write(&names.front, &front::page(self.site, &recent, this_run))
    }

    /// A day whose file cannot be read has no stories.
    fn load<'d>(
        &self,
        dates: impl Iterator<Item = &'d NaiveDate>,
    ) -> Vec<(NaiveDate, ArchivedDay)> {
        dates
            .map(|date| (*date, read(self.folder.0, *date).unwrap_or_default()))
            .collect()
    }

    fn editions<'s>(&'s self, stored: &'s [(NaiveDate, ArchivedDay)]) -> Vec<Edition<'s>> {
        let config = self.site.config;
        let mut editions = Vec::new();
        for (date, day) in stored {
            editions.push(Edition {
                day: *date,
                timezone: self.catalog.timezone_of(*date).unwrap_or(config.timezone),
                ..day.edition(config)
            });
        }
        editions
    }
}
