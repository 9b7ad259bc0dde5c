//! OpenAI's Responses API, as a client speaks it.

use serde_json::{Value, json};

use super::chat;
use super::neutral::*;
use super::values::{each, lacks, naming, string};

pub fn read(body: &Value) -> Result<NeutralRequest, Untranslatable> {
    lacks(body, &["prompt", "moderation", "top_logprobs"])?;
    let mut request = NeutralRequest::default();
    request.instruct(string(&body["instructions"]));
    for item in &items(&body["input"]) {
        match item["type"].as_str().unwrap_or(if item["role"].is_null() {
            "item_reference"
        } else {
            "message"
        }) {
            "message" => {
                chat::parts(&item["content"])?
                    .into_iter()
                    .for_each(|part| request.add(string(&item["role"]), part));
            }
            "function_call" => {
                request.add_call(&item["call_id"], &item["name"], &item["arguments"])
            }
            "function_call_output" => {
                request.add_result(
                    &item["call_id"],
                    &item["name"],
                    chat::parts(&item["output"])?,
                    false,
                );
            }
            "reasoning" => {}
            kind => return Err(naming("content of its own API", kind)),
        }
    }
    chat::read_tools(&mut request, body, |tool| tool)?;
    let format = &body["text"]["format"];
    request.json = chat::json_demand(format, &format["schema"]);
    request.tune(
        &body["max_output_tokens"],
        &body["temperature"],
        &body["top_p"],
        &Value::Null,
    );
    Ok(request)
}

pub fn items(input: &Value) -> Vec<Value> {
    if input.is_string() {
        vec![json!({ "role": "user", "content": input })]
    } else {
        each(input).to_vec()
    }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [] })
}

fn message(reply: &NeutralReply, status: &str, content: &[Value]) -> Value {
    let id = format!("msg_{}", reply.serial);
    json!({ "type": "message", "id": id, "role": "assistant", "status": status, "content": content })
}

fn response(reply: &NeutralReply, status: &str) -> Value {
    json!({
        "id": format!("resp_{}", reply.serial), "object": "response", "created_at": reply.created, "model": reply.model,
        "status": status, "output": [], "error": null, "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
    })
}

pub fn whole(reply: &NeutralReply) -> Value {
    let reason = match reply.stop {
        StopReason::Done | StopReason::Calls => None,
        StopReason::Cut => Some("max_output_tokens"),
        StopReason::Filtered => Some("content_filter"),
    };
    let status = if reason.is_some() {
        "incomplete"
    } else {
        "completed"
    };
    let text = (!reply.text.is_empty()).then(|| message(reply, status, &[text_part(&reply.text)]));
    let calls = reply.calls.iter().enumerate().map(|(number, (_, call))| {
        json!({
            "type": "function_call", "id": format!("fc_{}{number}", reply.serial), "call_id": call.id, "name": call.name,
            "arguments": call.input_text(), "status": "completed",
        })
    });
    let mut whole = response(reply, status);
    whole["output"] = text.into_iter().chain(calls).collect();
    whole["incomplete_details"] = reason.map(|reason| json!({ "reason": reason })).into();
    whole["usage"] = json!({
        "input_tokens": reply.tokens.input, "output_tokens": reply.tokens.output, "total_tokens": reply.tokens.total(),
        "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
        "output_tokens_details": { "reasoning_tokens": 0 },
    });
    whole
}

pub fn events(reply: &NeutralReply, point: StreamPoint) -> Vec<Value> {
    let event = |kind: &str, key: &str, value: Value| json!({ "type": format!("response.{kind}"), key: value });
    let of_item = |kind: &str, index: usize, id: &Value, key: &str, value: Value| {
        let mut event = event(kind, key, value);
        event["output_index"] = index.into();
        if key != "item" {
            event["item_id"] = id.clone();
        }
        event
    };
    let id = format!("msg_{}", reply.serial).into();
    let of_text = |kind: &str, key: &str, value: Value| {
        let mut event = of_item(kind, 0, &id, key, value);
        event["content_index"] = 0.into();
        if key != "part" {
            event["logprobs"] = json!([]);
        }
        event
    };
    match point {
        StreamPoint::Start => ["created", "in_progress"]
            .map(|kind| event(kind, "response", response(reply, "in_progress")))
            .into(),
        StreamPoint::TextStart => vec![
            of_item(
                "output_item.added",
                0,
                &id,
                "item",
                message(reply, "in_progress", &[]),
            ),
            of_text("content_part.added", "part", text_part("")),
        ],
        StreamPoint::Text(text) => vec![of_text("output_text.delta", "delta", text.into())],
        StreamPoint::End(_) => {
            let (whole, mut events) = (whole(reply), Vec::new());
            for (index, item) in each(&whole["output"]).iter().enumerate() {
                let mut add =
                    |kind, key, value| events.push(of_item(kind, index, &item["id"], key, value));
                if item["type"] == "function_call" {
                    let mut empty = item.clone();
                    let arguments = std::mem::replace(&mut empty["arguments"], "".into());
                    add("output_item.added", "item", empty);
                    add("function_call_arguments.delta", "delta", arguments.clone());
                    add("function_call_arguments.done", "arguments", arguments);
                } else {
                    events.push(of_text(
                        "output_text.done",
                        "text",
                        reply.text.as_str().into(),
                    ));
                    events.push(of_text("content_part.done", "part", text_part(&reply.text)));
                }
                events.push(of_item(
                    "output_item.done",
                    index,
                    &id,
                    "item",
                    item.clone(),
                ));
            }
            events.push(event(string(&whole["status"]), "response", whole.clone()));
            events
        }
    }
}
