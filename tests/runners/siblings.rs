//! Jobs that share a name keep their incidents apart.

use serde_json::json;

use super::{job_with, open_titles};
use crate::support::chat::Chat;
use crate::support::github::{GitHub, REPO, WORKFLOW_PATH};
use crate::support::guard::Guard;

fn leg(job: &Guard, language: &str) -> Guard {
    job.clone()
        .env("QUOTA_GUARD_MATRIX", json!({ "language": language }))
}

/// One output of `locate`, and what it printed.
async fn located(job: &Guard, output: &str) -> (String, String) {
    job.write("outputs", "");
    let ran = job
        .clone()
        .env("GITHUB_OUTPUT", "outputs")
        .call(&["locate"])
        .await;
    let outputs = job.read("outputs");
    let value = outputs
        .lines()
        .find_map(|line| line.strip_prefix(output)?.strip_prefix('='));
    (value.unwrap().to_owned(), ran.stderr)
}

fn called(job: &Guard, id: usize) -> Guard {
    let own = format!("{REPO}/.github/workflows/ask.yml@refs/heads/main");
    job.clone()
        .env("QUOTA_GUARD_JOB_ID", id)
        .env("QUOTA_GUARD_JOB_WORKFLOW_REF", own)
}

#[tokio::test]
async fn a_good_leg_leaves_the_incident_of_a_bad_one_alone() {
    for (issue, titles) in [(true, vec!["news (ja): command failed"]), (false, vec![])] {
        let github = GitHub::start().await;
        let chat = Chat::start("webhook").await;
        let job = job_with(&github, "")
            .input("notify", &chat.url)
            .input("issue", issue);
        for _ in 0..2 {
            leg(&job, "ja").run("false").await;
            leg(&job, "en").run("true").await;
        }
        assert_eq!(open_titles(&github), titles);
        assert_eq!(chat.messages().len(), 1);
        leg(&job, "ja").run("true").await;
        assert_eq!((open_titles(&github).len(), chat.messages().len()), (0, 2));
    }
}

#[tokio::test]
async fn legs_share_a_cache_path_but_no_cache_key() {
    let github = GitHub::start().await;
    let job = job_with(&github, "");
    assert_eq!(
        located(&leg(&job, "en"), "job_path").await,
        located(&job, "job_path").await
    );
    assert_ne!(
        located(&leg(&job, "en"), "sibling_prefix").await,
        located(&leg(&job, "ja"), "sibling_prefix").await
    );
    assert_eq!(located(&job, "sibling_prefix").await.0, "");
}

#[tokio::test]
async fn callers_of_one_workflow_each_have_an_issue() {
    let github = GitHub::start().await;
    github.repo(|repo| repo.jobs = vec!["morning / digest", "evening / digest"]);
    let job = job_with(&github, "").input("name", "");
    for (id, script) in [(0, "false"), (1, "true")] {
        let (caller, _) = located(&called(&job, id), "caller").await;
        job.clone()
            .env("QUOTA_GUARD_CALLER", caller)
            .run(script)
            .await;
    }
    assert_eq!(
        open_titles(&github),
        ["News / digest (morning): command failed"]
    );
}

#[tokio::test]
async fn github_is_asked_only_for_a_called_job_and_may_refuse() {
    let github = GitHub::start().await;
    let job = called(&job_with(&github, ""), 0);
    let own_file = job.clone().env(
        "QUOTA_GUARD_JOB_WORKFLOW_REF",
        format!("{REPO}/{WORKFLOW_PATH}@refs/heads/main"),
    );
    for job in [own_file, job.clone().env("QUOTA_GUARD_MATRIX", "none")] {
        assert_eq!(
            located(&job, "caller").await,
            (String::new(), String::new())
        );
    }
    assert!(github.requests().is_empty());
    github.repo(|repo| repo.denied.push("actions: read"));
    let (caller, log) = located(&job, "caller").await;
    assert!(
        caller.is_empty() && log.contains("grant `actions: read`"),
        "{log}"
    );
}

#[tokio::test]
async fn one_leg_takes_over_the_issue_of_the_shared_name() {
    let github = GitHub::start().await;
    let job = job_with(&github, "").input("name", "news-ja");
    job.run("false").await;
    leg(&job, "ja").run("false").await;
    leg(&job, "en").run("true").await;
    assert_eq!(
        (open_titles(&github), github.issues().len()),
        (vec!["news-ja: command failed".to_owned()], 1)
    );
}
