//! Lays text out for a terminal.

use std::io::{IsTerminal, Write};

use guard_base::env::Env;
use guard_base::text::inert;

const WIDTH: usize = 80;

#[derive(Clone, Copy)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Good = 32,
    Warning = 33,
}

pub struct Screen {
    text: String,
    coloured: bool,
}

impl Screen {
    pub fn new(env: &Env) -> Self {
        let understands =
            env.get("TERM").is_some_and(|term| term != "dumb") || env.get("WT_SESSION").is_some();
        let coloured =
            understands && env.get("NO_COLOR").is_none() && std::io::stdout().is_terminal();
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

    /// Wraps `text` behind `lead`. Of the lead, only a quotation bar is repeated on later lines.
    pub fn say(&mut self, lead: &str, style: Style, text: &str) {
        let hanging = lead.replace(|c| c != '│', " ");
        let room = WIDTH.saturating_sub(lead.chars().count());
        for (number, line) in inert(text)
            .split('\n')
            .flat_map(|line| wrap(line, room))
            .enumerate()
        {
            self.line(if number == 0 { lead } else { &hanging }, style, &line);
        }
    }

    /// Unwrapped, so that it can be copied.
    pub fn line(&mut self, lead: &str, style: Style, text: &str) {
        let text = inert(text);
        let line = match self.coloured && !text.is_empty() {
            true => format!("{lead}\x1b[{}m{text}\x1b[0m", style as u8),
            false => format!("{lead}{text}"),
        };
        self.text.extend([line.trim_end(), "\n"]);
    }

    pub fn flush(&mut self) {
        // A reader that has gone, such as `head`, must not end the rehearsal midway.
        let _ = std::io::stdout().write_all(std::mem::take(&mut self.text).as_bytes());
    }
}

fn wrap(line: &str, room: usize) -> Vec<String> {
    // Later lines start under the text of an indented line or a list item.
    let marker = line.len() - line.trim_start_matches(' ').trim_start_matches("- ").len();
    let indent = " ".repeat(marker.min(room / 2));
    let mut lines = vec![String::new()];
    for word in line.split_inclusive(' ') {
        let fits = |last: &str| {
            last.trim().is_empty() || last.chars().count() + word.trim_end().chars().count() <= room
        };
        match lines.last_mut().filter(|last| fits(last)) {
            Some(last) => last.push_str(word),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines
        .iter()
        .map(|line| line.trim_end().to_owned())
        .collect()
}
