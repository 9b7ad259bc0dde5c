//! Files that are replaced whole.

use std::fs::{self, File};
use std::{io, path::Path};

/// Readers see the old file or the new one, never a part.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    fill(draft.as_file_mut())?;
    draft.persist(path)?;
    Ok(())
}
