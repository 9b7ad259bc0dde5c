//! Reads a step's scripts, to foresee what they will do to the variables that the guard sets, such as `PYTHONPATH` and
//! `HTTPS_PROXY`. A shell's own assignments cannot be observed, so this goes by the text. A wrong reading
//! cannot send a request to the wrong place. It only decides whether clients find the guard's proxy by variables, by
//! start-up hooks in Python and Node, or by stand-ins for programs on the `PATH`.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::hooks;
use crate::run::context::RunContext;
use crate::run::named_files;

const MOST_FILES: usize = 40;
const MOST_FOLDERS: usize = 5;
/// Files that hold commands, each with the words by which a step runs it. `--run` is from `node --run`.
const USUAL_FILES: [(&str, &[&str]); 2] = [
    ("Makefile", &["make"]),
    ("package.json", &["npm", "pnpm", "yarn", "bun", "--run"]),
];
/// The most files and folders that are looked at for Python's source.
const MOST_ENTRIES: usize = 2000;
/// These hold installed packages, and not the project's own code.
const FOREIGN_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];
/// Python code that holds one of these is taken to give an HTTP client its own certificate authorities or proxy.
const OWN_CONNECTION_SIGNS: [&str; 6] = [
    "verify=",
    ".verify",
    "cafile",
    "ca_certs",
    "load_verify_locations",
    ".proxies",
];

/// How a step gives a variable a value of its own. If it does both, `AsDefault` counts, since the guard must then
/// leave the variable unset for the step to work as it does alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OwnValue {
    /// As in `NAME=value`, which loses our value.
    Replacing,
    /// As in `${NAME:-value}`, which our value would keep from applying.
    AsDefault,
}

/// The text of the step's commands, of the files that they name, of the files that those name in turn, and of the
/// `.env` files nearby.
pub struct StepText {
    texts: Vec<String>,
    directory: PathBuf,
}

impl StepText {
    pub fn read(run: &RunContext) -> Self {
        let directory = named_files::directory(&run.settings);
        let mut texts = vec![named_files::commands(&run.settings)];
        let mut folders = vec![directory.clone()];
        let mut files: Vec<PathBuf> = Vec::new();
        // `texts` grows while it is read, since each text may name more files.
        let mut next = 0;
        while let Some(text) = texts.get(next) {
            next += 1;
            folders.extend(entered_folders(text, &directory));
            let named = folders
                .iter()
                .unique()
                .take(MOST_FOLDERS)
                .flat_map(|folder| files_of(text, folder));
            for path in named.collect_vec() {
                if files.len() < MOST_FILES && !files.contains(&path) {
                    if let Ok(text) = std::fs::read_to_string(&path) {
                        texts.push(text);
                    }
                    files.push(path);
                }
            }
        }
        for path in named_files::env_files(&files, &directory) {
            if named_files::is_small_file(&path)
                && let Ok(text) = std::fs::read_to_string(&path)
            {
                texts.push(text);
            }
        }
        Self { texts, directory }
    }

    /// Whether the step turns on Node's permission model, as with `--permission`. Node could then not load our hook.
    pub fn has_sandbox_flag(&self) -> bool {
        self.texts.iter().any(|text| hooks::has_sandbox_flag(text))
    }

    /// Whether the step looks up the path of `program`, as with `which`. It would then find our stand-in.
    pub fn asks_where_is(&self, program: &str) -> bool {
        let questions = ["which", "command -v", "type -p", "type -P"]
            .map(|asking| format!("{asking} {program}"));
        self.texts
            .iter()
            .any(|text| questions.iter().any(|question| text.contains(question)))
    }

    /// How the step sets the variable `name`. `None` if it leaves the variable alone, or only adds to it.
    pub fn assignment(&self, name: &str) -> Option<OwnValue> {
        let lines = self
            .texts
            .iter()
            .filter(|text| text.contains(name))
            .flat_map(|text| text.lines());
        let strongest = lines.filter_map(|line| assignment_in(line, name)).max()?;
        // uv and Node take the values in an `--env-file` as defaults.
        if self.texts.iter().any(|text| text.contains("--env-file")) {
            return Some(OwnValue::AsDefault);
        }
        Some(strongest)
    }

    /// Whether the project's Python gives a client its own authorities or proxy.
    pub fn has_own_python_connection(&self) -> bool {
        let has_sign = |text: &str| OWN_CONNECTION_SIGNS.iter().any(|sign| text.contains(sign));
        if self.texts.iter().any(|text| has_sign(text)) {
            return true;
        }
        python_files(&self.directory)
            .iter()
            .flat_map(std::fs::read_to_string)
            .any(|text| has_sign(&text))
    }
}

/// The folders that `text` changes to, with `cd` or an option `-C`.
fn entered_folders(text: &str, directory: &Path) -> Vec<PathBuf> {
    let pairs = named_files::words(text)
        .filter(|word| !word.is_empty())
        .tuple_windows();
    pairs
        .filter(|(word, _)| ["cd", "-C"].contains(word))
        .map(|(_, folder)| directory.join(folder))
        .collect()
}

/// The files in `folder` that `text` may run or load.
fn files_of(text: &str, folder: &Path) -> Vec<PathBuf> {
    let mut files = named_files::named_in(text, folder);
    for (file, programs) in USUAL_FILES {
        if named_files::words(text).any(|word| programs.contains(&word)) {
            files.push(folder.join(file));
        }
    }
    // Markdown shows commands that nobody runs.
    files.retain(|path| {
        named_files::is_small_file(path) && path.extension().is_none_or(|ending| ending != "md")
    });
    files
}

/// The project's Python files, with the nearest first.
fn python_files(directory: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut waiting = VecDeque::from([directory.to_owned()]);
    let mut entries_left = MOST_ENTRIES;
    while let Some(folder) = waiting.pop_front() {
        for entry in named_files::entries(&folder).take(entries_left) {
            entries_left -= 1;
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = entry.path();
            let is_foreign = name.starts_with('.') || FOREIGN_FOLDERS.contains(&name.as_str());
            if name.ends_with(".py") && named_files::is_small_file(&path) {
                files.push(path);
            } else if path.is_dir() && !is_foreign {
                waiting.push_back(path);
            }
        }
    }
    files
}

/// How `line` sets the variable `name`, if it does.
fn assignment_in(line: &str, name: &str) -> Option<OwnValue> {
    if line.trim_start().starts_with('#') {
        return None;
    }
    let places = line
        .match_indices(name)
        .map(|(start, _)| (&line[..start], &line[start + name.len()..]));
    places
        .filter_map(|(before, after)| assignment_between(before, name, after))
        .max()
}

/// How one mention of `name` sets the variable, if it does. `before` and `after` are the rest of its line.
fn assignment_between(before: &str, name: &str, after: &str) -> Option<OwnValue> {
    // This is the end of a longer name, or a place where the variable is only read.
    if before.ends_with(|letter: char| letter.is_alphanumeric() || letter == '_' || letter == '$') {
        return None;
    }
    // `${NAME:-value}` and `${NAME:=value}` give a default, with or without the colon. An empty default does not count.
    if before.ends_with("${") {
        let default = after.trim_start_matches(':').strip_prefix(['-', '='])?;
        return if default.starts_with('}') {
            None
        } else {
            Some(OwnValue::AsDefault)
        };
    }
    // This is how a Makefile gives a default.
    if after.trim_start().starts_with("?=") {
        return Some(OwnValue::AsDefault);
    }
    // `unset NAME` and `env -u NAME` lose our value too.
    if before.ends_with("unset ") || before.ends_with("-u ") {
        return Some(OwnValue::Replacing);
    }
    // What remains is `NAME=value`, or `NAME := value` in a Makefile.
    let value = after
        .trim_start()
        .trim_start_matches(':')
        .strip_prefix('=')?;
    // A value that mentions the variable, as in `NAME=$NAME:more`, adds to it.
    let keeps_ours = first_word(value)
        .to_uppercase()
        .contains(&name.to_uppercase());
    if keeps_ours {
        None
    } else {
        Some(OwnValue::Replacing)
    }
}

/// The text up to the first space or `;`. If it begins with a double quote, the text up to the closing quote.
fn first_word(text: &str) -> &str {
    let text = text.trim_start();
    let word = match text.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => text.split([' ', ';']).next(),
    };
    word.unwrap_or_default()
}
