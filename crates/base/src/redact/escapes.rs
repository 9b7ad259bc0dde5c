//! Undoes JSON, URL and HTML escapes and the line breaks of base64, so that a secret can be found in text that was
//! encoded. It remembers where each byte came from, so that the secret can then be masked in the original.

use std::{ops::Range, sync::LazyLock};

use html_escape::decode_html_entities;
use percent_encoding::percent_decode;
use regex::bytes::Regex;

/// Backslash escapes, and also colour codes, because a log's highlighting can fall inside a key.
static BACKSLASHED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?:\\u[[:xdigit:]]{4})+|\\["'\\/bfnrt]|\x1b\[[0-9;]*m"#)
        .expect("a constant pattern")
});
static PERCENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("%[[:xdigit:]]{2}").expect("a constant pattern"));
static ENTITY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("&#?[[:alnum:]]{1,12};").expect("a constant pattern"));
/// A line that ends in exactly 76 base64 characters, which is where the `base64` command and MIME break their lines.
static WRAPPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|[^[:alnum:]+/])[[:alnum:]+/]{76}\r?\n").expect("a constant pattern")
});

/// A text with one kind of escape undone.
pub struct Decoded {
    pub text: Vec<u8>,
    escape_ends: Vec<EscapeEnd>,
}

/// The offset at which an escape ends, in the decoded text and in the original.
struct EscapeEnd {
    decoded: usize,
    original: usize,
}

impl Decoded {
    /// The range of the original that `place` in the decoded text came from.
    pub fn origin(&self, place: Range<usize>) -> Range<usize> {
        self.original_offset(place.start)..self.original_offset(place.end)
    }

    fn original_offset(&self, offset: usize) -> usize {
        let escapes_before = self
            .escape_ends
            .partition_point(|end| end.decoded <= offset);
        match self.escape_ends[..escapes_before].last() {
            // The two texts are the same from the end of one escape to the start of the next.
            Some(end) => end.original + (offset - end.decoded),
            None => offset,
        }
    }
}

/// One decoded copy of `text` for each kind of escape that it holds.
pub fn decodings(text: &[u8]) -> impl Iterator<Item = Decoded> {
    let backslashed = decode(text, &BACKSLASHED, unescape);
    let percent = decode(text, &PERCENT, |escape| percent_decode(escape).collect());
    let unwrapped = decode(text, &WRAPPED, |line| line.trim_ascii_end().to_vec());
    let html = decode(text, &ENTITY, |entity| {
        decode_html_entities(&String::from_utf8_lossy(entity))
            .as_bytes()
            .to_vec()
    });
    [backslashed, percent, html, unwrapped]
        .into_iter()
        .flatten()
}

/// Replaces each match of `escapes` by its `meaning`. Returns `None` if there is no match.
fn decode(original: &[u8], escapes: &Regex, meaning: impl Fn(&[u8]) -> Vec<u8>) -> Option<Decoded> {
    let mut text = Vec::new();
    let mut escape_ends = Vec::new();
    let mut done = 0;
    for escape in escapes.find_iter(original) {
        text.extend(&original[done..escape.start()]);
        text.extend(meaning(escape.as_bytes()));
        done = escape.end();
        escape_ends.push(EscapeEnd {
            decoded: text.len(),
            original: done,
        });
    }
    if escape_ends.is_empty() {
        return None;
    }
    text.extend(&original[done..]);
    Some(Decoded { text, escape_ends })
}

/// What a backslash escape stands for. A colour code is not valid in a JSON string, and so becomes nothing.
fn unescape(escape: &[u8]) -> Vec<u8> {
    // JSON has no `\'`, so the parser below would reject it.
    if escape == br"\'" {
        return b"'".to_vec();
    }
    serde_json::from_slice::<String>(&[b"\"", escape, b"\""].concat())
        .unwrap_or_default()
        .into_bytes()
}
