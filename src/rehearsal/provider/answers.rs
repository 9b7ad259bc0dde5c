//! The good answers of a rehearsal's simulated provider, in each API format. The function for a format gives the answer
//! both as a whole body and as the events of a stream.

use serde_json::{Value, json};

use guard_wire::request::Dialect;
use guard_wire::translate::reply;

use super::exchange::{SimulatedReply, SimulatedRequest};

/// The Unix time that every answer gives for its creation.
const CREATED: u32 = 1_785_537_060;

/// An answer that says `text`, in the form that `call` asks for.
pub fn with_text(call: &SimulatedRequest, text: &str) -> SimulatedReply {
    let (whole, events) = match call.format {
        Dialect::Gemini => gemini(&call.model, text),
        Dialect::Interactions => reply::of_text(call.format, &call.model, text),
        Dialect::Chat => chat(&call.model, text),
        Dialect::Responses => response(&call.model, text),
        Dialect::Messages => message(&call.model, text),
        Dialect::Embedding => return SimulatedReply::json(200, &embeddings(call)),
    };
    if !call.streamed {
        SimulatedReply::json(200, &whole)
    } else if call.wants_events {
        let body = events.iter().map(server_sent_event).collect();
        SimulatedReply::new(200, "text/event-stream", body)
    } else {
        SimulatedReply::json(200, &events.into())
    }
}

/// The event is named after its type, if it has one. A string, such as `[DONE]`, is sent without quotes.
fn server_sent_event(data: &Value) -> String {
    let name_line = match data["type"].as_str().or(data["event_type"].as_str()) {
        Some(name) => format!("event: {name}\n"),
        None => String::new(),
    };
    match data.as_str() {
        Some(text) => format!("{name_line}data: {text}\n\n"),
        None => format!("{name_line}data: {data}\n\n"),
    }
}

/// A streamed text comes in two pieces, so that a client has to join them.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2))
        .into()
}

fn gemini(model: &str, text: &str) -> (Value, Vec<Value>) {
    let piece = |text: &str| {
        let candidate =
            json!({ "content": { "role": "model", "parts": [{ "text": text }] }, "index": 0 });
        let usage =
            json!({ "promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120 });
        json!({ "candidates": [candidate], "usageMetadata": usage, "modelVersion": model })
    };
    let last = |text| {
        let mut piece = piece(text);
        piece["candidates"][0]["finishReason"] = "STOP".into();
        piece
    };
    let [start, end] = halves(text);
    (last(text), vec![piece(start), last(end)])
}

/// OpenAI's Chat Completions API.
fn chat(model: &str, text: &str) -> (Value, Vec<Value>) {
    let wrap = |object: &str, key: &str, content: Value, finish: Option<&str>| {
        let choice = json!({ "index": 0, key: content, "finish_reason": finish });
        let usage = finish
            .map(|_| json!({ "prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120 }));
        json!({
            "id": "chatcmpl-rehearsal", "object": object, "created": CREATED, "model": model,
            "choices": [choice], "usage": usage,
        })
    };
    let chunk = |delta, finish| wrap("chat.completion.chunk", "delta", delta, finish);
    let [start, end] = halves(text);
    let events = vec![
        chunk(json!({ "role": "assistant", "content": start }), None),
        chunk(json!({ "content": end }), None),
        chunk(json!({}), Some("stop")),
        json!("[DONE]"),
    ];
    let message = json!({ "role": "assistant", "content": text });
    let whole = wrap("chat.completion", "message", message, Some("stop"));
    (whole, events)
}

/// OpenAI's Responses API.
fn response(model: &str, text: &str) -> (Value, Vec<Value>) {
    let part = |text| json!({ "type": "output_text", "text": text, "annotations": [] });
    let item = |status, content: &[Value]| json!({ "type": "message", "id": "msg_rehearsal", "role": "assistant", "status": status, "content": content });
    let state = |status, output: &[Value]| {
        json!({
            "id": "resp_rehearsal", "object": "response", "created_at": CREATED, "model": model, "status": status,
            "output": output, "usage": { "input_tokens": 100, "output_tokens": 20, "total_tokens": 120 },
        })
    };
    let of_item = |kind, item: &Value| json!({ "type": kind, "output_index": 0, "item": item });
    let of_part = |kind, key: &str, value: Value| json!({ "type": kind, "item_id": "msg_rehearsal", "output_index": 0, "content_index": 0, key: value });
    let done = [item("completed", &[part(text)])];
    let [start, end] = halves(text);
    let mut events = vec![
        json!({ "type": "response.created", "response": state("in_progress", &[]) }),
        of_item("response.output_item.added", &item("in_progress", &[])),
        of_part("response.content_part.added", "part", part("")),
        of_part("response.output_text.delta", "delta", start.into()),
        of_part("response.output_text.delta", "delta", end.into()),
        of_part("response.output_text.done", "text", text.into()),
        of_part("response.content_part.done", "part", part(text)),
        of_item("response.output_item.done", &done[0]),
        json!({ "type": "response.completed", "response": state("completed", &done) }),
    ];
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    (state("completed", &done), events)
}

/// Anthropic's Messages API.
fn message(model: &str, text: &str) -> (Value, Vec<Value>) {
    let usage = json!({ "input_tokens": 100, "output_tokens": 20 });
    let state = |content: Value, stop: Option<&str>| {
        json!({
            "id": "msg_rehearsal", "type": "message", "role": "assistant", "model": model, "content": content,
            "stop_reason": stop, "stop_sequence": null, "usage": usage,
        })
    };
    let delta = |text| json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": text } });
    let [start, end] = halves(text);
    let events = vec![
        json!({ "type": "message_start", "message": state(json!([]), None) }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
        delta(start),
        delta(end),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ];
    (
        state(json!([{ "type": "text", "text": text }]), Some("end_turn")),
        events,
    )
}

/// The same short vector for every input.
fn embeddings(call: &SimulatedRequest) -> Value {
    let vector = json!([0.5, 0.5, 0.5, 0.5]);
    // Gemini's batches have `requests`, OpenAI's format has `input`, and Gemini's single request has neither.
    if let Some(requests) = call.body["requests"].as_array() {
        return json!({ "embeddings": vec![json!({ "values": vector }); requests.len()] });
    }
    let Some(input) = call.body.get("input") else {
        return json!({ "embedding": { "values": vector } });
    };
    let count = input.as_array().map_or(1, Vec::len);
    let embedding = |index| json!({ "object": "embedding", "index": index, "embedding": vector });
    let data: Vec<Value> = (0..count).map(embedding).collect();
    let usage = json!({ "prompt_tokens": 100, "total_tokens": 100 });
    json!({ "object": "list", "model": call.model, "data": data, "usage": usage })
}
