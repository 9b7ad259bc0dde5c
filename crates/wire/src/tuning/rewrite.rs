//! Asks a substitute in another way for what it has refused. A substitute is a model that the guard chose.
//!
//! Where a demand moves from a setting into the prompt, the model is no longer forced to obey it. That is safe because
//! `answer` checks a substitute's answer against the request as the client wrote it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::mentions::normalize;
use super::settings::Settings;
use crate::answer::format::{answer_schema, forces_tool};
use crate::request::Dialect;
use crate::translate::neutral::JSON_ONLY;
use crate::translate::values::{as_list, field};

/// The field in which DeepSeek and Moonshot want a thinking model's earlier reasoning back.
pub const REASONING: &str = "reasoning_content";
/// They refuse an empty text there, and do not check what it says.
const REASONING_PLACEHOLDER: &str = "(not recorded)";
/// The settings that ask for JSON in each API, without case or underscores.
const JSON_SETTINGS: [&str; 6] = [
    "responseformat",
    "format",
    "outputformat",
    "responsemimetype",
    "responseschema",
    "responsejsonschema",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewrite {
    /// The setting gets the value that the error demands, in requests of this `shape`.
    Set { value: Value, shape: String },
    /// A chat completion of this `shape` is asked of OpenAI's Responses API. The caller does the translating.
    ResponsesApi { shape: String },
    /// A chat completion asks for any JSON object, and its schema goes into the prompt.
    SchemaInWords,
    /// Only the prompt asks for JSON, with the schema if there is one.
    JsonInWords,
    /// Only the prompt asks for a tool call.
    ToolInWords,
    /// The stop sequences are left out, and the caller cuts the answer at the first of them.
    CutAtStop,
    /// The model's earlier messages get a placeholder in this field.
    AddToHistory,
    /// The earlier messages lose this field.
    DropFromHistory,
}

/// What a demand for a value or an API usually depends on. A model that cannot reason beside tools, for example, should
/// still reason in requests that have none.
pub fn shape(dialect: Dialect, settings: &Settings) -> String {
    let has_tools = !as_list(&settings.value("tools")).is_empty();
    let is_streamed = settings.value("stream") == true;
    format!("{dialect:?}, tools: {has_tools}, streamed: {is_streamed}")
}

impl Rewrite {
    /// Whether the provider is no longer told of the request's stop sequences.
    pub fn loses_stop(&self) -> bool {
        matches!(self, Self::CutAtStop | Self::ResponsesApi { .. })
    }

    /// Returns whether the request is one that this rewrite changes.
    pub(super) fn apply(&self, setting: &str, dialect: Dialect, settings: &mut Settings) -> bool {
        match self {
            Self::Set {
                value,
                shape: wanted,
            } => {
                let is_needed =
                    *wanted == shape(dialect, settings) && settings.value(setting) != *value;
                if is_needed {
                    settings.set(setting, value);
                }
                is_needed
            }
            Self::ResponsesApi { shape: wanted } => *wanted == shape(dialect, settings),
            Self::SchemaInWords => schema_in_words(dialect, settings),
            Self::JsonInWords => json_in_words(dialect, settings),
            Self::ToolInWords => tool_in_words(dialect, settings),
            Self::CutAtStop => settings.remove(setting),
            Self::AddToHistory => edit_messages(settings, |message| {
                let is_lacking = message["role"] == "assistant"
                    && message[setting].as_str().is_none_or(str::is_empty);
                if is_lacking {
                    message[setting] = REASONING_PLACEHOLDER.into();
                }
                is_lacking
            }),
            Self::DropFromHistory => edit_messages(settings, |message| {
                let fields = message.as_object_mut();
                fields.is_some_and(|fields| fields.shift_remove(setting).is_some())
            }),
        }
    }
}

/// Calls `edit` with each message, and returns whether it changed any.
fn edit_messages(settings: &mut Settings, edit: impl Fn(&mut Value) -> bool) -> bool {
    let mut messages = as_list(&settings.value("messages")).to_vec();
    let mut has_changed = false;
    for message in &mut messages {
        has_changed |= edit(message);
    }
    if has_changed {
        settings.set("messages", &messages);
    }
    has_changed
}

fn json_instruction(schema: Option<Value>) -> String {
    match schema {
        Some(schema) => format!("{JSON_ONLY} It must fit this JSON Schema: {schema}"),
        None => JSON_ONLY.to_owned(),
    }
}

fn schema_in_words(dialect: Dialect, settings: &mut Settings) -> bool {
    let schema = answer_schema(|name| settings.top_value(name));
    if dialect != Dialect::Chat || schema.is_none() {
        return false;
    }
    settings.set("response_format", &json!({ "type": "json_object" }));
    instruct(dialect, settings, &json_instruction(schema))
}

fn json_in_words(dialect: Dialect, settings: &mut Settings) -> bool {
    let names: Vec<String> = settings
        .iter()
        .filter(|(name, _)| JSON_SETTINGS.contains(&normalize(name).as_str()))
        .map(|(name, _)| name.to_owned())
        .collect();
    let schema = answer_schema(|name| settings.top_value(name));
    let wants_json = names
        .iter()
        .any(|name| settings.value(name).to_string().contains("json"));
    if !wants_json || !instruct(dialect, settings, &json_instruction(schema)) {
        return false;
    }
    for name in names {
        settings.remove(&name);
    }
    true
}

fn tool_in_words(dialect: Dialect, settings: &mut Settings) -> bool {
    let mut choice = settings.value("tool_choice");
    if choice.is_null() || !forces_tool(|name| settings.top_value(name)) {
        return false;
    }
    // A list of allowed tools would be lost with the setting.
    if choice["type"] == "allowed_tools" {
        return false;
    }
    let instruction = match tool_name(&choice) {
        Some(name) => format!("Answer by calling the tool {name}."),
        None => "Answer by calling one of the tools.".to_owned(),
    };
    if !instruct(dialect, settings, &instruction) {
        return false;
    }
    // With the other tools gone, any call is the one that was demanded.
    if let Some(name) = tool_name(&choice) {
        let mut tools = as_list(&settings.value("tools")).to_vec();
        tools.retain(|tool| tool_name(tool) == Some(name));
        settings.set("tools", &tools);
    }
    match choice.as_object_mut() {
        // Anthropic's choice also says whether several calls may come at once.
        Some(fields) if dialect == Dialect::Messages => {
            fields.shift_remove("name");
            fields.insert("type".to_owned(), "auto".into());
            settings.set("tool_choice", &choice);
        }
        _ => {
            settings.remove("tool_choice");
        }
    }
    true
}

/// The name in a tool, or in a choice of one tool. Chat completions nest it under `function`.
fn tool_name(tool: &Value) -> Option<&str> {
    tool.get("function").unwrap_or(tool)["name"].as_str()
}

/// Adds `text` to the request's instructions. Returns `false`, and changes nothing, if there is no place for it.
fn instruct(dialect: Dialect, settings: &mut Settings, text: &str) -> bool {
    match dialect {
        Dialect::Chat => {
            let mut messages = as_list(&settings.value("messages")).to_vec();
            // Many models take only one system message.
            match messages.first_mut() {
                Some(first) if first["role"] == "system" => append(&mut first["content"], text),
                _ => messages.insert(0, json!({ "role": "system", "content": text })),
            }
            settings.set("messages", &messages);
        }
        Dialect::Messages | Dialect::Responses => {
            let name = if dialect == Dialect::Messages {
                "system"
            } else {
                "instructions"
            };
            let mut instructions = settings.value(name);
            append(&mut instructions, text);
            settings.set(name, &instructions);
        }
        // The models that have no JSON mode there take no system instruction either, so the text joins the prompt.
        Dialect::Gemini => {
            let mut contents = as_list(&settings.value("contents")).to_vec();
            let Some(first) = contents.first_mut().filter(|first| first.is_object()) else {
                return false;
            };
            let mut parts = as_list(field(first, "parts")).to_vec();
            parts.push(json!({ "text": text }));
            first["parts"] = parts.into();
            settings.set("contents", &contents);
        }
        Dialect::Interactions | Dialect::Embedding => return false,
    }
    true
}

/// Adds `text` to `content`, which is a string, a list of parts, or null.
fn append(content: &mut Value, text: &str) {
    match content {
        Value::Array(parts) => parts.push(json!({ "type": "text", "text": text })),
        Value::String(earlier) => *earlier = format!("{earlier}\n\n{text}"),
        _ => *content = text.into(),
    }
}
