//! Reads, audits and edits GitHub workflow files and their crons. It is given text and the time, and does no I/O.
//!
//! `schedule` reads a workflow, `doctor` finds what is wrong with it, and `init` edits it. `github` holds the types
//! of GitHub's replies and permissions, which other crates share.

pub mod doctor;
pub mod github;
pub mod init;
pub mod schedule;
