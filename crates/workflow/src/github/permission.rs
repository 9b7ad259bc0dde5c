//! The permissions of a workflow's `GITHUB_TOKEN` that the guard can need.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Actions,
    Contents,
    Issues,
}

/// Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    None,
    Read,
    Write,
}

/// Shown as a workflow file has it, such as `issues: write`.
#[derive(Clone, Copy)]
pub struct Permission(pub Scope, pub Access);

impl fmt::Display for Permission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.0, self.1)
    }
}
