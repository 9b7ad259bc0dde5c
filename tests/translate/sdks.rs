//! The real SDKs, with their own provider spent, answered in each other dialect.

use fastrand::Rng;
use guard_wire::translate::request::write;
use serde_json::{Value, json};

use super::sample_requests::{PROVIDERS, conversation};
use super::stand_in::{OTHERS, answer, spent_job};
use crate::support::{root, server::Server};

const CLIENTS: [(&str, &str); 5] = [
    ("gemini", "gemini"),
    ("interactions", "gemini"),
    ("anthropic", "anthropic"),
    ("responses", "openai"),
    ("chat", "openai"),
];
const TASKS: [(&str, &str); 6] = [
    ("plain", "Be brief. 3 turns 11+7"),
    ("streamed", "Be brief. 3 turns"),
    ("schema", "Kyoto"),
    ("image", "I see iVBORw0KGgr7/78="),
    ("tools", "東京 It is sunny."),
    ("streamed_tools", "東京 It is sunny."),
];

/// Random requests in each provider's dialect, `each` of every one, to check against the SDKs' types.
fn written_requests(each: u64) -> impl Iterator<Item = Value> {
    let paths = [
        "/chat/completions",
        "/models/m:generateContent",
        "/messages",
    ];
    PROVIDERS.into_iter().zip(paths).flat_map(move |(dialect, path)| {
        (0..each).map(move |seed| json!({"path": path, "body": write(conversation(&mut Rng::with_seed(seed)), dialect, "m", seed % 2 == 0)}))
    })
}

/// Gives what the other providers were sent.
async fn cross(command: &str) -> Vec<Value> {
    let mut sent = Vec::new();
    for provider in OTHERS {
        let other = Server::start(answer).await;
        let (job, _home) = spent_job(provider, &other).await;
        let clients: Vec<_> = CLIENTS
            .iter()
            .filter(|(_, own)| *own != provider.0)
            .map(|(name, _)| *name)
            .collect();
        let run = job
            .env("SDK", root().join("tests/sdk").display())
            .run(&format!("{command} {}", clients.join(" ")))
            .await;
        let expected = clients
            .iter()
            .flat_map(|client| TASKS.map(|(task, shown)| format!("{client} {task}: {shown}\n")));
        assert_eq!(
            run.ran.stdout,
            expected.collect::<String>(),
            "{provider:?} {}",
            run.ran.stderr
        );
        assert_eq!(run.verdict(), "ok", "{run:?}");
        // No request needed a second try.
        assert_eq!(other.requests().len(), clients.len() * 8);
        sent.extend(
            other
                .requests()
                .iter()
                .map(|it| json!({"path": it.path, "body": it.json()})),
        );
    }
    sent
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_python_sdk_is_answered_in_each_other_dialect_and_what_we_send_fits_their_types() {
    let mut sent = cross("python3 $SDK/cross.py").await;
    let count = sent.len();
    sent.extend(written_requests(20));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, Value::from(sent).to_string()).unwrap();
    let check = std::process::Command::new("python3")
        .arg(root().join("tests/sdk/conform.py"))
        .arg(file.path())
        .output();
    let check = check.unwrap();
    let shown = String::from_utf8_lossy(&check.stdout);
    assert_eq!(
        shown,
        format!("{} fit\n", count + 60),
        "{}",
        String::from_utf8_lossy(&check.stderr)
    );
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_javascript_sdk_is_answered_in_each_other_dialect() {
    cross("node $SDK/cross.mjs").await;
}
