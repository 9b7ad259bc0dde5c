//! Reads, audits and edits GitHub workflow files and their crons. It is given text and the time, and does no I/O.
//!
//! `schedule` turns crons into times, `file` reads a workflow, and `drift` says how late a run is. `doctor` finds what
//! is wrong with a workflow, and `init` edits it. `github` holds the types of GitHub's replies and permissions, which
//! other crates share.

pub mod doctor;
pub mod drift;
pub mod file;
pub mod github;
pub mod init;
pub mod schedule;
