//! Packs a folder of the guard's state for the Actions cache, and unpacks it.
//!
//! The format is that of `actions/cache`, so that either can restore what the other saved: a compressed tar file whose
//! paths are relative to the workspace.

use std::fs;
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use guard_base::env::Env;
use guard_base::say;

/// The most bytes that the files of one cache entry may have.
pub const ARCHIVE_LIMIT: usize = 512 << 20;

/// How an archive is compressed. Each is displayed under the name that `actions/cache` has for it.
#[derive(Clone, Copy, Serialize, Deserialize, strum::Display)]
pub enum Compression {
    #[strum(to_string = "gzip")]
    Gzip,
    #[strum(to_string = "zstd-without-long")]
    Zstd,
}

impl Compression {
    /// The one that `actions/cache` would choose here: zstd if that program is installed, and otherwise gzip.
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

    /// The "version" of a cache entry: a hash of its path and its compression, made as `actions/cache` makes it. The
    /// cache finds an entry only by its key and version together.
    pub fn version(self, path: &str) -> String {
        // `windows-only` and the closing `1.0` are fixed words that `actions/cache` puts into the hash.
        let system = if cfg!(windows) { "windows-only|" } else { "" };
        hex::encode(Sha256::digest(format!("{path}|{self}|{system}1.0")))
    }
}

pub fn pack(folder: &Path, workspace: &Path, compression: Compression) -> Result<Vec<u8>> {
    let mut tar = tar::Builder::new(Vec::new());
    append(&mut tar, folder, &relative_to(workspace, folder))?;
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

/// The path that leads from `start` to `target`, with `..` where needed.
fn relative_to(start: &Path, target: &Path) -> PathBuf {
    let shared = target
        .components()
        .zip(start.components())
        .take_while(|(one, other)| one == other)
        .count();
    let up = start
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir);
    let down = target.components().skip(shared);
    up.chain(down).collect()
}

/// Adds the file or the folder at `path`, with all that is in it, under `name`. Links and special files are left out.
fn append(tar: &mut tar::Builder<Vec<u8>>, path: &Path, name: &Path) -> Result<()> {
    let metadata = path
        .symlink_metadata()
        .with_context(|| say!("file-unreadable", path = path.display().to_string()))?;
    if !metadata.is_dir() && !metadata.is_file() {
        return Ok(());
    }
    ensure!(
        tar.get_ref().len() as u64 + metadata.len() <= ARCHIVE_LIMIT as u64,
        say!("over-size", mebibytes = ARCHIVE_LIMIT >> 20)
    );
    let bytes = if metadata.is_file() {
        fs::read(path)?
    } else {
        Vec::new()
    };
    let mut header = Header::new_ustar();
    header.set_metadata(&metadata);
    header.set_size(bytes.len() as u64);
    // The `tar` crate rejects `..` in a header, so the name goes in a pax record, which overrides the header's.
    tar.append_pax_extensions([("path", name.to_string_lossy().replace('\\', "/").as_bytes())])?;
    tar.append_data(&mut header, "entry", &bytes[..])?;
    if metadata.is_dir() {
        for child in fs::read_dir(path)? {
            let child = child?;
            append(tar, &child.path(), &name.join(child.file_name()))?;
        }
    }
    Ok(())
}

/// Unpacks into `folder`, which takes the place of the archive's first entry. Whatever the paths in the archive say,
/// nothing is written outside `folder`.
pub fn unpack(bytes: &[u8], compression: Compression, folder: &Path) -> Result<()> {
    let reader: Box<dyn Read> = match compression {
        Compression::Zstd => Box::new(zstd::Decoder::new(bytes)?),
        Compression::Gzip => Box::new(flate2::read::GzDecoder::new(bytes)),
    };
    // The limit stops an archive that expands without end. It is doubled because headers take room too.
    let mut tar = tar::Archive::new(reader.take(2 * ARCHIVE_LIMIT as u64));
    let mut root = None;
    for entry in tar.entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let root = root.get_or_insert_with(|| path.clone());
        let inside = path_inside(root, &path).with_context(|| say!("cache-stray-path"))?;
        let target = folder.join(inside);
        match entry.header().entry_type() {
            EntryType::Directory => fs::create_dir_all(target)?,
            EntryType::Regular => {
                entry.unpack(target)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// What follows `root` in `path`, or `None` if `path` lies elsewhere or could lead out again.
fn path_inside<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let rest = path.strip_prefix(root).ok()?;
    let only_descends = rest
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    if only_descends { Some(rest) } else { None }
}
