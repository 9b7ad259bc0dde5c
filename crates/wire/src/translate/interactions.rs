//! Gemini's Interactions API, as a client speaks it.

use serde_json::{Value, json};

use super::neutral::*;
use super::signature::STAND_IN;
use super::values::{each, naming, string};
use super::{gemini, schema};

const CONTENT: [&str; 5] = ["text", "image", "document", "audio", "video"];

pub fn read(body: &Value) -> Result<NeutralRequest, Untranslatable> {
    gemini::lacks_strict_filter(body)?;
    let (mut request, config) = (NeutralRequest::default(), &body["generation_config"]);
    request.instruct(string(&body["system_instruction"]));
    for step in &steps(&body["input"]) {
        let role = match string(&step["type"]) {
            "user_input" => "user",
            "model_output" => "model",
            "" => string(&step["role"]),
            "thought" => continue,
            "function_call" => {
                request.add_call(&step["id"], &step["name"], &step["arguments"]);
                continue;
            }
            "function_result" => {
                let result = &step["result"];
                let is_content =
                    result.is_string() || result.is_array() && each(result).iter().all(is_content);
                let parts = if is_content {
                    parts(result)?
                } else {
                    vec![NeutralPart::Text(result.to_string())]
                };
                request.add_result(
                    &step["call_id"],
                    &step["name"],
                    parts,
                    step["is_error"] == true,
                );
                continue;
            }
            kind => return Err(naming("content of its own API", kind)),
        };
        parts(&step["content"])?
            .into_iter()
            .for_each(|part| request.add(role, part));
    }
    for tool in each(&body["tools"]) {
        match string(&tool["type"]) {
            "function" => request.add_tool(tool, &schema::from_gemini(&tool["parameters"])),
            kind => return Err(naming("a tool of its own provider", kind)),
        }
    }
    let (choice, allowed) = (
        &config["tool_choice"],
        &config["tool_choice"]["allowed_tools"],
    );
    let names: Vec<_> = each(&allowed["tools"]).iter().map(string).collect();
    request.demand_tools(choice.as_str().unwrap_or(string(&allowed["mode"])), &names);
    // The format is an entry for text, or else the bare schema.
    let (mime, schema) = match each(&body["response_format"]).first() {
        Some(format) if format["type"] == "text" => (&format["mime_type"], &format["schema"]),
        _ => (&body["response_mime_type"], &body["response_format"]),
    };
    request.json = gemini::json_demand(mime, schema::from_gemini(schema))?;
    gemini::tune(&mut request, config);
    Ok(request)
}

fn is_content(item: &Value) -> bool {
    CONTENT.contains(&string(&item["type"]))
}

/// An input may also be a string, or bare content.
pub fn steps(input: &Value) -> Vec<Value> {
    let said = |content: &[Value]| json!({ "type": "user_input", "content": content });
    match each(input) {
        [text @ Value::String(_)] => vec![said(&[json!({ "type": "text", "text": text })])],
        items => {
            let runs = items.chunk_by(|one, next| is_content(one) && is_content(next));
            runs.map(|run| {
                if is_content(&run[0]) {
                    said(run)
                } else {
                    run[0].clone()
                }
            })
            .collect()
        }
    }
}

fn parts(content: &Value) -> Result<Vec<NeutralPart>, Untranslatable> {
    let part = |part: &Value| match string(&part["type"]) {
        _ if part.is_string() => Ok(NeutralPart::text(part)),
        "text" => Ok(NeutralPart::text(&part["text"])),
        kind if !is_content(part) => Err(naming("content of its own API", kind)),
        kind => match part["data"].as_str() {
            Some(data) => Ok(NeutralPart::media(string(&part["mime_type"]), data)),
            None => NeutralPart::at(string(&part["uri"]), kind == "image"),
        },
    };
    each(content).iter().map(part).collect()
}

fn interaction(reply: &NeutralReply, status: &str) -> Value {
    json!({ "id": format!("v1_{}", reply.serial), "object": "interaction", "model": reply.model, "status": status })
}

pub fn whole(reply: &NeutralReply) -> Value {
    let status = match reply.stop {
        StopReason::Done => "completed",
        StopReason::Calls => "requires_action",
        StopReason::Cut => "incomplete",
        StopReason::Filtered => "failed",
    };
    let text = (!reply.text.is_empty()).then(
        || json!({ "type": "model_output", "content": [{ "type": "text", "text": reply.text }] }),
    );
    // The client may send these steps back to Gemini, whose calls follow a signed thought.
    let thought =
        (!reply.calls.is_empty()).then(|| json!({ "type": "thought", "signature": STAND_IN }));
    let calls = reply.calls.iter().map(|(_, call)| {
        json!({ "type": "function_call", "id": call.id, "name": call.name, "arguments": call.input().unwrap_or_default() })
    });
    let mut whole = interaction(reply, status);
    whole["steps"] = text.into_iter().chain(thought).chain(calls).collect();
    whole["usage"] = json!({
        "total_input_tokens": reply.tokens.input, "total_output_tokens": reply.tokens.output,
        "total_tokens": reply.tokens.total(),
    });
    if reply.stop == StopReason::Filtered {
        whole["errors"] = json!([{ "code": "safety", "message": "The answer was stopped by the content filter." }]);
    }
    whole
}

pub fn events(reply: &NeutralReply, point: StreamPoint) -> Vec<Value> {
    let of_whole = |kind: &str, whole: Value| json!({ "event_type": kind, "interaction": whole });
    let start = |index: usize, step: Value| json!({ "event_type": "step.start", "index": index, "step": step });
    let delta = |index: usize, kind: &str, key: &str, text: &str| json!({ "event_type": "step.delta", "index": index, "delta": { "type": kind, key: text } });
    match point {
        StreamPoint::Start => vec![of_whole(
            "interaction.created",
            interaction(reply, "in_progress"),
        )],
        StreamPoint::TextStart => vec![start(0, json!({ "type": "model_output" }))],
        StreamPoint::Text(text) => vec![delta(0, "text", "text", text)],
        StreamPoint::End(_) => {
            let (whole, mut events) = (whole(reply), Vec::new());
            for (index, mut step) in each(&whole["steps"]).iter().cloned().enumerate() {
                if let Some(arguments) = step
                    .get_mut("arguments")
                    .map(|it| std::mem::replace(it, json!({})))
                {
                    events.push(start(index, step));
                    events.push(delta(
                        index,
                        "arguments_delta",
                        "arguments",
                        &arguments.to_string(),
                    ));
                } else if step["type"] == "thought" {
                    events.push(start(index, json!({ "type": "thought" })));
                    events.push(delta(index, "thought_signature", "signature", STAND_IN));
                }
                events.push(json!({ "event_type": "step.stop", "index": index }));
            }
            events.extend([of_whole("interaction.completed", whole), "[DONE]".into()]);
            events
        }
    }
}
