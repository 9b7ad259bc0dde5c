//! What a rehearsal's simulated model says: the lines that the news digest asks for, JSON that fits the request's
//! schema, or else a sentence.

use serde_json::{Value, json};

use guard_digest::edit::prompt;

use super::exchange::SimulatedRequest;
use crate::rehearsal::samples;

/// Where the API formats keep the schema of the answer, as JSON pointers into a request's settings.
const SCHEMA_PLACES: [&str; 9] = [
    "/responseSchema",
    "/response_schema",
    "/responseJsonSchema",
    "/response_json_schema",
    "/response_format/json_schema/schema",
    "/response_format/schema",
    "/text/format/schema",
    "/output_config/format/schema",
    "/output_format/schema",
];
/// Where they ask for JSON without a schema.
const JSON_SWITCHES: [&str; 4] = [
    "/responseMimeType",
    "/response_mime_type",
    "/response_format/type",
    "/text/format/type",
];
/// Limits on the depth and the number of values in a made-up answer, which a schema that refers to itself would
/// otherwise make endless.
const DEEPEST: usize = 24;
const MOST_VALUES: usize = 2000;

pub fn text(call: &SimulatedRequest) -> String {
    let sentence = format!("A simulated answer from {}.", call.model);
    let setting = |place: &str| {
        call.settings()
            .pointer(place)
            .filter(|value| !value.is_null())
    };
    let asked = call
        .body
        .pointer("/messages/0/content")
        .and_then(Value::as_str);
    // `simulate` gives lines only if the prompt is one of the built-in digest's.
    if let Some(asked) = asked
        && let Some(lines) = prompt::simulate(asked, samples::judge)
    {
        return lines;
    }
    if let Some(schema) = SCHEMA_PLACES.into_iter().find_map(setting) {
        let mut example = Example {
            root: schema,
            sentence: &sentence,
            values_left: MOST_VALUES,
        };
        return example.of(schema, 0).to_string();
    }
    let wants_json = JSON_SWITCHES
        .into_iter()
        .filter_map(setting)
        .filter_map(Value::as_str)
        .any(|format| format.contains("json"));
    if wants_json {
        return json!({ "text": sentence }).to_string();
    }
    sentence
}

/// Makes up a value that fits a JSON schema.
struct Example<'a> {
    /// The whole schema, in which each `$ref` is looked up.
    root: &'a Value,
    /// The value of every string.
    sentence: &'a str,
    values_left: usize,
}

impl Example<'_> {
    fn of(&mut self, schema: &Value, depth: usize) -> Value {
        if depth > DEEPEST || self.values_left == 0 {
            return Value::Null;
        }
        self.values_left -= 1;
        let referred = schema["$ref"]
            .as_str()
            .and_then(|place| self.root.pointer(place.strip_prefix('#')?));
        let choice = ["anyOf", "any_of", "oneOf", "allOf"]
            .into_iter()
            .find_map(|key| schema[key].get(0));
        if let Some(other) = referred.or(choice) {
            return self.of(other, depth + 1);
        }
        if let Some(fixed) = schema.get("const").or(schema["enum"].get(0)) {
            return fixed.clone();
        }
        // Of a list of types, the first is taken.
        let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
        let kind = kind.as_str().unwrap_or("object");
        match kind.to_lowercase().as_str() {
            "string" => self.sentence.into(),
            "integer" | "number" => schema.get("minimum").cloned().unwrap_or(1.into()),
            "boolean" => true.into(),
            "null" => Value::Null,
            // An empty array ends a recursive schema with a valid value, before the limit on depth forces a `null`.
            "array" if depth > DEEPEST / 2 => json!([]),
            "array" => {
                let count = schema["minItems"].as_u64().unwrap_or(1).clamp(1, 100);
                (0..count)
                    .map(|_| self.of(&schema["items"], depth + 1))
                    .collect()
            }
            _ => {
                let properties = schema["properties"].as_object().into_iter().flatten();
                properties
                    .map(|(name, schema)| (name.clone(), self.of(schema, depth + 1)))
                    .collect()
            }
        }
    }
}
