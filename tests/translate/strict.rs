//! Stand-ins that each enforce one provider's rule about requests. They share no code with the guard's adjustments.

use serde_json::{Value, json};

use super::sample_replies::Said;
use super::stand_in::{all, say};
use crate::support::provider::{daily, error, event, model, stream};
use crate::support::server::{Reply, Request};

/// The words with which a provider refuses a request, or `None` if it takes it.
pub type Rule = fn(&Request, &Value) -> Option<&'static str>;

/// The model `first` is spent, and `second` answers what `rule` lets through.
pub fn reply(rule: Rule, request: &Request) -> Reply {
    if model(request) == "first" {
        return daily();
    }
    let body = request.json();
    if let Some(words) = rule(request, &body) {
        return error(400, words);
    }
    let text = request.text();
    let mut said = Said::default();
    if text.contains("sunny") {
        said.text = "It is sunny.".into();
    } else if body["tools"].is_array() {
        said.calls.push(("weather".into(), json!({"city": "東京"})));
    } else if text.contains("city") {
        let place = json!({"city": "Kyoto"});
        let is_list = text.contains("array");
        said.text = if is_list {
            json!({"answer": [place]})
        } else {
            place
        }
        .to_string();
    } else if text.contains("application/pdf") {
        said.text = "I read it.".into();
    } else {
        said.text = "One. END Two.".into();
    }
    if request.path.ends_with("/responses") {
        return response(&said, body["stream"] == true);
    }
    say(request, &said)
}

fn response(said: &Said, is_streamed: bool) -> Reply {
    let item = match said.calls.first() {
        Some((name, input)) => {
            json!({"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": name, "arguments": input.to_string()})
        }
        None => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": said.text}]})
        }
    };
    let whole = json!({"id": "r1", "object": "response", "status": "completed", "output": [item]});
    if !is_streamed {
        return Reply::json(200, &whole);
    }
    let events = [
        json!({"type": "response.output_text.delta", "output_index": 0, "delta": said.text}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": whole}),
    ];
    stream(events.iter().map(event).collect())
}

const TOOLS_NEED_NONE: &str = "Function tools with reasoning_effort are not supported for second in /v1/chat/completions. \
                               To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

pub fn tools_without_reasoning(_: &Request, body: &Value) -> Option<&'static str> {
    (body["tools"].is_array() && body["reasoning_effort"] != "none").then_some(TOOLS_NEED_NONE)
}

pub fn tools_only_in_responses(request: &Request, body: &Value) -> Option<&'static str> {
    if request.path.ends_with("/responses") {
        let is_in_its_form = body["input"].is_array() && body["tools"][0]["name"].is_string();
        return (!is_in_its_form).then_some("Missing required parameter.");
    }
    if body["reasoning_effort"] == "none" {
        return Some(
            "Unsupported value: 'reasoning_effort' does not support 'none' with this model.",
        );
    }
    body["tools"].is_array().then_some(TOOLS_NEED_NONE)
}

pub fn no_stop(_: &Request, body: &Value) -> Option<&'static str> {
    body.get("stop")
        .map(|_| "Unsupported parameter: 'stop' is not supported with this model.")
}

pub fn deepseek(request: &Request, body: &Value) -> Option<&'static str> {
    if body["response_format"]["type"] == "json_schema" {
        return Some("This response_format type is unavailable now");
    }
    if body["response_format"].is_object() && !request.text().contains("JSON") {
        return Some("Prompt must contain the word 'json' in some form.");
    }
    if body["tool_choice"] == "required" || body["tool_choice"].is_object() {
        return Some("Thinking mode does not support this tool_choice");
    }
    let mut messages = body["messages"].as_array()?.iter();
    messages
        .any(|message| {
            message["tool_calls"].is_array() && !message["reasoning_content"].is_string()
        })
        .then_some("The `reasoning_content` in the thinking mode must be passed back to the API.")
}

pub fn groq(_: &Request, body: &Value) -> Option<&'static str> {
    let has_reasoning = !all(&body["messages"], "reasoning_content").is_empty();
    has_reasoning.then_some("'messages.1' : property 'reasoning_content' is unsupported")
}

pub fn anthropic(_: &Request, body: &Value) -> Option<&'static str> {
    let schema = &body["output_config"]["format"]["schema"];
    // These two name nothing that could be changed afterwards, so the schema has to be right when it is first sent.
    if !all(schema, "oneOf").is_empty() {
        return Some("'oneOf' is not supported");
    }
    let size = &schema["properties"]["size"];
    if size["enum"].is_array() && size["type"].is_array() {
        return Some("Enum value 'big' does not match declared type");
    }
    if body["thinking"].is_object() {
        return Some("adaptive thinking is not supported on this model");
    }
    if body["context_management"].is_object() {
        return Some(
            "`clear_thinking_20251015` strategy requires `thinking` to be enabled or adaptive",
        );
    }
    if body["output_config"]["effort"] == "max" {
        return Some(
            "This model does not support effort level 'max'. Supported levels: high, low, medium.",
        );
    }
    let is_forced = body["tool_choice"]["type"] == "tool" || body["tool_choice"]["type"] == "any";
    is_forced.then_some("tool_choice forces tool use is not compatible with this model.")
}

pub fn dashscope(_: &Request, body: &Value) -> Option<&'static str> {
    let is_thinking_unstreamed = body["stream"] != true && body["enable_thinking"] != false;
    is_thinking_unstreamed
        .then_some("parameter.enable_thinking must be set to false for non-streaming calls")
}

pub fn no_unknown_arguments(_: &Request, body: &Value) -> Option<&'static str> {
    if body.get("enable_thinking").is_some() {
        return Some("Unrecognized request argument supplied: enable_thinking");
    }
    body.get("flux_level").map(|_| "未知字段 flux_level")
}

pub fn mistral(request: &Request, _: &Value) -> Option<&'static str> {
    let has_its_form = request
        .text()
        .contains(r#""document_url":"data:application/pdf;base64,"#);
    (!has_its_form || request.text().contains("file_data"))
        .then_some("Input should be a valid string")
}
