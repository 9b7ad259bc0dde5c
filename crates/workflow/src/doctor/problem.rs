//! One finding of the `doctor` command: something that is wrong with a workflow file, and its fix.

use serde::Serialize;

/// Sorts with the gravest first. Only an error makes `doctor` fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Advice,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    /// The name under which the manual lists this kind of finding, such as `invalid_cron`.
    pub id: &'static str,
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub message: String,
    pub fix: String,
    /// A better cron, where the fix is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
}

impl Problem {
    /// Makes a problem that has no file and line until [`Self::at`] gives them.
    pub fn new(
        severity: Severity,
        id: &'static str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            id,
            severity,
            file: String::new(),
            line: 0,
            message: message.into(),
            fix: fix.into(),
            cron: None,
        }
    }

    /// Replaces the fix with the advice to write `cron`, if one is given.
    pub fn or_write(self, cron: Option<impl ToString>) -> Self {
        let Some(cron) = cron.map(|cron| cron.to_string()) else {
            return self;
        };
        Self {
            fix: format!("Write `cron: \"{cron}\"`."),
            cron: Some(cron),
            ..self
        }
    }

    pub fn at(self, file: &str, line: usize) -> Self {
        Self {
            file: file.to_owned(),
            line,
            ..self
        }
    }
}
