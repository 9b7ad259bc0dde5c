//! A folder as `actions/cache` packs it: a tar file whose paths start from the workspace.

use std::fs;
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use guard_base::env::Env;
use guard_base::text::hex;

/// Of the files in one entry.
pub const ARCHIVE_LIMIT: usize = 512 << 20;

#[derive(Clone, Copy, Serialize, Deserialize, strum::Display)]
pub enum Compression {
    #[strum(to_string = "gzip")]
    Gzip,
    #[strum(to_string = "zstd-without-long")]
    Zstd,
}

impl Compression {
    /// `actions/cache` takes zstd where that program is installed.
    pub fn of_runner(env: &Env) -> Self {
        let program = format!("zstd{}", std::env::consts::EXE_SUFFIX);
        let mut folders =
            std::env::split_paths(env.get("PATH").or(env.get("Path")).unwrap_or_default());
        if folders.any(|folder| folder.join(&program).is_file()) {
            Self::Zstd
        } else {
            Self::Gzip
        }
    }

    /// The cache finds an entry only under this.
    pub fn version(self, path: &str) -> String {
        let system = if cfg!(windows) { "windows-only|" } else { "" };
        hex(&Sha256::digest(format!("{path}|{self}|{system}1.0")))
    }
}

pub fn pack(folder: &Path, workspace: &Path, compression: Compression) -> Result<Vec<u8>> {
    let shared = folder
        .components()
        .zip(workspace.components())
        .take_while(|(one, other)| one == other)
        .count();
    let up = workspace
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir);
    let mut tar = tar::Builder::new(Vec::new());
    append(
        &mut tar,
        folder,
        &up.chain(folder.components().skip(shared))
            .collect::<PathBuf>(),
    )?;
    let tar = tar.into_inner()?;
    Ok(match compression {
        Compression::Zstd => zstd::bulk::compress(&tar, 1)?,
        Compression::Gzip => {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&tar)?;
            encoder.finish()?
        }
    })
}

/// Only files and folders. The crate refuses to write `..`, so each name goes in a pax record.
fn append(tar: &mut tar::Builder<Vec<u8>>, path: &Path, name: &Path) -> Result<()> {
    let about = path
        .symlink_metadata()
        .with_context(|| format!("could not read {}", path.display()))?;
    if !about.is_dir() && !about.is_file() {
        return Ok(());
    }
    ensure!(
        tar.get_ref().len() as u64 + about.len() <= ARCHIVE_LIMIT as u64,
        "it is over {} MiB",
        ARCHIVE_LIMIT >> 20
    );
    let bytes = if about.is_file() {
        fs::read(path)?
    } else {
        Vec::new()
    };
    let mut header = Header::new_ustar();
    header.set_metadata(&about);
    header.set_size(bytes.len() as u64);
    tar.append_pax_extensions([("path", name.to_string_lossy().replace('\\', "/").as_bytes())])?;
    tar.append_data(&mut header, "entry", &bytes[..])?;
    for child in about
        .is_dir()
        .then(|| fs::read_dir(path))
        .transpose()?
        .into_iter()
        .flatten()
    {
        let child = child?;
        append(tar, &child.path(), &name.join(child.file_name()))?;
    }
    Ok(())
}

/// The first entry is the folder itself. Whatever the paths say, nothing is written outside `folder`.
pub fn unpack(bytes: &[u8], compression: Compression, folder: &Path) -> Result<()> {
    let reader: Box<dyn Read> = match compression {
        Compression::Zstd => Box::new(zstd::Decoder::new(bytes)?),
        Compression::Gzip => Box::new(flate2::read::GzDecoder::new(bytes)),
    };
    let (mut tar, mut root) = (
        tar::Archive::new(reader.take(2 * ARCHIVE_LIMIT as u64)),
        None,
    );
    for entry in tar.entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let inside = path
            .strip_prefix(root.get_or_insert_with(|| path.clone()))
            .ok();
        let inside = inside.filter(|path| {
            path.components()
                .all(|part| matches!(part, Component::Normal(_)))
        });
        let target = folder.join(inside.context("it holds a path outside its folder")?);
        match entry.header().entry_type() {
            EntryType::Directory => fs::create_dir_all(target)?,
            EntryType::Regular => drop(entry.unpack(target)?),
            _ => {}
        }
    }
    Ok(())
}
