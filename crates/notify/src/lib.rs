//! What the guard sends to chat services and to a heartbeat service, and what their replies mean. Nothing here sends.

pub mod chat;
pub mod heartbeat;
pub mod settings;
