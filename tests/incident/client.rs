//! The GitHub client against the stand-in.

use chrono::TimeDelta;
use guard_base::text::rfc3339;
use guard_io::clock::Clock;
use quota_guard::internals::github;
use quota_guard::internals::github::Repo;
use quota_guard::internals::github::error::Kind;
use serde_json::json;

use crate::support::at;
use crate::support::github::{Fault, GitHub, REPO, TOKEN, WORKFLOW_PATH};

const NOW: &str = "2026-07-31T00:00:00Z";

fn connect(github: &GitHub) -> Repo {
    github::GitHub::new(&github.context(), Some(TOKEN), &Clock::new(at(NOW), 1000))
        .unwrap()
        .repo(REPO)
}

#[tokio::test]
async fn runs_are_paged_back_to_a_time_and_no_further_than_the_limit() {
    let github = GitHub::start().await;
    let hours_ago = |hours| at(NOW) - TimeDelta::hours(hours);
    github.repo(|repo| {
        let workflow = repo.workflow("news.yml", "on: push");
        (0..600).for_each(|hours| _ = workflow.run("push", rfc3339(hours_ago(hours))));
    });
    let repo = connect(&github);
    let history = repo.runs("news.yml", hours_ago(150)).await.unwrap();
    assert_eq!((history.runs.len(), history.complete), (200, true));
    assert_eq!(
        repo.run(history.runs[0].id).await.unwrap().created_at,
        at(NOW)
    );
    let history = repo.runs("101", hours_ago(590)).await.unwrap();
    assert_eq!((history.runs.len(), history.complete), (500, false));
}

#[tokio::test]
async fn workflows_and_their_files_are_read() {
    let github = GitHub::start().await;
    let text = "name: ニュース\n".repeat(20);
    github.repo(|repo| {
        (0..120).for_each(|number| _ = repo.workflow(&format!("w {number}#.yml"), &text));
        repo.files
            .insert(format!("{WORKFLOW_PATH}@old"), "before".to_owned());
    });
    let repo = connect(&github);
    let workflows = repo.workflows().await.unwrap();
    assert_eq!(workflows.len(), 120);
    assert_eq!(
        repo.file(&workflows[119].path, None).await.unwrap(),
        Some(text)
    );
    assert_eq!(
        repo.file(WORKFLOW_PATH, Some("old"))
            .await
            .unwrap()
            .as_deref(),
        Some("before")
    );
    assert_eq!(repo.file(WORKFLOW_PATH, None).await.unwrap(), None);
}

#[tokio::test]
async fn reads_are_repeated_a_bounded_number_of_times_and_a_create_is_not() {
    let github = GitHub::start().await;
    let repo = connect(&github);
    github.fail("GET", "", Fault::Status(502), 1);
    github.fail("GET", "", Fault::RateLimit(30), 1);
    assert_eq!(
        repo.info().await.unwrap().default_branch.as_deref(),
        Some("main")
    );
    github.fail("", "", Fault::Status(503), usize::MAX);
    assert_eq!(repo.info().await.unwrap_err().kind, Kind::Unavailable);
    assert_eq!(github.requests().len(), 6);
    assert!(repo.create_issue("title", "body", &[]).await.is_err());
    assert_eq!(github.requests().len(), 7);
}

#[tokio::test]
async fn a_long_rate_limit_is_not_waited_for() {
    let github = GitHub::start().await;
    github.fail("", "", Fault::RateLimit(1800), 1);
    let error = connect(&github).info().await.unwrap_err().to_string();
    assert!(error.ends_with("rate limit lifts in 30 min"), "{error}");
}

#[tokio::test]
async fn an_error_names_the_missing_permission() {
    let github = GitHub::start().await;
    github.repo(|repo| repo.denied = vec!["actions: read", "issues: write"]);
    let repo = connect(&github);
    assert!(
        repo.workflows()
            .await
            .unwrap_err()
            .to_string()
            .contains("`actions: read`")
    );
    assert!(
        repo.create_issue("title", "body", &[])
            .await
            .unwrap_err()
            .to_string()
            .contains("`issues: write`")
    );
    assert_eq!(github.requests().len(), 2);
}

#[tokio::test]
async fn a_token_with_a_line_break_is_rejected_without_being_shown() {
    let github = GitHub::start().await;
    let error = github::GitHub::new(&github.context(), Some("ghp_a\nb"), &Clock::new(at(NOW), 1))
        .err()
        .unwrap();
    assert!(error.to_string().contains("paste it again") && !error.to_string().contains("ghp_a"));
}

#[tokio::test]
#[ignore = "needs the reference samples"]
async fn reference_the_stand_in_notices_requests_that_github_does_not_allow() {
    let github = GitHub::start().await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let base = format!("{}/repos/{REPO}", github.url);
    let requests = [
        client.get(format!("{base}/issue")),
        client.delete(format!("{base}/issues")),
        client.get(format!("{base}/issues?status=open")),
        client.get(format!("{base}/issues?state=opened")),
        client.get(format!("{base}/actions/runs/latest")),
        client
            .post(format!("{base}/issues"))
            .json(&json!({ "body": "no title" })),
        client
            .patch(format!("{base}/issues/1"))
            .json(&json!({ "state_reason": "fixed" })),
    ];
    for request in requests {
        request.send().await.unwrap();
        assert_eq!(github.take_violations().len(), 1);
    }
}
