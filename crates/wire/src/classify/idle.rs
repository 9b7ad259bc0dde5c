//! Tells a model's work from what a server sends only to keep a connection open.

use serde_json::Value;

use super::answer::is_filled;
use crate::translate::values::as_list;

/// Parts of the names of events that only announce a reply.
const ANNOUNCEMENTS: [&str; 6] = [
    "status_update",
    "message_start",
    "interaction.start",
    "created",
    "response.queued",
    "response.in_progress",
];

/// Whether an event of this name only keeps the connection alive.
pub(super) fn is_ping(name: &str) -> bool {
    name == "ping" || name.contains("alive") || name.contains("heartbeat")
}

/// Whether an event that holds no answer still shows work, such as reasoning or a search. An event of an unknown kind
/// does, since the stream would otherwise be given up although it is healthy.
pub(super) fn is_work(event: &Value) -> bool {
    if let Some(choices) = event.get("choices") {
        let mut fields = as_list(choices)
            .iter()
            .filter_map(|choice| choice["delta"].as_object())
            .flatten();
        return fields.any(|(name, value)| name != "role" && is_filled(value));
    }
    if let Some(candidates) = event.get("candidates") {
        let mut parts = as_list(candidates)
            .iter()
            .flat_map(|candidate| as_list(&candidate["content"]["parts"]));
        return parts.any(is_filled);
    }
    match event["type"].as_str().or(event["event_type"].as_str()) {
        Some(kind) => !is_ping(kind) && !ANNOUNCEMENTS.iter().any(|part| kind.contains(part)),
        None => is_filled(event),
    }
}

/// Whether these decoded bytes of a reply that is not streamed hold more than white space and comment lines.
pub fn is_content(decoded: &[u8]) -> bool {
    let mut lines = decoded.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.any(|line| !line.is_empty() && !line.starts_with(b":"))
}
