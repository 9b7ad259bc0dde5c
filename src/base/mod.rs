//! What every feature uses: the clock, text, secrets, files and the way a setting is declared.

pub mod actions;
pub mod clock;
pub mod console;
pub mod env;
pub mod files;
pub mod http;
pub mod input;
pub mod lock;
pub mod pattern;
pub mod programs;
pub mod redact;
pub mod secrets;
pub mod signals;
pub mod text;
pub mod values;
