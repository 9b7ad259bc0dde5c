//! Whether a branch or a pull request can still have runs.

use serde_json::Value;

use guard_base::github::PULL_REQUEST;
use guard_workflow::github::permission::{Access, Scope};

use super::error::{Kind, Purpose};
use super::{Repo, encode};

const READ: Purpose = Purpose::new("look for the branch", Scope::Contents, Access::Read);

impl Repo {
    /// Takes a `Context::side_branch`. False in any doubt.
    pub async fn is_gone(&self, side_branch: &str) -> bool {
        if let Some(number) = side_branch.strip_prefix(PULL_REQUEST) {
            let pull = self
                .get::<Value>(READ, &format!("/issues/{}", encode(number)))
                .await;
            return pull.is_ok_and(|pull| pull["state"] == "closed");
        }
        match self
            .get::<Value>(READ, &format!("/branches/{}", encode(side_branch)))
            .await
        {
            // GitHub redirects from the old name of a renamed branch.
            Ok(branch) => branch["name"]
                .as_str()
                .is_some_and(|name| name != side_branch),
            // A bare 404 may only mean that the token cannot see it.
            Err(error) => {
                error.kind == Kind::NotFound && error.to_string().contains("Branch not found")
            }
        }
    }
}
