//! Which hosts are guarded: the built-in ones, and those that the step's variables name as a model's address.

use serde_json::json;

use super::*;

#[tokio::test]
async fn a_built_in_host_is_guarded_and_keeps_its_request() {
    let vertex = "us-central1-aiplatform.googleapis.com/v1/projects/p/locations/us-central1/publishers/google";
    let urls = [
        "api.minimax.io/v1/chat/completions".to_owned(),
        "api.kimi.com/coding/v1/chat/completions".to_owned(),
        "ark.cn-beijing.volces.com/api/v3/chat/completions".to_owned(),
        "own.openai.azure.com/openai/v1/chat/completions".to_owned(),
        format!("{vertex}/models/first:generateContent"),
    ];
    for url in urls {
        let (hosts, job) = spent_everywhere().await;
        let run = job.run(&format!("{POST}\npost https://{url}")).await;
        assert_eq!(run.answers(), ["second answers hi"], "{url}: {run:?}");
        let sent = hosts.requests().pop().unwrap();
        assert_eq!(
            format!("{}{}", sent.header("host").unwrap(), sent.path),
            url.replace("first", "second")
        );
    }
}

#[tokio::test]
async fn a_host_that_a_variable_names_is_guarded_and_neither_changed_nor_stored() {
    let cases = [
        (
            "OPENAI_BASE_URL",
            "https://other.example/v1",
            "/chat/completions",
        ),
        (
            "AI_API_BASE",
            "https://other.example/v1/",
            "chat/completions",
        ),
        (
            "WHERE_TO",
            "https://other.example/v1/chat/completions?version=2",
            "",
        ),
    ];
    for (name, value, rest) in cases {
        let (hosts, job) = spent_everywhere().await;
        let job = job.env(name, value).input("state_dir", "state");
        let run = job
            .run(&format!(
                "{POST}\npost \"${{{name}}}{rest}\"; echo ${name} > seen"
            ))
            .await;
        assert_eq!(
            (run.answers(), job.read("seen").trim()),
            (vec!["second answers hi".to_owned()], value),
            "{run:?}"
        );
        assert!(
            hosts
                .requests()
                .iter()
                .all(|it| it.header("host") == Some("other.example")
                    && it.path == "/v1/chat/completions")
        );
        assert_eq!(
            job.shell("grep -r other.example state report.json")
                .await
                .stdout,
            ""
        );
    }
}

#[tokio::test]
async fn an_address_that_no_proxy_reaches_is_redirected_whatever_its_variable() {
    let upstream = first_gives(daily()).await;
    let job = job("").env("OPENAI_BASE_URL", "").env(
        "LLM_ENDPOINT",
        format!("{}/v1/chat/completions", upstream.url),
    );
    let run = job
        .input("fallback_models", "second")
        .run(&format!("{POST}\npost $LLM_ENDPOINT"))
        .await;
    assert_eq!(
        (run.answers(), &run.report["warnings"]),
        (vec!["second answers hi".to_owned()], &json!([]))
    );
}

#[tokio::test]
async fn two_providers_behind_one_relay_keep_their_own_quotas() {
    let (hosts, job) = spent_everywhere().await;
    let job = job
        .env("OPENAI_BASE_URL", "https://other.example/a/v1")
        .env("GROQ_BASE_URL", "https://other.example/b");
    job.run(&format!(
        "{POST}\npost $OPENAI_BASE_URL/chat/completions; post $GROQ_BASE_URL/v1/chat/completions"
    ))
    .await;
    assert_eq!(asked(&hosts), ["first", "second", "first", "second"]);
}
