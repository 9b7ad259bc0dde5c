//! Web pages: the feed that one names, and the article that one holds.

use std::collections::HashMap;

use anyhow::{Result, anyhow, ensure};
use dom_smoothie::{Config, Readability};
use encoding_rs::{Encoding, UTF_8};
use html5gum::emitters::callback::CallbackEvent;
use url::Url;

use guard_base::pattern::Pattern;

use super::html::scan;
use super::plain;
use super::plain::ARTICLE_LIMIT;
use crate::settings::source::web_link;

static HTML: Pattern =
    Pattern::new(r"^(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html|head|body)[\s>]");
static FEED_TYPE: Pattern = Pattern::new(r"^\s*application/(?:rss\+xml|atom\+xml|feed\+json)");
static CHARSET: Pattern = Pattern::new(r#"charset\s*=\s*["']?([\w-]+)"#);
const MOST_ELEMENTS: usize = 20_000;
/// Extraction takes time that grows fast with depth.
const DEEPEST: usize = 300;
/// Elements that need no end tag.
const UNCLOSED: &str =
    "area base br col dd dt embed hr img input li link meta option p source td th tr track wbr";
/// Less is a paywall, or a request to allow scripts or cookies.
const SHORTEST_ARTICLE: usize = 400;

fn head(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).into_owned()
}

pub fn is_html(bytes: &[u8]) -> bool {
    HTML.is_in(&head(bytes))
}

/// The first, since sites list the main feed before those of comments.
pub fn feed_link(html: &str, address: Option<&Url>) -> Option<Url> {
    let (mut is_link, mut attribute, mut kind, mut href, mut found) =
        (false, Vec::new(), None, None, None);
    let text = |value: &[u8]| Some(String::from_utf8_lossy(value).into_owned());
    scan(html, &mut |event| {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                (is_link, kind, href) = (name == b"link", None, None)
            }
            CallbackEvent::AttributeName { name } => name.clone_into(&mut attribute),
            CallbackEvent::AttributeValue { value } if attribute == b"type" && kind.is_none() => {
                kind = text(value)
            }
            CallbackEvent::AttributeValue { value } if attribute == b"href" && href.is_none() => {
                href = text(value)
            }
            CallbackEvent::CloseStartTag { .. }
                if is_link && kind.as_ref().is_some_and(|it| FEED_TYPE.is_in(it)) =>
            {
                found = href.as_ref().and_then(|href| web_link(href, address));
            }
            _ => {}
        }
        found.is_some()
    });
    found
}

pub fn article(bytes: &[u8], content_type: &str) -> Result<String> {
    ensure!(
        content_type.contains("html") || is_html(bytes),
        "it is not a web page"
    );
    let named = |text: &str| Encoding::for_label(CHARSET.value(text)?.as_bytes());
    let (html, ..) = named(content_type)
        .or_else(|| named(&head(bytes)))
        .unwrap_or(UTF_8)
        .decode(bytes);
    ensure!(
        !is_too_deep(&html),
        "its elements are nested over {DEEPEST} deep"
    );
    let config = Config {
        max_elements_to_parse: MOST_ELEMENTS,
        ..Config::default()
    };
    let article = Readability::new(&*html, None, Some(config)).and_then(|mut page| page.parse());
    let text = plain::from_html(
        &article.map_err(|error| anyhow!("{error}"))?.content,
        ARTICLE_LIMIT,
    );
    ensure!(text.len() >= SHORTEST_ARTICLE, "it holds no article");
    Ok(text)
}

fn is_too_deep(html: &str) -> bool {
    let (mut open, mut tag, mut depth) = (HashMap::<Vec<u8>, usize>::new(), Vec::new(), 0);
    let is_unclosed = |name: &[u8]| UNCLOSED.split(' ').any(|known| known.as_bytes() == name);
    scan(html, &mut |event| {
        match event {
            CallbackEvent::OpenStartTag { name } => name.clone_into(&mut tag),
            CallbackEvent::CloseStartTag {
                self_closing: false,
            } if !is_unclosed(&tag) => {
                *open.entry(tag.clone()).or_default() += 1;
                depth += 1;
            }
            CallbackEvent::EndTag { name } => {
                if let Some(count) = open.get_mut(name).filter(|count| **count > 0) {
                    (*count, depth) = (*count - 1, depth - 1);
                }
            }
            _ => {}
        }
        depth > DEEPEST
    })
}
