//! `dist/launch`, around scripts that stand in for the binaries.

use tokio::process::Command;

use super::{command, complete, copy_in};
use crate::support::guard::{Guard, Ran, finish};
use crate::support::server::{REFUSING, Reply, Server};

/// An action's folder, and the runner that it is on.
struct Runner {
    scratch: Guard,
    platform: (&'static str, &'static str),
}

fn binary(name: &str) -> String {
    format!("#!/bin/sh\necho {name} \"$@\"\n")
}

impl Runner {
    fn new(system: &'static str, processor: &'static str) -> Self {
        let scratch = Guard::new();
        copy_in(&scratch, "dist/launch", "the action/dist/launch");
        // Not executable, as after a copy that loses modes.
        for platform in ["linux-x64", "linux-arm64"] {
            scratch.write(
                &format!("the action/dist/{platform}/quota-guard"),
                binary(platform),
            );
        }
        Self {
            scratch,
            platform: (system, processor),
        }
    }

    /// Records the checksums as a release does.
    async fn release(&self, url: &str) {
        let assets = ["macos-arm64", "macos-x64", "windows-x64.exe"]
            .map(|name| format!("quota-guard-{name}"));
        assets
            .iter()
            .for_each(|asset| self.scratch.write(asset, binary(asset)));
        copy_in(&self.scratch, "scripts/record-downloads", "record");
        let recorded = complete(
            command(&self.scratch, "bash")
                .args(["record", url])
                .args(assets),
        )
        .await;
        self.scratch
            .write("the action/dist/DOWNLOADS", recorded.stdout);
    }

    fn launcher(&self) -> Command {
        let mut command = command(&self.scratch, "bash");
        command
            .arg(self.scratch.path("the action/dist/launch"))
            .env("GITHUB_ACTIONS", "true");
        command
            .env("RUNNER_OS", self.platform.0)
            .env("RUNNER_ARCH", self.platform.1);
        command.env("RUNNER_TEMP", self.scratch.path("temp"));
        command
    }

    async fn launch(&self) -> Ran {
        complete(&mut self.launcher()).await
    }

    fn downloads(&self) -> Vec<std::path::PathBuf> {
        glob::glob(&self.scratch.path("temp/*/*").to_string_lossy())
            .unwrap()
            .flatten()
            .collect()
    }
}

#[track_caller]
fn assert_refused(ran: &Ran, words: &str) {
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), ""), "{ran:?}");
    let error = ran.stderr.lines().last().unwrap();
    assert!(
        error.starts_with("::error title=quota-guard::Nothing was run: ") && error.contains(words),
        "{ran:?}"
    );
}

async fn releases() -> Server {
    Server::start(|request| match request.path.strip_prefix("/storage/") {
        Some(asset) => Reply::new(200, binary(asset)),
        None => Reply::new(302, "").header("location", format!("/storage{}", request.path)),
    })
    .await
}

#[tokio::test]
async fn linux_runs_its_own_binary_in_the_mode_asked_for() {
    let cases = [
        ("X64", "", "linux-x64 run\n"),
        ("ARM64", "Watch", "linux-arm64 watch\n"),
    ];
    for (processor, mode, printed) in
        cases
            .into_iter()
            .chain([("X64", " DOCTOR\r\n", "linux-x64 doctor\n")])
    {
        let runner = Runner::new("Linux", processor);
        assert_eq!(
            complete(runner.launcher().env("QUOTA_GUARD_INPUT_MODE", mode))
                .await
                .stdout,
            printed
        );
    }
    let runner = Runner::new("Linux", "X64");
    assert_eq!(
        complete(runner.launcher().args(["explain", "a b"]))
            .await
            .stdout,
        "linux-x64 explain a b\n"
    );
}

#[tokio::test]
async fn any_other_mode_is_refused_and_stays_text() {
    let runner = Runner::new("Linux", "X64");
    for mode in [
        "locate",
        "run watch",
        "x\n::warning::y ##[error]z $(touch made)",
    ] {
        let ran = complete(runner.launcher().env("QUOTA_GUARD_INPUT_MODE", mode)).await;
        assert_refused(&ran, "write run, watch or doctor");
        assert!(
            ran.stderr.lines().count() == 1
                && !ran.stderr.contains("##[")
                && !runner.scratch.path("made").exists()
        );
    }
}

#[tokio::test]
async fn the_binary_takes_over_the_process_and_its_environment() {
    let runner = Runner::new("Linux", "X64");
    runner.scratch.write(
        "the action/dist/linux-x64/quota-guard",
        "#!/bin/sh\necho $$ $binary $dist $platform\nexit 7",
    );
    let child = runner
        .launcher()
        .envs([("binary", "a"), ("dist", "b"), ("platform", "c")])
        .spawn()
        .unwrap();
    let printed = format!("{} a b c\n", child.id().unwrap());
    let ran = finish(child).await;
    assert_eq!((ran.code, ran.stdout), (Some(7), printed));
}

#[tokio::test]
async fn a_machine_that_has_no_binary_is_told_why() {
    assert_refused(
        &Runner::new("Linux", "ARM").launch().await,
        "no binary for linux-arm.",
    );
    assert_refused(
        &Runner::new("Windows", "ARM64").launch().await,
        "no binary for windows-arm64.",
    );
    assert_refused(
        &Runner::new("macOS", "ARM64").launch().await,
        "records no checksum for macos-arm64",
    );

    let runner = Runner::new("Linux", "X64");
    std::fs::remove_file(runner.scratch.path("the action/dist/linux-x64/quota-guard")).unwrap();
    assert_refused(
        &runner.launch().await,
        "dist/linux-x64/quota-guard is missing",
    );
}

#[tokio::test]
async fn other_systems_download_once_and_again_if_the_copy_changes() {
    let cases = [
        ("macOS", "ARM64", "macos-arm64"),
        ("macOS", "X64", "macos-x64"),
        ("Windows", "X64", "windows-x64.exe"),
    ];
    for (system, processor, asset) in cases {
        let runner = Runner::new(system, processor);
        let server = releases().await;
        runner.release(&server.url).await;
        let printed = format!("quota-guard-{asset} run\n");
        for _ in 0..2 {
            assert_eq!(
                (&runner.launch().await.stdout, server.requests().len()),
                (&printed, 2)
            );
        }
        let [copy] = &runner.downloads()[..] else {
            panic!("{:?}", runner.downloads())
        };
        assert_eq!(copy.extension().is_some(), system == "Windows");
        std::fs::write(copy, binary("changed")).unwrap();
        assert_eq!(
            (runner.launch().await.stdout, server.requests().len()),
            (printed, 4)
        );
    }
}

#[tokio::test]
async fn a_download_that_is_wrong_missing_or_stalled_is_neither_run_nor_kept() {
    let failed = "could not be downloaded";
    let cases = [
        (
            Some(Reply::new(200, binary("another"))),
            "does not match the checksum",
            "60",
        ),
        (Some(Reply::new(404, "")), failed, "60"),
        (Some(Reply::silence()), failed, "1"),
        (None, failed, "60"),
    ];
    for (reply, words, seconds) in cases {
        let listens = reply.is_some();
        let runner = Runner::new("macOS", "ARM64");
        let server = Server::start(move |_| reply.clone().unwrap()).await;
        runner
            .release(if listens { &server.url } else { REFUSING })
            .await;
        assert_refused(
            &complete(
                runner
                    .launcher()
                    .env("QUOTA_GUARD_DOWNLOAD_SECONDS", seconds),
            )
            .await,
            words,
        );
        assert!(runner.downloads().is_empty());
    }
}
