//! OpenAI's chat completions, which most other providers speak too.

use serde_json::{Value, json};

use super::neutral::*;
use super::values::{each, filled, lacks, naming, string};

pub fn read(body: &Value) -> Result<NeutralRequest, Untranslatable> {
    lacks(body, &["functions", "logprobs", "web_search_options"])?;
    if body["n"].as_u64() > Some(1) {
        return Err("several candidates".into());
    }
    let mut request = NeutralRequest::default();
    for message in each(&body["messages"]) {
        match (string(&message["role"]), parts(&message["content"])?) {
            ("tool", parts) => {
                request.add_result(&message["tool_call_id"], &message["name"], parts, false)
            }
            (role, parts) => parts.into_iter().for_each(|part| request.add(role, part)),
        }
        for call in each(&message["tool_calls"]) {
            request.add_call(
                &call["id"],
                &call["function"]["name"],
                &call["function"]["arguments"],
            );
        }
    }
    read_tools(&mut request, body, |tool| &tool["function"])?;
    let format = &body["response_format"];
    request.json = json_demand(format, &format["json_schema"]["schema"]);
    let cap = if body["max_tokens"].is_null() {
        &body["max_completion_tokens"]
    } else {
        &body["max_tokens"]
    };
    request.tune(cap, &body["temperature"], &body["top_p"], &body["stop"]);
    Ok(request)
}

/// Also those of a Responses request.
pub fn parts(content: &Value) -> Result<Vec<NeutralPart>, Untranslatable> {
    let part = |part: &Value| match string(&part["type"]) {
        _ if part.is_string() => Ok(NeutralPart::text(part)),
        "text" | "input_text" | "output_text" => Ok(NeutralPart::text(&part["text"])),
        "refusal" => Ok(NeutralPart::text(&part["refusal"])),
        "image_url" | "input_image" => NeutralPart::at(
            string(part["image_url"].get("url").unwrap_or(&part["image_url"])),
            true,
        ),
        "file" => NeutralPart::at(string(&part["file"]["file_data"]), false),
        "input_file" => NeutralPart::at(
            part["file_data"]
                .as_str()
                .unwrap_or(string(&part["file_url"])),
            false,
        ),
        kind => Err(naming("content of its own API", kind)),
    };
    each(content).iter().map(part).collect()
}

/// Responses has the same fields, but does not nest them under `function`.
pub fn read_tools(
    request: &mut NeutralRequest,
    body: &Value,
    function: fn(&Value) -> &Value,
) -> Result<(), Untranslatable> {
    for tool in each(&body["tools"]) {
        match string(&tool["type"]) {
            "function" => request.add_tool(function(tool), &function(tool)["parameters"]),
            kind => return Err(naming("a tool of its own provider", kind)),
        }
    }
    let choice = &body["tool_choice"];
    let allowed = choice.get("allowed_tools").unwrap_or(choice);
    let named = each(allowed.get("tools").unwrap_or(choice))
        .iter()
        .filter_map(|it| function(it)["name"].as_str());
    let mode = [choice, &allowed["mode"], &choice["type"]]
        .into_iter()
        .find_map(Value::as_str);
    request.demand_tools(mode.unwrap_or_default(), &named.collect::<Vec<_>>());
    request.one_call_at_most = body["parallel_tool_calls"] == false;
    Ok(())
}

pub fn json_demand(format: &Value, schema: &Value) -> Option<JsonDemand> {
    let is_json = string(&format["type"]).starts_with("json");
    is_json.then(|| {
        if schema.is_object() {
            JsonDemand::Schema(schema.clone())
        } else {
            JsonDemand::Object
        }
    })
}

pub fn write(mut request: NeutralRequest, model: &str, streamed: bool) -> Value {
    // `json_object` needs the word in the prompt, and would turn a list that the prompt asks for into an object.
    let format = match request.json.take() {
        Some(JsonDemand::Schema(schema)) => Some(
            json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema } }),
        ),
        Some(demand) => {
            request.instruct(JSON_ONLY);
            (demand == JsonDemand::Object).then(|| json!({ "type": "json_object" }))
        }
        None => None,
    };
    let mut messages = Vec::new();
    messages.extend(
        (!request.system.is_empty())
            .then(|| json!({ "role": "system", "content": request.system })),
    );
    request
        .turns
        .iter()
        .for_each(|turn| write_turn(turn, &mut messages));
    let tool = |NeutralTool {
                    name,
                    description,
                    schema,
                }: &NeutralTool| {
        let function =
            filled(json!({ "name": name, "description": description, "parameters": schema }));
        json!({ "type": "function", "function": function })
    };
    let has_tools = !request.tools.is_empty();
    let choice = match &request.demand {
        ToolDemand::Auto => Value::Null,
        ToolDemand::Never => "none".into(),
        ToolDemand::Any => "required".into(),
        ToolDemand::Named(name) => json!({ "type": "function", "function": { "name": name } }),
    };
    filled(json!({
        "model": model, "messages": messages, "response_format": format,
        "tools": request.tools.iter().map(tool).collect::<Value>(), "tool_choice": has_tools.then_some(choice),
        "parallel_tool_calls": (has_tools && request.one_call_at_most).then_some(false),
        "max_tokens": request.max_tokens, "temperature": request.temperature, "top_p": request.top_p,
        "stop": request.stop, "stream": streamed.then_some(true),
        "stream_options": streamed.then(|| json!({ "include_usage": true })),
    }))
}

fn write_turn(turn: &NeutralTurn, messages: &mut Vec<Value>) {
    let (mut content, mut calls) = (Vec::new(), Vec::new());
    let image = |url: &str| json!({ "type": "image_url", "image_url": { "url": url } });
    for part in &turn.parts {
        match part {
            NeutralPart::Text(text) => content.push(json!({ "type": "text", "text": text })),
            NeutralPart::ImageAt(url) => content.push(image(url)),
            NeutralPart::Media { mime, base64 } => {
                let url = format!("data:{mime};base64,{base64}");
                let file = || json!({ "type": "file", "file": { "filename": "document.pdf", "file_data": url } });
                content.push(if mime == PDF { file() } else { image(&url) });
            }
            NeutralPart::Call(it) => calls.push(call(it)),
            NeutralPart::Result { id, text, .. } => {
                messages.push(json!({ "role": "tool", "tool_call_id": id, "content": text }));
            }
        }
    }
    if !content.is_empty() || !calls.is_empty() {
        // Servers for text alone take only a string.
        let is_text = content.iter().all(|it| it["type"] == "text");
        let text = || {
            content
                .iter()
                .map(|it| string(&it["text"]))
                .collect::<String>()
                .into()
        };
        let content = if is_text && !content.is_empty() {
            text()
        } else {
            Value::from(content)
        };
        let role = if turn.by_model { "assistant" } else { "user" };
        messages.push(filled(
            json!({ "role": role, "content": content, "tool_calls": calls }),
        ));
    }
}

fn call(call: &NeutralCall) -> Value {
    json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": call.input_text() } })
}

/// Takes in a whole reply, or one event of a stream.
pub fn absorb(reply: &mut NeutralReply, event: &Value) {
    let choice = &event["choices"][0];
    let message = if choice["delta"].is_object() {
        &choice["delta"]
    } else {
        &choice["message"]
    };
    for part in each(&message["content"]) {
        reply.text.push_str(string(if part["type"] == "text" {
            &part["text"]
        } else {
            part
        }));
    }
    for piece in each(&message["tool_calls"]) {
        let (index, function) = (piece["index"].as_u64(), &piece["function"]);
        let new = NeutralCall::new(&piece["id"], &function["name"], &function["arguments"]);
        // Some servers give no index, or the same one to every call.
        let goes_on = |call: &NeutralCall| {
            new.name.is_empty() || index.is_some() && (new.id.is_empty() || new.id == call.id)
        };
        match reply
            .calls
            .iter_mut()
            .rfind(|(at, _)| index.is_none() || *at == index)
        {
            Some((_, call)) if goes_on(call) => call.arguments.push_str(&new.arguments),
            _ => reply.calls.push((index, new)),
        }
    }
}

fn completion(reply: &NeutralReply, key: &str, content: Value, is_last: bool) -> Value {
    let reason = match reply.stop {
        StopReason::Done => "stop",
        StopReason::Calls => "tool_calls",
        StopReason::Cut => "length",
        StopReason::Filtered => "content_filter",
    };
    let tokens = reply.tokens;
    let usage = json!({ "prompt_tokens": tokens.input, "completion_tokens": tokens.output, "total_tokens": tokens.total() });
    filled(json!({
        "id": format!("chatcmpl-{}", reply.serial), "created": reply.created, "model": reply.model,
        "object": if key == "delta" { "chat.completion.chunk" } else { "chat.completion" },
        "choices": [{ "index": 0, key: content, "finish_reason": is_last.then_some(reason) }],
        "usage": is_last.then_some(usage),
    }))
}

pub fn whole(reply: &NeutralReply) -> Value {
    let calls: Value = reply.calls.iter().map(|(_, it)| call(it)).collect();
    let mut message = filled(json!({ "role": "assistant", "tool_calls": calls }));
    message["content"] = (!reply.text.is_empty())
        .then_some(reply.text.as_str())
        .into();
    completion(reply, "message", message, true)
}

pub fn events(reply: &NeutralReply, point: StreamPoint) -> Vec<Value> {
    let chunk = |delta| completion(reply, "delta", delta, false);
    match point {
        StreamPoint::Start => vec![chunk(json!({ "role": "assistant", "content": "" }))],
        StreamPoint::TextStart => Vec::new(),
        StreamPoint::Text(text) => vec![chunk(json!({ "content": text }))],
        StreamPoint::End(_) => {
            let calls = reply.calls.iter().enumerate().map(|(index, (_, it))| {
                let mut call = call(it);
                call["index"] = index.into();
                chunk(json!({ "tool_calls": [call] }))
            });
            calls
                .chain([completion(reply, "delta", json!({}), true), "[DONE]".into()])
                .collect()
        }
    }
}
