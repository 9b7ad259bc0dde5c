//! Replies in the providers' formats, and helpers, that the tests of several modules share.

use crate::classify::classify;
use crate::diagnosis::Diagnosis;
use chrono::{DateTime, Utc};
use http::HeaderMap;
use serde_json::json;

const NOW: &str = "2026-07-14T12:00:00Z";
pub const DAY: &str = "GenerateRequestsPerDayPerProjectPerModel-FreeTier";
pub const MINUTE: &str = "GenerateRequestsPerMinutePerProjectPerModel-FreeTier";

pub fn now() -> DateTime<Utc> {
    NOW.parse().unwrap()
}

pub fn judge(status: u16, headers: &[(&'static str, &str)], body: &str) -> Option<Diagnosis> {
    let headers: HeaderMap = headers
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    classify(status, &headers, body.as_bytes(), now())
}

pub fn error(message: &str) -> String {
    json!({ "error": { "message": message } }).to_string()
}

/// Gemini's 429, which names a short delay whichever quota is spent.
pub fn gemini_quota(violations: &[(&str, Option<&str>)]) -> String {
    let violation = |(id, value): &(&str, Option<&str>)| {
        let mut violation =
            json!({ "quotaId": id, "quotaDimensions": { "model": "gemini-9-flash" } });
        if let Some(value) = value {
            violation["quotaValue"] = json!(value);
        }
        violation
    };
    let details = json!([
        { "@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": violations.iter().map(violation).collect::<Vec<_>>() },
        { "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "12s" },
    ]);
    let message = "You exceeded your current quota, please check your plan and billing details.";
    let body = json!({ "error": { "code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details } });
    serde_json::to_string_pretty(&body).unwrap()
}

/// `sample` with a few random cuts and insertions.
pub fn mutate(random: &mut fastrand::Rng, sample: &str) -> Vec<u8> {
    let pieces = [
        "\"",
        "\\",
        "{",
        "}",
        "[",
        "]",
        "\n",
        "\r\n",
        "é",
        "\\ud83d",
        "99999999999999999999999",
        "data:",
        "│",
        "\x1b[",
    ];
    let mut bytes = sample.as_bytes().to_vec();
    for _ in 0..random.usize(1..6) {
        let at = random.usize(..=bytes.len());
        match random.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.u8(..)),
            2 => drop(bytes.drain(at..bytes.len().min(at + 9))),
            _ => drop(bytes.splice(at..at, random.choice(pieces).unwrap().bytes())),
        }
    }
    bytes
}

/// A list of models in the format of OpenAI.
pub fn plain(names: &[&str]) -> serde_json::Value {
    json!({"object": "list", "data": names.iter().map(|id| json!({"id": id, "object": "model"})).collect::<Vec<_>>()})
}
