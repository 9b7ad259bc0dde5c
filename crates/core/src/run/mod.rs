//! The decisions of one run: its settings, its plan, what follows each attempt, and what its job remembers of it.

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

#[cfg(test)]
mod tests;
