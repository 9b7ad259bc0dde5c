//! Watches a command's output for `::add-mask::VALUE`, by which it declares a secret to the runner. The guard then
//! keeps that value out of its own reports too.

use std::sync::LazyLock;

use memchr::{memchr, memmem, memrchr};
use regex::bytes::Regex;

use guard_base::secrets::Secrets;

/// The most bytes that are kept of a line whose end has not come yet.
const LONGEST_LINE: usize = 64 * 1024;

/// Matches what comes before the value, in both forms of the runner's command: `::add-mask::` and `##[add-mask]`. The
/// runner takes any letter case, and properties after the name, as in `::add-mask a=b::`.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)::add-mask(?: [^:\n]{0,80})?::|##\[add-mask(?: [^\]\n]{0,80})?\]")
        .expect("a constant pattern")
});

/// Reads one stream of output, line by line.
pub struct Masks {
    secrets: Secrets,
    /// The start of a line whose end has not come yet.
    line: Vec<u8>,
}

impl Masks {
    pub fn new(secrets: Secrets) -> Self {
        Self {
            secrets,
            line: Vec::new(),
        }
    }

    /// Takes the next piece of output, which may begin or end in the middle of a line.
    pub fn push(&mut self, chunk: &[u8]) {
        let behind_last_line = memrchr(b'\n', chunk).map_or(0, |at| at + 1);
        let (lines, open) = chunk.split_at(behind_last_line);
        if !lines.is_empty() {
            self.line.extend_from_slice(lines);
            self.learn();
            self.line.clear();
        }
        let room = LONGEST_LINE.saturating_sub(self.line.len());
        self.line.extend_from_slice(&open[..open.len().min(room)]);
    }

    /// Learns the secrets in the whole lines that `line` now holds.
    fn learn(&self) {
        // Most output has no command at all, and so never costs the compiling of the pattern.
        let contains = |text: &[u8]| memmem::find(&self.line, text).is_some();
        if !contains(b"::") && !contains(b"##[") {
            return;
        }
        // A value also ends at the next command, so that a line full of commands is still read only once.
        for rest in COMMAND.split(&self.line).skip(1) {
            let line_end = memchr(b'\n', rest).unwrap_or(rest.len());
            let escaped = String::from_utf8_lossy(&rest[..line_end]);
            // The runner undoes the same three escapes.
            let value = escaped
                .replace("%0D", "\r")
                .replace("%0A", "\n")
                .replace("%25", "%");
            self.secrets.add(&value);
        }
    }
}
