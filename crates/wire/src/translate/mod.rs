//! Translates a request for a fallback provider that has another API format ("dialect"), and its reply for the client.
//!
//! The request and the reply each pass through a common form, in `neutral`, so a dialect needs one module and not one
//! for each other dialect: `chat`, `gemini`, `interactions`, `messages` and `responses`. Callers start at `request`,
//! which reads a request, `crossing`, which prepares it for the fallback provider, and `reply`.

mod chat;
pub mod crossing;
pub mod error;
mod gemini;
pub mod history;
mod interactions;
mod messages;
pub mod neutral;
pub mod reply;
mod reply_reader;
pub mod request;
mod responses;
pub(crate) mod schema;
pub mod signature;
#[cfg(test)]
mod tests;
pub(crate) mod values;
