//! Writes an edition (one issue of the digest) as an Atom feed, with an entry for each story. The site's feed is made
//! from the same parts.

use chrono::{DateTime, Utc};
use html_escape::encode_quoted_attribute as escape;
use regex::Regex;
use uuid::Uuid;

use guard_base::text::rfc3339;

use super::edition::Edition;
use crate::settings::config::Config;
use crate::story::Story;

/// The feed of one edition, for a file that the `output` setting names. It keeps the id of `earlier_feed`, the text
/// that it replaces, since a new id is made from the `title` and `url` settings, which may have changed.
pub fn feed(edition: &Edition, earlier_feed: &str) -> String {
    let config = edition.config;
    let words = edition.words();
    let feed_id = feed_id(earlier_feed).unwrap_or_else(|| id(&digest_name(config)));
    let mut lines = head(config, feed_id, edition.at);
    if let Some(url) = &config.url {
        lines.push(format!(r#"<link href="{}"/>"#, escape(url.as_str())));
    }
    let notices = edition.notices_for_readers();
    if !notices.is_empty() {
        lines.push(message_entry(edition, words.notices, &notices.join("\n")));
    }
    if edition.stories.is_empty() {
        lines.push(message_entry(edition, words.no_news, &edition.date()));
    }
    lines.extend(
        edition
            .stories
            .iter()
            .map(|story| story_entry(story, edition)),
    );
    lines.join("\n") + "\n</feed>\n"
}

/// The text that tells this digest from others, which its feeds' ids are made from.
pub fn digest_name(config: &Config) -> String {
    let url = config.url.as_ref().map_or("", |url| url.as_str());
    format!("{} {url}", config.title)
}

/// The `id` element of a feed that the digest wrote. It comes before those of the entries.
pub fn feed_id(feed: &str) -> Option<String> {
    let pattern = Regex::new("<id>urn:uuid:[0-9a-f-]+</id>").expect("the pattern is valid");
    Some(pattern.find(feed)?.as_str().to_owned())
}

/// The lines that open a feed. `id` is its whole `id` element.
pub fn head(config: &Config, id: String, updated: DateTime<Utc>) -> Vec<String> {
    vec![
        r#"<?xml version="1.0" encoding="utf-8"?>"#.to_owned(),
        format!(
            r#"<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="{}">"#,
            escape(&config.language.tag)
        ),
        id,
        element("title", &config.title),
        element("updated", &rfc3339(updated)),
        format!("<author>{}</author>", element("name", &config.title)),
    ]
}

fn story_entry(story: &Story, edition: &Edition) -> String {
    let updated = story.entry.published.unwrap_or(edition.at);
    let content = format!(
        "{} {}",
        story.summary(),
        story.note.why.as_deref().unwrap_or_default()
    );
    let mut parts = vec![
        id(&story.id().0.to_string()),
        element("title", &story.shown_headline()),
        element("updated", &rfc3339(updated)),
        format!("<author>{}</author>", element("name", &story.source)),
        element("content", content.trim()),
    ];
    if let Some(link) = &story.entry.link {
        parts.push(format!(r#"<link href="{}"/>"#, escape(link.as_str())));
    }
    if let Some(category) = &story.note.category {
        parts.push(format!(r#"<category term="{}"/>"#, escape(category)));
    }
    entry(&parts)
}

/// An entry for a text that is no story, such as the warnings or "No news", since feed readers show entries and little
/// else.
fn message_entry(edition: &Edition, title: &str, text: &str) -> String {
    let id = id(&format!(
        "{} {} {title}",
        edition.config.title,
        edition.date()
    ));
    entry(&[
        id,
        element("title", title),
        element("updated", &rfc3339(edition.at)),
        element("content", text),
    ])
}

pub fn entry(parts: &[String]) -> String {
    format!("<entry>\n  {}\n</entry>", parts.join("\n  "))
}

/// An `id` element that is the same in every run for the same `name`, so that a reader sees no entry twice.
pub fn id(name: &str) -> String {
    element(
        "id",
        &Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes())
            .urn()
            .to_string(),
    )
}

pub fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escape(text))
}
