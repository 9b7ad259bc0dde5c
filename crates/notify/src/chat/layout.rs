//! Lays a message out for a service, and cuts or splits it to that service's limit.

use itertools::Itertools;
use serde_json::{Value, json};

use guard_base::text::{cut, one_line};

use super::address::web_url;
use super::channel::Channel;
use super::escape::{TextRun, escape, runs};
use super::service::Service;

// Together these leave room for text within the smallest limit, however much escaping adds.
const LONGEST_TITLE: usize = 200;
const LONGEST_LINK: usize = 500;
/// No service takes more bytes of text than this, so no more need be measured.
const LONGEST_TEXT: usize = 28_000;
/// A cut moves back at most this many bytes to spare a word or a link.
const LONGEST_WORD: usize = 500;
const WIDEST_NUMBERING: &str = " (9999/9999)";

/// Plain text that any service can be given.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub title: String,
    pub text: String,
    /// Where the whole can be read.
    pub link: Option<String>,
    pub urgent: bool,
    /// What a plain webhook gets.
    pub json: Value,
}

/// What surrounds the text.
pub struct Envelope {
    service: Service,
    pub title: String,
    pub link: Option<String>,
}

impl Envelope {
    pub fn new(service: Service, message: &Message) -> Self {
        let link = message
            .link
            .as_deref()
            .and_then(|link| web_url(link).ok())
            .map(String::from);
        let title = cut(&one_line(&message.title), LONGEST_TITLE);
        Self {
            service,
            title,
            link: link.filter(|link| link.len() <= LONGEST_LINK),
        }
    }

    /// As much of `text` as the service takes in one message.
    pub fn fitted(&self, text: &str) -> String {
        let text = tidy(text);
        if self.fits(&text) {
            return text;
        }
        let room = self.room(&text, "…");
        let last_space = text[..room]
            .rfind([' ', '\n'])
            .filter(|space| room - space <= LONGEST_WORD);
        format!("{}…", &text[..last_space.map_or(room, |space| space + 1)])
    }

    /// The title, `text` and the link as one escaped text.
    pub fn around(&self, text: &str) -> String {
        let title = match (self.service, escape(self.service, &self.title)) {
            (Service::Discord, title) if !title.is_empty() => format!("**{title}**"),
            // ntfy has a field for the title.
            (Service::Ntfy, _) if !text.is_empty() => String::new(),
            (_, title) => title,
        };
        let link = self.link.as_deref().unwrap_or_default();
        let lines = [
            title,
            escape(self.service, text),
            escape(self.service, link),
        ];
        lines.into_iter().filter(|line| !line.is_empty()).join("\n")
    }

    /// An Adaptive Card of text runs, which unlike text blocks are not read as Markdown.
    pub fn card(&self, text: &str) -> Value {
        let title = json!({"type": "TextRun", "text": escape(self.service, &self.title), "weight": "Bolder"});
        let heading = json!({"type": "RichTextBlock", "inlines": [title]});
        let blocks = text.split("\n\n").flat_map(|paragraph| {
            let lines = paragraph.lines().filter(|line| !line.is_empty());
            lines
                .enumerate()
                .map(|(index, line)| card_line(line, if index == 0 { "Default" } else { "None" }))
        });
        let body: Vec<Value> = (!self.title.is_empty())
            .then_some(heading)
            .into_iter()
            .chain(blocks)
            .collect();
        let actions: Vec<Value> = self
            .link
            .iter()
            .map(|link| json!({"type": "Action.OpenUrl", "title": "Details", "url": link}))
            .collect();
        let card = json!({
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
            "msteams": {"width": "Full"}, "body": body, "actions": actions,
        });
        let attachment =
            json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
        json!({"type": "message", "summary": escape(self.service, &self.title), "attachments": [attachment]})
    }

    fn fits(&self, text: &str) -> bool {
        let units = |text: &str| text.encode_utf16().count();
        match self.service {
            Service::Webhook => true,
            _ if text.len() > LONGEST_TEXT => false,
            Service::Discord => units(&self.around(text)) <= 2000,
            Service::Slack | Service::GoogleChat => units(&self.around(text)) <= 4000,
            Service::Telegram => units(&self.around(text)) <= 4096,
            Service::Line => units(&self.around(text)) <= 5000,
            // Its push relays take 4,000 bytes, title included.
            Service::Ntfy => self.around(text).len() + self.title.len() <= 4000,
            // 20 KB for the request, with its signature.
            Service::Feishu => json!(self.around(text)).to_string().len() <= 19_800,
            // 28 KB, which Teams may count in UTF-16.
            Service::Teams => {
                let card = self.card(text).to_string();
                card.len().max(2 * units(&card)) <= 27_000
            }
        }
    }

    /// How many bytes of `text` fit when `mark` follows them.
    fn room(&self, text: &str, mark: &str) -> usize {
        let ends: Vec<usize> = text
            .char_indices()
            .map(|(at, _)| at)
            .take_while(|at| *at <= LONGEST_TEXT)
            .collect();
        let fitting = ends.partition_point(|end| self.fits(&format!("{}{mark}", &text[..*end])));
        ends[..fitting].last().copied().unwrap_or(0)
    }
}

fn card_line(line: &str, spacing: &str) -> Value {
    let inlines = runs(line).into_iter().map(|run| match run {
        TextRun::Words(words) => json!({"type": "TextRun", "text": escape(Service::Teams, words)}),
        TextRun::Link(link) => {
            json!({"type": "TextRun", "text": link, "selectAction": {"type": "Action.OpenUrl", "url": link}})
        }
    });
    json!({"type": "RichTextBlock", "spacing": spacing, "inlines": inlines.collect::<Vec<_>>()})
}

/// Without control codes, and with blank lines truly blank.
fn tidy(text: &str) -> String {
    let visible = text.replace(|c: char| c.is_control() && !['\n', '\t'].contains(&c), "");
    visible.trim().lines().map(str::trim_end).join("\n")
}

impl Channel {
    /// `message` as one or more that each fit this service whole, split at blank lines where it can be.
    pub fn split(&self, message: &Message) -> Vec<Message> {
        let (mut envelope, text) = (Envelope::new(self.service, message), tidy(&message.text));
        if envelope.fits(&text) {
            return vec![message.clone()];
        }
        let title = cut(&envelope.title, LONGEST_TITLE - WIDEST_NUMBERING.len());
        envelope.title = format!("{title}{WIDEST_NUMBERING}");
        let (mut pieces, mut rest) = (Vec::new(), text.as_str());
        while !rest.is_empty() {
            let end = if envelope.fits(rest) {
                rest.len()
            } else {
                best_break(rest, envelope.room(rest, ""))
            };
            pieces.push(rest[..end].trim_end());
            rest = rest[end..].trim_start();
        }
        let part = |(piece, number): (&&str, usize)| Message {
            title: format!("{title} ({number}/{})", pieces.len()),
            text: (*piece).to_owned(),
            link: message.link.clone(),
            urgent: message.urgent,
            json: message.json.clone(),
        };
        pieces.iter().zip(1..).map(part).collect()
    }
}

/// The last blank line within `room` bytes, else the last line end, else the last space.
fn best_break(text: &str, room: usize) -> usize {
    let last = |gap: &str| text[..text.floor_char_boundary(room + gap.len())].rfind(gap);
    ["\n\n", "\n", " "]
        .into_iter()
        .find_map(last)
        .unwrap_or(room)
        .max(text.ceil_char_boundary(1))
}
