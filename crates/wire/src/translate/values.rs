//! Reads and builds JSON as loosely as the providers do.

use serde_json::Value;

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// One value may stand for a list of one.
pub fn each(value: &Value) -> &[Value] {
    match value {
        Value::Array(list) => list,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// Google takes each field in camel case or in snake case.
pub fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields
        .find(|(key, value)| is_named(key, name) && !value.is_null())
        .map_or(&Value::Null, |(_, value)| value)
}

pub fn is_named(key: &str, name: &str) -> bool {
    key.bytes()
        .filter(|it| *it != b'_')
        .map(|it| it.to_ascii_lowercase())
        .eq(name.to_lowercase().bytes())
}

/// Without its own fields that are null or an empty list, which some providers refuse.
pub fn filled(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !each(value).is_empty());
    }
    object
}

pub fn append(text: &mut String, separator: &str, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push_str(separator);
    }
    text.push_str(more);
}

/// `what`, with the request's own word for it, made fit for a report.
pub fn naming(what: &str, word: &str) -> String {
    let word: String = word
        .chars()
        .filter(|it| it.is_ascii_alphanumeric() || "_/.".contains(*it))
        .take(40)
        .collect();
    format!("{what} ({word})")
}

/// Fails on the first of these settings that is in use.
pub fn lacks(object: &Value, settings: &[&str]) -> Result<(), String> {
    let is_idle = |value: &Value| each(value).is_empty() || *value == false || *value == 0;
    match settings
        .iter()
        .find(|name| !is_idle(field(object, &name.replace('_', ""))))
    {
        Some(name) => Err(naming("a setting of its own API", name)),
        None => Ok(()),
    }
}
