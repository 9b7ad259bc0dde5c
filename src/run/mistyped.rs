//! Reads what it can of a command line that was refused, so that the mistake can be told like any bad setting.

use std::ffi::OsString;

use clap::ArgMatches;
use clap::error::{ContextKind, Error};
use guard_core::run::settings;

/// The flags among `words` that are known, and what was wrong with the rest.
pub fn salvage(words: &[OsString], error: &Error) -> Option<(ArgMatches, String)> {
    let (flags, program) = words.split_at(
        words
            .iter()
            .position(|word| word == "--")
            .unwrap_or(words.len()),
    );
    let flags: Vec<String> = flags
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let is_known = |flag: &str| {
        settings::inputs()
            .any(|input| flag.strip_prefix("--") == Some(&input.name.replace('_', "-")))
    };
    let known = flags
        .iter()
        .enumerate()
        .filter_map(|(at, word)| match word.split_once('=') {
            Some((flag, _)) => is_known(flag).then(|| word.clone()),
            None => Some(format!(
                "{word}={}",
                flags
                    .get(at + 1)
                    .filter(|it| is_known(word) && !it.starts_with("--"))?
            )),
        });
    let words = ["run".to_owned()]
        .into_iter()
        .chain(known)
        .map(OsString::from)
        .chain(program.iter().cloned());
    let matches = settings::cli().try_get_matches_from(words).ok()?;

    let flag = error
        .get(ContextKind::InvalidArg)
        .map_or_else(|| "a flag".to_owned(), ToString::to_string);
    let fix = error.get(ContextKind::SuggestedArg).map_or_else(
        || "see `quota-guard run --help`".to_owned(),
        |it| format!("write {it}"),
    );
    Some((matches, format!("{flag}: {}; {fix}", error.kind())))
}
