//! Writes an edition (one issue of the digest) as HTML: a self-contained page, which has no script and fetches nothing,
//! or a fragment for feed readers. The site's pages and the mail are made from the same parts.

use chrono::Datelike;
use html_escape::encode_quoted_attribute as escape;
use itertools::Itertools;
use url::Url;

use guard_base::text::rfc3339;

use super::edition::{Edition, Section};
use crate::settings::config::Config;
use crate::story::Story;

const STYLE: &str = include_str!("page.css");

/// The content security policy of a page that runs no script and fetches nothing.
pub const STYLES_ONLY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// The page for one of the `output` files.
pub fn page(edition: &Edition) -> String {
    let body = body(edition, "");
    document(edition.config, &edition.heading(), STYLES_ONLY, "", &body)
}

/// What a reader sees of the page. `pager` is HTML that goes both above and below the news.
pub fn body(edition: &Edition, pager: &str) -> String {
    format!(
        "<header>\n<p class=\"date\">{date}</p>\n<h1>{title}</h1>\n<p class=\"tally\">{tally}</p>\n</header>\n\
         {pager}{notices}{contents}<main>\n{news}</main>\n{pager}<footer>{credit}</footer>\n",
        date = edition.date(),
        title = escape(&edition.config.title),
        tally = edition.tally().unwrap_or_default(),
        notices = notices(edition),
        contents = contents(&edition.sections()),
        news = news(edition),
        credit = credit(edition),
    )
}

/// Wraps `body` in a document with the styles. `head` has further lines for its head. Both are HTML already.
pub fn document(config: &Config, title: &str, policy: &str, head: &str, body: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="{language}">
<head>
<meta charset="utf-8">
{head}<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="referrer" content="no-referrer">
<title>{title}</title>
<style>
{STYLE}</style>
</head>
<body>
{body}</body>
</html>
"#,
        language = escape(&config.language.tag),
        title = escape(title),
    )
}

/// The notices and stories alone, for feed readers, which bring their own styles.
pub fn fragment(edition: &Edition) -> String {
    format!(
        "{}{}<p><small>{}</small></p>\n",
        notices(edition),
        news(edition),
        credit(edition)
    )
}

/// The line that says that a model wrote the summaries, if it wrote any.
pub fn credit(edition: &Edition) -> &'static str {
    if edition.edited_count() > 0 {
        edition.words().credit
    } else {
        ""
    }
}

fn news(edition: &Edition) -> String {
    if edition.stories.is_empty() {
        return format!("<p class=\"quiet\">{}</p>\n", edition.words().no_news);
    }
    edition
        .sections()
        .iter()
        .zip(1..)
        .map(|(section, number)| section_html(section, number, edition))
        .collect()
}

/// The box of warnings about this edition, such as a feed that could not be read. It is empty if there are none.
pub fn notices(edition: &Edition) -> String {
    let lines: String = edition
        .notices_for_readers()
        .iter()
        .map(|notice| format!("<li>{}</li>\n", escape(notice)))
        .collect();
    if lines.is_empty() {
        return lines;
    }
    format!(
        "<aside>\n<h2>{}</h2>\n<ul>\n{lines}</ul>\n</aside>\n",
        edition.words().notices
    )
}

/// Links to the sections, if there are several.
fn contents(sections: &[Section]) -> String {
    let link = |(section, number): (&Section, usize)| {
        Some(format!(
            "<a href=\"#s{number}\">{} <span>{}</span></a>\n",
            escape(section.name?),
            section.stories.len()
        ))
    };
    let links: String = sections.iter().zip(1..).filter_map(link).collect();
    if sections.len() > 1 {
        format!("<nav>\n{links}</nav>\n")
    } else {
        String::new()
    }
}

fn section_html(section: &Section, number: usize, edition: &Edition) -> String {
    let name = escape(section.name.unwrap_or(edition.words().more));
    let stories = section.stories.iter();
    let body = if section.is_top {
        format!(
            "<div>\n{}</div>",
            stories.map(|story| top_story(story, edition)).join("")
        )
    } else {
        format!(
            "<ul>\n{}</ul>",
            stories.map(|story| story_line(story, edition)).join("")
        )
    };
    format!("<section id=\"s{number}\">\n<h2>{name}</h2>\n{body}\n</section>\n")
}

/// The `id` of the story's element. It comes from the story's item, so it stays when a rerun reorders the page.
pub fn anchor(story: &Story) -> String {
    format!("story-{:016x}", story.id().0)
}

fn top_story(story: &Story, edition: &Edition) -> String {
    let language = &edition.config.language;
    let words = edition.words();
    let time = story.entry.published.map(|at| {
        let shown = language.time(at.with_timezone(&edition.timezone), edition.day.year());
        format!("<time datetime=\"{}\">{shown}</time>", rfc3339(at))
    });
    let why = |why: &String| {
        format!(
            "<p class=\"why\" dir=\"auto\"><b>{}</b> {}</p>\n",
            words.why,
            escape(why)
        )
    };
    format!(
        "<article id=\"{}\">\n<h3 dir=\"auto\">{}</h3>\n{}{}<p class=\"facts\">{}</p>\n</article>\n",
        anchor(story),
        linked(&story.shown_headline(), story.entry.link.as_ref()),
        story
            .body()
            .map(|text| format!("<p dir=\"auto\">{}</p>\n", escape(&text)))
            .unwrap_or_default(),
        story.note.why.as_ref().map(why).unwrap_or_default(),
        facts(story, edition, time),
    )
}

fn story_line(story: &Story, edition: &Edition) -> String {
    format!(
        "<li id=\"{}\" dir=\"auto\"><div><strong>{}</strong></div>{}<small class=\"facts\">{}</small></li>\n",
        anchor(story),
        linked(&story.shown_headline(), story.entry.link.as_ref()),
        story
            .short_body()
            .map(|text| format!("{} ", escape(&text)))
            .unwrap_or_default(),
        facts(story, edition, None),
    )
}

/// The small print of a story: a mark if it matches the reader's interests, its feed, its time, whether its text is
/// only an excerpt, and the other feeds' reports of it.
pub fn facts(story: &Story, edition: &Edition, time: Option<String>) -> String {
    let words = edition.words();
    let mut facts = vec![format!("<b>{}</b>", escape(&story.source))];
    facts.extend(time);
    let shows_excerpt = story.body().is_some() && story.note.summary.is_none();
    // A plain edition, which no model had a part in, says once at its head that all its texts are the feeds' own.
    if shows_excerpt && !edition.is_plain {
        facts.push(words.excerpt.to_owned());
    }
    if !story.duplicates.is_empty() {
        let mut duplicates = story
            .duplicates
            .iter()
            .map(|report| linked(&report.source, report.link.as_ref()));
        facts.push(format!("{} {}", words.also, duplicates.join(", ")));
    }
    let pick = if story.note.pick {
        format!("<mark>{}</mark> ", words.pick)
    } else {
        String::new()
    };
    pick + &facts.join(" · ")
}

pub fn linked(text: &str, link: Option<&Url>) -> String {
    match link {
        Some(link) => format!("<a href=\"{}\">{}</a>", escape(link.as_str()), escape(text)),
        None => escape(text).into_owned(),
    }
}
