//! However a run ends, it was fine, a person was told, or the step is red.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use guard_core::run::deadline::time_left_in_job;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::chat::Chat;
use crate::support::github::{Fault, GitHub};
use crate::support::guard::{Guard, finish, is_running};
use crate::support::provider::*;
use crate::support::server::{REFUSING, Reply, Server};

const CANCELLED: &str = "touch started; sleep 60";

/// Each: the script, one more variable, and the verdict.
const ENDINGS: [(&str, (&str, &str), &str); 17] = [
    ("ask well a", ("NONE", ""), "ok"),
    (
        "ask gone a",
        ("QUOTA_GUARD_INPUT_FALLBACK_MODELS", "well"),
        "ok model_gone",
    ),
    ("ask spent a || true", ("NONE", ""), "degraded daily_quota"),
    (
        "echo a feed is dead >> $QUOTA_GUARD_NOTICES",
        ("NONE", ""),
        "degraded notice",
    ),
    (
        "false",
        ("QUOTA_GUARD_INPUT_FALLBACK_COMMAND", "true"),
        "degraded exit",
    ),
    ("ask spent a", ("NONE", ""), "deferred daily_quota"),
    ("true", ("QUOTA_REMAINING_PCT", "9"), "deferred daily_quota"),
    ("ask gone a", ("NONE", ""), "failed model_gone"),
    ("exit 3", ("NONE", ""), "failed exit"),
    ("kill -KILL $$", ("NONE", ""), "failed exit"),
    (
        "true",
        ("QUOTA_GUARD_INPUT_EXPECT_FILES", "out.md"),
        "failed missing_output",
    ),
    (
        "sleep 60",
        ("QUOTA_GUARD_INPUT_TIMEOUT_MINUTES", "0.01"),
        "failed timeout",
    ),
    (CANCELLED, ("NONE", ""), "failed cancelled"),
    (
        "true",
        ("QUOTA_GUARD_INPUT_MAX_WAIT", "soon"),
        "failed settings",
    ),
    ("true", ("QUOTA_GUARD_TEST_PANIC", "set-up"), "failed panic"),
    ("true", ("QUOTA_GUARD_TEST_PANIC", "work"), "failed panic"),
    ("true", ("QUOTA_GUARD_TEST_PANIC", "report"), "failed panic"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Channel {
    Working,
    Broken,
    Unset,
}

/// With the time from the signal to the end.
async fn cancel(job: &Guard, script: &str, signal: Signal) -> (Guarded, Duration) {
    let child = job.scripted(script).spawn(&["run"]);
    job.await_file("started").await;
    kill(Pid::from_raw(child.id().unwrap() as i32), signal).unwrap();
    let began = Instant::now();
    (job.reported(finish(child).await), began.elapsed())
}

async fn cell(
    (script, (name, value), verdict): (&str, (&str, &str), &str),
    issue: Channel,
    chat: Channel,
) {
    let upstream = provider(|model| match model {
        "spent" => Some(daily()),
        "gone" => Some(error(404, "The model `gone` does not exist.")),
        _ => None,
    })
    .await;
    let github = GitHub::start().await;
    if issue == Channel::Broken {
        github.fail("POST", "/issues", Fault::Status(403), usize::MAX);
    }
    let slack = Chat::after(
        "slack",
        if chat == Channel::Broken {
            vec![Reply::new(404, "no_service"); 9]
        } else {
            vec![]
        },
    )
    .await;
    let job = (github
        .point(job(&upstream.url))
        .env(name, value)
        .input("fail_on", "never"))
    .input("issue", issue != Channel::Unset)
    .input(
        "notify",
        if chat == Channel::Unset {
            ""
        } else {
            &slack.url
        },
    );
    let run = if script == CANCELLED {
        cancel(&job, script, Signal::SIGINT).await.0
    } else {
        job.run(script).await
    };
    let place = format!("{verdict}, issue {issue:?}, chat {chat:?}: {run:?}");
    let told = |channel| usize::from(verdict != "ok" && channel == Channel::Working);
    assert_eq!(run.verdict(), verdict, "{place}");
    assert_eq!(
        (github.issues().len(), slack.messages().len()),
        (told(issue), told(chat)),
        "{place}"
    );
    assert_eq!(
        run.is_green(),
        verdict == "ok" || told(issue) + told(chat) > 0,
        "{place}"
    );
}

#[tokio::test]
async fn every_ending_is_told_or_red_whichever_channels_work() {
    let states = [Channel::Working, Channel::Broken, Channel::Unset];
    for ending in ENDINGS {
        for issue in states {
            join_all(states.map(|chat| cell(ending, issue, chat))).await;
        }
    }
}

#[tokio::test]
async fn twelve_failures_in_a_day_give_one_issue_and_one_message() {
    let github = GitHub::start().await;
    let slack = Chat::start("slack").await;
    let job = github.point(job(REFUSING)).input("notify", &slack.url);
    for hour in 0..12 {
        assert!(
            !job.clone()
                .now(format!("2026-07-14T{:02}:00:00Z", hour * 2))
                .run("false")
                .await
                .is_green()
        );
        std::fs::remove_dir_all(job.path("state")).unwrap();
    }
    assert_eq!((github.issues().len(), slack.messages().len()), (1, 1));
    assert!(github.issues()[0].body.contains("12 affected runs"));
}

#[tokio::test]
async fn the_heartbeat_hears_the_start_and_the_end() {
    for (script, end) in [("true", "success"), ("false", "fail")] {
        let heartbeat = Chat::start("healthchecks").await;
        job(REFUSING)
            .input("heartbeat", &heartbeat.url)
            .run(script)
            .await;
        let beats = heartbeat.messages();
        assert!(
            matches!(beats.as_slice(), [first, last] if first.starts_with("start") && last.starts_with(end)),
            "{beats:?}"
        );
    }
}

#[tokio::test]
async fn a_timeout_stops_the_whole_group_even_if_it_will_not_stop() {
    let job = job(REFUSING).input("timeout_minutes", "0.05");
    let run = job
        .run("trap '' TERM; sleep 200 & echo $! > grandchild; wait")
        .await;
    assert_eq!(
        (run.verdict().as_str(), &run.report["exit_code"]),
        ("failed timeout", &json!(null))
    );
    assert!(!is_running(&job.read("grandchild")));
}

#[tokio::test]
async fn a_program_that_outlives_its_shell_has_time_to_save_its_work() {
    let job = job(REFUSING).input("timeout_minutes", "0.05");
    let run = job
        .run("(trap 'sleep 0.5; touch saved' TERM; sleep 200 & wait); true")
        .await;
    assert_eq!(run.verdict(), "failed timeout");
    assert!(job.path("saved").exists());
}

#[tokio::test]
async fn a_pipe_in_place_of_the_notices_does_not_hold_the_step() {
    let job = job(REFUSING).input("max_attempts", 2);
    let run = job
        .run("rm $QUOTA_GUARD_NOTICES; mkfifo $QUOTA_GUARD_NOTICES; false")
        .await;
    assert_eq!(
        (run.verdict().as_str(), &run.report["total_attempts"]),
        ("failed exit", &json!(2))
    );
}

#[tokio::test]
async fn a_script_that_bypasses_the_gateway_is_judged_by_the_stream_that_says_more() {
    let whole = "echo 'Gemini error: 429 Quota exceeded: GenerateRequestsPerDayPerProjectPerModel, limit: 20'";
    let bare = "echo 'Gemini error: 429 Too Many Requests'";
    for script in [
        format!("{whole}; {bare} >&2"),
        format!("{whole} >&2; {bare}"),
    ] {
        let run = job(REFUSING).run(&script).await;
        assert_eq!(run.verdict(), "degraded daily_quota", "{script}");
    }
}

#[tokio::test]
async fn the_last_lines_are_quoted_as_a_terminal_shows_them() {
    let run = job(REFUSING)
        .input("log_lines", 2)
        .run(r"printf '\033[31mred\033[0m\r\n1/9\r9/9\r'; false")
        .await;
    assert_eq!(run.report["log"], json!(["red", "9/9"]));
}

#[tokio::test]
async fn a_channel_that_is_down_gives_one_warning() {
    let down = Server::start(|_| Reply::new(403, "no")).await;
    let run = job(REFUSING)
        .input("heartbeat", &down.url)
        .input("gateway", false)
        .run("true")
        .await;
    assert_eq!(
        run.report["warnings"],
        json!(["the heartbeat was not taken: HTTP 403 no"])
    );
}

#[tokio::test]
async fn a_grandchild_that_holds_the_pipe_does_not_hold_the_step() {
    let job = job(REFUSING);
    assert!(
        job.scripted("sleep 100 & echo $! > pid")
            .spawn(&["run"])
            .wait()
            .await
            .unwrap()
            .success()
    );
    assert!(is_running(&job.read("pid")));
    kill(
        Pid::from_raw(job.read("pid").trim().parse().unwrap()),
        Signal::SIGKILL,
    )
    .unwrap();
}

#[tokio::test]
async fn cancellation_reports_in_nine_seconds_though_all_else_hangs() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let github = GitHub::start().await;
        let slack = Chat::start("slack").await;
        github.fail("GET", "/issues", Fault::Silence, usize::MAX);
        let heartbeat = Chat::after("healthchecks", vec![Reply::silence(); 9]).await;
        let job = github
            .point(job(REFUSING))
            .input("notify", &slack.url)
            .input("heartbeat", &heartbeat.url);
        let job = job.input("fallback_command", "touch fell-back");
        let (run, took) = cancel(&job, "trap '' INT TERM; touch started; sleep 60", signal).await;
        assert!(took < Duration::from_secs(9), "{took:?}");
        assert_eq!(
            (run.verdict().as_str(), slack.messages().len()),
            ("failed cancelled", 1)
        );
        assert!(!job.path("fell-back").exists());
    }
}

#[tokio::test]
async fn a_signal_or_a_missing_program_has_a_shells_exit_code() {
    let job = job(REFUSING);
    assert_eq!(job.run("kill -SEGV $$").await.report["exit_code"], 139);
    let run = job.reported(job.call(&["run", "--", "no-such-program"]).await);
    assert_eq!(run.ran.code, Some(127));
}

#[tokio::test]
async fn only_a_file_that_this_run_wrote_counts() {
    let job = job(REFUSING).input("expect_files", "out/*.md\nsite");
    job.write("out/old.md", "yesterday");
    job.write("site/a/index.html", "yesterday");
    let cases = [
        ("true", "failed missing_output"),
        (
            "touch out/new.md; echo x > site/a/index.html",
            "failed missing_output",
        ),
        ("echo x > out/new.md", "failed missing_output"),
        (
            "printf yesterday > out/old.md; echo x > site/a/index.html",
            "ok",
        ),
    ];
    for (script, verdict) in cases {
        assert_eq!(job.run(script).await.verdict(), verdict, "{script}");
    }
}

#[tokio::test]
async fn the_fallback_command_runs_only_when_nothing_was_delivered() {
    let upstream = provider(|_| Some(daily())).await;
    let cases = [
        ("echo full > out", "echo plain > out", "ok", "full\n"),
        (
            "true",
            "echo plain > out",
            "degraded missing_output",
            "plain\n",
        ),
        (
            "ask first a",
            "echo plain > out",
            "degraded daily_quota",
            "plain\n",
        ),
        (
            "ask first a",
            "echo half > out; false",
            "deferred daily_quota",
            "half\n",
        ),
        ("false", ": > out", "failed exit", ""),
    ];
    for (script, fallback, verdict, written) in cases {
        let job = job(&upstream.url)
            .input("expect_files", "out")
            .input("fallback_command", fallback);
        assert_eq!(
            (
                job.run(script).await.verdict().as_str(),
                job.read("out").as_str()
            ),
            (verdict, written)
        );
    }
}

#[tokio::test]
async fn the_command_is_repeated_only_on_request_and_only_where_that_can_help() {
    let upstream = provider(|model| (model == "spent").then(daily)).await;
    let third_time = "ask first a; echo x >> count; [ $(wc -l < count) -ge 3 ]";
    let cases = [
        ("", third_time, 1, "failed exit"),
        ("5", third_time, 3, "ok"),
        ("2", "false", 2, "failed exit"),
        ("5", "ask spent a", 1, "deferred daily_quota"),
    ];
    for (most, script, attempts, verdict) in cases {
        let run = job(&upstream.url)
            .input("max_attempts", most)
            .run(script)
            .await;
        assert_eq!(
            (run.verdict().as_str(), &run.report["total_attempts"]),
            (verdict, &json!(attempts))
        );
        assert_eq!(
            run.report["replayed"], 0,
            "an answer may be what made it fail"
        );
    }
}

#[test]
fn the_default_time_limit_leaves_room_to_report() {
    let minutes = |count: u64| Some(Duration::from_secs(60 * count));
    assert_eq!(
        time_left_in_job(minutes(60), minutes(360), minutes(10)),
        minutes(47)
    );
    assert_eq!(time_left_in_job(minutes(10), None, None), minutes(9));
    assert_eq!(time_left_in_job(None, minutes(360), None), minutes(357));
    assert_eq!(time_left_in_job(None, None, None), None);
}
