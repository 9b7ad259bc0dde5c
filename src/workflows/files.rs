//! Workflow files on disk.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use guard_base::env::Env;
use guard_workflow::schedule::workflow::{FOLDER, Workflow};
use guard_workflow::schedule::yaml::{SIZE_LIMIT, Unreadable};

/// Where the repository is checked out, if it is.
pub fn workspace(env: &Env) -> &Path {
    Path::new(env.get("GITHUB_WORKSPACE").unwrap_or(""))
}

/// The YAML files in `folder`, by name. GitHub looks in no subfolder either.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let paths = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let is_yaml = |path: &PathBuf| {
        path.extension().is_some_and(|ending| {
            ["yml", "yaml"]
                .iter()
                .any(|yaml| ending.eq_ignore_ascii_case(yaml))
        })
    };
    let mut files: Vec<_> = paths.filter(is_yaml).collect();
    files.sort();
    files
}

/// A file, a folder, a repository's root or a glob: from here, from the checkout or among its workflows.
pub fn expand(name: &str, root: &Path) -> Vec<PathBuf> {
    let within = |base: &Path| {
        let path = base.join(name);
        if path.is_dir() {
            return list(
                &Some(path.join(FOLDER))
                    .filter(|folder| folder.is_dir())
                    .unwrap_or(path),
            );
        }
        if path.exists() {
            return vec![path];
        }
        let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(name);
        glob::glob(&pattern.to_string_lossy())
            .into_iter()
            .flatten()
            .flatten()
            .collect()
    };
    let bases = [Path::new(""), root, &root.join(FOLDER)];
    bases
        .into_iter()
        .map(within)
        .find(|paths| !paths.is_empty())
        .unwrap_or_default()
}

/// Stops just past the size that the parser refuses.
pub fn text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(SIZE_LIMIT as u64 + 4)
        .read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn read(path: &Path) -> Result<Workflow, Unreadable> {
    Workflow::parse(&text(path).map_err(Unreadable::whole)?)
}
