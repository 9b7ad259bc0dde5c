//! Writes an edition (one issue of the digest) as the two parts of a mail, text and HTML. A mail's readers need not be
//! the digest's owner, so they get the short notices that the site shows.
//!
//! The layout is on the elements, since many mail programs drop a style sheet. No colour is set for the main text or
//! the page, so that a program's dark mode can choose both.

use html_escape::encode_quoted_attribute as escape;
use url::Url;

use super::chat;
use super::edition::{Edition, Section};
use super::html::{credit, facts, linked};
use crate::story::Story;

/// The mail reads well without these.
const COLOURS: &str = "a{color:#17457c}mark{padding:1px 8px;border-radius:12px;background:#b5482a;color:#fff}\
                       @media (prefers-color-scheme:dark){a{color:#a9c9f2}}";
const PAGE: &str = "max-width:40em;margin:0 auto;padding:8px 16px 24px;font:16px/1.55 system-ui,sans-serif;\
                    overflow-wrap:anywhere;word-break:break-word";
const SECTION_HEADING: &str =
    "margin:28px 0 0;padding-top:12px;border-top:2px solid;color:#b5482a;font-size:15px";
const SMALL_PRINT: &str = "margin:4px 0 0;color:#7d776c;font-size:13px";
const NOTICE: &str = "margin:12px 0;padding:4px 12px;border-left:3px solid #c98a12;font-size:14px";
const BUTTON: &str = "display:inline-block;padding:10px 18px;border:1px solid;border-radius:24px;text-decoration:none";

/// `link` is where the edition can be read on the web.
pub fn text(edition: &Edition, link: Option<&Url>) -> String {
    let mut blocks = vec![edition.heading()];
    if let Some(link) = link {
        blocks.push(format!("{}\n{link}", edition.words().on_the_web));
    }
    blocks.push(chat::text(&edition.with_short_notices()));
    blocks.join("\n\n") + "\n"
}

/// `link` is where the edition can be read on the web.
pub fn html(edition: &Edition, link: Option<&Url>) -> String {
    let words = edition.words();
    let mut lines = vec![
        format!(
            r#"<h1 style="margin:12px 0 0;font-size:26px;line-height:1.25">{}</h1>"#,
            escape(&edition.config.title)
        ),
        paragraph("margin:4px 0 12px;color:#7d776c", &dateline(edition)),
    ];
    if let Some(link) = link {
        let address = escape(link.as_str());
        lines.push(format!(
            r#"<a href="{address}" style="{BUTTON}">{}</a>"#,
            words.on_the_web
        ));
    }
    for notice in edition.with_short_notices().notices_for_readers() {
        lines.push(paragraph(NOTICE, &escape(&notice)));
    }
    if edition.stories.is_empty() {
        lines.push(paragraph("margin:24px 0", words.no_news));
    }
    for section in edition.sections() {
        lines.extend(section_lines(&section, edition));
    }
    lines.push(paragraph(
        &format!("{SMALL_PRINT};margin-top:28px"),
        credit(edition),
    ));
    format!(
        r#"<!doctype html>
<html lang="{language}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<style>{COLOURS}</style>
</head>
<body style="margin:0">
<div style="{PAGE}">
{content}
</div>
</body>
</html>
"#,
        language = escape(&edition.config.language.tag),
        title = escape(&edition.heading()),
        content = lines.join("\n"),
    )
}

fn dateline(edition: &Edition) -> String {
    match edition.tally() {
        Some(tally) => format!("{}<br>{tally}", edition.date()),
        None => edition.date(),
    }
}

fn section_lines(section: &Section, edition: &Edition) -> Vec<String> {
    let name = escape(section.name.unwrap_or(edition.words().more));
    let mut lines = vec![format!(r#"<h2 style="{SECTION_HEADING}">{name}</h2>"#)];
    for story in section.stories {
        if section.is_top {
            lines.extend(top_story(story, edition));
        } else {
            lines.push(short_story(story, edition));
        }
    }
    lines
}

fn top_story(story: &Story, edition: &Edition) -> Vec<String> {
    let headline = linked(&story.shown_headline(), story.entry.link.as_ref());
    let mut lines = vec![format!(
        r#"<h3 dir="auto" style="margin:20px 0 0;font-size:19px;line-height:1.35">{headline}</h3>"#
    )];
    if let Some(body) = story.body() {
        lines.push(paragraph("margin:6px 0 0", &escape(&body)));
    }
    if let Some(why) = &story.note.why {
        let text = format!("<b>{}</b> {}", edition.words().why, escape(why));
        lines.push(paragraph(
            "margin:6px 0 0;padding-left:10px;border-left:2px solid #b5482a",
            &text,
        ));
    }
    lines.push(paragraph(SMALL_PRINT, &facts(story, edition, None)));
    lines
}

/// This has little markup, since an edition may have 200 of these and Gmail hides what follows a mail's first 100 kB.
fn short_story(story: &Story, edition: &Edition) -> String {
    let headline = linked(&story.shown_headline(), story.entry.link.as_ref());
    let body = story.short_body().unwrap_or_default();
    format!(
        r#"<p dir="auto"><b>{headline}</b><br>{} <small style="color:#7d776c">{}</small></p>"#,
        escape(&body),
        facts(story, edition, None)
    )
}

/// `content` is HTML already.
fn paragraph(style: &str, content: &str) -> String {
    format!(r#"<p dir="auto" style="{style}">{content}</p>"#)
}
