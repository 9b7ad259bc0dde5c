//! Writes an edition (one issue of the digest) as a Markdown page, for `.md` files, the terminal and the job's summary.
//! `markdown`, from `guard_base`, escapes a text.

use itertools::Itertools;
use url::Url;

use guard_base::text::markdown;

use super::edition::Edition;
use crate::story::Story;

pub fn page(edition: &Edition) -> String {
    let words = edition.words();
    let dateline = match edition.tally() {
        Some(tally) => format!("{} · {tally}", edition.date()),
        None => edition.date(),
    };
    let mut blocks = vec![format!("# {}", markdown(&edition.config.title)), dateline];
    let notices = edition.notices_for_readers();
    if !notices.is_empty() {
        let list: String = notices
            .iter()
            .map(|notice| format!("\n> - {}", escaped_at_line_start(notice)))
            .collect();
        blocks.push(format!("> **{}**\n>{list}", words.notices));
    }
    if edition.stories.is_empty() {
        blocks.push(words.no_news.to_owned());
    }
    for section in edition.sections() {
        if let Some(name) = section.name {
            blocks.push(format!("## {}", markdown(name)));
        }
        let stories = section.stories.iter();
        if section.is_top {
            blocks.extend(stories.map(|story| top_story(story, words.why)));
        } else {
            blocks.push(stories.map(|story| story_line(story)).join("\n"));
        }
    }
    without_template_tags(&blocks.join("\n\n")) + "\n"
}

/// GitHub Pages runs `{{` and `{%` in a Markdown file as template tags, and a broken one stops the whole site's build.
/// The entity is shown as a brace.
fn without_template_tags(page: &str) -> String {
    page.replace("{{", "&#123;&#123;").replace("{%", "&#123;%")
}

fn top_story(story: &Story, why_label: &str) -> String {
    let mut lines = vec![heading(story, "**")];
    if let Some(body) = story.body() {
        lines.push(escaped_at_line_start(&body));
    }
    if let Some(why) = &story.note.why {
        lines.push(format!("*{why_label}* {}", markdown(why)));
    }
    // Two spaces before the `\n` make a line break, and the two after it keep the next line in the same list item.
    lines.join("  \n  ")
}

fn story_line(story: &Story) -> String {
    let heading = heading(story, "");
    match story.short_body() {
        Some(body) => format!("{heading} · {}", markdown(&body)),
        None => heading,
    }
}

/// Opens a list item with the linked headline between two `emphasis` marks, and the feeds that carry the story. A star
/// shows that the story matches the reader's interests.
fn heading(story: &Story, emphasis: &str) -> String {
    let star = if story.note.pick { "★ " } else { "" };
    let headline = linked(&story.shown_headline(), story.entry.link.as_ref());
    let duplicates: String = story
        .duplicates
        .iter()
        .map(|report| format!(", {}", linked(&report.source, report.link.as_ref())))
        .collect();
    format!(
        "- {star}{emphasis}{headline}{emphasis} · {}{duplicates}",
        markdown(&story.source)
    )
}

fn linked(text: &str, link: Option<&Url>) -> String {
    let Some(link) = link else {
        return escaped_at_line_start(text);
    };
    // These characters could end the link early, or be read as Markdown.
    let target = link
        .as_str()
        .replace('\\', "%5C")
        .replace('(', "%28")
        .replace(')', "%29")
        .replace('`', "%60");
    format!("[{}]({target})", markdown(text))
}

/// Escapes a text for the start of a line, where `1.` would also open a list.
fn escaped_at_line_start(text: &str) -> String {
    let text = markdown(text);
    let (number, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let opens_list = !number.is_empty() && (rest.starts_with(". ") || rest.starts_with(") "));
    if opens_list {
        format!("{number}\\{rest}")
    } else {
        text
    }
}
