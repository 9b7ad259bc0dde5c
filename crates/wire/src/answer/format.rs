//! Reads the form of answer that a request declares in its settings: JSON, or a call of a tool. The reply is later
//! held to that form. The words of the prompt are never read.

use serde_json::Value;

use crate::fields::{Fields, parsed};
use crate::translate::schema::from_gemini;

/// Where each API declares JSON: a field of the request, and a JSON pointer into it.
const FORMAT_PLACES: [(&str, &str); 11] = [
    ("generationConfig", "/responseMimeType"),
    ("generationConfig", "/response_mime_type"),
    ("generation_config", "/responseMimeType"),
    ("generation_config", "/response_mime_type"),
    ("response_format", "/type"),
    ("response_format", "/mime_type"),
    ("response_format", "/0/mime_type"),
    ("response_mime_type", ""),
    ("text", "/format/type"),
    ("output_config", "/format/type"),
    ("output_format", "/type"),
];

/// Where each API gives a JSON Schema for the answer, in the same form.
const SCHEMA_PLACES: [(&str, &str); 10] = [
    ("generationConfig", "/responseJsonSchema"),
    ("generationConfig", "/response_json_schema"),
    ("generation_config", "/responseJsonSchema"),
    ("generation_config", "/response_json_schema"),
    ("response_format", "/json_schema/schema"),
    ("response_format", "/schema"),
    ("response_format", "/0/schema"),
    ("text", "/format/schema"),
    ("output_config", "/format/schema"),
    ("output_format", "/schema"),
];
/// Where Gemini gives a schema in its own notation.
const GEMINI_SCHEMA_PLACES: [(&str, &str); 4] = [
    ("generationConfig", "/responseSchema"),
    ("generationConfig", "/response_schema"),
    ("generation_config", "/responseSchema"),
    ("generation_config", "/response_schema"),
];

/// What a request demands of its answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct AnswerFormat {
    /// The answer has to be JSON.
    pub json: bool,
    /// A tool has to be called.
    pub tool: bool,
    /// The request has `response_format.json_schema`, which is how chat completions give a schema.
    pub chat_schema: bool,
}

impl AnswerFormat {
    pub fn read(fields: &Fields) -> Self {
        let field = |name: &str| parsed(fields.get(name).copied());
        Self {
            json: asks_for_json(fields),
            tool: forces_tool(field),
            chat_schema: field("response_format")["json_schema"].is_object(),
        }
    }

    /// Whether free text would not do as an answer.
    pub fn is_strict(self) -> bool {
        self.json || self.tool
    }
}

/// The schema that the request in `body` declares for its answer, as JSON Schema.
pub fn schema_in(body: &[u8]) -> Option<Value> {
    let fields: Fields = serde_json::from_slice(body).ok()?;
    answer_schema(|name| parsed(fields.get(name).copied()))
}

/// Like `schema_in`. Here and below, `field` gives a field of the request, or null.
pub(crate) fn answer_schema(field: impl Fn(&str) -> Value) -> Option<Value> {
    let at = |(name, pointer): (&str, &str)| {
        let schema = field(name).pointer_mut(pointer)?.take();
        if schema.is_object() {
            Some(schema)
        } else {
            None
        }
    };
    if let Some(schema) = SCHEMA_PLACES.into_iter().find_map(at) {
        return Some(schema);
    }
    if let Some(schema) = GEMINI_SCHEMA_PLACES.into_iter().find_map(at) {
        return Some(from_gemini(&schema));
    }
    // In Gemini's Interactions API, `response_format` may be the schema itself.
    let format = field("response_format");
    let is_schema = format["properties"].is_object() || format["items"].is_object();
    if is_schema {
        Some(from_gemini(&format))
    } else {
        None
    }
}

fn asks_for_json(fields: &Fields) -> bool {
    FORMAT_PLACES.iter().any(|(name, pointer)| {
        let Some(field) = fields.get(*name) else {
            return false;
        };
        matches!(
            parsed(Some(field)).pointer(pointer).and_then(Value::as_str),
            Some("application/json" | "json_object" | "json_schema")
        )
    })
}

/// Whether the request demands a tool call, in any API's spelling, and does not only offer tools.
pub(crate) fn forces_tool(field: impl Fn(&str) -> Value) -> bool {
    let choice = field("tool_choice");
    let generation_config = field("generation_config");
    let gemini_configs = [field("toolConfig"), field("tool_config")];
    let gemini_modes = gemini_configs.iter().flat_map(|config| {
        [
            &config["functionCallingConfig"]["mode"],
            &config["function_calling_config"]["mode"],
        ]
    });

    let other_modes = [
        &choice,
        &choice["type"],
        &choice["mode"],
        &generation_config["tool_choice"],
        &generation_config["tool_choice"]["allowed_tools"]["mode"],
    ];
    let has_forcing_mode = gemini_modes
        .chain(other_modes)
        .filter_map(Value::as_str)
        .any(|mode| {
            ["any", "required", "function", "tool"].contains(&mode.to_lowercase().as_str())
        });
    has_forcing_mode || field("function_call").is_object()
}
