//! Writes the page of one day: its edition, with links to the days before and after it and to its month.

use chrono::NaiveDate;

use super::month::Month;
use super::{Site, Step, day_file};
use crate::render::edition::Edition;
use crate::render::html;

pub fn page(site: &Site, edition: &Edition) -> String {
    let step = |day: NaiveDate| Step {
        file: day_file(day),
        label: day.format(site.words().dates.short_day).to_string(),
    };
    let month = Month::of(edition.day);
    let month_link = format!(
        "<a class=\"up\" href=\"{}\">{}</a>\n",
        month.file(),
        month.name(site.words())
    );
    let previous = site.day_before(edition.day).map(step);
    let next = site.day_after(edition.day).map(step);
    let pager = site.pager(previous, &month_link, next);
    site.page(
        &edition.heading(),
        html::STYLES_ONLY,
        &html::body(edition, &pager),
    )
}
