//! Keeps what the report needs of a command's output, in bounded memory: its last lines, and any provider's error that
//! it printed.

use std::collections::VecDeque;

use chrono::{DateTime, Utc};
use memchr::memchr;

use guard_io::console::Stream;
use guard_wire::diagnosis::Diagnosis;
use guard_wire::logs::LogScanner;

/// How many of the last bytes are kept.
const TAIL: usize = 64 * 1024;
/// For about this many of the latest chunks, the time at which they came is kept.
const MOST_CHUNKS: usize = 4096;

/// What has been kept so far, while the command runs.
#[derive(Default)]
pub struct View {
    tail: VecDeque<u8>,
    /// Whether earlier output has been dropped.
    tail_is_cut: bool,
    /// When each of the latest chunks came, and its length, newest first.
    chunks: VecDeque<(DateTime<Utc>, usize)>,
    /// These look for a provider's error, in standard output and in standard error.
    scanners: [LogScanner; 2],
    /// Whether standard error has stopped in the middle of a line.
    pub line_is_open: bool,
    /// Why some of the output could not be passed on.
    pub write_error: Option<String>,
}

/// What is left of the output at the end.
#[derive(Default)]
pub struct CapturedOutput {
    /// The last lines. They are whole, unless a single line was longer than all that is kept.
    pub tail: String,
    /// A provider's error that the command printed: what it means, and its text.
    pub provider_error: Option<(Diagnosis, String)>,
    /// Why some of the output could not be passed on.
    pub write_error: Option<String>,
    chunks: VecDeque<(DateTime<Utc>, usize)>,
}

impl View {
    pub fn push(&mut self, stream: Stream, chunk: &[u8], now: DateTime<Utc>) {
        self.scanners[stream as usize].push(chunk);
        self.tail.extend(chunk);
        let excess = self.tail.len().saturating_sub(TAIL);
        self.tail_is_cut |= excess > 0;
        self.tail.drain(..excess);
        self.chunks.truncate(MOST_CHUNKS);
        self.chunks.push_front((now, chunk.len()));
    }

    pub fn finish(mut self, now: DateTime<Utc>) -> CapturedOutput {
        let mut tail: &[u8] = self.tail.make_contiguous();
        if self.tail_is_cut {
            tail = without_cut_line(tail);
        }
        CapturedOutput {
            tail: String::from_utf8_lossy(tail).into_owned(),
            provider_error: LogScanner::finish_all(self.scanners, now),
            write_error: self.write_error,
            chunks: self.chunks,
        }
    }
}

/// Drops the first line, which has lost its start and so could show the end of a secret that is no longer recognised.
/// If that is the only line, its first half is dropped.
fn without_cut_line(tail: &[u8]) -> &[u8] {
    match memchr(b'\n', tail) {
        Some(line_end) if line_end + 1 < tail.len() => &tail[line_end + 1..],
        _ => &tail[tail.len() / 2..],
    }
}

impl CapturedOutput {
    /// The part of `tail` that was printed at or after the time `at`.
    pub fn since(&self, at: DateTime<Utc>) -> &str {
        let length: usize = self
            .chunks
            .iter()
            .take_while(|(came, _)| *came >= at)
            .map(|(_, length)| length)
            .sum();
        let start = self.tail.len().saturating_sub(length);
        &self.tail[self.tail.ceil_char_boundary(start)..]
    }
}
