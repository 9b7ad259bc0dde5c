//! When workflows are meant to start, and how far a run is from that.

pub mod cron;
pub mod drift;
pub mod lines;
pub mod order;
pub mod runs;
mod secrets;
pub mod shells;
mod signs;
pub mod slots;
pub mod steps;
pub mod terms;
pub mod workflow;
pub mod yaml;
