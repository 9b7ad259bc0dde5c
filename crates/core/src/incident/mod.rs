//! Who is told of trouble, when, and in which words.

pub mod alert;
pub mod catch_up;
pub mod claim;
pub mod filing;
pub mod marker;
pub mod result;
pub mod state;
pub mod wording;
