//! Reads the form of answer that a request declares in its settings: JSON, or a call of a tool. The reply is later
//! held to that form. The words of the prompt are never read.

use serde_json::Value;

use crate::fields::Fields;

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
        Self {
            json: asks_for_json(fields),
            tool: forces_tool(fields),
            chat_schema: field(fields, "response_format")["json_schema"].is_object(),
        }
    }

    /// Whether free text would not do as an answer.
    pub fn is_strict(self) -> bool {
        self.json || self.tool
    }
}

fn asks_for_json(fields: &Fields) -> bool {
    FORMAT_PLACES.iter().any(|(name, pointer)| {
        let value = field(fields, name);
        let kind = value.pointer(pointer).and_then(Value::as_str);
        matches!(
            kind,
            Some("application/json" | "json_object" | "json_schema")
        )
    })
}

/// Whether the request demands a tool call, in any API's spelling, and does not only offer tools.
fn forces_tool(fields: &Fields) -> bool {
    let choice = field(fields, "tool_choice");
    let generation_config = field(fields, "generation_config");
    let gemini_configs = [field(fields, "toolConfig"), field(fields, "tool_config")];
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
    has_forcing_mode || field(fields, "function_call").is_object()
}

/// The request's field `name`, parsed. It is null if the request has none.
fn field(fields: &Fields, name: &str) -> Value {
    fields
        .get(name)
        .and_then(|raw| serde_json::from_str(raw.get()).ok())
        .unwrap_or_default()
}
