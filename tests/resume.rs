//! Answers that were paid for, and the state folder that keeps them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use guard_core::quota::replay::Replay;
use guard_core::record::event::GatewayEvent;
use guard_core::record::outcome::{Cause, Outcome, Verdict};
use guard_core::record::resume::replay_after;
use guard_core::record::traffic::Traffic;
use serde_json::{Value, json};

use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::root;
use crate::support::server::{REFUSING, Server};

/// Every answer is different, so a replayed one shows.
async fn counting() -> Server {
    let mut number = 0;
    Server::start(move |request| {
        number += 1;
        if prompt(request) == "refuse" {
            daily()
        } else {
            say(request, &format!("answer {number}"))
        }
    })
    .await
}

fn state_files(job: &Guard) -> Vec<PathBuf> {
    let all = glob::glob(job.path("state/**/*").to_str().unwrap())
        .unwrap()
        .flatten();
    all.filter(|path| path.is_file()).collect()
}

fn day(job: &Guard, day: u32) -> Guard {
    job.clone().now(format!("2026-07-{day}T19:00:00Z"))
}

#[tokio::test]
async fn fifty_calls_on_twenty_a_day_take_three_days_and_fifty_answers() {
    let left = Arc::new(AtomicUsize::new(0));
    let quota = left.clone();
    let paid = Arc::new(AtomicUsize::new(0));
    let charge = paid.clone();
    let upstream = Server::start(move |request| {
        if quota
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| {
                left.checked_sub(1)
            })
            .is_err()
        {
            return daily();
        }
        charge.fetch_add(1, Ordering::SeqCst);
        answer(request)
    })
    .await;
    let job = job(&upstream.url).input("fail_on", "failed");
    for (date, outcome, replayed, printed) in [
        (14, "deferred", 0, 20),
        (15, "deferred", 20, 40),
        (16, "ok", 40, 50),
    ] {
        left.store(20, Ordering::SeqCst);
        let run = day(&job, date)
            .run("for n in $(seq 50); do ask first private-prompt-$n; done")
            .await;
        assert_eq!(
            (
                &run.report["outcome"],
                &run.report["replayed"],
                run.is_green()
            ),
            (&json!(outcome), &json!(replayed), true)
        );
        assert_eq!(
            run.answers(),
            (1..=printed)
                .map(|n| format!("first answers private-prompt-{n}"))
                .collect::<Vec<_>>()
        );
        for file in state_files(&job) {
            let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
            assert!(
                ["private-prompt", "first answers", "candidates", KEY]
                    .iter()
                    .all(|part| !text.contains(part)),
                "{file:?}"
            );
        }
    }
    assert_eq!(paid.load(Ordering::SeqCst), 50);
    assert!(
        state_files(&job)
            .iter()
            .all(|file| !file.ends_with("answers.bin"))
    );
}

#[tokio::test]
async fn a_script_that_stops_at_its_first_refusal_keeps_the_answers_in_flight() {
    let mut left = 0..3;
    let slow = Duration::from_secs(2);
    let upstream = Server::start(move |request| {
        left.next()
            .map_or_else(daily, |_| answer(request).after(slow))
    })
    .await;
    let guard = job(&upstream.url).open().await;
    let ask = async |n: u8| {
        guard
            .chat("m", &n.to_string(), Value::Null)
            .send()
            .await?
            .error_for_status()
    };
    assert!(try_join_all((0..8).map(ask)).await.is_err());
    let run = guard.close().await;
    assert_eq!(run.report["models"][0]["answered"], 3, "{run:?}");
}

#[tokio::test]
async fn identical_requests_keep_their_separate_answers() {
    let upstream = counting().await;
    let job = job(&upstream.url);
    assert_eq!(
        job.run("ask m same; ask m same; ask m refuse")
            .await
            .answers(),
        ["answer 1", "answer 2"]
    );
    let run = day(&job, 15)
        .run("ask other same; ask m same; ask m same; ask m same")
        .await;
    assert_eq!(
        run.answers(),
        ["answer 4", "answer 1", "answer 2", "answer 5"]
    );
}

#[tokio::test]
async fn what_was_delivered_is_never_posted_again_by_a_scheduled_run() {
    let degraded = "ask m news; echo loss >> $QUOTA_GUARD_NOTICES";
    let cases = [
        ("ask m news", "schedule", "answer 2"),
        ("ask m news", "workflow_dispatch", "answer 2"),
        (degraded, "schedule", "answer 2"),
        (degraded, "workflow_dispatch", "answer 1"),
    ];
    for (first, event, expected) in cases {
        let upstream = counting().await;
        let job = job(&upstream.url);
        job.run(first).await;
        let next = day(&job, 15)
            .env("GITHUB_EVENT_NAME", event)
            .run("ask m news; ask m refuse")
            .await;
        assert_eq!(next.answers(), [expected], "{first}, {event}");
        let delivered_before = expected == "answer 1";
        assert_eq!(
            day(&job, 16).run("ask m news").await.report["replayed"],
            u8::from(!delivered_before)
        );
    }
}

#[tokio::test]
async fn answers_lapse_and_need_their_secret() {
    let other_key = ("GEMINI_API_KEY", "another-key-0123456789");
    let cases = [
        (("NONE", ""), 16, ("NONE", ""), 1),
        (("NONE", ""), 18, ("NONE", ""), 0),
        (("QUOTA_GUARD_INPUT_RESUME_FOR", "0s"), 15, ("NONE", ""), 0),
        (("NONE", ""), 15, other_key, 0),
        (
            ("QUOTA_GUARD_INPUT_RESUME_SECRET", "a-long-own-secret"),
            15,
            other_key,
            1,
        ),
        (("GEMINI_API_KEY", ""), 15, ("NONE", ""), 0),
    ];
    for (always, date, later, replayed) in cases {
        let upstream = counting().await;
        let job = job(&upstream.url).env(always.0, always.1);
        job.run("ask m a; ask m refuse").await;
        assert_eq!(
            day(&job, date)
                .env(later.0, later.1)
                .run("ask m a")
                .await
                .report["replayed"],
            replayed,
            "{always:?} {date}"
        );
    }
}

#[tokio::test]
async fn errors_and_empty_answers_are_not_replayed() {
    let upstream = Server::start(|request| {
        if prompt(request) == "a" {
            say(request, "")
        } else {
            error(400, "No.")
        }
    })
    .await;
    let job = job(&upstream.url);
    job.run("ask m a; ask m b").await;
    assert_eq!(
        (
            &job.run("ask m a; ask m b").await.report["replayed"],
            upstream.requests().len()
        ),
        (&json!(0), 6)
    );
}

#[tokio::test]
async fn an_answer_that_crashes_the_script_does_not_trap_it() {
    let upstream = counting().await;
    let job = job(&upstream.url);
    let mut verdicts = Vec::new();
    for _ in 0..2 {
        verdicts.push(job.run("ask m a | grep -v 'answer 1'").await.verdict());
    }
    assert_eq!(verdicts, ["failed exit", "ok"]);
}

#[tokio::test]
async fn a_manual_rerun_gets_the_answers_of_a_crashed_script_once() {
    let upstream = counting().await;
    let job = job(&upstream.url);
    let script = "ask m a | grep -v 'answer 1'";
    assert_eq!(
        job.run(script).await.report["notes"],
        json!(["Kept for a manual rerun: 1 answer."])
    );
    assert_eq!(job.manual().run(script).await.report["replayed"], 1);
    assert_eq!(job.manual().run(script).await.verdict(), "ok");
}

#[tokio::test]
async fn an_answer_that_gets_the_next_request_refused_does_not_trap_the_script() {
    let mut answers = vec!["sound", "spoilt"];
    let upstream = Server::start(move |request| match prompt(request).as_str() {
        "start" => say(request, answers.pop().unwrap()),
        "spoilt" => error(400, "Request contains an invalid argument."),
        _ => answer(request),
    })
    .await;
    let job = job(&upstream.url);
    let mut verdicts = Vec::new();
    for _ in 0..2 {
        verdicts.push(
            job.run("ask m $(ask m start | grep -oE 'sound|spoilt')")
                .await
                .verdict(),
        );
    }
    assert_eq!(verdicts, ["failed other", "ok"]);
}

#[test]
fn a_stop_forgets_replayed_answers_unless_a_provider_was_being_waited_for() {
    for cause in [Cause::Timeout, Cause::Cancelled] {
        let verdict = Verdict {
            outcome: Outcome::Failed,
            cause: Some(cause),
        };
        let mut traffic = Traffic::default();
        traffic.replayed = 20;
        assert_eq!(
            replay_after(Replay::AnyRun, verdict, &traffic),
            Replay::Nobody
        );
        traffic.apply(GatewayEvent::Arrived(Default::default()));
        assert_eq!(
            replay_after(Replay::AnyRun, verdict, &traffic),
            Replay::AnyRun
        );
    }
}

#[tokio::test]
async fn a_script_that_follows_the_offered_model_still_resumes() {
    let upstream = counting().await;
    let job = job(&upstream.url).manual().input("fallback_models", "a, b");
    job.run("ask $QUOTA_GUARD_MODEL x; false").await;
    assert_eq!(
        job.input("fallback_models", "b")
            .run("ask $QUOTA_GUARD_MODEL x")
            .await
            .answers(),
        ["answer 1"]
    );
}

#[tokio::test]
async fn a_repeated_attempt_does_not_pay_again_after_a_providers_fault() {
    let mut refusals = vec![error(400, "Request contains an invalid argument.")];
    let upstream = Server::start(move |request| {
        refusals
            .pop_if(|_| prompt(request) == "b")
            .unwrap_or_else(|| answer(request))
    })
    .await;
    let run = job(&upstream.url)
        .input("max_attempts", 2)
        .run("ask m a; ask m b")
        .await;
    assert_eq!(
        (
            run.verdict().as_str(),
            &run.report["replayed"],
            upstream.requests().len()
        ),
        ("ok", &json!(1), 3)
    );
}

#[tokio::test]
async fn damaged_or_newer_state_gives_a_warning_and_a_normal_run() {
    let damages: [fn(Vec<u8>) -> Vec<u8>; 4] = [
        |_| Vec::new(),
        |bytes| bytes[..bytes.len() - 9].to_vec(),
        |bytes| [&bytes[..bytes.len() - 1], &[!bytes[bytes.len() - 1]]].concat(),
        |_| br#"{"version": 2, "ledger": "in another shape"}"#.to_vec(),
    ];
    for name in ["job.json", "ledger.json", "answers.bin"] {
        for damage in damages {
            let upstream = provider(|_| None).await;
            let job = job(&upstream.url);
            let job = job.manual();
            job.run("ask m a; false").await;
            let file = state_files(&job)
                .into_iter()
                .find(|file| file.ends_with(name))
                .unwrap();
            std::fs::write(&file, damage(std::fs::read(&file).unwrap())).unwrap();
            let run = job.run("ask m a").await;
            assert_eq!(
                (run.verdict().as_str(), run.answers()),
                ("ok", vec!["m answers a".to_owned()])
            );
            assert_eq!(
                run.report["warnings"].as_array().unwrap().len(),
                1,
                "{name}: {run:?}"
            );
            assert_eq!(job.run("ask m a").await.report["warnings"], json!([]));
        }
    }
}

#[tokio::test]
async fn two_hundred_kills_leave_state_that_opens() {
    let worker = async |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let upstream = provider(|_| None).await;
        let job = job(&upstream.url);
        // A run that ends by itself shows how long one takes, so that kills land all through it.
        let script = "ask m a; ask m b; ask m c";
        let began = std::time::Instant::now();
        job.run(script).await;
        let length = began.elapsed();
        for _ in 0..100 {
            let mut child = job.scripted(script).spawn(&["run"]);
            tokio::time::sleep(length.mul_f64(random.f64())).await;
            child.kill().await.unwrap();
            let next = job.run(script).await;
            assert_eq!(
                next.answers(),
                ["a", "b", "c"].map(|prompt| format!("m answers {prompt}"))
            );
            assert_eq!(next.report["warnings"], json!([]));
        }
    };
    tokio::time::timeout(Duration::from_secs(900), join_all([1, 2].map(worker)))
        .await
        .unwrap();
}

/// The folder is as format 1 was first written. It must open whole in every release.
#[tokio::test]
async fn state_of_format_1_opens_whole() {
    let job = job(REFUSING)
        .input("fallback_models", "second")
        .input("max_runs_per_day", 2)
        .now("2026-07-14T20:00:00Z");
    let copied = std::process::Command::new("cp")
        .arg("-R")
        .arg(root().join("tests/state-1"))
        .arg(job.path("state"))
        .status();
    assert!(copied.unwrap().success());
    let run = job.run("ask first $(cat $QUOTA_GUARD_STATE/note)").await;
    assert_eq!(
        (run.answers(), &run.report["warnings"]),
        (vec!["second answers kept".to_owned()], &json!([]))
    );
    assert_eq!(job.run("true").await.verdict(), "deferred run_cap");
    assert_eq!(
        job.input("name", "other")
            .input("model", "first")
            .run("echo $QUOTA_GUARD_MODEL")
            .await
            .ran
            .stdout,
        "second\n"
    );
}
