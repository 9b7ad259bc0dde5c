//! Reads, audits and edits workflow files and their crons.

pub mod doctor;
pub mod github;
pub mod init;
pub mod schedule;
