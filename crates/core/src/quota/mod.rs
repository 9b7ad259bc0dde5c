//! What is left of each quota, how fast to spend it, and the answers already paid for.

pub mod client_timeout;
pub mod decide;
pub mod failure;
mod health;
pub mod ladder;
pub mod ledger;
pub mod replay;
pub mod router;
pub mod settings;
pub mod start;
