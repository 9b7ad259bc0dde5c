//! Clients that name their host, and so come through the proxy.

mod chain;
mod clients;
mod containers;
mod hosts;
mod job;
mod leftovers;
mod node;
mod own_ways;
mod proxy;
mod python;

use std::path::PathBuf;

use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::root;
use crate::support::server::{Piece, Reply, Server};
use crate::support::tls::Identity;

const GEMINI: &str =
    "https://generativelanguage.googleapis.com/v1beta/models/first:generateContent";
/// `post URL [CURL-OPTION…]` asks the model `first`.
pub const POST: &str = r#"post() { curl -sS --fail-with-body -H "authorization: Bearer $OPENAI_API_KEY" -w '\n' \
  -d '{"model":"first","messages":[{"role":"user","content":"hi"}]}' "$@"; }"#;

/// A stand-in for every host, at which the model `first` is spent, and a job that has it as its own proxy.
pub async fn spent_everywhere() -> (Server, Guard) {
    let identity = Identity::new();
    let hosts = Server::secure(&identity, |request| match request.method.as_str() {
        "GET" => Reply::new(200, format!("page of {}", request.header("host").unwrap())),
        _ if model(request) == "first" => daily(),
        _ if request.header("host") == Some("api.mistral.ai") => with_usage(answer(request)),
        _ => answer(request),
    })
    .await;
    let job = behind(&hosts.url, &identity);
    (hosts, job)
}

/// Mistral's SDK insists on the counts.
fn with_usage(reply: Reply) -> Reply {
    let [Piece::Data(body)] = &reply.pieces[..] else {
        return reply;
    };
    let mut body: serde_json::Value = serde_json::from_slice(body).unwrap();
    body["usage"] =
        serde_json::json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
    Reply::json(200, &body)
}

/// A job with no base URL, whose own proxy and authority are these.
pub fn behind(proxy: &str, identity: &Identity) -> Guard {
    let keys = [
        "GEMINI_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
        "OPENAI_API_KEY",
        "MISTRAL_API_KEY",
    ];
    let job = keys
        .into_iter()
        .fold(Guard::new(), |job, name| job.env(name, KEY));
    job.write("own.pem", &identity.authority);
    (job.clone()
        .env("HTTPS_PROXY", proxy)
        .env("NO_PROXY", "127.0.0.1"))
    .env("NODE_EXTRA_CA_CERTS", job.path("own.pem").display())
    .env("SDK", root().join("tests/sdk").display())
    .env("QUOTA_GUARD_SPEED", 1000)
    .now(NOON)
    .input("fallback_models", "second")
    .input("report", "report.json")
}

/// The `bin` folder of each Node that `scripts/install-tools` has installed, oldest first.
pub fn nodes() -> Vec<PathBuf> {
    let tools =
        std::env::var_os("QUOTA_GUARD_TOOLS").map_or_else(|| root().join(".tools"), PathBuf::from);
    let found: Vec<_> = glob::glob(tools.join("node-*/bin").to_str().unwrap())
        .unwrap()
        .flatten()
        .collect();
    assert!(found.len() >= 2, "run scripts/install-tools");
    found
}

fn with_node(job: Guard, folder: &std::path::Path) -> Guard {
    job.env(
        "PATH",
        format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()),
    )
}
