//! What `watch` finds in the history of a schedule.

pub mod catch_up;
pub mod finding;
pub mod grace;
pub mod judge;
pub mod report;
pub mod settings;
