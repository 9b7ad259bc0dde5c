//! Finds a provider's error in what a command printed.

mod alternatives;
pub mod entries;
#[cfg(test)]
mod pattern_tests;
mod quoted;
pub mod signs;
mod source;
pub mod unrelated;
mod words;

use std::collections::VecDeque;

use chrono::{DateTime, Utc};
use http::HeaderMap;

use self::signs::Sign;
use crate::classify::error::diagnose;
use crate::classify::wording;
use crate::diagnosis::{Class, Diagnosis};

const BLOCK_BYTES: usize = 48 * 1024;
/// Each block starts with the end of the one before, so an error on the seam is whole in one of them.
const OVERLAP_BYTES: usize = 8 * 1024;
/// Suspect blocks that are read closely at once. A flood of them must not slow the command down.
const FREE_READINGS: u64 = 64;
/// After those, one block in this many is, and the last few.
const FLOOD_SAMPLE: u64 = 1024;
const LAST_BLOCKS: usize = 4;
const DIAGNOSES_PER_BLOCK: usize = 24;

/// Finds a provider's error in a command's output, in bounded memory.
#[derive(Default)]
pub struct LogScanner {
    block: Vec<u8>,
    /// The block does not start where the output did.
    continued: bool,
    suspects: u64,
    unread: VecDeque<Vec<u8>>,
    best: Option<LoggedError>,
}

struct LoggedError {
    weight: u8,
    text: String,
    /// The traceback before it, which may be all that names the provider.
    context: String,
}

impl LogScanner {
    pub fn push(&mut self, mut output: &[u8]) {
        while !output.is_empty() {
            if self.block.len() == BLOCK_BYTES {
                self.close_block();
                self.block.drain(..BLOCK_BYTES - OVERLAP_BYTES);
                self.continued = true;
            }
            let (taken, rest) = output.split_at(output.len().min(BLOCK_BYTES - self.block.len()));
            self.block.extend_from_slice(taken);
            output = rest;
        }
    }

    /// The error that best explains the log, and the text that shows it.
    pub fn finish(self, now: DateTime<Utc>) -> Option<(Diagnosis, String)> {
        Self::finish_all([self], now)
    }

    /// A script may print the whole error to one stream and a bare status to another. On a tie the last stream wins.
    pub fn finish_all(
        streams: impl IntoIterator<Item = Self>,
        now: DateTime<Utc>,
    ) -> Option<(Diagnosis, String)> {
        let findings = streams.into_iter().filter_map(Self::into_best);
        let LoggedError { text, context, .. } = findings.max_by_key(|finding| finding.weight)?;
        let mut diagnosis = diagnose(None, &HeaderMap::new(), &text, now);
        diagnosis.provider = diagnosis
            .provider
            .or_else(|| wording::provider(&HeaderMap::new(), &context));
        Some((diagnosis, text))
    }

    fn into_best(mut self) -> Option<LoggedError> {
        self.close_block();
        for block in std::mem::take(&mut self.unread) {
            self.read(&block);
        }
        self.best
    }

    fn close_block(&mut self) {
        if !words::may_hold_error(&self.block) {
            return;
        }
        let seam = self.block.get(..OVERLAP_BYTES).filter(|_| self.continued);
        let start = seam.and_then(outermost_line).unwrap_or(0);
        let block = self.block[start..].to_vec();
        self.suspects += 1;
        if self.suspects <= FREE_READINGS || self.suspects.is_multiple_of(FLOOD_SAMPLE) {
            self.unread.clear();
            self.read(&block);
        } else {
            if self.unread.len() == LAST_BLOCKS {
                self.unread.pop_front();
            }
            self.unread.push_back(block);
        }
    }

    /// The last error wins, as it is the one that the command ended on, unless an earlier one says more.
    fn read(&mut self, block: &[u8]) {
        let entries = entries::split(&String::from_utf8_lossy(block));
        let suspects = entries
            .into_iter()
            .rev()
            .filter_map(|entry| Some((signs::judge(&entry)?, entry)));
        let mut best: Option<LoggedError> = None;
        for (sign, entry) in suspects.take(DIAGNOSES_PER_BLOCK) {
            // No reset time lies after the end of time, so the choice does not depend on a clock.
            let diagnosis = diagnose(
                None,
                &HeaderMap::new(),
                &entry.text,
                DateTime::<Utc>::MAX_UTC,
            );
            let Some(weight) = weight(&diagnosis, sign, &entry.text) else {
                continue;
            };
            if best.as_ref().is_none_or(|best| weight > best.weight) {
                best = Some(LoggedError {
                    weight,
                    text: entry.text,
                    context: entry.context,
                });
            }
            if weight == CLEAR {
                break;
            }
        }
        self.best = self
            .best
            .take()
            .into_iter()
            .chain(best)
            .max_by_key(|finding| finding.weight);
    }
}

/// Half a line, or half a nested passage, could pass for something that it is not. The block before had all of it.
fn outermost_line(seam: &[u8]) -> Option<usize> {
    let indent = |end: &usize| {
        seam[end + 1..]
            .iter()
            .position(|byte| !byte.is_ascii_whitespace())
            .unwrap_or(usize::MAX)
    };
    memchr::memchr_iter(b'\n', seam).min_by_key(indent)
}

const CLEAR: u8 = 3;

fn weight(diagnosis: &Diagnosis, sign: Sign, text: &str) -> Option<u8> {
    match diagnosis.class {
        // Scripts also print their limits when all is well.
        class
            if class.is_spent_quota()
                && diagnosis.status.is_none()
                && !signs::SPENT.is_in(text) =>
        {
            None
        }
        Class::Other if sign == Sign::Client => Some(0),
        Class::Other => (diagnosis.status.is_some()
            && (sign == Sign::Api || signs::API.is_in(text)))
        .then_some(0),
        Class::Ambiguous429 | Class::Empty => Some(1),
        // Possibly the start of a daily quota's error, cut before it says so.
        Class::RateLimited if diagnosis.measure.is_none() => Some(2),
        _ => Some(CLEAR),
    }
}
