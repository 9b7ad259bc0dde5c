//! An incident ends only on evidence.

use super::*;
use crate::support::chat::Chat;
use crate::support::github::GitHub;
use crate::support::{guard::Guard, server::Server};

const GOOD: &str = "ask second a";
const BAD: &str = "ask first a";

async fn unpaid() -> (Server, GitHub, Chat, Guard) {
    let upstream = first_gives(error(402, "Payment required.")).await;
    let github = GitHub::start().await;
    let chat = Chat::start("slack").await;
    let job = github.point(job(&upstream.url)).input("notify", &chat.url);
    (upstream, github, chat, job)
}

fn recoveries(chat: &Chat) -> usize {
    chat.messages()
        .iter()
        .filter(|message| message.contains("recovered"))
        .count()
}

fn states(github: &GitHub) -> Vec<bool> {
    github.issues().iter().map(|issue| issue.open).collect()
}

#[tokio::test]
async fn runs_that_ask_nothing_do_not_end_what_the_gateway_saw() {
    let (_upstream, github, chat, job) = unpaid().await;
    for (index, script) in [
        BAD,
        "true",
        "exit 1",
        "true",
        BAD,
        r#"curl -d {} "$OPENAI_BASE_URL/files""#,
    ]
    .iter()
    .enumerate()
    {
        job.clone().now(day(index as i64)).run(script).await;
        // The issue alone has to know.
        std::fs::remove_dir_all(job.path("state")).unwrap();
    }
    assert_eq!((states(&github), recoveries(&chat)), (vec![true], 0));
    job.now(day(6)).run(GOOD).await;
    assert_eq!((states(&github), recoveries(&chat)), (vec![false], 1));
}

#[tokio::test]
async fn going_idle_is_told_once_and_leaves_the_trouble_its_first_date() {
    let (_upstream, github, chat, job) = unpaid().await;
    for (index, script) in [vec![GOOD; 12], vec![BAD], vec!["true"; 7]]
        .concat()
        .iter()
        .enumerate()
    {
        job.clone().now(day(index as i64)).run(script).await;
    }
    let titles: Vec<String> = chat
        .take()
        .iter()
        .map(|message| message.lines().next().unwrap().to_owned())
        .collect();
    assert_eq!(
        titles,
        ["news: billing problem", "news: no longer calls a model"]
    );
    job.now(day(20)).run(BAD).await;
    assert!(
        matches!(&github.issues()[..], [issue] if issue.open && issue.body.contains("Since 2026-07-13"))
    );
}

#[tokio::test]
async fn a_clean_run_ends_what_was_found_in_a_log_or_was_the_scripts_own() {
    for script in [
        "echo 'openai.RateLimitError: Error code: 429 - insufficient_quota'; exit 1",
        "ask second a; exit 1",
    ] {
        let (_upstream, github, chat, job) = unpaid().await;
        job.clone().now(day(0)).run(script).await;
        job.now(day(1)).run("true").await;
        assert_eq!(
            (states(&github), recoveries(&chat)),
            (vec![false], 1),
            "{script}"
        );
    }
}

#[tokio::test]
async fn a_manual_success_holds_only_if_the_next_scheduled_run_agrees() {
    for (good_days, keeps_state) in [(0, true), (0, false), (1, true), (1, false)] {
        let (_upstream, github, chat, job) = unpaid().await;
        let runs = [(job.clone(), BAD), (job.manual(), GOOD)]
            .into_iter()
            .chain(vec![(job.clone(), GOOD); good_days]);
        for (index, (job, script)) in runs.enumerate() {
            job.clone().now(day(index as i64)).run(script).await;
            if !keeps_state {
                std::fs::remove_dir_all(job.path("state")).unwrap();
            }
        }
        assert_eq!((states(&github), chat.take().len()), (vec![false], 2));
        job.now(day(5)).run(BAD).await;
        let (expected, since) = if good_days == 0 {
            (vec![true], "07-01")
        } else {
            (vec![false, true], "07-06")
        };
        assert_eq!((states(&github), chat.take().len()), (expected, 1));
        assert!(
            github
                .issues()
                .pop()
                .unwrap()
                .body
                .contains(&format!("Since 2026-{since}"))
        );
    }
}
