//! Reads what it can of a `run` command line that could not be parsed. The flags that are right may say where alerts
//! go, so the mistake can then be reported to people like any bad setting.

use std::ffi::OsString;

use clap::ArgMatches;
use clap::error::{ContextKind, Error};
use guard_core::run::settings;

/// The flags among `words` that are known, and what was wrong with the rest. `None` if even the known flags cannot be
/// parsed.
pub fn salvage(words: &[OsString], error: &Error) -> Option<(ArgMatches, String)> {
    let end_of_flags = words
        .iter()
        .position(|word| word == "--")
        .unwrap_or(words.len());
    let (flags, program) = words.split_at(end_of_flags);
    let mut kept = vec![OsString::from("run")];
    kept.extend(known_flags(flags).into_iter().map(OsString::from));
    kept.extend_from_slice(program);
    let matches = settings::cli().try_get_matches_from(kept).ok()?;

    let flag = match error.get(ContextKind::InvalidArg) {
        Some(flag) => flag.to_string(),
        None => "a flag".to_owned(),
    };
    let fix = match error.get(ContextKind::SuggestedArg) {
        Some(suggestion) => format!("write {suggestion}"),
        None => "see `quota-guard run --help`".to_owned(),
    };
    Some((matches, format!("{flag}: {}; {fix}", error.kind())))
}

/// Each known flag that has a value, as `--flag=value`.
fn known_flags(words: &[OsString]) -> Vec<String> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let mut known = Vec::new();
    for (index, word) in words.iter().enumerate() {
        if let Some((flag, _)) = word.split_once('=') {
            if is_known(flag) {
                known.push(word.to_string());
            }
        } else if is_known(word)
            && let Some(value) = words.get(index + 1)
            && !value.starts_with("--")
        {
            known.push(format!("{word}={value}"));
        }
    }
    known
}

fn is_known(flag: &str) -> bool {
    let Some(name) = flag.strip_prefix("--") else {
        return false;
    };
    settings::inputs().any(|input| input.name.replace('_', "-") == name)
}
