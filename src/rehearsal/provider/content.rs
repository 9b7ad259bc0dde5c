//! What the simulated model says: the digest's lines, JSON that fits the request's schema, or a sentence.

use serde_json::{Value, json};

use guard_digest::edit::prompt;

use super::exchange::SimulatedRequest;
use crate::rehearsal::samples;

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
const JSON_SWITCHES: [&str; 4] = [
    "/responseMimeType",
    "/response_mime_type",
    "/response_format/type",
    "/text/format/type",
];
/// These end a schema that refers to itself.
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
    if let Some(lines) = asked.and_then(|asked| prompt::simulate(asked, samples::judge)) {
        lines
    } else if let Some(root) = SCHEMA_PLACES.into_iter().find_map(setting) {
        Example {
            root,
            sentence: &sentence,
            values_left: MOST_VALUES,
        }
        .of(root, 0)
        .to_string()
    } else if JSON_SWITCHES
        .into_iter()
        .filter_map(setting)
        .any(|it| it.as_str().is_some_and(|it| it.contains("json")))
    {
        json!({ "text": sentence }).to_string()
    } else {
        sentence
    }
}

struct Example<'a> {
    root: &'a Value,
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
        let kind = schema["type"]
            .get(0)
            .unwrap_or(&schema["type"])
            .as_str()
            .unwrap_or("object");
        match kind.to_lowercase().as_str() {
            "string" => self.sentence.into(),
            "integer" | "number" => schema.get("minimum").cloned().unwrap_or(1.into()),
            "boolean" => true.into(),
            "null" => Value::Null,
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
