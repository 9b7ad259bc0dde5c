//! An edition as chat messages, cut between stories so that each message's stories are known.

use std::ops::Range;

use itertools::Itertools;
use url::Url;

use guard_base::text::cut;
use guard_notify::chat::{Channel, Message};

use super::edition::Edition;
use super::json;
use crate::story::Story;

const NOTICES_SHOWN: usize = 5;
/// Characters for each text of a top story, tried in turn until the message fits.
const ROOMS: [usize; 4] = [600, 200, 120, 0];
const SHORTEST_HEADLINE: usize = 120;
/// Holds room for the real number while the parts are measured.
const WIDEST_NUMBER: &str = " (999/999)";

pub struct Part<'a> {
    /// More than one only when a single story is too long for the service.
    pub messages: Vec<Message>,
    pub stories: &'a [&'a Story],
}

pub fn parts<'a>(edition: &'a Edition, channel: &Channel) -> Vec<Part<'a>> {
    let mut groups = Vec::new();
    let mut rest = edition.stories.as_slice();
    while groups.is_empty() || !rest.is_empty() {
        let start = edition.stories.len() - rest.len();
        let fits = |count| {
            channel
                .split(&message(
                    edition,
                    start..start + count,
                    groups.is_empty(),
                    WIDEST_NUMBER,
                ))
                .len()
                <= 1
        };
        // The notices may fill the first message alone.
        let least = usize::from(!groups.is_empty());
        let (group, after) = rest.split_at(most_that_fit(least, rest.len(), fits));
        groups.push(start..start + group.len());
        rest = after;
    }
    let total = groups.len();
    let part = |(range, number): (Range<usize>, usize)| {
        let suffix = if total > 1 {
            format!(" ({number}/{total})")
        } else {
            String::new()
        };
        Part {
            stories: &edition.stories[range.clone()],
            messages: channel.split(&message(edition, range, number == 1, &suffix)),
        }
    };
    groups.into_iter().zip(1..).map(part).collect()
}

/// Takes growing steps, so that the work depends on the size of a message and not of the edition.
fn most_that_fit(least: usize, available: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut count, mut step) = (least, 1);
    while step > 0 {
        if count + step <= available && fits(count + step) {
            count += step;
            step *= 2;
        } else {
            step /= 2;
        }
    }
    count
}

/// One message for the whole edition: its top stories, and a link to `page`.
pub fn brief<'a>(edition: &'a Edition, channel: &Channel, page: &Url) -> Part<'a> {
    let (words, json) = (edition.words(), json::document(edition));
    let draft = |(count, room): (usize, usize)| {
        let mut blocks = remarks(
            edition,
            if room == 0 { 1 } else { NOTICES_SHOWN },
            room.max(SHORTEST_HEADLINE),
        );
        blocks.extend(
            edition.stories[..count]
                .iter()
                .map(|story| lead(story, words.why, room)),
        );
        blocks.extend(
            edition
                .tally()
                .map(|tally| format!("{tally} · {}", words.whole)),
        );
        // A day with no news has no page.
        let link = (!edition.stories.is_empty()).then(|| page.to_string());
        Message {
            title: edition.heading(),
            text: blocks.join("\n\n"),
            link,
            json: json.clone(),
            ..Message::default()
        }
    };
    let shorter = ROOMS
        .map(|room| (edition.top, room))
        .into_iter()
        .chain((0..edition.top).rev().map(|it| (it, 0)));
    let fitting = shorter
        .map(|size| channel.split(&draft(size)))
        .find(|messages| messages.len() <= 1);
    Part {
        messages: fitting.unwrap_or_else(|| channel.split(&draft((0, 0)))),
        stories: &edition.stories,
    }
}

/// The whole edition as plain text.
pub fn text(edition: &Edition) -> String {
    let mut blocks = remarks(edition, NOTICES_SHOWN, usize::MAX);
    blocks.extend(sections(edition));
    blocks.join("\n\n")
}

fn message(edition: &Edition, range: Range<usize>, is_first: bool, suffix: &str) -> Message {
    let mut blocks = if is_first {
        remarks(edition, NOTICES_SHOWN, usize::MAX)
    } else {
        Vec::new()
    };
    let part = Edition {
        notices: if is_first {
            edition.notices.clone()
        } else {
            Vec::new()
        },
        top: edition.top.clamp(range.start, range.end) - range.start,
        stories: edition.stories[range].to_vec(),
        ..*edition
    };
    blocks.extend(sections(&part));
    Message {
        title: format!("{}{suffix}", edition.heading()),
        text: blocks.join("\n\n"),
        link: edition.config.url.as_ref().map(ToString::to_string),
        json: json::document(&part),
        ..Message::default()
    }
}

fn remarks(edition: &Edition, most: usize, room: usize) -> Vec<String> {
    let remarks = edition.remarks();
    let mut blocks: Vec<_> = remarks
        .iter()
        .take(most)
        .map(|remark| format!("⚠ {}", cut(remark, room)))
        .collect();
    blocks.extend((remarks.len() > most).then(|| format!("⚠ … (+{})", remarks.len() - most)));
    blocks.extend(
        edition
            .stories
            .is_empty()
            .then(|| edition.words().no_news.to_owned()),
    );
    blocks
}

fn sections(edition: &Edition) -> Vec<String> {
    let mut blocks = Vec::new();
    for section in edition.sections() {
        let name = section.name.map(|name| format!("■ {name}"));
        let stories = section.stories.iter();
        match section.is_top {
            true => blocks.extend(
                name.into_iter()
                    .chain(stories.map(|it| lead(it, edition.words().why, usize::MAX))),
            ),
            false => blocks.push(
                name.into_iter()
                    .chain(stories.map(|story| item(story)))
                    .join("\n"),
            ),
        }
    }
    blocks
}

fn lead(story: &Story, label: &str, room: usize) -> String {
    let why = story.note.why.as_ref().map(|why| format!("{label} {why}"));
    let texts = story
        .body()
        .into_iter()
        .chain(why)
        .filter(|_| room > 0)
        .map(|text| cut(&text, room));
    let link = story.entry.link.as_ref().map(ToString::to_string);
    [headline(story, room.max(SHORTEST_HEADLINE))]
        .into_iter()
        .chain(texts)
        .chain(link)
        .join("\n")
}

fn item(story: &Story) -> String {
    [headline(story, usize::MAX)]
        .into_iter()
        .chain(story.entry.link.as_ref().map(ToString::to_string))
        .join(" ")
}

fn headline(story: &Story, room: usize) -> String {
    let others = if story.duplicates.is_empty() {
        String::new()
    } else {
        format!(" +{}", story.duplicates.len())
    };
    let mark = if story.note.pick { '★' } else { '•' };
    format!(
        "{mark} {} ({}{others})",
        cut(&story.shown_headline(), room),
        story.source
    )
}
