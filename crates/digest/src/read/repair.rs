//! Repairs mistakes that are common in published feeds, before they are parsed. The parser is strict, and would reject
//! or misread a whole feed for one of them.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::{Captures, NoExpand, Regex};
use serde_json::Value;

/// Namespaces that feeds often use without declaring. The parser ignores an undeclared prefix, so `media:title` would
/// replace the item's title.
const USUAL_PREFIXES: [(&str, &str); 5] = [
    ("atom", "http://www.w3.org/2005/Atom"),
    ("content", "http://purl.org/rss/1.0/modules/content/"),
    ("dc", "http://purl.org/dc/elements/1.1/"),
    ("itunes", "http://www.itunes.com/dtds/podcast-1.0.dtd"),
    ("media", "http://search.yahoo.com/mrss/"),
];

/// Finds each piece of XML that `repaired_xml` may have to change. Line by line, it matches: CDATA and comments, which
/// are matched only so that nothing inside them is; character references and a bare `&`; a bare `<`; tags that name
/// people; a title or description with tags inside; empty media elements; and the root's start tag.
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

/// The `version` and default namespace of the root element.
static VERSION_OR_NAMESPACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)\s(?:version|xmlns)\s*=\s*(?:"[^"]*"|'[^']*')"#).expect("a valid pattern")
});

/// The start of a feed, an OPML list or a web page. A page is matched too, so that a feed which it quotes further down
/// is not taken for the document.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i-u)<\?xml\s|<(?:!doctype|html|head|body|rss|feed|rdf:RDF|opml)[\s>]|\{\s*"version"\s*:"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// Skips whatever comes before the document, since a server such as PHP prints its warnings there.
pub fn without_warnings(bytes: &[u8]) -> &[u8] {
    let trimmed = trim_start(bytes);
    if trimmed.starts_with(b"{") {
        return bytes;
    }
    match START.find(trimmed) {
        Some(start) if start.start() > 0 => &trimmed[start.start()..],
        // With no warning, a byte order mark stays, since it says what the encoding is.
        _ => bytes,
    }
}

/// Removes a UTF-8 byte order mark and any white space after it.
fn trim_start(bytes: &[u8]) -> &[u8] {
    bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii_start()
}

/// Repairs an XML or JSON document, and borrows the bytes if there is nothing to change.
pub fn repaired(bytes: &[u8]) -> Cow<'_, [u8]> {
    let bytes = trim_start(bytes);
    match bytes {
        [b'{', ..] => repaired_json(bytes).map_or(Cow::Borrowed(bytes), Cow::Owned),
        _ => SLIP.replace_all(bytes, |found: &Captures| repaired_xml(&found[0])),
    }
}

/// Gives the replacement for one match of `SLIP`.
fn repaired_xml(found: &[u8]) -> Vec<u8> {
    let is_text_with_tags = found.starts_with(b"<title>") || found.starts_with(b"<description>");
    let is_empty_media = found.starts_with(b"<media:") || found.starts_with(b"<content");
    if is_text_with_tags {
        return as_text(found).unwrap_or_else(|| found.to_vec());
    }
    if is_empty_media {
        // `SLIP` matches these elements only when they are empty, as for a video with no description. They are dropped.
        return Vec::new();
    }
    match found {
        b"&" => b"&amp;".to_vec(),
        [b'&', b'#', ..] => repaired_references(&String::from_utf8_lossy(found)).into_bytes(),
        // This `<` opens no tag, as in `a < b`.
        [b'<', next] => [b"&lt;", &[*next][..]].concat(),
        // A named reference, CDATA or a comment needs no repair.
        [b'&', ..] | [b'<', b'!', ..] => found.to_vec(),
        // This is `<rss`, `<rdf:RDF` or `<feed`.
        [b'<', b'r' | b'f', ..] => repaired_root(found),
        // The only other match is a tag that names a person, such as `<author>`. The digest shows no authors, and the
        // parser panics on some names that are not ASCII, so the tag is renamed to `person`, which the parser skips.
        [b'<', b'/', .., end] => [b"</person", &[*end][..]].concat(),
        [.., end] => [b"<person", &[*end][..]].concat(),
        [] => Vec::new(),
    }
}

/// Rewrites a run of numeric character references. It joins the two UTF-16 halves of an emoji, and drops a reference
/// that is no character at all.
fn repaired_references(references: &str) -> String {
    let units = references.split_terminator(';').flat_map(utf16_units);
    char::decode_utf16(units)
        .flatten()
        .map(|character| format!("&#{};", u32::from(character)))
        .collect()
}

/// The UTF-16 form of a reference such as `&#65` or `&#x41`. It is empty for 0, and for a number that is unreadable or
/// beyond Unicode.
fn utf16_units(reference: &str) -> Vec<u16> {
    let digits = reference.trim_start_matches("&#");
    let code = match digits.strip_prefix(['x', 'X']) {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    let Ok(code @ 1..) = code else {
        return Vec::new();
    };
    if let Ok(unit) = u16::try_from(code) {
        return vec![unit];
    }
    match char::from_u32(code) {
        Some(character) => character.encode_utf16(&mut [0; 2]).to_vec(),
        None => Vec::new(),
    }
}

/// Gives the root's start tag version 2.0, no default namespace, and the usual prefixes. The parser knows RSS only by
/// an exact version, and finds no item under a namespace that it does not know.
fn repaired_root(tag: &[u8]) -> Vec<u8> {
    let tag = VERSION_OR_NAMESPACE.replace_all(tag, NoExpand(b""));
    let name_end = tag
        .iter()
        .position(|byte| byte.is_ascii_whitespace() || *byte == b'>');
    let (name, rest) = tag.split_at(name_end.unwrap_or(0));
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

/// Wraps an element's content in CDATA. The content is unescaped HTML, which the parser would cut at the first tag.
/// `None` means that it cannot be wrapped.
fn as_text(element: &[u8]) -> Option<Vec<u8>> {
    let (open, rest) = element.split_at(memchr::memchr(b'>', element)? + 1);
    let (html, close) = rest.split_at(memchr::memrchr(b'<', rest)?);
    let would_end_cdata = memchr::memmem::find(html, b"]]>").is_some();
    if would_end_cdata {
        return None;
    }
    Some([open, b"<![CDATA[", html, b"]]>", close].concat())
}

/// Rewrites a JSON Feed to what the parser accepts. A numeric id becomes text, as the format asks of readers, and the
/// fields that the digest does not need are dropped, so that a mistake in one costs nothing.
fn repaired_json(bytes: &[u8]) -> Option<Vec<u8>> {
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
        // An item with no other link gets that of its first attachment.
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
