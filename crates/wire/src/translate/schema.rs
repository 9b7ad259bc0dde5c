//! JSON schemas, as each provider wants them.

use serde_json::{Map, Value, json};

use super::values::{is_named, string};

/// The one property of an object that stands for an answer of another type.
const WRAPPER: &str = "answer";
const COUNTS: [&str; 6] = [
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
    "minProperties",
    "maxProperties",
];
const BOUNDS: [&str; 6] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "uniqueItems",
];

/// Each schema before those inside it. A property that is called `type` or `items` is no keyword.
fn walk(schema: &mut Value, edit: fn(&mut Map<String, Value>)) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    edit(keywords);
    for (keyword, inner) in keywords {
        match (keyword.as_str(), inner) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|it| walk(it, edit));
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().for_each(|it| walk(it, edit));
            }
            ("items" | "additionalProperties", inner) => walk(inner, edit),
            _ => {}
        }
    }
}

/// Gemini's own kind of schema has upper-case types, `nullable`, and counts that may be strings.
pub fn from_gemini(schema: &Value) -> Value {
    let mut schema = schema.clone();
    walk(&mut schema, |keywords| {
        let is_nullable = keywords.get("nullable") == Some(&Value::Bool(true));
        for (key, value) in std::mem::take(keywords) {
            let mut known =
                COUNTS
                    .into_iter()
                    .chain(["anyOf", "additionalProperties", "propertyOrdering"]);
            let (key, value) = match known.find(|name| is_named(&key, name)).unwrap_or(&key) {
                "nullable" | "propertyOrdering" | "example" => continue,
                "format" if value == "enum" => continue,
                _ if value.is_null() => continue,
                "type" if string(&value).eq_ignore_ascii_case("TYPE_UNSPECIFIED") => continue,
                "type" if value.is_string() => ("type", string(&value).to_lowercase().into()),
                "defs" => ("$defs", value),
                "ref" => ("$ref", string(&value).replace("#/defs/", "#/$defs/").into()),
                key if COUNTS.contains(&key) => (
                    key,
                    string(&value).parse::<u64>().map_or(value, Value::from),
                ),
                key => (key, value),
            };
            keywords.insert(key.to_owned(), value);
        }
        // Its enums are strings whatever their type.
        let is_number = keywords
            .get("type")
            .is_some_and(|it| it == "integer" || it == "number");
        if let Some(Value::Array(choices)) = keywords.get_mut("enum").filter(|_| is_number) {
            choices
                .iter_mut()
                .for_each(|it| *it = string(it).parse().unwrap_or_else(|_| it.take()));
        }
        for (key, value) in keywords.iter_mut().filter(|_| is_nullable) {
            match (key.as_str(), value) {
                ("type", kind @ Value::String(_)) => *kind = json!([kind.take(), "null"]),
                ("enum", Value::Array(choices)) => choices.push(Value::Null),
                ("anyOf", Value::Array(choices)) => choices.push(json!({ "type": "null" })),
                _ => {}
            }
        }
    });
    schema
}

/// Anthropic wants objects closed, and refuses bounds, which are put in words instead.
pub fn for_anthropic(schema: &Value) -> Value {
    let mut schema = schema.clone();
    walk(&mut schema, |keywords| {
        if keywords.contains_key("properties") {
            keywords
                .entry("additionalProperties")
                .or_insert(false.into());
        }
        for bound in COUNTS.into_iter().chain(BOUNDS) {
            let Some(limit) = keywords.shift_remove(bound) else {
                continue;
            };
            let description = keywords.entry("description").or_insert(Value::Null);
            *description = format!("{} ({bound}: {limit})", string(description))
                .trim_start()
                .into();
        }
    });
    schema
}

/// OpenAI takes only an object at the top, and Gemini's users often ask for a list. Returns whether it wrapped.
pub fn wrap(schema: &mut Value) -> bool {
    let Some(keywords) = schema
        .as_object_mut()
        .filter(|it| it.get("type").is_none_or(|kind| kind != "object"))
    else {
        return false;
    };
    let shared = ["$defs", "definitions"].map(|key| keywords.shift_remove_entry(key));
    *schema = json!({
        "type": "object", "properties": { WRAPPER: schema.take() }, "required": [WRAPPER], "additionalProperties": false,
    });
    shared
        .into_iter()
        .flatten()
        .for_each(|(key, definitions)| schema[key] = definitions);
    true
}

/// `None` if the model left the wrapper out.
pub fn unwrap(text: &str) -> Option<String> {
    let fields: crate::fields::Fields = serde_json::from_str(text).ok()?;
    Some(fields.get(WRAPPER)?.get().to_owned())
}
