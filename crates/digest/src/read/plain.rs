//! Feed text as one plain line.

use html_escape::decode_html_entities;
use html5gum::emitters::callback::CallbackEvent;

use guard_base::pattern::Pattern;

use super::html::scan;

/// Characters in the name of a feed.
pub const NAME_LIMIT: usize = 80;
pub const EXCERPT_LIMIT: usize = 600;
pub const ARTICLE_LIMIT: usize = 4000;
const INLINE: [&str; 20] = [
    "a", "abbr", "b", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark", "ruby", "s",
    "small", "span", "strong", "sub", "sup", "u",
];
const UNSEEN: [&str; 6] = ["script", "style", "template", "iframe", "noscript", "rt"];

static FORMATTING: Pattern =
    Pattern::new(r"</(?:a|b|i|p|em|div|code|font|span|strong|sub|sup)>|<br ?/>");

/// At most `limit` characters, with none that XML forbids or that reverses the text after it.
pub fn tidy(text: &str, limit: usize) -> String {
    let (mut line, mut length, mut is_spaced) =
        (String::with_capacity(text.len().min(limit)), 0, false);
    for c in text.chars() {
        match c {
            '\u{202a}'..='\u{202e}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {}
            _ if c.is_whitespace() || c.is_control() => is_spaced = length > 0,
            _ => {
                if is_spaced {
                    line.push(' ');
                }
                line.push(c);
                length += 1 + usize::from(std::mem::take(&mut is_spaced));
            }
        }
        if length > limit {
            line.truncate(
                line.char_indices()
                    .nth(limit.saturating_sub(1))
                    .map_or(0, |(end, _)| end),
            );
            line.push('…');
            break;
        }
    }
    // Thousands of these are kept to the end of the run.
    line.shrink_to_fit();
    line
}

/// RSS does not say whether a title is HTML. Formatting tags show that it is; `Vec<T>` is text.
pub fn from_unlabelled(text: &str, limit: usize) -> String {
    if FORMATTING.is_in(text) {
        from_html(text, limit)
    } else {
        tidy(&decode_html_entities(text), limit)
    }
}

/// Reads no further than `limit` characters need.
pub fn from_html(html: &str, limit: usize) -> String {
    let (mut text, mut letters, mut unseen) = (String::new(), 0, false);
    scan(html, &mut |event| {
        let (name, opens) = match event {
            CallbackEvent::OpenStartTag { name } => (name, true),
            CallbackEvent::EndTag { name } => (name, false),
            CallbackEvent::String { value } if !unseen => {
                let piece = String::from_utf8_lossy(value);
                letters += piece.chars().filter(|c| !c.is_whitespace()).count();
                text.push_str(&piece);
                return letters > limit;
            }
            _ => return false,
        };
        let is_among = |names: &[&str]| names.iter().any(|known| known.as_bytes() == name);
        if is_among(&UNSEEN) {
            unseen = opens;
        } else if !is_among(&INLINE) {
            text.push(' ');
        }
        false
    });
    tidy(&text, limit)
}
