//! Has Node load our script in a way that its permission flags allow.

use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;

use crate::run::context::RunContext;

const NODE_OPTIONS: &str = "NODE_OPTIONS";
const SANDBOX_FLAGS: [&str; 2] = ["--permission", "--experimental-permission"];
const AS_MODULE: &str = "import { createRequire } from 'module'; const require = createRequire(process.execPath);";
const USUAL_FILES: [&str; 2] = ["package.json", "Makefile"];
const MOST_FILES: usize = 40;
const MOST_WORDS: usize = 400;
const FILE_LIMIT: u64 = 1 << 20;

/// Under a permission flag, older Nodes may not read a preloaded file, and would not start. All of those can import
/// the script's text instead, which a Node from before the flags cannot. So that way is taken only where a flag shows.
pub fn node_options(run: &RunContext, script: &Path) -> Result<(String, String)> {
    let ours = if shows_sandbox(run) {
        let module = format!("{AS_MODULE}\n{}", std::fs::read_to_string(script)?);
        format!("--import data:text/javascript;base64,{}", BASE64_STANDARD.encode(module))
    } else {
        format!("--require={}", as_word(&script.to_string_lossy()))
    };
    Ok((NODE_OPTIONS.to_owned(), [ours.as_str()].into_iter().chain(run.env.get(NODE_OPTIONS)).join(" ")))
}

/// Quotes and spaces do not survive a script that writes its variables to a file and reads them again.
fn as_word(path: &str) -> String {
    if !path.contains([' ', '"']) {
        return path.to_owned();
    }
    format!("\"{}\"", path.replace('\\', r"\\").replace('"', "\\\""))
}

/// In the commands, in the usual files that hold commands, or in a file that any of those names.
fn shows_sandbox(run: &RunContext) -> bool {
    let settings = &run.settings;
    let directory = settings.working_directory.as_deref().unwrap_or(Path::new(""));
    let mut texts: Vec<String> = settings.task.iter().map(|task| task.text()).collect();
    texts.extend(settings.fallback_command.clone());
    texts.extend(run.env.get(NODE_OPTIONS).map(str::to_owned));
    texts.push(USUAL_FILES.join(" "));
    let mut seen: Vec<PathBuf> = Vec::new();
    while let Some(text) = texts.pop() {
        if text
            .split(|letter: char| letter != '-' && !letter.is_alphanumeric())
            .any(|word| SANDBOX_FLAGS.contains(&word))
        {
            return true;
        }
        let words = text.split(|letter: char| letter.is_whitespace() || "\"';&|()".contains(letter));
        for path in words.unique().take(MOST_WORDS).map(|word| directory.join(word)) {
            let is_small_file = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= FILE_LIMIT);
            if is_small_file && seen.len() < MOST_FILES && !seen.contains(&path) {
                texts.extend(std::fs::read_to_string(&path));
                seen.push(path);
            }
        }
    }
    false
}
