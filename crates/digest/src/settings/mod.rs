//! The first stage: reads the digest's YAML file into a `Config`, which every later stage consults.

pub mod config;
pub mod email;
pub mod exclude;
mod feeds;
mod keys;
pub mod source;

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use guard_base::env::{Env, Folder};

use self::config::Config;

const SIZE_LIMIT: u64 = 1024 * 1024;

/// Reads and checks `file`. Any error starts with the file's path.
pub fn read(file: &Path, env: &Env) -> Result<Config> {
    let folder = Folder {
        path: file.parent().unwrap_or(file),
        env,
    };
    read_text(file)
        .and_then(|text| Config::parse(&text, folder))
        .with_context(|| file.display().to_string())
}

fn read_text(file: &Path) -> Result<String> {
    let metadata = fs::metadata(file)
        .context("could not open it (in a workflow, check the repository out first)")?;
    ensure!(
        metadata.len() <= SIZE_LIMIT,
        "it is over 1 MiB; name the digest's YAML file"
    );
    fs::read_to_string(file).context("could not read it as UTF-8 text")
}
