//! A request to a rehearsal's simulated provider and its reply, as plain data without the HTTP server.

use serde_json::Value;

use guard_wire::catalog::Provider;
use guard_wire::request::Dialect;

pub struct SimulatedRequest {
    /// The provider to imitate.
    pub provider: Provider,
    pub format: Dialect,
    pub model: String,
    pub body: Value,
    pub streamed: bool,
    /// Whether a stream is sent as server-sent events. Gemini streams a JSON array unless it is asked for those.
    pub wants_events: bool,
}

pub struct SimulatedReply {
    pub status: u16,
    pub content_type: &'static str,
    /// In seconds.
    pub retry_after: Option<u32>,
    pub body: String,
}

impl SimulatedReply {
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", format!("{body:#}\n"))
    }

    pub fn new(status: u16, content_type: &'static str, body: String) -> Self {
        Self {
            status,
            content_type,
            retry_after: None,
            body,
        }
    }
}

impl SimulatedRequest {
    /// The object that holds settings such as the temperature. Only Gemini keeps them apart from the rest of the body.
    pub fn settings(&self) -> &Value {
        match self.format {
            Dialect::Gemini => self
                .body
                .get("generationConfig")
                .unwrap_or(&self.body["generation_config"]),
            _ => &self.body,
        }
    }
}
