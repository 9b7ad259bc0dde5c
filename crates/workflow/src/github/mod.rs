//! What GitHub's API says of runs and workflows, and the permissions of a token.

pub mod model;
pub mod permission;
