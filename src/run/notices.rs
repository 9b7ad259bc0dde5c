//! The file in which a command leaves word of what it could not do.

use std::io::{self, Read};
use std::path::Path;

use indexmap::IndexSet;
use tempfile::{NamedTempFile, TempPath};

use guard_base::secrets::Secrets;

const SIZE_LIMIT: u64 = 256 * 1024;
const MOST_NOTICES: usize = 100;

/// The default takes any notice and keeps none.
#[derive(Default)]
pub struct NoticeFile(Option<TempPath>);

impl NoticeFile {
    pub fn create() -> io::Result<Self> {
        Ok(Self(Some(
            NamedTempFile::with_prefix("quota-guard-notices-")?.into_temp_path(),
        )))
    }

    pub fn path(&self) -> &Path {
        self.0
            .as_deref()
            .unwrap_or(Path::new(if cfg!(windows) { "NUL" } else { "/dev/null" }))
    }

    pub fn clear(&self) {
        let _ = self
            .path()
            .is_file()
            .then(|| std::fs::write(self.path(), ""));
    }

    pub fn read(&self, secrets: &Secrets) -> Vec<String> {
        read(self.path(), secrets)
    }
}

pub fn read(path: &Path, secrets: &Secrets) -> Vec<String> {
    let mut bytes = Vec::new();
    // Opening a pipe that the command left in its place would wait for ever.
    let _ = path.is_file().then(|| {
        std::fs::File::open(path)?
            .take(SIZE_LIMIT)
            .read_to_end(&mut bytes)
    });
    let text = secrets.clean(&String::from_utf8_lossy(&bytes));
    let lines = text
        .lines()
        .map(|line| line.trim_start_matches('\u{feff}').trim());
    let distinct: IndexSet<&str> = lines.filter(|line| !line.is_empty()).collect();
    let more = (distinct.len() > MOST_NOTICES)
        .then(|| format!("…and {} more.", distinct.len() - MOST_NOTICES));
    distinct
        .into_iter()
        .take(MOST_NOTICES)
        .map(str::to_owned)
        .chain(more)
        .collect()
}
