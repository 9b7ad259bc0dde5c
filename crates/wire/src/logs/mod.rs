//! Finds a provider's error in what a command printed. This is how the guard explains a failure whose requests did not
//! pass through the gateway, its local proxy.
//!
//! The output is taken in blocks. `words` cheaply picks out the suspect blocks, which are those that may hold an error.
//! `entries` cuts those into messages, and `signs` keeps the messages that are errors of a model's API. The error that
//! says the most about the cause is diagnosed.

mod alternatives;
pub mod entries;
#[cfg(test)]
mod pattern_tests;
mod quoted;
pub(crate) mod signs;
mod source;
#[cfg(test)]
mod tests;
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
/// The first this many suspect blocks are all read closely as they arrive. Any more count as a flood, of which only
/// some are read, so that the command is not slowed down.
const FREE_READINGS: u64 = 64;
/// In a flood, one suspect block in this many is read.
const FLOOD_SAMPLE: u64 = 1024;
/// This many of a flood's last suspect blocks are kept, and read when the output ends.
const LAST_BLOCKS: usize = 4;
/// The most errors of one block that are diagnosed, counted from its end.
const DIAGNOSES_PER_BLOCK: usize = 24;

/// Finds a provider's error in a command's output, in bounded memory.
#[derive(Default)]
pub struct LogScanner {
    block: Vec<u8>,
    /// Whether the block starts with the end of an earlier one.
    continued: bool,
    /// How many blocks so far may have held an error.
    suspects: u64,
    /// The latest suspect blocks of a flood, which are read when the output ends.
    unread: VecDeque<Vec<u8>>,
    best: Option<LoggedError>,
}

struct LoggedError {
    weight: Weight,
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

    /// Like `finish`, over several streams, since a script may print the whole error to one and a bare status to
    /// another. On a tie the last stream wins.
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
        let mut start = 0;
        if self.continued
            && let Some(seam) = self.block.get(..OVERLAP_BYTES)
        {
            start = outermost_line(seam).unwrap_or(0);
        }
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

    /// Looks for a better error in `block`. The last error wins, as it is the one that the command ended on, unless an
    /// earlier one says more.
    fn read(&mut self, block: &[u8]) {
        let entries = entries::split(&String::from_utf8_lossy(block));
        let suspects = entries
            .into_iter()
            .rev()
            .filter_map(|entry| Some((signs::judge(&entry)?, entry)));
        let mut best: Option<LoggedError> = None;
        for (sign, entry) in suspects.take(DIAGNOSES_PER_BLOCK) {
            // With the latest possible time as "now", no reset lies ahead, so the choice does not depend on a clock.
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
            if weight == Weight::Clear {
                break;
            }
        }
        if let Some(found) = best
            && self
                .best
                .as_ref()
                .is_none_or(|earlier| found.weight >= earlier.weight)
        {
            self.best = Some(found);
        }
    }
}

/// Where to start reading a block: at the least indented line in `seam`, its overlap with the block before. Half a
/// line, or half a nested passage, could pass for something that it is not, and the block before had all of it.
fn outermost_line(seam: &[u8]) -> Option<usize> {
    let indent = |end: &usize| {
        seam[end + 1..]
            .iter()
            .position(|byte| !byte.is_ascii_whitespace())
            .unwrap_or(usize::MAX)
    };
    memchr::memchr_iter(b'\n', seam).min_by_key(indent)
}

/// How much a logged error says, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// A call to a model failed, for no known reason.
    Unexplained,
    /// It tells of a limit without saying which, or of an empty answer.
    Vague,
    /// It looks like a rate limit, but may be the start of a daily quota's error, cut before it says so.
    Likely,
    /// It names its cause.
    Clear,
}

/// The weight of the error in `text`, or `None` if it is no error after all.
fn weight(diagnosis: &Diagnosis, sign: Sign, text: &str) -> Option<Weight> {
    // Scripts also print their limits when all is well.
    let only_states_a_limit =
        diagnosis.class.is_spent_quota() && diagnosis.status.is_none() && !signs::SPENT.is_in(text);
    if only_states_a_limit {
        return None;
    }
    match diagnosis.class {
        // An error of no known class counts only if a model's client reports it, or if it has a status and shows an
        // API.
        Class::Other if sign == Sign::Client => Some(Weight::Unexplained),
        Class::Other => {
            let is_reply_of_api =
                diagnosis.status.is_some() && (sign == Sign::Api || signs::API.is_in(text));
            if is_reply_of_api {
                Some(Weight::Unexplained)
            } else {
                None
            }
        }
        Class::Ambiguous429 | Class::Empty => Some(Weight::Vague),
        Class::RateLimited if diagnosis.measure.is_none() => Some(Weight::Likely),
        Class::Overloaded
        | Class::RateLimited
        | Class::DailyQuota
        | Class::ZeroQuota
        | Class::ModelGone
        | Class::Billing
        | Class::Auth
        | Class::Region
        | Class::BadParameter
        | Class::TooLarge
        | Class::Truncated
        | Class::Malformed
        | Class::Blocked => Some(Weight::Clear),
    }
}
