//! Decides how a run spends the quota of its models: whether it starts, which model gets each request, and how fast.
//!
//! `ledger` remembers what has been spent, across runs. `start` reads it before the command begins. While the command
//! runs, `decide` leads each request along its chain (the models that may answer it, in order of preference), and
//! asks `router` which of them to try next.

pub mod attempts;
pub mod client_timeout;
pub mod decide;
mod doubt;
pub mod failure;
mod health;
mod ladder;
pub mod ledger;
pub mod replay;
pub mod router;
pub mod settings;
pub mod start;
