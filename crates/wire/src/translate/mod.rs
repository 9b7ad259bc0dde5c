//! Carries a request to a provider of another dialect, and its reply back, through one neutral form.

mod chat;
pub mod crossing;
pub mod error;
mod gemini;
pub mod history;
mod interactions;
mod messages;
pub mod neutral;
pub mod reply;
pub mod request;
mod responses;
mod schema;
pub mod signature;
mod values;
