//! The ledger and the ladder.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::server::{REFUSING, Server};

const LATENCY: Duration = Duration::from_millis(400);
const SHOW: &str = "echo $QUOTA_GUARD_CONCURRENCY";

/// For each request of eight clients, in order of arrival: how many the upstream then had, itself included.
async fn loads(settings: impl FnOnce(Guard) -> Guard, calls_each: usize) -> Vec<usize> {
    let arrivals = Arc::new(Mutex::new(Vec::<Instant>::new()));
    let record = arrivals.clone();
    let upstream = Server::start(move |request| {
        record.lock().unwrap().push(Instant::now());
        answer(request).after(LATENCY)
    })
    .await;
    let guard = settings(job(&upstream.url)).open().await;
    let client = async |_| {
        for _ in 0..calls_each {
            assert_eq!(
                guard
                    .chat("first", "a", Value::Null)
                    .send()
                    .await
                    .unwrap()
                    .status(),
                200
            );
        }
    };
    join_all((0..8).map(client)).await;
    let arrivals = arrivals.lock().unwrap();
    (0..arrivals.len())
        .map(|at| {
            arrivals[..=at]
                .iter()
                .filter(|earlier| arrivals[at] - **earlier < LATENCY)
                .count()
        })
        .collect()
}

#[tokio::test]
async fn eight_clients_reach_the_upstream_three_two_and_one_at_a_time() {
    for (left, most) in [("60", 3), ("30%", 2), ("10", 1)] {
        assert_eq!(
            loads(|job| job.input("remaining_pct", left), 1)
                .await
                .into_iter()
                .max(),
            Some(most),
            "{left}"
        );
    }
    assert!(
        loads(|job| job, 2).await.into_iter().max() > Some(3),
        "unknown means no cap"
    );
}

#[tokio::test]
async fn the_ladder_steps_down_during_a_run_but_never_stops_it() {
    let loads = loads(|job| job.input("daily_limit", 16), 2).await;
    assert_eq!(
        (loads.iter().max(), &loads[13..]),
        (Some(&3), &[1, 1, 1][..]),
        "{loads:?}"
    );
}

#[tokio::test]
async fn under_ten_percent_the_command_is_not_started() {
    let upstream = provider(|_| None).await;
    let job = job(&upstream.url).input("remaining_pct", "9");
    let run = job.run("ask first a").await;
    assert_eq!(
        (
            run.verdict().as_str(),
            run.is_green(),
            &run.report["total_attempts"]
        ),
        ("deferred daily_quota", true, &json!(0))
    );
    assert!(upstream.requests().is_empty());
    assert_eq!(
        job.input("on_exhausted", "Run").run(SHOW).await.ran.stdout,
        "1\n"
    );
}

#[tokio::test]
async fn the_figure_comes_from_the_first_source_that_has_one() {
    let from_variable = job(REFUSING).env("QUOTA_REMAINING_PCT", "59.9");
    let from_command = from_variable.clone().input(
        "remaining_command",
        "echo checking; echo ' 10 % '; echo done >&2",
    );
    let from_input = from_command.clone().input("remaining_pct", "60%");
    let broken = from_variable
        .clone()
        .input("remaining_command", "echo plenty");
    for (job, shown, warnings) in [
        (from_variable, "2\n", 0),
        (from_command, "1\n", 0),
        (from_input, "3\n", 0),
        (broken, "2\n", 1),
    ] {
        let run = job.input("gateway", false).run(SHOW).await;
        assert_eq!(
            (
                run.ran.stdout.as_str(),
                run.report["warnings"].as_array().unwrap().len()
            ),
            (shown, warnings)
        );
    }
}

#[tokio::test]
async fn a_later_run_skips_a_spent_model_until_it_may_be_back() {
    let cases = [
        ("2026-07-14T23:59:00Z", false, false),
        ("2026-07-14T20:00:00Z", true, true),
        ("2026-07-15T00:00:01Z", false, true),
        ("2026-07-15T07:00:01Z", false, true),
    ];
    for (time, by_hand, probes) in cases {
        let upstream = first_gives(daily()).await;
        let job = job(&upstream.url)
            .input("model", "first")
            .input("fallback_models", "second");
        job.run("ask any a").await;
        let later = if by_hand { job.manual() } else { job }
            .now(time)
            .run("ask any b; echo $QUOTA_GUARD_MODEL")
            .await;
        assert_eq!(
            asked(&upstream)[2..].contains(&"first".to_owned()),
            probes,
            "{time}"
        );
        assert!(
            later
                .ran
                .stdout
                .ends_with(if probes { "first\n" } else { "second\n" })
        );
    }
}

#[tokio::test]
async fn a_spent_chain_defers_the_next_run_and_an_answer_clears_it() {
    let mut refusals = vec![daily()];
    let upstream = provider(move |_| refusals.pop()).await;
    let job = job(&upstream.url).input("on_exhausted", "defer");
    job.run("ask first a").await;
    let waiting = job.run("ask first a").await;
    assert_eq!(
        (
            waiting.verdict().as_str(),
            &waiting.report["total_attempts"]
        ),
        ("deferred daily_quota", &json!(0))
    );
    assert!(
        waiting.report["error"]["text"]
            .as_str()
            .unwrap()
            .contains(END_OF_ERROR)
    );
    assert_eq!(
        job.manual()
            .now("2026-07-14T20:00:00Z")
            .run("ask first a")
            .await
            .verdict(),
        "ok"
    );
    let job = job.now("2026-07-14T21:00:00Z");
    assert_eq!(
        job.run("echo $QUOTA_GUARD_CONCURRENCY $QUOTA_GUARD_REQUESTS_LEFT")
            .await
            .ran
            .stdout,
        "3 18\n"
    );
}

#[tokio::test]
async fn jobs_with_one_key_or_project_see_each_others_spending() {
    for (key, project, shown) in [
        (KEY, "", "2\n"),
        ("another-key-0123456789", "", "3\n"),
        ("another-key-0123456789", "ours", "2\n"),
    ] {
        let upstream = provider(|_| None).await;
        let job = job(&upstream.url)
            .input("model", "first")
            .input("daily_limit", "first=10")
            .input("project", project);
        job.run("for n in 1 2 3 4 5; do ask first $n; done").await;
        assert_eq!(
            job.input("name", "other")
                .env("GEMINI_API_KEY", key)
                .run(SHOW)
                .await
                .ran
                .stdout,
            shown
        );
    }
}

#[tokio::test]
async fn spending_that_the_shared_ledger_lost_comes_back_from_the_jobs_copy() {
    let upstream = provider(|_| None).await;
    let one = job(&upstream.url)
        .input("model", "first")
        .input("daily_limit", 100);
    let other = one
        .clone()
        .input("name", "other")
        .now("2026-07-14T19:01:00Z");
    one.run("for n in $(seq 4); do ask first $n; done").await;
    std::fs::remove_dir_all(one.path("state/shared")).unwrap();
    other.run("for n in $(seq 6); do ask first $n; done").await;
    assert_eq!(
        one.now("2026-07-14T19:02:00Z")
            .run("echo $QUOTA_GUARD_REQUESTS_LEFT")
            .await
            .ran
            .stdout,
        "89\n"
    );
}

#[tokio::test]
async fn the_figure_counts_the_whole_chain() {
    let upstream = provider(|model| (model == "first").then(|| quota("Day", 1000, 5))).await;
    let job = job(&upstream.url).input("fallback_models", "second");
    job.run("ask first a").await;
    for (limits, shown) in [("", "\n"), ("second=1000", "2\n"), ("second=20", "1\n")] {
        assert_eq!(
            job.clone()
                .input("daily_limit", limits)
                .run(SHOW)
                .await
                .ran
                .stdout,
            shown,
            "{limits}"
        );
    }
}

#[tokio::test]
async fn a_limit_names_its_model_in_any_way_that_the_chain_can() {
    for limits in [
        "models/first=20",
        "Google:first = 20",
        "gemini:models/first=20",
        "first=20, 500",
    ] {
        let job = job(REFUSING)
            .input("model", "first")
            .input("daily_limit", limits);
        assert_eq!(
            job.run("echo $QUOTA_GUARD_REQUESTS_LEFT").await.ran.stdout,
            "20\n",
            "{limits}"
        );
    }
}

#[tokio::test]
async fn limits_are_learned_from_headers() {
    let headers = [
        ("x-ratelimit-limit-requests", 1000),
        ("x-ratelimit-remaining-requests", 400),
    ];
    let upstream = Server::start(move |request| {
        headers
            .iter()
            .fold(answer(request), |reply, (name, value)| {
                reply.header(name, value)
            })
    })
    .await;
    for (model, shown) in [("groq:first", "2\n"), ("openai:first", "\n")] {
        let job = job(&upstream.url)
            .env("GROQ_API_KEY", "the-groq-key")
            .input("model", model);
        job.run("chat any a").await;
        assert_eq!(
            job.run(SHOW).await.ran.stdout,
            shown,
            "only Groq's are per day"
        );
    }
}

#[tokio::test]
async fn a_near_reset_is_slept_through_before_the_start() {
    let mut refusals = vec![daily()];
    let upstream = provider(move |_| refusals.pop()).await;
    let job = job(&upstream.url);
    job.clone()
        .now("2026-01-15T07:00:00Z")
        .run("ask first a")
        .await;
    let far = job
        .clone()
        .now("2026-01-15T07:45:00Z")
        .run("ask first a")
        .await;
    assert_eq!(
        (far.verdict().as_str(), &far.report["retry_at"]),
        ("deferred daily_quota", &json!("2026-01-15T08:00:00Z"))
    );
    let near = job.now("2026-01-15T07:55:00Z").run("ask first a").await;
    assert_eq!(
        (near.verdict().as_str(), &near.report["quota_day"]),
        ("ok", &json!("2026-01-15"))
    );
}

#[tokio::test]
async fn runs_beyond_the_days_cap_are_deferred() {
    let job = job(REFUSING)
        .input("max_runs_per_day", 2)
        .input("fallback_command", "true");
    let cases = [
        ("14T19:00", "ok"),
        ("15T01:00", "ok"),
        ("15T06:59", "deferred run_cap"),
        ("15T07:00", "ok"),
    ];
    for (time, verdict) in cases {
        assert_eq!(
            job.clone()
                .now(format!("2026-07-{time}Z"))
                .run("true")
                .await
                .verdict(),
            verdict
        );
    }
}
