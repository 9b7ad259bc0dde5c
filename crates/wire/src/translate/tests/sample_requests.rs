//! Requests for tests: one conversation in each dialect, and seeded random ones. The end-to-end suite includes this file too.

use fastrand::Rng;
use serde_json::{Value, json};

use super::Dialect;
use super::neutral::{JsonDemand, NeutralPart, NeutralRequest, PDF, ToolDemand};

/// The dialects in which a provider is ever asked.
pub const PROVIDERS: [Dialect; 3] = [Dialect::Chat, Dialect::Gemini, Dialect::Messages];

/// One conversation in each dialect, with what only its own provider needs.
pub fn samples() -> [(Dialect, Value); 5] {
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let url = "data:image/png;base64,+/8=";
    let gemini = json!({
        "system_instruction": {"parts": {"text": "Be brief."}},
        "contents": [
            {"parts": [{"text": "Where?"}, {"inline_data": {"mime_type": "image/png", "data": "-_8"}}]},
            {"role": "model", "parts": [{"text": "Hm.", "thought": true}, {"text": "One mo"}]},
            {"role": "model", "parts": [{"text": "ment."}, {"functionCall": {"name": "find", "args": {"city": "Nara"}}, "thoughtSignature": "c2ln"}]},
            {"role": "function", "parts": [{"functionResponse": {"name": "find", "response": {"output": "Found."}}}]},
        ],
        "tools": [{"function_declarations": [{"name": "find", "parameters": {"type": "OBJECT", "properties": {"city": {"type": "STRING"}}}}]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["find"]}},
        "safetySettings": [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_NONE"}],
        "generationConfig": {"maxOutputTokens": 50, "temperature": 0.5, "topK": 3, "thinkingConfig": {"thinkingBudget": 0}, "responseMimeType": "application/json", "responseJsonSchema": schema},
    });
    let interactions = json!({
        "system_instruction": "Be brief.",
        "input": [
            {"type": "text", "text": "Where?"}, {"type": "image", "mime_type": "image/png", "data": "+/8="},
            {"type": "thought", "signature": "c2ln"}, {"type": "model_output", "content": [{"type": "text", "text": "One moment."}]},
            {"type": "function_call", "id": "a", "name": "find", "arguments": {"city": "Nara"}},
            {"type": "function_result", "call_id": "a", "result": [{"type": "text", "text": "Found."}]},
        ],
        "tools": [{"type": "function", "name": "find", "parameters": schema}],
        "response_format": {"type": "text", "mime_type": "application/json", "schema": schema},
        "generation_config": {"max_output_tokens": 50, "temperature": 0.5, "thinking_level": "low", "tool_choice": {"allowed_tools": {"mode": "any", "tools": ["find"]}}},
    });
    let messages = json!({
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Where?"}, {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "+/8="}}]},
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "One moment."}, {"type": "tool_use", "id": "a", "name": "find", "input": {"city": "Nara"}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Found."}]},
        ],
        "tools": [{"name": "find", "input_schema": schema}], "tool_choice": {"type": "tool", "name": "find"},
        "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": schema}}, "max_tokens": 50, "temperature": 0.5,
    });
    let responses = json!({
        "input": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [{"type": "input_text", "text": "Where?"}, {"type": "input_image", "image_url": url}]},
            {"type": "reasoning", "id": "rs_1"}, {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "One moment."}]},
            {"type": "function_call", "call_id": "a", "name": "find", "arguments": r#"{"city":"Nara"}"#},
            {"type": "function_call_output", "call_id": "a", "output": "Found."},
        ],
        "tools": [{"type": "function", "name": "find", "parameters": schema}], "tool_choice": {"type": "function", "name": "find"},
        "text": {"format": {"type": "json_schema", "name": "place", "schema": schema}}, "max_output_tokens": 50, "temperature": 0.5, "store": false,
    });
    let chat = json!({
        "model": "m",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Where?"}, {"type": "image_url", "image_url": {"url": url}}]},
            {"role": "assistant", "content": "One moment.", "tool_calls": [{"id": "call00001", "type": "function", "function": {"name": "find", "arguments": r#"{"city":"Nara"}"#}}]},
            {"role": "tool", "tool_call_id": "call00001", "content": "Found."},
        ],
        "tools": [{"type": "function", "function": {"name": "find", "parameters": schema}}], "tool_choice": {"type": "function", "function": {"name": "find"}},
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}, "max_tokens": 50, "temperature": 0.5,
    });
    [
        (Dialect::Gemini, gemini),
        (Dialect::Interactions, interactions),
        (Dialect::Messages, messages),
        (Dialect::Responses, responses),
        (Dialect::Chat, chat),
    ]
}

pub fn words(random: &mut Rng) -> String {
    let pieces = [
        "a",
        "東京",
        "🙂",
        "\"",
        "\\",
        "\n\n",
        "\r\n",
        "data: [DONE]",
        "{",
        "}",
        " ",
        "\u{2028}",
        "error",
    ];
    (0..random.usize(..6)).fold("w".to_owned(), |text, _| {
        text + random.choice(pieces).unwrap()
    })
}

pub fn conversation(random: &mut Rng) -> NeutralRequest {
    let mut request = NeutralRequest {
        max_tokens: Some(random.u64(1..9000)),
        ..NeutralRequest::default()
    };
    let schema = json!({"type": "object", "properties": {"type": {"type": "string"}}, "additionalProperties": false});
    request.system = if random.bool() {
        words(random)
    } else {
        String::new()
    };
    request.stop = (0..random.usize(..3))
        .map(|_| words(random).into())
        .collect();
    request.json = random.bool().then(|| JsonDemand::Schema(schema.clone()));
    if random.bool() {
        ["one", "two"].iter().for_each(|it| {
            request.add_tool(&json!({"name": it, "description": words(random)}), &schema)
        });
        let demands = [
            ToolDemand::Auto,
            ToolDemand::Never,
            ToolDemand::Any,
            ToolDemand::Named("two".into()),
        ];
        request.demand = random.choice(demands).unwrap();
    }
    for round in (0..random.usize(1..4)).rev() {
        request.add("user", NeutralPart::Text(words(random)));
        let media = [
            NeutralPart::media("image/png", "-_8"),
            NeutralPart::media(PDF, "JVBERg=="),
            NeutralPart::ImageAt("https://example.org/a.png".into()),
        ];
        for part in media {
            if random.u8(..4) == 0 {
                request.add("user", part);
            }
        }
        if round > 0 {
            request.add("model", NeutralPart::Text(words(random)));
            let mut ids: Vec<Value> = (0..random.usize(..4))
                .map(|it| format!("{round}.{it}").into())
                .collect();
            for id in &ids {
                request.add_call(
                    id,
                    &random.choice(["one", "two"]).into(),
                    &json!({"type": words(random)}),
                );
            }
            random.shuffle(&mut ids);
            for id in &ids {
                let text = if random.bool() {
                    words(random)
                } else {
                    json!({"it": words(random)}).to_string()
                };
                request.add_result(id, &Value::Null, vec![NeutralPart::Text(text)], false);
            }
        }
    }
    request.pair_calls().unwrap();
    request
}
