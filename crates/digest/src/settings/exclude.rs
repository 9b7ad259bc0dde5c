//! The `exclude` key of the news digest's YAML file: words, `/patterns/` and sites that keep a feed's item out of the
//! digest.

use anyhow::{Context, Result, anyhow};
use regex::{Regex, RegexBuilder};
use serde_yaml::Value;
use url::Url;

use guard_base::text::cut;
use guard_base::values;

use super::keys::scalar;
use crate::story::FeedEntry;
use crate::story::links::is_under;
use crate::story::links::web_link;
use crate::story::terms::is_unspaced;

#[derive(Default)]
pub struct Exclusions {
    /// An item is excluded if one of these matches its title or excerpt.
    texts: Vec<Regex>,
    /// An item is excluded if it links to one of these sites, or to a subdomain. A site with a path, such as
    /// `example.com/sport`, excludes only the pages under that path.
    sites: Vec<Url>,
}

impl Exclusions {
    pub fn parse(value: Option<&Value>) -> Result<Self> {
        // A line that is a pattern is not split, since a pattern can hold a comma.
        let split = |line: &str| {
            if pattern(line).is_some() {
                vec![line.to_owned()]
            } else {
                values::list(line)
            }
        };
        let entries = match value {
            Some(Value::Sequence(entries)) => entries.iter().map(scalar).collect::<Result<_>>()?,
            Some(value) => scalar(value)?
                .lines()
                .map(str::trim)
                .flat_map(split)
                .collect(),
            None => Vec::new(),
        };
        let mut all = Self::default();
        for entry in entries.iter().filter(|entry| !entry.is_empty()) {
            all.add(entry)
                .with_context(|| format!("`{}`", cut(entry, 60)))?;
        }
        Ok(all)
    }

    fn add(&mut self, entry: &str) -> Result<()> {
        if let Some(pattern) = pattern(entry) {
            self.texts.push(compiled(pattern)?);
        } else if entry.starts_with("site:") || entry.contains("://") {
            let address = entry.strip_prefix("site:").unwrap_or(entry);
            let site =
                site(address).context("it is not a site; write one such as site:example.com")?;
            self.sites.push(site);
        } else {
            // `node.js` is a word and `example.com` a site, and nothing in them says which, so each counts as both.
            if entry.contains('.')
                && let Some(site) = site(entry)
            {
                self.sites.push(site);
            }
            self.texts.push(compiled(&whole_words(entry))?);
        }
        Ok(())
    }

    pub fn matches(&self, entry: &FeedEntry) -> bool {
        let is_in_text =
            |pattern: &Regex| pattern.is_match(&entry.title) || pattern.is_match(&entry.excerpt);
        if self.texts.iter().any(is_in_text) {
            return true;
        }
        let Some(link) = &entry.link else {
            return false;
        };
        self.sites.iter().any(|site| is_on_site(link, site))
    }
}

fn is_on_site(link: &Url, site: &Url) -> bool {
    let domain = site
        .host_str()
        .unwrap_or_default()
        .trim_start_matches("www.");
    let folder = site.path().trim_end_matches('/');
    let is_in_folder = link
        .path()
        .strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    is_in_folder && is_under(link, domain)
}

/// The regular expression in `/…/` or `/…/i`. The `i` changes nothing, since case is always ignored.
fn pattern(entry: &str) -> Option<&str> {
    let rest = entry.strip_prefix('/')?;
    rest.strip_suffix('/')
        .or(rest.strip_suffix("/i"))
        .filter(|pattern| !pattern.is_empty())
}

fn site(address: &str) -> Option<Url> {
    let address = address.trim().trim_start_matches("*.");
    if address.contains("://") {
        web_link(address, None)
    } else {
        web_link(&format!("https://{address}"), None)
    }
}

/// A pattern for `words` that does not match inside a longer word. Scripts with no spaces count as a boundary, so `AI`
/// is found in `生成AIの`, and not in `said`.
fn whole_words(words: &str) -> String {
    const LETTER: &str = r"\p{Latin}\p{Cyrillic}\p{Greek}0-9";
    let needs_boundary = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    let before = if words.starts_with(needs_boundary) {
        format!("(?:^|[^{LETTER}])")
    } else {
        String::new()
    };
    let after = if words.ends_with(needs_boundary) {
        format!("(?:$|[^{LETTER}])")
    } else {
        String::new()
    };
    format!("{before}{}{after}", regex::escape(words))
}

fn compiled(pattern: &str) -> Result<Regex> {
    RegexBuilder::new(pattern)
        .case_insensitive(true)
        .build()
        .map_err(|error| {
            let cause = error
                .to_string()
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .to_owned();
            anyhow!("it is not a valid pattern ({cause}); without the slashes it is plain words")
        })
}
