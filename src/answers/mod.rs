//! The answers that a run paid for, kept for the next.

pub mod file;
pub mod lease;
pub mod seal;

use chrono::{DateTime, Utc};

use guard_base::lock::Lock;

use self::file::AnswerFile;
use self::seal::{Answer, AnswerKey, Seal};

/// Seals and opens answers outside the file's lock.
pub struct AnswerStore {
    pub file: Lock<AnswerFile>,
    /// Stands in for each request's own key.
    pub secret: Option<String>,
}

impl AnswerStore {
    /// The next answer that is kept for this request, and when it was stored.
    pub fn take(&self, key: &AnswerKey) -> Option<(Answer, DateTime<Utc>)> {
        let has_waiting = self.file.get().has_waiting();
        let seal = has_waiting.then(|| self.seal(key))??;
        let (request, model) = (seal.request_tag(key), seal.model_tag(key));
        let (header, sealed) = self.file.get().take(request, model, key.follows_chain)?;
        let Some(answer) = seal.open(&header, sealed) else {
            self.file.get().warning =
                Some("a kept answer was damaged, so its request was sent again".to_owned());
            return None;
        };
        let stored = DateTime::from_timestamp(i64::from_le_bytes(*header.first_chunk()?), 0)?;
        Some((answer, stored))
    }

    pub fn put(&self, key: &AnswerKey, answer: &Answer, now: DateTime<Utc>) {
        let has_room = self.file.get().has_room(answer.body.len());
        let Some(seal) = has_room.then(|| self.seal(key)).flatten() else {
            return;
        };
        let (stored, follows_chain) =
            (now.timestamp().to_le_bytes(), [u8::from(key.follows_chain)]);
        let header = [
            &stored[..],
            &seal.request_tag(key),
            &seal.model_tag(key),
            &follows_chain,
        ]
        .concat();
        seal.close(&header, answer)
            .inspect(|record| self.file.get().append(record));
    }

    /// With no secret at all, nothing is kept: forks can read the cache.
    fn seal(&self, key: &AnswerKey) -> Option<Seal> {
        self.secret.as_deref().or(key.key).map(Seal::new)
    }
}
