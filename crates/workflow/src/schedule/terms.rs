//! What a workflow file says of the terms that a job runs on.

use serde::{Deserialize, Serialize};

use super::secrets::JobSecrets;
use super::yaml;
use super::yaml::Value;

/// The default knows nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobTerms {
    /// It has no `timeout-minutes`, not even as an expression.
    pub has_default_timeout: bool,
    /// Its `runs-on` as written, where that is one label.
    pub runner: Option<String>,
    /// Its own `cache-mode`, else the workflow's.
    pub cache_mode: Option<String>,
    pub secrets: JobSecrets,
}

impl JobTerms {
    pub fn read(job: &Value, workflow: &Value) -> Self {
        // A called job runs on its own file's terms, though it may have its caller's id.
        if job.get("uses").is_some() {
            return Self::default();
        }
        let label = match job["runs-on"].as_sequence().map(Vec::as_slice) {
            Some([only]) => only,
            _ => &job["runs-on"],
        };
        Self {
            has_default_timeout: job.get("timeout-minutes").is_none(),
            runner: yaml::text(label),
            cache_mode: yaml::text(&job["cache-mode"])
                .or_else(|| yaml::text(&workflow["cache-mode"])),
            secrets: JobSecrets::read(job, workflow),
        }
    }

    /// `matrix` holds the job's matrix values, for a label such as `${{ matrix.os }}`.
    pub fn runs_on(&self, label: &str, matrix: &serde_json::Value) -> bool {
        let written: String = self
            .runner
            .iter()
            .flat_map(|runner| runner.split_whitespace())
            .collect();
        let key = written
            .strip_prefix("${{matrix.")
            .and_then(|rest| rest.strip_suffix("}}"));
        key.and_then(|key| matrix[key].as_str())
            .unwrap_or(&written)
            .eq_ignore_ascii_case(label)
    }
}
