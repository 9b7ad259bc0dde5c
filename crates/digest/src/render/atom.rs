//! An edition as an Atom feed.

use chrono::NaiveDate;
use html_escape::encode_quoted_attribute as escape;
use itertools::Itertools;
use uuid::Uuid;

use guard_base::text::rfc3339;

use super::edition::Edition;
use super::html;
use crate::settings::config::Config;
use crate::story::Story;

pub fn feed(edition: &Edition) -> String {
    let config = edition.config;
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="utf-8"?>"#.to_owned(),
        format!(
            r#"<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="{}">"#,
            escape(&config.language.tag)
        ),
        id(&format!(
            "{} {}",
            config.title,
            config.url.as_ref().map_or("", |url| url.as_str())
        )),
        element("title", &config.title),
        element("updated", &rfc3339(edition.at)),
        format!("<author>{}</author>", element("name", &config.title)),
    ];
    lines.extend(
        config
            .url
            .iter()
            .map(|url| format!(r#"<link href="{}"/>"#, escape(url.as_str()))),
    );
    let remarks = edition.remarks();
    if !remarks.is_empty() {
        lines.push(remark(
            edition,
            edition.words().notices,
            &remarks.join("\n"),
        ));
    }
    if edition.stories.is_empty() {
        lines.push(remark(edition, edition.words().no_news, &edition.date()));
    }
    lines.extend(edition.stories.iter().map(|story| entry(story, edition)));
    lines.join("\n") + "\n</feed>\n"
}

/// The site's feed: an entry a day, newest first.
pub fn archive(config: &Config, days: &[(NaiveDate, Edition)]) -> String {
    let name = format!(
        "{} {}",
        config.title,
        config.url.as_ref().map_or("", |url| url.as_str())
    );
    let link = |relation: &str, file: &str| {
        let address = config
            .published(file)
            .map_or_else(|| file.to_owned(), String::from);
        format!(r#"<link rel="{relation}" href="{}"/>"#, escape(&address))
    };
    let day = |(day, edition): &(NaiveDate, Edition)| {
        wrapped(&[
            id(&format!("{name} {day}")),
            element("title", &edition.heading()),
            element("updated", &rfc3339(edition.at)),
            link("alternate", &format!("{day}.html")),
            format!(
                r#"<content type="html">{}</content>"#,
                escape(&html::fragment(edition))
            ),
        ])
    };
    let head = [
        r#"<?xml version="1.0" encoding="utf-8"?>"#.to_owned(),
        format!(
            r#"<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="{}">"#,
            escape(&config.language.tag)
        ),
        id(&format!("{name} archive")),
        element("title", &config.title),
        element(
            "updated",
            &rfc3339(
                days.iter()
                    .map(|(_, edition)| edition.at)
                    .max()
                    .unwrap_or_default(),
            ),
        ),
        format!("<author>{}</author>", element("name", &config.title)),
        link("self", "feed.atom"),
        link("alternate", "index.html"),
    ];
    head.into_iter().chain(days.iter().map(day)).join("\n") + "\n</feed>\n"
}

fn entry(story: &Story, edition: &Edition) -> String {
    let mut parts = vec![
        id(&story.id().0.to_string()),
        element("title", &story.shown_headline()),
        element(
            "updated",
            &rfc3339(story.entry.published.unwrap_or(edition.at)),
        ),
        format!("<author>{}</author>", element("name", &story.source)),
        element(
            "content",
            [story.summary()]
                .into_iter()
                .chain(story.note.why.as_deref())
                .join(" ")
                .trim(),
        ),
    ];
    parts.extend(
        story
            .entry
            .link
            .iter()
            .map(|link| format!(r#"<link href="{}"/>"#, escape(link.as_str()))),
    );
    parts.extend(
        story
            .note
            .category
            .iter()
            .map(|name| format!(r#"<category term="{}"/>"#, escape(name))),
    );
    wrapped(&parts)
}

/// Readers show entries and little else, so the edition's own words are entries too.
fn remark(edition: &Edition, title: &str, text: &str) -> String {
    let id = id(&format!(
        "{} {} {title}",
        edition.config.title,
        edition.date()
    ));
    wrapped(&[
        id,
        element("title", title),
        element("updated", &rfc3339(edition.at)),
        element("content", text),
    ])
}

fn wrapped(parts: &[String]) -> String {
    format!("<entry>\n  {}\n</entry>", parts.join("\n  "))
}

fn id(name: &str) -> String {
    element(
        "id",
        &Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes())
            .urn()
            .to_string(),
    )
}

fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escape(text))
}
