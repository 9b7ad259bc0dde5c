//! Translates a request for a fallback provider that has another API format ("dialect"), and its reply for the client.
//!
//! Both pass through one form, in `neutral`, so each dialect needs one module and not one for each other dialect:
//! `chat`, `gemini`, `interactions`, `messages` and `responses`. The ways in are `crossing`, which chooses the
//! dialect, `request` and `reply`.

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
mod schema;
pub mod signature;
#[cfg(test)]
mod tests;
mod values;
