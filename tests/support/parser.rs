//! GitHub's own parser of workflows and action manifests, which `scripts/install-tools` installs.

use std::path::PathBuf;

use super::guard::{Guard, finish};
use super::root;

/// `.ci/run` sets the variable, and then tests that otherwise need no tool use the parser too.
pub fn is_asked_for() -> bool {
    std::env::var_os("QUOTA_GUARD_TOOLS").is_some()
}

/// What the parser objects to, each as `NAME:LINE: MESSAGE`. A file named `action.yml` is read as a manifest.
pub async fn objections(files: &[(String, String)]) -> Vec<String> {
    let tools =
        std::env::var_os("QUOTA_GUARD_TOOLS").map_or_else(|| root().join(".tools"), PathBuf::from);
    let folder = Guard::new();
    let mut command = folder.command(tools.join("lint/bin/github-parser"));
    for (name, text) in files {
        folder.write(name, text);
        command.arg(name);
    }
    let ran = finish(
        command
            .spawn()
            .expect("scripts/install-tools installs the parser"),
    )
    .await;
    assert_eq!(ran.code, Some(i32::from(!ran.stdout.is_empty())), "{ran:?}");
    assert_eq!(ran.stderr, "");
    ran.stdout.lines().map(str::to_owned).collect()
}

/// If the parser is asked for, checks a workflow that `init` wrote, and what `init --backups` makes of it.
pub async fn check_what_init_wrote(text: &str) {
    if !is_asked_for() {
        return;
    }
    let copy = Guard::new().now("2026-07-31T12:00:00Z");
    copy.write("copy.yml", text);
    let ran = copy
        .call(&["init", "--write", "--backups", "copy.yml"])
        .await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let with_backups = copy.read("copy.yml");
    let files = [
        ("written.yml".to_owned(), text.to_owned()),
        ("with-backups.yml".to_owned(), with_backups.clone()),
    ];
    assert_eq!(
        objections(&files).await,
        [""; 0],
        "written:\n{text}\nwith backups:\n{with_backups}"
    );
}
