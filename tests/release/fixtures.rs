//! Writes a release's files, and puts them back where a later run finds them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::support::github::{BOT, GitHub, Issue};
use crate::support::guard::Guard;
use crate::support::root;

/// The folder of one release, named by its commit.
#[derive(Clone, Copy, Debug)]
pub struct Release(&'static str);

pub const RELEASE_6897E55: Release = Release("6897e55");
pub const RELEASE_689E32B: Release = Release("689e32b");
pub const RELEASES: [Release; 2] = [RELEASE_6897E55, RELEASE_689E32B];

/// The folder that a recording fills.
pub struct Recording(PathBuf);

#[derive(Serialize, Deserialize)]
struct RecordedIssue {
    title: String,
    open: bool,
    labels: Vec<String>,
    body: String,
}

impl Release {
    fn path(self, name: &str) -> PathBuf {
        root().join("tests/release").join(self.0).join(name)
    }

    pub fn read(self, name: &str) -> String {
        std::fs::read_to_string(self.path(name))
            .unwrap_or_else(|error| panic!("{self:?}, {name}: {error}"))
    }

    /// Copies a recorded folder into the job's own, since a run writes to what it opens.
    pub fn restore(self, name: &str, guard: &Guard, destination: &str) {
        copy(&self.path(name), &guard.path(destination));
    }

    pub fn restore_issue(self, name: &str, github: &GitHub) {
        let recorded: RecordedIssue = serde_json::from_str(&self.read(name)).unwrap();
        github.repo(|repo| {
            let issue = repo.issue(BOT, &recorded.title, &recorded.body);
            issue.open = recorded.open;
            issue.labels = recorded.labels;
        });
    }
}

impl Recording {
    pub fn start() -> Self {
        let has_binary = std::env::var_os("QUOTA_GUARD_BINARY").is_some();
        assert!(
            has_binary,
            "set QUOTA_GUARD_BINARY to the binary that the release shipped"
        );
        let folder =
            std::env::var_os("QUOTA_GUARD_RECORD").expect("set QUOTA_GUARD_RECORD to a new folder");
        Self(root().join(folder))
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.new_path(name), text).unwrap();
    }

    /// Keeps a file, or a folder with all that is in it.
    pub fn keep(&self, name: &str, source: &Path) {
        copy(source, &self.new_path(name));
    }

    pub fn keep_issue(&self, name: &str, issue: &Issue) {
        let Issue {
            title,
            open,
            labels,
            body,
            ..
        } = issue.clone();
        let recorded = RecordedIssue {
            title,
            open,
            labels,
            body,
        };
        self.write(name, &serde_json::to_string_pretty(&recorded).unwrap());
    }

    fn new_path(&self, name: &str) -> PathBuf {
        let path = self.0.join(name);
        assert!(
            !path.exists(),
            "{} is recorded already; name a new folder",
            path.display()
        );
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }
}

fn copy(from: &Path, to: &Path) {
    let status = std::process::Command::new("cp")
        .arg("-R")
        .args([from, to])
        .status()
        .unwrap();
    assert!(status.success());
}
