//! What one check of `watch` saw: as JSON, for the terminal and for the job summary.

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
    pub calls: u32,
    /// By an outage or a rate limit of GitHub.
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
    /// `ok`, `unproven`, or the id of its finding.
    pub status: String,
    pub last_run: Option<DateTime<Utc>>,
    pub next_slot: Option<DateTime<Utc>>,
    pub grace_seconds: u64,
    pub enabled_again: bool,
    /// The slot for which this check dispatched a run.
    pub caught_up: Option<DateTime<Utc>>,
}

impl WatchReport {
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

    pub fn text(&self) -> String {
        let finding = |finding: &Finding| {
            let link = finding.issue_url.as_ref().unwrap_or(&finding.url);
            format!(
                "\n{}: {}\n  {}\n  {}\n  {link}\n",
                subject(finding),
                finding.headline,
                finding.message,
                finding.fix
            )
        };
        let row = |row: &WorkflowRow| {
            let [repository, name, status, last, next, grace] = row.cells();
            format!(
                "\n{repository} {}: {status}; last run {last}, next slot {next}, grace {grace}",
                one_line(&name)
            )
        };
        let findings: String = self.findings.iter().map(finding).collect();
        inert(&format!(
            "{}\n{findings}{}",
            self.headline(),
            self.workflows.iter().map(row).collect::<String>()
        ))
    }

    pub fn summary(&self) -> String {
        let mut lines = vec![format!(
            "### quota-guard watch\n\n{}\n",
            markdown(&self.headline())
        )];
        lines.extend(self.findings.iter().map(|finding| {
            let issue = finding
                .issue_url
                .as_ref()
                .map(|url| format!(" · [issue]({url})"))
                .unwrap_or_default();
            let (subject, message) = (markdown(&subject(finding)), prose(&finding.message));
            format!(
                "- **{subject}**: {message} {} [Open]({}){issue}",
                finding.fix, finding.url
            )
        }));
        lines.extend(
            self.warnings
                .iter()
                .map(|warning| format!("- Warning: {}", prose(warning))),
        );
        if !self.workflows.is_empty() {
            lines.push("\n| Repository | Workflow | Status | Last run | Next slot | Grace |\n|-|-|-|-|-|-|".to_owned());
        }
        let table_row = |row: &WorkflowRow| {
            format!(
                "| {} |",
                row.cells().map(|cell| markdown(&cell)).join(" | ")
            )
        };
        lines.extend(self.workflows.iter().map(table_row));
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
        status.extend(self.enabled_again.then_some(", enabled again"));
        status.extend(self.caught_up.map(|_| ", catch-up started"));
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

fn subject(finding: &Finding) -> String {
    one_line(&format!(
        "{} {}",
        finding.repository,
        finding.workflow.as_deref().unwrap_or_default()
    ))
}
