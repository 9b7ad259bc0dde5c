//! Reads web pages: finds the feed that a site's page names, and extracts the article from an item's page.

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
use crate::story::links::web_link;

/// The start of an HTML page, which may follow an XML declaration.
static HTML: Pattern =
    Pattern::new(r"^(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html|head|body)[\s>]");
/// The `type` of a `<link>` tag that points to a feed.
static FEED_TYPE: Pattern = Pattern::new(r"^\s*application/(?:rss\+xml|atom\+xml|feed\+json)");
static CHARSET: Pattern = Pattern::new(r#"charset\s*=\s*["']?([\w-]+)"#);
/// No article is extracted from a page with more elements than this.
const MOST_ELEMENTS: usize = 20_000;
/// A page that is nested deeper is not read, since the time for extraction grows fast with depth.
const DEEPEST: usize = 300;
/// Elements that need no end tag, and so are not counted towards a page's depth.
const UNCLOSED: &str =
    "area base br col dd dt embed hr img input li link meta option p source td th tr track wbr";
/// A text of fewer bytes is taken for a paywall, or a request to allow scripts or cookies, and not for an article.
const SHORTEST_ARTICLE: usize = 400;

/// The start of a page, where its doctype and charset are.
fn head(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).into_owned()
}

pub fn is_html(bytes: &[u8]) -> bool {
    HTML.is_in(&head(bytes))
}

/// The attributes of the start tag that is being read.
#[derive(Default)]
struct StartTag {
    is_link: bool,
    content_type: Option<String>,
    href: Option<String>,
}

impl StartTag {
    /// Keeps the first value of a repeated attribute, as browsers do.
    fn set(&mut self, attribute: &[u8], value: &[u8]) {
        let field = match attribute {
            b"type" => &mut self.content_type,
            b"href" => &mut self.href,
            _ => return,
        };
        if field.is_none() {
            *field = Some(String::from_utf8_lossy(value).into_owned());
        }
    }

    fn feed_link(&self, address: Option<&Url>) -> Option<Url> {
        if !self.is_link || !FEED_TYPE.is_in(self.content_type.as_ref()?) {
            return None;
        }
        web_link(self.href.as_ref()?, address)
    }
}

/// The first feed that the page at `address` names, since sites list their main feed before those of comments.
pub fn feed_link(html: &str, address: Option<&Url>) -> Option<Url> {
    let mut tag = StartTag::default();
    let mut attribute = Vec::new();
    let mut found = None;
    scan(html, &mut |event| {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                tag = StartTag {
                    is_link: name == b"link",
                    ..StartTag::default()
                }
            }
            CallbackEvent::AttributeName { name } => name.clone_into(&mut attribute),
            CallbackEvent::AttributeValue { value } => tag.set(&attribute, value),
            CallbackEvent::CloseStartTag { .. } => found = tag.feed_link(address),
            _ => {}
        }
        found.is_some()
    });
    found
}

/// Extracts the start of the page's article as plain text, without menus and the like.
pub fn article(bytes: &[u8], content_type: &str) -> Result<String> {
    ensure!(
        content_type.contains("html") || is_html(bytes),
        "it is not a web page"
    );
    let encoding_in = |text: &str| Encoding::for_label(CHARSET.value(text)?.as_bytes());
    let declared = encoding_in(content_type).or_else(|| encoding_in(&head(bytes)));
    let (html, ..) = declared.unwrap_or(UTF_8).decode(bytes);
    ensure!(
        !is_too_deep(&html),
        "its elements are nested over {DEEPEST} deep"
    );
    let config = Config {
        max_elements_to_parse: MOST_ELEMENTS,
        ..Config::default()
    };
    let article = Readability::new(&*html, None, Some(config))
        .and_then(|mut page| page.parse())
        .map_err(|error| anyhow!("{error}"))?;
    let text = plain::from_html(&article.content, ARTICLE_LIMIT);
    ensure!(text.len() >= SHORTEST_ARTICLE, "it holds no article");
    Ok(text)
}

/// Whether over `DEEPEST` elements are open at any point. An end tag counts only if an element of its name is open.
fn is_too_deep(html: &str) -> bool {
    let mut open_by_name: HashMap<Vec<u8>, usize> = HashMap::new();
    let mut tag = Vec::new();
    let mut depth = 0;
    let is_unclosed = |name: &[u8]| UNCLOSED.split(' ').any(|known| known.as_bytes() == name);
    scan(html, &mut |event| {
        match event {
            CallbackEvent::OpenStartTag { name } => name.clone_into(&mut tag),
            CallbackEvent::CloseStartTag {
                self_closing: false,
            } if !is_unclosed(&tag) => {
                *open_by_name.entry(tag.clone()).or_default() += 1;
                depth += 1;
            }
            CallbackEvent::EndTag { name } => {
                if let Some(count) = open_by_name.get_mut(name).filter(|count| **count > 0) {
                    *count -= 1;
                    depth -= 1;
                }
            }
            _ => {}
        }
        depth > DEEPEST
    })
}
