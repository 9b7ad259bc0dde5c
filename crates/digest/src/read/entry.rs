//! Turns one item, as the feed parser gives it, into a `FeedEntry`: a title, a link and texts, with no markup.

use feed_rs::model::{self, FeedType, Link, Text};
use url::Url;

use super::plain::{self, ARTICLE_LIMIT, EXCERPT_LIMIT};
use crate::story::FeedEntry;
use crate::story::links::{self, web_link};

/// A title is cut to this many characters.
const TITLE_LIMIT: usize = 500;
/// A link of more bytes than this is dropped.
const LINK_LIMIT: usize = 4096;

/// Relative links in the item start from `base`.
pub fn from_item(item: &model::Entry, feed_type: &FeedType, base: Option<&Url>) -> FeedEntry {
    let is_short_enough = |link: &Url| link.as_str().len() <= LINK_LIMIT;
    let link = link(item, base).filter(is_short_enough);
    // A Reddit item links to its comments. `target` is the outside page that the post is about.
    let target = link
        .as_ref()
        .and_then(|link| texts(item).find_map(|(html, _)| links::posted_on_reddit(link, html)));
    let plain_texts: Vec<_> = texts(item)
        .map(|(text, content_type)| as_plain(text, content_type, feed_type))
        .collect();
    // The excerpt is the start of the first text that is not empty. The article is the longest text, and is left empty
    // if it equals the excerpt.
    let excerpt = plain_texts
        .iter()
        .find(|text| !text.is_empty())
        .map(|text| plain::tidy(text, EXCERPT_LIMIT));
    let article = plain_texts
        .into_iter()
        .max_by_key(String::len)
        .filter(|text| Some(text) != excerpt.as_ref());
    let title = item
        .title
        .as_ref()
        .map(|text| title(text, feed_type, TITLE_LIMIT));
    FeedEntry {
        guid: item.id.clone(),
        title: title.unwrap_or_default(),
        link,
        target: target.filter(is_short_enough),
        excerpt: excerpt.unwrap_or_default(),
        article: article.unwrap_or_default(),
        published: item.published.or(item.updated),
    }
}

/// The title of an item or a feed as plain text. Atom and JSON Feed say whether a title is HTML, and RSS does not.
pub fn title(text: &Text, feed_type: &FeedType, limit: usize) -> String {
    if is_markup(text.content_type.as_str()) {
        plain::from_html(&text.content, limit)
    } else if matches!(feed_type, FeedType::Atom | FeedType::JSON) {
        plain::tidy(&text.content, limit)
    } else {
        plain::from_unlabelled(&text.content, limit)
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
        .filter_map(|content| Some((content.body.as_deref()?, content.content_type.as_str())));
    let media = item
        .media
        .iter()
        .filter_map(|media| media.description.as_ref())
        .map(typed);
    item.summary.iter().map(typed).chain(content).chain(media)
}

/// One of an item's texts without markup. Content that is not text, such as an image, gives an empty string. Only in a
/// JSON Feed is a text that is not labelled as HTML trusted to hold none.
fn as_plain(text: &str, content_type: &str, feed_type: &FeedType) -> String {
    if is_markup(content_type) {
        plain::from_html(text, ARTICLE_LIMIT)
    } else if !content_type.starts_with("text") {
        String::new()
    } else if *feed_type == FeedType::JSON {
        plain::tidy(text, ARTICLE_LIMIT)
    } else {
        plain::from_unlabelled(text, ARTICLE_LIMIT)
    }
}

/// The best link that the item has: its page, an id that is a URL, a related link, or its media, in that order.
fn link(item: &model::Entry, base: Option<&Url>) -> Option<Url> {
    let is_page = |link: &&Link| {
        link.target.is_none() && matches!(link.rel.as_deref(), None | Some("alternate"))
    };
    let is_related =
        |link: &&Link| matches!(link.rel.as_deref(), Some("enclosure" | "related" | "via"));
    let resolve = |link: &Link| web_link(&link.href, base);
    if let Some(page) = item.links.iter().filter(is_page).find_map(resolve) {
        return Some(page);
    }
    if let Some(id) = web_link(&item.id, None) {
        return Some(id);
    }
    if let Some(related) = item.links.iter().filter(is_related).find_map(resolve) {
        return Some(related);
    }
    item.media
        .iter()
        .flat_map(|media| &media.content)
        .filter_map(|content| content.url.as_ref())
        .find_map(|url| web_link(url.as_str(), None))
}
