//! Undoes JSON, URL and HTML escapes and the line breaks of base64, and remembers where each byte came from.

use std::{ops::Range, sync::LazyLock};

use html_escape::decode_html_entities;
use percent_encoding::percent_decode;
use regex::bytes::Regex;

/// Colour codes count too: a log's highlighting can fall inside a key.
static BACKSLASHED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?:\\u[[:xdigit:]]{4})+|\\["'\\/bfnrt]|\x1b\[[0-9;]*m"#)
        .expect("a constant pattern")
});
static PERCENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("%[[:xdigit:]]{2}").expect("a constant pattern"));
static ENTITY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("&#?[[:alnum:]]{1,12};").expect("a constant pattern"));
/// The `base64` command and MIME break their lines after 76 characters.
static WRAPPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|[^[:alnum:]+/])[[:alnum:]+/]{76}\r?\n").expect("a constant pattern")
});

pub struct Decoded {
    pub text: Vec<u8>,
    /// Where each escape ends, in `text` and in the original.
    ends: Vec<(usize, usize)>,
}

impl Decoded {
    pub fn origin(&self, place: Range<usize>) -> Range<usize> {
        let original = |at: usize| {
            let passed = &self.ends[..self.ends.partition_point(|(decoded, _)| *decoded <= at)];
            passed
                .last()
                .map_or(at, |(decoded, original)| original + at - decoded)
        };
        original(place.start)..original(place.end)
    }
}

/// One reading of `text` for each kind of escape that it holds.
pub fn decodings(text: &[u8]) -> impl Iterator<Item = Decoded> {
    let percent = decode(text, &PERCENT, |escape| percent_decode(escape).collect());
    let unwrapped = decode(text, &WRAPPED, |line| line.trim_ascii_end().to_vec());
    let html = decode(text, &ENTITY, |entity| {
        decode_html_entities(&String::from_utf8_lossy(entity))
            .as_bytes()
            .to_vec()
    });
    [
        decode(text, &BACKSLASHED, unescape),
        percent,
        html,
        unwrapped,
    ]
    .into_iter()
    .flatten()
}

fn decode(original: &[u8], escapes: &Regex, meaning: impl Fn(&[u8]) -> Vec<u8>) -> Option<Decoded> {
    let (mut text, mut ends, mut done) = (Vec::new(), Vec::new(), 0);
    for escape in escapes.find_iter(original) {
        text.extend(&original[done..escape.start()]);
        text.extend(meaning(escape.as_bytes()));
        done = escape.end();
        ends.push((text.len(), done));
    }
    (done > 0).then(|| {
        text.extend(&original[done..]);
        Decoded { text, ends }
    })
}

fn unescape(escape: &[u8]) -> Vec<u8> {
    if escape == br"\'" {
        return b"'".to_vec();
    }
    serde_json::from_slice::<String>(&[b"\"", escape, b"\""].concat())
        .unwrap_or_default()
        .into_bytes()
}
