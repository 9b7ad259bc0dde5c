//! Who is told of trouble, when and where.

pub mod claims;
pub mod deadlines;
pub mod filer;
pub mod notifier;
pub mod tracker;
