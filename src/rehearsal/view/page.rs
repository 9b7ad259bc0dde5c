//! Lays a rehearsal's text out for a terminal: wrapped, in colour where that works, and without any control characters
//! that came with it.

use std::io::{IsTerminal, Write};

use guard_base::env::Env;
use guard_base::text::inert;

const WIDTH: usize = 80;

/// Each number is the style's ANSI code.
#[derive(Clone, Copy)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Good = 32,
    Warning = 33,
}

/// Collects text until `flush` prints it.
pub struct Screen {
    text: String,
    coloured: bool,
}

impl Screen {
    pub fn new(env: &Env) -> Self {
        // Windows Terminal shows colour too, and is recognised by `WT_SESSION`.
        let knows_colour =
            env.get("TERM").is_some_and(|term| term != "dumb") || env.get("WT_SESSION").is_some();
        let coloured =
            knows_colour && env.get("NO_COLOR").is_none() && std::io::stdout().is_terminal();
        Self {
            text: String::new(),
            coloured,
        }
    }

    pub fn gap(&mut self) {
        self.text.push('\n');
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.say("", Style::Bold, text);
    }

    /// Adds `text`, wrapped, with `lead` before its first line. Later lines are indented as far, and repeat any `│` in
    /// the lead, which marks a quotation.
    pub fn say(&mut self, lead: &str, style: Style, text: &str) {
        let hanging = lead.replace(|c| c != '│', " ");
        let room = WIDTH.saturating_sub(lead.chars().count());
        let text = inert(text);
        let lines = text.split('\n').flat_map(|line| wrap(line, room));
        for (number, line) in lines.enumerate() {
            let lead = if number == 0 { lead } else { &hanging };
            self.line(lead, style, &line);
        }
    }

    /// Adds one line without wrapping it, so that it can be copied.
    pub fn line(&mut self, lead: &str, style: Style, text: &str) {
        let text = inert(text);
        let line = if self.coloured && !text.is_empty() {
            format!("{lead}\x1b[{}m{text}\x1b[0m", style as u8)
        } else {
            format!("{lead}{text}")
        };
        self.text.extend([line.trim_end(), "\n"]);
    }

    pub fn flush(&mut self) {
        // A reader that has gone, such as `head`, must not end the rehearsal midway.
        let _ = std::io::stdout().write_all(std::mem::take(&mut self.text).as_bytes());
    }
}

/// Breaks `line` at spaces into lines of at most `room` characters. A longer word stays whole.
fn wrap(line: &str, room: usize) -> Vec<String> {
    // Later lines start under the text of an indented line or a list item.
    let marker = line.len() - line.trim_start_matches(' ').trim_start_matches("- ").len();
    let indent = " ".repeat(marker.min(room / 2));
    let mut lines = Vec::new();
    let mut current = String::new();
    for word in line.split_inclusive(' ') {
        let width = current.chars().count() + word.trim_end().chars().count();
        if width > room && !current.trim().is_empty() {
            lines.push(current.trim_end().to_owned());
            current = indent.clone();
        }
        current.push_str(word);
    }
    lines.push(current.trim_end().to_owned());
    lines
}
