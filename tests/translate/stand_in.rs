//! A provider of each dialect that a request can cross to. It shares no code with the translation.

use serde_json::{Value, json};

use crate::support::guard::Guard;
use crate::support::provider::{chunk, daily, error, event, job, model, stream};
use crate::support::server::{Reply, Request, Server};

pub const OTHER_KEY: &str = "key-of-the-other-provider";
/// One provider for each dialect, with its variable.
pub const OTHERS: [(&str, &str); 3] = [
    ("gemini", "GOOGLE_GEMINI_BASE_URL"),
    ("anthropic", "ANTHROPIC_BASE_URL"),
    ("groq", "GROQ_BASE_URL"),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Said {
    pub text: String,
    pub calls: Vec<(String, Value)>,
    pub is_cut: bool,
}

/// A job whose own provider is spent, and whose chain goes on to `name` at `other`.
pub async fn spent_job((name, variable): (&str, &str), other: &Server) -> (Guard, Server) {
    let home = Server::start(|_| daily()).await;
    let job = job(&home.url)
        .env(variable, &other.url)
        .env(&format!("{}_API_KEY", name.to_uppercase()), OTHER_KEY);
    (job.input("fallback_models", format!("{name}:second")), home)
}

/// Every value under `key`, at any depth.
fn all<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    let inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|it| it.values()));
    value
        .get(key)
        .into_iter()
        .chain(inner.flat_map(|it| all(it, key)))
        .collect()
}

fn example(schema: &Value, root: &Value) -> Value {
    if let Some(place) = schema["$ref"].as_str() {
        return example(root.pointer(&place[1..]).unwrap(), root);
    }
    match schema["type"].as_str().unwrap() {
        "object" => schema["properties"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, it)| (key, example(it, root)))
            .collect(),
        "array" => json!([example(&schema["items"], root)]),
        "string" => json!("Kyoto"),
        other => panic!("{other} is no type of JSON Schema"),
    }
}

/// Shows in its answer what reached it: the instruction, the picture, the schema, the tool or its result.
pub fn answer(request: &Request) -> Reply {
    let body = request.json();
    let first = |places: &[&str]| places.iter().find_map(|place| body.pointer(place));
    let text = |places: &[&str]| first(places).and_then(Value::as_str).unwrap_or_default();
    let turns = first(&["/contents", "/messages"]).unwrap();
    let last = turns.as_array().unwrap().last().unwrap();
    let has_result = last["role"] == "tool"
        || ["tool_use_id", "functionResponse"]
            .iter()
            .any(|it| !all(last, it).is_empty());
    if has_result
        && request.path.starts_with("/v1beta")
        && !request.text().contains("skip_thought_signature_validator")
    {
        return error(
            400,
            "Function call is missing a thought_signature in functionCall parts.",
        );
    }
    let schemas = [
        "/generationConfig/responseJsonSchema",
        "/output_config/format/schema",
        "/response_format/json_schema/schema",
    ];
    let mut said = Said::default();
    if has_result {
        said.text = format!(
            "It is {}.",
            if last.to_string().contains("sunny") {
                "sunny"
            } else {
                "unknown"
            }
        );
    } else if let Some(name) = all(&body["tools"], "name").first() {
        said.calls
            .push((name.as_str().unwrap().into(), json!({"city": "東京"})));
    } else if let Some(schema) = first(&schemas) {
        if body["contents"].is_null() && schema["type"] != "object" {
            return error(400, "The schema must be of type object.");
        }
        said.text = example(schema, schema).to_string();
    } else if let Some(picture) = [all(last, "data"), all(last, "url")].concat().first() {
        said.text = format!(
            "I see {}",
            picture
                .as_str()
                .unwrap()
                .trim_start_matches("data:image/png;base64,")
        );
    } else {
        let system = text(&[
            "/systemInstruction/parts/0/text",
            "/system",
            "/messages/0/content",
        ]);
        said.text = format!(
            "{system} {} turns",
            turns
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["role"] != "system")
                .count()
        );
    }
    say(request, &said)
}

pub fn say(request: &Request, said: &Said) -> Reply {
    let (whole, events) = match request.path.rsplit(['/', ':']).next().unwrap() {
        "completions" => chat(said),
        "messages" => messages(said),
        _ => gemini(said),
    };
    assert_eq!(model(request), "second");
    let streamed = request.query == "alt=sse" || request.json()["stream"] == true;
    if streamed {
        stream(events.iter().map(event).collect())
    } else {
        Reply::json(200, &whole)
    }
}

fn pieces(text: &str) -> Vec<String> {
    text.chars()
        .collect::<Vec<_>>()
        .chunks(4)
        .map(String::from_iter)
        .collect()
}

pub fn chat(said: &Said) -> (Value, Vec<Value>) {
    let reason = json!(if said.is_cut {
        "length"
    } else if said.calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    });
    let usage = json!({"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18});
    let delta = |delta| chunk(delta, Value::Null);
    let mut events = vec![delta(
        json!({"role": "assistant", "reasoning_content": "Let me think."}),
    )];
    events.extend(
        pieces(&said.text)
            .iter()
            .map(|it| delta(json!({"content": it}))),
    );
    let mut calls = Vec::new();
    for (index, (name, input)) in said.calls.iter().enumerate() {
        let id = format!("functions.{name}:{index}");
        calls.push(json!({"id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}}));
        events.push(delta(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}]})));
        let more =
            |it| delta(json!({"tool_calls": [{"index": index, "function": {"arguments": it}}]}));
        events.extend(pieces(&input.to_string()).into_iter().map(more));
    }
    let mut counts = chunk(json!({}), Value::Null);
    (counts["choices"], counts["usage"]) = (json!([]), usage.clone());
    events.extend([chunk(json!({}), reason.clone()), counts, json!("[DONE]")]);
    let message = json!({"role": "assistant", "content": said.text, "tool_calls": calls});
    let choice = json!({"index": 0, "message": message, "finish_reason": reason});
    (
        json!({"id": "c1", "object": "chat.completion", "created": 1, "model": "second", "choices": [choice], "usage": usage}),
        events,
    )
}

pub fn messages(said: &Said) -> (Value, Vec<Value>) {
    let reason = if said.is_cut {
        "max_tokens"
    } else if said.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    let mut blocks =
        vec![json!({"type": "thinking", "thinking": "Let me think.", "signature": "c2ln"})];
    blocks.extend((!said.text.is_empty()).then(|| json!({"type": "text", "text": said.text})));
    blocks.extend(said.calls.iter().map(
        |(name, input)| json!({"type": "tool_use", "id": "toolu_1", "name": name, "input": input}),
    ));
    let message = |content: &[Value], reason: Option<&str>, output| json!({"id": "m1", "type": "message", "role": "assistant", "content": content, "stop_reason": reason, "usage": {"input_tokens": 5, "cache_read_input_tokens": 6, "output_tokens": output}});
    let mut events = vec![
        json!({"type": "message_start", "message": message(&[], None, 1)}),
        json!({"type": "ping"}),
    ];
    for (index, mut block) in blocks.iter().cloned().enumerate() {
        let (kind, key, whole) = match block["type"].as_str().unwrap() {
            "tool_use" => (
                "input_json_delta",
                "partial_json",
                std::mem::replace(&mut block["input"], json!({})).to_string(),
            ),
            "text" => (
                "text_delta",
                "text",
                std::mem::replace(&mut block["text"], json!(""))
                    .as_str()
                    .unwrap()
                    .into(),
            ),
            _ => ("thinking_delta", "thinking", "More.".into()),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            pieces(&whole)
                .iter()
                .map(|it| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, key: it}})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}}));
    events.push(json!({"type": "message_stop"}));
    (message(&blocks, Some(reason), 7), events)
}

pub fn gemini(said: &Said) -> (Value, Vec<Value>) {
    let reply = |parts: &[Value], reason: Option<&str>| {
        let usage =
            json!({"promptTokenCount": 11, "candidatesTokenCount": 4, "thoughtsTokenCount": 3});
        json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}], "usageMetadata": usage})
    };
    let mut parts = vec![json!({"text": "Let me think.", "thought": true})];
    parts.extend(pieces(&said.text).iter().map(|it| json!({"text": it})));
    parts.extend(
        said.calls
            .iter()
            .map(|(name, args)| json!({"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2ln"})),
    );
    let reason = Some(if said.is_cut { "MAX_TOKENS" } else { "STOP" });
    let events = parts
        .chunks(1)
        .map(|part| reply(part, None))
        .chain([reply(&[json!({"text": ""})], reason)])
        .collect();
    (reply(&parts, reason), events)
}
