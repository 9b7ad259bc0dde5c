//! The `explain` command. The samples are written for these tests, in the providers' formats.

mod explain;

use serde_json::json;

const NOW: &str = "2026-07-14T12:00:00Z";
const DAY: &str = "GenerateRequestsPerDayPerProjectPerModel-FreeTier";

fn error(message: &str) -> String {
    json!({ "error": { "message": message } }).to_string()
}

/// Gemini's 429, which names a short delay whichever quota is spent.
fn gemini_quota(violations: &[(&str, Option<&str>)]) -> String {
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
