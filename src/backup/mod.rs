//! Backup runs, which deliver a slot that its real run did not.

pub mod issue;
