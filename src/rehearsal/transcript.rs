//! Collects what a rehearsal shows of one run: the guard's decisions, from its journal of events, and the end of the
//! command's own output.

use std::collections::VecDeque;
use std::io::{BufRead, Read};

use indexmap::IndexMap;

use guard_base::text::{cut, span};
use guard_core::record::event::{Event, GatewayEvent, Reaction};
use guard_core::record::log;
use guard_core::record::outcome::Exit;
use guard_wire::advice;

const TAIL_LINES: usize = 12;
const LINE_WIDTH: usize = 300;
/// A longer line is read as several.
const LONGEST_LINE: u64 = 64 * 1024;

#[derive(Default)]
pub struct Transcript {
    /// For each cause of a refusal (a provider's error reply), what the guard did about it, and how often.
    pub decisions: IndexMap<String, IndexMap<String, u32>>,
    /// The length of each wait while no model could be used, as text.
    pub waits: Vec<String>,
    pub output: Tail,
    pub errors: Tail,
    /// Whether the command could not be started.
    pub never_started: bool,
}

/// The last lines of one stream of output.
#[derive(Default)]
pub struct Tail {
    last: VecDeque<String>,
    left_out: u64,
}

impl Tail {
    /// Reads to the end, and leaves out blank lines.
    fn read(mut reader: impl BufRead) -> Self {
        let mut tail = Self::default();
        loop {
            let mut bytes = Vec::new();
            let length = reader
                .by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut bytes);
            if matches!(length, Ok(0) | Err(_)) {
                return tail;
            }
            let text = String::from_utf8_lossy(&bytes);
            let line = text.trim_end();
            if !line.is_empty() {
                tail.push(line);
            }
        }
    }

    fn push(&mut self, line: &str) {
        self.last.push_back(cut(line, LINE_WIDTH));
        if self.last.len() > TAIL_LINES {
            self.last.pop_front();
            self.left_out += 1;
        }
    }

    /// The lines, behind a note of how many were left out, if any were.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.left_out > 0 {
            lines.push(format!("[… {} earlier]", self.left_out));
        }
        lines.extend(self.last.iter().cloned());
        lines
    }
}

impl Transcript {
    pub fn read(
        events: impl Iterator<Item = Event>,
        stdout: impl BufRead,
        stderr: impl BufRead,
    ) -> Self {
        let mut transcript = Self {
            output: Tail::read(stdout),
            errors: Tail::read(stderr),
            ..Self::default()
        };
        // Where the guard reacts to a refusal by pausing the model, `decisions` shows that. The wait that follows is
        // left out of `waits`, so that it is not shown twice.
        let mut paused = false;
        for event in events {
            match event {
                Event::Gateway(GatewayEvent::Refused {
                    failure,
                    reaction: Some(reaction),
                    ..
                }) => {
                    paused = matches!(reaction, Reaction::Pause(_));
                    let reactions = transcript
                        .decisions
                        .entry(advice::cause(&failure.diagnosis))
                        .or_default();
                    *reactions.entry(log::reaction(&reaction)).or_default() += 1;
                }
                Event::Gateway(GatewayEvent::Waiting(length)) if !paused => {
                    transcript.waits.push(span(length))
                }
                Event::AttemptEnded(attempt) => {
                    transcript.never_started = matches!(attempt.exit, Some(Exit::NotStarted(_)))
                }
                _ => {}
            }
        }
        transcript
    }
}
