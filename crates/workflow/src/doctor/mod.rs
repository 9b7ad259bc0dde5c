//! What the `doctor` command finds in workflow files, and how it shows that.
//!
//! `audit` runs the checks, each of which has a file of its own, and `page` shows the result.

pub mod audit;
pub(crate) mod backup_lines;
pub(crate) mod backup_proposal;
pub(crate) mod conditions;
mod crons;
pub(crate) mod expression;
pub mod job_action;
pub mod page;
pub(crate) mod permissions;
mod placement;
pub mod problem;
pub mod settings;
pub mod setup;
pub(crate) mod skipping;
mod timeline;
