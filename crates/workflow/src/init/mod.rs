//! The edits by which the `init` command puts the guard into a workflow file.
//!
//! `change` decides what a file becomes, with `permissions` and `backups` for those parts. `draft` makes each edit
//! in the text, using `node` to find where it goes and `layout` to write it.

mod backups;
pub mod change;
mod draft;
mod layout;
mod node;
mod note;
mod permissions;
pub mod question;
pub mod scopes;
