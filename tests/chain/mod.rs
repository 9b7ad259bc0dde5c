//! The chain: who can be in it, what `auto` stands for, and what is found out about it ahead of need.

mod auto;
mod lists;
mod providers;
mod spelling;
mod substitutes;
mod unusable;

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::provider::answer;
use crate::support::server::{Reply, Server};

/// A model that takes longer over its answer than its provider over the list, which the guard never waits for.
async fn unhurried() -> Server {
    Server::start(|request| answer(request).after(Duration::from_millis(300))).await
}

/// As Gemini lists them.
fn gemini_list(names: &[&str]) -> Reply {
    let model = |name| json!({"name": format!("models/{name}"), "supportedGenerationMethods": ["generateContent"]});
    Reply::json(
        200,
        &json!({"models": names.iter().map(model).collect::<Vec<_>>()}),
    )
}

fn plain(names: &[&str]) -> Value {
    json!({"object": "list", "data": names.iter().map(|id| json!({"id": id, "object": "model"})).collect::<Vec<_>>()})
}
