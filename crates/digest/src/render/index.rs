//! Writes `index.html`, the front page of the digest's site: the recent days with their first headlines, and then a
//! link to every earlier day, month by month.

use chrono::NaiveDate;
use html_escape::encode_quoted_attribute as escape;
use itertools::Itertools;

use super::edition::Edition;
use super::html::document;
use crate::settings::config::Config;

/// How many headlines are shown for each recent day.
const HEADLINES: usize = 5;

/// The whole page. `recent` and `earlier` must both be newest first.
pub fn page(config: &Config, recent: &[(NaiveDate, Edition)], earlier: &[NaiveDate]) -> String {
    let words = config.language.words();
    let recent_days = recent
        .iter()
        .map(|(date, edition)| day_section(*date, edition))
        .join("");
    let earlier_months = earlier
        .chunk_by(|one, next| month(one) == month(next))
        .map(month_section)
        .join("");
    let body = format!(
        "<header>\n<h1>{title}</h1>\n<p class=\"tally\">{archive} · <a href=\"feed.atom\">{feed}</a></p>\n</header>\n\
         <main>\n{recent_days}{earlier_months}</main>\n",
        title = escape(&config.title),
        archive = words.archive,
        feed = words.feed,
    );
    document(config, &config.title, true, &body)
}

fn day_section(date: NaiveDate, edition: &Edition) -> String {
    let mut headlines = edition.stories.iter().take(HEADLINES).map(|story| {
        format!(
            "<li dir=\"auto\"><strong><a href=\"{date}.html\">{}</a></strong></li>\n",
            escape(&story.shown_headline())
        )
    });
    format!(
        "<section>\n<h2><a href=\"{date}.html\">{}</a></h2>\n<ul>\n{}<li class=\"facts\">{}</li>\n</ul>\n</section>\n",
        edition.date(),
        headlines.join(""),
        edition
            .tally()
            .unwrap_or_else(|| edition.words().no_news.to_owned()),
    )
}

fn month(date: &NaiveDate) -> String {
    date.format("%Y-%m").to_string()
}

/// Links to the `dates` of one month, oldest first.
fn month_section(dates: &[NaiveDate]) -> String {
    let links = dates
        .iter()
        .rev()
        .map(|date| format!("<a href=\"{date}.html\">{}</a>\n", date.format("%-d")))
        .join("");
    format!(
        "<section>\n<h2>{}</h2>\n<nav>\n{links}</nav>\n</section>\n",
        dates.first().map(month).unwrap_or_default()
    )
}
