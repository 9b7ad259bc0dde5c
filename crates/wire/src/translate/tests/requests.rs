//! What each dialect's requests mean, and which of them cannot cross.

use serde_json::{Value, json};

use super::sample_requests::samples;
use crate::request::Dialect;
use crate::translate::request::{check_media, read, wrap_schema, write};

fn translate(from: Dialect, to: Dialect, body: &Value) -> Result<Value, String> {
    let mut request = read(from, body.to_string().as_bytes())?;
    check_media(&request, to)?;
    wrap_schema(&mut request, to);
    Ok(write(request, to, "m", false))
}

#[test]
fn one_conversation_reads_the_same_in_every_dialect() {
    let [.., (_, chat)] = samples();
    for (dialect, body) in samples() {
        assert_eq!(
            translate(dialect, Dialect::Chat, &body).as_ref(),
            Ok(&chat),
            "{dialect:?}"
        );
    }
}

#[test]
fn a_schema_is_put_as_each_provider_wants_it() {
    let item = json!({"type": "OBJECT", "property_ordering": ["nullable"], "properties": {
        "nullable": {"type": "STRING", "nullable": true, "format": "enum", "enum": ["a"]},
        "rank": {"any_of": [{"type": "INTEGER", "enum": ["1"]}]},
    }});
    let config = json!({"response_mime_type": "application/json", "response_schema": {"type": "ARRAY", "maxItems": "3", "items": item}});
    let body = json!({"contents": [{"parts": [{"text": "List."}]}], "generation_config": config});
    let mut item = json!({"type": "object", "properties": {
        "nullable": {"type": ["string", "null"], "enum": ["a", null]},
        "rank": {"anyOf": [{"type": "integer", "enum": [1]}]},
    }});
    let sent = |to, place: &str| {
        translate(Dialect::Gemini, to, &body)
            .unwrap()
            .pointer(&format!("{place}/schema/properties/answer"))
            .cloned()
    };
    assert_eq!(
        sent(Dialect::Chat, "/response_format/json_schema"),
        Some(json!({"type": "array", "maxItems": 3, "items": item}))
    );
    item["additionalProperties"] = false.into();
    item["properties"]["nullable"] = json!({"enum": ["a", null]});
    assert_eq!(
        sent(Dialect::Messages, "/output_config/format"),
        Some(json!({"type": "array", "description": "(maxItems: 3)", "items": item}))
    );
}

#[test]
fn json_of_any_shape_is_not_forced_into_an_object() {
    let body = json!({"contents": [{"parts": [{"text": "List."}]}], "generationConfig": {"responseMimeType": "application/json"}});
    let sent = translate(Dialect::Gemini, Dialect::Chat, &body).unwrap();
    assert_eq!(
        (sent.get("response_format"), &sent["messages"][0]["content"]),
        (None, &json!("Answer with JSON only."))
    );
}

#[test]
fn a_request_that_would_lose_meaning_says_what() {
    let part = |part: Value| json!({"contents": [{"parts": [part]}]});
    let block = |block: Value| json!({"messages": [{"role": "user", "content": [block]}]});
    let upload = "https://generativelanguage.googleapis.com/v1beta/files/7";
    let cases = [
        (
            Dialect::Gemini,
            json!({"tools": [{"googleSearch": {}}]}),
            "a tool of its own provider (googleSearch)",
        ),
        (
            Dialect::Gemini,
            part(json!({"fileData": {"fileUri": upload, "mimeType": "image/png"}})),
            "an uploaded file",
        ),
        (
            Dialect::Gemini,
            part(json!({"fileData": {"fileUri": "https://example.org/film"}})),
            "a link to a file",
        ),
        (
            Dialect::Gemini,
            part(json!({"inlineData": {"mimeType": "audio/mp3", "data": "AA"}})),
            "a kind of media (audio/mp3)",
        ),
        (
            Dialect::Gemini,
            part(json!({"executableCode": {"code": "1"}})),
            "content of its own API (executableCode)",
        ),
        (
            Dialect::Gemini,
            json!({"generationConfig": {"candidateCount": 2}}),
            "several candidates",
        ),
        (
            Dialect::Gemini,
            json!({"generationConfig": {"responseMimeType": "text/x.enum"}}),
            "an answer format of its own API (text/x.enum)",
        ),
        (
            Dialect::Gemini,
            json!({"safetySettings": [{"threshold": "BLOCK_LOW_AND_ABOVE"}]}),
            "the strictest filter",
        ),
        (
            Dialect::Interactions,
            json!({"tools": [{"type": "url_context"}]}),
            "a tool of its own provider (url_context)",
        ),
        (
            Dialect::Interactions,
            json!({"input": {"type": "document", "uri": upload}}),
            "an uploaded file",
        ),
        (
            Dialect::Messages,
            json!({"tools": [{"type": "web_search_20250305"}]}),
            "a tool of its own provider (web_search_20250305)",
        ),
        (
            Dialect::Messages,
            block(json!({"type": "image", "source": {"type": "file", "file_id": "7"}})),
            "an uploaded file",
        ),
        (
            Dialect::Messages,
            block(json!({"type": "<b>@all</b>"})),
            "content of its own API (ball/b)",
        ),
        (
            Dialect::Messages,
            json!({"mcp_servers": [{}]}),
            "a setting of its own API (mcp_servers)",
        ),
        (
            Dialect::Messages,
            json!({"messages": [{"role": "user", "content": "List."}, {"role": "assistant", "content": "["}]}),
            "the start of the answer",
        ),
        (
            Dialect::Responses,
            json!({"tools": [{"type": "file_search"}]}),
            "a tool of its own provider (file_search)",
        ),
        (
            Dialect::Responses,
            json!({"input": [{"role": "user", "content": [{"type": "input_file", "file_id": "7"}]}]}),
            "an uploaded file",
        ),
        (
            Dialect::Responses,
            json!({"input": [{"id": "msg_1"}]}),
            "content of its own API (item_reference)",
        ),
        (
            Dialect::Responses,
            json!({"prompt": {"id": "pmpt_1"}}),
            "a setting of its own API (prompt)",
        ),
    ];
    for (dialect, body, loss) in cases {
        assert_eq!(
            translate(dialect, Dialect::Chat, &body),
            Err(loss.to_owned()),
            "{body}"
        );
    }
}
