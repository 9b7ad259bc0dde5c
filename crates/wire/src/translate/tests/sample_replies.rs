//! Replies for tests, whole and streamed, as a provider of each dialect writes them. They share no code with the
//! translation. The end-to-end suite includes this file too.

use serde_json::{Value, json};

/// What a model said.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Said {
    pub text: String,
    pub calls: Vec<(String, Value)>,
    pub is_cut: bool,
}

fn chunk(delta: Value, finish: Value) -> Value {
    json!({"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m",
           "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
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
    counts["choices"] = json!([]);
    counts["usage"] = usage.clone();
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
    if !said.text.is_empty() {
        blocks.push(json!({"type": "text", "text": said.text}));
    }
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
