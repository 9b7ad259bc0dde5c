//! Checks that a run wrote the files that the user expects of it. A file that was there before, such as yesterday's in
//! the checkout, does not count, so the files are noted before the command starts and compared afterwards.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{collections::HashSet, fs::Metadata};

/// The patterns of the expected files, and the files that matched them before the run.
pub struct Expected {
    patterns: Vec<FilePattern>,
    before: HashSet<Stamp>,
}

struct FilePattern {
    /// As the user typed it.
    typed: String,
    /// With the command's working directory before it.
    full: String,
}

/// A file's state. It changes whenever the file is written, on Unix even by a copy that keeps its source's times.
#[derive(PartialEq, Eq, Hash)]
struct Stamp {
    path: PathBuf,
    length: u64,
    modified: Option<SystemTime>,
    /// Unix's `ctime` in seconds and nanoseconds, which no program can set. It is zero on other systems.
    status_changed: (i64, i64),
}

impl Expected {
    /// Notes the files that match the glob `patterns` now.
    pub fn note(patterns: &[String], directory: Option<&Path>) -> Self {
        let directory = directory.unwrap_or(Path::new("")).to_string_lossy();
        let base = PathBuf::from(glob::Pattern::escape(&directory));
        let patterns: Vec<FilePattern> = patterns
            .iter()
            .map(|pattern| FilePattern {
                typed: pattern.clone(),
                full: base.join(pattern).to_string_lossy().into_owned(),
            })
            .collect();
        let before = patterns
            .iter()
            .flat_map(|pattern| stamps(&pattern.full))
            .collect();
        Self { patterns, before }
    }

    /// As if the files had been noted at `start`: those that have changed since then count as written by the run.
    /// The end of a guarded job uses this, since it is another process than the job's start.
    pub fn since(mut self, start: SystemTime) -> Self {
        self.before.retain(|stamp| !stamp.has_changed_after(start));
        self
    }

    /// The patterns that match no new or changed file with something in it.
    pub fn missing(&self) -> Vec<String> {
        let is_written = |stamp: Stamp| stamp.length > 0 && !self.before.contains(&stamp);
        self.patterns
            .iter()
            .filter(|pattern| !stamps(&pattern.full).any(is_written))
            .map(|pattern| pattern.typed.clone())
            .collect()
    }
}

impl Stamp {
    /// `None` if `path` is not a file.
    fn of(path: PathBuf) -> Option<Self> {
        let file = path.metadata().ok().filter(Metadata::is_file)?;
        Some(Self {
            path,
            length: file.len(),
            modified: file.modified().ok(),
            status_changed: status_changed(&file),
        })
    }

    fn has_changed_after(&self, time: SystemTime) -> bool {
        let (seconds, nanos) = self.status_changed;
        let status_changed = UNIX_EPOCH + Duration::new(seconds as u64, nanos as u32);
        status_changed > time || self.modified.is_some_and(|modified| modified > time)
    }
}

/// The stamps of the files that match `pattern`. A folder stands for the files in it.
fn stamps(pattern: &str) -> impl Iterator<Item = Stamp> {
    let within = format!("{}/**/*", pattern.trim_end_matches('/'));
    let searches = [glob::glob(pattern), glob::glob(&within)];
    // A pattern that is no valid glob matches nothing, and is so reported as missing.
    let valid_searches = searches.into_iter().flatten();
    let paths = valid_searches.flat_map(|search| search.filter_map(Result::ok));
    paths.filter_map(Stamp::of)
}

#[cfg(unix)]
fn status_changed(file: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
fn status_changed(_: &Metadata) -> (i64, i64) {
    (0, 0)
}
