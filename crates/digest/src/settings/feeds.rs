//! Reads the `feeds` key of the digest's file, which may be a YAML list, one entry, or a text with several addresses.

use anyhow::{Context, Result, ensure};
use serde_yaml::Value;

use guard_base::env::Folder;
use guard_base::text::one_line;
use guard_base::values;

use super::keys::{Keys, scalar};
use super::source::Source;

/// The advice in an error about a file that lists no feed.
pub const EXAMPLE: &str =
    "write `feeds:` and under it lines such as `- https://example.com/feed.xml`";

pub fn parse(value: Option<&Value>, folder: Folder) -> Result<Vec<Source>> {
    let entries = match value {
        Some(Value::Sequence(entries)) => entries
            .iter()
            .filter(|entry| !entry.is_null())
            .cloned()
            .collect(),
        Some(Value::String(text)) => addresses(text).map(Value::from).collect(),
        Some(Value::Null) | None => Vec::new(),
        Some(entry) => vec![entry.clone()],
    };
    ensure!(!entries.is_empty(), "it lists no feed; {EXAMPLE}");
    let numbered = |(entry, position)| {
        feed(entry, folder, position).with_context(|| format!("number {position} under `feeds`"))
    };
    entries.iter().zip(1..).map(numbered).collect()
}

/// Splits a text into addresses, and leaves out comments. A URL can hold a comma and a path can hold a space, so a line
/// of URLs is split at spaces, and a line of paths at commas.
fn addresses(text: &str) -> impl Iterator<Item = String> {
    text.lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'))
        .flat_map(|line| {
            if line.contains("://") {
                urls_in(line)
            } else {
                values::list(line)
            }
        })
}

/// Splits a line of URLs at spaces, and at a comma that another URL follows. It drops a list's `-`, and a `#` comment.
fn urls_in(line: &str) -> Vec<String> {
    line.replace(",http://", " http://")
        .replace(",https://", " https://")
        .split_whitespace()
        .take_while(|word| !word.starts_with('#'))
        .filter(|word| *word != "-")
        .map(|word| word.trim_end_matches([',', ';']).to_owned())
        .filter(|word| !word.is_empty())
        .collect()
}

/// Reads one entry: an address, or a mapping with `url` and perhaps `name`.
fn feed(entry: &Value, folder: Folder, position: usize) -> Result<Source> {
    if !entry.is_mapping() {
        return Source::local(&scalar(entry)?, folder, position);
    }
    let keys = Keys::of(entry, &["url", "name"])?;
    let address = keys.text("url")?.context("it has no `url`; add one")?;
    Ok(Source {
        name: keys.text("name")?.map(|name| one_line(&name)),
        ..Source::local(&address, folder, position)?
    })
}
