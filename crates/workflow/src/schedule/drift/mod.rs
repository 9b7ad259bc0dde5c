//! How late runs start: its rules, wording and setting.

pub mod settings;
pub mod timing;
pub mod usual;
pub mod wording;
