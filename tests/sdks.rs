//! The providers' own SDKs, unedited, through the gateway.

use serde_json::json;

use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::root;
use crate::support::server::{Reply, Server};

const PYTHON: (&str, &[&str]) = (
    "python3 $SDK/ask.py",
    &["gemini", "chat", "responses", "anthropic", "groq"],
);
const NODE: (&str, &[&str]) = (
    "node $SDK/ask.mjs",
    &["gemini", "chat", "responses", "anthropic"],
);

fn sdk_job(upstream: &Server) -> Guard {
    job(&upstream.url)
        .env("GROQ_API_KEY", KEY)
        .env("SDK", root().join("tests/sdk").display())
}

fn second_answers(clients: &[&str]) -> Vec<String> {
    clients
        .iter()
        .flat_map(|client| ["", "-stream"].map(|mode| format!("second answers {client}{mode}")))
        .collect()
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_gets_its_answer_from_the_second_model() {
    for (command, clients) in [PYTHON, NODE] {
        let upstream = first_gives(daily()).await;
        let run = sdk_job(&upstream)
            .input("fallback_models", "second")
            .run(command)
            .await;
        assert_eq!(
            run.ran.stdout.lines().collect::<Vec<_>>(),
            second_answers(clients),
            "{run:?}"
        );
        assert_eq!(run.verdict(), "ok");
        // Chat completions and responses are one provider's.
        assert_eq!(
            asked(&upstream)
                .iter()
                .filter(|model| *model == "first")
                .count(),
            clients.len() - 1
        );
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn none_repeats_or_sleeps_once_the_chain_is_used_up() {
    for (command, clients) in [PYTHON, NODE] {
        let upstream = provider(|_| Some(daily().header("retry-after", 3600))).await;
        let run = sdk_job(&upstream).run(command).await;
        assert_eq!(
            run.ran.stdout,
            "refused 429\n".repeat(clients.len() * 2),
            "{run:?}"
        );
        assert_eq!(run.report["requests"], clients.len() * 2);
        assert_eq!(run.verdict(), "degraded daily_quota");
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_reads_a_replayed_answer() {
    for (command, clients) in [PYTHON, NODE] {
        let upstream = provider(|_| None).await;
        let job = sdk_job(&upstream).manual().input("model", "second");
        job.run(&format!("{command}; exit 1")).await;
        let run = job.run(command).await;
        assert_eq!(
            run.ran.stdout.lines().collect::<Vec<_>>(),
            second_answers(clients),
            "{run:?}"
        );
        assert_eq!(upstream.requests().len(), clients.len() * 2);
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_gemini_upload_gets_through() {
    for (command, _) in [PYTHON, NODE] {
        let upstream = Server::start(|request| match request.parameter("upload_id") {
            None => {
                let address = format!(
                    "http://{}/upload/v1beta/files?upload_id=7",
                    request.header("host").unwrap()
                );
                Reply::json(200, &json!({})).header("x-goog-upload-url", address)
            }
            Some(_) => Reply::json(200, &json!({"file": {"name": "files/7"}}))
                .header("x-goog-upload-status", "final"),
        })
        .await;
        let run = sdk_job(&upstream).run(&format!("{command} upload")).await;
        assert_eq!(run.ran.stdout, "files/7\n", "{run:?}");
        assert_eq!(upstream.requests()[1].text(), "some notes");
        assert_eq!(run.verdict(), "ok");
    }
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn a_traceback_is_understood_without_the_gateway() {
    let upstream = provider(|_| Some(daily())).await;
    let script = "from google import genai\nclient = genai.Client()\nclient.models.generate_content(model='first', contents='hi')";
    let job = sdk_job(&upstream)
        .input("gateway", false)
        .input("shell", "python3")
        .input("command", script);
    let run = job.reported(job.call(&["run"]).await);
    assert_eq!(run.verdict(), "deferred daily_quota", "{run:?}");
}
