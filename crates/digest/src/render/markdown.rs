//! An edition as a Markdown page.

use itertools::Itertools;
use url::Url;

use guard_base::text::markdown;

use super::edition::Edition;
use crate::story::Story;

pub fn page(edition: &Edition) -> String {
    let words = edition.words();
    let dateline = [edition.date()]
        .into_iter()
        .chain(edition.tally())
        .join(" · ");
    let mut blocks = vec![format!("# {}", markdown(&edition.config.title)), dateline];
    let remarks = edition.remarks();
    if !remarks.is_empty() {
        let remarks: String = remarks
            .iter()
            .map(|remark| format!("\n> - {}", line(remark)))
            .collect();
        blocks.push(format!("> **{}**\n>{remarks}", words.notices));
    }
    if edition.stories.is_empty() {
        blocks.push(words.no_news.to_owned());
    }
    for section in edition.sections() {
        blocks.extend(section.name.map(|name| format!("## {}", markdown(name))));
        match section.is_top {
            true => blocks.extend(section.stories.iter().map(|story| lead(story, words.why))),
            false => blocks.push(section.stories.iter().map(|story| item(story)).join("\n")),
        }
    }
    blocks.join("\n\n") + "\n"
}

fn lead(story: &Story, label: &str) -> String {
    let why = story
        .note
        .why
        .as_ref()
        .map(|why| format!("*{label}* {}", markdown(why)));
    [heading(story, "**")]
        .into_iter()
        .chain(story.body().as_deref().map(line))
        .chain(why)
        .join("  \n  ")
}

fn item(story: &Story) -> String {
    [heading(story, "")]
        .into_iter()
        .chain(story.gist().as_deref().map(markdown))
        .join(" · ")
}

fn heading(story: &Story, emphasis: &str) -> String {
    let star = if story.note.pick { "★ " } else { "" };
    let headline = linked(&story.shown_headline(), story.entry.link.as_ref());
    let duplicates: String = story
        .duplicates
        .iter()
        .map(|it| format!(", {}", linked(&it.source, it.link.as_ref())))
        .collect();
    format!(
        "- {star}{emphasis}{headline}{emphasis} · {}{duplicates}",
        markdown(&story.source)
    )
}

fn linked(text: &str, link: Option<&Url>) -> String {
    let Some(link) = link else { return line(text) };
    let target = link
        .as_str()
        .replace('\\', "%5C")
        .replace('(', "%28")
        .replace(')', "%29")
        .replace('`', "%60");
    format!("[{}]({target})", markdown(text))
}

/// For the start of a line, where `1.` would open a list.
fn line(text: &str) -> String {
    let text = markdown(text);
    let (number, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    if !number.is_empty() && (rest.starts_with(". ") || rest.starts_with(") ")) {
        format!("{number}\\{rest}")
    } else {
        text
    }
}
