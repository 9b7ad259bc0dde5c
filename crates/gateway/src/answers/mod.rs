//! Keeps the answers that a run got from models, so that a run which resumes its work need not pay for them again.
//!
//! `AnswerStore` is what the gateway (the proxy in front of the providers) uses. `seal` encrypts each answer, `file`
//! stores them, and `lease` keeps overlapping runs out of each other's files.

pub mod file;
pub mod lease;
pub mod seal;

use chrono::{DateTime, Utc};

use guard_base::lock::Lock;
use guard_base::say;

use self::file::AnswerFile;
use self::seal::{Answer, AnswerKey, Seal};

/// The file of answers, with their encryption. An answer can be large, so it is encrypted and decrypted without holding
/// the lock on `file`.
pub struct AnswerStore {
    pub file: Lock<AnswerFile>,
    /// The input `resume_secret`. If it is set, answers are sealed with it, and not with each request's API key.
    pub secret: Option<String>,
}

impl AnswerStore {
    /// The next answer that is kept for this request, and when it was stored.
    pub fn take(&self, key: &AnswerKey) -> Option<(Answer, DateTime<Utc>)> {
        let has_waiting = self.file.get().has_waiting();
        if !has_waiting {
            return None;
        }
        let seal = self.seal(key)?;
        let request = seal.request_tag(key);
        let model = seal.model_tag(key);
        let (header, sealed) = self.file.get().take(request, model, key.follows_chain)?;
        let Some(answer) = seal.open(&header, sealed) else {
            self.file.get().warning = Some(say!("answer-damaged"));
            return None;
        };
        // The header starts with the time of storing, as `put` writes it.
        let stored = DateTime::from_timestamp(i64::from_le_bytes(*header.first_chunk()?), 0)?;
        Some((answer, stored))
    }

    /// Keeps an answer, if there is room for it and a secret to seal it with.
    pub fn put(&self, key: &AnswerKey, answer: &Answer, now: DateTime<Utc>) {
        let has_room = self.file.get().has_room(answer.body.len());
        if !has_room {
            return;
        }
        let Some(seal) = self.seal(key) else {
            return;
        };
        // `file` reads these fields back by their offsets.
        let header = [
            &now.timestamp().to_le_bytes()[..],
            &seal.request_tag(key),
            &seal.model_tag(key),
            &[u8::from(key.follows_chain)],
        ]
        .concat();
        if let Some(record) = seal.close(&header, answer) {
            self.file.get().append(&record);
        }
    }

    /// `None` if there is neither a `resume_secret` nor an API key. Nothing is kept then, because the file goes into
    /// GitHub's cache, which workflows from forks can read.
    fn seal(&self, key: &AnswerKey) -> Option<Seal> {
        self.secret.as_deref().or(key.key).map(Seal::new)
    }
}
