//! Runs the real binary in a scratch folder, with nothing inherited but `PATH`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};

pub const BINARY: &str = env!("CARGO_BIN_EXE_quota-guard");

/// The one that Cargo built, unless `QUOTA_GUARD_BINARY` names another, such as a release build.
pub fn binary() -> PathBuf {
    let named = std::env::var_os("QUOTA_GUARD_BINARY").filter(|path| !path.is_empty());
    super::root().join(named.unwrap_or_else(|| BINARY.into()))
}

/// Clones share the folder, so they are later runs of the same job.
#[derive(Clone)]
pub struct Guard {
    folder: Arc<TempDir>,
    /// Its `TMPDIR`, where a guard that a test kills leaves its files.
    temp: Arc<TempDir>,
    env: BTreeMap<String, String>,
    stdin: Vec<u8>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl Guard {
    pub fn new() -> Self {
        let [folder, temp] = [(); 2].map(|()| Arc::new(TempDir::new().unwrap()));
        Self {
            folder,
            temp,
            env: BTreeMap::new(),
            stdin: Vec::new(),
        }
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.env.get(name).cloned()
    }

    /// Sets an action input, as `action.yml` would.
    pub fn input(self, name: &str, value: impl ToString) -> Self {
        self.env(&format!("QUOTA_GUARD_INPUT_{}", name.to_uppercase()), value)
    }

    pub fn now(self, time: impl ToString) -> Self {
        self.env("QUOTA_GUARD_NOW", time)
    }

    /// The same job, started by hand.
    pub fn manual(&self) -> Self {
        self.clone().env("GITHUB_EVENT_NAME", "workflow_dispatch")
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(binary()).args(args).spawn().unwrap()
    }

    /// Any program, in the job's folder and with its variables.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        stop_ignoring_signals();
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.folder.path())
            .env("TMPDIR", self.temp.path())
            .envs(&self.env)
            .current_dir(self.folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    pub async fn call(&self, args: &[&str]) -> Ran {
        self.feed(self.spawn(args)).await
    }

    /// Runs `line` in bash, where `$GUARD` is the binary.
    pub async fn shell(&self, line: &str) -> Ran {
        self.feed(
            self.command("bash")
                .args(["-c", line])
                .env("GUARD", binary())
                .spawn()
                .unwrap(),
        )
        .await
    }

    async fn feed(&self, mut child: Child) -> Ran {
        let mut pipe = child.stdin.take().unwrap();
        let input = self.stdin.clone();
        tokio::spawn(async move { pipe.write_all(&input).await });
        finish(child).await
    }
}

/// A child inherits an ignored signal, as under `nohup` or in a shell's background, but not a handler.
/// So each such signal is given a handler here, which does nothing.
fn stop_ignoring_signals() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let Some(mask) = status.lines().find_map(|line| line.strip_prefix("SigIgn:")) else {
        return;
    };
    let ignored = u64::from_str_radix(mask.trim(), 16).unwrap();
    for kind in [
        SignalKind::hangup(),
        SignalKind::interrupt(),
        SignalKind::quit(),
        SignalKind::terminate(),
    ] {
        let is_ignored = ignored & (1 << (kind.as_raw_value() - 1)) != 0;
        if is_ignored && Handle::try_current().is_ok() {
            drop(signal(kind).unwrap());
        }
    }
}

pub async fn finish(child: Child) -> Ran {
    let output = tokio::time::timeout(Duration::from_secs(240), child.wait_with_output());
    let output = output.await.expect("the guard hung").unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

pub fn is_running(pid: &str) -> bool {
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output()
        .unwrap()
        .stdout;
    state
        .trim_ascii()
        .first()
        .is_some_and(|state| *state != b'Z')
}
