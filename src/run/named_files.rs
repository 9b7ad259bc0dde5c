//! Finds the files that a step's commands name, and the `.env` files that they may load. The guard reads those for
//! secrets that it must not quote, and for changes to the variables that it sets.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use guard_core::run::settings::Settings;

/// The most words of a text that are tried as paths, and the most entries of a folder that are searched for `.env`
/// files.
const MOST_WORDS: usize = 400;
const FILE_LIMIT: u64 = 1 << 20;
const ENV_FILES: [&str; 3] = [".env", ".env.local", ".env.production"];

/// The text of the command and of the fallback command.
pub fn commands(settings: &Settings) -> String {
    settings
        .task
        .iter()
        .map(|task| task.text())
        .chain(settings.fallback_command.clone())
        .join("\n")
}

/// Where the commands start, as an absolute path.
pub fn directory(settings: &Settings) -> PathBuf {
    let directory = settings
        .working_directory
        .as_deref()
        .unwrap_or(Path::new("."));
    std::path::absolute(directory).unwrap_or_default()
}

/// Splits shell text roughly, at spaces, quotes and operators. Some of the words are empty.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| letter.is_whitespace() || "\"'=;&|()<>".contains(letter))
}

/// The files and folders that a word of `text` names, seen from `directory`.
pub fn named_in(text: &str, directory: &Path) -> Vec<PathBuf> {
    let paths = words(text)
        .unique()
        .take(MOST_WORDS)
        .map(|word| directory.join(word));
    paths.filter(|path| path.exists()).collect()
}

/// The places where a `.env` file may be: in and above each of the `named` paths and `directory`, and one level below
/// `directory`. Libraries look beside the script and in every folder above it, and projects keep `.env` files in a
/// folder such as `config`.
pub fn env_files(named: &[PathBuf], directory: &Path) -> Vec<PathBuf> {
    let below = entries(directory)
        .take(MOST_WORDS)
        .map(|entry| entry.path());
    let around = named
        .iter()
        .map(PathBuf::as_path)
        .chain([directory])
        .flat_map(Path::ancestors)
        .map(Path::to_owned);
    around
        .chain(below)
        .unique()
        .flat_map(|folder| ENV_FILES.map(|name| folder.join(name)))
        .collect()
}

/// The entries of `folder` that can be read. There are none if it is no folder.
pub fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// Whether `path` is a regular file that is small enough to read whole.
pub fn is_small_file(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= FILE_LIMIT)
}
