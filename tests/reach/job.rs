//! `intercept` in the job action.

use serde_json::json;

use super::{POST, spent_everywhere};
use crate::job::{Runner, github};

#[tokio::test]
async fn every_kind_of_step_is_guarded_once_and_the_proxy_is_given_back() {
    let github = github(json!([])).await;
    let (hosts, job) = spent_everywhere().await;
    let job = github
        .point(job.clone())
        .env("RUNNER_TEMP", job.path("").display());
    let job = job.env("CURL_CA_BUNDLE", "own.pem");
    let runner = Runner::start(&job, &[("intercept", "true")]).await;
    assert_eq!(runner.exported("OPENAI_BASE_URL"), None);
    let script = format!("{POST}\npost https://api.openai.com/v1/chat/completions");
    assert_eq!(runner.step(&script).await.answers(), ["second answers hi"]);
    assert!(
        runner
            .later()
            .shell(&script)
            .await
            .stdout
            .contains("second answers hi")
    );
    assert_eq!(
        runner.later().run(&script).await.answers(),
        ["second answers hi"]
    );
    assert_eq!(
        runner
            .step("curl -sS https://other.example/")
            .await
            .ran
            .stdout,
        "page of other.example"
    );
    let end = runner.end("success").await;
    assert_eq!(
        (end.verdict(), &end.report["requests"]),
        ("ok".into(), &json!(3))
    );
    let exported = job.read("GITHUB_ENV");
    assert_eq!(
        exported
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix("HTTPS_PROXY=")),
        Some(hosts.url.as_str())
    );
}
