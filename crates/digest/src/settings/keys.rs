//! Reads a YAML mapping of the digest's file as people type it: keys in any case, an empty value as unset, and a list
//! as either YAML or one text. Each error names its key.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_yaml::Value;

use guard_base::text::cut;
use guard_base::values;

use crate::story::terms::letters;

/// A mapping whose keys are known, whatever their case and whether `-` or `_` joins their words.
pub struct Keys<'a>(BTreeMap<&'static str, &'a Value>);

impl<'a> Keys<'a> {
    /// Fails on a key that is not among `known`, or that is there twice.
    pub fn of(value: &'a Value, known: &[&'static str]) -> Result<Self> {
        let mut keys = BTreeMap::new();
        for (key, value) in value.as_mapping().context("it holds no keys")? {
            let written = scalar(key)?;
            let Some(key) = known.iter().find(|key| letters(key) == letters(&written)) else {
                bail!(unknown_key_message(&written, known));
            };
            ensure!(
                keys.insert(*key, value).is_none(),
                "`{key}` is there twice; keep one"
            );
        }
        Ok(Self(keys))
    }

    pub fn get(&self, key: &str) -> Option<&'a Value> {
        self.0.get(key).copied().filter(|value| !value.is_null())
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        self.value(key, |text| Ok(text.to_owned()))
    }

    /// Parses the key's single value. It gives `None` if the key is missing or empty.
    pub fn value<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let Some(value) = self.0.get(key) else {
            return Ok(None);
        };
        let name_key = || format!("`{key}`");
        let text = scalar(value).with_context(name_key)?;
        if text.is_empty() {
            return Ok(None);
        }
        parse(&text).map(Some).with_context(name_key)
    }

    /// Parses each distinct item of a YAML list, or of one text with commas or new lines between its items.
    pub fn list<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let read = || {
            let items = match self.0.get(key) {
                Some(Value::Sequence(items)) => items.iter().map(scalar).collect::<Result<_>>()?,
                Some(value) => values::list(&scalar(value)?),
                None => Vec::new(),
            };
            items
                .iter()
                .filter(|item| !item.is_empty())
                .unique()
                .map(|item| parse(item))
                .collect::<Result<_>>()
        };
        read().with_context(|| format!("`{key}`"))
    }
}

/// A single value as trimmed text, whatever type YAML took it for.
pub fn scalar(value: &Value) -> Result<String> {
    match value {
        Value::Null => Ok(String::new()),
        Value::Bool(switch) => Ok(switch.to_string()),
        Value::Number(number) => Ok(number.to_string()),
        Value::String(text) => Ok(text.trim().to_owned()),
        _ => bail!(
            "found a list or keys where one value belongs; put text that holds `: ` or `{{` in quotes"
        ),
    }
}

fn unknown_key_message(written: &str, known: &[&'static str]) -> String {
    let guess = match nearest(written, known) {
        Some(key) => format!(" did you mean `{key}`?"),
        None => String::new(),
    };
    // A URL is not repeated, since it may hold a token.
    let shown = if written.contains('/') {
        "a URL".to_owned()
    } else {
        format!("`{}`", cut(written, 40))
    };
    format!(
        "{shown} is not a key;{guess} The keys are {}",
        known.join(", ")
    )
}

/// The known key that `written` is most likely a misspelling of. `None` if no key is at least 75% alike.
fn nearest(written: &str, known: &[&'static str]) -> Option<&'static str> {
    let likeness = |key: &&str| (strsim::jaro(&letters(written), &letters(key)) * 100.0) as u32;
    known
        .iter()
        .copied()
        .filter(|key| likeness(key) >= 75)
        .max_by_key(likeness)
}

/// The name in `NAME`, `$NAME` or `${NAME}`.
pub fn variable(text: &str) -> Option<String> {
    let name = text.trim_start_matches('$').trim_matches(['{', '}']);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_name { Some(name.to_owned()) } else { None }
}
