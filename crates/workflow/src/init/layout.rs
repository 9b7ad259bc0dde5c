//! Writes the values that `init` adds to a workflow as YAML, with the file's own indentation and line endings.

use itertools::Itertools;

use crate::file::yaml;
use crate::file::yaml::Value;

/// How a file is laid out.
pub struct FileStyle {
    pub newline: &'static str,
    /// The spaces for each level.
    pub indent: usize,
}

impl FileStyle {
    /// Takes the line ending from the first line, and the indentation from the first key under `jobs:`.
    pub fn of(text: &str) -> Self {
        let is_crlf = text
            .split_once('\n')
            .is_some_and(|(line, _)| line.ends_with('\r'));
        let first_job_indent = text
            .lines()
            .skip_while(|line| !line.starts_with("jobs:"))
            .find_map(key_indent);
        Self {
            newline: if is_crlf { "\r\n" } else { "\n" },
            indent: first_job_indent.unwrap_or(2).min(8),
        }
    }

    /// Writes `key: value` for a key that stands in `column`. The text starts at the key, and has no last line
    /// break.
    pub fn entry(&self, key: &str, value: &Value, column: usize) -> String {
        format!("{key}:{}", self.after_colon(value, column))
    }

    /// Writes what follows the colon of a key that stands in `column`.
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

    /// Writes a map with one entry a line, for keys that stand in `column`. The text starts at the first key.
    pub fn block(&self, map: &Value, column: usize) -> String {
        let between = format!("{}{}", self.newline, " ".repeat(column));
        yaml::entries(map)
            .map(|(key, value)| self.entry(&key, value, column))
            .join(&between)
    }
}

/// The indentation of a line that is indented and starts with a letter.
fn key_indent(line: &str) -> Option<usize> {
    let rest = line.trim_start_matches(' ');
    let indent = line.len() - rest.len();
    if indent > 0 && rest.starts_with(char::is_alphabetic) {
        Some(indent)
    } else {
        None
    }
}

/// Writes a value on one line. `in_flow` says that it will stand inside `[ ]` or `{ }`, where a string with a comma or
/// a bracket needs quotes too.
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
    // Without quotes, YAML would read `true` or `12` as another type, and cut `a #b` short.
    let stays_text =
        yaml::parse(&format!("key: {text}")).is_ok_and(|read| read["key"].as_str() == Some(text));
    // A cron that starts with `*` needs quotes, so people quote all crons, and a new one should look like theirs.
    let is_cron = text.starts_with(char::is_numeric) && text.contains('*');
    let breaks_flow = in_flow && text.contains([',', '[', ']', '{', '}', '?']);
    !stays_text || is_cron || breaks_flow
}

/// Builds a YAML map from keys and values.
pub fn map<K: Into<Value>, V: Into<Value>>(entries: impl IntoIterator<Item = (K, V)>) -> Value {
    Value::Mapping(
        entries
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
    )
}
