//! The guard's waits end before the client's patience does.

use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::provider::*;
use crate::support::server::{Piece, Reply};

#[tokio::test]
async fn after_one_short_wait_the_next_model_is_asked() {
    let named_wait = overloaded().header("retry-after", 40);
    for (refusal, written, tries) in [
        (overloaded(), "", 2),
        (named_wait, "", 1),
        (overloaded(), "5s,15s,45s", 4),
    ] {
        let upstream = first_gives(refusal).await;
        let job = job(&upstream.url)
            .input("fallback_models", "second")
            .input("overload_waits", written);
        assert_eq!(job.run("ask first a").await.answers(), ["second answers a"]);
        assert_eq!(
            asked(&upstream),
            [vec!["first"; tries], vec!["second"]].concat(),
            "{written}"
        );
    }
}

#[tokio::test]
async fn the_longer_waits_are_taken_when_no_model_is_left() {
    let mut refusals = vec![overloaded(); 3];
    let upstream = provider(move |model| {
        if model == "first" {
            refusals.pop()
        } else {
            Some(daily())
        }
    })
    .await;
    let run = job(&upstream.url)
        .input("fallback_models", "second")
        .run("ask first a")
        .await;
    assert_eq!(run.answers(), ["first answers a"]);
    assert_eq!(
        asked(&upstream),
        ["first", "first", "second", "first", "first"]
    );
}

#[tokio::test]
async fn a_declared_timeout_ends_the_waits_and_leaves_the_client_its_own_retries() {
    let rate_limit = error(429, "Too many requests per minute").header("retry-after", 50);
    for (header, refusal, tries) in [
        ("x-stainless-read-timeout", overloaded(), 2),
        ("x-stainless-timeout", rate_limit, 1),
        ("x-server-timeout", overloaded(), 2),
    ] {
        let upstream = first_gives(refusal.clone()).await;
        let guard = job(&upstream.url).open().await;
        let ask = async || {
            guard
                .chat("first", "a", Value::Null)
                .header(header, "30.0")
                .send()
                .await
                .unwrap()
        };
        let reply = ask().await;
        assert_eq!(
            (reply.status().as_u16(), asked(&upstream).len()),
            (refusal.status, tries),
            "{header}"
        );
        assert!(!reply.headers().contains_key("x-should-retry"), "{header}");
        ask().await;
        assert!(
            asked(&upstream).len() > tries,
            "{header}: the client's repeat did not reach the provider"
        );
    }
}

#[tokio::test]
async fn a_rate_limit_that_would_outlast_the_client_leads_to_the_next_model() {
    let upstream = first_gives(quota("Minute", 5, 50)).await;
    let guard = job(&upstream.url)
        .input("fallback_models", "second")
        .open()
        .await;
    let reply = guard
        .chat("first", "a", Value::Null)
        .header("x-stainless-timeout", "30")
        .send()
        .await
        .unwrap();
    assert_eq!(reply.status(), 200);
    assert_eq!(asked(&upstream), ["first", "second"]);
}

#[tokio::test]
async fn a_client_that_names_no_timeout_gets_the_next_model_rather_than_a_long_wait() {
    for (chain, models) in [
        ("second", ["first", "second"]),
        ("none", ["first", "first"]),
    ] {
        let mut refusals = vec![quota("Minute", 5, 40)];
        let upstream = provider(move |_| refusals.pop()).await;
        assert_eq!(
            job(&upstream.url)
                .input("fallback_models", chain)
                .run("ask first a")
                .await
                .verdict(),
            "ok"
        );
        assert_eq!(asked(&upstream), models);
    }
}

#[tokio::test]
async fn written_waits_are_taken_whatever_the_client_declares() {
    let mut refusals = vec![overloaded(); 2];
    let upstream = provider(move |_| refusals.pop()).await;
    let guard = job(&upstream.url)
        .input("overload_waits", "40s,40s")
        .open()
        .await;
    let reply = guard
        .chat("first", "a", Value::Null)
        .header("x-stainless-timeout", "30")
        .send()
        .await
        .unwrap();
    assert_eq!((reply.status().as_u16(), asked(&upstream).len()), (200, 3));
}

#[tokio::test]
async fn a_client_that_hangs_up_is_not_held_so_long_again_even_in_a_later_run() {
    let upstream = first_gives(overloaded()).await;
    // The waits take 1, 3 and 9 s here, so the client leaves during the third.
    let job = job(&upstream.url).env("QUOTA_GUARD_SPEED", 5);
    let impatient = r#"curl() { command curl -m 8 "$@"; }; try() { ask first $1 >&2 || echo $?; }"#;
    let timed_out = 28;
    let refused = 22;
    let run = job.run(&format!("{impatient}; try a; try b")).await;
    assert_eq!(run.ran.stdout, format!("{timed_out}\n{refused}\n"));
    assert_eq!(
        job.run(&format!("{impatient}; try c")).await.ran.stdout,
        format!("{refused}\n")
    );
}

#[tokio::test]
async fn a_client_that_hangs_up_in_the_first_wait_is_told_of_its_timeout() {
    let upstream = first_gives(overloaded()).await;
    let job = job(&upstream.url)
        .env("QUOTA_GUARD_SPEED", 1)
        .input("fallback_models", "second");
    let impatient = r#"curl() { command curl -m 2 "$@"; }; ask first a"#;
    let run = job.run(impatient).await;
    let advice = "to do: Give the command's requests a longer timeout";
    assert!(run.ran.stderr.contains(advice), "{:?}", run.ran);
    assert_eq!(job.run(impatient).await.verdict(), "ok");
}

#[tokio::test]
async fn a_command_that_is_stopped_during_a_wait_teaches_no_timeout() {
    let mut refusals = vec![overloaded(); 3];
    let upstream = provider(move |_| refusals.pop()).await;
    let job = job(&upstream.url);
    let stopped = job
        .clone()
        .env("QUOTA_GUARD_SPEED", 1)
        .run("(sleep 3; kill $PPID) & ask first a")
        .await;
    assert_eq!(stopped.verdict(), "failed cancelled");
    assert_eq!(job.run("ask first a").await.verdict(), "ok");
}

#[tokio::test]
async fn a_guard_that_is_kept_waiting_still_records_a_stream_that_the_client_has_left() {
    let words = event(&chunk(json!({"content": "enough"}), Value::Null));
    let endless: Reply = stream(vec![words, Piece::Pause(Duration::from_secs(3600))]);
    let upstream = first_gives(endless).await;
    let job = job(&upstream.url).input("shell", r#"bash -c 'echo $PPID > worker; . "$0"' {0}"#);
    let guard = job.open().await;
    let worker = Pid::from_raw(job.read("worker").trim().parse().unwrap());
    let mut reply = guard
        .chat("first", "a", json!({"stream": true}))
        .send()
        .await
        .unwrap();
    reply.chunk().await.unwrap();
    drop(reply);
    let starving = async {
        tokio::time::sleep(Duration::from_millis(70)).await;
        kill(worker, Signal::SIGSTOP).unwrap();
        tokio::time::sleep(Duration::from_secs(1)).await;
        kill(worker, Signal::SIGCONT).unwrap();
    };
    let (run, ()) = tokio::join!(guard.close(), starving);
    assert_eq!(run.verdict(), "ok");
}
