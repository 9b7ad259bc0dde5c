//! Keeps a scheduled language-model job delivering when quota runs out, and tells a person when it cannot.
//!
//! The product is the command line and the GitHub Action. This library exposes only their entry point.

mod artifact;
mod cli;
mod doctor;
mod explain;
mod github;
mod incident;
mod init;
mod job;
mod language;
mod rehearsal;
mod run;
mod status;
mod watch;
mod workflows;

pub use cli::main;

/// Opens some modules to the test suite. It is not a public interface.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! open {
        ($($module:ident),*) => { $(pub mod $module { pub use crate::$module::*; })* };
    }
    open!(artifact, github, incident, run, workflows);
}
