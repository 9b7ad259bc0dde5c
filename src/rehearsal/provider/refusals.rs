//! The error replies of a rehearsal's simulated provider. Each has the shape that the imitated provider uses, in words
//! of our own.

use serde_json::{Value, json};

use guard_wire::catalog::ErrorFormat;
use guard_wire::request::Dialect;

use super::answers;
use super::exchange::{SimulatedReply, SimulatedRequest};

/// The made-up limits on requests that the errors quote.
const PER_DAY: u32 = 20;
const PER_MINUTE: u32 = 10;
/// The wait that a per-minute error asks for.
const WAIT_SECONDS: u32 = 21;
/// The wait that a daily-quota error asks for, except in Google's format.
const UNTIL_REFILL_SECONDS: u32 = 72 * 60;

/// The trouble that one request meets.
#[derive(PartialEq, Eq)]
pub enum SimulatedFault {
    DailyQuota,
    PerMinute,
    Overloaded,
    Retired,
    /// The setting with this name is rejected.
    Setting(String),
    /// The reply is a 200 with no text.
    Empty,
}

/// The reply with which the imitated provider would give `call` this trouble.
pub fn of(call: &SimulatedRequest, fault: &SimulatedFault) -> SimulatedReply {
    let model = &call.model;
    let (status, message) = match fault {
        SimulatedFault::Empty => return answers::with_text(call, ""),
        SimulatedFault::DailyQuota => (
            429,
            format!("{model} has reached its limit of {PER_DAY} requests per day."),
        ),
        SimulatedFault::PerMinute => (
            429,
            format!("{model} has reached its limit of {PER_MINUTE} requests per minute."),
        ),
        SimulatedFault::Overloaded => (
            503,
            format!("{model} is overloaded at the moment. Try again later."),
        ),
        SimulatedFault::Retired => (
            404,
            format!("The model {model} was not found: it is no longer available."),
        ),
        SimulatedFault::Setting(name) => (
            400,
            format!("Unsupported parameter: '{name}' is not supported here."),
        ),
    };
    let retry_after = match fault {
        SimulatedFault::DailyQuota => Some(UNTIL_REFILL_SECONDS),
        SimulatedFault::PerMinute => Some(WAIT_SECONDS),
        _ => None,
    };
    match call.provider.profile().error_format {
        // Google's OpenAI-compatible API puts its error into an array.
        ErrorFormat::Google if call.format == Dialect::Chat => {
            SimulatedReply::json(status, &json!([google(call, fault, status, message)]))
        }
        ErrorFormat::Google => SimulatedReply::json(status, &google(call, fault, status, message)),
        ErrorFormat::Anthropic => {
            // Anthropic has a status of its own for an overload.
            let sent = if status == 503 { 529 } else { status };
            SimulatedReply {
                retry_after,
                ..SimulatedReply::json(sent, &anthropic(status, &message))
            }
        }
        ErrorFormat::OpenAi => SimulatedReply {
            retry_after,
            ..SimulatedReply::json(status, &openai(status, &message))
        },
    }
}

/// As at Google, the 429 for a day reads like that for a minute, and both name a short delay. Only the quota's id tells
/// them apart.
fn google(call: &SimulatedRequest, fault: &SimulatedFault, code: u16, message: String) -> Value {
    let status = match code {
        429 => "RESOURCE_EXHAUSTED",
        503 => "UNAVAILABLE",
        404 => "NOT_FOUND",
        _ => "INVALID_ARGUMENT",
    };
    if code != 429 {
        return json!({ "error": { "code": code, "message": message, "status": status } });
    }
    let (period, limit) = if *fault == SimulatedFault::DailyQuota {
        ("Day", PER_DAY)
    } else {
        ("Minute", PER_MINUTE)
    };
    let violation = json!({
        "quotaId": format!("GenerateRequestsPer{period}PerProjectPerModel-FreeTier"),
        "quotaDimensions": { "model": call.model },
        "quotaValue": limit.to_string(),
    });
    let details = json!([
        { "@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation] },
        { "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{WAIT_SECONDS}s") },
    ]);
    let message = format!("This project is over its quota. Retry in {WAIT_SECONDS}s.");
    json!({ "error": { "code": code, "message": message, "status": status, "details": details } })
}

fn anthropic(status: u16, message: &str) -> Value {
    let kind = match status {
        429 => "rate_limit_error",
        503 => "overloaded_error",
        404 => "not_found_error",
        _ => "invalid_request_error",
    };
    json!({ "type": "error", "error": { "type": kind, "message": message } })
}

fn openai(status: u16, message: &str) -> Value {
    let (kind, code) = match status {
        429 => ("requests", Some("rate_limit_exceeded")),
        503 => ("server_error", None),
        404 => ("invalid_request_error", Some("model_not_found")),
        _ => ("invalid_request_error", Some("unsupported_parameter")),
    };
    json!({ "error": { "message": message, "type": kind, "param": null, "code": code } })
}
