//! An edition as JSON, for files and webhooks.

use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use guard_base::text::rfc3339;

use super::edition::Edition;
use crate::story::{Duplicate, Story};

#[derive(Serialize)]
struct EditionJson<'a> {
    version: u8,
    title: &'a str,
    date: String,
    language: &'a str,
    notices: Vec<&'a String>,
    held_back: usize,
    plain: bool,
    items: Vec<StoryJson<'a>>,
}

#[derive(Serialize)]
struct StoryJson<'a> {
    title: &'a str,
    link: Option<&'a Url>,
    source: &'a str,
    published: Option<String>,
    category: Option<&'a str>,
    summary: &'a str,
    summarised: bool,
    pick: bool,
    also: Vec<Value>,
    top: bool,
    why: Option<&'a str>,
    score: Option<u8>,
    translated_title: Option<&'a str>,
}

pub fn document(edition: &Edition) -> Value {
    json!(borrowed(edition))
}

/// Written with no `Value` between, which would be several times the size of the text.
pub fn page(edition: &Edition) -> String {
    serde_json::to_string_pretty(&borrowed(edition)).expect("texts and numbers are valid JSON")
        + "\n"
}

fn borrowed<'a>(edition: &'a Edition) -> EditionJson<'a> {
    EditionJson {
        version: 1,
        title: &edition.config.title,
        date: rfc3339(edition.at),
        language: &edition.config.language.tag,
        notices: edition.notices.iter().map(|(text, _)| text).collect(),
        held_back: edition.held_back,
        plain: edition.is_plain,
        items: edition
            .stories
            .iter()
            .zip(0..)
            .map(|(story, at)| item(story, at < edition.top))
            .collect(),
    }
}

fn item(story: &Story, is_top: bool) -> StoryJson<'_> {
    let duplicate =
        |it: &Duplicate| json!({ "title": it.title, "link": it.link, "source": it.source });
    StoryJson {
        title: &story.entry.title,
        link: story.entry.link.as_ref(),
        source: &story.source,
        published: story.entry.published.map(rfc3339),
        category: story.note.category.as_deref(),
        summary: story.summary(),
        summarised: story.note.summary.is_some(),
        pick: story.note.pick,
        also: story.duplicates.iter().map(duplicate).collect(),
        top: is_top,
        why: story.note.why.as_deref(),
        score: story.note.score,
        translated_title: story.note.title.as_deref(),
    }
}
