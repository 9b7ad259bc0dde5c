//! Seals an answer under a key that only the owner of the user's secret can derive.

use bytes::Bytes;
use chacha20poly1305::aead::AeadInOut;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use hkdf::Hkdf;
use sha2::Sha256;
use uuid::Uuid;

use guard_wire::request::Fingerprint;

const NONCE: usize = 24;
const TAG: usize = 16;

/// Finds an answer without showing its request: without the secret, a guessed prompt cannot be confirmed.
pub type Tag = [u8; 16];

pub struct AnswerKey<'a> {
    pub fingerprint: &'a Fingerprint,
    pub model: &'a str,
    /// It asks for whichever model the guard offered, which differs from day to day.
    pub follows_chain: bool,
    pub key: Option<&'a str>,
}

pub struct Answer {
    pub model: String,
    pub content_type: String,
    pub body: Bytes,
}

pub struct Seal(Hkdf<Sha256>);

impl Seal {
    pub fn new(secret: &str) -> Self {
        Self(Hkdf::new(Some(b"quota-guard answers 1"), secret.as_bytes()))
    }

    pub fn request_tag(&self, question: &AnswerKey) -> Tag {
        self.derive(&[b"request", question.fingerprint])
    }

    pub fn model_tag(&self, question: &AnswerKey) -> Tag {
        self.derive(&[b"model", question.fingerprint, question.model.as_bytes()])
    }

    /// The whole record: `header`, which is stored in the clear and cannot be changed unnoticed, then the length of
    /// the rest, the nonce and the sealed answer. Sealed in place, since an answer can be large.
    pub fn close(&self, header: &[u8], answer: &Answer) -> Option<Vec<u8>> {
        let nonce: [u8; NONCE] = self.derive(&[b"nonce", Uuid::new_v4().as_bytes()]);
        let about = serde_json::to_vec(&(&answer.model, &answer.content_type)).ok()?;
        let length = u32::try_from(NONCE + about.len() + 1 + answer.body.len() + TAG)
            .ok()?
            .to_le_bytes();
        let mut record = [
            header,
            &length,
            &nonce,
            &about,
            b"\n",
            &answer.body,
            &[0; TAG],
        ]
        .concat();
        let (plain, room) =
            record[header.len() + length.len() + NONCE..].split_last_chunk_mut::<TAG>()?;
        *room = self
            .cipher()
            .encrypt_inout_detached(&nonce.into(), header, plain.into())
            .ok()?
            .into();
        Some(record)
    }

    pub fn open(&self, header: &[u8], mut sealed: Vec<u8>) -> Option<Answer> {
        let (nonce, rest) = sealed.split_first_chunk_mut::<NONCE>()?;
        let (text, tag) = rest.split_last_chunk_mut::<TAG>()?;
        let place = NONCE..NONCE + text.len();
        self.cipher()
            .decrypt_inout_detached(&(*nonce).into(), header, text.into(), &(*tag).into())
            .ok()?;
        let plain = Bytes::from(sealed).slice(place);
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

    fn derive<const LENGTH: usize>(&self, purpose: &[&[u8]]) -> [u8; LENGTH] {
        let mut bytes = [0; LENGTH];
        self.0
            .expand_multi_info(purpose, &mut bytes)
            .expect("these lengths are far below HKDF's limit");
        bytes
    }
}
