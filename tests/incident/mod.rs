mod client;
mod issue;
pub mod job;
mod marker;
mod telling;
