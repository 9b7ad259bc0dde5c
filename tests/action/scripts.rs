//! What `build-dist` records, `check-dist` holds it to.

use std::os::unix::fs::PermissionsExt;

use super::{command, complete, copy_in};
use crate::support::guard::Guard;

/// Stands in for the compiler and for the script that installs it.
const CARGO: &str = r#"#!/bin/sh
[ "$1" = zigbuild ] || exit 0
for word; do
  folder=target/${word#--target=}/release
  case $word in --target=*) mkdir -p "$folder" && echo "$word" | cat - src/main.rs >"$folder/quota-guard" ;; esac
done
"#;

fn project() -> Guard {
    let project = Guard::new();
    for script in [
        "scripts/build-dist",
        "scripts/check-dist",
        "scripts/source-digest",
    ] {
        copy_in(&project, script, script);
    }
    for stand_in in [".tools/rust/bin/cargo", "scripts/install-tools"] {
        project.write(stand_in, CARGO);
        std::fs::set_permissions(project.path(stand_in), PermissionsExt::from_mode(0o755)).unwrap();
    }
    [
        "Cargo.toml",
        "Cargo.lock",
        "src/main.rs",
        "crates/core/src/lib.rs",
        "dist/launch",
    ]
    .iter()
    .for_each(|file| project.write(file, file));
    project
}

async fn build(project: &Guard, platforms: &str) {
    let mut bash = command(project, "bash");
    bash.arg("scripts/build-dist")
        .env("HOME", project.path(""))
        .env("QUOTA_GUARD_PLATFORMS", platforms);
    let ran = complete(&mut bash).await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
}

/// What `check-dist` objects to.
async fn problems(project: &Guard) -> String {
    let ran = complete(command(project, "bash").arg("scripts/check-dist")).await;
    assert_eq!(ran.code == Some(0), ran.stderr.is_empty(), "{ran:?}");
    ran.stderr.replace("; run scripts/build-dist", "")
}

#[tokio::test]
async fn any_change_of_source_or_binary_is_a_mismatch() {
    let project = project();
    assert_eq!(problems(&project).await.matches("is missing").count(), 2);
    for file in [
        "Cargo.toml",
        "Cargo.lock",
        "src/main.rs",
        "crates/core/src/lib.rs",
        "src/new folder/page.css",
    ] {
        build(&project, "").await;
        project.write("README.md", file);
        assert_eq!(problems(&project).await, "");
        project.write(file, "changed");
        assert_eq!(
            problems(&project)
                .await
                .matches("was built from other source")
                .count(),
            2,
            "{file}"
        );
    }
    build(&project, "linux-x64:x86_64").await;
    assert_eq!(
        problems(&project).await,
        "dist/linux-arm64/quota-guard was built from other source\n"
    );
    build(&project, "").await;
    project.write("dist/linux-x64/quota-guard", "changed");
    assert_eq!(
        problems(&project).await,
        "dist/linux-x64/quota-guard does not match dist/SHA256SUMS\n"
    );
}
