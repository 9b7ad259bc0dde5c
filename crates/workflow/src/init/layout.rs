//! Writes new values in a file's own manner.

use itertools::Itertools;

use crate::schedule::yaml;
use crate::schedule::yaml::Value;

pub struct FileManner {
    pub newline: &'static str,
    pub indent: usize,
}

impl FileManner {
    pub fn of(text: &str) -> Self {
        let is_crlf = text
            .split_once('\n')
            .is_some_and(|(line, _)| line.ends_with('\r'));
        let indents = text
            .lines()
            .skip_while(|line| !line.starts_with("jobs:"))
            .filter_map(|line| {
                line.find(|c| c != ' ')
                    .filter(|at| *at > 0 && line[*at..].starts_with(char::is_alphabetic))
            });
        Self {
            newline: if is_crlf { "\r\n" } else { "\n" },
            indent: indents.take(1).next().unwrap_or(2).min(8),
        }
    }

    /// `key: value` for a key in `column`, from the key on and with no last line break.
    pub fn entry(&self, key: &str, value: &Value, column: usize) -> String {
        format!("{key}:{}", self.after_colon(value, column))
    }

    pub fn after_colon(&self, value: &Value, column: usize) -> String {
        let inner = format!("{}{}", self.newline, " ".repeat(column + self.indent));
        match value {
            Value::Null => String::new(),
            Value::Mapping(_) => format!("{inner}{}", self.block(value, column + self.indent)),
            Value::String(text) if text.ends_with('\n') => {
                format!(" |{inner}{}", text.lines().join(&inner))
            }
            _ => format!(" {}", inline(value, false)),
        }
    }

    /// A map's entries, from the first key on.
    pub fn block(&self, map: &Value, column: usize) -> String {
        let between = format!("{}{}", self.newline, " ".repeat(column));
        yaml::entries(map)
            .map(|(key, value)| self.entry(&key, value, column))
            .join(&between)
    }
}

/// On one line. Within brackets, more text needs quotes.
pub fn inline(value: &Value, in_flow: bool) -> String {
    match value {
        Value::Null => "{}".to_owned(),
        Value::Sequence(list) => format!(
            "[{}]",
            list.iter().map(|item| inline(item, true)).join(", ")
        ),
        Value::Mapping(_) => {
            let mut entries =
                yaml::entries(value).map(|(key, value)| format!("{key}: {}", inline(value, true)));
            format!("{{ {} }}", entries.join(", "))
        }
        Value::String(text) if needs_quotes(text, in_flow) => {
            serde_json::Value::from(text.as_str()).to_string()
        }
        _ => yaml::text(value).unwrap_or_default(),
    }
}

fn needs_quotes(text: &str, in_flow: bool) -> bool {
    let stays_text =
        yaml::parse(&format!("key: {text}")).is_ok_and(|read| read["key"].as_str() == Some(text));
    // People quote crons, since some need it.
    let is_cron = text.starts_with(char::is_numeric) && text.contains('*');
    !stays_text || is_cron || in_flow && text.contains([',', '[', ']', '{', '}', '?'])
}

pub fn map<K: Into<Value>, V: Into<Value>>(entries: impl IntoIterator<Item = (K, V)>) -> Value {
    Value::Mapping(
        entries
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
    )
}
