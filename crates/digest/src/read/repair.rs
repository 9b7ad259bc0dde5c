//! Repairs slips that are common in published feeds, and that a strict parser refuses the whole feed for.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::{Captures, NoExpand, Regex};
use serde_json::Value;

/// Undeclared, a prefix is ignored, so that `media:title` would replace the item's title.
const USUAL_PREFIXES: [(&str, &str); 5] = [
    ("atom", "http://www.w3.org/2005/Atom"),
    ("content", "http://purl.org/rss/1.0/modules/content/"),
    ("dc", "http://purl.org/dc/elements/1.1/"),
    ("itunes", "http://www.itunes.com/dtds/podcast-1.0.dtd"),
    ("media", "http://search.yahoo.com/mrss/"),
];

static SLIP: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?sx-u)
          <!\[CDATA\[ .*? (?:\]\]>|\z) | <!-- .*? (?:-->|\z)
        | (?: &\#[[:alnum:]]{0,32}; )+ | & (?: [[:alnum:]]{1,32} ; )?
        | < [\s\d=]
        | </? (?: author | dc:creator | itunes:author | managingEditor | webMaster ) [\s>]
        | < (?:title|description) > [^<]* <[[:alpha:]] .*? (?: </title> | </description> | \z )
        | < (?:media:title|media:description|content) (?: \s [^<>]* )?
            (?: /> | > (?:<!\[CDATA\[\]\]>)? </ (?:media:title|media:description|content) > )
        | < (?:rss|feed|rdf:RDF) (?: \s [^<>]* )? >";
    Regex::new(pattern).expect("a valid pattern")
});

static DIALECT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)\s(?:version|xmlns)\s*=\s*(?:"[^"]*"|'[^']*')"#).expect("a valid pattern")
});

/// The start of a feed, or of a page, which may quote one.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i-u)<\?xml\s|<(?:!doctype|html|head|body|rss|feed|rdf:RDF|opml)[\s>]|\{\s*"version"\s*:"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// A server such as PHP prints its warnings before the document.
pub fn without_warnings(bytes: &[u8]) -> &[u8] {
    let bare = bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii_start();
    let start = START.find(bare).filter(|_| !bare.starts_with(b"{"));
    start.map_or(bytes, |start| &bare[start.start()..])
}

pub fn repaired(bytes: &[u8]) -> Cow<'_, [u8]> {
    let bytes = bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii_start();
    match bytes {
        [b'{', ..] => json(bytes).map_or(Cow::Borrowed(bytes), Cow::Owned),
        [b'<', second, ..] if *second != 0 => {
            SLIP.replace_all(bytes, |found: &Captures| xml(&found[0]))
        }
        // In UTF-16 a byte is not a character.
        _ => Cow::Borrowed(bytes),
    }
}

fn xml(found: &[u8]) -> Vec<u8> {
    match found {
        b"&" => b"&amp;".to_vec(),
        [b'&', b'#', ..] => characters(&String::from_utf8_lossy(found)).into_bytes(),
        [b'<', next] => [b"&lt;", &[*next][..]].concat(),
        [b'&', ..] | [b'<', b'!', ..] => found.to_vec(),
        _ if found.starts_with(b"<title>") || found.starts_with(b"<description>") => {
            as_text(found).unwrap_or_else(|| found.to_vec())
        }
        // Empty, as for a video with no description.
        _ if found.starts_with(b"<media:") || found.starts_with(b"<content") => Vec::new(),
        [b'<', b'r' | b'f', ..] => root(found),
        // People are not shown, and the parser panics on some names that are not ASCII.
        [b'<', b'/', .., end] => [b"</person", &[*end][..]].concat(),
        [.., end] => [b"<person", &[*end][..]].concat(),
        [] => Vec::new(),
    }
}

/// A run of numeric references, some of which may be halves of an emoji or no character at all.
fn characters(references: &str) -> String {
    let units = references.split_terminator(';').flat_map(|reference| {
        let digits = reference.trim_start_matches("&#");
        let code = digits
            .strip_prefix(['x', 'X'])
            .map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16));
        match code.map(|code| (u16::try_from(code), char::from_u32(code))) {
            Ok((Ok(unit @ 1..), _)) => vec![unit],
            Ok((Err(_), Some(wide))) => wide.encode_utf16(&mut [0; 2]).to_vec(),
            _ => Vec::new(),
        }
    });
    char::decode_utf16(units)
        .flatten()
        .map(|character| format!("&#{};", u32::from(character)))
        .collect()
}

/// The parser knows RSS only by an exact version, and finds no item under a namespace that it does not know.
fn root(tag: &[u8]) -> Vec<u8> {
    let tag = DIALECT.replace_all(tag, NoExpand(b""));
    let (name, rest) = tag.split_at(
        tag.iter()
            .position(|it| it.is_ascii_whitespace() || *it == b'>')
            .unwrap_or(0),
    );
    let declared = String::from_utf8_lossy(rest);
    let is_declared = |prefix| {
        declared
            .split(['=', ' ', '\t', '\r', '\n'])
            .any(|word| word == format!("xmlns:{prefix}"))
    };
    let missing = USUAL_PREFIXES
        .iter()
        .filter(|(prefix, _)| !is_declared(prefix));
    let added: String = missing
        .map(|(prefix, address)| format!(r#" xmlns:{prefix}="{address}""#))
        .collect();
    [name, br#" version="2.0""#, added.as_bytes(), rest].concat()
}

/// Unescaped HTML in an element that should hold text, which the parser would cut at the first tag.
fn as_text(element: &[u8]) -> Option<Vec<u8>> {
    let (open, rest) = element.split_at(memchr::memchr(b'>', element)? + 1);
    let (html, close) = rest.split_at(memchr::memrchr(b'<', rest)?);
    memchr::memmem::find(html, b"]]>")
        .is_none()
        .then(|| [open, b"<![CDATA[", html, b"]]>", close].concat())
}

/// JSON Feed asks readers to take a numeric id as text. Of the rest of an item, only its texts are needed.
fn json(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut feed: serde_json::Map<String, Value> = serde_json::from_slice(bytes).ok()?;
    feed.retain(|key, value| !key.starts_with("author") && !value.is_null());
    feed.entry("title").or_insert_with(|| "".into());
    if let Some(Value::String(version)) = feed.get_mut("version") {
        *version = version.replacen("http://", "https://", 1);
    }
    for item in feed
        .get_mut("items")?
        .as_array_mut()?
        .iter_mut()
        .filter_map(Value::as_object_mut)
    {
        if let Some(id) = item.get_mut("id").filter(|id| id.is_number()) {
            *id = id.to_string().into();
        }
        let attached = item
            .get("attachments")
            .and_then(|list| list.pointer("/0/url"))
            .cloned();
        item.entry("external_url")
            .or_insert(attached.unwrap_or_default());
        item.retain(|key, value| value.is_string() && !key.starts_with("author") && key != "tags");
    }
    serde_json::to_vec(&feed).ok()
}
