//! Reads workflow files: when they are meant to start, what their jobs and steps are, and how late a run is.
//!
//! `workflow` is the way in. `cron` and `slots` turn crons into times, and `drift` compares runs with those times.
//! `order`, `steps`, `shells`, `signs`, `secrets` and `terms` each read one aspect of a job.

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
