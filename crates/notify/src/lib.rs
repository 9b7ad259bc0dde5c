//! Chat services and the heartbeat.

pub mod chat;
pub mod heartbeat;
pub mod settings;
