//! Removes secrets from text, by their known values and by their shapes.

mod escapes;
mod shapes;
pub mod values;

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use http::HeaderMap;
use indexmap::IndexMap;
use memchr::memmem;

use crate::env::Env;

const MASK: &str = "***";
/// Above the 48 KB that GitHub allows a secret.
const LONGEST_SECRET: usize = 64 * 1024;
const MOST_SECRETS: usize = 2000;
const MOST_BYTES: usize = 512 * 1024;
/// A shorter value is only removed where it stands alone, so that the key `test` spares `latest`.
const DISTINCTIVE_LENGTH: usize = 8;
/// An error quoted in another error is escaped twice.
const ESCAPE_DEPTH: usize = 2;

#[derive(Clone, Default)]
pub struct Redactor {
    /// Never forgotten: the environment's secrets and the first ones added.
    first: SecretSet,
    /// Once `first` is full, the newest, which are the likeliest to be in the last lines of a log.
    latest: SecretSet,
}

impl Redactor {
    /// Knows the values of the environment's secrets.
    pub fn from_env(env: &Env) -> Self {
        let mut redactor = Self::default();
        redactor.add_variables(env.iter());
        redactor
    }

    pub fn add_variables<'a>(&mut self, variables: impl Iterator<Item = (&'a str, &'a str)>) {
        variables
            .flat_map(|(name, value)| values::in_variable(name, value))
            .for_each(|secret| self.add(&secret));
    }

    pub fn add_request(&mut self, headers: &HeaderMap, query: &str) {
        for (name, value) in headers {
            values::in_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()))
                .iter()
                .for_each(|it| self.add(it));
        }
        values::in_query(query).for_each(|secret| self.add(&secret));
    }

    pub fn add_arguments(&mut self, words: &[String]) {
        values::in_arguments(words)
            .iter()
            .for_each(|secret| self.add(secret));
    }

    /// Learns one more secret. Cheap when it is known already.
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

    /// Clean a text before cutting it: half of a secret is no longer known by its value.
    pub fn clean(&self, text: &str) -> String {
        let mut found = self.find(text.as_bytes(), ESCAPE_DEPTH);
        found.sort_unstable_by_key(|place| place.start);
        let mut cleaned = String::with_capacity(text.len());
        let mut done = 0;
        for place in found {
            let start = text.floor_char_boundary(place.start);
            if start > done || done == 0 {
                cleaned.extend([&text[done..start], MASK]);
            }
            done = done.max(text.ceil_char_boundary(place.end));
        }
        cleaned + &text[done..]
    }

    /// Searches the text as it is and with its escapes undone, since every encoder escapes a different set.
    fn find(&self, text: &[u8], depth: usize) -> Vec<Range<usize>> {
        let mut found = shapes::find(text);
        for spelling in self.first.spellings().chain(self.latest.spellings()) {
            let places =
                memmem::find_iter(text, spelling).map(|start| start..start + spelling.len());
            found
                .extend(places.filter(|place| {
                    place.len() >= DISTINCTIVE_LENGTH || stands_alone(text, place)
                }));
        }
        if let Some(depth) = depth.checked_sub(1) {
            for decoded in escapes::decodings(text) {
                found.extend(
                    self.find(&decoded.text, depth)
                        .into_iter()
                        .map(|place| decoded.origin(place)),
                );
            }
        }
        found
    }

    pub fn knows(&self, secret: &str) -> bool {
        self.first.secrets.contains_key(secret) || self.latest.secrets.contains_key(secret)
    }

    fn remember(&mut self, secret: &str) {
        if !self.first.is_full() {
            return self.first.insert(secret);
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
    encoded
        .get((offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6)
        .unwrap_or_default()
        .to_owned()
}

fn stands_alone(text: &[u8], place: &Range<usize>) -> bool {
    let neighbours = [text[..place.start].last(), text.get(place.end)];
    !neighbours
        .into_iter()
        .flatten()
        .any(u8::is_ascii_alphanumeric)
}
