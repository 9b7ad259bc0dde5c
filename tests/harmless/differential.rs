//! Runs a command bare and guarded, against a stand-in for every host, and compares all that can be seen of it.

use std::collections::BTreeMap;

use guard_wire::request::credential;
use serde_json::json;

use crate::support::guard::{Guard, Ran};
use crate::support::provider::*;
use crate::support::root;
use crate::support::server::{Reply, Request, Server};
use crate::support::tls::Identity;

pub const OPENAI_KEY: (&str, &str) = ("OPENAI_API_KEY", "sk-proj-0123456789abcdefghij");
pub const GEMINI_KEY: (&str, &str) = ("GEMINI_API_KEY", "AIza0123456789abcdefghij");
pub const ANTHROPIC_KEY: (&str, &str) = ("ANTHROPIC_API_KEY", "sk-ant-0123456789abcdefghij");
/// Many providers and relays issue keys of this form.
pub const PLAIN_KEY: (&str, &str) = (
    "OPENAI_API_KEY",
    "sk-0123456789abcdefghij0123456789abcdefghij01234567",
);
const AUTHORITY_VARIABLES: [&str; 4] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
];
/// `post URL [KEY]` asks the model `first`.
const POST: &str = r#"post() { curl -sS -L --fail-with-body -H "authorization: Bearer ${2:-${OPENAI_API_KEY:-}}" -w '\n' \
  -d '{"model":"first","messages":[{"role":"user","content":"hi"}]}' "$1"; }"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It also gets the second model when the first is spent.
    FallsBack,
    /// It calls a host that nothing names as a model's, and the report says so.
    Unseen,
    Any,
}

pub struct Case {
    command: String,
    reach: Reach,
    /// `{stand-in}` in a value is the stand-in's own address.
    variables: Vec<(&'static str, String)>,
    files: Vec<(&'static str, String)>,
    trusts_by: &'static [&'static str],
    stdin: &'static str,
}

#[derive(Debug, PartialEq)]
struct Observed {
    stdout: String,
    stderr: String,
    code: Option<i32>,
    files: BTreeMap<String, Vec<u8>>,
    requests: Vec<String>,
}

pub fn case(reach: Reach, command: &str) -> Case {
    let command = command.to_owned();
    Case {
        command,
        reach,
        variables: Vec::new(),
        files: Vec::new(),
        trusts_by: &AUTHORITY_VARIABLES,
        stdin: "",
    }
}

impl Case {
    pub fn env(mut self, (name, value): (&'static str, &str)) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    pub fn file(mut self, name: &'static str, text: &str) -> Self {
        self.files.push((name, text.to_owned()));
        self
    }

    pub fn trusting_by(self, trusts_by: &'static [&'static str]) -> Self {
        Self { trusts_by, ..self }
    }

    pub fn stdin(self, stdin: &'static str) -> Self {
        Self { stdin, ..self }
    }

    pub async fn check(self) {
        let (bare, _) = self.observe(false, false).await;
        assert_eq!(
            bare.code,
            Some(0),
            "{} does not work even alone: {bare:#?}",
            self.command
        );
        assert!(
            self.reach == Reach::Any || !bare.requests.is_empty(),
            "{} asks nothing",
            self.command
        );
        let (guarded, report) = self.observe(true, false).await;
        assert_eq!(guarded, bare, "{}", self.command);
        assert_eq!(
            (&report["outcome"], &report["cause"]),
            (&json!("ok"), &json!(null)),
            "{}: {report}",
            self.command
        );
        let advises = report["warnings"]
            .to_string()
            .contains("no model request reached");
        assert!(
            self.reach == Reach::Any || advises == (self.reach == Reach::Unseen),
            "{}: {report}",
            self.command
        );
        if self.reach == Reach::FallsBack {
            let (spent, report) = self.observe(true, true).await;
            assert!(bare.stdout.contains("first"), "{}", bare.stdout);
            assert_eq!(
                spent.stdout,
                bare.stdout.replace("first", "second"),
                "{}: {spent:#?}",
                self.command
            );
            assert_eq!(report["outcome"], "ok");
        }
    }

    async fn observe(&self, guarded: bool, spent: bool) -> (Observed, serde_json::Value) {
        let identity = Identity::new();
        let hosts = Server::secure(&identity, move |request| reply(request, spent)).await;
        // The guard's own files, which are no part of the comparison.
        let aside = Guard::new();
        aside.write("authority.pem", &identity.authority);
        aside.write("step.sh", format!("{POST}\n{}\n", self.command));
        let mut job = (Guard::new()
            .stdin(self.stdin)
            .env("HTTPS_PROXY", &hosts.url)
            .env("NO_PROXY", "127.0.0.1"))
        .env("SDK", root().join("tests/sdk").display())
        .env("ASIDE", aside.path("").display())
        .env("XDG_CACHE_HOME", aside.path("cache").display());
        job = self.trusts_by.iter().fold(job, |job, name| {
            job.env(name, aside.path("authority.pem").display())
        });
        job = self.variables.iter().fold(job, |job, (name, value)| {
            job.env(name, value.replace("{stand-in}", &hosts.https()))
        });
        self.files
            .iter()
            .for_each(|(name, text)| job.write(name, text));
        let line = match guarded {
            true => {
                r#""$GUARD" run --fallback-models second --report "$ASIDE/report.json" --command "$(cat "$ASIDE/step.sh")""#
            }
            false => r#"bash --noprofile --norc -e -o pipefail "$ASIDE/step.sh""#,
        };
        let Ran {
            code,
            stdout,
            stderr,
        } = job.shell(line).await;
        let stderr = stderr
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("quota-guard: "))
            .collect();
        for list in hosts.list_requests() {
            let is_beside = |request: &Request| access(request) == access(&list);
            assert!(
                hosts.requests().iter().any(is_beside),
                "{}: {list:?}",
                self.command
            );
        }
        let requests = hosts.requests().iter().map(describe).collect();
        let report = if guarded {
            aside.read("report.json").parse().unwrap()
        } else {
            json!(null)
        };
        (
            Observed {
                stdout,
                stderr,
                code,
                files: files(&job),
                requests,
            },
            report,
        )
    }
}

fn reply(request: &Request, spent: bool) -> Reply {
    let host = request.header("host").unwrap();
    match request.path.strip_prefix("/old") {
        Some(path) if request.query == "absolute" => {
            Reply::new(307, "").header("location", format!("https://{host}/new{path}"))
        }
        Some(path) => Reply::new(307, "").header("location", format!("/new{path}")),
        None if request.method == "GET" => {
            Reply::json(200, &json!({"object": "list", "data": [{"id": "listed"}]}))
        }
        None if spent && model(request) == "first" => daily(),
        None => answer(request),
    }
}

/// Where a request goes, and with which key.
fn access(request: &Request) -> (Option<&str>, Option<String>) {
    (
        request.header("host"),
        credential(&request.headers, &request.query),
    )
}

fn describe(request: &Request) -> String {
    let host = request.header("host").unwrap().split(':').next().unwrap();
    let keys = ["authorization", "x-api-key", "x-goog-api-key"].map(|name| request.header(name));
    format!(
        "{} {host}{}?{} {keys:?} {}",
        request.method,
        request.path,
        request.query,
        request.text()
    )
}

fn files(job: &Guard) -> BTreeMap<String, Vec<u8>> {
    let paths = glob::glob(job.path("**/*").to_str().unwrap())
        .unwrap()
        .flatten()
        .filter(|path| path.is_file());
    let named = |path: &std::path::Path| {
        path.strip_prefix(job.path(""))
            .unwrap()
            .display()
            .to_string()
    };
    paths
        .map(|path| (named(&path), std::fs::read(path).unwrap()))
        .collect()
}
