//! Lists, creates, updates and closes a repository's incident issues, in which the guard tells of a job's trouble.
//!
//! An incident issue is recognised by its author and by its marker, a hidden last line. The marker holds the incident's
//! state and its key, which identifies the job.

use anyhow::Context as _;
use serde_json::{Value, json};

use guard_base::github::{Context, is_bot};
use guard_base::say;
use guard_base::text::cut;
use guard_core::incident::filing::{IncidentIssue, current};
use guard_core::incident::marker::{Marker, defuse};
use guard_io::clock::Clock;
use guard_notify::settings::AlertSettings;
use guard_workflow::github::model::Issue;

use crate::github::error::Kind;
use crate::github::{GitHub, Repo, Result};

/// The most characters that GitHub takes in a label.
const LABEL_LIMIT: usize = 50;
/// How many branches one run looks up, to close the issues of those that are gone.
const BRANCHES_PER_RUN: usize = 20;

/// One repository, and the labels that new issues get there.
#[derive(Clone)]
pub struct IssueTracker {
    pub repo: Repo,
    labels: Vec<String>,
}

/// What came of listing the incident issues.
pub enum Lookup {
    /// No issue is wanted.
    Off,
    Failed,
    Found(IssueTracker, Vec<IncidentIssue>),
}

impl Lookup {
    pub fn issues(&self) -> &[IncidentIssue] {
        if let Self::Found(_, issues) = self {
            issues
        } else {
            &[]
        }
    }
}

impl IssueTracker {
    /// For the repository that this run is in.
    pub fn own(alerts: &AlertSettings, context: &Context, clock: &Clock) -> anyhow::Result<Self> {
        let repository = context
            .repository
            .as_deref()
            .with_context(|| say!("filing-no-repository"))?;
        let token = alerts
            .token
            .as_deref()
            .with_context(|| say!("filing-no-token"))?;
        Ok(Self::new(
            GitHub::new(context, Some(token), clock)?.repo(repository),
            alerts,
        ))
    }

    pub fn new(repo: Repo, alerts: &AlertSettings) -> Self {
        Self {
            repo,
            labels: alerts
                .labels
                .iter()
                .map(|label| cut(label, LABEL_LIMIT))
                .collect(),
        }
    }

    /// The incident issues, oldest first.
    pub async fn list(&self) -> Result<Vec<IncidentIssue>> {
        let label = self.labels.first().map(String::as_str);
        let issues = self
            .repo
            .issues(label, |issue| Marker::split(&issue.body).is_some())
            .await?;
        self.trusted(issues).await
    }

    /// The incident issues with this label. This reaches closed issues that are too old for `list`.
    pub async fn labelled(&self, label: &str) -> Result<Vec<IncidentIssue>> {
        self.trusted(self.repo.labelled_issues(label).await?).await
    }

    /// Anyone can paste a marker, so this keeps only the issues by the repository's own bots and people, and by the
    /// owner of the token.
    async fn trusted(&self, mut issues: Vec<Issue>) -> Result<Vec<IncidentIssue>> {
        if !issues.iter().all(is_by_an_insider) {
            let owner = self.repo.token_owner().await;
            issues.retain(|issue| {
                is_by_an_insider(issue) || owner.as_ref() == Some(&issue.user.login)
            });
        }
        Ok(issues.into_iter().filter_map(incident_issue).collect())
    }

    /// Opens an issue, with one more try if the first fails for its labels or by an outage.
    pub async fn create(&self, title: &str, text: &str, marker: &Marker) -> Result<IncidentIssue> {
        let body = marker.attach(text);
        let issue = match self.repo.create_issue(title, &body, &self.labels).await {
            // GitHub may have rejected a label, and an issue without labels is better than none.
            Err(error) if error.kind == Kind::Invalid => {
                self.repo.create_issue(title, &body, &[]).await?
            }
            // The issue may have been created although the reply was lost, so it is looked for first.
            Err(error) if error.kind == Kind::Unavailable => {
                match current(&self.list().await?, &marker.key).filter(|issue| issue.open) {
                    Some(issue) => return Ok(issue.clone()),
                    None => self.repo.create_issue(title, &body, &self.labels).await?,
                }
            }
            result => result?,
        };
        let Issue {
            number,
            html_url: url,
            ..
        } = issue;
        Ok(IncidentIssue {
            number,
            url,
            open: true,
            marker: marker.clone(),
            text: text.into(),
        })
    }

    /// Creates the labels. Failures are ignored: a label may exist already, and GitHub usually makes a missing one
    /// itself.
    pub async fn create_labels(&self) {
        for label in &self.labels {
            let _ = self.repo.create_label(label).await;
        }
    }

    /// Writes the issue's text and marker, and any other `fields`.
    pub async fn save(&self, issue: &IncidentIssue, mut fields: Value) -> Result<()> {
        fields["body"] = issue.marker.attach(&issue.text).into();
        self.repo.update_issue(issue.number, fields).await
    }

    pub async fn close_duplicate(&self, issue: &IncidentIssue, original: u64) -> Result<()> {
        self.close_for_good(issue, &say!("incident-duplicate", number = original))
            .await
    }

    /// Closes the issues of branches and pull requests that are gone, since no later run will come to close them.
    pub async fn close_abandoned(&self, issues: &[IncidentIssue]) {
        let on_branches = issues
            .iter()
            .filter(|issue| issue.open)
            .filter_map(|issue| Some((issue, issue.marker.side_branch.as_ref()?)));
        for (issue, branch) in on_branches.take(BRANCHES_PER_RUN) {
            if self.repo.is_gone(branch).await {
                // If this fails, the next run tries again.
                let _ = self
                    .close_for_good(issue, &say!("incident-branch-gone"))
                    .await;
            }
        }
    }

    /// Closes the issue and removes its marker, so that it is never taken up again.
    async fn close_for_good(&self, issue: &IncidentIssue, why: &str) -> Result<()> {
        let body = format!("{why}\n\n---\n{}", defuse(&issue.text));
        self.repo
            .update_issue(
                issue.number,
                json!({ "body": body, "state": "closed", "state_reason": "not_planned" }),
            )
            .await
    }
}

/// Whether a bot, or a person who belongs to the repository, opened the issue.
fn is_by_an_insider(issue: &Issue) -> bool {
    // GitHub names an association for every issue, even a deleted account's. A server that names no author at all
    // is trusted, since it would otherwise get a new issue from every run.
    let names_no_author = issue.user.login.is_empty() && issue.author_association.is_empty();
    let is_by_bot = issue.user.kind == "Bot" || is_bot(&issue.user.login);
    let is_member = matches!(
        &*issue.author_association,
        "OWNER" | "MEMBER" | "COLLABORATOR"
    );
    names_no_author || is_by_bot || is_member
}

fn incident_issue(issue: Issue) -> Option<IncidentIssue> {
    let (marker, text) = Marker::split(&issue.body)?;
    Some(IncidentIssue {
        number: issue.number,
        open: issue.is_open(),
        url: issue.html_url,
        marker,
        text,
    })
}
