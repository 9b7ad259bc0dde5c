//! Reads a YAML mapping as people type it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_yaml::Value;

use guard_base::text::cut;
use guard_base::values;

/// A mapping whose keys are known, whatever their case and whether `-` or `_` joins their words.
pub struct Keys<'a>(BTreeMap<&'static str, &'a Value>);

impl<'a> Keys<'a> {
    pub fn of(value: &'a Value, known: &[&'static str]) -> Result<Self> {
        let mut keys = BTreeMap::new();
        for (key, value) in value.as_mapping().context("it holds no keys")? {
            let written = scalar(key)?;
            let Some(key) = known.iter().find(|key| letters(key) == letters(&written)) else {
                let guess = nearest(&written, known)
                    .map(|key| format!(" did you mean `{key}`?"))
                    .unwrap_or_default();
                let shown = if written.contains('/') {
                    "a URL".to_owned()
                } else {
                    format!("`{}`", cut(&written, 40))
                };
                bail!(
                    "{shown} is not a key;{guess} The keys are {}",
                    known.join(", ")
                );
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

    pub fn value<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let read = || {
            let text = self.0.get(key).copied().map(scalar).transpose()?;
            text.filter(|text| !text.is_empty())
                .map(|text| parse(&text))
                .transpose()
        };
        read().with_context(|| format!("`{key}`"))
    }

    /// A YAML list, or one text with commas or new lines between its items.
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

/// For comparing names whatever their case and punctuation.
pub fn letters(text: &str) -> String {
    text.to_lowercase()
        .chars()
        .filter(|c| c.is_alphanumeric())
        .collect()
}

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
    (!name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        .then(|| name.to_owned())
}
