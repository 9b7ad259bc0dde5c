//! The inputs, flags, outputs and keys that workflows and scripts were written against.

use std::collections::BTreeSet;

use serde_json::Value;

use super::fixtures::{RELEASE_689E32B, RELEASE_6897E55, RELEASES, Recording, Release};
use crate::support::chat::Chat;
use crate::support::github::GitHub;
use crate::support::guard::Guard;
use crate::support::provider::{answer, daily, job, prompt};
use crate::support::root;
use crate::support::server::Server;

/// The script of the run that each release's report, outputs and webhook body come from.
pub const WORK: &str =
    r#"ask first a; chat first b; chat first c ',"stream":true'; ask first last"#;
const COMMANDS: [&str; 8] = [
    "run", "digest", "watch", "init", "doctor", "status", "explain", "rehearse",
];
/// The job action came after 6897e55.
const MANIFESTS: [(Release, &str); 3] = [
    (RELEASE_6897E55, "action.yml"),
    (RELEASE_689E32B, "action.yml"),
    (RELEASE_689E32B, "job/action.yml"),
];
/// The binary cannot know these defaults, so only the manifest has them.
const DEFAULTS_OF_THE_MANIFEST: [&str; 4] = ["token", "matrix", "job", "mode"];

#[tokio::test]
#[ignore = "records a release"]
async fn full_recording_of_a_release() {
    let recording = Recording::start();
    for name in ["action.yml", "job/action.yml"] {
        recording.keep(name, &root().join(name));
    }
    recording.write("help.txt", &help().await);
    let written = deferred_run().await;
    recording.write("report.json", &written.report);
    recording.write("outputs", &written.outputs);
    recording.write("webhook.json", &written.webhook);
}

#[test]
fn the_inputs_and_outputs_are_there() {
    for (release, file) in MANIFESTS {
        let released = released_manifest(release, file);
        let current = current_manifest(file);
        assert_kept(
            release,
            names(&released["inputs"]),
            names(&current["inputs"]),
        );
        assert_kept(
            release,
            keys(&released["outputs"], ""),
            keys(&current["outputs"], ""),
        );
    }
}

#[test]
fn the_inputs_keep_their_defaults() {
    for (release, file) in MANIFESTS {
        let released = released_manifest(release, file);
        let current = current_manifest(file);
        for (name, input) in released["inputs"].as_object().unwrap() {
            let default = if DEFAULTS_OF_THE_MANIFEST.contains(&name.as_str()) {
                current["inputs"][name]["default"].as_str()
            } else {
                declared_default(name)
            };
            match (name.as_str(), input["default"].as_str(), default) {
                // `none` is what no value always meant.
                ("fallback_models", None, Some("none")) => {}
                // This input is allowed to have no default, which leaves the choice to the guard.
                ("intercept", Some("false"), Some("auto")) => {}
                // Left out, these now do less harm than when their old defaults are written, as the changelog says.
                ("overload_waits", Some("5s,15s,45s"), None)
                | ("fail_on", Some("failed"), None) => {}
                (_, released_default, _) => {
                    assert_eq!(default, released_default, "{release:?}, {file}: {name}")
                }
            }
        }
    }
}

#[tokio::test]
async fn the_flags_are_there() {
    let current = flags(&help().await);
    for release in RELEASES {
        assert_kept(release, flags(&release.read("help.txt")), current.clone());
    }
}

#[tokio::test]
async fn the_report_outputs_and_webhook_keep_their_keys_and_values() {
    let current = deferred_run().await;
    for release in RELEASES {
        assert_kept(
            release,
            keys_of_json(&release.read("report.json")),
            keys_of_json(&current.report),
        );
        assert_kept(
            release,
            keys_of_json(&release.read("webhook.json")),
            keys_of_json(&current.webhook),
        );
        assert_kept(
            release,
            lines(&release.read("outputs")),
            lines(&current.outputs),
        );
    }
}

/// What a run writes for other programs to read.
struct Written {
    report: String,
    outputs: String,
    webhook: String,
}

/// A run that gets three answers and is then deferred.
async fn deferred_run() -> Written {
    let github = GitHub::start().await;
    let upstream = Server::start(|request| {
        if prompt(request) == "last" {
            daily()
        } else {
            answer(request)
        }
    })
    .await;
    let chat = Chat::start("webhook").await;
    let guard = github
        .point(job(&upstream.url))
        .env("GITHUB_OUTPUT", "outputs")
        .input("notify", &chat.url);
    guard.run(WORK).await;
    Written {
        report: guard.read("report.json"),
        outputs: guard.read("outputs"),
        webhook: chat.messages().concat(),
    }
}

/// Each command's help, under a line `# COMMAND`.
async fn help() -> String {
    let mut pages = String::new();
    for command in COMMANDS {
        let page = Guard::new().call(&[command, "--help"]).await.stdout;
        pages += &format!("# {command}\n{page}");
    }
    pages
}

/// Each as `COMMAND --FLAG`.
fn flags(pages: &str) -> BTreeSet<String> {
    let pattern = regex::Regex::new(r"^ +(?:-\w, )?(--[\w-]+)").unwrap();
    let mut command = "";
    let mut flags = BTreeSet::new();
    for line in pages.lines() {
        if let Some(heading) = line.strip_prefix("# ") {
            command = heading;
        } else if let Some(found) = pattern.captures(line) {
            flags.insert(format!("{command} {}", &found[1]));
        }
    }
    flags
}

fn released_manifest(release: Release, file: &str) -> Value {
    serde_yaml::from_str(&release.read(file)).unwrap()
}

fn current_manifest(file: &str) -> Value {
    let text = std::fs::read_to_string(root().join(file)).unwrap();
    serde_yaml::from_str(&text).unwrap()
}

/// What the binary uses when a workflow leaves the input out.
fn declared_default(name: &str) -> Option<&'static str> {
    let mut inputs = guard_core::run::settings::inputs()
        .chain(guard_core::watch::settings::inputs())
        .chain(guard_workflow::doctor::settings::inputs());
    inputs.find(|input| input.name == name)?.default
}

fn names(object: &Value) -> BTreeSet<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

fn keys_of_json(text: &str) -> BTreeSet<String> {
    keys(&text.parse().unwrap(), "")
}

/// Every key, at any depth.
fn keys(value: &Value, path: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    match value {
        Value::Array(items) => {
            for item in items {
                found.extend(keys(item, path));
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let path = format!("{path}/{name}");
                found.extend(keys(field, &path));
                found.insert(path);
            }
        }
        _ => {}
    }
    found
}

fn lines(text: &str) -> BTreeSet<String> {
    text.lines().map(str::to_owned).collect()
}

fn assert_kept(release: Release, released: BTreeSet<String>, current: BTreeSet<String>) {
    assert!(!released.is_empty());
    let gone = &released - &current;
    assert!(
        gone.is_empty(),
        "{release:?} had these, and they are gone: {gone:?}"
    );
}
