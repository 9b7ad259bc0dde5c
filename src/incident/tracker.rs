//! A repository's incident issues, known by their marker and their author.

use anyhow::Context as _;
use serde_json::{Value, json};

use guard_base::github::Context;
use guard_base::text::cut;
use guard_core::incident::filing::{IncidentIssue, current};
use guard_core::incident::marker::{Marker, defuse};
use guard_io::clock::Clock;
use guard_notify::settings::AlertSettings;
use guard_workflow::github::model::Issue;

use crate::github::error::Kind;
use crate::github::{GitHub, Repo, Result};

const LABEL_LIMIT: usize = 50;
const BRANCHES_PER_RUN: usize = 20;

#[derive(Clone)]
pub struct IssueTracker {
    pub repo: Repo,
    labels: Vec<String>,
}

/// What came of listing the incident issues.
pub enum Lookup {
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
            .context("no issue can be kept: GITHUB_REPOSITORY is not set")?;
        let token = alerts
            .token
            .as_deref()
            .context("no issue can be kept: set `token`, with `issues: write`")?;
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

    /// Oldest first. Anyone can paste a marker, so only the repository's own bots and people and this token count.
    pub async fn list(&self) -> Result<Vec<IncidentIssue>> {
        let label = self.labels.first().map(String::as_str);
        self.trusted(
            self.repo
                .issues(label, |issue| Marker::split(&issue.body).is_some())
                .await?,
        )
        .await
    }

    /// Reaches closed issues that `list` no longer does.
    pub async fn labelled(&self, label: &str) -> Result<Vec<IncidentIssue>> {
        self.trusted(self.repo.labelled_issues(label).await?).await
    }

    pub fn with_label(&self, label: &str) -> Self {
        Self {
            repo: self.repo.clone(),
            labels: vec![label.to_owned()],
        }
    }

    async fn trusted(&self, mut issues: Vec<Issue>) -> Result<Vec<IncidentIssue>> {
        if !issues.iter().all(is_by_an_insider) {
            let owner = self.repo.token_owner().await;
            issues.retain(|issue| {
                is_by_an_insider(issue) || owner.as_ref() == Some(&issue.user.login)
            });
        }
        Ok(issues.into_iter().filter_map(incident_issue).collect())
    }

    pub async fn create(&self, title: &str, text: &str, marker: &Marker) -> Result<IncidentIssue> {
        let body = marker.attach(text);
        let issue = match self.repo.create_issue(title, &body, &self.labels).await {
            // A label must not cost the issue.
            Err(error) if error.kind == Kind::Invalid => {
                self.repo.create_issue(title, &body, &[]).await?
            }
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

    /// GitHub usually makes a missing label by itself, so a failure here is no news.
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
        self.close_for_good(issue, &format!("Duplicate of #{original}."))
            .await
    }

    /// Closes the issues of branches and pull requests that are gone, since no run of theirs ever will.
    pub async fn close_abandoned(&self, issues: &[IncidentIssue]) {
        let on_branches = issues
            .iter()
            .filter(|it| it.open)
            .filter_map(|it| Some((it, it.marker.side_branch.as_ref()?)));
        for (issue, branch) in on_branches.take(BRANCHES_PER_RUN) {
            if self.repo.is_gone(branch).await {
                // The next run tries again.
                let _ = self
                    .close_for_good(issue, "Its branch is gone, or its pull request is closed.")
                    .await;
            }
        }
    }

    /// Leaves no marker, so that the issue is never taken up again.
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

/// GitHub gives every issue an association, even a deleted account's. A server that names no author at all
/// would otherwise get a new issue from every run.
fn is_by_an_insider(issue: &Issue) -> bool {
    let names_no_author = issue.user.login.is_empty() && issue.author_association.is_empty();
    names_no_author
        || issue.user.kind == "Bot"
        || issue.user.login.ends_with("[bot]")
        || matches!(
            &*issue.author_association,
            "OWNER" | "MEMBER" | "COLLABORATOR"
        )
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
