//! Masks secrets in text before it goes into a report, an issue or a message.
//!
//! A secret is found either by its value, which the `Redactor` has been told, or by its shape, such as the prefix of a
//! provider's keys. Both are also looked for behind common encodings.

mod escapes;
mod shapes;
#[cfg(test)]
mod tests;
pub mod values;

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use http::HeaderMap;
use indexmap::IndexMap;
use memchr::memmem;

use crate::env::Env;

const MASK: &str = "***";
/// A longer secret is cut to this many bytes, which is more than the 48 KB that GitHub allows one.
const LONGEST_SECRET: usize = 64 * 1024;
/// A set of secrets is full at this many secrets, or at `MOST_BYTES`.
const MOST_SECRETS: usize = 2000;
const MOST_BYTES: usize = 512 * 1024;
/// A secret shorter than this is masked only where it stands alone, so that the key `test` leaves `latest` as it is.
const DISTINCTIVE_LENGTH: usize = 8;
/// How many layers of escapes are undone. An error that is quoted in another error is escaped twice.
const ESCAPE_DEPTH: usize = 2;

/// The known secrets, and the means to mask them. A command can add secrets without end, so their number is bounded.
#[derive(Clone, Default)]
pub struct Redactor {
    /// The environment's secrets and the first ones added, which are never forgotten.
    first: SecretSet,
    /// The newest secrets, once `first` is full. They are the likeliest to be in the last lines of a log.
    latest: SecretSet,
}

impl Redactor {
    /// A redactor that knows the secrets among these variables.
    pub fn from_env(env: &Env) -> Self {
        let mut redactor = Self::default();
        redactor.add_variables(env.iter());
        redactor
    }

    /// Learns the secrets among these names and values.
    pub fn add_variables<'a>(&mut self, variables: impl Iterator<Item = (&'a str, &'a str)>) {
        for (name, value) in variables {
            self.add_all(values::in_variable(name, value));
        }
    }

    /// Learns the credentials that an HTTP request carries.
    pub fn add_request(&mut self, headers: &HeaderMap, query: &str) {
        for (name, value) in headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            self.add_all(values::in_header(name.as_str(), &value));
        }
        self.add_all(values::in_query(query));
    }

    /// Learns the secrets on a command line.
    pub fn add_arguments(&mut self, words: &[String]) {
        self.add_all(values::in_arguments(words));
    }

    fn add_all(&mut self, secrets: impl IntoIterator<Item = String>) {
        for secret in secrets {
            self.add(&secret);
        }
    }

    /// Learns one more secret, and the parts of it that can turn up alone. This is cheap if it is known already.
    pub fn add(&mut self, secret: &str) {
        let secret = secret[..secret.floor_char_boundary(LONGEST_SECRET)].trim();
        if self.knows(secret) || values::is_ordinary(secret) {
            return;
        }
        self.remember(secret);
        for part in values::parts(secret) {
            if !self.knows(&part) {
                self.remember(&part);
            }
        }
    }

    /// `text` with `***` in place of each secret. Call this before cutting a text short, since half of a secret would
    /// not be recognised.
    pub fn clean(&self, text: &str) -> String {
        let mut found = self.find(text.as_bytes(), ESCAPE_DEPTH);
        found.sort_unstable_by_key(|place| place.start);
        let mut cleaned = String::with_capacity(text.len());
        let mut done = 0;
        for place in found {
            let start = text.floor_char_boundary(place.start);
            // Secrets that touch or overlap share one mask.
            // `done` is where the last secret ended, and is 0 before the first.
            let needs_own_mask = start > done || done == 0;
            if needs_own_mask {
                cleaned.extend([&text[done..start], MASK]);
            }
            done = done.max(text.ceil_char_boundary(place.end));
        }
        cleaned + &text[done..]
    }

    /// Where the secrets are in `text`, as it is and with up to `depth` layers of escapes undone. The text is decoded,
    /// and not the secret encoded, because every encoder escapes a different set of characters.
    fn find(&self, text: &[u8], depth: usize) -> Vec<Range<usize>> {
        let mut found = shapes::find(text);
        for spelling in self.first.spellings().chain(self.latest.spellings()) {
            for start in memmem::find_iter(text, spelling) {
                let place = start..start + spelling.len();
                if spelling.len() >= DISTINCTIVE_LENGTH || stands_alone(text, &place) {
                    found.push(place);
                }
            }
        }
        if depth > 0 {
            for decoded in escapes::decodings(text) {
                for place in self.find(&decoded.text, depth - 1) {
                    found.push(decoded.origin(place));
                }
            }
        }
        found
    }

    pub fn knows(&self, secret: &str) -> bool {
        self.first.secrets.contains_key(secret) || self.latest.secrets.contains_key(secret)
    }

    fn remember(&mut self, secret: &str) {
        if !self.first.is_full() {
            self.first.insert(secret);
            return;
        }
        if self.latest.is_full() {
            self.latest.forget_older_half();
        }
        self.latest.insert(secret);
    }
}

#[derive(Clone, Default)]
struct SecretSet {
    /// Each secret with its other spellings.
    secrets: IndexMap<String, Vec<String>>,
    /// The total length of the secrets, without their other spellings.
    bytes: usize,
}

impl SecretSet {
    fn is_full(&self) -> bool {
        self.secrets.len() >= MOST_SECRETS || self.bytes >= MOST_BYTES
    }

    fn insert(&mut self, secret: &str) {
        self.bytes += secret.len();
        self.secrets
            .insert(secret.to_owned(), other_spellings(secret));
    }

    fn forget_older_half(&mut self) {
        self.secrets.drain(..self.secrets.len() / 2);
        self.bytes = self.secrets.keys().map(String::len).sum();
    }

    fn spellings(&self) -> impl Iterator<Item = &String> {
        self.secrets
            .iter()
            .flat_map(|(secret, others)| others.iter().chain([secret]))
    }
}

/// The encodings of `secret` that cannot be undone in a text: base64 of either alphabet, alone or inside longer data,
/// and the `+` that a form writes for a space.
fn other_spellings(secret: &str) -> Vec<String> {
    let standard = [
        STANDARD.encode(secret),
        base64_at(0, secret),
        base64_at(1, secret),
        base64_at(2, secret),
    ];
    let url_safe = standard
        .each_ref()
        .map(|text| text.replace('+', "-").replace('/', "_"));
    let mut spellings: Vec<String> = standard
        .into_iter()
        .chain(url_safe)
        .chain([secret.replace(' ', "+")])
        .collect();
    spellings.retain(|spelling| spelling.len() >= DISTINCTIVE_LENGTH && spelling != secret);
    spellings.sort_unstable();
    spellings.dedup();
    spellings
}

/// The base64 characters that depend on `secret` alone, when it begins `offset` bytes into a group of three.
fn base64_at(offset: usize, secret: &str) -> String {
    let encoded = STANDARD_NO_PAD.encode(" ".repeat(offset) + secret);
    // A byte has 8 bits and a character holds 6. The characters at either end may share bits with a neighbouring byte.
    let start = (offset * 8).div_ceil(6);
    let end = (offset + secret.len()) * 8 / 6;
    encoded.get(start..end).unwrap_or_default().to_owned()
}

/// Whether there is no letter or digit just before or just after `place`.
fn stands_alone(text: &[u8], place: &Range<usize>) -> bool {
    let neighbours = [text[..place.start].last(), text.get(place.end)];
    !neighbours
        .into_iter()
        .flatten()
        .any(u8::is_ascii_alphanumeric)
}
