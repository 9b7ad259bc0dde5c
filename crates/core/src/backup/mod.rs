//! Which run delivers a slot, in a job that has backup runs.

pub mod decide;
pub mod filter;
pub mod turn;
