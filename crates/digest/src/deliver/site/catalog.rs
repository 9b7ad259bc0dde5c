//! The site's record of what its pages were made from. By comparing it with the folder, a run finds the few pages that
//! are out of date without reading any other day.
//!
//! A site without the record, such as one from an earlier release, has all its pages written again.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::render::site::month::Month;
use crate::render::site::{MARK, Site};
use crate::story::HashId;

pub const FILE: &str = "data/digest-site.json";
/// Raise this when old pages need to be written again to work with new ones.
const LAYOUT: &str = "1";

#[derive(Default, Serialize, Deserialize)]
pub struct Catalog {
    mark: String,
    /// A hash of what every page shows or links to, such as the title.
    frame: HashId,
    days: BTreeMap<NaiveDate, Day>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Day {
    /// The size of the day's stored stories. It shows a change by hand, or by a run that was stopped part way. A file's
    /// time would not, since each checkout sets it anew.
    bytes: u64,
    /// The `timezone` setting when the day was first written.
    timezone: Tz,
}

impl Catalog {
    /// The record of `site` as it is now. `stored_size` gives the size of a day's stored stories.
    pub fn updated(&self, site: &Site, stored_size: impl Fn(NaiveDate) -> u64) -> Self {
        let config = site.config;
        let describe = |date: NaiveDate| Day {
            bytes: stored_size(date),
            timezone: self.timezone_of(date).unwrap_or(config.timezone),
        };
        let names = &site.names;
        Self {
            mark: MARK.to_owned(),
            frame: HashId::of(&[
                LAYOUT,
                &config.title,
                &config.language.tag,
                &names.front,
                &names.search,
                &names.feed,
            ]),
            days: site
                .days
                .iter()
                .map(|date| (*date, describe(*date)))
                .collect(),
        }
    }

    /// The days that are new, changed or gone since `earlier`. If the frame has changed, that is all of them.
    pub fn changes_since(&self, earlier: &Self) -> BTreeSet<NaiveDate> {
        let has_changed = |date: &NaiveDate| {
            self.frame != earlier.frame || self.days.get(date) != earlier.days.get(date)
        };
        let dates = self.days.keys().chain(earlier.days.keys());
        dates.copied().filter(has_changed).collect()
    }

    pub fn timezone_of(&self, date: NaiveDate) -> Option<Tz> {
        Some(self.days.get(&date)?.timezone)
    }

    /// A number that changes with the month's stories.
    pub fn revision(&self, month: Month) -> u64 {
        let days = self
            .days
            .range(month.first_day..)
            .take_while(|(date, _)| month.has(**date));
        days.map(|(_, day)| day.bytes).sum()
    }
}
