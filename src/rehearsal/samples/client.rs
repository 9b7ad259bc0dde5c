//! The sample script that some scenarios of a rehearsal guard when the user gives no command. It is this binary,
//! started with a hidden flag. It sends one Gemini request to the gateway, the guard's local server, and fails if that
//! is refused. The request has a tuning setting, `thinkingBudget`, for the scenario in which a model rejects one.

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
    // The first part of the path names the variable for the provider's address, which tells the gateway where to send
    // it.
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
