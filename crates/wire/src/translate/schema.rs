//! Rewrites the schema of an answer or of a tool's arguments when a request goes to another provider, since each takes
//! its own subset of JSON Schema.

use serde_json::{Map, Value, json};

use super::values::{is_named, str_or_empty};

/// The one property of the object that `wrap` puts around an answer.
const WRAPPER: &str = "answer";
/// The keywords that limit a size. Gemini's notation allows their numbers as strings.
const COUNTS: [&str; 6] = [
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
    "minProperties",
    "maxProperties",
];
/// The keywords that Anthropic takes, whatever their value.
const ANTHROPIC_KEYWORDS: [&str; 14] = [
    "type",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "const",
    "anyOf",
    "allOf",
    "$ref",
    "$defs",
    "definitions",
    "description",
    "title",
];
const ANTHROPIC_FORMATS: [&str; 10] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "uri",
    "ipv4",
    "ipv6",
    "uuid",
];

/// Applies `edit` to a schema and then to each schema inside it. It follows only the keywords that hold schemas, so a
/// property that happens to be called `type` or `items` is not taken for a keyword.
pub fn walk(schema: &mut Value, edit: fn(&mut Map<String, Value>)) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    edit(keywords);
    for (keyword, inner) in keywords {
        match (keyword.as_str(), inner) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                for inner in named.values_mut() {
                    walk(inner, edit);
                }
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(list)) => {
                for inner in list {
                    walk(inner, edit);
                }
            }
            ("items" | "additionalProperties", inner) => walk(inner, edit),
            _ => {}
        }
    }
}

/// Turns Gemini's own notation into JSON Schema. Gemini's has upper-case types, `nullable`, and numbers written as
/// strings.
pub fn from_gemini(schema: &Value) -> Value {
    let mut schema = schema.clone();
    walk(&mut schema, |keywords| {
        let is_nullable = keywords.get("nullable") == Some(&Value::Bool(true));
        for (key, value) in std::mem::take(keywords) {
            if let Some((key, value)) = standard_keyword(&key, value) {
                keywords.insert(key.to_owned(), value);
            }
        }
        parse_numeric_enum(keywords);
        if is_nullable {
            allow_null(keywords);
        }
    });
    schema
}

/// One of Gemini's keywords and its value as JSON Schema writes them, or `None` if it is to be left out.
fn standard_keyword(key: &str, value: Value) -> Option<(&str, Value)> {
    if value.is_null() {
        return None;
    }
    // Gemini also takes the keywords below in snake case, such as `min_items`, so they are brought to camel case.
    let mut camel_case =
        COUNTS
            .into_iter()
            .chain(["anyOf", "additionalProperties", "propertyOrdering"]);
    let key = camel_case.find(|name| is_named(key, name)).unwrap_or(key);
    match key {
        "nullable" | "propertyOrdering" | "example" => None,
        "format" if value == "enum" => None,
        "type" if str_or_empty(&value).eq_ignore_ascii_case("TYPE_UNSPECIFIED") => None,
        "type" if value.is_string() => Some((key, str_or_empty(&value).to_lowercase().into())),
        "defs" => Some(("$defs", value)),
        "ref" => Some((
            "$ref",
            str_or_empty(&value).replace("#/defs/", "#/$defs/").into(),
        )),
        _ if COUNTS.contains(&key) => match str_or_empty(&value).parse::<u64>() {
            Ok(count) => Some((key, count.into())),
            Err(_) => Some((key, value)),
        },
        _ => Some((key, value)),
    }
}

/// Gemini writes the choices of an enum as strings, even where their type is a number.
fn parse_numeric_enum(keywords: &mut Map<String, Value>) {
    let is_number = keywords
        .get("type")
        .is_some_and(|kind| kind == "integer" || kind == "number");
    if is_number && let Some(Value::Array(choices)) = keywords.get_mut("enum") {
        for choice in choices {
            if let Ok(number) = str_or_empty(choice).parse::<Value>() {
                *choice = number;
            }
        }
    }
}

/// Says in JSON Schema what Gemini's `nullable: true` says, by adding null to the schema's `type`, `enum` and `anyOf`.
fn allow_null(keywords: &mut Map<String, Value>) {
    for (key, value) in keywords {
        match (key.as_str(), value) {
            ("type", kind @ Value::String(_)) => *kind = json!([kind.take(), "null"]),
            ("enum", Value::Array(choices)) => choices.push(Value::Null),
            ("anyOf", Value::Array(choices)) => choices.push(json!({ "type": "null" })),
            _ => {}
        }
    }
}

/// Rewrites a schema for Anthropic, which takes few keywords and wants objects to allow no other properties. Each other
/// keyword is moved into the description, as in "(maxItems: 5)".
pub fn for_anthropic(schema: &Value) -> Value {
    let mut schema = schema.clone();
    walk(&mut schema, |keywords| {
        if let Some(choices) = keywords.shift_remove("oneOf") {
            keywords.entry("anyOf").or_insert(choices);
        }
        // The choices already say which types there are.
        if keywords.contains_key("enum") && keywords.get("type").is_some_and(Value::is_array) {
            keywords.shift_remove("type");
        }
        if keywords.contains_key("properties") {
            keywords.insert("additionalProperties".to_owned(), false.into());
        }
        keywords.shift_remove("$schema");
        let mut notes = Vec::new();
        keywords.retain(|keyword, value| {
            let is_known_format =
                keyword == "format" && ANTHROPIC_FORMATS.contains(&str_or_empty(value));
            let is_taken = ANTHROPIC_KEYWORDS.contains(&keyword.as_str()) || is_known_format;
            if !is_taken {
                notes.push(format!("({keyword}: {value})"));
            }
            is_taken
        });
        for note in notes {
            let description = keywords.entry("description").or_insert(Value::Null);
            *description = format!("{} {note}", str_or_empty(description))
                .trim_start()
                .into();
        }
    });
    schema
}

/// Puts a schema whose type is not `object` inside an object, as its one property, and returns whether it did. The
/// model then answers `{"answer": [1, 2]}` in place of `[1, 2]`. OpenAI takes only an object at the top, while Gemini's
/// users often ask for a list.
pub fn wrap(schema: &mut Value) -> bool {
    let Some(keywords) = schema.as_object_mut() else {
        return false;
    };
    if keywords.get("type").is_some_and(|kind| kind == "object") {
        return false;
    }
    // References start from the top of the schema, so the definitions must stay there.
    let shared = ["$defs", "definitions"].map(|key| keywords.shift_remove_entry(key));
    *schema = json!({
        "type": "object",
        "properties": { WRAPPER: schema.take() },
        "required": [WRAPPER],
        "additionalProperties": false,
    });
    for (key, definitions) in shared.into_iter().flatten() {
        schema[key] = definitions;
    }
    true
}

/// Takes the answer out of the object that `wrap` asked for. Returns `None` if the model left that object out.
pub fn unwrap(text: &str) -> Option<String> {
    let fields: crate::fields::Fields = serde_json::from_str(text).ok()?;
    Some(fields.get(WRAPPER)?.get().to_owned())
}
