//! An error in the shape that a dialect's SDKs read.

use serde_json::{Value, json};

use crate::request::Dialect;

pub fn body(dialect: Dialect, status: u16, message: &str) -> Value {
    let (google, kind) = match status {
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
            json!({ "error": { "code": status, "message": message, "status": google } })
        }
        Dialect::Interactions => {
            json!({ "error": { "code": google.to_lowercase(), "message": message } })
        }
        Dialect::Messages => {
            json!({ "type": "error", "error": { "type": kind, "message": message } })
        }
        _ => json!({ "error": { "message": message, "type": kind, "param": null, "code": null } }),
    }
}

pub fn event(dialect: Dialect, status: u16, message: &str) -> Value {
    let mut event = body(dialect, status, message);
    match dialect {
        Dialect::Interactions => event["event_type"] = "error".into(),
        // The event's own fields, beside the `error` on which OpenAI's SDKs raise.
        Dialect::Responses => (event["type"], event["message"]) = ("error".into(), message.into()),
        _ => {}
    }
    event
}
