//! Tells the files that this run wrote from those that were there before.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{collections::HashSet, fs::Metadata};

/// Changes whenever the file is written, even by a copy that keeps its source's times.
type Stamp = (PathBuf, u64, Option<SystemTime>, (i64, i64));

pub struct Expected {
    /// Each as typed, and from the working directory.
    patterns: Vec<(String, String)>,
    before: HashSet<Stamp>,
}

impl Expected {
    pub fn note(patterns: &[String], directory: Option<&Path>) -> Self {
        let base = PathBuf::from(glob::Pattern::escape(
            &directory.unwrap_or(Path::new("")).to_string_lossy(),
        ));
        let full = |pattern: &String| {
            (
                pattern.clone(),
                base.join(pattern).to_string_lossy().into_owned(),
            )
        };
        let patterns: Vec<_> = patterns.iter().map(full).collect();
        Self {
            before: patterns.iter().flat_map(|(_, full)| stamps(full)).collect(),
            patterns,
        }
    }

    /// As if the files had been noted at `start`.
    pub fn since(mut self, start: SystemTime) -> Self {
        let changed =
            |(seconds, nanos): (i64, i64)| UNIX_EPOCH + Duration::new(seconds as u64, nanos as u32);
        self.before
            .retain(|(_, _, modified, at)| (*modified).max(Some(changed(*at))) <= Some(start));
        self
    }

    /// The patterns that match no new or changed file with something in it.
    pub fn missing(&self) -> Vec<String> {
        let written =
            |full: &str| stamps(full).any(|stamp| stamp.1 > 0 && !self.before.contains(&stamp));
        self.patterns
            .iter()
            .filter(|(_, full)| !written(full))
            .map(|(typed, _)| typed.clone())
            .collect()
    }
}

/// A folder stands for the files in it.
fn stamps(pattern: &str) -> impl Iterator<Item = Stamp> {
    let within = format!("{}/**/*", pattern.trim_end_matches('/'));
    let paths = [pattern, &within]
        .map(glob::glob)
        .into_iter()
        .flatten()
        .flatten()
        .flatten();
    paths.filter_map(|path| {
        let file = path.metadata().ok().filter(Metadata::is_file)?;
        Some((path, file.len(), file.modified().ok(), changed(&file)))
    })
}

#[cfg(unix)]
fn changed(file: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
fn changed(_: &Metadata) -> (i64, i64) {
    (0, 0)
}
