//! Writes the search page, and the files that its script, `search.js`, reads: one with the text of each month's stories.
//!
//! A day's run therefore writes one month's file, and a search downloads only as many months as it needs. The files are
//! scripts and not JSON, since a browser lets a page that was opened from a disk load only scripts.

use html_escape::encode_quoted_attribute as escape;
use itertools::Itertools;
use serde_json::json;

use super::month::Month;
use super::{MARK, Site, story_address};
use crate::render::edition::Edition;
use crate::render::html;
use crate::story::Story;

pub const SCRIPT_FILE: &str = "data/digest-search.js";
const SCRIPT: &str = include_str!("search.js");

pub fn month_file(month: Month) -> String {
    format!("data/digest-search-{month}.js")
}

pub fn script() -> String {
    format!("// {MARK}\n{SCRIPT}")
}

/// `revision` gives a number that changes with a month's stories, so that a browser does not search a stale copy.
pub fn page(site: &Site, revision: impl Fn(Month) -> u64) -> String {
    let words = site.words();
    let describe = |month: Month| {
        let address = format!("{}?{}", month_file(month), revision(month));
        json!({"name": month.name(words), "address": address})
    };
    let months: Vec<_> = site.months().into_iter().map(describe).collect();
    let settings = json!({"months": months, "words": words.search});
    let body = format!(
        "<header>\n<p class=\"date\">{title}</p>\n<h1>{name}</h1>\n</header>\n<main>\n{form}\
         <noscript><aside>{needs_script}</aside></noscript>\n\
         <p id=\"status\" role=\"status\"></p>\n<ol id=\"results\"></ol>\n<button id=\"older\" hidden>{older}</button>\n\
         {months}</main>\n<script src=\"{SCRIPT_FILE}\" data-settings=\"{settings}\"></script>\n",
        title = escape(&site.config.title),
        name = words.search.name,
        form = site.search_form(),
        needs_script = escape(words.search.needs_script),
        older = words.search.older,
        months = site.months_by_year(),
        settings = escape(&settings.to_string()),
    );
    let title = format!("{} · {}", site.config.title, words.search.name);
    let policy = format!("{}; script-src 'self'", html::STYLES_ONLY);
    site.page(&title, &policy, &body)
}

/// A script that hands the month's stories to the search page, newest day first. `editions` are oldest first.
pub fn month_stories(editions: &[Edition]) -> String {
    let mut lines = String::new();
    for edition in editions.iter().rev() {
        let date = edition
            .day
            .format(edition.words().dates.short_day)
            .to_string();
        for story in &edition.stories {
            let record = json!({
                "address": story_address(edition, story),
                "headline": story.shown_headline(),
                "body": story.body().unwrap_or_default(),
                "facts": format!("{date} · {}", story.source),
                "hidden": hidden_text(story),
            });
            lines += &format!("{record},\n");
        }
    }
    format!("// {MARK}\ndocument.currentScript.stories = [\n{lines}];\n")
}

/// What a story is found by, beside its headline and its body.
fn hidden_text(story: &Story) -> String {
    let mut texts = vec![&story.source];
    let is_translated = story.note.title.is_some();
    if is_translated {
        texts.push(&story.entry.title);
    }
    texts.extend(&story.note.why);
    for report in &story.duplicates {
        texts.push(&report.title);
        texts.push(&report.source);
    }
    texts.into_iter().join("\n")
}
