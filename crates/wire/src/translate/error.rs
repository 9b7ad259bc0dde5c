//! Writes an error in the shape that the SDKs of each API format ("dialect") read, so that a client raises its usual
//! exception for an error that came from another provider or from the guard.

use serde_json::{Value, json};

use crate::request::Dialect;

/// The body of a reply with this HTTP status.
pub fn body(dialect: Dialect, status: u16, message: &str) -> Value {
    let (google_status, error_type) = match status {
        401 => ("UNAUTHENTICATED", "authentication_error"),
        402 => ("FAILED_PRECONDITION", "billing_error"),
        403 => ("PERMISSION_DENIED", "permission_error"),
        404 | 410 => ("NOT_FOUND", "not_found_error"),
        429 => ("RESOURCE_EXHAUSTED", "rate_limit_error"),
        503 | 529 => ("UNAVAILABLE", "overloaded_error"),
        500.. => ("INTERNAL", "api_error"),
        _ => ("INVALID_ARGUMENT", "invalid_request_error"),
    };
    match dialect {
        Dialect::Gemini => {
            json!({ "error": { "code": status, "message": message, "status": google_status } })
        }
        Dialect::Interactions => {
            json!({ "error": { "code": google_status.to_lowercase(), "message": message } })
        }
        Dialect::Messages => {
            json!({ "type": "error", "error": { "type": error_type, "message": message } })
        }
        Dialect::Chat | Dialect::Responses | Dialect::Embedding => json!({
            "error": { "message": message, "type": error_type, "param": null, "code": null },
        }),
    }
}

/// The event that ends a stream in an error, once it is too late to send an HTTP status.
pub fn event(dialect: Dialect, status: u16, message: &str) -> Value {
    let mut event = body(dialect, status, message);
    match dialect {
        Dialect::Interactions => event["event_type"] = "error".into(),
        Dialect::Responses => {
            // The API documents `type` and `message`, but OpenAI's SDKs raise an exception only if the event has an
            // `error` field, so it has all three.
            event["type"] = "error".into();
            event["message"] = message.into();
        }
        Dialect::Gemini | Dialect::Chat | Dialect::Messages | Dialect::Embedding => {}
    }
    event
}
