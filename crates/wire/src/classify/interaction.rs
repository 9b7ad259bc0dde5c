//! Reads what a reply or an event of Gemini's Interactions API holds: an answer, a tool call or an error. `answer`
//! does the same for every other API, and `body` adds the results up into a verdict.

use serde_json::{Value, json};

use super::answer::EventContent;
use crate::catalog::Provider;
use crate::tokens::Tokens;

/// Returns `None` for another API's event, and for an error event, which `answer` reads as it does any API's.
pub fn read(event: &Value) -> Option<EventContent> {
    let kind = event["event_type"].as_str();
    let has_steps =
        event["status"].is_string() && (event["steps"].is_array() || event["outputs"].is_array());
    // The first reply to work that runs in the background may hold little more than its status.
    let is_begun = event["object"].is_null()
        && matches!(event["status"].as_str(), Some("in_progress" | "queued"));
    let is_interaction =
        kind.is_some() || event["object"] == "interaction" || has_steps || is_begun;
    // These fields belong to other APIs, whose replies can have a `status` too.
    let is_other = ["choices", "candidates", "output", "type"]
        .iter()
        .any(|key| event.get(key).is_some());
    if !is_interaction || is_other || kind == Some("error") {
        return None;
    }
    let whole = event.get("interaction").unwrap_or(event);
    let mut content = EventContent {
        known: true,
        generation: true,
        last: kind.is_some_and(|kind| kind.starts_with("interaction.complete")),
        tokens: Tokens::of(whole),
        model: whole["model"].as_str().map(str::to_owned),
        provider: Some(Provider::Gemini),
        ..EventContent::default()
    };
    let steps = items(&whole["steps"]).chain(items(&whole["outputs"]));
    for step in steps.chain([&event["step"], &event["delta"]]) {
        add(&mut content, step);
    }
    match whole["status"].as_str() {
        Some("completed" | "requires_action") => content.stop = Some("completed".into()),
        Some("incomplete" | "budget_exceeded") => content.stop = Some("incomplete".into()),
        // The answer is unfinished but good, since the client asks for the rest itself.
        Some("requires_continuation") => {
            content.answer = true;
            content.last = true;
        }
        Some("failed") => {
            let given = [&whole["errors"][0], &whole["error"]]
                .into_iter()
                .find(|error| error.is_object())
                .cloned();
            let error = given.unwrap_or_else(
                || json!({ "type": "server_error", "message": "The interaction failed." }),
            );
            content.error = Some(json!({ "error": error }));
        }
        // A whole body with any other status tells of work in the background, and owes no answer yet.
        _ => content.generation = kind.is_some(),
    }
    Some(content)
}

/// Adds what one step of the interaction, or one part of a step, holds.
fn add(content: &mut EventContent, step: &Value) {
    match step["type"].as_str().unwrap_or_default() {
        "model_output" => {
            for part in items(&step["content"]) {
                add(content, part);
            }
        }
        "text" => {
            content.answer |= step["text"]
                .as_str()
                .is_some_and(|text| !text.trim().is_empty())
        }
        "image" | "audio" | "video" | "document" => {
            content.answer = true;
            content.media = true;
        }
        "function_call" => {
            content.answer = true;
            content.tool = true;
            content.any_call = true;
        }
        kind => content.any_call |= kind.ends_with("_call"),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
