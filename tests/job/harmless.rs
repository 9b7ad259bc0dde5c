//! A job that works without the job action works with it.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::{Runner, github, job};
use crate::support::github::Fault;
use crate::support::provider::{KEY, asked, provider};
use crate::support::server::REFUSING;

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_gateway_that_dies_comes_back_on_its_port_and_no_process_outlives_the_job() {
    let (github, provider) = (github(json!([])).await, provider(|_| None).await);
    let runner = Runner::start(&job(&github, &provider.url), &[]).await;
    let folder = runner.exported("QUOTA_GUARD_JOB_FOLDER").unwrap();
    runner.step("ask first a").await;
    let [first] = Runner::processes(&folder, "serve")[..] else { panic!("no one gateway") };
    kill(Pid::from_raw(first), Signal::SIGKILL).unwrap();
    let again = runner.step("for try in {1..200}; do ask first b && break; sleep 0.05; done").await;
    assert_eq!(again.answers(), ["first answers b"]);
    let end = runner.end("success").await;
    assert_eq!((end.verdict(), &end.report["requests"]), ("ok".into(), &json!(2)));
    assert!(end.report["warnings"].to_string().contains("restarted"), "{}", end.report);
    assert!(Runner::processes(&folder, "serve").is_empty() && !std::path::Path::new(&folder).exists());
    let is_gone = async {
        while !Runner::processes(&folder, "supervise").is_empty() {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(5), is_gone).await.unwrap();
}

#[tokio::test]
async fn a_job_with_a_step_that_could_not_use_the_gateway_gets_alerts_only() {
    let cases = [
        (json!({"uses": "docker://alpine:3"}), true),
        (json!({"uses": "./.github/actions/boxed"}), true),
        (json!({"uses": "acme/news/wraps@v2"}), true),
        (json!({"uses": "acme/downloaded@v1"}), true),
        (json!({"run": "docker run \\\n -e OPENAI_BASE_URL news"}), true),
        (json!({"run": "docker compose up"}), true),
        (json!({"env": {"https_proxy": "${{ secrets.PROXY }}"}}), true),
        (json!({"run": "export REQUESTS_CA_BUNDLE=ours.pem"}), true),
        (json!({"run": "docker build ."}), false),
        (json!({"uses": "acme/news/plain@v2"}), false),
    ];
    for (step, is_docker) in cases {
        let github = github(json!([{"uses": "actions/checkout@v5"}, step])).await;
        let files = [
            (".github/actions/boxed/action.yaml", "runs: {using: Docker}"),
            ("wraps/action.yml", "runs: {using: composite, steps: [{uses: ./.github/actions/boxed}]}"),
            ("plain/action.yml", "runs: {using: node24}"),
        ];
        github.repo(|repo| repo.files.extend(files.map(|(path, text)| (path.to_owned(), text.to_owned()))));
        let job = job(&github, REFUSING);
        job.write("_actions/acme/downloaded/v1/action.yml", "runs: {using: docker}");
        let runner = Runner::start(&job.clone().env("RUNNER_WORKSPACE", job.path("news").display()), &[]).await;
        assert_eq!(runner.exported("GOOGLE_GEMINI_BASE_URL").is_none(), is_docker, "{step}");
        let end = runner.end("success").await;
        assert_eq!((end.verdict(), end.ran.stderr.contains("alerts only")), ("ok".into(), is_docker), "{end:?}");
    }
}

#[tokio::test]
async fn a_failed_job_with_a_docker_step_is_told() {
    let github = github(json!([{"uses": "docker://alpine:3"}])).await;
    let end = Runner::start(&job(&github, REFUSING), &[]).await.end("failure").await;
    assert!(end.verdict().starts_with("failed") && github.issues().len() == 1, "{end:?}");
}

#[tokio::test]
async fn a_docker_step_is_remembered_while_github_is_down() {
    let github = github(json!([{"uses": "docker://alpine:3"}])).await;
    let job = job(&github, REFUSING);
    Runner::start(&job, &[]).await.end("success").await;
    github.fail("GET", "news.yml", Fault::Status(403), 9);
    let runner = Runner::start(&job, &[]).await;
    assert_eq!(runner.exported("QUOTA_GUARD_GATEWAY"), None);
    runner.end("success").await;
}

#[tokio::test]
async fn openai_s_variables_are_set_only_where_the_guard_s_step_knows_the_key_or_the_address() {
    let key = ("OPENAI_API_KEY", "sk-proj-0123456789abcdefT3BlbkFJ0123456789abcdef");
    let has_key = json!({"env": {"OPENAI_API_KEY": "${{ secrets.KEY }}"}});
    let has_address = json!({"env": {"OPENAI_BASE_URL": "${{ vars.URL }}"}});
    let cases = [
        (&has_key, None, false, "set it on the guard's step too"),
        (&has_key, Some(key), true, ""),
        (&has_key, Some(("OPENAI_BASE_URL", REFUSING)), true, ""),
        (&has_address, Some(key), false, "a step gives OPENAI_BASE_URL an address"),
    ];
    for (step, own, is_set, said) in cases {
        let github = github(json!([step])).await;
        let runner = Runner::start(&job(&github, REFUSING), own.as_slice()).await;
        assert_eq!(runner.exported("OPENAI_BASE_URL").is_some(), is_set, "{step} {own:?}");
        assert!(is_set || runner.exported("OPENAI_API_BASE").is_none());
        let end = runner.end("success").await;
        assert!(end.ran.stderr.contains(said), "{end:?}");
    }
}

#[tokio::test]
async fn an_address_that_only_the_checkout_shows_still_gets_its_key_and_is_then_left_alone() {
    let (github, other) = (github(json!([{"run": "python news.py"}])).await, provider(|_| None).await);
    let job = job(&github, REFUSING);
    let runner = Runner::start(&job, &[]).await;
    job.write("work/.env", format!("ANTHROPIC_BASE_URL={}/anthropic\n", other.url));
    let body = r#"{"model": "first", "messages": [{"role": "user", "content": "a"}]}"#;
    let asking = format!("curl -sSf -H 'x-api-key: {KEY}' -d '{body}' $ANTHROPIC_BASE_URL/v1/messages");
    assert!(runner.step(&asking).await.is_green());
    assert_eq!(other.requests()[0].path, "/anthropic/v1/messages");
    runner.end("success").await;
    std::fs::remove_file(job.path("work/.env")).unwrap();
    let runner = Runner::start(&job, &[]).await;
    assert_eq!(runner.exported("ANTHROPIC_BASE_URL"), None);
    assert!(runner.end("success").await.report["notes"].to_string().contains(".env gives ANTHROPIC_BASE_URL"));
}

#[tokio::test]
async fn a_client_whose_key_is_another_provider_s_is_left_alone_from_then_on() {
    let github = github(json!([])).await;
    let job = job(&github, REFUSING);
    let runner = Runner::start(&job, &[]).await;
    runner.step(&format!("curl -sS -H 'x-api-key: {KEY}' -d '{{}}' $ANTHROPIC_BASE_URL/v1/messages")).await;
    runner.end("success").await;
    for (own, is_set) in [(None, false), (None, false), (Some(("ANTHROPIC_API_KEY", "sk-ant-api03-0123456789")), true)]
    {
        let runner = Runner::start(&job, own.as_slice()).await;
        assert_eq!(runner.exported("ANTHROPIC_BASE_URL").is_some(), is_set);
        runner.end("success").await;
    }
}

#[tokio::test]
async fn bad_settings_and_the_guard_s_own_trouble_stop_no_step() {
    let (github, provider) = (github(json!([])).await, provider(|_| None).await);
    let job = job(&github, &provider.url);
    let runner = Runner::start(&job, &[("max_wait", "soon")]).await;
    assert!(!runner.proceeds() && runner.step("ask first a").await.is_green());
    assert_eq!(runner.end("success").await.verdict(), "failed settings");

    let runner = Runner::start(&job.env("RUNNER_TEMP", "/dev/null/none"), &[]).await;
    assert!(runner.proceeds() && runner.started.stderr.contains("without the gateway"));
    assert!(runner.step("ask first a").await.is_green());
    super::fail_step(&github, "Push", 0);
    assert_eq!((runner.end("failure").await.verdict(), asked(&provider).len()), ("failed step".into(), 2));
}

#[tokio::test]
async fn a_secret_in_a_base_url_is_masked_before_later_steps_print_it() {
    let github = github(json!([])).await;
    let runner = Runner::start(&job(&github, &format!("{REFUSING}/v1/account-0123456789/google")), &[]).await;
    assert!(runner.started.stderr.contains("::add-mask::/v1/account-0123456789/google\n"));
    runner.end("success").await;
}
