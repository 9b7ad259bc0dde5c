//! Learns the secrets that are written down beside a command, since its output may be quoted to people.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::context::RunContext;
use crate::base::pattern::Pattern;

const MOST_WORDS: usize = 400;
const MOST_FILES: usize = 60;
const FILE_LIMIT: u64 = 1 << 20;
const ENV_FILES: [&str; 3] = [".env", ".env.local", ".env.production"];

/// In a shell, or with the spaces that a `.env` file allows.
static ASSIGNMENT: Pattern = Pattern::new(r#"(?-i)\b([A-Z][A-Z0-9_]*)(?:=| = ?)("[^"\n]*"|'[^'\n]*'|[^\s;&|"']*)"#);

/// From the commands, the shell scripts that they name, and `.env` files.
pub fn learn(run: &RunContext) {
    let settings = &run.settings;
    let commands = settings.task.iter().map(|task| task.text()).chain(settings.fallback_command.clone()).join("\n");
    let directory = std::path::absolute(settings.working_directory.as_deref().unwrap_or(Path::new(".")));
    let files = files(&commands, &directory.unwrap_or_default());
    for text in files.iter().flat_map(std::fs::read_to_string).chain([commands]).filter(|text| text.contains('=')) {
        let assignments = ASSIGNMENT.all(&text).map(|[name, value]| (name, value.trim_matches(['"', '\''])));
        run.secrets.redactor().add_variables(assignments.filter(|(_, value)| !value.contains(['$', '`'])));
    }
}

fn files(commands: &str, directory: &Path) -> Vec<PathBuf> {
    let words = commands.split(|letter: char| letter.is_whitespace() || "\"'=;&|()<>".contains(letter));
    let named =
        words.unique().take(MOST_WORDS).map(|word| directory.join(word)).filter(|path| path.exists()).collect_vec();
    // dotenv libraries look beside the script and in every folder above it, and projects keep such files in `config`.
    let below = directory.read_dir().into_iter().flatten().flatten().take(MOST_WORDS).map(|entry| entry.path());
    let around = named.iter().map(PathBuf::as_path).chain([directory]).flat_map(Path::ancestors).map(Path::to_owned);
    let env_files = around.chain(below).flat_map(|folder| ENV_FILES.map(|name| folder.join(name)));
    let all = env_files.chain(named.iter().filter(|path| holds_assignments(path)).cloned()).unique();
    all.filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= FILE_LIMIT))
        .take(MOST_FILES)
        .collect()
}

fn holds_assignments(path: &Path) -> bool {
    let is_env_file = path.file_name().is_some_and(|name| name.to_string_lossy().split('.').any(|part| part == "env"));
    is_env_file || path.extension().is_none_or(|ending| ending == "sh" || ending == "bash")
}
