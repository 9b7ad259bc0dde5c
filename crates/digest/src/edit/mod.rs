//! Has the model score, summarise and explain the stories.

mod answer;
mod article;
pub mod editor;
mod model;
pub mod prompt;
