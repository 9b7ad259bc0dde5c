//! Runs a workflow under act, with the real `action.yml` and `dist/`, against stand-ins for everything else.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{command, complete, copy_in, project_file};
use crate::support::chat::Chat;
use crate::support::github::{GitHub, REPO, RUN_ID, TOKEN, WORKFLOW_PATH};
use crate::support::guard::{BINARY, Guard};
use crate::support::provider::{KEY, NOON};
use crate::support::root;
use crate::support::server::Server;

/// When GitHub created the run: 50 minutes after its slot.
const CREATED: &str = "2026-07-13T22:16:00Z";

static CACHE_CLIENT: LazyLock<Vec<u8>> = LazyLock::new(|| bundle("client.mjs"));
static ARTIFACT_CLIENT: LazyLock<Vec<u8>> = LazyLock::new(|| bundle("artifact-client.mjs"));

/// A script of `tests/act` as one file, as a real action is shipped. A run starts it several times, and its loose
/// modules take four times as long to load.
fn bundle(script: &str) -> Vec<u8> {
    // tsx brings it.
    let mut esbuild =
        std::process::Command::new(root().join("tests/sdk/node_modules/.bin/esbuild"));
    esbuild.arg(root().join("tests/act").join(script)).args([
        "--bundle",
        "--minify",
        "--platform=node",
        "--format=esm",
    ]);
    esbuild.arg(
        "--banner:js=const require = (await import('node:module')).createRequire(import.meta.url);",
    );
    let bundled = esbuild.output().expect("run scripts/install-tools");
    assert!(
        bundled.status.success(),
        "{}",
        String::from_utf8_lossy(&bundled.stderr)
    );
    bundled.stdout
}

pub struct Act {
    /// Holds `action/`, the repository in `checkout/`, and the cache server's store.
    pub scratch: Guard,
    pub github: GitHub,
    /// The secrets `NOTIFY_URL` and `NEWS_WEBHOOK`.
    pub slack: Chat,
    pub provider: Server,
}

#[derive(Debug)]
pub struct Job {
    pub green: bool,
    pub log: String,
}

impl Job {
    /// What the steps printed after `label: `.
    pub fn printed(&self, label: &str) -> Vec<&str> {
        let start = format!("| {label}: ");
        self.log
            .lines()
            .filter_map(|line| Some(line.split_once(&start)?.1.trim_end()))
            .collect()
    }
}

impl Act {
    pub async fn new(workflow: &str, provider: Server) -> Self {
        let routes = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(
            routes.lines().count() <= 1,
            "act contacts outside hosts; run this test through scripts/offline"
        );
        let scratch = Guard::new();
        scratch.write("client.mjs", &*CACHE_CLIENT);
        scratch.write("artifact-client.mjs", &*ARTIFACT_CLIENT);
        copy_in(&scratch, "action.yml", "action/action.yml");
        for file in [
            "action.yml",
            "launch.mjs",
            "main.mjs",
            "post.mjs",
            "pre.mjs",
        ] {
            copy_in(
                &scratch,
                format!("job/{file}"),
                &format!("action/job/{file}"),
            );
        }
        copy_in(&scratch, "dist/launch", "action/dist/launch");
        let shipped = format!(
            "dist/linux-{}/quota-guard",
            if cfg!(target_arch = "aarch64") {
                "arm64"
            } else {
                "x64"
            }
        );
        let fresh = complete(command(&scratch, "bash").arg(root().join("scripts/check-dist")))
            .await
            .code
            == Some(0);
        if !fresh {
            println!(
                "warning: dist/ does not match the source, so the debug build stands in for its binary"
            );
        }
        let binary = if fresh { &shipped } else { BINARY };
        copy_in(&scratch, binary, &format!("action/{shipped}"));
        let act = Self {
            scratch,
            github: GitHub::start().await,
            slack: Chat::start("slack").await,
            provider,
        };
        act.write(WORKFLOW_PATH, workflow);
        let commit = "git init --initial-branch main && git add . && git -c user.name=test -c user.email=test@example.com commit -m test";
        let committed =
            complete(command(&act.scratch, "sh").args(["-c", &format!("cd checkout && {commit}")]))
                .await;
        assert_eq!(committed.code, Some(0), "{committed:?}");
        act.github.repo(|repo| {
            repo.workflow("news.yml", workflow)
                .run("schedule", CREATED)
                .id = RUN_ID
        });
        act
    }

    pub fn write(&self, file: &str, content: &str) {
        self.scratch.write(&format!("checkout/{file}"), content);
    }

    /// A scheduled run, with these variables changed. An empty one is left out.
    pub async fn run(&self, changes: &[(&str, &str)]) -> Job {
        self.trigger("schedule", json!({"schedule": "26 21 * * *"}), changes)
            .await
    }

    /// A run on a new machine: only the cache server and the stand-ins remember earlier ones.
    pub async fn trigger(&self, event: &str, mut payload: Value, changes: &[(&str, &str)]) -> Job {
        payload["repository"] = json!({"default_branch": "main"});
        self.scratch.write("event.json", payload.to_string());
        let machine = Guard::new();
        let path = |name| self.scratch.path(name).display().to_string();
        let mut act = command(&machine, "act");
        act.env("HOME", machine.path(""))
            .env("ACT_DISABLE_VERSION_CHECK", "1")
            .current_dir(path("checkout"));
        act.args([
            event,
            "--platform",
            "ubuntu-latest=-self-hosted",
            "--eventpath",
            &path("event.json"),
        ]);
        act.args([
            "--cache-server-addr",
            "127.0.0.1",
            "--artifact-server-addr",
            "127.0.0.1",
        ]);
        act.args(["--cache-server-path", &path("store")]);
        act.arg(format!(
            "--local-repository=org/quota-guard@v1={}",
            path("action")
        ));
        for action in ["cache", "upload-artifact"] {
            let pin = Regex::new(&format!(r"actions/{action}\S*@([0-9a-f]{{40}})")).unwrap();
            let commit = pin.captures(&project_file("action.yml")).unwrap()[1].to_owned();
            let stand_in = root().join("tests/act").join(action);
            act.arg(format!(
                "--local-repository=actions/{action}@{commit}={}",
                stand_in.display()
            ));
        }
        act.args(["--var=MODEL=first", "--var=MODEL_FALLBACK=second,third"]);
        let secrets = [
            ("GITHUB_TOKEN", TOKEN),
            ("GEMINI_API_KEY", KEY),
            ("OPENAI_API_KEY", KEY),
            ("NOTIFY_URL", &self.slack.url),
            ("NEWS_WEBHOOK", &self.slack.url),
        ];
        act.args(secrets.map(|(name, value)| format!("--secret={name}={value}")));
        let client = path("client.mjs");
        let artifact_client = path("artifact-client.mjs");
        let run_id = RUN_ID.to_string();
        let openai = format!("{}/v1", self.provider.url);
        let mut variables = BTreeMap::from([
            ("GITHUB_API_URL", self.github.url.as_str()),
            ("GITHUB_REPOSITORY", REPO),
            ("GITHUB_RUN_ID", &run_id),
            ("GOOGLE_GEMINI_BASE_URL", &self.provider.url),
            ("OPENAI_BASE_URL", &openai),
            ("CACHE_CLIENT", &client),
            ("ARTIFACT_CLIENT", &artifact_client),
            ("PIP_NO_INDEX", "1"),
            ("QUOTA_GUARD_NOW", NOON),
        ]);
        variables.extend(changes.iter().copied());
        let results = self
            .github
            .results_variables(variables["GITHUB_RUN_ID"], "job");
        for (name, value) in &results {
            variables.entry(name).or_insert(value);
        }
        act.args(
            variables
                .iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(name, value)| format!("--env={name}={value}")),
        );
        let ran = complete(&mut act).await;
        let log = ran.stdout + &ran.stderr;
        // Shown when the test fails.
        println!("{log}");
        Job {
            green: ran.code == Some(0),
            log,
        }
    }
}
