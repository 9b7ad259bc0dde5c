//! `exclude`: words, patterns and sites that keep an item out.

use anyhow::{Context, Result, anyhow};
use regex::{Regex, RegexBuilder};
use serde_yaml::Value;
use url::Url;

use guard_base::text::cut;
use guard_base::values;

use super::keys::scalar;
use super::source::web_link;
use crate::story::FeedEntry;
use crate::story::links::is_under;
use crate::story::terms::is_unspaced;

#[derive(Default)]
pub struct Exclusions {
    texts: Vec<Regex>,
    /// Each a host, and perhaps the start of a path.
    sites: Vec<Url>,
}

impl Exclusions {
    pub fn parse(value: Option<&Value>) -> Result<Self> {
        // A pattern can hold a comma.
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
        } else if let Some(address) = entry
            .strip_prefix("site:")
            .or(entry.contains("://").then_some(entry))
        {
            self.sites.push(
                site(address).context("it is not a site; write one such as site:example.com")?,
            );
        } else {
            // `node.js` is a word and `example.com` a site, and nothing in them says which.
            self.sites
                .extend(site(entry).filter(|_| entry.contains('.')));
            self.texts.push(compiled(&whole_words(entry))?);
        }
        Ok(())
    }

    pub fn matches(&self, entry: &FeedEntry) -> bool {
        let is_on = |site: &Url, link: &Url| {
            let folder = site.path().trim_end_matches('/');
            let in_folder = link
                .path()
                .strip_prefix(folder)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            in_folder
                && is_under(
                    link,
                    site.host_str()
                        .unwrap_or_default()
                        .trim_start_matches("www."),
                )
        };
        self.texts
            .iter()
            .any(|text| text.is_match(&entry.title) || text.is_match(&entry.excerpt))
            || entry
                .link
                .iter()
                .any(|link| self.sites.iter().any(|site| is_on(site, link)))
    }
}

fn pattern(entry: &str) -> Option<&str> {
    let rest = entry.strip_prefix('/')?;
    rest.strip_suffix('/')
        .or(rest.strip_suffix("/i"))
        .filter(|pattern| !pattern.is_empty())
}

fn site(address: &str) -> Option<Url> {
    let address = address.trim().trim_start_matches("*.");
    web_link(
        &if address.contains("://") {
            address.to_owned()
        } else {
            format!("https://{address}")
        },
        None,
    )
}

/// `AI` is in `生成AIの`, and not in `said`.
fn whole_words(words: &str) -> String {
    const LETTER: &str = r"\p{Latin}\p{Cyrillic}\p{Greek}0-9";
    let is_open = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    let before = if words.starts_with(is_open) {
        format!("(?:^|[^{LETTER}])")
    } else {
        String::new()
    };
    let after = if words.ends_with(is_open) {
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
