//! The digest's file of settings, and what each part of it means.

pub mod config;
pub mod endpoint;
pub mod exclude;
pub mod keys;
pub mod language;
pub mod letter;
pub mod source;
pub mod tongues;
