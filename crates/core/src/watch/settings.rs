//! What `watch` looks at, and what it may do about it.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use itertools::Itertools;

use guard_base::env::Env;
use guard_base::github::Context;
use guard_base::input::{Input, InputValues, inputs};
use guard_base::values;

const REPOSITORY_LIMIT: usize = 200;

inputs! {
    REPO: "repo", "Repositories to watch, each as OWNER/NAME; by default this one";
    GRACE: "grace", "How late a scheduled run may be; by default learned from each workflow's past runs";
    KEEPALIVE: "keepalive" = "false", "Enable schedules that GitHub has turned off, or soon will, for inactivity";
    CATCH_UP: "catch_up" = "false", "Start a guarded workflow once for a slot that was missed or deferred";
    STATE_DIR: "state_dir", "A folder kept between runs, which stops repeated messages where no issue can be kept";
}

pub fn inputs() -> impl Iterator<Item = &'static Input> {
    INPUTS.iter().chain(guard_notify::settings::INPUTS)
}

pub struct Watch {
    pub repositories: Vec<String>,
    pub grace: Option<Duration>,
    pub keepalive: bool,
    pub catch_up: bool,
    pub state_dir: Option<PathBuf>,
    /// How long the repository that `watch` runs in keeps its runs.
    pub retention_days: Option<u16>,
}

impl Watch {
    /// A bad entry is recorded in `given`, and the other repositories are still watched.
    pub fn read(given: &InputValues, context: &Context, env: &Env) -> Self {
        let entries = values::list(
            given
                .text(REPO)
                .or(context.repository.as_deref())
                .unwrap_or_default(),
        );
        if entries.is_empty() {
            given.complain(
                REPO,
                "no repository is named; pass --repo OWNER/NAME, or set GITHUB_REPOSITORY",
            );
        }
        let mut repositories: Vec<String> = Vec::new();
        let words = entries.iter().flat_map(|entry| {
            entry
                .split_whitespace()
                .take_while(|word| !word.starts_with('#'))
        });
        for word in words {
            match repository(word) {
                Ok(name)
                    if repositories
                        .iter()
                        .any(|known| known.eq_ignore_ascii_case(&name)) => {}
                Ok(_) if repositories.len() == REPOSITORY_LIMIT => {
                    given.complain(
                        REPO,
                        format!("only the first {REPOSITORY_LIMIT} are watched; split the list"),
                    );
                    break;
                }
                Ok(name) => repositories.push(name),
                Err(error) => given.complain(REPO, error),
            }
        }
        Self {
            repositories,
            grace: given.optional(GRACE, values::duration),
            keepalive: given.value(KEEPALIVE, values::switch),
            catch_up: given.value(CATCH_UP, values::switch),
            state_dir: given.text(STATE_DIR).map(|text| env.path(text)),
            retention_days: env
                .get("GITHUB_RETENTION_DAYS")
                .and_then(|days| days.parse().ok())
                .filter(|days| *days > 0),
        }
    }
}

/// `OWNER/NAME`, also out of a web or clone address.
fn repository(text: &str) -> Result<String> {
    let path = match text.split_once("://") {
        Some((_, address)) => address.split('/').skip(1).take(2).join("/"),
        None => text
            .rsplit(':')
            .next()
            .unwrap_or(text)
            .trim_start_matches("github.com/")
            .to_owned(),
    };
    let path = path.trim_end_matches('/').trim_end_matches(".git");
    let is_name = |part: &str| {
        !part.trim_matches('.').is_empty()
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    // Not `text`: a clone address may hold a token.
    ensure!(
        path.split_once('/')
            .is_some_and(|(owner, name)| is_name(owner) && is_name(name)),
        "`{path}` is not a repository; write it as OWNER/NAME"
    );
    Ok(path.to_owned())
}
