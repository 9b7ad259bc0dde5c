//! What was written against a release, or by it, keeps working. Each folder here holds the files of one release.
//!
//! To record a release, check it out and run the tests that are named `full_recording_of_a_release`:
//!
//! ```sh
//! QUOTA_GUARD_BINARY=dist/linux-x64/quota-guard QUOTA_GUARD_RECORD=tests/release/COMMIT \
//!     cargo test full_recording_of_a_release -- --ignored
//! ```
//!
//! Recorded files are never edited or recorded again, because they stand for what users already have.

mod backup;
mod digest;
mod fixtures;
mod interface;
mod job;
mod step;

use serde_json::{Value, json};

use crate::support::github::GitHub;
use crate::support::guard::Guard;
use crate::support::provider::Guarded;

/// State that cannot be read costs only a warning, so a good outcome alone does not show that it was read.
fn assert_no_warning(run: &Guarded) {
    assert_eq!(run.report["warnings"], json!([]), "{run:?}");
}

/// For a run that sends no model request, which may be warned of just that.
fn assert_no_warning_about_state(run: &Guarded) {
    let warnings = run.report["warnings"].to_string();
    assert!(!warnings.contains("could not be read"), "{run:?}");
}

/// The recovery was told in the issue that the release opened, and no second issue was opened.
fn assert_the_one_issue_is_closed(github: &GitHub) {
    let issues = github.issues();
    assert_eq!(issues.len(), 1, "{issues:?}");
    assert!(!issues[0].open, "{issues:?}");
    assert_eq!(issues[0].comments.len(), 1, "{issues:?}");
}

/// What `status` says of the only job in the state folder.
async fn status(guard: &Guard) -> Value {
    let ran = guard.call(&["status", "--json"]).await;
    assert_eq!(ran.stderr, "");
    let jobs = ran.json()["jobs"].take();
    assert_eq!(jobs.as_array().unwrap().len(), 1, "{jobs}");
    jobs[0].clone()
}

/// One field of each object in a JSON list.
fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}
