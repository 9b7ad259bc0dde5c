//! Learns the secrets that are written down beside a command, since its output may be quoted to people.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use guard_base::pattern::Pattern;

use super::context::RunContext;
use super::named_files;

const MOST_FILES: usize = 60;

/// In a shell, or with the spaces that a `.env` file allows.
static ASSIGNMENT: Pattern =
    Pattern::new(r#"(?-i)\b([A-Z][A-Z0-9_]*)(?:=| = ?)("[^"\n]*"|'[^'\n]*'|[^\s;&|"']*)"#);

/// From the commands, the shell scripts that they name, and `.env` files.
pub fn learn(run: &RunContext) {
    let commands = named_files::commands(&run.settings);
    let files = files(&commands, &named_files::directory(&run.settings));
    for text in files
        .iter()
        .flat_map(std::fs::read_to_string)
        .chain([commands])
        .filter(|text| text.contains('='))
    {
        let assignments = ASSIGNMENT
            .all(&text)
            .map(|[name, value]| (name, value.trim_matches(['"', '\''])));
        run.secrets
            .redactor()
            .add_variables(assignments.filter(|(_, value)| !value.contains(['$', '`'])));
    }
}

fn files(commands: &str, directory: &Path) -> Vec<PathBuf> {
    let named = named_files::named_in(commands, directory);
    let mut files = named_files::env_files(&named, directory);
    files.extend(named.into_iter().filter(|path| holds_assignments(path)));
    files
        .into_iter()
        .unique()
        .filter(|path| named_files::is_small_file(path))
        .take(MOST_FILES)
        .collect()
}

fn holds_assignments(path: &Path) -> bool {
    let is_env_file = path
        .file_name()
        .is_some_and(|name| name.to_string_lossy().split('.').any(|part| part == "env"));
    is_env_file
        || path
            .extension()
            .is_none_or(|ending| ending == "sh" || ending == "bash")
}
