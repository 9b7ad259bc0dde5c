//! The sample script that a rehearsal guards when the user gives no command. It is this binary, started with a hidden
//! flag. It asks the gateway once, with a tuning setting, and fails if it is refused.

use anyhow::{Context, Result, ensure};
use reqwest::Client;
use serde_json::{Value, json};

use guard_base::env::Env;
use guard_io::http;

use crate::rehearsal::plan::{MAIN_MODEL, TIME_LIMIT};

pub const FLAG: &str = "sample-script";
pub const ARGUMENTS: [&str; 2] = ["rehearse", "--sample-script"];

/// Makes the request, and gives the answer's text.
pub async fn ask(env: &Env) -> Result<String> {
    let base = env.get("QUOTA_GUARD_GATEWAY");
    let base = base.context(
        "the sample script runs only inside a rehearsal; try `quota-guard rehearse outage`",
    )?;
    let body = json!({
        "contents": [{ "parts": [{ "text": "Summarise today's news." }] }],
        "generationConfig": { "thinkingConfig": { "thinkingBudget": 0 } },
    });
    let client = http::build(Client::builder().no_proxy().timeout(TIME_LIMIT))?;
    let request = client
        .post(format!(
            "{base}/GOOGLE_GEMINI_BASE_URL/v1beta/models/{MAIN_MODEL}:generateContent"
        ))
        .json(&body);
    let request = request.header(
        "x-goog-api-key",
        env.get("GEMINI_API_KEY").unwrap_or_default(),
    );
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    ensure!(
        response.status().is_success(),
        "the model refused, with HTTP {}",
        response.status().as_u16()
    );
    let answer: Value = response.json().await.map_err(reqwest::Error::without_url)?;
    let text = answer
        .pointer("/candidates/0/content/parts/0/text")
        .and_then(Value::as_str);
    Ok(text.context("the answer has no text")?.to_owned())
}
