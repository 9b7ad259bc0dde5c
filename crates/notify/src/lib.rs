//! What quota-guard sends to chat services and to a heartbeat service (one that raises the alarm when a job's pings
//! stop), and what their replies mean. This crate only builds requests and judges replies: `guard_io::send` makes the
//! calls.

pub mod chat;
pub mod heartbeat;
pub mod settings;
