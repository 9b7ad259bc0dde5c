//! Real clients at their own addresses, under act, with only what `init` writes.

use serde_json::{Value, json};

use super::act::Act;
use crate::reach::{POST, nodes};
use crate::support::guard::Guard;
use crate::support::provider::{answer, daily, model};
use crate::support::root;
use crate::support::server::{Reply, Server};
use crate::support::tls::Identity;

const WORKFLOW_PATH: &str = ".github/workflows/news.yml";
const SECRET: &str = "${{ secrets.GEMINI_API_KEY }}";
const NODE_CLIENTS: &str = r#"
const url = "https://generativelanguage.googleapis.com/v1beta/models/first:generateContent";
const init = { method: "POST", headers: { "x-goog-api-key": process.env.GEMINI_API_KEY }, body: '{"contents":[{"parts":[{"text":"hi"}]}]}' };
const https = require("https");
if (process.argv[2] === "fetch") fetch(url, init).then((reply) => reply.text()).then(console.log);
else https.request(url, { ...init, agent: new https.Agent({ keepAlive: true }) }, (reply) => reply.pipe(process.stdout)).end(init.body);
"#;
const AGENT_ACTION: &str = r#"
name: agent
inputs: { key: {} }
runs:
  using: composite
  steps:
    - shell: bash
      env: { CODEX_API_KEY: "${{ inputs.key }}" }
      run: |
        mkdir codex
        CODEX_HOME=$PWD/codex timeout 120 "$SDK/node_modules/.bin/codex" exec --model first -o said hi < /dev/null &> codex.log || true
        touch said; cat said; echo
"#;

/// It hides its errors, as most real jobs do.
fn script(command: &str, key: &str) -> Value {
    json!({"run": format!("{POST}\n({command}) 2> /dev/null || true; echo"), "env": {key: SECRET}})
}

fn python(client: &str, key: &str) -> Value {
    script(&format!("python3 -B $SDK/fixed.py {client}"), key)
}

async fn after_init(step: &Value) -> String {
    let steps = json!([{"uses": "actions/checkout@v5"}, step]);
    let jobs = json!({"news": {"runs-on": "ubuntu-latest", "steps": steps}});
    let workflow =
        json!({"name": "News", "on": {"schedule": [{"cron": "26 21 * * *"}]}, "jobs": jobs});
    let repository = Guard::new();
    repository.write(WORKFLOW_PATH, serde_yaml::to_string(&workflow).unwrap());
    assert_eq!(
        repository
            .call(&["init", "--write", WORKFLOW_PATH])
            .await
            .code,
        Some(0)
    );
    let written = repository.read(WORKFLOW_PATH);
    crate::support::parser::check_what_init_wrote(&written).await;
    written
}

async fn check(step: Value) {
    let workflow = after_init(&step).await;
    assert!(
        workflow.contains("quota-guard/job@v1") && workflow.matches(SECRET).count() == 1,
        "{workflow}"
    );
    for is_all_spent in [false, true] {
        let identity = Identity::new();
        let hosts = Server::secure(&identity, move |request| match model(request).as_str() {
            "" => Reply::new(404, ""),
            "second" if !is_all_spent => answer(request),
            _ => daily(),
        });
        let act = Act::new(&workflow, hosts.await).await;
        act.write("own.pem", &identity.authority);
        act.write("clients.cjs", NODE_CLIENTS);
        act.write("agent/action.yml", AGENT_ACTION);
        let authority = act.scratch.path("checkout/own.pem");
        let sdk = root().join("tests/sdk");
        // The stand-in for every host is the machine's proxy, under an authority that no client here would trust.
        let machine = [
            ("HTTPS_PROXY", act.provider.url.as_str()),
            ("PIP_CERT", authority.to_str().unwrap()),
            ("SDK", sdk.to_str().unwrap()),
            ("GOOGLE_GEMINI_BASE_URL", ""),
            ("OPENAI_BASE_URL", ""),
        ];
        let job = act.run(&machine).await;
        let outcome = if is_all_spent {
            "quota-guard: degraded: "
        } else {
            "quota-guard: ok: Delivered."
        };
        assert_eq!(
            (
                job.log.contains(outcome),
                job.log.contains("second answers")
            ),
            (true, !is_all_spent),
            "{step}"
        );
        assert_eq!(
            act.github.issues().len(),
            usize::from(is_all_spent),
            "{step}"
        );
    }
}

#[tokio::test]
#[ignore = "needs act and the SDKs"]
async fn the_three_sdks_fall_back() {
    for (client, key) in [
        ("gemini", "GEMINI_API_KEY"),
        ("openai_default", "OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_API_KEY"),
    ] {
        check(python(client, key)).await;
    }
}

#[tokio::test]
#[ignore = "needs act and the SDKs"]
async fn plain_http_clients_fall_back() {
    check(python("own_bundle", "GEMINI_API_KEY")).await;
    check(python("aiohttp", "GEMINI_API_KEY")).await;
    check(script(
        "post https://api.openai.com/v1/chat/completions",
        "OPENAI_API_KEY",
    ))
    .await;
}

#[tokio::test]
#[ignore = "needs act and the SDKs"]
async fn frameworks_fall_back_wherever_their_key_and_address_are() {
    check(python("litellm_own_key", "AI_API_KEY")).await;
    let mut at_relay = python("langchain", "OPENAI_API_KEY");
    at_relay["env"]["OPENAI_BASE_URL"] = json!("https://other.example/v1");
    check(at_relay).await;
    let exported =
        "export OPENAI_BASE_URL=https://api.deepseek.com; python3 -B $SDK/fixed.py langchain";
    check(script(exported, "OPENAI_API_KEY")).await;
}

#[tokio::test]
#[ignore = "needs act and the Nodes"]
async fn fetch_and_an_agent_fall_back_under_each_node() {
    for folder in nodes() {
        for client in ["fetch", "agent"] {
            check(script(
                &format!("{}/node clients.cjs {client}", folder.display()),
                "GEMINI_API_KEY",
            ))
            .await;
        }
    }
}

#[tokio::test]
#[ignore = "needs act and the SDKs"]
async fn an_agent_inside_a_composite_action_falls_back() {
    check(json!({"uses": "./agent", "with": {"key": SECRET}})).await;
}
