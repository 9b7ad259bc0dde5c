//! Writes the site's Atom feed, which has an entry for each of the latest days.
//!
//! A feed reader shows an entry again if its id changes. New ids are made from the digest's `title` and `url`, which
//! the owner may change, so every id that the feed has already is kept.

use std::collections::HashMap;

use html_escape::encode_quoted_attribute as escape;
use regex::Regex;

use guard_base::text::rfc3339;

use super::{MARK, Site, day_file};
use crate::render::atom::{digest_name, element, entry, feed_id, head, id};
use crate::render::edition::Edition;
use crate::render::html;

/// `recent` has the latest days, newest first. `earlier_feed` is the text that this one replaces, which may be empty.
pub fn text(site: &Site, recent: &[Edition], earlier_feed: &str) -> String {
    let name = digest_name(site.config);
    let link = |relation: &str, file: &str| {
        let address = site
            .config
            .published(file)
            .map_or_else(|| file.to_owned(), String::from);
        format!(r#"<link rel="{relation}" href="{}"/>"#, escape(&address))
    };
    let feed_id = feed_id(earlier_feed).unwrap_or_else(|| id(&format!("{name} archive")));
    let updated = recent.iter().map(|edition| edition.at).max();
    let mut lines = head(site.config, feed_id, updated.unwrap_or_default());
    // Nothing may come before the XML declaration, which is the first line.
    lines.insert(1, format!("<!-- {MARK} -->"));
    lines.push(link("self", &site.names.feed));
    lines.push(link("alternate", &site.names.front));
    let mut entry_ids = entry_ids(earlier_feed);
    for edition in recent {
        if edition.stories.is_empty() {
            continue;
        }
        let day = edition.day.to_string();
        let entry_id = entry_ids
            .remove(&day)
            .unwrap_or_else(|| id(&format!("{name} {day}")));
        lines.push(entry(&[
            entry_id,
            element("title", &edition.heading()),
            element("updated", &rfc3339(edition.at)),
            link("alternate", &day_file(edition.day)),
            format!(
                r#"<content type="html">{}</content>"#,
                escape(&html::fragment(edition))
            ),
        ]));
    }
    lines.join("\n") + "\n</feed>\n"
}

/// Each entry's `id` element, by the date of the page that the entry links to. Patterns are enough to find them, since
/// the digest wrote the feed, and escaped each `<` in its texts.
fn entry_ids(feed: &str) -> HashMap<String, String> {
    let pattern =
        Regex::new(r#"(?s)(<id>[^<]+</id>).*?<link [^>]*([0-9]{4}-[0-9]{2}-[0-9]{2})\.html""#)
            .expect("the pattern is valid");
    let entries = feed.split("<entry>").skip(1);
    entries
        .filter_map(|entry| pattern.captures(entry))
        .map(|found| (found[2].to_owned(), found[1].to_owned()))
        .collect()
}
