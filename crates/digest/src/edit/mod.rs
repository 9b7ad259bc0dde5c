//! The edit stage: has the model score, summarise and explain the stories.
//!
//! `editor` decides what to ask and in how many requests. `prompt` writes each request, `model` sends it to the address
//! that `endpoint` finds, and `answer` reads the reply. `repeats` joins the stories that the model says are one,
//! `article` fetches fuller text for the top stories, and `shortfall` words what the edition still lacks.

mod answer;
mod article;
pub(crate) mod editor;
mod endpoint;
mod model;
pub mod prompt;
mod repeats;
mod shortfall;
