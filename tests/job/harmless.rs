//! A job that works without the job action works with it.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::{Runner, github, job, run_step, until};
use crate::support::provider::{CLIENT, asked, daily, first_gives, provider};
use crate::support::server::REFUSING;

const INTERCEPT: (&str, &str) = ("intercept", "true");

#[tokio::test]
async fn a_step_that_is_no_script_gets_none_of_the_network_variables() {
    let github = github(json!([{"uses": "docker://alpine:3"}])).await;
    let job = job(&github, REFUSING);
    let runner = Runner::start(&job, &[("model", "first")]).await;
    runner.step("true").await;
    let names: Vec<_> = job
        .read("GITHUB_ENV")
        .lines()
        .map(|it| it.split_once('=').unwrap().0.to_owned())
        .collect();
    let expected =
        ["MODEL", "STATE", "NOTICES", "JOB_FOLDER"].map(|name| format!("QUOTA_GUARD_{name}"));
    assert_eq!(
        names
            .into_iter()
            .filter(|name| name != "QUOTA_GUARD_SLOT")
            .collect::<Vec<_>>(),
        expected
    );
    runner.end("success").await;
}

#[tokio::test]
async fn a_job_with_a_docker_step_is_guarded_like_any_other() {
    let github = github(json!([{"uses": "docker://alpine:3"}])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(
        &job(&github, &provider.url),
        &[("fallback_models", "second")],
    )
    .await;
    assert_eq!(
        runner.step("ask first a").await.answers(),
        ["second answers a"]
    );
    let end = runner.end("failure").await;
    assert!(
        end.verdict() == "failed step" && github.issues().len() == 1,
        "{end:?}"
    );
}

#[tokio::test]
async fn intercept_gives_no_docker_action_a_proxy_that_it_cannot_reach() {
    for (uses, using, has_proxy) in [
        ("docker://alpine:3", "node24", false),
        ("acme/boxed@v1", "Docker", false),
        ("acme/boxed@v1", "node24", true),
    ] {
        let github = github(json!([{"uses": uses}])).await;
        let job = job(&github, REFUSING);
        job.write(
            "_actions/acme/boxed/v1/action.yml",
            format!("runs: {{using: {using}}}"),
        );
        let runner = Runner::start(
            &job.clone()
                .env("RUNNER_WORKSPACE", job.path("news").display()),
            &[INTERCEPT],
        )
        .await;
        assert_eq!(
            runner.exported("HTTPS_PROXY").is_some(),
            has_proxy,
            "{uses} {using}"
        );
        assert_eq!(
            runner
                .end("success")
                .await
                .ran
                .stderr
                .contains("a Docker action"),
            !has_proxy
        );
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn the_whole_jobs_gateway_comes_back_on_its_port_and_no_process_outlives_the_job() {
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    let runner = Runner::start(&job(&github, &provider.url), &[INTERCEPT]).await;
    let folder = runner.folder();
    runner.step("ask first a").await;
    let [first] = Runner::processes(&folder, "job serve")[..] else {
        panic!("no one gateway")
    };
    kill(Pid::from_raw(first), Signal::SIGKILL).unwrap();
    let as_action =
        format!("{CLIENT} for try in {{1..200}}; do ask first b && break; sleep 0.05; done");
    assert!(
        runner
            .later()
            .shell(&as_action)
            .await
            .stdout
            .contains("first answers b")
    );
    let end = runner.end("success").await;
    assert_eq!(
        (end.verdict(), &end.report["requests"]),
        ("ok".into(), &json!(2))
    );
    assert!(
        end.report["warnings"].to_string().contains("restarted"),
        "{}",
        end.report
    );
    assert!(!std::path::Path::new(&folder).exists());
    until(|| Runner::processes(&folder, "").is_empty()).await;
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_script_whose_guard_is_killed_fails_and_is_told() {
    let github = github(json!([])).await;
    let runner = Runner::start(&job(&github, REFUSING), &[]).await;
    assert_eq!(runner.step("kill -9 $PPID").await.ran.code, Some(137));
    assert_eq!(
        (runner.end("failure").await.verdict(), github.issues().len()),
        ("failed step".into(), 1)
    );
}

#[tokio::test]
async fn bad_settings_and_the_guard_s_own_trouble_stop_no_step() {
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    let job = job(&github, &provider.url);
    let runner = Runner::start(&job, &[("max_wait", "soon")]).await;
    assert!(!runner.proceeds() && runner.step("ask first a").await.is_green());
    assert_eq!(
        run_step(&runner.later(), "quota-guard {0}", "echo ran")
            .await
            .stdout,
        "ran\n"
    );
    assert_eq!(runner.end("success").await.verdict(), "failed settings");

    let runner = Runner::start(&job, &[("RUNNER_TEMP", "/dev/null/none")]).await;
    assert!(runner.proceeds() && runner.started.stderr.contains("are not guarded"));
    assert!(runner.step("ask first a").await.is_green());
    super::fail_step(&github, "Push", 0);
    assert_eq!(
        (
            runner.end("failure").await.verdict(),
            asked(&provider).len()
        ),
        ("failed step".into(), 2)
    );
}

#[tokio::test]
async fn a_secret_in_a_base_url_is_masked_before_later_steps_print_it() {
    let github = github(json!([])).await;
    let runner = Runner::start(
        &job(&github, &format!("{REFUSING}/v1/account-0123456789/google")),
        &[INTERCEPT],
    )
    .await;
    assert!(
        runner
            .started
            .stderr
            .contains("::add-mask::/v1/account-0123456789/google\n")
    );
    runner.end("success").await;
}
