//! What a job has stored is not lost, and is not passed off as new.

use serde_json::json;

use crate::support::github::GitHub;
use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::server::{REFUSING, Reply, Server};

fn job_file(job: &Guard) -> String {
    let pattern = job.path("state/jobs/*/job.json");
    glob::glob(pattern.to_str().unwrap())
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .display()
        .to_string()
}

#[tokio::test]
async fn a_value_from_a_later_release_costs_only_itself() {
    let job = job(REFUSING).input("gateway", false);
    job.run("true").await;
    job.run("false").await;
    let file = job_file(&job);
    let written = job.read(&file);
    let changes = [
        (r#""cause":"exit""#, r#""cause":"from_the_future""#),
        ("midnight_pacific", "noon_on_mars"),
    ];
    for (known, unknown) in changes {
        assert!(written.contains(known), "{written}");
        job.write(&file, written.replace(known, unknown));
        let status = job.call(&["status", "--json"]).await.json();
        assert_eq!(
            status["jobs"][0]["runs"].as_array().map(Vec::len),
            Some(2),
            "{unknown}: {status}"
        );
        assert!(
            status["jobs"][0]["incident_since"].is_string(),
            "{unknown}: {status}"
        );
    }
}

#[tokio::test]
async fn an_issue_with_an_unknown_cause_keeps_its_incident() {
    let github = GitHub::start().await;
    let new_runner = || github.point(job(REFUSING));
    new_runner().run("false").await;
    github.repo(|repo| {
        let body = &mut repo.issues[0].body;
        assert!(body.contains(r#""cause":"exit""#));
        *body = body.replace(r#""cause":"exit""#, r#""cause":"from_the_future""#);
    });
    new_runner().now("2026-07-14T20:00:00Z").run("false").await;
    let issues = github.issues();
    assert!(
        issues.len() == 1 && issues[0].body.contains("2 affected runs in 1 h"),
        "{}",
        issues[0].body
    );
}

/// A runner whose home folder is `machine`'s, in the job `digest`.
fn runner_on(machine: &Guard, temp: &str) -> Guard {
    machine.write(&format!("{temp}/output"), "");
    (machine
        .clone()
        .env("RUNNER_TEMP", machine.path(temp).display()))
    .env(
        "GITHUB_OUTPUT",
        machine.path(format!("{temp}/output")).display(),
    )
    .env("GITHUB_WORKFLOW", "News")
    .env("GITHUB_JOB", "digest")
}

async fn locate(runner: &Guard) -> impl Fn(&str) -> String + use<> {
    let file = runner.variable("GITHUB_OUTPUT").unwrap();
    runner.write(&file, "");
    assert_eq!(runner.call(&["locate"]).await.code, Some(0));
    let outputs = runner.read(&file);
    move |name| {
        outputs
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{name}=")))
            .unwrap_or_default()
            .to_owned()
    }
}

#[tokio::test]
async fn the_state_of_a_running_job_is_left_alone_and_that_of_an_ended_one_is_cleared() {
    let machine = Guard::new();
    let output = locate(&runner_on(&machine, "first")).await;
    let files = [
        format!("{}/jobs/{}/user/note", output("folder"), output("job_id")),
        output("folder") + "/shared/note",
    ];
    files.iter().for_each(|file| machine.write(file, "kept"));
    let output = locate(&runner_on(&machine, "second")).await;
    assert!(files.iter().all(|file| machine.path(file).exists()));
    assert_eq!(output("in_use"), "true");
    for temp in ["first", "second"] {
        std::fs::remove_dir_all(machine.path(temp)).unwrap();
    }
    let output = locate(&runner_on(&machine, "third")).await;
    assert!(!files.iter().any(|file| machine.path(file).exists()));
    assert_eq!(output("in_use"), "false");
}

/// Answers the first request, and is spent from the second on. `sources` is added to the answer.
async fn one_answer_a_run(sources: serde_json::Value) -> Server {
    Server::start(move |request| {
        if prompt(request) == "last" {
            return daily();
        }
        let candidate =
            json!({"content": {"parts": [{"text": "news"}]}, "finishReason": "STOP", "groundingMetadata": sources});
        Reply::json(200, &json!({"candidates": [candidate]}))
    })
    .await
}

#[tokio::test]
async fn an_answer_from_a_live_search_serves_only_its_slot() {
    let searched = json!({"webSearchQueries": ["news today"]});
    for (tools, sources, is_live) in [
        (r#","tools":[{"google_search":{}}]"#, json!(null), true),
        (
            r#","tools":[{"type":"web_search_20250305","name":"web_search"}]"#,
            json!(null),
            true,
        ),
        ("", searched, true),
        (
            r#","tools":[{"functionDeclarations":[{"name":"search_files"}]}]"#,
            json!(null),
            false,
        ),
    ] {
        let upstream = one_answer_a_run(sources).await;
        let job = job(&upstream.url)
            .env("GITHUB_EVENT_NAME", "schedule")
            .env("GITHUB_EVENT_PATH", "event.json");
        job.write("event.json", r#"{"schedule": "0 18 * * *"}"#);
        let script = format!("ask first 'about google_search' '{tools}'; ask first last");
        job.run(&script).await;
        let same_slot = job.clone().now("2026-07-15T09:00:00Z").run(&script).await;
        let next_slot = job
            .clone()
            .now("2026-07-15T18:10:00Z")
            .input("on_exhausted", "run")
            .run(&script)
            .await;
        assert_eq!(same_slot.report["replayed"], 1, "{tools}");
        assert_eq!(next_slot.report["replayed"], u64::from(!is_live), "{tools}");
    }
}

#[tokio::test]
async fn a_resume_that_gets_nowhere_is_named() {
    for (second_prompt, is_named) in [("Monday", false), ("Tuesday", true)] {
        let upstream = one_answer_a_run(json!(null)).await;
        let job = job(&upstream.url);
        job.run("ask first Monday; ask first last").await;
        let script = format!("ask first {second_prompt}; ask first more; ask first last");
        let run = job.now("2026-07-15T19:00:00Z").run(&script).await;
        assert_eq!(
            run.report["warnings"]
                .to_string()
                .contains("resume made no progress"),
            is_named,
            "{run:?}"
        );
    }
}
