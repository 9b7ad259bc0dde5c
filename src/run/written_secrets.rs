//! Learns the secrets that are written in a step's scripts and `.env` files, and so are not among its variables. The
//! command's output may be quoted in an issue or a message, and they have to be removed from it.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use guard_base::pattern::Pattern;
use guard_base::secrets::Secrets;

use super::context::RunContext;
use super::named_files;

const MOST_FILES: usize = 60;

/// Matches `NAME=value` as in a shell, or with the spaces that a `.env` file allows. It captures the name, which is in
/// capitals, and the value, which is in double quotes, in single quotes or bare.
static ASSIGNMENT: Pattern =
    Pattern::new(r#"(?-i)\b([A-Z][A-Z0-9_]*)(?:=| = ?)("[^"\n]*"|'[^'\n]*'|[^\s;&|"']*)"#);

/// Reads the assignments in the commands, in the shell scripts that they name, and in `.env` files.
pub fn learn(run: &RunContext) {
    let commands = named_files::commands(&run.settings);
    for file in files(&commands, &named_files::directory(&run.settings)) {
        if let Ok(text) = std::fs::read_to_string(file) {
            learn_from(&text, &run.secrets);
        }
    }
    learn_from(&commands, &run.secrets);
}

/// Hands the assignments in `text` to the redactor, which decides which of them are secrets.
fn learn_from(text: &str, secrets: &Secrets) {
    // This spares most runs the cost of compiling the pattern.
    if !text.contains('=') {
        return;
    }
    let assignments = ASSIGNMENT
        .all(text)
        .map(|[name, value]| (name, value.trim_matches(['"', '\''])));
    // A value that the shell would expand is not the secret itself.
    let literal = assignments.filter(|(_, value)| !value.contains(['$', '`']));
    secrets.redactor().add_variables(literal);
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

/// Whether the file's name suggests a shell script or a file of variables, such as `prod.env` or `.env.test`.
fn holds_assignments(path: &Path) -> bool {
    let is_env_file = path
        .file_name()
        .is_some_and(|name| name.to_string_lossy().split('.').any(|part| part == "env"));
    let may_be_shell_script = path
        .extension()
        .is_none_or(|ending| ending == "sh" || ending == "bash");
    is_env_file || may_be_shell_script
}
