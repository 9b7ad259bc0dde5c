//! What the user has asked the guard to run.

use std::ffi::OsString;

const SCRIPT_ENDINGS: [&str; 12] = [
    "py", "js", "mjs", "cjs", "ts", "sh", "rb", "php", "go", "pl", "ps1", "jar",
];

#[derive(Clone, Debug)]
pub enum Task {
    /// The words after `--`, which run without a shell.
    Program(Vec<OsString>),
    /// The `command` input.
    Script(String),
    /// The file that configures the built-in news pipeline.
    Digest(String),
}

impl Task {
    pub fn words(&self) -> Vec<String> {
        match self {
            Self::Program(words) => words
                .iter()
                .map(|word| word.to_string_lossy().into_owned())
                .collect(),
            Self::Script(text) => shlex::split(text)
                .unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect()),
            Self::Digest(file) => vec![file.clone()],
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Program(_) => self.words().join(" "),
            Self::Script(text) | Self::Digest(text) => text.clone(),
        }
    }

    /// A name for people: the program and its script, as in `python news.py`. Other arguments are left out, since they
    /// may be secrets.
    pub fn label(&self) -> String {
        let is_script = |word: &String| {
            let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending);
            // A word with one of these characters may be an option's value, a URL or free text, and so hold a secret.
            SCRIPT_ENDINGS.contains(&ending) && !word.contains(['=', ':', '@', ' '])
        };
        // Assignments before the program, such as `export KEY=value`, are skipped.
        let mut words = self
            .words()
            .into_iter()
            .skip_while(|word| word.contains('=') || word == "export");
        let Some(program) = words.next() else {
            return String::new();
        };
        match words.find(is_script) {
            Some(script) => format!("{program} {script}"),
            None => program,
        }
    }
}
