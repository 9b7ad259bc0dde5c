//! The GitHub side of backup runs, which are scheduled some hours after a job's real run in case that one is lost.
//!
//! The decisions are in `guard_core::backup`.

pub mod issue;
