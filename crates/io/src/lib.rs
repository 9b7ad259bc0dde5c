//! The input and output that the guard and the digest share: the clock, files, HTTP, signals and the Actions runner.

pub mod actions;
pub mod clock;
pub mod console;
pub mod files;
pub mod http;
pub mod programs;
pub mod send;
pub mod signals;
