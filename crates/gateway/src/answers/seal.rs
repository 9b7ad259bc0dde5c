//! Encrypts ("seals") the model answers that are kept for a later run, and derives the tags by which they are found.
//!
//! The answers lie in GitHub's cache, which workflows from forks can read. So the cipher's key and the tags are all
//! derived from a secret of the user's: the request's API key, or `resume_secret`.

use bytes::Bytes;
use chacha20poly1305::aead::AeadInOut;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use hkdf::Hkdf;
use sha2::Sha256;
use uuid::Uuid;

use guard_wire::request::Fingerprint;

const NONCE_LENGTH: usize = 24;
/// The length of the code with which the cipher detects a change.
const MAC_LENGTH: usize = 16;

/// A keyed hash, which finds an answer without showing its request: without the secret, a guessed prompt cannot be
/// confirmed.
pub type Tag = [u8; 16];

/// What identifies a request, for finding its kept answer.
pub struct AnswerKey<'a> {
    /// A hash of the request, by which a repeat of it is recognised.
    pub fingerprint: &'a Fingerprint,
    pub model: &'a str,
    /// Whether the request leaves the choice of model to the guard: it names none, or the one that the guard offered in
    /// `QUOTA_GUARD_MODEL`. The offer can differ from day to day, so another model's answer will do.
    pub follows_chain: bool,
    /// The request's API key.
    pub key: Option<&'a str>,
}

/// A model's reply, as it is kept.
pub struct Answer {
    pub model: String,
    pub content_type: String,
    pub body: Bytes,
}

/// The source of all keys and tags for one secret.
pub(crate) struct Seal(Hkdf<Sha256>);

impl Seal {
    pub fn new(secret: &str) -> Self {
        Self(Hkdf::new(Some(b"quota-guard answers 1"), secret.as_bytes()))
    }

    pub fn request_tag(&self, key: &AnswerKey) -> Tag {
        self.derive(&[b"request", key.fingerprint])
    }

    pub fn model_tag(&self, key: &AnswerKey) -> Tag {
        self.derive(&[b"model", key.fingerprint, key.model.as_bytes()])
    }

    /// Encrypts `answer`, and returns the whole record: `header`, then the length of the rest, the nonce and the sealed
    /// answer. The header is stored in the clear, but cannot be changed unnoticed. The answer is encrypted in place,
    /// since it can be large.
    pub fn close(&self, header: &[u8], answer: &Answer) -> Option<Vec<u8>> {
        let nonce: [u8; NONCE_LENGTH] = self.derive(&[b"nonce", Uuid::new_v4().as_bytes()]);
        let metadata = serde_json::to_vec(&(&answer.model, &answer.content_type)).ok()?;
        let length =
            u32::try_from(NONCE_LENGTH + metadata.len() + 1 + answer.body.len() + MAC_LENGTH)
                .ok()?
                .to_le_bytes();
        let mut record = [
            header,
            &length,
            &nonce,
            &metadata,
            b"\n",
            &answer.body,
            &[0; MAC_LENGTH],
        ]
        .concat();
        let (plain, mac) = record[header.len() + length.len() + NONCE_LENGTH..]
            .split_last_chunk_mut::<MAC_LENGTH>()?;
        *mac = self
            .cipher()
            .encrypt_inout_detached(&nonce.into(), header, plain.into())
            .ok()?
            .into();
        Some(record)
    }

    /// Undoes `close`. `sealed` is the record from its nonce on. `None` if it was changed, or sealed with another
    /// secret.
    pub fn open(&self, header: &[u8], mut sealed: Vec<u8>) -> Option<Answer> {
        let (nonce, rest) = sealed.split_first_chunk_mut::<NONCE_LENGTH>()?;
        let (text, mac) = rest.split_last_chunk_mut::<MAC_LENGTH>()?;
        let text_range = NONCE_LENGTH..NONCE_LENGTH + text.len();
        self.cipher()
            .decrypt_inout_detached(&(*nonce).into(), header, text.into(), &(*mac).into())
            .ok()?;
        let plain = Bytes::from(sealed).slice(text_range);
        let end = memchr::memchr(b'\n', &plain)?;
        let (model, content_type) = serde_json::from_slice(&plain[..end]).ok()?;
        Some(Answer {
            model,
            content_type,
            body: plain.slice(end + 1..),
        })
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.derive::<32>(&[b"key"]).into())
    }

    /// Bytes that depend only on the secret and `purpose`.
    fn derive<const LENGTH: usize>(&self, purpose: &[&[u8]]) -> [u8; LENGTH] {
        let mut bytes = [0; LENGTH];
        self.0
            .expand_multi_info(purpose, &mut bytes)
            .expect("these lengths are far below HKDF's limit");
        bytes
    }
}
