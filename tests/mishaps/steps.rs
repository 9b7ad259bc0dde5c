//! The step hides its trouble, or the report of it gets lost.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::in_actions;
use crate::support::github::BOT;
use crate::support::guard::{finish, is_running};
use crate::support::provider::*;
use crate::support::server::REFUSING;

#[tokio::test]
async fn a_plainer_edition_is_labelled_and_can_be_made_red() {
    let (_github, job) = in_actions(REFUSING).await;
    let job = job.input("fallback_command", "true");
    assert!(
        job.run("false").await.is_green() && job.read("outputs").contains("outcome=degraded\n")
    );
    assert!(
        !job.input("fail_on", "degraded")
            .run("false")
            .await
            .is_green()
    );
}

#[tokio::test]
async fn a_tool_that_exits_0_at_a_login_prompt_has_failed() {
    let job = job(REFUSING).input("expect_files", "briefing.md");
    assert_eq!(
        job.run("echo Please sign in").await.verdict(),
        "failed missing_output"
    );
    job.write("briefing.md", "yesterday");
    assert_eq!(
        job.run("echo Please sign in").await.verdict(),
        "failed missing_output"
    );
}

#[tokio::test]
async fn a_job_that_stops_calling_the_model_is_warned_of() {
    let upstream = provider(|_| None).await;
    let (_github, job) = in_actions(&upstream.url).await;
    assert!(
        !job.run("ask first a")
            .await
            .ran
            .stderr
            .contains("::warning")
    );
    assert!(
        job.run("true").await.report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("in earlier runs")
    );
}

#[tokio::test]
async fn three_failed_days_update_one_issue_and_a_good_one_closes_it() {
    let (github, job) = in_actions(REFUSING).await;
    for day in 1..=3 {
        job.clone()
            .now(format!("2026-07-0{day}T19:00Z"))
            .run(&format!("exit {day}"))
            .await;
        assert!(
            github.issues()[0]
                .body
                .contains(&format!("exited with code {day}"))
        );
    }
    job.run("true").await;
    let issues = github.issues();
    assert!(matches!(&issues[..], [it] if !it.open), "{issues:?}");
}

#[tokio::test]
async fn a_failing_middle_line_stops_the_command() {
    let run = job(REFUSING).run("echo one\nfalse\necho three").await;
    assert_eq!(
        (run.ran.stdout.as_str(), run.verdict().as_str()),
        ("one\n", "failed exit")
    );
}

/// The command leaves its process group, so no signal of ours reaches it, as under sudo.
#[tokio::test]
#[ignore = "needs python3"]
async fn a_command_that_cannot_be_killed_is_still_reported() {
    let script = "import os, time\nos.setpgid(0, os.getpgid(os.getppid()))\nprint(os.getpid(), flush=True)\ntime.sleep(100)";
    let (github, job) = in_actions(REFUSING).await;
    let job = job
        .input("timeout_minutes", "0.1")
        .input("shell", "python3")
        .input("command", script);
    let mut guard = job.spawn(&["run"]);
    let pid = BufReader::new(guard.stdout.as_mut().unwrap())
        .lines()
        .next_line()
        .await
        .unwrap()
        .unwrap();
    // Its output stays open for as long as the command lives.
    guard.wait().await.unwrap();
    assert!(is_running(&pid), "it should have outlived the guard");
    kill(Pid::from_raw(pid.parse().unwrap()), Signal::SIGKILL).unwrap();
    job.reported(finish(guard).await);
    assert!(
        job.read("outputs").contains("cause=timeout\n")
            && github.issues()[0].title.ends_with("timed out")
    );
}

#[tokio::test]
async fn expected_files_start_from_the_working_directory_and_the_report_does_not() {
    let job = job(REFUSING)
        .input("working_directory", "site")
        .input("expect_files", "out.md");
    job.write("site/keep", "");
    assert_eq!(job.run("echo news > out.md").await.verdict(), "ok");
    assert!(job.path("site/out.md").exists() && !job.path("site/report.json").exists());
}

#[tokio::test]
async fn closed_issues_with_the_same_title_cause_no_duplicate() {
    let (github, job) = in_actions(REFUSING).await;
    github.repo(|repo| {
        repo.issue(BOT, "news: command failed", "By another tool")
            .open = false
    });
    for script in ["false", "true", "false", "false"] {
        job.run(script).await;
    }
    assert_eq!(
        github
            .issues()
            .iter()
            .map(|issue| issue.open)
            .collect::<Vec<_>>(),
        [false, false, true]
    );
}

#[tokio::test]
async fn the_issue_needs_no_checkout() {
    let (github, job) = in_actions(REFUSING).await;
    std::fs::create_dir(job.path("empty")).unwrap();
    job.clone()
        .env("GITHUB_WORKSPACE", job.path("empty").display())
        .run("false")
        .await;
    assert_eq!(github.issues().len(), 1);
}
