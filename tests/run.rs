//! `run` around a command: its shell, environment, outputs and settings.

use guard_core::record::conclusion::conclude;
use guard_core::record::event::Event;
use guard_core::record::history::JobHistory;
use guard_core::record::log;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::github::{self, GitHub, WORKFLOW_PATH};
use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::server::{REFUSING, Request, Server};
use crate::support::snapshot::Snapshot;

fn plain() -> Guard {
    job(REFUSING)
}

#[tokio::test]
async fn a_command_fails_as_a_run_step_would() {
    let run = plain().run("echo one\r\n(exit 7)\r\necho three").await;
    assert_eq!(
        (
            run.ran.stdout.as_str(),
            run.verdict().as_str(),
            run.ran.code
        ),
        ("one\n", "failed exit", Some(7))
    );
    assert_eq!(plain().run("false | cat").await.verdict(), "failed exit");
}

#[tokio::test]
async fn the_shell_and_directory_can_be_chosen() {
    let job = plain()
        .input("working_directory", "sub dir")
        .input("expect_files", "*.txt");
    job.write("sub dir/keep", "");
    for shell in ["bash", "SH", "bash -eu {0}"] {
        let job = job
            .clone()
            .input("shell", shell)
            .input("command", "echo \"$PWD\" > out.txt");
        assert_eq!(job.reported(job.call(&["run"]).await).verdict(), "ok");
        assert!(job.read("sub dir/out.txt").ends_with("sub dir\n"));
    }
}

#[tokio::test]
async fn words_after_the_dashes_run_without_a_shell_and_flags_outrank_variables() {
    let job = plain().input("model", "from-variable");
    assert_eq!(
        job.call(&["run", "--", "echo", "$HOME", "--model"])
            .await
            .stdout,
        "$HOME --model\n"
    );
    assert_eq!(
        job.call(&[
            "run",
            "--model",
            "from-flag",
            "--",
            "printenv",
            "QUOTA_GUARD_MODEL"
        ])
        .await
        .stdout,
        "from-flag\n"
    );
}

#[tokio::test]
async fn output_is_passed_on_live() {
    let mut child = plain()
        .scripted("printf 'early\\n'; read -r _")
        .spawn(&["run"]);
    let line = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .next_line()
        .await
        .unwrap();
    assert_eq!(
        (line.as_deref(), child.try_wait().unwrap()),
        (Some("early"), None)
    );
}

#[tokio::test]
async fn the_command_keeps_the_users_environment_and_none_of_our_inputs() {
    let job = plain()
        .input("token", "ghs_ours")
        .env("GITHUB_TOKEN", "theirs")
        .env("HTTP_PROXY", REFUSING)
        .env("no_proxy", "own.example");
    let seen = job.run("env").await.ran.stdout;
    assert!(
        !seen.contains("QUOTA_GUARD_INPUT_")
            && !seen.contains("ghs_ours")
            && !seen.contains("QUOTA_GUARD_CONCURRENCY")
    );
    let expected = [
        "GITHUB_TOKEN=theirs",
        "NO_PROXY=own.example,127.0.0.1",
        "no_proxy=own.example,127.0.0.1",
    ];
    for line in expected {
        assert!(seen.lines().any(|seen| seen == line), "{line}");
    }
    let off = job
        .input("gateway", "False")
        .run("echo $OPENAI_BASE_URL")
        .await;
    assert_eq!(off.ran.stdout, format!("{REFUSING}/v1\n"));
}

#[tokio::test]
async fn the_state_folder_lasts_between_runs_of_one_name() {
    let job = plain();
    let script = "echo x >> \"$QUOTA_GUARD_STATE/count\"; cat \"$QUOTA_GUARD_STATE/count\"; exit 1";
    job.run(script).await;
    assert_eq!(job.run(script).await.ran.stdout, "x\nx\n");
    assert_eq!(
        job.input("name", "other").run(script).await.ran.stdout,
        "x\n"
    );
}

#[tokio::test]
async fn fail_on_names_the_mildest_red_outcome() {
    let upstream = provider(|_| Some(daily())).await;
    let scripts = ["true", "ask first a || true", "ask first a", "false"];
    for (fail_on, first_red) in [
        ("degraded", 1),
        ("Deferred", 2),
        ("failed", 3),
        ("", 2),
        ("never", 4),
    ] {
        for (rank, script) in scripts.iter().enumerate() {
            let run = job(&upstream.url)
                .input("fail_on", fail_on)
                .run(script)
                .await;
            assert_eq!(
                run.report["outcome"],
                ["ok", "degraded", "deferred", "failed"][rank]
            );
            assert_eq!(
                (run.is_green(), &run.report["delivered"]),
                (rank < first_red, &json!(rank < 2)),
                "{fail_on} {script}"
            );
        }
    }
}

#[tokio::test]
async fn outputs_summary_and_report_agree() {
    let upstream = first_gives(daily()).await;
    let job = job(&upstream.url)
        .input("fallback_models", "second")
        .env("GITHUB_OUTPUT", "out")
        .env("GITHUB_STEP_SUMMARY", "summary");
    job.run("ask first a; chat third b; printf own=1 >> out")
        .await;
    let expected = "own=1\noutcome=ok\ncause=\ndelivered=true\nexit_code=0\ntotal_attempts=1\nmodels_used=second,third\nrequests=2\n\
        unanswered=0\nreplayed=0\ninput_tokens=1\noutput_tokens=1\nconcurrency=\nslot=\ndrift_seconds=\nmissed_slots=\nquota_day=2026-07-14\ncrossed_reset=\n\
        next_reset=2026-07-15T07:00:00Z\nissue_url=\ncommand_outputs={\"own\":\"1\"}\n";
    assert_eq!(job.read("out"), expected);
    let summary = "\n### news: ok\n\n**Delivered.**\n\n### Models\n\n| Model | Sent | Result |\n|---|--:|---|\n\
        | first | 1 | 1 × `daily_quota` |\n| second | 1 | 1 answered |\n| third | 1 | 1 answered |\n";
    assert_eq!(job.read("summary"), summary);
}

#[tokio::test]
async fn outputs_start_on_a_line_of_their_own_and_leave_none_empty() {
    for (command, start) in [
        ("true", ""),
        ("echo own=1 >> out", "own=1\n"),
        ("printf own=1 >> out", "own=1\n"),
    ] {
        let job = plain().env("GITHUB_OUTPUT", "out");
        job.write("out", "");
        job.run(command).await;
        assert!(
            job.read("out").starts_with(&format!("{start}outcome=ok\n")),
            "{}",
            job.read("out")
        );
    }
}

#[tokio::test]
async fn a_bad_setting_fails_with_its_name_and_a_fix() {
    let mut seen = Snapshot::default();
    let cases = [
        ("max_wait", "8"),
        ("max_wait", "99999999999999999999h"),
        ("overload_waits", "5s,soon"),
        ("fail_on", "sometimes"),
        ("timeout_minutes", "-1"),
        ("timeout_minutes", "NaN"),
        ("max_attempts", "0"),
        ("remaining_pct", "130"),
        ("shell", "fish"),
        ("working_directory", "absent"),
        ("fallback_models", "http://127.0.0.1:1/v1:m"),
        ("providers", "local"),
        ("daily_limit", "1,000"),
        ("minute_limit", "first=1,500"),
        ("gateway", "maybe"),
        ("expect_files", "a/***"),
    ];
    for (name, value) in cases {
        let run = plain().input(name, value).run("echo ran").await;
        seen.case(format!("{name}: {value}")).ran(&run.ran);
        assert_eq!(
            (
                run.verdict().as_str(),
                run.ran.stdout.as_str(),
                run.is_green()
            ),
            ("failed settings", "", false)
        );
    }
    seen.check("run_bad_settings");
}

#[tokio::test]
async fn trouble_in_reporting_never_stops_the_command() {
    let job = plain()
        .env("GITHUB_OUTPUT", "file/out")
        .env("GITHUB_STEP_SUMMARY", "file/summary")
        .env("TMPDIR", "file/tmp");
    job.write("file", "");
    let ran = job
        .input("report", "file/report")
        .input("state_dir", "file/state")
        .scripted("echo ran")
        .call(&["run"])
        .await;
    assert_eq!(
        (ran.stdout.as_str(), ran.code),
        ("ran\n", Some(0)),
        "{ran:?}"
    );
    Snapshot::default().ran(&ran).check("run_unwritable");
}

#[tokio::test]
async fn a_script_that_bypasses_the_gateway_is_read_from_its_output() {
    let error = "google.genai.errors.ClientError: 429 RESOURCE_EXHAUSTED. {'error': {'code': 429, 'details': [{'quotaId': 'GenerateRequestsPerDayPerProjectPerModel'}]}}";
    let job = plain().env("ERROR", error);
    let run = job.run("echo \"$ERROR\" >&2; exit 1").await;
    assert_eq!(
        (run.verdict().as_str(), &run.report["retry_at"]),
        ("deferred daily_quota", &json!("2026-07-15T07:00:00Z"))
    );
    assert_eq!(
        job.run("echo \"$ERROR\"").await.verdict(),
        "degraded daily_quota"
    );
    assert_eq!(
        job.run("echo 'OpenAI raises its rate limits, and 429 errors fall'")
            .await
            .verdict(),
        "ok"
    );
}

#[tokio::test]
async fn three_bad_runs_and_a_good_one_leave_one_closed_issue() {
    let github = GitHub::start().await;
    let spent = provider(|_| Some(daily())).await;
    let well = provider(|_| None).await;
    let job = github
        .point(job(&spent.url))
        .input("name", "Tom & Jerry's <news>")
        .input("timezone", "asia/tokyo");
    for time in [
        "2026-07-14T19:00:00Z",
        "2026-07-14T20:00:00Z",
        "2026-07-15T19:00:00Z",
    ] {
        let run = job.clone().now(time).run("ask first a").await;
        assert_eq!(
            (run.verdict().as_str(), run.is_green()),
            ("deferred daily_quota", false)
        );
        assert!(
            run.report["issue_url"]
                .as_str()
                .unwrap()
                .ends_with("/issues/1")
        );
        let issue = &github.issues()[0];
        assert_eq!(issue.title, "Tom & Jerry's <news>: daily quota spent");
        assert!(issue.body.contains(END_OF_ERROR), "{}", issue.body);
        assert!(issue.open && !format!("{issue:?}{}", run.report).contains(KEY));
    }
    let good = job
        .env("GOOGLE_GEMINI_BASE_URL", &well.url)
        .now("2026-07-16T19:00:00Z")
        .run("ask first a")
        .await;
    assert_eq!(good.verdict(), "ok");
    assert!(matches!(github.issues().as_slice(), [issue] if !issue.open));
}

#[tokio::test]
async fn secrets_and_foreign_text_stay_out_of_the_issue() {
    let upstream = Server::start(|request| {
        let key = request.header("x-goog-api-key").unwrap();
        error(
            400,
            &format!("Bad field near {key}\n```\n@everyone\n::error::planted ##[error]planted"),
        )
    })
    .await;
    let github = GitHub::start().await;
    let job = github
        .point(job(&upstream.url))
        .env("GITHUB_EVENT_PATH", "event.json")
        .env("DB_PASSWORD", "hunter2hunter2");
    let script = "echo ::add-mask::made-up-at-run-time; echo got made-up-at-run-time and $DB_PASSWORD
        echo '@everyone <b>x</b> made-up-at-run-time' >> $QUOTA_GUARD_NOTICES; GEMINI_API_KEY=only-in-a-header ask first a > /dev/null";
    job.write(
        WORKFLOW_PATH,
        "on: push\njobs: { digest: { steps: [{ uses: org/quota-guard@v1 }] } }",
    );
    for private in [false, true] {
        job.write(
            "event.json",
            json!({"repository": {"private": private}}).to_string(),
        );
        let run = job.run(script).await;
        let body = github.issues()[0].body.clone();
        for secret in ["made-up-at-run-time", "hunter2", "only-in-a-header"] {
            assert!(
                !format!("{body}{}{}", run.report, run.ran.stderr).contains(secret),
                "{secret}: {body}"
            );
        }
        assert_eq!(body.contains("got *** and ***"), private, "{body}");
        assert!(
            body.contains("- @\u{2060}everyone &lt;b&gt;") && body.contains("````text"),
            "{body}"
        );
        assert!(
            !run.ran.stderr.contains("##[") && !run.ran.stderr.contains("\n::error::"),
            "{}",
            run.ran.stderr
        );
    }
}

#[tokio::test]
async fn a_journal_file_holds_the_whole_run_with_one_plan_and_no_secret() {
    let script = "ask first a; GEMINI_API_KEY=only-in-a-header ask second last 2>/dev/null";
    let mut results = Vec::new();
    let mut shown = String::new();
    for arguments in [&["run"][..], &["run", "--journal", "journal"]] {
        let refusal = |request: &Request| {
            error(
                429,
                &format!(
                    "{:?} is over its requests per day",
                    request.header("x-goog-api-key")
                ),
            )
        };
        let upstream = Server::start(move |request| {
            if model(request) == "first" || prompt(request) == "last" {
                refusal(request)
            } else {
                answer(request)
            }
        })
        .await;
        let job = job(&upstream.url)
            .input("fallback_models", "second")
            .input("log_lines", 5)
            .scripted(script);
        let ran = job.call(arguments).await;
        let mut report: serde_json::Value = job.read("report.json").parse().unwrap();
        if arguments.contains(&"--journal") {
            assert_journal_agrees(&job.read("journal"), &report, &shown);
        } else {
            shown = ran.stderr;
        }
        // Seconds pass between the two.
        report["retry_at"].take();
        let next = job.now("2026-07-15T19:00:00Z").run("ask first a").await;
        results.push((report, next.report["replayed"].clone()));
    }
    assert_eq!(
        (&results[0].0["outcome"], &results[0].1),
        (&json!("deferred"), &json!(1))
    );
    assert_eq!(results[0], results[1]);
}

#[tokio::test]
async fn each_matrix_leg_has_its_own_name() {
    let github = GitHub::start().await;
    for language in ["en", "ja"] {
        let matrix = json!({"language": language, "size": 2});
        github
            .point(plain())
            .input("name", "")
            .env("QUOTA_GUARD_MATRIX", matrix)
            .run("false")
            .await;
    }
    let titles: Vec<String> = github
        .issues()
        .into_iter()
        .map(|issue| issue.title)
        .collect();
    assert_eq!(
        titles,
        [
            "News / digest (en, 2): command failed",
            "News / digest (ja, 2): command failed"
        ]
    );
}

#[tokio::test]
async fn a_good_run_of_another_branch_leaves_the_incident_open() {
    let github = GitHub::start().await;
    let job = github
        .point(plain())
        .input("name", "news")
        .env("GITHUB_EVENT_PATH", "event.json");
    job.write(
        "event.json",
        r#"{"repository": {"default_branch": "trunk"}}"#,
    );
    let on = |event, reference| {
        job.clone()
            .env("GITHUB_EVENT_NAME", event)
            .env("GITHUB_REF", reference)
    };
    let open = || {
        github
            .issues()
            .into_iter()
            .filter(|issue| issue.open)
            .map(|issue| issue.title)
            .collect::<Vec<_>>()
    };
    on("schedule", "refs/heads/renamed").run("false").await;
    on("pull_request", "refs/pull/4/merge").run("true").await;
    on("workflow_dispatch", "refs/heads/fix/key")
        .run("true")
        .await;
    assert_eq!(open(), ["news: command failed"]);

    github.repo(|repo| repo.branches.push("fix/key".into()));
    on("push", "refs/heads/fix/key").run("false").await;
    on("pull_request", "refs/pull/4/merge").run("false").await;
    let names_workflow = github
        .issues()
        .into_iter()
        .map(|issue| issue.body.contains(r#""workflow_name":""#));
    assert_eq!(names_workflow.collect::<Vec<_>>(), [true, false, false]);
    on("workflow_dispatch", "refs/heads/trunk")
        .run("true")
        .await;
    assert_eq!(
        open(),
        [
            "news on fix/key: command failed",
            "news on pull request 4: command failed"
        ]
    );
}

#[tokio::test]
async fn lateness_is_recorded_and_alerts_only_past_max_drift() {
    let github = GitHub::start().await;
    github.repo(|repo| {
        let workflow = repo.workflow(
            "news.yml",
            "on: {schedule: [{cron: '26 21 * * *'}]}\njobs: {digest: {timeout-minutes: 30}}",
        );
        workflow.run("schedule", "2026-07-29T21:40:00Z");
        workflow.run("schedule", "2026-07-31T22:31:00Z").id = github::RUN_ID;
    });
    let job = github
        .point(plain())
        .env("GITHUB_EVENT_PATH", "event.json")
        .now("2026-07-31T22:32:00Z");
    job.write("event.json", r#"{"schedule": "26 21 * * *"}"#);
    let run = job.run("echo $QUOTA_GUARD_SLOT").await;
    let figures = [
        "slot",
        "drift_seconds",
        "missed_slots",
        "crossed_reset",
        "quota_day",
    ]
    .map(|key| run.report[key].clone());
    assert_eq!(
        json!(figures),
        json!(["2026-07-31T21:26:00Z", 3900, 1, false, "2026-07-31"])
    );
    assert_eq!(
        (run.ran.stdout.as_str(), run.verdict().as_str()),
        ("2026-07-31T21:26:00Z\n", "ok missed")
    );
    assert_eq!(
        job.clone()
            .input("max_drift", "1h")
            .run("true")
            .await
            .verdict(),
        "degraded drift"
    );
    assert_eq!(github.issues().len(), 1);
    let manual = job
        .env("GITHUB_EVENT_NAME", "workflow_dispatch")
        .input("max_drift", "1h")
        .run("true")
        .await;
    assert_eq!(
        (manual.verdict().as_str(), &manual.report["drift_seconds"]),
        ("ok", &json!(null))
    );
}

/// Another process that reads `journal` must come to the same report, and to the log lines that a plain run has `shown`.
fn assert_journal_agrees(journal: &str, report: &serde_json::Value, shown: &str) {
    assert!(!journal.contains("only-in-a-header"));
    let events: Vec<Event> = journal
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let plans = events
        .iter()
        .filter(|event| matches!(event, Event::Planned(_)));
    assert_eq!(plans.count(), 1);

    let mut decisions = Vec::new();
    for event in &events {
        if let Event::Gateway(event) = event {
            decisions.extend(log::line(event));
        }
    }
    assert!(!decisions.is_empty());
    for line in decisions {
        assert!(shown.contains(&line), "{line} is not in {shown}");
    }

    let record = conclude(
        events.into_iter().collect(),
        JobHistory::default(),
        crate::support::at(NOON),
    );
    let read_back = json!({
        "outcome": record.verdict.outcome,
        "cause": record.verdict.cause,
        "requests": record.summary.traffic.requests,
        "unanswered": record.summary.unanswered(),
        "total_attempts": record.summary.attempts,
    });
    for (key, value) in read_back.as_object().unwrap() {
        assert_eq!(&report[key], value, "{key}");
    }
}
