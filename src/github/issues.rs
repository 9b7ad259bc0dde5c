//! The calls to GitHub with which the guard finds, opens and updates an incident's issue: the issue in which it tells
//! people that a job needs attention.

use http::Method;
use itertools::Itertools;
use serde_json::{Value, json};

use guard_base::say;
use guard_base::text::rfc3339;
use guard_workflow::github::model::{Issue, User};
use guard_workflow::github::permission::{Access, Scope};

use super::error::{Kind, Purpose};
use super::{PAGE, Repo, Result, encode};

/// The most pages of open issues that are read.
const OPEN_PAGES: usize = 10;

/// Even a read is said to need `issues: write`, so that an error names the one permission that all these calls need.
const fn writing(undone: fn() -> String) -> Purpose {
    Purpose::new(undone, Scope::Issues, Access::Write)
}

impl Repo {
    /// The open and the lately closed issues that `keep` accepts, without pull requests.
    ///
    /// This takes one call in a small repository. Past the first 1,000 open issues, only those with `label` are seen.
    pub async fn issues(
        &self,
        label: Option<&str>,
        keep: impl Fn(&Issue) -> bool,
    ) -> Result<Vec<Issue>> {
        let mut kept = Vec::new();
        // The first call gives the issues that were updated last, closed ones too. If they fill a page, the open ones
        // are then read page by page.
        let mut has_more = self.issue_page("state=all", &keep, &mut kept).await?;
        for page in 1..=OPEN_PAGES {
            if !has_more {
                break;
            }
            let query = format!("state=open&page={page}");
            has_more = self.issue_page(&query, &keep, &mut kept).await?;
        }
        if has_more && let Some(label) = label {
            let query = format!("state=open&labels={}", encode(label));
            self.issue_page(&query, &keep, &mut kept).await?;
        }
        Ok(kept
            .into_iter()
            .unique_by(|issue| issue.number)
            .sorted_by_key(|issue| issue.number)
            .collect())
    }

    /// The 100 issues with this label that were updated last, open or closed.
    pub async fn labelled_issues(&self, label: &str) -> Result<Vec<Issue>> {
        let mut kept = Vec::new();
        let query = format!("state=all&labels={}", encode(label));
        self.issue_page(&query, |_| true, &mut kept).await?;
        kept.sort_by_key(|issue| issue.number);
        Ok(kept)
    }

    /// Adds to `kept` the issues of one page that `keep` accepts. Returns whether the page was full, so that more may follow.
    async fn issue_page(
        &self,
        query: &str,
        keep: impl Fn(&Issue) -> bool,
        kept: &mut Vec<Issue>,
    ) -> Result<bool> {
        let route = format!("/issues?{query}&sort=updated&per_page={PAGE}");
        let page: Vec<Issue> = self
            .get(writing(|| say!("github-find-issue")), &route)
            .await?;
        let is_full = page.len() >= PAGE;
        kept.extend(
            page.into_iter()
                .filter(|issue| issue.pull_request.is_none() && keep(issue)),
        );
        Ok(is_full)
    }

    pub async fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<Issue> {
        let fields = json!({ "title": title, "body": body, "labels": labels });
        let purpose = writing(|| say!("github-open-issue"));
        self.send(purpose, Method::POST, "/issues", fields).await
    }

    pub async fn update_issue(&self, number: u64, fields: Value) -> Result<()> {
        let route = format!("/issues/{number}");
        let purpose = writing(|| say!("github-update-issue"));
        self.send::<Value>(purpose, Method::PATCH, &route, fields)
            .await?;
        Ok(())
    }

    /// Posts a comment. If GitHub gives no answer the comment may still have been made, so it is posted again only if
    /// it is not among the recent ones.
    pub async fn comment(&self, number: u64, text: &str) -> Result<()> {
        let purpose = writing(|| say!("github-comment"));
        let route = format!("/issues/{number}/comments");
        let since = rfc3339(self.github.clock.now() - chrono::TimeDelta::minutes(5));
        let post = async || {
            self.send::<Value>(purpose, Method::POST, &route, json!({ "body": text }))
                .await
                .map(drop)
        };
        match post().await {
            Err(error) if error.kind == Kind::Unavailable => {
                let query = format!("{route}?since={}&per_page={PAGE}", encode(&since));
                let recent: Vec<Value> = self.get(purpose, &query).await?;
                if recent.iter().any(|comment| comment["body"] == text) {
                    Ok(())
                } else {
                    post().await
                }
            }
            result => result,
        }
    }

    /// Fails with `Kind::Invalid` if the label exists.
    pub async fn create_label(&self, name: &str) -> Result<()> {
        let fields = json!({
            "name": name,
            "color": "d93f0b",
            "description": say!("github-label-description"),
        });
        self.send::<Value>(
            writing(|| say!("github-create-label")),
            Method::POST,
            "/labels",
            fields,
        )
        .await
        .map(drop)
    }

    /// Whether the token may not write labels, and so no issue either.
    ///
    /// GitHub has no call that lists a token's permissions. But it checks them before it looks at a request, so a label
    /// with no name is refused in one way without the permission and in another with it, and is never created.
    pub async fn is_denied_labels(&self) -> bool {
        let refusal = self.create_label("").await;
        refusal.is_err_and(|error| error.kind == Kind::Forbidden)
    }

    pub fn has_personal_token(&self) -> bool {
        !self.github.is_installation_token
    }

    /// Assigns the issue, and returns the names that GitHub skipped, which it does without an error.
    pub async fn assign(&self, number: u64, logins: &[String]) -> Result<Vec<String>> {
        let purpose = writing(|| say!("github-assign"));
        let route = format!("/issues/{number}/assignees");
        let fields = json!({ "assignees": logins });
        let issue: Issue = self.send(purpose, Method::POST, &route, fields).await?;
        let is_assigned = |login: &String| {
            issue
                .assignees
                .iter()
                .any(|user| user.login.eq_ignore_ascii_case(login))
        };
        Ok(logins
            .iter()
            .filter(|login| !is_assigned(login))
            .cloned()
            .collect())
    }

    /// The user that the token belongs to, if it is a personal one.
    pub async fn token_owner(&self) -> Option<String> {
        if !self.has_personal_token() {
            return None;
        }
        let purpose = writing(|| say!("github-identify-token"));
        let reply = self
            .github
            .call_once(purpose, &Method::GET, "/user", None)
            .await
            .ok()?;
        super::parse_json::<User>(purpose, &reply)
            .ok()
            .map(|user| user.login)
            .filter(|login| !login.is_empty())
    }
}
