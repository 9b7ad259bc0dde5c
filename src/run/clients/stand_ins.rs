//! The stand-ins on a step's `PATH`: links to this binary under the names of curl, Docker, Python and Node. Each starts
//! the real program with the variables that suit it, since the same variables for the guard's proxy do not suit them
//! all.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use guard_base::env::Env;
use guard_io::programs;

use super::hooks::{NODE_OPTIONS, PYTHONPATH};
use super::{containers, curl, files, hooks};

/// Tells the stand-ins which folder holds the scripts, settings and certificates that the guard wrote for this step.
pub const FOLDER_VARIABLE: &str = "QUOTA_GUARD_CLIENTS";
pub const CURL: &str = "curl";
/// Node needs only this one stand-in, since npm, npx, tsx and their like all find `node` on `PATH`.
pub const NODE: &str = "node";
/// Python, and the programs that start one without looking on `PATH`.
pub const PYTHONS: [&str; 16] = [
    "python",
    "python3",
    "python3.9",
    "python3.10",
    "python3.11",
    "python3.12",
    "python3.13",
    "python3.14",
    "python3.15",
    "uv",
    "uvx",
    "poetry",
    "pipenv",
    "pdm",
    "hatch",
    "pytest",
];

/// Makes stand-ins in `folder` for those of `names` that are on the step's `PATH`. Gives the folder, if there are any.
/// There are none on Windows.
pub fn install(folder: PathBuf, mut names: Vec<&str>, env: &Env) -> io::Result<Option<PathBuf>> {
    names.retain(|name| programs::find(name, env).is_some());
    if names.is_empty() || !cfg!(unix) {
        return Ok(None);
    }
    programs::stand_in_for(&names, &folder)?;
    files::open_to_all(&folder, 0o755)?;
    Ok(Some(folder))
}

/// The program that this process stands in for, if it was started under the name of one.
pub fn name_of(program: &OsStr) -> Option<&'static str> {
    let started_as = Path::new(program).file_name()?;
    containers::PROGRAMS
        .into_iter()
        .chain([CURL, NODE])
        .chain(PYTHONS)
        .find(|name| started_as == *name)
}

/// Turns this process into the real program `name`. It returns only if that could not be started.
pub fn become_real(name: &str, arguments: &[OsString], env: &Env) -> Result<u8> {
    if containers::PROGRAMS.contains(&name) {
        return containers::become_real(name, arguments, env);
    }
    let changes = match env.get(FOLDER_VARIABLE).map(Path::new) {
        Some(folder) if name == CURL => curl::variables(folder, arguments, env),
        Some(folder) if folder.exists() => hook_put_back(name, folder, arguments, env)
            .into_iter()
            .collect(),
        _ => Vec::new(),
    };
    programs::become_real(name, arguments, env, &changes)
}

/// The change that makes Python or Node load our hook, the script that sends model calls to the proxy. It is needed
/// where the step has replaced `PYTHONPATH` or `NODE_OPTIONS`, through which the hook was loaded.
fn hook_put_back(
    name: &str,
    folder: &Path,
    arguments: &[OsString],
    env: &Env,
) -> Option<(String, Option<String>)> {
    let variable = if name == NODE {
        NODE_OPTIONS
    } else {
        PYTHONPATH
    };
    // uv and Node take a variable from an `--env-file` only if it is not set, so setting it would hide the user's
    // value.
    let has_env_file = arguments
        .iter()
        .any(|word| word.to_string_lossy().starts_with("--env-file"));
    if has_env_file && env.get(variable).is_none() {
        return None;
    }
    let value = match name {
        NODE => hooks::node_options_put_back(folder, arguments, env),
        _ => hooks::python_path_put_back(folder, env),
    };
    let Ok(Some(value)) = value else {
        return None;
    };
    Some((variable.to_owned(), Some(value)))
}
