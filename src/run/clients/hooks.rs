//! The hooks: a script that each Python process of a step loads at its start, and one for each Node process. They send
//! calls to the hosts that serve models through the guard's proxy. This file writes the scripts, and makes the values
//! of `PYTHONPATH` and `NODE_OPTIONS` that load them.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};

use guard_base::env::Env;

use super::files;
use super::settings::ClientSettings;

pub const PYTHONPATH: &str = "PYTHONPATH";
pub const NODE_OPTIONS: &str = "NODE_OPTIONS";
/// The folder of the script for Python.
pub const PYTHON_FOLDER: &str = "python";
const NODE_FILE: &str = "preload.cjs";
const NODE_SCRIPT: &str = include_str!("preload.cjs");
const PYTHON_SCRIPT: &str = include_str!("sitecustomize.py");
/// These turn on Node's permission model, a sandbox that limits which files it may read.
const SANDBOX_FLAGS: [&str; 2] = ["--permission", "--experimental-permission"];
/// The start of the option by which Node imports a module from the option's own text.
const IMPORT_TEXT: &str = "--import data:text/javascript;base64,";
/// The line that goes before our script when it is imported with `IMPORT_TEXT`, since a module has no `require`.
const AS_MODULE: &str =
    "import { createRequire } from 'module'; const require = createRequire(process.execPath);";

/// Writes both scripts into `folder`, with the settings filled in.
pub fn write(folder: &Path, settings: &ClientSettings) -> io::Result<()> {
    let settings = serde_json::to_string(settings)?;
    let python = PYTHON_SCRIPT.replace(
        "SETTINGS: dict = {}",
        &format!("SETTINGS: dict = {settings}"),
    );
    files::write(folder.join(PYTHON_FOLDER).join("sitecustomize.py"), &python)?;
    files::open_to_all(&folder.join(PYTHON_FOLDER), 0o755)?;
    files::write(
        folder.join(NODE_FILE),
        &NODE_SCRIPT.replace("/* settings */ {}", &settings),
    )?;
    Ok(())
}

/// The entry that is put back into a `PYTHONPATH` which the user's script has replaced: `FOLDER/./python`.
///
/// The extra `.` lets our Python script tell it from `FOLDER/python`, the entry that the step starts with. If the user
/// had no `PYTHONPATH`, then `PYTHONPATH=$PYTHONPATH:src` would have begun with an empty entry, which means the current
/// folder. The script restores that empty entry in place of `FOLDER/python`, but not in place of this one.
pub fn python_entry_put_back(folder: &Path) -> String {
    folder
        .join(".")
        .join(PYTHON_FOLDER)
        .to_string_lossy()
        .into_owned()
}

/// The option that makes Node load our script from its file.
pub fn require_option(folder: &Path) -> String {
    format!(
        "--require={}",
        as_word(&folder.join(NODE_FILE).to_string_lossy())
    )
}

/// `NODE_OPTIONS` with our script before the user's options.
///
/// Under one of `SANDBOX_FLAGS`, an older Node may be forbidden to read the script's file, and would not start. So with
/// `is_sandboxed`, the option holds the script's whole text instead. That is not done everywhere, because a Node from
/// before those flags cannot import a script in that way.
pub fn node_options(folder: &Path, is_sandboxed: bool, env: &Env) -> io::Result<String> {
    let mut options = require_option(folder);
    if is_sandboxed {
        let module = format!(
            "{AS_MODULE}\n{}",
            std::fs::read_to_string(folder.join(NODE_FILE))?
        );
        options = format!("{IMPORT_TEXT}{}", BASE64_STANDARD.encode(module));
    }
    match env.get(NODE_OPTIONS) {
        Some(users) => Ok(format!("{options} {users}")),
        None => Ok(options),
    }
}

/// Whether `text` holds a flag that turns on Node's permission model.
pub fn has_sandbox_flag(text: &str) -> bool {
    let mut words = text.split(|letter: char| letter != '-' && !letter.is_alphanumeric());
    text.contains("-permission") && words.any(|word| SANDBOX_FLAGS.contains(&word))
}

/// `PYTHONPATH` with our folder in it again. `None` if it is there already.
pub fn python_path_put_back(folder: &Path, env: &Env) -> Result<Option<String>> {
    let mut entries = env
        .get(PYTHONPATH)
        .into_iter()
        .flat_map(std::env::split_paths);
    if entries.any(|entry| entry.starts_with(folder)) {
        return Ok(None);
    }
    let entry = python_entry_put_back(folder);
    prefixed(env, PYTHONPATH, Path::new(&entry)).map(Some)
}

/// `NODE_OPTIONS` with our script in it again. `None` if it is there already.
pub fn node_options_put_back(
    folder: &Path,
    arguments: &[OsString],
    env: &Env,
) -> Result<Option<String>> {
    let options = env.get(NODE_OPTIONS).unwrap_or_default();
    if options.contains(&require_option(folder)) || options.contains(IMPORT_TEXT) {
        return Ok(None);
    }
    let has_flag = arguments
        .iter()
        .any(|word| SANDBOX_FLAGS.iter().any(|flag| word == flag));
    let is_sandboxed = has_flag || has_sandbox_flag(options);
    Ok(Some(node_options(folder, is_sandboxed, env)?))
}

/// The list of folders in the variable `name`, with `first` put at its front.
pub fn prefixed(env: &Env, name: &str, first: &Path) -> Result<String> {
    let others = env.get(name).into_iter().flat_map(std::env::split_paths);
    let joined = std::env::join_paths([first.to_owned()].into_iter().chain(others))?;
    Ok(joined.to_string_lossy().into_owned())
}

/// `path` as one word of `NODE_OPTIONS`. It is quoted only if it has to be, because quotes do not survive a script that
/// writes its variables to a file and reads them again.
fn as_word(path: &str) -> String {
    if !path.contains([' ', '"']) {
        return path.to_owned();
    }
    format!("\"{}\"", path.replace('\\', r"\\").replace('"', "\\\""))
}
