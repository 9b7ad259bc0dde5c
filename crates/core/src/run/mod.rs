//! A run's settings, its plan, and what a job remembers between runs.

pub mod attempt;
pub mod cache;
pub mod deadline;
pub mod plan;
pub mod reach;
pub mod settings;
pub mod shell;
pub mod sibling;
pub mod state;
pub mod task;
