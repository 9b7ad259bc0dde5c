//! Script steps, which come to the guard through the stand-ins for their shells.

use serde_json::json;

use super::{Runner, fail_step, github, job, run_step, start_step};
use crate::reach::{POST, spent_everywhere};
use crate::support::guard::finish;
use crate::support::provider::{CLIENT, KEY, asked, daily, first_gives, prompt, provider};
use crate::support::server::{REFUSING, Server};

const SECOND: (&str, &str) = ("fallback_models", "second");

#[tokio::test]
async fn each_way_to_name_a_shell_is_guarded() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let job = job(&github, &provider.url);
    // These two stand for any other interpreter, and for one that wants its file extension.
    job.write("bin/python", "#!/bin/sh\nexec sh \"$@\"");
    job.write(
        "bin/pwsh",
        "#!/bin/sh\nfile=${2#*\\'}; file=${file%\\'}; case $file in *.ps1) grep -v '\\$[EL]' $file | sh; esac",
    );
    job.shell("chmod +x bin/*").await;
    let job = job.clone().env(
        "PATH",
        format!(
            "{}:{}",
            job.path("bin").display(),
            std::env::var("PATH").unwrap()
        ),
    );
    let runner = Runner::start(&job, &[SECOND]).await;
    let shells = [
        "bash -l {0}",
        "sh -e {0}",
        "python {0}",
        "quota-guard {0}",
        "quota-guard /bin/sh {0}",
        "quota-guard pwsh {0}",
    ];
    for shell in shells {
        let ran = run_step(&runner.later(), shell, &format!("{CLIENT}\nask first a")).await;
        assert!(
            ran.stdout.contains("second answers a") && ran.code == Some(0),
            "{shell}: {ran:?}"
        );
    }
    assert_eq!(runner.end("success").await.report["requests"], shells.len());
}

#[tokio::test]
async fn a_stand_in_that_is_given_no_step_is_the_real_program_and_inside_a_step_there_is_none() {
    let github = github(json!([])).await;
    let job = job(&github, REFUSING).env("odd-name", "kept");
    let look = "command -v bash sh; printenv odd-name";
    let bare = job.shell(look).await.stdout;
    let runner = Runner::start(&job, &[]).await;
    assert_eq!(runner.step(look).await.ran.stdout, bare);
    assert_eq!(
        runner
            .later()
            .shell(&format!("{look}; printenv HTTPS_PROXY"))
            .await
            .stdout,
        bare
    );
    runner.end("success").await;
}

#[tokio::test]
async fn a_step_s_own_proxy_authority_address_and_keys_count() {
    let (github, (hosts, step)) = (github(json!([])).await, spent_everywhere().await);
    let job = job(&github, "");
    let runner = Runner::start(&job, &[("fallback_models", "groq:second")]).await;
    let own = ["HTTPS_PROXY", "NODE_EXTRA_CA_CERTS", "OPENAI_API_KEY"]
        .map(|name| (name, step.variable(name).unwrap()));
    let later = own
        .into_iter()
        .fold(runner.later(), |later, (name, value)| {
            later.env(name, value)
        });
    let later = later
        .env("AI_API_BASE", "https://other.example/v1")
        .env("GROQ_API_KEY", "of-groq");
    let ran = run_step(
        &later,
        "bash -e {0}",
        &format!("{POST}\npost $AI_API_BASE/chat/completions"),
    )
    .await;
    assert!(ran.stdout.contains("second answers hi"), "{ran:?}");
    let sent: Vec<_> = hosts
        .requests()
        .iter()
        .map(|it| {
            format!(
                "{} {}",
                it.header("host").unwrap(),
                it.header("authorization").unwrap()
            )
        })
        .collect();
    assert_eq!(
        sent,
        [
            format!("other.example Bearer {KEY}"),
            "api.groq.com Bearer of-groq".to_owned()
        ]
    );
    runner.end("success").await;
}

#[tokio::test]
async fn a_key_on_the_guard_s_step_serves_the_chain_at_its_own_address_and_no_script_sees_it() {
    let github = github(json!([])).await;
    let home = first_gives(daily()).await;
    let other = provider(|_| None).await;
    let own = [
        ("fallback_models", "groq:second"),
        ("GROQ_API_KEY", "of-groq"),
        ("GROQ_BASE_URL", &other.url),
    ];
    let runner = Runner::start(&job(&github, &home.url), &own).await;
    let step = runner.step("ask first a; env | grep GROQ_ || true").await;
    assert!(
        step.answers() == ["second answers a"] && !step.ran.stdout.contains("GROQ_"),
        "{step:?}"
    );
    assert_eq!(
        other.requests()[0].header("authorization"),
        Some("Bearer of-groq")
    );

    let third = provider(|_| None).await;
    run_step(
        &runner.later().env("GROQ_BASE_URL", &third.url),
        "bash {0}",
        &format!("{CLIENT}\nask first b"),
    )
    .await;
    assert!(third.requests().is_empty());
    runner.end("success").await;
}

#[tokio::test]
async fn steps_may_run_at_once_and_each_is_judged_by_its_own_requests() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(&job(&github, &provider.url), &[("min_answered", "100%")]).await;
    let meeting = |own, other, model| {
        format!(
            "{CLIENT}\nask {model} {own} || true; touch {own}; until test -e {other}; do sleep 0.05; done"
        )
    };
    let steps = [meeting("a", "b", "first"), meeting("b", "a", "other")]
        .map(|it| start_step(&runner.later(), &it));
    let [refused, answered] = steps.map(finish);
    let (refused, answered) = tokio::join!(refused, answered);
    assert_eq!(
        (refused.code, answered.code),
        (Some(1), Some(0)),
        "{refused:?} {answered:?}"
    );
    let end = runner.end("failure").await;
    assert_eq!(
        (end.verdict(), &end.report["requests"]),
        ("deferred daily_quota".into(), &json!(2))
    );
}

#[tokio::test]
async fn only_a_step_s_own_unanswered_requests_fail_it_and_no_failure_turns_green() {
    let printed = r#"echo "openai.RateLimitError: Error code: 429 - {'error': {'code': 'insufficient_quota'}}" >&2"#;
    let cases = [
        (("fail_on", "failed"), "ask first a || true", 0),
        (("fail_on", "degraded"), "ask first a || true", 1),
        (
            ("min_answered", "80%"),
            "ask other a; ask first b || true",
            1,
        ),
        (
            ("min_answered", "50%"),
            "ask other a; ask first b || true",
            0,
        ),
        (("fail_on", "degraded"), printed, 0),
        (("fail_on", "degraded"), "echo hm > $QUOTA_GUARD_NOTICES", 0),
        (("fail_on", "failed"), "ask first a", 22),
        (("fail_on", "never"), "exit 3", 3),
    ];
    for (setting, script, code) in cases {
        let github = github(json!([])).await;
        let provider = first_gives(daily()).await;
        let runner = Runner::start(&job(&github, &provider.url), &[setting]).await;
        let step = runner.step(script).await;
        assert_eq!(step.ran.code, Some(code), "{setting:?} {script}: {step:?}");
        assert_eq!(
            step.ran
                .stderr
                .contains(&format!("{} fails the step", setting.0)),
            code == 1
        );
        runner.end("success").await;
    }
}

#[tokio::test]
async fn an_error_in_a_step_s_output_is_told_and_not_quoted() {
    let error = "openai.RateLimitError: Error code: 429 - {'error': {'message': 'Rate limit reached for model-of-mine \
        on requests per day (RPD): Limit 200. Org a-private-word', 'code': 'rate_limit_exceeded'}}";
    for (exit, status, verdict) in [
        (0, "success", "degraded daily_quota"),
        (1, "failure", "deferred daily_quota"),
    ] {
        let github = github(json!([])).await;
        github.repo(|repo| repo.private = true);
        let runner = Runner::start(&job(&github, REFUSING), &[]).await;
        runner
            .step(&format!("echo \"{error}\" >&2; exit {exit}"))
            .await;
        fail_step(&github, "Ask", -5);
        let end = runner.end(status).await;
        assert_eq!((end.verdict(), github.issues().len()), (verdict.into(), 1));
        let told = format!("{:?} {}", github.issues(), end.report);
        assert!(
            !told.contains("a-private-word") && !told.contains("model-of-mine"),
            "{told}"
        );
    }
}

#[tokio::test]
async fn a_later_script_s_failure_is_not_put_down_to_an_earlier_one_s_refusal() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(&job(&github, &provider.url), &[]).await;
    runner.step("ask first a || true").await;
    runner.step("exit 1").await;
    fail_step(&github, "Push", -5);
    assert_eq!(runner.end("failure").await.verdict(), "failed step");
}

#[tokio::test]
async fn the_cap_on_requests_is_for_all_steps_together() {
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    let runner = Runner::start(&job(&github, &provider.url), &[("max_requests", "3")]).await;
    assert!(runner.step("ask first a; ask first b").await.is_green());
    assert!(!runner.step("ask first c; ask first d").await.is_green());
    assert_eq!(
        (
            runner.end("failure").await.verdict(),
            asked(&provider).len()
        ),
        ("deferred request_cap".into(), 3)
    );
}

#[tokio::test]
async fn the_next_job_replays_each_answer_once_to_whichever_step_asks() {
    let mut count = 0;
    let mut is_spent = true;
    let provider = Server::start(move |request| {
        count += 1;
        if prompt(request) == "last" && std::mem::take(&mut is_spent) {
            return daily();
        }
        crate::support::provider::say(request, &format!("number {count}"))
    });
    let github = github(json!([])).await;
    let provider = provider.await;
    let job = job(&github, &provider.url);
    for (day, status) in [(14, "failure"), (15, "success")] {
        let runner = Runner::start(&job.clone().now(format!("2026-07-{day}T19:00:00Z")), &[]).await;
        let mut answers = runner.step("ask first same").await.answers();
        answers.extend(
            runner
                .step("ask first same; ask first last")
                .await
                .answers(),
        );
        assert_eq!(answers[..2], ["number 1", "number 2"]);
        runner.end(status).await;
    }
    assert_eq!(provider.requests().len(), 4);
}

#[tokio::test]
async fn a_server_that_one_step_leaves_running_stays_guarded_for_the_next() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(&job(&github, &provider.url), &[SECOND]).await;
    runner
        .step("mkfifo in out; (read -r item < in; ask first $item > out) > /dev/null 2>&1 &")
        .await;
    assert_eq!(
        runner.step("echo a > in; cat out").await.answers(),
        ["second answers a"]
    );
    let end = runner.end("success").await;
    assert_eq!(
        (end.verdict(), &end.report["models_used"]),
        ("ok".into(), &json!(["second"]))
    );
}

#[tokio::test]
async fn an_installer_that_an_action_has_downloaded_is_no_step() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(&job(&github, &provider.url), &[]).await;
    let file = format!("$RUNNER_TEMP/{}", uuid::Uuid::new_v4());
    let script = format!(
        "RUNNER_TEMP=${{RUNNER_TEMP%/}}; echo 'echo \"[$HTTPS_PROXY]\"' > {file}; bash {file}"
    );
    assert_eq!(runner.later().shell(&script).await.stdout, "[]\n");
    runner.end("success").await;
}
