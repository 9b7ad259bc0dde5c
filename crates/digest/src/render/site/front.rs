//! Writes the site's front page: the latest days with their first headlines, and then a link to each month. It grows by
//! only one link a month.

use html_escape::encode_quoted_attribute as escape;
use itertools::Itertools;

use super::{Site, headlines};
use crate::render::edition::Edition;
use crate::render::html;

const DAYS_SHOWN: usize = 7;
/// How many headlines are shown for each of those days.
const HEADLINES: usize = 5;

/// `recent` has the latest days, newest first. `this_run` is what this run found, which explains an empty site.
pub fn page(site: &Site, recent: &[Edition], this_run: &Edition) -> String {
    let content = if recent.is_empty() {
        why_empty(this_run)
    } else {
        let days = recent
            .iter()
            .take(DAYS_SHOWN)
            .map(|edition| headlines(edition, HEADLINES))
            .join("");
        format!("{}{days}{}", site.search_form(), site.months_by_year())
    };
    let title = &site.config.title;
    let body = format!(
        "<header>\n<h1>{}</h1>\n</header>\n<main>\n{content}</main>\n",
        escape(title)
    );
    site.page(title, html::STYLES_ONLY, &body)
}

fn why_empty(this_run: &Edition) -> String {
    format!(
        "<p class=\"quiet\">{}</p>\n{}",
        this_run.words().empty_site.replace("{}", &this_run.date()),
        html::notices(&this_run.with_short_notices())
    )
}
