//! The model providers: their addresses, keys, wire formats, errors and quota days.

pub mod advice;
pub mod answer;
mod belonging;
pub mod catalog;
mod ceiling;
pub mod chain;
pub mod classify;
pub mod diagnosis;
pub mod explanation;
mod fields;
pub mod hosts;
pub mod keys;
pub mod limits;
pub mod lists;
pub mod live_search;
pub mod logs;
pub mod request;
pub mod reset;
pub mod routes;
pub mod settings;
pub mod tokens;
pub mod translate;
pub mod tuning;
pub mod upstream;
pub mod variables;
