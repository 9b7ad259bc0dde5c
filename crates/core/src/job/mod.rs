//! What the job action decides about a whole job and its steps.

pub mod ending;
pub mod outline;
pub mod settings;
