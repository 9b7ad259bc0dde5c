//! What goes into telling people about a run (`Alert`), and what comes out of it (`Announcement`).
//!
//! An alert is made for every run, good or bad. Whether it is sent depends on the job's incident, which is the
//! stretch of bad runs that the job is in, if any. The sibling module `state` decides that.

use guard_base::github::Context;
use guard_notify::chat::Message;

use super::result::RunResult;
use crate::record::markdown;
use crate::record::report::Report;

/// One run, or one finding of the watchdog `watch`, worded for an issue and for chat. The report that it is made from
/// has had its secrets removed.
pub struct Alert {
    /// The job's name.
    pub name: String,
    pub result: RunResult,
    /// A few plain words for the issue's title, such as `daily quota spent`.
    pub headline: String,
    /// The issue's Markdown, which `markdown::issue` keeps under 50,000 characters.
    pub body: String,
    /// The chat message.
    pub message: Message,
}

impl Alert {
    pub fn of_run(report: &Report, context: &Context, result: RunResult) -> Self {
        Self {
            name: report.name.clone(),
            result,
            headline: report.headline.clone(),
            body: markdown::issue(report, context),
            message: report.message(),
        }
    }
}

/// What came of telling people.
#[derive(Debug, Default)]
pub struct Announcement {
    pub issue_url: Option<String>,
    /// A person should have been told and no channel took the message: the step must be red, as the last way
    /// to be noticed.
    pub unheard: bool,
    /// There is trouble, but the user's `alert_after` says to tell nobody until it has lasted longer.
    pub is_kept_quiet: bool,
    pub warnings: Vec<String>,
}
