//! Writes the text of each file of the digest's static site. `deliver::site` decides which files a run writes.
//!
//! Links between pages are relative, so the site works under any path, and from a disk. Only the search page has a
//! script. This file has what the pages share: their frame, their names and the links between them.

pub mod day;
pub mod feed;
pub mod front;
pub mod month;
pub mod search;

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate};
use html_escape::encode_quoted_attribute as escape;
use itertools::Itertools;

use self::month::Month;
use super::edition::Edition;
use super::html;
use crate::language::Words;
use crate::settings::config::Config;
use crate::story::Story;

/// Stands near the start of each file. It is how a later run knows that the file is the digest's to replace.
pub const MARK: &str =
    "Written by quota-guard digest, which replaces this file while this line is in it.";
const STYLE: &str = include_str!("site.css");

/// What every page needs to know of the whole site.
pub struct Site<'a> {
    pub config: &'a Config,
    pub names: Names,
    /// The days that have a page.
    pub days: BTreeSet<NaiveDate>,
}

/// The names of the files that make way for an owner's file of the same name.
pub struct Names {
    pub front: String,
    pub search: String,
    pub feed: String,
}

/// Where one link of a pager leads.
struct Step {
    file: String,
    label: String,
}

pub fn day_file(day: NaiveDate) -> String {
    format!("{day}.html")
}

impl Site<'_> {
    /// The nearest earlier day that has a page.
    pub fn day_before(&self, day: NaiveDate) -> Option<NaiveDate> {
        self.days.range(..day).next_back().copied()
    }

    /// The nearest later day that has a page.
    pub fn day_after(&self, day: NaiveDate) -> Option<NaiveDate> {
        self.days.range(day.succ_opt()?..).next().copied()
    }

    /// The months that have a page, newest first.
    fn months(&self) -> Vec<Month> {
        self.days
            .iter()
            .rev()
            .copied()
            .map(Month::of)
            .dedup()
            .collect()
    }

    fn words(&self) -> &'static Words {
        self.config.language.words()
    }

    /// A whole page, with the menu above `body`. `policy` is its content security policy.
    fn page(&self, title: &str, policy: &str, body: &str) -> String {
        let words = self.words();
        let Names {
            front,
            search,
            feed,
        } = &self.names;
        let head = format!(
            "<!-- {MARK} -->\n<link rel=\"alternate\" type=\"application/atom+xml\" href=\"{feed}\">\n\
             <style>\n{STYLE}</style>\n"
        );
        let body = format!(
            "<nav class=\"menu\">\n<a href=\"{front}\">{}</a>\n<a href=\"{search}\">{}</a>\n<a href=\"{feed}\">{}</a>\n\
             </nav>\n{body}",
            words.archive, words.search.name, words.feed
        );
        html::document(self.config, title, policy, &head, &body)
    }

    /// Links to the page before and the page after, with `between`, which is HTML, in the middle.
    fn pager(&self, previous: Option<Step>, between: &str, next: Option<Step>) -> String {
        let words = self.words();
        let link = |step: Option<Step>, relation: &str, direction: String| match step {
            Some(Step { file, label }) => {
                format!(
                    "<a rel=\"{relation}\" href=\"{file}\"><span>{direction}</span> {label}</a>\n"
                )
            }
            None => String::new(),
        };
        format!(
            "<nav class=\"pager\">\n{}{between}{}</nav>\n",
            link(previous, "prev", format!("← {}", words.previous)),
            link(next, "next", format!("{} →", words.next)),
        )
    }

    /// A form that opens the search page with its words.
    fn search_form(&self) -> String {
        let words = &self.words().search;
        format!(
            "<form role=\"search\" action=\"{}\">\n\
             <input type=\"search\" name=\"q\" placeholder=\"{prompt}\" aria-label=\"{prompt}\">\n\
             <button>{}</button>\n</form>\n",
            self.names.search,
            words.name,
            prompt = words.prompt,
        )
    }

    /// Links to every month's page, in a section for each year.
    fn months_by_year(&self) -> String {
        let words = self.words();
        let mut sections = String::new();
        let months = self.months();
        for year in months.chunk_by(|one, next| one.first_day.year() == next.first_day.year()) {
            let link = |month: &Month| {
                let name = month.first_day.format(words.dates.month_without_year);
                format!("<a href=\"{}\">{name}</a>\n", month.file())
            };
            sections += &format!(
                "<section>\n<h2>{} · {}</h2>\n<nav>\n{}</nav>\n</section>\n",
                words.by_month,
                year[0].first_day.year(),
                year.iter().rev().map(link).join("")
            );
        }
        sections
    }
}

/// Where the story is on its day's page.
fn story_address(edition: &Edition, story: &Story) -> String {
    format!("{}#{}", day_file(edition.day), html::anchor(story))
}

/// A day's date and up to `most` of its headlines, each a link into its page. A day whose stored stories are gone or
/// damaged has only its date.
fn headlines(edition: &Edition, most: usize) -> String {
    let file = day_file(edition.day);
    let mut lines = String::new();
    for story in edition.stories.iter().take(most) {
        lines += &format!(
            "<li dir=\"auto\"><strong><a href=\"{}\">{}</a></strong></li>\n",
            story_address(edition, story),
            escape(&story.shown_headline())
        );
    }
    if let Some(tally) = edition.tally() {
        lines += &format!("<li class=\"facts\"><a href=\"{file}\">{tally}</a></li>\n");
    }
    format!(
        "<section id=\"day-{}\" class=\"headlines\">\n<h2><a href=\"{file}\">{}</a></h2>\n<ul>\n{lines}</ul>\n</section>\n",
        edition.day,
        edition.date(),
    )
}
