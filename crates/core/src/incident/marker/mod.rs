//! The marker: a hidden last line in an issue's body, which says whose issue it is and holds its state.
//!
//! It reads `<!-- quota-guard v1 KEY JSON -->`. The key is a hash that names the job or the watched workflow. The JSON
//! holds the incident (the job's spell of trouble), so that it is remembered even when the job's cache is lost.
//!
//! Two commands open issues: `run`, which guards a job from inside, and `watch`, which checks a repository's scheduled
//! workflows from outside.

#[cfg(test)]
mod tests;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnError};
use sha2::{Digest, Sha256};

use super::state::Incident;
use crate::slots::logbook::Logbook;
use crate::slots::released::Claim;

const OPENING: &str = "<!-- quota-guard v";
const CLOSING: &str = " -->";
const VERSION: u32 = 1;

/// The content of a marker. Other releases read it too, so its fields' names must not change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marker {
    /// Stands outside the JSON, so that an issue whose state cannot be read is still found.
    #[serde(skip)]
    pub key: String,
    /// Opened by `watch`, not by `run`.
    pub watch: bool,
    /// The watched repository, where the issue had to be opened in another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elsewhere: Option<String>,
    pub workflow_path: Option<String>,
    pub workflow_name: Option<String>,
    /// The branch or pull request that the runs were for. `None` for the default branch, on which schedules run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_branch: Option<String>,
    #[serde(with = "As::<DefaultOnError>")]
    pub incident: Option<Incident>,
    /// What an earlier release of `watch` wrote when it dispatched a run to make up for a lost one.
    #[serde(with = "As::<DefaultOnError>")]
    pub catch_up: Option<Claim>,
    /// Until this time, the run that opened the issue may still be sending its chat messages, so other runs leave that
    /// to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub telling_until: Option<DateTime<Utc>>,
    /// Which run did the work of which slot (scheduled time). Only the "record of runs" issue of an earlier
    /// release has this.
    #[serde(skip_serializing_if = "Logbook::is_empty")]
    pub runs: Logbook,
}

/// The key of the incident of the guarded job with this name.
pub fn run_key(name: &str) -> String {
    key(&format!("run {name}"))
}

/// The key of the issue in which an earlier release recorded the runs of the job whose incident has `incident_key`.
pub fn logbook_key(incident_key: &str) -> String {
    key(&format!("runs {incident_key}"))
}

/// The key of one sibling. Siblings are jobs that share a name, and so a `key`, such as the legs of a matrix.
pub fn sibling_key(key: String, sibling: Option<&str>) -> String {
    match sibling {
        Some(sibling) => format!("{key}.{sibling}"),
        None => key,
    }
}

/// The `KEY` in a sibling's `KEY.SIBLING`, or `None` for any other key. An issue that was opened before the siblings
/// were told apart is filed under it.
pub fn shared_key(key: &str) -> Option<&str> {
    Some(key.split_once('.')?.0)
}

/// The key of `watch`'s incident about a workflow, or about the repository where `path` is empty.
pub fn watch_key(repository: &str, path: &str) -> String {
    key(&format!("watch {} {path}", repository.to_lowercase()))
}

fn key(identity: &str) -> String {
    hex::encode(&Sha256::digest(identity)[..12])
}

impl Marker {
    /// The marker of an issue's body, and the text around it. One that is quoted or fenced does not count.
    pub fn split(body: &str) -> Option<(Self, String)> {
        let (before, rest) = body.rsplit_once(OPENING)?;
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let fences = after
            .lines()
            .filter(|line| line.trim_start().starts_with("```") || line.starts_with("~~~"));
        let starts_its_line = before.is_empty() || before.ends_with('\n');
        // An odd number of fences after the marker means that one of them closes a code block around it.
        let is_fenced = fences.count() % 2 == 1;
        if !starts_its_line || is_fenced {
            return None;
        }
        let mut parts = line.trim_end().strip_suffix(CLOSING)?.splitn(3, ' ');
        let _version: u32 = parts.next()?.parse().ok()?;
        let key = parts.next()?;
        let state = parts.next()?;
        let marker = Self {
            key: key.to_owned(),
            ..serde_json::from_str(state).unwrap_or_default()
        };
        Some((marker, format!("{before}{after}").trim_end().to_owned()))
    }

    /// `text` with this marker as its last line, and no other.
    pub fn attach(&self, text: &str) -> String {
        // Angle brackets are escaped, so that no text in the JSON can end the HTML comment.
        let state = serde_json::to_string(self)
            .unwrap_or_default()
            .replace('<', "\\u003c")
            .replace('>', "\\u003e");
        format!(
            "{}\n\n{OPENING}{VERSION} {} {state}{CLOSING}",
            defuse(text),
            self.key
        )
    }

    /// Whether the issue is about this workflow of its own repository: by path where both know it, else by name.
    pub fn is_about(&self, path: Option<&str>, name: Option<&str>) -> bool {
        if self.elsewhere.is_some() {
            return false;
        }
        match (self.workflow_path.as_deref(), path) {
            (Some(recorded), Some(path)) => recorded == path,
            _ => name.is_some() && self.workflow_name.as_deref() == name,
        }
    }
}

/// Breaks any marker in `text` with an invisible character, so that quoted output cannot pass for a marker.
pub fn defuse(text: &str) -> String {
    text.replace(OPENING, "<!-- quota\u{2060}-guard v")
}
