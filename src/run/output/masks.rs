//! Learns the secrets that a command declares to the runner with `add-mask`.

use std::sync::LazyLock;

use memchr::{memchr, memmem, memrchr};
use regex::bytes::Regex;

use guard_base::secrets::Secrets;

const LONGEST_LINE: usize = 64 * 1024;

/// The runner takes any letter case, and properties after the name.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)::add-mask(?: [^:\n]{0,80})?::|##\[add-mask(?: [^\]\n]{0,80})?\]")
        .expect("a constant pattern")
});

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

    pub fn push(&mut self, chunk: &[u8]) {
        let (lines, open) = chunk.split_at(memrchr(b'\n', chunk).map_or(0, |at| at + 1));
        if !lines.is_empty() {
            self.line.extend_from_slice(lines);
            self.learn();
            self.line.clear();
        }
        let room = LONGEST_LINE.saturating_sub(self.line.len());
        self.line.extend_from_slice(&open[..open.len().min(room)]);
    }

    /// Each value ends at the next command, so that the work is no more than the line is long.
    fn learn(&self) {
        if [&b"::"[..], b"##["]
            .iter()
            .all(|start| memmem::find(&self.line, start).is_none())
        {
            return;
        }
        for rest in COMMAND.split(&self.line).skip(1) {
            let value = String::from_utf8_lossy(&rest[..memchr(b'\n', rest).unwrap_or(rest.len())]);
            self.secrets.add(
                &value
                    .replace("%0D", "\r")
                    .replace("%0A", "\n")
                    .replace("%25", "%"),
            );
        }
    }
}
