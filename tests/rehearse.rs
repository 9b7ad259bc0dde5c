//! `quota-guard rehearse`, through the binary.

use std::path::{Path, PathBuf};

use crate::support::guard::{Guard, Ran};
use crate::support::provider::{CLIENT, KEY, NOON, job, provider};
use crate::support::root;
use crate::support::server::{Reply, Server};
use crate::support::snapshot::Snapshot;

/// As an SDK would: a rehearsal sets no address, and guards the providers' own.
const ADDRESSES: &str = ": ${GOOGLE_GEMINI_BASE_URL:=https://generativelanguage.googleapis.com} \
    ${OPENAI_BASE_URL:=https://api.openai.com/v1}";
const SCENARIOS: [&str; 8] = [
    "daily-quota",
    "per-minute",
    "overload",
    "retired-model",
    "rejected-setting",
    "empty-answer",
    "everything-down",
    "outage",
];
/// The outage's runs are whole hours apart, so a slow second can tip a length to the hour before.
const WHOLE_DAYS: &str = r"(affected runs in)(?: \d+ (?:d|h|min))+";

async fn call(guard: &Guard, args: &[&str]) -> Ran {
    guard.call(&[&["rehearse"], args].concat()).await
}

/// What a rehearsal shows, as one line.
async fn shown(guard: &Guard, args: &[&str]) -> String {
    let ran = call(guard, args).await;
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""), "{ran:?}");
    ran.stdout
        .split_whitespace()
        .filter(|word| *word != "│")
        .collect::<Vec<_>>()
        .join(" ")
}

/// `script` may use the functions of `CLIENT`.
async fn with_script(guard: &Guard, args: &[&str], script: &str) -> String {
    guard.write("job.sh", format!("{ADDRESSES}{CLIENT}\n{script}"));
    shown(guard, &[args, &["--", "bash", "job.sh"]].concat()).await
}

/// Everything under `folder`, with the content of each file.
fn contents(folder: &Path) -> Vec<(PathBuf, Option<Vec<u8>>)> {
    let paths = glob::glob(&format!("{}/**/*", folder.display()))
        .unwrap()
        .map(Result::unwrap);
    paths
        .map(|path| (path.clone(), std::fs::read(path).ok()))
        .collect()
}

#[tokio::test]
async fn each_scenario_shows_its_decisions_delivery_and_outcome() {
    let mut seen = Snapshot::default();
    // Just before a reset, which a real run would sleep through.
    seen.case("no arguments")
        .ran(&call(&Guard::new().now("2026-07-14T06:58:00Z"), &[]).await);
    for scenario in SCENARIOS {
        seen.case(scenario)
            .ran(&call(&Guard::new().now(NOON), &[scenario]).await);
    }
    seen.mask(WHOLE_DAYS, "$1 [time]")
        .check("rehearse_scenarios");
}

#[tokio::test]
async fn every_scenario_fits_80_columns_sends_nothing_and_leaves_nothing() {
    let outside = Server::start(|_| Reply::new(200, "{}")).await;
    let addresses = [
        "GITHUB_API_URL",
        "HTTP_PROXY",
        "https_proxy",
        "ALL_PROXY",
        "GEMINI_API_BASE",
        "MISTRAL_BASE_URL",
    ];
    let guard = addresses
        .into_iter()
        .fold(job(&outside.url), |guard, name| {
            guard.env(name, &outside.url)
        });
    let guard = (guard.env("GITHUB_ACTIONS", true).env("GITHUB_TOKEN", KEY))
        .env("GITHUB_REPOSITORY", "acme/news")
        .env("GITHUB_RUN_ID", 7)
        .env("GITHUB_OUTPUT", "outputs")
        .env("GITHUB_STEP_SUMMARY", "summary")
        .env("QUOTA_GUARD_STATE", "state")
        .env("QUOTA_GUARD_NOTICES", "notices")
        .env("QUOTA_REMAINING_PCT", 0)
        .input("notify", &outside.url)
        .input("heartbeat", &outside.url)
        .input("fallback_command", "touch fell-back");
    guard.write("tmp/kept", "");
    let guard = guard.clone().env("TMPDIR", guard.path("tmp").display());
    let before = contents(&guard.path(""));
    for scenario in SCENARIOS {
        let ran = call(&guard, &[scenario]).await;
        assert!(ran.code == Some(0) && !ran.stdout.contains(KEY), "{ran:?}");
        assert!(!ran.stdout.contains("not exercised"), "{}", ran.stdout);
        assert_eq!(
            ran.stdout.lines().find(|line| line.chars().count() > 80),
            None
        );
    }
    assert_eq!(outside.requests().len(), 0);
    assert_eq!(contents(&guard.path("")), before);
}

#[tokio::test]
async fn a_command_gets_no_real_key_and_the_jobs_state_is_left_alone() {
    let upstream = provider(|_| None).await;
    let guard = job(&upstream.url)
        .env("GITHUB_TOKEN", KEY)
        .env("MY_COPY", KEY)
        .env("MY_SETTING", "kept");
    assert_eq!(guard.run("ask first hello").await.verdict(), "ok");
    let state = contents(&guard.path("state"));
    let script = r#"env > variables; echo note > "$QUOTA_GUARD_STATE/note"; ask first hello"#;
    assert!(
        with_script(&guard, &[], script)
            .await
            .contains("spare-model")
    );
    let variables = guard.read("variables");
    assert!(
        !variables.contains(KEY) && variables.contains("MY_SETTING=kept"),
        "{variables}"
    );
    assert_eq!(
        (upstream.requests().len(), contents(&guard.path("state"))),
        (1, state)
    );
}

#[tokio::test]
async fn it_says_whether_a_command_reaches_the_gateway_and_hides_errors() {
    let mut seen = Snapshot::default();
    let cases: [(&[&str], &str, usize); 8] = [
        (&[], "chat first hello", 2),
        (&[], "ask first hello || echo 'No news'", 2),
        (&[], "ask first hello; exit 3", 2),
        (&[], "echo done", 1),
        (&["--once"], "ask first hello", 1),
        (&["everything-down"], "ask first hello || true", 1),
        (&["rejected-setting"], "ask first hello", 2),
        (&["outage"], "ask first hello", 6),
    ];
    for (args, script, starts) in cases {
        let guard = Guard::new().now(NOON);
        // Curl's own words vary by version.
        guard.write(
            "job.sh",
            format!("{ADDRESSES}{CLIENT}\nexec 2>/dev/null; echo >> starts\n{script}"),
        );
        seen.case(format!("{args:?} {script}"))
            .ran(&call(&guard, &[args, &["--", "bash", "job.sh"]].concat()).await);
        assert_eq!(guard.read("starts").len(), starts, "{args:?} {script}");
    }
    seen.mask(WHOLE_DAYS, "$1 [time]").check("rehearse_command");
}

#[tokio::test]
async fn a_request_with_a_schema_gets_json_that_fits_it() {
    let schema = r#"{"type":"OBJECT","properties":{"tags":{"type":"ARRAY","items":{"enum":["a","b"]}},"rank":{"type":"INTEGER"}}}"#;
    let script =
        format!(r#"ask first hello ',"generationConfig":{{"responseSchema":{schema}}}' > answer"#);
    let guard = Guard::new();
    with_script(&guard, &["--once"], &script).await;
    let answer: serde_json::Value = serde_json::from_str(&guard.read("answer")).unwrap();
    assert_eq!(
        answer["candidates"][0]["content"]["parts"][0]["text"],
        r#"{"tags":["a"],"rank":1}"#
    );
}

#[tokio::test]
async fn a_scenario_is_named_as_people_type_it() {
    let spellings: [(&[&str], &str); 6] = [
        (&["daily_quota"], "daily-quota"),
        (&["Daily", "Quota"], "daily-quota"),
        (&["PER-MINUTE-LIMIT"], "per-minute"),
        (&["RetiredModel"], "retired-model"),
        (&["all down"], "everything-down"),
        (&["55-hour-outage"], "outage"),
    ];
    for (words, name) in spellings {
        let text = shown(&Guard::new(), &[words, &["--", "true"]].concat()).await;
        assert!(text.starts_with(&format!("Rehearsal: {name}.")), "{text}");
    }
}

#[tokio::test]
async fn an_unknown_scenario_lists_the_choices_and_a_missing_program_is_named() {
    let mut seen = Snapshot::default();
    for args in [["python", "job.py"], ["--", "python job.py"]] {
        seen.case(args.join(" "))
            .ran(&call(&Guard::new(), &args).await);
    }
    seen.check("rehearse_mistakes");
}

#[cfg(unix)]
#[tokio::test]
async fn an_interrupt_stops_the_command_and_clears_up() {
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    let guard = Guard::new();
    guard.write("tmp/kept", "");
    let guard = guard.clone().env("TMPDIR", guard.path("tmp").display());
    let child = guard.spawn(&[
        "rehearse",
        "--",
        "sh",
        "-c",
        "echo $$ > new; mv new pid; exec sleep 100",
    ]);
    guard.await_file("pid").await;
    kill(
        Pid::from_raw(child.id().unwrap().cast_signed()),
        Signal::SIGINT,
    )
    .unwrap();
    let ran = crate::support::guard::finish(child).await;
    assert!(
        ran.code == Some(1) && ran.stderr.contains("interrupted"),
        "{ran:?}"
    );
    assert!(
        kill(
            Pid::from_raw(guard.read("pid").trim().parse().unwrap()),
            None
        )
        .is_err()
    );
    assert_eq!(contents(&guard.path("tmp")).len(), 1);
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn the_real_sdks_read_the_simulated_provider_in_every_format() {
    for (program, file, calls) in [("python3", "ask.py", 10), ("node", "ask.mjs", 8)] {
        let file = root().join("tests/sdk").join(file).display().to_string();
        for scenario in ["per-minute", "overload", "retired-model", "empty-answer"] {
            let text = shown(&Guard::new(), &[scenario, "--once", "--", program, &file]).await;
            assert_eq!(
                text.matches("A simulated answer from").count(),
                calls,
                "{text}"
            );
            assert!(
                text.contains("Outcome: ok") && !text.contains("not exercised"),
                "{text}"
            );
        }
        // These scripts print each refusal and carry on.
        let text = shown(&Guard::new(), &["--", program, &file]).await;
        assert!(
            text.contains(&format!("spare-model answered {calls} requests"))
                && text.contains("✗ It hides errors"),
            "{text}"
        );
    }
}
