//! Replaces a file in one step, so that a run which is killed never leaves half of one.

use std::fs::{self, File};
use std::{io, path::Path};

/// Has `fill` write a temporary file, which then takes the place of `path`. Readers see the old file or the new one.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    fill(draft.as_file_mut())?;
    draft.persist(path)?;
    Ok(())
}
