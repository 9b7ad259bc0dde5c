//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::neutral::*;
use super::schema;
use super::values::{each, filled, lacks, naming, string};

/// Anthropic needs a cap where the request had none.
const USUAL_CAP: u64 = 16_384;

pub fn read(body: &Value) -> Result<NeutralRequest, Untranslatable> {
    lacks(body, &["mcp_servers"])?;
    let mut request = NeutralRequest::default();
    for block in each(&body["system"]) {
        request.add("system", part(block)?);
    }
    for message in each(&body["messages"]) {
        for block in each(&message["content"]) {
            match string(&block["type"]) {
                "thinking" | "redacted_thinking" => {}
                "tool_use" => request.add_call(&block["id"], &block["name"], &block["input"]),
                "tool_result" => {
                    let parts = each(&block["content"])
                        .iter()
                        .map(part)
                        .collect::<Result<_, _>>()?;
                    request.add_result(
                        &block["tool_use_id"],
                        &Value::Null,
                        parts,
                        block["is_error"] == true,
                    );
                }
                _ => request.add(string(&message["role"]), part(block)?),
            }
        }
    }
    for tool in each(&body["tools"]) {
        match string(&tool["type"]) {
            "" | "custom" => request.add_tool(tool, &tool["input_schema"]),
            kind => return Err(naming("a tool of its own provider", kind)),
        }
    }
    let choice = &body["tool_choice"];
    request.demand_tools(string(&choice["type"]), choice["name"].as_str().as_slice());
    request.one_call_at_most = choice["disable_parallel_tool_use"] == true;
    let schemas = [
        &body["output_config"]["format"]["schema"],
        &body["output_format"]["schema"],
    ];
    request.json = schemas
        .into_iter()
        .find(|it| it.is_object())
        .cloned()
        .map(JsonDemand::Schema);
    request.tune(
        &body["max_tokens"],
        &body["temperature"],
        &body["top_p"],
        &body["stop_sequences"],
    );
    Ok(request)
}

fn part(block: &Value) -> Result<NeutralPart, Untranslatable> {
    let source = &block["source"];
    match (string(&block["type"]), string(&source["type"])) {
        _ if block.is_string() => Ok(NeutralPart::text(block)),
        _ if block["citations"]["enabled"] == true => Err("citations".into()),
        ("text", _) => Ok(NeutralPart::text(&block["text"])),
        (_, "text") => Ok(NeutralPart::text(&source["data"])),
        (_, "base64") => Ok(NeutralPart::media(
            string(&source["media_type"]),
            string(&source["data"]),
        )),
        (kind, "url" | "file") => NeutralPart::at(string(&source["url"]), kind == "image"),
        (kind, _) => Err(naming("content of its own API", kind)),
    }
}

/// Leaves out the temperature and `top_p`, which Anthropic's SDK no longer has.
pub fn write(mut request: NeutralRequest, model: &str, streamed: bool) -> Value {
    let output = match request.json.take() {
        Some(JsonDemand::Schema(schema)) => Some(
            json!({ "format": { "type": "json_schema", "schema": schema::for_anthropic(&schema) } }),
        ),
        Some(_) => {
            request.instruct(JSON_ONLY);
            None
        }
        None => None,
    };
    let message = |turn: &NeutralTurn| {
        let said = turn
            .parts
            .iter()
            .filter(|it| !matches!(it, NeutralPart::Text(text) if text.trim().is_empty()));
        json!({ "role": if turn.by_model { "assistant" } else { "user" }, "content": said.map(block).collect::<Value>() })
    };
    let tool = |NeutralTool {
                    name,
                    description,
                    schema,
                }: &NeutralTool| {
        filled(json!({ "name": name, "description": description, "input_schema": schema }))
    };
    let (mode, name) = match &request.demand {
        ToolDemand::Auto => ("auto", None),
        ToolDemand::Never => ("none", None),
        ToolDemand::Any => ("any", None),
        ToolDemand::Named(name) => ("tool", Some(name)),
    };
    let is_single = (request.one_call_at_most && mode != "none").then_some(true);
    let choice =
        filled(json!({ "type": mode, "name": name, "disable_parallel_tool_use": is_single }));
    filled(json!({
        "model": model, "max_tokens": request.max_tokens.unwrap_or(USUAL_CAP),
        "system": Some(&request.system).filter(|it| !it.is_empty()),
        "messages": request.turns.iter().map(message).collect::<Value>(),
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "tool_choice": (!request.tools.is_empty()).then_some(choice),
        "output_config": output, "stop_sequences": request.stop, "stream": streamed.then_some(true),
    }))
}

fn block(part: &NeutralPart) -> Value {
    match part {
        NeutralPart::Text(text) => text_block(text),
        NeutralPart::Media { mime, base64 } => json!({
            "type": if mime == PDF { "document" } else { "image" },
            "source": { "type": "base64", "media_type": mime, "data": base64 },
        }),
        NeutralPart::ImageAt(url) => {
            json!({ "type": "image", "source": { "type": "url", "url": url } })
        }
        NeutralPart::Call(call) => tool_use(call),
        NeutralPart::Result { id, text, .. } => {
            json!({ "type": "tool_result", "tool_use_id": id, "content": text })
        }
    }
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn tool_use(call: &NeutralCall) -> Value {
    json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.input().unwrap_or_default() })
}

/// Takes in a whole reply, or one event of a stream.
pub fn absorb(reply: &mut NeutralReply, event: &Value) {
    let index = event["index"].as_u64();
    for block in each(&event["content"])
        .iter()
        .chain([&event["content_block"], &event["delta"]])
    {
        match string(&block["type"]) {
            "text" | "text_delta" => reply.text.push_str(string(&block["text"])),
            "tool_use" => {
                // A stream opens each call with an empty input.
                let input = if block["input"] == json!({}) {
                    &Value::Null
                } else {
                    &block["input"]
                };
                reply
                    .calls
                    .push((index, NeutralCall::new(&block["id"], &block["name"], input)));
            }
            "input_json_delta" => {
                let call = reply.calls.iter_mut().rfind(|(at, _)| *at == index);
                call.into_iter()
                    .for_each(|(_, call)| call.arguments.push_str(string(&block["partial_json"])));
            }
            _ => {}
        }
    }
}

fn message(reply: &NeutralReply) -> Value {
    json!({
        "id": format!("msg_{}", reply.serial), "type": "message", "role": "assistant", "model": reply.model,
        "content": [], "stop_reason": null, "stop_sequence": null,
        "usage": { "input_tokens": reply.tokens.input, "output_tokens": reply.tokens.output },
    })
}

pub fn whole(reply: &NeutralReply) -> Value {
    let (mut whole, text) = (
        message(reply),
        (!reply.text.is_empty()).then(|| text_block(&reply.text)),
    );
    whole["content"] = text
        .into_iter()
        .chain(reply.calls.iter().map(|(_, call)| tool_use(call)))
        .collect();
    whole["stop_reason"] = Value::from(match reply.stop {
        StopReason::Done => "end_turn",
        StopReason::Calls => "tool_use",
        StopReason::Cut => "max_tokens",
        StopReason::Filtered => "refusal",
    });
    whole
}

pub fn events(reply: &NeutralReply, point: StreamPoint) -> Vec<Value> {
    let start = |index: usize, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta = |index: usize, kind: &str, key: &str, text: &str| json!({ "type": "content_block_delta", "index": index, "delta": { "type": kind, key: text } });
    match point {
        StreamPoint::Start => vec![json!({ "type": "message_start", "message": message(reply) })],
        StreamPoint::TextStart => vec![start(0, text_block(""))],
        StreamPoint::Text(text) => vec![delta(0, "text_delta", "text", text)],
        StreamPoint::End(_) => {
            let (whole, mut events) = (whole(reply), Vec::new());
            for (index, mut block) in each(&whole["content"]).iter().cloned().enumerate() {
                if let Some(input) = block
                    .get_mut("input")
                    .map(|input| std::mem::replace(input, json!({})))
                {
                    events.push(start(index, block));
                    events.push(delta(
                        index,
                        "input_json_delta",
                        "partial_json",
                        &input.to_string(),
                    ));
                }
                events.push(json!({ "type": "content_block_stop", "index": index }));
            }
            let stop = json!({ "stop_reason": whole["stop_reason"], "stop_sequence": null });
            events.push(json!({ "type": "message_delta", "delta": stop, "usage": whole["usage"] }));
            events.push(json!({ "type": "message_stop" }));
            events
        }
    }
}
