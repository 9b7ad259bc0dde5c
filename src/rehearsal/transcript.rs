//! The guard's decisions, from its journal, and the end of the command's own output.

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
    /// Each refusal, what the guard did about it, and how often.
    pub decisions: IndexMap<String, IndexMap<String, u32>>,
    /// How long requests waited while no model was left.
    pub waits: Vec<String>,
    pub output: Tail,
    pub errors: Tail,
    /// The command could not be started.
    pub never_started: bool,
}

#[derive(Default)]
pub struct Tail {
    last: VecDeque<String>,
    left_out: u64,
}

impl Tail {
    fn push(&mut self, line: &str) {
        self.last.push_back(cut(line, LINE_WIDTH));
        if self.last.len() > TAIL_LINES {
            self.last.pop_front();
            self.left_out += 1;
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let gap = (self.left_out > 0).then(|| format!("[… {} earlier]", self.left_out));
        gap.into_iter().chain(self.last.iter().cloned()).collect()
    }
}

impl Transcript {
    pub fn read(
        events: impl Iterator<Item = Event>,
        stdout: impl BufRead,
        stderr: impl BufRead,
    ) -> Self {
        let mut transcript = Self::default();
        lines(stdout).for_each(|line| transcript.output.push(&line));
        lines(stderr).for_each(|line| transcript.errors.push(&line));
        // A pause accounts for the wait that follows it.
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

fn lines(mut reader: impl BufRead) -> impl Iterator<Item = String> {
    let next = move || {
        let mut line = Vec::new();
        reader
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|size| *size > 0)?;
        Some(String::from_utf8_lossy(&line).trim_end().to_owned())
    };
    std::iter::from_fn(next).filter(|line| !line.is_empty())
}
