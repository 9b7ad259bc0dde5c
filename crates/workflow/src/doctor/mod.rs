//! What `doctor` finds in a workflow, and how it shows that.

pub mod audit;
pub mod backup_lines;
mod crons;
pub mod expression;
pub mod job_action;
pub mod page;
mod placement;
pub mod problem;
pub mod settings;
pub mod setup;
pub mod skipping;
mod timeline;
