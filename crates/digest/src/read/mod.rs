//! Turns the bytes of a feed or an OPML list into plain entries.

mod date;
mod html;
pub mod junk;
pub mod opml;
pub mod page;
pub mod plain;
mod repair;

use anyhow::{Result, anyhow, ensure};
use feed_rs::model::{self, FeedType, Link, Text};
use feed_rs::parser::Builder;
use url::Url;

use self::opml::Outline;
use self::plain::{ARTICLE_LIMIT, EXCERPT_LIMIT, NAME_LIMIT};
use crate::settings::source::web_link;
use crate::story::{FeedEntry, links};

const TITLE_LIMIT: usize = 500;
const LINK_LIMIT: usize = 4096;

pub enum Document {
    Feed {
        title: Option<String>,
        entries: Vec<FeedEntry>,
    },
    List(Vec<Outline>),
    /// A web page, and the feed that it names.
    Page(Option<Url>),
}

/// `address` is where the bytes came from, if from the web. The parser decodes them.
pub fn document(bytes: &[u8], address: Option<&Url>) -> Result<Document> {
    let bytes = repair::without_warnings(bytes);
    if page::is_html(bytes) {
        return Ok(Document::Page(page::feed_link(
            &String::from_utf8_lossy(bytes),
            address,
        )));
    }
    let bytes = repair::repaired(bytes);
    ensure!(!bytes.is_empty(), "it is empty");
    if opml::first_element(&bytes, |_| true).as_deref() == Some("opml") {
        return opml::outlines(&bytes).map(Document::List);
    }
    let address = address.map(without_credentials);
    // No invented ids: they would differ from run to run.
    let parser = Builder::new()
        .base_uri(address.as_ref())
        .timestamp_parser(date::parse);
    let feed = parser
        .id_generator(|_, _, _| String::new())
        .build()
        .parse(&*bytes);
    let feed = feed.map_err(|error| {
        anyhow!("it is not a whole RSS, Atom, JSON Feed or OPML document ({error})")
    })?;
    let has_items =
        || opml::first_element(&bytes, |name| matches!(name, "item" | "entry")).is_some();
    let is_misread = feed.entries.is_empty() && feed.feed_type != FeedType::JSON && has_items();
    ensure!(!is_misread, "its items are not where RSS or Atom puts them");
    let base = address.or_else(|| {
        feed.links
            .iter()
            .find_map(|link| web_link(&link.href, None))
    });
    let title = feed
        .title
        .as_ref()
        .map(|text| title(text, &feed.feed_type, NAME_LIMIT));
    let entries = feed
        .entries
        .iter()
        .map(|item| entry(item, &feed.feed_type, base.as_ref()));
    let entries = entries.filter(|entry| {
        !entry.title.is_empty() || !entry.excerpt.is_empty() || entry.link.is_some()
    });
    Ok(Document::Feed {
        title: title.filter(|title| !title.is_empty()),
        entries: entries.collect(),
    })
}

/// A relative link would inherit these from the feed's address.
fn without_credentials(address: &Url) -> Url {
    let mut bare = address.clone();
    bare.set_query(None);
    // These fail only for a URL with no host.
    let _ = (bare.set_username(""), bare.set_password(None));
    bare
}

fn entry(item: &model::Entry, kind: &FeedType, base: Option<&Url>) -> FeedEntry {
    let link = link(item, base).filter(|link| link.as_str().len() <= LINK_LIMIT);
    let target = link
        .as_ref()
        .and_then(|link| texts(item).find_map(|(html, _)| links::posted_on_reddit(link, html)));
    let plain: Vec<_> = texts(item)
        .map(|(text, content_type)| as_plain(text, content_type, kind))
        .collect();
    let excerpt = plain
        .iter()
        .find(|text| !text.is_empty())
        .map(|text| plain::tidy(text, EXCERPT_LIMIT));
    let article = plain
        .into_iter()
        .max_by_key(String::len)
        .filter(|text| Some(text) != excerpt.as_ref());
    FeedEntry {
        guid: item.id.clone(),
        title: item
            .title
            .as_ref()
            .map(|text| title(text, kind, TITLE_LIMIT))
            .unwrap_or_default(),
        link,
        target: target.filter(|link| link.as_str().len() <= LINK_LIMIT),
        excerpt: excerpt.unwrap_or_default(),
        article: article.unwrap_or_default(),
        published: item.published.or(item.updated),
    }
}

fn title(text: &Text, kind: &FeedType, limit: usize) -> String {
    match kind {
        _ if is_markup(text.content_type.as_str()) => plain::from_html(&text.content, limit),
        FeedType::Atom | FeedType::JSON => plain::tidy(&text.content, limit),
        _ => plain::from_unlabelled(&text.content, limit),
    }
}

fn is_markup(content_type: &str) -> bool {
    content_type.contains("html")
}

/// Each text with its type: the description, then `content:encoded` or Atom's content, then the media's.
fn texts(item: &model::Entry) -> impl Iterator<Item = (&str, &str)> {
    fn typed(text: &Text) -> (&str, &str) {
        (&text.content, text.content_type.as_str())
    }
    let content = item
        .content
        .iter()
        .filter_map(|it| Some((it.body.as_deref()?, it.content_type.as_str())));
    let media = item
        .media
        .iter()
        .filter_map(|media| media.description.as_ref())
        .map(typed);
    item.summary.iter().map(typed).chain(content).chain(media)
}

fn as_plain(text: &str, content_type: &str, kind: &FeedType) -> String {
    match kind {
        _ if is_markup(content_type) => plain::from_html(text, ARTICLE_LIMIT),
        _ if !content_type.starts_with("text") => String::new(),
        FeedType::JSON => plain::tidy(text, ARTICLE_LIMIT),
        _ => plain::from_unlabelled(text, ARTICLE_LIMIT),
    }
}

/// The item's page, else an id that is a URL, else what it encloses.
fn link(item: &model::Entry, base: Option<&Url>) -> Option<Url> {
    let is_page = |link: &&Link| {
        link.target.is_none() && matches!(link.rel.as_deref(), None | Some("alternate"))
    };
    let is_related =
        |link: &&Link| matches!(link.rel.as_deref(), Some("enclosure" | "related" | "via"));
    let resolve = |link: &Link| web_link(&link.href, base);
    let enclosed = || {
        item.media
            .iter()
            .flat_map(|media| &media.content)
            .filter_map(|content| content.url.as_ref())
    };
    (item.links.iter().filter(is_page).find_map(resolve))
        .or_else(|| web_link(&item.id, None))
        .or_else(|| item.links.iter().filter(is_related).find_map(resolve))
        .or_else(|| enclosed().find_map(|url| web_link(url.as_str(), None)))
}
