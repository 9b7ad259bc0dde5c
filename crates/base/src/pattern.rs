//! A regular expression that is compiled on first use. Most patterns read errors, so a run without errors never pays
//! for them.

use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// A pattern that ignores ASCII case. Its source may be spread over lines: line breaks, indentation, and comment lines
/// that start with `# ` are removed before it is compiled.
pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self {
            source,
            compiled: OnceLock::new(),
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    pub fn position(&self, text: &str) -> Option<usize> {
        self.regex()
            .find(text.as_bytes())
            .map(|found| found.start())
    }

    /// The first group that took part in the first match.
    pub fn value<'t>(&self, text: &'t str) -> Option<&'t str> {
        let captures = self.regex().captures(text.as_bytes())?;
        text.get(captures.iter().skip(1).flatten().next()?.range())
    }

    /// The first `N` groups of each match. A group that took no part in the match is empty.
    pub fn all<'t, const N: usize>(&self, text: &'t str) -> impl Iterator<Item = [&'t str; N]> {
        let group = |captures: &Captures, index| {
            captures
                .get(index)
                .and_then(|found| text.get(found.range()))
        };
        let matches = self.regex().captures_iter(text.as_bytes());
        matches.map(move |captures| {
            std::array::from_fn(|index| group(&captures, index + 1).unwrap_or(""))
        })
    }

    pub fn replace(&self, text: &str, with: &str) -> String {
        String::from_utf8_lossy(&self.regex().replace_all(text.as_bytes(), with.as_bytes()))
            .into_owned()
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let source: String = self
                .source
                .lines()
                .map(str::trim_start)
                .filter(|line| !line.starts_with("# "))
                .collect();
            RegexBuilder::new(&source)
                .unicode(false)
                .case_insensitive(true)
                .build()
                .expect("a constant pattern")
        })
    }
}
