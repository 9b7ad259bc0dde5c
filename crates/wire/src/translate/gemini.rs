//! Gemini's `generateContent`.

use serde_json::{Value, json};

use super::neutral::*;
use super::schema;
use super::signature::STAND_IN;
use super::values::{each, field, filled, is_named, lacks, naming, string};

pub fn read(body: &Value) -> Result<NeutralRequest, Untranslatable> {
    let (mut request, config) = (NeutralRequest::default(), field(body, "generationConfig"));
    lacks(config, &["responseLogprobs"])?;
    lacks_strict_filter(body)?;
    if field(config, "candidateCount").as_u64() > Some(1) {
        return Err("several candidates".into());
    }
    let system = field(body, "systemInstruction");
    request.instruct(string(system));
    for part in each(&system["parts"]) {
        read_part(&mut request, "system", part)?;
    }
    for content in each(&body["contents"]) {
        for part in each(&content["parts"]) {
            read_part(&mut request, &string(&content["role"]).to_lowercase(), part)?;
        }
    }
    for (kind, tool) in each(&body["tools"])
        .iter()
        .filter_map(Value::as_object)
        .flatten()
    {
        if !is_named(kind, "functionDeclarations") && !tool.is_null() {
            return Err(naming("a tool of its own provider", kind));
        }
        each(tool).iter().for_each(|it| {
            request.add_tool(it, &schema_of(it, "parameters", "parametersJsonSchema"))
        });
    }
    let calling = field(field(body, "toolConfig"), "functionCallingConfig");
    let names: Vec<_> = each(field(calling, "allowedFunctionNames"))
        .iter()
        .map(string)
        .collect();
    request.demand_tools(string(&calling["mode"]), &names);
    let format = &field(config, "responseFormat")["text"];
    request.json = match field(config, "responseMimeType") {
        Value::Null => json_demand(field(format, "mimeType"), format["schema"].clone())?,
        mime => json_demand(
            mime,
            schema_of(config, "responseSchema", "responseJsonSchema"),
        )?,
    };
    tune(&mut request, config);
    Ok(request)
}

/// A looser threshold asks for nothing that another provider's own filter would not give.
pub fn lacks_strict_filter(body: &Value) -> Result<(), Untranslatable> {
    let is_strict =
        |it: &Value| string(&it["threshold"]).eq_ignore_ascii_case("BLOCK_LOW_AND_ABOVE");
    if each(field(body, "safetySettings")).iter().any(is_strict) {
        Err("the strictest filter".into())
    } else {
        Ok(())
    }
}

pub fn tune(request: &mut NeutralRequest, config: &Value) {
    let [cap, temperature, top_p, stop] =
        ["maxOutputTokens", "temperature", "topP", "stopSequences"].map(|name| field(config, name));
    request.tune(cap, temperature, top_p, stop);
}

pub fn json_demand(mime: &Value, schema: Value) -> Result<Option<JsonDemand>, Untranslatable> {
    match string(mime).to_lowercase().replace('_', "/").as_str() {
        "application/json" | "" if schema.is_object() => Ok(Some(JsonDemand::Schema(schema))),
        "application/json" => Ok(Some(JsonDemand::Any)),
        "" | "text/plain" => Ok(None),
        mime => Err(naming("an answer format of its own API", mime)),
    }
}

fn schema_of(holder: &Value, own_kind: &str, json_schema: &str) -> Value {
    match field(holder, json_schema) {
        Value::Null => schema::from_gemini(field(holder, own_kind)),
        schema => schema.clone(),
    }
}

fn read_part(request: &mut NeutralRequest, role: &str, part: &Value) -> Result<(), Untranslatable> {
    let (call, result) = (field(part, "functionCall"), field(part, "functionResponse"));
    if call.is_object() {
        request.add_call(&call["id"], &call["name"], &call["args"]);
    } else if result.is_object() {
        let response = &result["response"];
        let plain = response["output"]
            .as_str()
            .filter(|_| response.as_object().is_some_and(|it| it.len() == 1));
        let text = NeutralPart::Text(plain.map_or_else(|| response.to_string(), str::to_owned));
        let parts = [Ok(text)]
            .into_iter()
            .chain(each(&result["parts"]).iter().map(content));
        request.add_result(
            &result["id"],
            &result["name"],
            parts.collect::<Result<_, _>>()?,
            false,
        );
    } else if part["thought"] != true {
        request.add(role, content(part)?);
    }
    Ok(())
}

fn content(part: &Value) -> Result<NeutralPart, Untranslatable> {
    let (inline, file) = (field(part, "inlineData"), field(part, "fileData"));
    let mut kinds = part
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| value.is_object());
    if inline.is_object() {
        Ok(NeutralPart::media(
            string(field(inline, "mimeType")),
            string(&inline["data"]),
        ))
    } else if file.is_object() {
        NeutralPart::at(
            string(field(file, "fileUri")),
            string(field(file, "mimeType")).starts_with("image/"),
        )
    } else if let Some((kind, _)) = kinds.next().filter(|_| part["text"].is_null()) {
        Err(naming("content of its own API", kind))
    } else {
        Ok(NeutralPart::text(&part["text"]))
    }
}

/// The model and the streaming are in the address.
pub fn write(request: NeutralRequest) -> Value {
    let content = |turn: &NeutralTurn| {
        let parts: Value = turn.parts.iter().map(part).collect();
        json!({ "role": if turn.by_model { "model" } else { "user" }, "parts": parts })
    };
    let tool = |NeutralTool {
                    name,
                    description,
                    schema,
                }: &NeutralTool| {
        filled(json!({ "name": name, "description": description, "parametersJsonSchema": schema }))
    };
    let (mode, name) = match &request.demand {
        ToolDemand::Auto => ("AUTO", None),
        ToolDemand::Never => ("NONE", None),
        ToolDemand::Any => ("ANY", None),
        ToolDemand::Named(name) => ("ANY", Some([name])),
    };
    let calling = filled(json!({ "mode": mode, "allowedFunctionNames": name }));
    let schema = if let Some(JsonDemand::Schema(schema)) = &request.json {
        Some(schema)
    } else {
        None
    };
    let (has_tools, tools) = (
        !request.tools.is_empty(),
        request.tools.iter().map(tool).collect::<Value>(),
    );
    filled(json!({
        "systemInstruction": (!request.system.is_empty()).then(|| json!({ "parts": [{ "text": request.system }] })),
        "contents": request.turns.iter().map(content).collect::<Value>(),
        "tools": has_tools.then(|| json!([{ "functionDeclarations": tools }])),
        "toolConfig": has_tools.then(|| json!({ "functionCallingConfig": calling })),
        "generationConfig": filled(json!({
            "maxOutputTokens": request.max_tokens, "temperature": request.temperature, "topP": request.top_p,
            "stopSequences": request.stop, "responseJsonSchema": schema,
            "responseMimeType": request.json.is_some().then_some("application/json"),
        })),
    }))
}

fn part(part: &NeutralPart) -> Value {
    match part {
        NeutralPart::Text(text) => json!({ "text": text }),
        NeutralPart::Media { mime, base64 } => {
            json!({ "inlineData": { "mimeType": mime, "data": base64 } })
        }
        NeutralPart::ImageAt(url) => {
            let path = url
                .split(['?', '#'])
                .next()
                .unwrap_or_default()
                .to_lowercase();
            let kind = ["png", "webp", "gif"]
                .into_iter()
                .find(|it| path.ends_with(it))
                .unwrap_or("jpeg");
            json!({ "fileData": { "mimeType": format!("image/{kind}"), "fileUri": url } })
        }
        NeutralPart::Call(it) => call(it),
        NeutralPart::Result { id, name, text } => {
            let object = serde_json::from_str(text).ok().filter(Value::is_object);
            let response = object.unwrap_or_else(|| json!({ "output": text }));
            json!({ "functionResponse": { "id": id, "name": name, "response": response } })
        }
    }
}

/// In a reply too, since the client may send the call back to Gemini.
fn call(call: &NeutralCall) -> Value {
    let call =
        json!({ "id": call.id, "name": call.name, "args": call.input().unwrap_or_default() });
    json!({ "functionCall": call, "thoughtSignature": STAND_IN })
}

/// Takes in a whole reply, or one event of a stream.
pub fn absorb(reply: &mut NeutralReply, event: &Value) {
    for part in each(&event["candidates"][0]["content"]["parts"])
        .iter()
        .filter(|part| part["thought"] != true)
    {
        reply.text.push_str(string(&part["text"]));
        let call = part.get("functionCall").filter(|it| it.is_object());
        reply.calls.extend(call.map(|call| {
            (
                None,
                NeutralCall::new(&call["id"], &call["name"], &call["args"]),
            )
        }));
    }
}

fn response(reply: &NeutralReply, text: &str, is_last: bool) -> Value {
    let calls = reply
        .calls
        .iter()
        .filter(|_| is_last)
        .map(|(_, it)| call(it));
    let parts: Value = (!text.is_empty())
        .then(|| json!({ "text": text }))
        .into_iter()
        .chain(calls)
        .collect();
    let reason = match reply.stop {
        StopReason::Done | StopReason::Calls => "STOP",
        StopReason::Cut => "MAX_TOKENS",
        StopReason::Filtered => "SAFETY",
    };
    let content = filled(json!({ "role": "model", "parts": parts }));
    let candidate = filled(
        json!({ "content": content, "finishReason": is_last.then_some(reason), "index": 0 }),
    );
    let usage = json!({
        "promptTokenCount": reply.tokens.input, "candidatesTokenCount": reply.tokens.output,
        "totalTokenCount": reply.tokens.total(),
    });
    filled(json!({
        "candidates": [candidate], "usageMetadata": is_last.then_some(usage),
        "modelVersion": reply.model, "responseId": reply.serial,
    }))
}

pub fn whole(reply: &NeutralReply) -> Value {
    response(reply, &reply.text, true)
}

pub fn events(reply: &NeutralReply, point: StreamPoint) -> Vec<Value> {
    match point {
        StreamPoint::Start | StreamPoint::TextStart => Vec::new(),
        StreamPoint::Text(text) => vec![response(reply, text, false)],
        StreamPoint::End(text) => vec![response(reply, text, true)],
    }
}
