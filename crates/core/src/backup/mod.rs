//! Decides which run does the work of a slot, in a job that has backup runs.
//!
//! A slot is one scheduled time of the job, and its real run is the one that GitHub starts for it. A backup run is
//! scheduled some hours later, and works only if the slot is still undelivered. The logbook records what each run did
//! about its slot.

pub mod decide;
pub mod filter;
pub mod turn;
