//! Splits the bytes of a provider's reply into JSON values, for translation.
//!
//! The reply may be a stream of server-sent events or plain JSON. Both forms are always read, regardless of which one
//! the request asked for.

use serde_json::Value;

use super::values::as_list;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// How the lines of an event begin that hold no data. The last is a comment.
const IGNORED_LINES: [&[u8]; 4] = [b"event:", b"id:", b"retry:", b":"];

#[derive(Default)]
pub struct ReplyReader {
    /// The line whose end has not arrived yet.
    line: Vec<u8>,
    /// The data of the event that is not yet whole JSON.
    event_data: Vec<u8>,
    /// The lines that belong to no event: a whole reply, or the error with which Gemini ends a stream.
    plain_body: Vec<u8>,
    saw_bad_json: bool,
}

impl ReplyReader {
    /// Takes the next bytes, which may end anywhere, and returns the events that they complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Value> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|byte| b"\r\n".contains(byte)) {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") || piece.ends_with(b"\r") {
                events.extend(self.end_line());
            }
        }
        events
    }

    /// Returns what was left when the reply ended: an event without a line end, and the plain JSON.
    pub fn finish(&mut self) -> Vec<Value> {
        let mut events = Vec::new();
        events.extend(self.end_line());
        if self.has_plain_body() {
            match serde_json::from_slice(&self.plain_body) {
                Ok(body) => events.extend_from_slice(as_list(&body)),
                Err(_) => self.saw_bad_json = true,
            }
        }
        events
    }

    pub fn has_plain_body(&self) -> bool {
        !self.plain_body.is_empty()
    }

    /// After `finish`, whether some of the reply was not JSON, or it ended in the middle of an event.
    pub fn is_damaged(&self) -> bool {
        self.saw_bad_json || !self.event_data.is_empty()
    }

    /// Reads the current line, and returns the event that it completes, if any.
    fn end_line(&mut self) -> Option<Value> {
        let line = std::mem::take(&mut self.line);
        let line = line
            .strip_prefix(BYTE_ORDER_MARK)
            .unwrap_or(&line)
            .trim_ascii();
        if let Some(data) = line.strip_prefix(b"data:") {
            return self.add_data(data.trim_ascii());
        }
        if !IGNORED_LINES.iter().any(|start| line.starts_with(start)) {
            self.plain_body.extend_from_slice(line);
        }
        None
    }

    /// Adds the text of one `data:` line to the current event, and returns the event once it is whole JSON.
    fn add_data(&mut self, data: &[u8]) -> Option<Value> {
        if data == b"[DONE]" {
            return None;
        }
        self.event_data.extend_from_slice(data);
        let event = match serde_json::from_slice(&self.event_data) {
            Ok(event) => Some(event),
            // An event's data may go on in the next line.
            Err(error) if error.is_eof() => return None,
            Err(_) => {
                self.saw_bad_json = true;
                None
            }
        };
        self.event_data.clear();
        event
    }
}
