//! The site's front page: recent days with their top stories, then every earlier day.

use chrono::NaiveDate;
use html_escape::encode_quoted_attribute as escape;
use itertools::Itertools;

use super::edition::Edition;
use super::html::document;
use crate::settings::config::Config;

const HEADLINES: usize = 5;

/// Both lists are newest first.
pub fn page(config: &Config, recent: &[(NaiveDate, Edition)], earlier: &[NaiveDate]) -> String {
    let words = config.language.words();
    let body = format!(
        "<header>\n<h1>{title}</h1>\n<p class=\"tally\">{} · <a href=\"feed.atom\">{}</a></p>\n</header>\n\
         <main>\n{}{}</main>\n",
        words.archive,
        words.feed,
        recent
            .iter()
            .map(|(date, edition)| day(*date, edition))
            .join(""),
        earlier
            .chunk_by(|one, next| month(one) == month(next))
            .map(days)
            .join(""),
        title = escape(&config.title),
    );
    document(config, &config.title, true, &body)
}

fn day(date: NaiveDate, edition: &Edition) -> String {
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

fn days(dates: &[NaiveDate]) -> String {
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
