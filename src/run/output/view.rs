//! What is kept of a command's output.

use std::collections::VecDeque;

use chrono::{DateTime, Utc};
use memchr::memchr;

use guard_io::console::Stream;
use guard_wire::diagnosis::Diagnosis;
use guard_wire::logs::LogScanner;

const TAIL: usize = 64 * 1024;
const MOST_CHUNKS: usize = 4096;

#[derive(Default)]
pub struct View {
    tail: VecDeque<u8>,
    tail_is_cut: bool,
    /// When each of the latest chunks came, and its length, newest first.
    chunks: VecDeque<(DateTime<Utc>, usize)>,
    /// For standard output and standard error.
    scanners: [LogScanner; 2],
    /// Standard error has stopped in the middle of a line.
    pub line_is_open: bool,
    pub write_error: Option<String>,
}

/// What is left of the output at the end.
#[derive(Default)]
pub struct CapturedOutput {
    /// Whole last lines, but for one that was longer than all we keep.
    pub tail: String,
    pub provider_error: Option<(Diagnosis, String)>,
    /// Why some of it could not be passed on.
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

    pub fn into_seen(mut self, now: DateTime<Utc>) -> CapturedOutput {
        let bytes = self.tail.make_contiguous();
        // A line cut at its start could show the end of a secret.
        let whole_from = memchr(b'\n', bytes)
            .filter(|at| at + 1 < bytes.len())
            .map_or(bytes.len() / 2, |at| at + 1);
        CapturedOutput {
            tail: String::from_utf8_lossy(&bytes[if self.tail_is_cut { whole_from } else { 0 }..])
                .into_owned(),
            provider_error: LogScanner::finish_all(self.scanners, now),
            write_error: self.write_error,
            chunks: self.chunks,
        }
    }
}

impl CapturedOutput {
    /// The end of the tail that was printed after `at`.
    pub fn since(&self, at: DateTime<Utc>) -> &str {
        let length: usize = self
            .chunks
            .iter()
            .take_while(|(came, _)| *came >= at)
            .map(|(_, length)| length)
            .sum();
        &self.tail[self
            .tail
            .ceil_char_boundary(self.tail.len().saturating_sub(length))..]
    }
}
