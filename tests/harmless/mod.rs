//! The guard never makes a working job worse.

mod addresses;
mod commands;
mod differential;
mod generated;
mod memory;
mod output;
mod own_trouble;
mod secrets;
mod starting;
mod telling;
mod verdicts;
mod waits;
mod workflow_secrets;
