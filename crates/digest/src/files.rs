//! Writes the files that other programs or later runs read: pages, the site, and the record of what has been delivered.

use std::{fs, path::Path};

use anyhow::Result;

/// Writes a draft and renames it, so that a reader sees the old file or the new one, and never a part.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let draft = path.with_added_extension(format!("{}.tmp", std::process::id()));
    let written = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    Ok(written?)
}
