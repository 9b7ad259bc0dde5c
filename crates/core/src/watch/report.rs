//! The result of one pass of `watch`, the command that checks scheduled workflows from outside: the problems found, and
//! a row for each workflow.
//!
//! It is serialized for `--json`, and rendered as text for the terminal and as Markdown for the job summary.

use chrono::{DateTime, Utc};
use serde::Serialize;

use guard_base::text::{counted, inert, markdown, one_line, prose, span};

use super::finding::Finding;

#[derive(Debug, Default, Serialize)]
pub struct WatchReport {
    pub findings: Vec<Finding>,
    pub workflows: Vec<WorkflowRow>,
    pub repositories: Vec<WatchedRepository>,
    /// Something is wrong that no person was told of.
    pub unheard: bool,
    pub warnings: Vec<String>,
    /// How many calls were made to GitHub's API.
    pub calls: u32,
    /// An outage or a rate limit of GitHub kept some repository from being checked.
    #[serde(skip)]
    pub is_cut_short: bool,
}

#[derive(Debug, Serialize)]
pub struct WatchedRepository {
    pub name: String,
    /// Why some or all of it could not be read.
    pub error: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct WorkflowRow {
    pub repository: String,
    pub name: String,
    pub path: String,
    /// `ok`, the id of its finding, or `unproven` if nothing is known to be wrong but no run shows that all is well.
    pub status: String,
    pub last_run: Option<DateTime<Utc>>,
    /// The next time that the workflow's cron names.
    pub next_slot: Option<DateTime<Utc>>,
    /// How late a run may start before it counts as missed.
    pub grace_seconds: u64,
    /// This check enabled the workflow again, as the `keepalive` input allows.
    pub enabled_again: bool,
    /// The scheduled time that this check started a run to make up for.
    pub caught_up: Option<DateTime<Utc>>,
}

impl WatchReport {
    /// One sentence on how many problems were found, and where.
    pub fn headline(&self) -> String {
        let read = self
            .repositories
            .iter()
            .filter(|repository| repository.error.is_none())
            .count();
        let place = match self.repositories.as_slice() {
            [only] if read == 1 => only.name.clone(),
            all if read == all.len() => format!("{read} repositories"),
            all => format!("{read} of {} repositories", all.len()),
        };
        let found = if self.findings.is_empty() {
            "No trouble".into()
        } else {
            counted(self.findings.len(), "problem")
        };
        format!(
            "{found} among {} in {place}.",
            counted(self.workflows.len(), "scheduled workflow")
        )
    }

    /// The report for the terminal.
    pub fn text(&self) -> String {
        let mut text = format!("{}\n", self.headline());
        for finding in &self.findings {
            let Finding {
                headline,
                message,
                fix,
                ..
            } = finding;
            let subject = subject(finding);
            let link = finding.issue_url.as_ref().unwrap_or(&finding.url);
            text += &format!("\n{subject}: {headline}\n  {message}\n  {fix}\n  {link}\n");
        }
        for row in &self.workflows {
            let [repository, name, status, last, next, grace] = row.cells();
            let name = one_line(&name);
            text += &format!(
                "\n{repository} {name}: {status}; last run {last}, next slot {next}, grace {grace}"
            );
        }
        // Names from other repositories must not be taken for workflow commands or terminal control codes.
        inert(&text)
    }

    /// The report as Markdown, for the job summary.
    pub fn summary(&self) -> String {
        let headline = markdown(&self.headline());
        let mut lines = vec![format!("### quota-guard watch\n\n{headline}\n")];
        for finding in &self.findings {
            let Finding { fix, url, .. } = finding;
            let subject = markdown(&subject(finding));
            let message = prose(&finding.message);
            let issue_link = match &finding.issue_url {
                Some(issue_url) => format!(" · [issue]({issue_url})"),
                None => String::new(),
            };
            lines.push(format!(
                "- **{subject}**: {message} {fix} [Open]({url}){issue_link}"
            ));
        }
        for warning in &self.warnings {
            lines.push(format!("- Warning: {}", prose(warning)));
        }
        if !self.workflows.is_empty() {
            lines.push("\n| Repository | Workflow | Status | Last run | Next slot | Grace |\n|-|-|-|-|-|-|".to_owned());
        }
        for row in &self.workflows {
            let cells = row.cells().map(|cell| markdown(&cell));
            lines.push(format!("| {} |", cells.join(" | ")));
        }
        lines.join("\n")
    }
}

impl WorkflowRow {
    fn cells(&self) -> [String; 6] {
        let time = |at: Option<DateTime<Utc>>| {
            at.map_or("none".into(), |at| {
                at.format("%Y-%m-%d %H:%M UTC").to_string()
            })
        };
        let mut status = self.status.replace('_', " ");
        if self.enabled_again {
            status.push_str(", enabled again");
        }
        if self.caught_up.is_some() {
            status.push_str(", catch-up started");
        }
        let grace = span(std::time::Duration::from_secs(self.grace_seconds));
        [
            self.repository.clone(),
            self.name.clone(),
            status,
            time(self.last_run),
            time(self.next_slot),
            grace,
        ]
    }
}

/// The repository and the workflow that a finding is about.
fn subject(finding: &Finding) -> String {
    one_line(&format!(
        "{} {}",
        finding.repository,
        finding.workflow.as_deref().unwrap_or_default()
    ))
}
