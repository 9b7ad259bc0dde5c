//! A provider of each dialect that a request can cross to. It shares no code with the translation.

use serde_json::{Value, json};

use super::sample_replies::{Said, chat, gemini, messages};
use crate::support::guard::Guard;
use crate::support::provider::{daily, error, event, job, model, stream};
use crate::support::server::{Reply, Request, Server};

pub const OTHER_KEY: &str = "key-of-the-other-provider";
/// One provider for each dialect, with its variable.
pub const OTHERS: [(&str, &str); 3] = [
    ("gemini", "GOOGLE_GEMINI_BASE_URL"),
    ("anthropic", "ANTHROPIC_BASE_URL"),
    ("groq", "GROQ_BASE_URL"),
];

/// A job whose own provider is spent, and whose chain goes on to `name` at `other`.
pub async fn spent_job((name, variable): (&str, &str), other: &Server) -> (Guard, Server) {
    let home = Server::start(|_| daily()).await;
    let job = job(&home.url)
        .env(variable, &other.url)
        .env(&format!("{}_API_KEY", name.to_uppercase()), OTHER_KEY);
    (job.input("fallback_models", format!("{name}:second")), home)
}

/// Every value under `key`, at any depth.
pub fn all<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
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
