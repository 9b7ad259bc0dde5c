//! The issue of a branch or a pull request ends with it.

use super::{job_with, open_titles};
use crate::support::github::{Fault, GitHub, USER};
use crate::support::guard::Guard;

fn on(github: &GitHub, reference: &str) -> Guard {
    let job = job_with(github, "")
        .manual()
        .env("GITHUB_EVENT_PATH", "event.json")
        .env("GITHUB_REF", reference);
    job.write("event.json", r#"{"repository":{"default_branch":"main"}}"#);
    job
}

#[tokio::test]
async fn a_run_of_the_default_branch_closes_the_issue_of_a_deleted_one() {
    let github = GitHub::start().await;
    let main = on(&github, "refs/heads/main");
    let branch = on(&github, "refs/heads/try/this");
    github.repo(|repo| repo.branches.push("try/this".into()));
    branch.run("false").await;
    main.run("true").await;
    assert_eq!(open_titles(&github), ["news on try/this: command failed"]);

    github.repo(|repo| repo.branches.clear());
    github.fail("GET", "this", Fault::Status(404), 1);
    assert!(main.run("true").await.is_green());
    assert_eq!(
        open_titles(&github).len(),
        1,
        "a token that cannot see the branch proves nothing"
    );
    main.run("true").await;
    let issue = &github.issues()[0];
    assert_eq!(
        (issue.open, issue.state_reason.as_deref()),
        (false, Some("not_planned"))
    );
    assert!(
        issue.body.starts_with("Its branch is gone"),
        "{}",
        issue.body
    );

    branch.run("false").await;
    assert_eq!(
        (open_titles(&github).len(), github.issues().len()),
        (1, 2),
        "a new branch of that name is heard of"
    );
}

#[tokio::test]
async fn the_issue_of_a_pull_request_stays_while_that_is_open() {
    let github = GitHub::start().await;
    github.repo(|repo| repo.issue(USER, "A change", "").pull_request = true);
    on(&github, "refs/pull/1/merge").run("false").await;
    for is_open in [true, false] {
        github.repo(|repo| repo.issues[0].open = is_open);
        on(&github, "refs/heads/main").run("true").await;
        assert_eq!(github.issues()[0].open, is_open);
    }
}
