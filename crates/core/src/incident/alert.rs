//! What there is to tell, and what came of telling it.

use guard_base::github::Context;
use guard_notify::chat::Message;

use super::result::RunResult;
use crate::record::markdown;
use crate::record::report::Report;

/// With secrets already removed.
pub struct Alert {
    pub name: String,
    pub result: RunResult,
    /// A few plain words for the issue's title, such as `daily quota spent`.
    pub headline: String,
    /// The issue's Markdown, under 50,000 characters.
    pub body: String,
    pub message: Message,
}

impl Alert {
    pub fn of_run(report: &Report, context: &Context, result: RunResult) -> Self {
        let (name, headline) = (report.name.clone(), report.headline.clone());
        Self {
            name,
            result,
            headline,
            body: markdown::issue(report, context),
            message: report.message(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Announcement {
    pub issue_url: Option<String>,
    /// A person should have been told and no channel took the message: the step must be red.
    pub unheard: bool,
    /// There is trouble, and `alert_after` holds it back.
    pub is_kept_quiet: bool,
    pub warnings: Vec<String>,
}
