//! The shells of a `run:` step, with the runner's own flags.

use anyhow::{Context, Result};

const SCRIPT: &str = "{0}";
const POWERSHELL_FRAME: (&str, &str) = (
    "$ErrorActionPreference = 'stop'\n",
    "\nif (Test-Path -LiteralPath variable:\\LASTEXITCODE) { exit $LASTEXITCODE }",
);

#[derive(Clone, Debug, Default)]
pub struct Shell {
    words: Vec<String>,
    pub extension: &'static str,
}

impl Shell {
    pub fn parse(text: &str) -> Result<Self> {
        let template = match text.to_lowercase().as_str() {
            "bash" => "bash --noprofile --norc -e -o pipefail {0}".to_owned(),
            "sh" => "sh -e {0}".to_owned(),
            "cmd" => "cmd /D /E:ON /V:OFF /C {0}".to_owned(),
            name @ ("python" | "python3" | "node") => format!("{name} {SCRIPT}"),
            name @ ("pwsh" | "powershell") => format!("{name} -command \". '{SCRIPT}'\""),
            _ => text.to_owned(),
        };
        let words = shlex::split(&template).filter(|_| template.contains(SCRIPT)).with_context(|| {
            format!("`{text}` is not a known shell; write bash, sh, python, node, pwsh, powershell, cmd, or a template such as `perl {SCRIPT}`")
        })?;
        let extension = match words.first().map(String::as_str) {
            Some("pwsh" | "powershell") => "ps1",
            Some("cmd") => "cmd",
            Some("python" | "python3") => "py",
            Some("node") => "js",
            _ => "sh",
        };
        Ok(Self { words, extension })
    }

    pub fn has_pipefail(&self) -> bool {
        self.words.iter().any(|word| word == "pipefail")
    }

    pub fn script(&self, command: &str) -> String {
        let (before, after) = if self.extension == "ps1" {
            POWERSHELL_FRAME
        } else {
            ("", "")
        };
        format!("{before}{}{after}\n", command.replace("\r\n", "\n"))
    }

    pub fn with_file(&self, path: &str) -> Vec<String> {
        self.words
            .iter()
            .map(|word| word.replace(SCRIPT, path))
            .collect()
    }

    /// For a disk too full to hold the script: the shells that take it as an argument.
    pub fn with_text(&self, command: &str) -> Option<Vec<String>> {
        let (_, flags) = self
            .words
            .split_last()
            .filter(|(last, _)| *last == SCRIPT)?;
        let takes_text = ["bash", "sh", "python", "python3"].contains(&flags.first()?.as_str());
        takes_text.then(|| [flags, &["-c".to_owned(), self.script(command)]].concat())
    }
}
