//! The edits by which `init` guards a workflow.

mod backups;
pub mod change;
mod draft;
mod layout;
mod node;
mod note;
mod permissions;
pub mod question;
pub mod scopes;
