//! The form of answer that a request declares. The words of its prompt are never read.

use serde_json::Value;

use crate::fields::Fields;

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

#[derive(Clone, Copy, Debug, Default)]
pub struct AnswerFormat {
    pub json: bool,
    /// A tool has to be called.
    pub tool: bool,
    /// A schema is given in the manner of chat completions.
    pub chat_schema: bool,
}

impl AnswerFormat {
    pub fn read(fields: &Fields) -> Self {
        let given = |name: &str| {
            fields
                .get(name)
                .and_then(|raw| serde_json::from_str::<Value>(raw.get()).ok())
        };
        let field = |name| given(name).unwrap_or_default();
        let is_json = |kind: &Value| {
            matches!(
                kind.as_str(),
                Some("application/json" | "json_object" | "json_schema")
            )
        };
        let calling = [field("toolConfig"), field("tool_config")];
        let calling = calling
            .iter()
            .flat_map(|it| [&it["functionCallingConfig"], &it["function_calling_config"]]);
        let (choice, config) = (field("tool_choice"), field("generation_config"));
        let in_config = [
            &config["tool_choice"],
            &config["tool_choice"]["allowed_tools"]["mode"],
        ];
        let mut modes = calling
            .map(|it| &it["mode"])
            .chain([&choice, &choice["type"], &choice["mode"]])
            .chain(in_config);
        let forces = |mode: &str| {
            ["any", "required", "function", "tool"].contains(&mode.to_lowercase().as_str())
        };
        Self {
            json: FORMAT_PLACES.iter().any(|(name, place)| {
                given(name).is_some_and(|it| it.pointer(place).is_some_and(is_json))
            }),
            tool: modes.any(|mode| mode.as_str().is_some_and(forces))
                || field("function_call").is_object(),
            chat_schema: field("response_format")["json_schema"].is_object(),
        }
    }

    pub fn is_strict(self) -> bool {
        self.json || self.tool
    }
}
