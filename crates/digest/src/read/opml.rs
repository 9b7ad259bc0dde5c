//! OPML: the list of subscriptions that feed readers export.

use anyhow::{Context, Result};
use html_escape::decode_html_entities;
use quick_xml::Reader;
use quick_xml::encoding::DecodingReader;
use quick_xml::events::{BytesStart, Event};

use super::plain;
use super::plain::NAME_LIMIT;

pub struct Outline {
    pub address: String,
    pub name: Option<String>,
}

/// The lower-case name of the first element that is `wanted`.
pub fn first_element(bytes: &[u8], wanted: impl Fn(&str) -> bool) -> Option<String> {
    let mut found = None;
    let walked = walk(bytes, |element| {
        found = Some(element.local_name().as_ref().to_lowercase()).filter(|name| wanted(name));
        found.is_none()
    });
    walked.ok().and(found)
}

/// Every subscription, in whatever folder.
pub fn outlines(bytes: &[u8]) -> Result<Vec<Outline>> {
    let mut outlines = Vec::new();
    let collect = |element: &BytesStart| {
        if let Some(address) = attribute(element, "xmlUrl") {
            let name = attribute(element, "title").or_else(|| attribute(element, "text"));
            // Some readers repeat the address as the name, and an address can hold a token.
            let name = name
                .filter(|name| !name.contains("://"))
                .map(|name| plain::tidy(&name, NAME_LIMIT));
            outlines.push(Outline { address, name });
        }
        true
    };
    walk(bytes, collect).context("it is not valid OPML")?;
    anyhow::ensure!(
        !outlines.is_empty(),
        "it is an OPML list with no `xmlUrl` in it"
    );
    Ok(outlines)
}

/// Visits each element for as long as `visit` returns true.
fn walk(bytes: &[u8], mut visit: impl FnMut(&BytesStart) -> bool) -> Result<()> {
    let mut reader = Reader::from_reader(DecodingReader::new(bytes));
    let mut buffer = Vec::new();
    let mut is_first = true;
    loop {
        match reader.read_event_into(&mut buffer)? {
            Event::Decl(declaration) if is_first => {
                declaration
                    .encoder()
                    .into_iter()
                    .for_each(|encoding| reader.get_mut().set_encoding(encoding));
            }
            Event::Start(element) | Event::Empty(element) if !visit(&element) => return Ok(()),
            Event::Eof => return Ok(()),
            _ => {}
        }
        is_first = false;
        buffer.clear();
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let mut attributes = element.attributes();
    let found = attributes
        .with_checks(false)
        .flatten()
        .find(|it| it.key.as_ref().eq_ignore_ascii_case(name))?;
    Some(decode_html_entities(found.value.trim()).into_owned()).filter(|value| !value.is_empty())
}
