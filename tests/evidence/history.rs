//! What only a job's past shows is told once, and the outcome stays `ok`.

use serde_json::json;

use super::*;
use crate::support::chat::Chat;
use crate::support::github::GitHub;
use crate::support::{guard::Guard, server::Server};

const ASK: &str = "ask first a";

/// Runs one script a day. Gives each day on which chat heard something, with that run's verdict.
async fn heard(job: &Guard, days: &[(&str, usize)]) -> Vec<(usize, String)> {
    let chat = Chat::start("slack").await;
    let mut heard = Vec::new();
    for (index, script) in days
        .iter()
        .flat_map(|(script, times)| vec![script; *times])
        .enumerate()
    {
        let run = job
            .clone()
            .input("notify", &chat.url)
            .now(day(index as i64))
            .run(script)
            .await;
        assert!(run.is_green() && run.report["outcome"] == "ok", "{run:?}");
        heard.extend(chat.take().iter().map(|_| (index, run.verdict())));
    }
    heard
}

#[tokio::test]
async fn a_job_that_stops_calling_a_model_is_told_once_and_its_issue_closes_on_an_answer() {
    let upstream = provider(|_| None).await;
    let github = GitHub::start().await;
    let job = github.point(job(&upstream.url));
    assert_eq!(
        heard(&job, &[(ASK, 10), ("true", 7)]).await,
        [(13, "ok idle".into())]
    );
    assert!(matches!(&github.issues()[..], [issue] if issue.open && issue.comments.is_empty()));
    assert_eq!(job.now(day(17)).run(ASK).await.verdict(), "ok");
    assert!(!github.issues()[0].open);
}

#[tokio::test]
async fn a_job_that_often_has_nothing_to_do_stays_quiet_and_says_what_was_seen() {
    let upstream = provider(|_| None).await;
    let job = job(&upstream.url);
    let weeks = [(ASK, 2), ("true", 2)].repeat(3);
    assert_eq!(
        heard(&job, &[&weeks[..], &[("true", 3)]].concat()).await,
        []
    );
    let run = job.run("true").await;
    assert_eq!(
        (&run.report["delivered"], &run.report["warnings"]),
        (&json!(true), &json!([]))
    );
    assert_eq!(
        run.report["summary"],
        "The command exited 0 with no model request seen."
    );
}

#[tokio::test]
async fn a_week_on_the_fallback_model_is_told_once() {
    for (refusal, cause) in [(overloaded(), "overloaded"), (daily(), "daily_quota")] {
        let upstream = first_gives(refusal).await;
        let job = job(&upstream.url).input("fallback_models", "second");
        assert_eq!(
            heard(&job, &[(ASK, 10)]).await,
            [(7, format!("ok {cause}"))]
        );
    }
    let upstream = Server::start(|request| {
        if model(request) == "first" && prompt(request) == "a" {
            daily()
        } else {
            answer(request)
        }
    })
    .await;
    let job = job(&upstream.url).input("fallback_models", "second");
    assert_eq!(
        heard(&job, &[(ASK, 5), ("ask first b", 1), (ASK, 5)]).await,
        []
    );
}

#[tokio::test]
async fn a_cut_is_told_when_it_is_new_and_its_issue_stays_open_while_cuts_go_on() {
    let upstream = Server::start(|request| {
        if prompt(request) == "long" {
            cut(request, "Half")
        } else {
            answer(request)
        }
    })
    .await;
    let github = GitHub::start().await;
    let job = github.point(job(&upstream.url));
    assert_eq!(
        heard(&job, &[(ASK, 2), ("ask first long", 3)]).await,
        [(2, "ok truncated".into())]
    );
    assert!(github.issues()[0].open);
    job.clone().now(day(5)).run(ASK).await;
    assert_eq!(job.now(day(30)).run("ask first long").await.verdict(), "ok");
    assert!(matches!(&github.issues()[..], [issue] if !issue.open));
}

#[tokio::test]
async fn a_suspicion_that_nobody_can_be_told_of_leaves_the_step_green_and_is_told_later() {
    let upstream = Server::start(|request| cut(request, "Half")).await;
    let job = job(&upstream.url)
        .env("GITHUB_ACTIONS", "true")
        .input("issue", false);
    assert!(job.run(ASK).await.is_green());
    assert_eq!(heard(&job, &[(ASK, 2)]).await, [(0, "ok truncated".into())]);
}

#[tokio::test]
async fn a_runaway_is_told() {
    let upstream = Server::start(|request| {
        let usage = json!({"prompt_tokens": if prompt(request) == "huge" { 90_000 } else { 900 }});
        Reply::json(
            200,
            &json!({"choices": [{"message": {"content": "Hi"}}], "usage": usage}),
        )
    })
    .await;
    let many = |range: &str| {
        format!(r#"curl -s -d '{{"model":"first"}}' "$OPENAI_BASE_URL/chat/completions{range}""#)
    };
    let cases = [
        (0, many("#[1-200]")),
        (4, many("?n=[1-20]")),
        (4, "chat first huge".to_owned()),
    ];
    for (usual_days, runaway) in cases {
        let days = [("chat first a", usual_days), (&runaway, 3)];
        assert_eq!(
            heard(&job(&upstream.url), &days).await,
            [(usual_days, "ok usage".into())],
            "{runaway}"
        );
    }
    assert_eq!(
        heard(
            &job(&upstream.url),
            &[("chat first a", 4), (&many("?n=[1-9]"), 1)]
        )
        .await,
        []
    );
}
