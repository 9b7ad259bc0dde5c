//! The clock, files, HTTP, signals and the runner's commands, for the guard and the digest.

pub mod actions;
pub mod clock;
pub mod console;
pub mod files;
pub mod http;
pub mod programs;
pub mod send;
pub mod signals;
