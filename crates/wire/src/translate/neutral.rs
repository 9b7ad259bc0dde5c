//! The one form that every dialect is read into and written from.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::{Map, Value, json};

use super::values::{append, each, string};
use crate::tokens::Tokens;

/// What a request holds that another provider could not be given, such as "an uploaded file".
pub type Untranslatable = String;

pub const UPLOADED_FILE: &str = "an uploaded file";
pub const PDF: &str = "application/pdf";
/// For a provider that has no switch for JSON of any shape.
pub const JSON_ONLY: &str = "Answer with JSON only.";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NeutralRequest {
    pub system: String,
    pub turns: Vec<NeutralTurn>,
    pub tools: Vec<NeutralTool>,
    pub demand: ToolDemand,
    pub one_call_at_most: bool,
    pub json: Option<JsonDemand>,
    pub max_tokens: Option<u64>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub stop: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NeutralTurn {
    pub by_model: bool,
    pub parts: Vec<NeutralPart>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NeutralPart {
    Text(String),
    Media {
        mime: String,
        base64: String,
    },
    ImageAt(String),
    Call(NeutralCall),
    Result {
        id: String,
        name: String,
        text: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NeutralCall {
    pub id: String,
    pub name: String,
    /// As JSON text.
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NeutralTool {
    pub name: String,
    pub description: Option<String>,
    pub schema: Value,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ToolDemand {
    #[default]
    Auto,
    Never,
    Any,
    Named(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum JsonDemand {
    Any,
    Object,
    Schema(Value),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NeutralReply {
    /// Ends every id in the reply.
    pub serial: String,
    pub created: i64,
    pub model: String,
    pub text: String,
    /// Each with its index in the provider's stream.
    pub calls: Vec<(Option<u64>, NeutralCall)>,
    pub stop: StopReason,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StopReason {
    #[default]
    Done,
    Calls,
    Cut,
    Filtered,
}

/// A point in a stream that is being written. Tool calls come whole, at its end.
#[derive(Clone, Copy)]
pub enum StreamPoint<'a> {
    Start,
    TextStart,
    Text(&'a str),
    /// With the text that is left, where a dialect wants some in its last event.
    End(&'a str),
}

impl NeutralRequest {
    pub fn instruct(&mut self, text: &str) {
        append(&mut self.system, "\n\n", text);
    }

    /// Joins what one speaker says in a row, since some providers insist that speakers alternate.
    pub fn add(&mut self, role: &str, part: NeutralPart) {
        let by_model = ["model", "assistant"].contains(&role);
        match &part {
            NeutralPart::Text(text) if text.is_empty() => return,
            NeutralPart::Text(text) if ["system", "developer"].contains(&role) => {
                return self.instruct(text);
            }
            _ => {}
        }
        let Some(turn) = self
            .turns
            .last_mut()
            .filter(|turn| turn.by_model == by_model)
        else {
            return self.turns.push(NeutralTurn {
                by_model,
                parts: vec![part],
            });
        };
        // Results must follow their calls at once.
        let results = turn
            .parts
            .iter()
            .take_while(|it| matches!(it, NeutralPart::Result { .. }))
            .count();
        match (turn.parts.last_mut(), part) {
            // A model's parts are pieces of one text.
            (Some(NeutralPart::Text(last)), NeutralPart::Text(text)) => {
                append(last, if by_model { "" } else { "\n\n" }, &text);
            }
            (_, part @ NeutralPart::Result { .. }) => turn.parts.insert(results, part),
            (_, part) => turn.parts.push(part),
        }
    }

    pub fn add_call(&mut self, id: &Value, name: &Value, arguments: &Value) {
        self.add(
            "model",
            NeutralPart::Call(NeutralCall::new(id, name, arguments)),
        );
    }

    /// Few providers take media inside a result, so it comes after.
    pub fn add_result(
        &mut self,
        id: &Value,
        name: &Value,
        parts: Vec<NeutralPart>,
        is_error: bool,
    ) {
        let mut text = String::new();
        for part in parts {
            match part {
                NeutralPart::Text(more) => append(&mut text, "\n\n", &more),
                media => self.add("user", media),
            }
        }
        let text = if is_error {
            json!({ "error": text }).to_string()
        } else {
            text
        };
        self.add(
            "user",
            NeutralPart::Result {
                id: string(id).into(),
                name: string(name).into(),
                text,
            },
        );
    }

    pub fn add_tool(&mut self, tool: &Value, schema: &Value) {
        let schema = if schema.is_object() {
            schema.clone()
        } else {
            json!({ "type": "object", "properties": {} })
        };
        let description = tool["description"].as_str().map(str::to_owned);
        self.tools.push(NeutralTool {
            name: string(&tool["name"]).into(),
            description,
            schema,
        });
    }

    /// `mode` is in any dialect's words. With `names`, no other tool may be called.
    pub fn demand_tools(&mut self, mode: &str, names: &[&str]) {
        self.demand = match (mode.to_lowercase().as_str(), names) {
            ("none", _) => ToolDemand::Never,
            ("any" | "required" | "function" | "tool", [name]) => ToolDemand::Named((*name).into()),
            ("any" | "required", _) => ToolDemand::Any,
            _ => ToolDemand::Auto,
        };
        if !names.is_empty() && !matches!(self.demand, ToolDemand::Named(_)) {
            self.tools
                .retain(|tool| names.contains(&tool.name.as_str()));
        }
    }

    pub fn tune(&mut self, max_tokens: &Value, temperature: &Value, top_p: &Value, stop: &Value) {
        self.max_tokens = max_tokens
            .as_f64()
            .or_else(|| max_tokens.as_str()?.parse().ok())
            .map(|cap| cap as u64);
        self.max_tokens.take_if(|cap| *cap == 0);
        (self.temperature, self.top_p, self.stop) =
            (temperature.as_f64(), top_p.as_f64(), each(stop).to_vec());
    }

    /// Gives each result its call's name, and both an id that all providers take: Mistral's are nine letters or digits.
    pub fn pair_calls(&mut self) -> Result<(), Untranslatable> {
        let (mut open, mut count) = (Vec::new(), 0);
        for part in self.turns.iter_mut().flat_map(|turn| &mut turn.parts) {
            match part {
                NeutralPart::Call(call) => {
                    count += 1;
                    let given = std::mem::replace(&mut call.id, format!("call{count:05}"));
                    open.push((given, call.id.clone(), call.name.clone()));
                }
                NeutralPart::Result { id, name, .. } => {
                    let by_id = open
                        .iter()
                        .position(|(given, ..)| given == id && !id.is_empty());
                    let at = by_id.or_else(|| open.iter().position(|(.., called)| called == name));
                    (_, *id, *name) = open.remove(at.ok_or("a tool's result without its call")?);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl NeutralPart {
    pub fn text(text: &Value) -> Self {
        Self::Text(string(text).to_owned())
    }

    /// Google's SDKs write the base64 of URLs, which no other provider reads.
    pub fn media(mime: &str, base64: &str) -> Self {
        let mut base64 = base64.replace('-', "+").replace('_', "/");
        base64.retain(|it| it != '=' && !it.is_ascii_whitespace());
        let text = || String::from_utf8(STANDARD_NO_PAD.decode(&base64).ok()?).ok();
        match (mime.starts_with("text/") || mime == "application/json")
            .then(text)
            .flatten()
        {
            Some(text) => Self::Text(text),
            None => {
                base64.push_str(&"==="[..(4 - base64.len() % 4) % 4]);
                Self::Media {
                    mime: mime.replace("image/jpg", "image/jpeg"),
                    base64,
                }
            }
        }
    }

    /// A `data:` URL, or an address that any provider can fetch.
    pub fn at(url: &str, is_image: bool) -> Result<Self, Untranslatable> {
        match url
            .strip_prefix("data:")
            .and_then(|rest| rest.split_once(";base64,"))
        {
            Some((mime, base64)) => Ok(Self::media(mime, base64)),
            None if !url.starts_with("http") || url.contains("//generativelanguage.") => {
                Err(UPLOADED_FILE.into())
            }
            None if is_image => Ok(Self::ImageAt(url.to_owned())),
            None => Err("a link to a file".into()),
        }
    }
}

impl NeutralCall {
    pub fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        let arguments = if arguments.is_object() {
            arguments.to_string()
        } else {
            string(arguments).to_owned()
        };
        Self {
            id: string(id).into(),
            name: string(name).into(),
            arguments,
        }
    }

    /// `None` if the arguments are no JSON object. A tool that takes nothing may be given nothing.
    pub fn input(&self) -> Option<Map<String, Value>> {
        if self.arguments.trim().is_empty() {
            Some(Map::new())
        } else {
            serde_json::from_str(&self.arguments).ok()
        }
    }

    pub fn input_text(&self) -> &str {
        if self.arguments.trim().is_empty() {
            "{}"
        } else {
            &self.arguments
        }
    }
}
