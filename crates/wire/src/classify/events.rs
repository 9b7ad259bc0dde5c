//! Cuts an event stream, a JSON array, JSON lines or one JSON object into abridged events, in bounded memory.
//!
//! A JSON parser needs the whole value, and one event can hold a 50 MB image. So this only follows strings and
//! brackets, and keeps the start of each string; what is left is small enough to parse.

use serde::de::IgnoredAny;

const STRING_BYTES: usize = 16 * 1024;
const EVENT_BYTES: usize = 512 * 1024;
const LINE_BYTES: usize = 4096;
const DEPTH: usize = 100;
const BOM: &[u8] = b"\xEF\xBB\xBF";

pub enum BodyEvent<'a> {
    Json(&'a [u8]),
    /// The start of an event that is still arriving and already large, closed so that it parses.
    Preview(&'a [u8]),
    /// What had arrived of an event that broke off, closed so that it parses.
    Cut(&'a [u8]),
    /// The data of an event named `error`.
    Error(&'a [u8]),
    /// Larger or deeper than any error.
    Opaque,
    /// Not one of the formats.
    Foreign,
    /// The `[DONE]` that ends some streams.
    Done,
}

#[derive(Default)]
pub struct Events {
    /// The current line, between events.
    line: Vec<u8>,
    json: Vec<u8>,
    closers: Vec<u8>,
    /// How much of `json` is whole values, should the event be cut.
    whole: usize,
    /// The length of the open string so far.
    string: Option<usize>,
    escaped: bool,
    line_start: bool,
    server_sent: bool,
    named_error: bool,
    started: bool,
    opaque: bool,
}

impl Events {
    pub fn push(&mut self, mut bytes: &[u8], emit: &mut impl FnMut(BodyEvent)) {
        self.json.reserve(bytes.len().min(STRING_BYTES));
        while let Some((&byte, rest)) = bytes.split_first().filter(|_| !self.opaque) {
            bytes = match self.string {
                Some(length) => self.in_string(bytes, length, emit),
                None if self.closers.is_empty() => {
                    self.between(byte, emit);
                    rest
                }
                None => {
                    self.in_object(byte, emit);
                    rest
                }
            };
            if self.json.len() > EVENT_BYTES || self.closers.len() > DEPTH {
                self.give_up();
                emit(BodyEvent::Opaque);
            }
        }
    }

    pub fn finish(&mut self, emit: &mut impl FnMut(BodyEvent)) {
        if self.closers.is_empty() {
            self.end_line(emit)
        } else {
            self.end_event(emit)
        }
    }

    fn give_up(&mut self) {
        // A server-sent stream can be followed again from its next line.
        let line = if self.server_sent {
            b":".to_vec()
        } else {
            Vec::new()
        };
        *self = Self {
            line,
            opaque: !self.server_sent,
            server_sent: self.server_sent,
            started: true,
            ..Self::default()
        };
    }

    fn prefix(&self) -> &[u8] {
        self.line
            .strip_prefix(BOM)
            .unwrap_or(&self.line)
            .trim_ascii()
    }

    fn between(&mut self, byte: u8, emit: &mut impl FnMut(BodyEvent)) {
        match byte {
            b'\n' | b'\r' => self.end_line(emit),
            // Gemini ends a broken event stream with a bare JSON error, so an object may also start a line.
            b'{' if matches!(self.prefix(), b"" | b"data:") => {
                self.server_sent = !self.prefix().is_empty();
                self.started = true;
                self.line.clear();
                self.in_object(byte, emit);
            }
            b'[' | b']' | b',' if matches!(self.prefix(), b"" | b"data:") => {}
            b' ' | b'\t' if self.line.is_empty() => {}
            _ if self.line.len() < LINE_BYTES => self.line.push(byte),
            _ if !self.started => self.end_line(emit),
            _ => {}
        }
    }

    fn end_line(&mut self, emit: &mut impl FnMut(BodyEvent)) {
        let line = self.prefix();
        let (name, value) =
            line.split_at(memchr::memchr(b':', line).map_or(line.len(), |colon| colon + 1));
        let (blank, value) = (line.is_empty(), value.trim_ascii());
        match name {
            b"event:" => self.named_error = value == b"error",
            b"data:" if self.named_error => emit(BodyEvent::Error(value)),
            b"data:" if value == b"DONE]" => emit(BodyEvent::Done),
            b"data:" if !value.is_empty() => emit(BodyEvent::Json(b"null")),
            b"" | b":" | b"data:" | b"id:" | b"retry:" => {}
            _ if !self.started => {
                self.give_up();
                emit(BodyEvent::Foreign);
            }
            _ => {}
        }
        self.started |= !blank;
        self.line.clear();
    }

    fn in_object(&mut self, byte: u8, emit: &mut impl FnMut(BodyEvent)) {
        match byte {
            b'\n' if self.server_sent && self.line_start => return self.end_event(emit),
            b'\n' => return self.line_start = true,
            b' ' | b'\t' | b'\r' => return,
            // An event's data may go on over several lines, each with its own `data:`.
            b'd' | b'a' | b't' if self.server_sent && self.line_start => return,
            b':' if self.server_sent && self.line_start => return self.line_start = false,
            b'"' => self.string = Some(0),
            b'{' => self.closers.push(b'}'),
            b'[' => self.closers.push(b']'),
            b'}' | b']' => drop(self.closers.pop()),
            _ => {}
        }
        self.line_start = false;
        self.json.push(byte);
        match byte {
            b',' => self.whole = self.json.len() - 1,
            b'{' | b'[' | b'}' | b']' => self.whole = self.json.len(),
            _ => {}
        }
        if self.closers.is_empty() {
            self.end_event(emit);
        }
    }

    /// Takes bytes up to and including the next one that matters, and returns the rest.
    fn in_string<'b>(
        &mut self,
        bytes: &'b [u8],
        length: usize,
        emit: &mut impl FnMut(BodyEvent),
    ) -> &'b [u8] {
        let escaped = std::mem::take(&mut self.escaped);
        let plain = if escaped {
            1
        } else {
            memchr::memchr3(b'"', b'\\', b'\n', bytes).unwrap_or(bytes.len())
        };
        let (taken, rest) = bytes.split_at(plain.max(1));
        match (plain, taken) {
            (0, b"\"") => {
                if length >= STRING_BYTES {
                    drop_cut_escape(&mut self.json);
                }
                self.json.push(b'"');
                self.string = None;
                return rest;
            }
            (0, b"\n") if self.server_sent => {
                self.end_event(emit);
                return rest;
            }
            (0, b"\n") => {
                self.json.extend((length < STRING_BYTES).then_some(b' '));
            }
            _ => {
                self.escaped = plain == 0;
                self.json.extend_from_slice(
                    &taken[..taken.len().min(STRING_BYTES.saturating_sub(length))],
                );
            }
        }
        let grown = length.saturating_add(taken.len());
        self.string = Some(grown);
        if length <= EVENT_BYTES && grown > EVENT_BYTES {
            emit(BodyEvent::Preview(&self.closed()));
        }
        rest
    }

    fn closed(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        if self.string.is_some() {
            drop_cut_escape(&mut json);
            json.push(b'"');
        }
        json.extend(self.closers.iter().rev());
        if serde_json::from_slice::<IgnoredAny>(&json).is_err() {
            json.truncate(self.whole);
            json.extend(self.closers.iter().rev());
        }
        json
    }

    fn end_event(&mut self, emit: &mut impl FnMut(BodyEvent)) {
        let cut = !self.closers.is_empty();
        if cut {
            self.json = self.closed();
        }
        emit(match (self.named_error, cut) {
            (true, _) => BodyEvent::Error(&self.json),
            (false, true) => BodyEvent::Cut(&self.json),
            (false, false) => BodyEvent::Json(&self.json),
        });
        self.json.clear();
        self.closers.clear();
        (self.string, self.escaped, self.named_error, self.line_start) =
            (None, false, false, false);
    }
}

/// Takes escapes off the end of a cut string, as the last may be half of one, or half of a surrogate pair.
fn drop_cut_escape(json: &mut Vec<u8>) {
    let opening = memchr::memrchr(b'"', json).map_or(0, |quote| quote + 1);
    let tail = json.len().saturating_sub(12).max(opening);
    if let Some(offset) = memchr::memchr(b'\\', &json[tail..]) {
        json.truncate(tail + offset);
        while json.pop_if(|byte| *byte == b'\\').is_some() {}
    }
    if let Some(start) = json.len().checked_sub(6)
        && matches!(
            json[start..],
            [
                b'\\',
                b'u',
                b'd' | b'D',
                b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
                ..
            ]
        )
    {
        json.truncate(start);
        while json.pop_if(|byte| *byte == b'\\').is_some() {}
    }
}
