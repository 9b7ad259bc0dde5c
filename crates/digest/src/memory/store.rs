//! The digest's own files: its settings and its memory.

use std::path::{Path, PathBuf};
use std::{borrow::Cow, fs, io::ErrorKind};

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;

use guard_base::env::{Env, Folder};
use guard_io::actions::log;

use super::{Memory, VERSION};
use crate::deliver::archive::site_id;
use crate::notices::NoticeWriter;
use crate::notices::caveat::Caveat;
use crate::settings::config::Config;
use crate::story::HashId;

const CONFIG_LIMIT: u64 = 1024 * 1024;
/// Short, since the site's copy is committed every day.
const SITE_REMEMBERS: TimeDelta = TimeDelta::days(14);
const SITE_LOST: &str = "The archive starts again: the `site` folder lacks its earlier days. Commit the whole folder after each run.";

pub fn read_config(file: &Path, env: &Env) -> Result<Config> {
    let read = || {
        let size = fs::metadata(file)
            .context("could not open it (in a workflow, check the repository out first)")?
            .len();
        ensure!(
            size <= CONFIG_LIMIT,
            "it is over 1 MiB; name the digest's YAML file"
        );
        let text = fs::read_to_string(file).context("could not read it as UTF-8 text")?;
        Config::parse(
            &text,
            Folder {
                path: file.parent().unwrap_or(file),
                env,
            },
        )
    };
    read().with_context(|| file.display().to_string())
}

/// A reader sees the old file or the new one, never a part.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let draft = path.with_added_extension(format!("{}.tmp", std::process::id()));
    let written = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path));
    Ok(written.inspect_err(|_| drop(fs::remove_file(&draft)))?)
}

pub struct MemoryStore {
    path: Option<PathBuf>,
    /// A copy that is committed with the site, and so outlives the cache.
    in_site: Option<PathBuf>,
    pub memory: Memory,
}

impl MemoryStore {
    /// Trouble here never stops an edition.
    pub fn open(file: &Path, config: &Config, env: &Env, notices: &mut NoticeWriter) -> Self {
        let folder = env
            .get("QUOTA_GUARD_STATE")
            .map(PathBuf::from)
            .or_else(|| config.state.clone());
        if folder.is_none() && config.site.is_none() && config.has_readers() {
            log(
                "nothing is remembered, so a rerun will post again; set `state`, or use `quota-guard run --digest`",
            );
        }
        let name = HashId::of(&[file.file_name().unwrap_or_default().as_encoded_bytes()]);
        let path = folder.map(|folder| folder.join(format!("digest-{:016x}.json", name.0)));
        let in_site = config.site.as_ref().map(|site| site.join(".memory.json"));
        let mut read = |path: &Option<PathBuf>| {
            path.as_deref().map(load).transpose().unwrap_or_else(|error| {
                let text = format!("Some items may be repeats: the record of past editions is unreadable ({error:#}).");
                notices.add(Caveat::Repeats, &text);
                None
            })
        };
        let (mut memory, of_site) = (read(&path).unwrap_or_default(), read(&in_site));
        if let Some(of_site) = of_site {
            if memory.has_delivered(site_id()) && !of_site.has_delivered(site_id()) {
                notices.add(Caveat::Delivery, SITE_LOST);
            }
            memory = memory.beside(of_site, site_id());
        }
        Self {
            path,
            in_site,
            memory,
        }
    }

    pub fn save(&self, notices: &mut NoticeWriter) {
        let recent = || {
            self.memory.since(
                self.memory
                    .edition
                    .map(|it| it.at - SITE_REMEMBERS)
                    .unwrap_or_default(),
            )
        };
        let copies = [
            self.path
                .as_ref()
                .map(|path| (path, Cow::Borrowed(&self.memory))),
            self.in_site
                .as_ref()
                .map(|path| (path, Cow::Owned(recent()))),
        ];
        for (path, memory) in copies.into_iter().flatten() {
            let bytes = serde_json::to_vec(&memory).map_err(anyhow::Error::from);
            if let Err(error) = bytes.and_then(|bytes| write_whole(path, &bytes)) {
                let text = format!(
                    "The next edition may repeat this one: its record could not be saved ({error:#})."
                );
                notices.add(Caveat::Repeats, &text);
            }
        }
    }
}

fn load(path: &Path) -> Result<Memory> {
    let memory: Memory = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Memory::default()),
        bytes => serde_json::from_slice(&bytes?)?,
    };
    ensure!(
        memory.version == VERSION,
        "this release does not know its format, version {}",
        memory.version
    );
    Ok(memory)
}
