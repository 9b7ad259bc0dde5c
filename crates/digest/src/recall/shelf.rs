//! The *shelf* keeps the stories of the last few days in the state folder, for a digest with no site to recall them
//! from.
//!
//! That folder lies in GitHub's cache, which workflows from forks can read. So the stories are encrypted with a key
//! that is derived from a provider's API key. With no API key there is no shelf, and with a new one it starts empty.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chacha20poly1305::aead::Aead;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use chrono::{DateTime, TimeDelta, Utc};
use hkdf::Hkdf;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use guard_base::env::Env;
use guard_base::text::cut;
use guard_io::actions::log;
use guard_wire::catalog::Provider;
use guard_wire::upstream::key_of;

use crate::files::write_whole;
use crate::memory::Memory;
use crate::story::{EXCERPT_SHOWN, Story};

/// A story stays until its date is this long ago, and in any case while it is of one of the last two editions.
const KEPT_FOR: TimeDelta = TimeDelta::days(4);
const MOST_STORIES: usize = 5000;
const NONCE_LENGTH: usize = 24;

pub struct Shelf {
    path: PathBuf,
    cipher: XChaCha20Poly1305,
}

impl Shelf {
    /// The shelf beside the memory's file, or `None` if there is no API key.
    pub fn beside(memory_path: &Path, env: &Env) -> Option<Self> {
        let secret = Provider::ALL
            .into_iter()
            .find_map(|provider| key_of(provider, env))?;
        let mut key = [0; 32];
        Hkdf::<Sha256>::new(Some(b"quota-guard digest 1"), secret.as_bytes())
            .expand(b"shelf", &mut key)
            .expect("this length is far below HKDF's limit");
        Some(Self {
            path: memory_path.with_extension("bin"),
            cipher: XChaCha20Poly1305::new(&key.into()),
        })
    }

    /// There are no stories if the file is missing or damaged, or was written with another key.
    pub fn load(&self) -> Vec<Story> {
        self.read().unwrap_or_default()
    }

    fn read(&self) -> Option<Vec<Story>> {
        let bytes = fs::read(&self.path).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE_LENGTH>()?;
        let plain = self.cipher.decrypt(&(*nonce).into(), sealed).ok()?;
        serde_json::from_slice(&plain).ok()
    }

    /// Replaces the shelf with those of `stories` that were delivered lately. A failure loses no news, so it is only
    /// logged.
    pub fn save(&self, stories: &[Story], memory: &Memory, now: DateTime<Utc>) {
        let is_worth_keeping = |story: &&Story| {
            let Some(edition) = memory.latest_edition_with(story) else {
                return false;
            };
            let is_of_last_editions = memory.edition_number().saturating_sub(edition) < 2;
            let is_recent = story.latest.is_some_and(|at| now - at < KEPT_FOR);
            story.joined.is_none() && (is_of_last_editions || is_recent)
        };
        let mut kept: Vec<_> = stories
            .iter()
            .filter(is_worth_keeping)
            .take(MOST_STORIES)
            .cloned()
            .collect();
        for story in &mut kept {
            story.entry.excerpt = cut(&story.entry.excerpt, EXCERPT_SHOWN);
        }
        if let Err(error) = self.write(&kept) {
            log(&format!(
                "could not keep this edition's stories for the next run: {error:#}"
            ));
        }
    }

    fn write(&self, stories: &[Story]) -> Result<()> {
        let random = Sha256::digest(Uuid::new_v4());
        let nonce: [u8; NONCE_LENGTH] = random[..NONCE_LENGTH].try_into()?;
        let plain = serde_json::to_vec(stories)?;
        let sealed = self.cipher.encrypt(&nonce.into(), plain.as_slice());
        let sealed = sealed.ok().context("they could not be encrypted")?;
        write_whole(&self.path, &[&nonce, sealed.as_slice()].concat())
    }
}
