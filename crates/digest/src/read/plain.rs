//! Turns a feed's text or HTML into one line of plain text, of a limited length.

use html_escape::decode_html_entities;
use html5gum::emitters::callback::CallbackEvent;

use guard_base::pattern::Pattern;

use super::html::scan;

/// The most characters in a feed's name.
pub const NAME_LIMIT: usize = 80;
/// The most characters in an excerpt, which is the start of an item's description.
pub const EXCERPT_LIMIT: usize = 600;
/// The most characters that are kept of an item's full text.
pub const ARTICLE_LIMIT: usize = 4000;
/// Tags that do not separate words. Every other tag becomes a space.
const INLINE: [&str; 20] = [
    "a", "abbr", "b", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark", "ruby", "s",
    "small", "span", "strong", "sub", "sup", "u",
];
/// Elements whose text is left out.
const UNSEEN: [&str; 6] = ["script", "style", "template", "iframe", "noscript", "rt"];

/// Tags which show that a text is HTML.
static FORMATTING: Pattern =
    Pattern::new(r"</(?:a|b|i|p|em|div|code|font|span|strong|sub|sup)>|<br ?/>");

/// Collapses white space, and cuts the text to `limit` characters with `…`. It drops the characters that XML forbids,
/// and those that reverse the direction of the text after them.
pub fn tidy(text: &str, limit: usize) -> String {
    let mut line = String::with_capacity(text.len().min(limit));
    let mut length = 0;
    let mut needs_space = false;
    for c in text.chars() {
        match c {
            '\u{202a}'..='\u{202e}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {}
            _ if c.is_whitespace() || c.is_control() => needs_space = length > 0,
            _ => {
                if needs_space {
                    line.push(' ');
                    length += 1;
                    needs_space = false;
                }
                line.push(c);
                length += 1;
            }
        }
        if length > limit {
            let last_place = line.char_indices().nth(limit.saturating_sub(1));
            line.truncate(last_place.map_or(0, |(offset, _)| offset));
            line.push('…');
            break;
        }
    }
    // Spare capacity is given back, since a run keeps thousands of texts in memory until it ends.
    line.shrink_to_fit();
    line
}

/// Reads a text that may or may not be HTML, as in RSS. It counts as HTML only if it has formatting tags, so that
/// `Vec<T>` survives.
pub fn from_unlabelled(text: &str, limit: usize) -> String {
    if FORMATTING.is_in(text) {
        from_html(text, limit)
    } else {
        tidy(&decode_html_entities(text), limit)
    }
}

/// Gives the visible text of `html`. It reads no further than `limit` characters need.
pub fn from_html(html: &str, limit: usize) -> String {
    let mut text = String::new();
    let mut letters = 0;
    let mut is_in_unseen = false;
    scan(html, &mut |event| {
        let (name, opens) = match event {
            CallbackEvent::OpenStartTag { name } => (name, true),
            CallbackEvent::EndTag { name } => (name, false),
            CallbackEvent::String { value } if !is_in_unseen => {
                let piece = String::from_utf8_lossy(value);
                letters += piece.chars().filter(|c| !c.is_whitespace()).count();
                text.push_str(&piece);
                return letters > limit;
            }
            _ => return false,
        };
        let is_among = |names: &[&str]| names.iter().any(|known| known.as_bytes() == name);
        if is_among(&UNSEEN) {
            is_in_unseen = opens;
        } else if !is_among(&INLINE) {
            text.push(' ');
        }
        false
    });
    tidy(&text, limit)
}
