//! The scopes that a workflow's `permissions` block can name, such as `contents`, for the blocks that `init`
//! writes. A test compares them with those of GitHub's own parser.

use std::collections::BTreeMap;

use crate::github::permission::Access;

/// The access that a block gives, by the scope's name.
pub type Grants = BTreeMap<String, Access>;

const READ_OR_WRITE: [&str; 16] = [
    "actions",
    "artifact-metadata",
    "attestations",
    "checks",
    "code-quality",
    "contents",
    "deployments",
    "discussions",
    "drives",
    "issues",
    "packages",
    "pages",
    "pull-requests",
    "repository-projects",
    "security-events",
    "statuses",
];
const READ_ONLY: [&str; 2] = ["models", "vulnerability-alerts"];
const WRITE_ONLY: [&str; 2] = ["copilot-requests", "id-token"];

/// What `read-all` stands for.
pub fn read_all() -> Grants {
    READ_OR_WRITE
        .iter()
        .chain(&READ_ONLY)
        .map(|scope| ((*scope).to_owned(), Access::Read))
        .collect()
}

/// The least that a job without `permissions` has, whichever default its repository has chosen.
pub fn least_default() -> Grants {
    Grants::from(["contents", "packages"].map(|scope| (scope.to_owned(), Access::Read)))
}

/// Whether GitHub knows the scope, and takes this access for it.
pub fn allows(scope: &str, access: Access) -> bool {
    let one_sided = if access == Access::Write {
        WRITE_ONLY
    } else {
        READ_ONLY
    };
    READ_OR_WRITE.contains(&scope) || one_sided.contains(&scope)
}

/// Gives the scope at least this access. It never lowers what `grants` has.
pub fn raise(grants: &mut Grants, scope: &str, access: Access) {
    let held = grants.entry(scope.to_owned()).or_insert(access);
    *held = access.max(*held);
}
