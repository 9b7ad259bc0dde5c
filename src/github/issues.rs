//! Issues, their comments, labels and assignees.

use http::Method;
use itertools::Itertools;
use serde_json::{Value, json};

use guard_base::text::rfc3339;
use guard_workflow::github::model::{Issue, User};
use guard_workflow::github::permission::{Access, Scope};

use super::error::{Kind, Purpose};
use super::{PAGE, Repo, Result, encode};

const OPEN_PAGES: usize = 10;

const fn writing(doing: &'static str) -> Purpose {
    Purpose::new(doing, Scope::Issues, Access::Write)
}

impl Repo {
    /// The issues that `keep` accepts among the open and the lately closed, without pull requests.
    /// One call for a small repository. Past 1,000 open ones, only those with `label` are seen.
    pub async fn issues(
        &self,
        label: Option<&str>,
        keep: impl Fn(&Issue) -> bool,
    ) -> Result<Vec<Issue>> {
        let mut kept = Vec::new();
        let mut more = self.issue_page("state=all", &keep, &mut kept).await?;
        for page in 1..=OPEN_PAGES {
            more = more
                && self
                    .issue_page(&format!("state=open&page={page}"), &keep, &mut kept)
                    .await?;
        }
        if let Some(label) = label.filter(|_| more) {
            self.issue_page(
                &format!("state=open&labels={}", encode(label)),
                &keep,
                &mut kept,
            )
            .await?;
        }
        Ok(kept
            .into_iter()
            .unique_by(|issue| issue.number)
            .sorted_by_key(|issue| issue.number)
            .collect())
    }

    /// The 100 with this label that were updated last, open or closed.
    pub async fn labelled_issues(&self, label: &str) -> Result<Vec<Issue>> {
        let mut kept = Vec::new();
        self.issue_page(
            &format!("state=all&labels={}", encode(label)),
            |_| true,
            &mut kept,
        )
        .await?;
        Ok(kept
            .into_iter()
            .sorted_by_key(|issue| issue.number)
            .collect())
    }

    /// Whether the page was full.
    async fn issue_page(
        &self,
        query: &str,
        keep: impl Fn(&Issue) -> bool,
        kept: &mut Vec<Issue>,
    ) -> Result<bool> {
        let route = format!("/issues?{query}&sort=updated&per_page={PAGE}");
        let page: Vec<Issue> = self
            .get(writing("look for the incident issue"), &route)
            .await?;
        let full = page.len() >= PAGE;
        kept.extend(
            page.into_iter()
                .filter(|issue| issue.pull_request.is_none() && keep(issue)),
        );
        Ok(full)
    }

    pub async fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<Issue> {
        let fields = json!({ "title": title, "body": body, "labels": labels });
        self.send(
            writing("open the incident issue"),
            Method::POST,
            "/issues",
            fields,
        )
        .await
    }

    pub async fn update_issue(&self, number: u64, fields: Value) -> Result<()> {
        let route = format!("/issues/{number}");
        self.send::<Value>(
            writing("update the incident issue"),
            Method::PATCH,
            &route,
            fields,
        )
        .await
        .map(drop)
    }

    /// Repeats a comment that met no answer only after seeing that it is not there.
    pub async fn comment(&self, number: u64, text: &str) -> Result<()> {
        let (purpose, route) = (
            writing("comment on the incident issue"),
            format!("/issues/{number}/comments"),
        );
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
        let fields = json!({ "name": name, "color": "d93f0b", "description": "A scheduled job needs attention" });
        self.send::<Value>(writing("create the label"), Method::POST, "/labels", fields)
            .await
            .map(drop)
    }

    /// Gives the names that GitHub skipped, which it does without an error.
    pub async fn assign(&self, number: u64, logins: &[String]) -> Result<Vec<String>> {
        let (route, fields) = (
            format!("/issues/{number}/assignees"),
            json!({ "assignees": logins }),
        );
        let issue: Issue = self
            .send(
                writing("assign the incident issue"),
                Method::POST,
                &route,
                fields,
            )
            .await?;
        let assigned = |login: &String| {
            issue
                .assignees
                .iter()
                .any(|user| user.login.eq_ignore_ascii_case(login))
        };
        Ok(logins
            .iter()
            .filter(|login| !assigned(login))
            .cloned()
            .collect())
    }

    /// The user that the token belongs to, if it is a personal one.
    pub async fn token_owner(&self) -> Option<String> {
        if self.github.installation {
            return None;
        }
        let user = self
            .github
            .once::<User>(writing("identify the token"), &Method::GET, "/user", None)
            .await;
        user.ok()
            .map(|user| user.login)
            .filter(|login| !login.is_empty())
    }
}
