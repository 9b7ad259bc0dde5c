//! Writes the page of one month, which has every headline of each of its days.

use std::fmt;

use chrono::{Datelike, Days, NaiveDate};
use html_escape::encode_quoted_attribute as escape;
use itertools::Itertools;

use super::{Site, Step, headlines};
use crate::language::Words;
use crate::render::edition::Edition;
use crate::render::html;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Month {
    pub first_day: NaiveDate,
}

impl Month {
    pub fn of(day: NaiveDate) -> Self {
        Self {
            first_day: day - Days::new(day.day0().into()),
        }
    }

    pub fn has(self, day: NaiveDate) -> bool {
        Self::of(day) == self
    }

    pub fn file(self) -> String {
        format!("{self}.html")
    }

    /// Such as `August 2026`.
    pub fn name(self, words: &Words) -> String {
        self.first_day.format(words.dates.month).to_string()
    }
}

/// Writes the form for file names, such as `2026-08`.
impl fmt::Display for Month {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.first_day.format("%Y-%m").fmt(formatter)
    }
}

/// `editions` are the month's days, oldest first.
pub fn page(site: &Site, month: Month, editions: &[Edition]) -> String {
    let words = site.words();
    let step = |day: NaiveDate| Step {
        file: Month::of(day).file(),
        label: Month::of(day).name(words),
    };
    let previous = site.day_before(month.first_day).map(step);
    let next = editions
        .last()
        .and_then(|last| site.day_after(last.day))
        .map(step);
    let jump = |edition: &Edition| {
        format!(
            "<a href=\"#day-{}\">{}</a>\n",
            edition.day,
            edition.day.day()
        )
    };
    let name = month.name(words);
    let body = format!(
        "<header>\n<p class=\"date\">{title}</p>\n<h1>{name}</h1>\n</header>\n\
         {pager}<nav class=\"days\">\n{jumps}</nav>\n<main>\n{days}</main>\n{pager}",
        title = escape(&site.config.title),
        pager = site.pager(previous, "", next),
        jumps = editions.iter().map(jump).join(""),
        days = editions
            .iter()
            .map(|edition| headlines(edition, usize::MAX))
            .join(""),
    );
    site.page(
        &format!("{} · {name}", site.config.title),
        html::STYLES_ONLY,
        &body,
    )
}
