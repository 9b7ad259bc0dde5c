//! Cuts a reply's body into abridged events for `body::BodyJudge`, in bounded memory. The body may be a stream of
//! server-sent events, a JSON array, JSON lines or one JSON object.
//!
//! A JSON parser needs the whole value, and one event can hold a 50 MB image. So this only follows strings and
//! brackets, and keeps the start of each string; what is left is small enough to parse.

use serde::de::IgnoredAny;

use super::idle;

/// How much of each string is kept.
const STRING_BYTES: usize = 16 * 1024;
/// An event that is larger than this after abridging, or deeper than `DEPTH`, is not read.
const EVENT_BYTES: usize = 512 * 1024;
/// How much is kept of a line outside any JSON object, such as `event: error`.
const LINE_BYTES: usize = 4096;
const DEPTH: usize = 100;
const BOM: &[u8] = b"\xEF\xBB\xBF";

/// One piece of a body.
pub enum BodyEvent<'a> {
    /// A complete event, abridged.
    Json(&'a [u8]),
    /// The start of an event that is still arriving and already large, closed so that it parses.
    Preview(&'a [u8]),
    /// What had arrived of an event that broke off, closed so that it parses.
    Cut(&'a [u8]),
    /// The data of an event named `error`.
    Error(&'a [u8]),
    /// An event that was not read, because it is over `EVENT_BYTES` or `DEPTH`. No error is that large or deep.
    Opaque,
    /// The body is in none of the formats, such as a web page.
    Foreign,
    /// The `[DONE]` that ends some streams.
    Done,
}

/// The state of the cutter between two chunks of the body.
#[derive(Default)]
pub struct Events {
    /// The current line, between events.
    line: Vec<u8>,
    /// The abridged text of the open event.
    json: Vec<u8>,
    /// The brackets that would close the open event, outermost first. It is empty between events.
    closers: Vec<u8>,
    /// The length of `json` up to its last comma or bracket. If the event breaks off, it can be cut back to here and
    /// closed.
    whole_length: usize,
    /// The length so far of the string that is open, before abridging.
    open_string: Option<usize>,
    /// The last byte was a backslash inside a string.
    escaped: bool,
    /// The open event has just had a line break, so a new `data:` may follow.
    line_start: bool,
    /// The open event followed `data:`.
    server_sent: bool,
    /// The line `event: error` came before the open event.
    named_error: bool,
    /// A line such as `event: ping` came before the open event, so its data means nothing.
    named_idle: bool,
    /// Something other than blank lines has arrived.
    started: bool,
    /// The rest of the body is ignored.
    has_given_up: bool,
}

impl Events {
    pub fn push(&mut self, mut bytes: &[u8], emit: &mut impl FnMut(BodyEvent)) {
        self.json.reserve(bytes.len().min(STRING_BYTES));
        while !self.has_given_up
            && let Some((&byte, rest)) = bytes.split_first()
        {
            bytes = match self.open_string {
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

    /// Whether the bytes so far end in something that yields no event yet: a string, such as a picture's, or a body
    /// that cannot be followed.
    pub fn is_in_long_piece(&self) -> bool {
        self.open_string.is_some() || self.has_given_up
    }

    /// Drops the open event.
    fn give_up(&mut self) {
        // A server-sent stream can be followed again from its next line. The colon makes the rest of this line a
        // comment.
        let line = if self.server_sent {
            b":".to_vec()
        } else {
            Vec::new()
        };
        *self = Self {
            line,
            has_given_up: !self.server_sent,
            server_sent: self.server_sent,
            started: true,
            ..Self::default()
        };
    }

    /// The current line so far, trimmed.
    fn prefix(&self) -> &[u8] {
        self.line
            .strip_prefix(BOM)
            .unwrap_or(&self.line)
            .trim_ascii()
    }

    /// Takes one byte outside any JSON object.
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
            // The brackets and commas of an array of events are dropped.
            b'[' | b']' | b',' if matches!(self.prefix(), b"" | b"data:") => {}
            b' ' | b'\t' if self.line.is_empty() => {}
            _ if self.line.len() < LINE_BYTES => self.line.push(byte),
            // A first line of over `LINE_BYTES` is judged now, since its end may never come.
            _ if !self.started => self.end_line(emit),
            _ => {}
        }
    }

    fn end_line(&mut self, emit: &mut impl FnMut(BodyEvent)) {
        let line = self.prefix();
        let (name, value) =
            line.split_at(memchr::memchr(b':', line).map_or(line.len(), |colon| colon + 1));
        let blank = line.is_empty();
        let value = value.trim_ascii();
        match name {
            b"event:" => {
                let is_idle = idle::is_ping(&String::from_utf8_lossy(value));
                self.named_error = value == b"error";
                self.named_idle = is_idle;
            }
            b"data:" if self.named_error => emit(BodyEvent::Error(value)),
            // `between` has dropped the opening bracket of `[DONE]`.
            b"data:" if value == b"DONE]" => emit(BodyEvent::Done),
            // Data that is no object still shows that something has arrived.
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

    /// Takes one byte inside a JSON object but outside its strings.
    fn in_object(&mut self, byte: u8, emit: &mut impl FnMut(BodyEvent)) {
        match byte {
            // A blank line ends a server-sent event, even if its JSON is still open.
            b'\n' if self.server_sent && self.line_start => return self.end_event(emit),
            b'\n' => {
                self.line_start = true;
                return;
            }
            b' ' | b'\t' | b'\r' => return,
            // An event's data may go on over several lines, each with its own `data:`. These two arms drop that word
            // and its colon.
            b'd' | b'a' | b't' if self.server_sent && self.line_start => return,
            b':' if self.server_sent && self.line_start => {
                self.line_start = false;
                return;
            }
            b'"' => self.open_string = Some(0),
            b'{' => self.closers.push(b'}'),
            b'[' => self.closers.push(b']'),
            b'}' | b']' => {
                self.closers.pop();
            }
            _ => {}
        }
        self.line_start = false;
        self.json.push(byte);
        match byte {
            b',' => self.whole_length = self.json.len() - 1,
            b'{' | b'[' | b'}' | b']' => self.whole_length = self.json.len(),
            _ => {}
        }
        if self.closers.is_empty() {
            self.end_event(emit);
        }
    }

    /// Takes a run of plain bytes inside a string, or else one quotation mark, backslash or line break. Returns the
    /// rest. `length` is the string's length so far.
    fn in_string<'b>(
        &mut self,
        bytes: &'b [u8],
        length: usize,
        emit: &mut impl FnMut(BodyEvent),
    ) -> &'b [u8] {
        let escaped = std::mem::take(&mut self.escaped);
        // `plain` counts the bytes with no special meaning, as the one after a backslash is. If it is 0, `taken` is one
        // quotation mark, backslash or line break.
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
                self.open_string = None;
                return rest;
            }
            (0, b"\n") if self.server_sent => {
                self.end_event(emit);
                return rest;
            }
            (0, b"\n") => {
                if length < STRING_BYTES {
                    self.json.push(b' ');
                }
            }
            _ => {
                self.escaped = plain == 0;
                let room = STRING_BYTES.saturating_sub(length);
                self.json.extend_from_slice(&taken[..taken.len().min(room)]);
            }
        }
        let grown = length.saturating_add(taken.len());
        self.open_string = Some(grown);
        // A huge string, such as an image, is reported once before it ends, so that the judge need not wait for it.
        if length <= EVENT_BYTES && grown > EVENT_BYTES {
            emit(BodyEvent::Preview(&self.closed()));
        }
        rest
    }

    /// The open event with its string and brackets closed, so that it parses.
    fn closed(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        if self.open_string.is_some() {
            drop_cut_escape(&mut json);
            json.push(b'"');
        }
        json.extend(self.closers.iter().rev());
        if serde_json::from_slice::<IgnoredAny>(&json).is_err() {
            json.truncate(self.whole_length);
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
            _ if self.named_idle => BodyEvent::Json(b"null"),
            (true, _) => BodyEvent::Error(&self.json),
            (false, true) => BodyEvent::Cut(&self.json),
            (false, false) => BodyEvent::Json(&self.json),
        });
        self.json.clear();
        self.closers.clear();
        self.open_string = None;
        self.escaped = false;
        self.named_error = false;
        self.named_idle = false;
        self.line_start = false;
    }
}

/// Takes escapes off the end of a cut string, as the last may be half of one, or half of a surrogate pair.
fn drop_cut_escape(json: &mut Vec<u8>) {
    let opening = memchr::memrchr(b'"', json).map_or(0, |quote| quote + 1);
    // The longest escape, a surrogate pair such as `\ud83d\ude00`, has 12 bytes.
    let tail = json.len().saturating_sub(12).max(opening);
    if let Some(offset) = memchr::memchr(b'\\', &json[tail..]) {
        json.truncate(tail + offset);
        while json.pop_if(|byte| *byte == b'\\').is_some() {}
    }
    // The escapes from `\ud800` to `\udbff` are first halves, which do not parse alone.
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
