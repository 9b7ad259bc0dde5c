//! Finds the text and the tool arguments that a model wrote, in a reply of any API, whole or streamed. It can also
//! shorten the text in place, which is how leading reasoning is cut from an answer. The parent module judges what is
//! found.

use std::{collections::BTreeMap, ops::Range};

use itertools::Either;
use serde_json::Value;

/// All that the model wrote in one reply, with the pieces of a stream joined. A request may ask for several alternative
/// answers, each of which is called a candidate.
#[derive(Default)]
pub struct Written {
    /// The text of each candidate or message, by its index.
    pub texts: BTreeMap<u64, String>,
    /// The arguments of each tool call, by the index of the candidate and that of the call.
    pub arguments: BTreeMap<(u64, u64), String>,
}

/// What a string in the reply is a piece of. The numbers are keys in `Written`.
enum PieceKind {
    Text(u64),
    /// A whole text that the stream has already given in pieces, as the closing events of a Responses stream repeat it.
    /// It is not collected again, but it is shortened like the pieces.
    Echo,
    Arguments(u64, u64),
}

/// Is called with each string that the model wrote, and may change it.
type Visit<'a> = &'a mut dyn FnMut(PieceKind, &mut String);

impl Written {
    /// `None` if some of `body` cannot be read, or if it is only the first part of an answer.
    pub fn of(body: &[u8]) -> Option<Self> {
        let mut written = Self::default();
        for (_, event) in events(body) {
            let mut event = event?;
            if goes_on(&event) {
                return None;
            }
            visit(&mut event, &mut |piece_kind, piece| match piece_kind {
                PieceKind::Text(candidate) => {
                    written.texts.entry(candidate).or_default().push_str(piece)
                }
                PieceKind::Arguments(candidate, call) => {
                    written
                        .arguments
                        .entry((candidate, call))
                        .or_default()
                        .push_str(piece);
                }
                PieceKind::Echo => {}
            });
        }
        Some(written)
    }

    /// Cuts each text down to the range that `keep` picks, both here and in a copy of `body`, which it returns.
    /// Returns `None` if there is nothing to cut.
    pub fn shorten(&mut self, body: &[u8], keep: impl Fn(&str) -> Range<usize>) -> Option<Vec<u8>> {
        let mut cuts = BTreeMap::new();
        for (index, text) in &self.texts {
            cuts.insert(
                *index,
                Cut {
                    kept: keep(text),
                    passed: 0,
                },
            );
        }
        let keeps_all = self
            .texts
            .iter()
            .all(|(index, text)| cuts[index].kept.len() == text.len());
        if keeps_all {
            return None;
        }
        for (index, text) in &mut self.texts {
            *text = text[cuts[index].kept.clone()].to_owned();
        }
        let mut shortened = Vec::new();
        let mut copied = 0;
        for (span, event) in events(body) {
            let mut event = event?;
            visit(&mut event, &mut |piece_kind, piece| match piece_kind {
                PieceKind::Text(candidate) => {
                    if let Some(cut) = cuts.get_mut(&candidate) {
                        cut.apply(piece);
                    }
                }
                PieceKind::Echo => *piece = piece[keep(piece)].to_owned(),
                PieceKind::Arguments(..) => {}
            });
            shortened.extend([&body[copied..span.start], event.to_string().as_bytes()].concat());
            copied = span.end;
        }
        Some([&shortened, &body[copied..]].concat())
    }
}

/// Shortens a text that a stream gives in pieces. Each piece, in order, keeps only what lies within `kept`.
struct Cut {
    /// The part of the whole text that stays.
    kept: Range<usize>,
    /// The length of the pieces so far.
    passed: usize,
}

impl Cut {
    fn apply(&mut self, piece: &mut String) {
        let start = self.kept.start.saturating_sub(self.passed).min(piece.len());
        let end = self.kept.end.saturating_sub(self.passed).min(piece.len());
        self.passed += piece.len();
        *piece = piece[start..end].to_owned();
    }
}

/// Whether the rest of the answer comes in a later reply. `in_progress` means that only in a whole body: an event of a
/// stream, which has an `event_type`, is followed by more in the same reply.
fn goes_on(event: &Value) -> bool {
    let is_in_background = event["status"] == "in_progress" && event["event_type"].is_null();
    is_in_background
        || event.get("interaction").unwrap_or(event)["status"] == "requires_continuation"
}

/// The text in what has arrived of a stream.
pub fn start_of_text(body: &[u8]) -> String {
    let mut text = String::new();
    // Gemini's stream may be a JSON array that is not closed yet, and so does not parse. Its first item is read then.
    let first = || {
        serde_json::Deserializer::from_slice(body.trim_ascii().strip_prefix(b"[")?)
            .into_iter()
            .next()?
            .ok()
    };
    for mut event in events(body).filter_map(|(_, event)| event.or_else(first)) {
        visit(&mut event, &mut |piece_kind, piece| {
            if matches!(piece_kind, PieceKind::Text(_)) {
                text.push_str(piece);
            }
        });
    }
    text
}

/// The one value of a JSON body, or those of an event stream, each with its range in `body`. A value that does not
/// parse is `None`.
fn events(body: &[u8]) -> impl Iterator<Item = (Range<usize>, Option<Value>)> {
    let trimmed = body.trim_ascii();
    let texts = if matches!(trimmed.first(), Some(b'{' | b'[')) {
        Either::Left(std::iter::once(trimmed))
    } else {
        let lines = body.split(|byte| b"\r\n".contains(byte));
        let data = lines.filter_map(|line| Some(line.strip_prefix(b"data:")?.trim_ascii()));
        Either::Right(data.filter(|data| data.starts_with(b"{")))
    };
    texts.map(move |json| {
        // `json` is a slice of `body`, so the distance between their addresses is its offset.
        let start = json.as_ptr().addr() - body.as_ptr().addr();
        (start..start + json.len(), serde_json::from_slice(json).ok())
    })
}

/// Calls `each` with every string that the model wrote in one event or body.
fn visit(event: &mut Value, each: Visit) {
    if let Value::Array(events) = event {
        for event in events {
            visit(event, each);
        }
        return;
    }
    let kind = event["type"]
        .as_str()
        .or(event["event_type"].as_str())
        .unwrap_or_default()
        .to_owned();
    let position = event
        .get("output_index")
        .unwrap_or(&event["index"])
        .as_u64()
        .unwrap_or(0);
    let arguments = PieceKind::Arguments(0, position);
    match kind.as_str() {
        // These are the events of OpenAI's Responses API.
        "response.output_text.delta" => {
            visit_string(event, "/delta", PieceKind::Text(position), each)
        }
        "response.output_text.done" => visit_string(event, "/text", PieceKind::Echo, each),
        "response.content_part.done" => {
            if let Some(part) = event.get_mut("part") {
                visit_part(part, PieceKind::Echo, each);
            }
        }
        "response.output_item.done" => {
            if let Some(item) = event.get_mut("item") {
                visit_item(item, None, each);
            }
        }
        "response.function_call_arguments.delta" => visit_string(event, "/delta", arguments, each),
        "response.completed" | "response.incomplete" => {
            for item in list(event, "/response/output") {
                visit_item(item, None, each);
            }
        }
        // These are the events of Anthropic's Messages API.
        "content_block_start" => {
            visit_string(event, "/content_block/text", PieceKind::Text(0), each)
        }
        "content_block_delta" => {
            visit_string(event, "/delta/text", PieceKind::Text(0), each);
            visit_string(event, "/delta/partial_json", arguments, each);
        }
        // These are the events of Gemini's Interactions API.
        "step.start" => {
            for part in list(event, "/step/content") {
                visit_part(part, PieceKind::Text(position), each);
            }
        }
        "step.delta" if event["delta"]["type"] == "arguments_delta" => {
            visit_string(event, "/delta/arguments", arguments, each)
        }
        "step.delta" => {
            if let Some(part) = event.get_mut("delta") {
                visit_part(part, PieceKind::Text(position), each);
            }
        }
        "interaction.completed" => {
            for item in list(event, "/interaction/steps") {
                visit_item(item, None, each);
            }
        }
        _ => visit_body(event, each),
    }
}

/// Visits a whole reply of any API, or an event of a stream whose events look like whole replies.
fn visit_body(body: &mut Value, each: Visit) {
    for (step, position) in list(body, "/steps").zip(0..) {
        if step["type"] == "model_output" {
            visit_item(step, Some(position), each);
        }
    }
    for part in list(body, "/content") {
        visit_part(part, PieceKind::Text(0), each);
    }
    for (item, position) in list(body, "/output").zip(0..) {
        visit_item(item, Some(position), each);
    }
    visit_string(body, "/output_text", PieceKind::Echo, each);
    for place in ["/choices", "/candidates", "/response/candidates"] {
        for (candidate, position) in list(body, place).zip(0..) {
            visit_candidate(candidate, position, each);
        }
    }
}

/// Visits one of Gemini's candidates, or one choice of a chat completion.
fn visit_candidate(candidate: &mut Value, position: u64, each: Visit) {
    let index = candidate["index"].as_u64().unwrap_or(position);
    for part in list(candidate, "/content/parts") {
        visit_part(part, PieceKind::Text(index), each);
    }
    for place in ["message", "delta"] {
        let Some(message) = candidate.get_mut(place) else {
            continue;
        };
        visit_string(message, "/content", PieceKind::Text(index), each);
        for part in list(message, "/content") {
            visit_part(part, PieceKind::Text(index), each);
        }
        visit_string(
            message,
            "/function_call/arguments",
            PieceKind::Arguments(index, 0),
            each,
        );
        for (call, position) in list(message, "/tool_calls").zip(0..) {
            let piece_kind =
                PieceKind::Arguments(index, call["index"].as_u64().unwrap_or(position));
            visit_string(call, "/function/arguments", piece_kind, each);
        }
    }
}

/// Visits an output item or a step. With no position, it only repeats what the stream gave in pieces.
fn visit_item(item: &mut Value, position: Option<u64>, each: Visit) {
    for part in list(item, "/content") {
        visit_part(
            part,
            position.map_or(PieceKind::Echo, PieceKind::Text),
            each,
        );
    }
    if let Some(position) = position
        && item["type"] == "function_call"
    {
        visit_string(item, "/arguments", PieceKind::Arguments(0, position), each);
    }
}

/// Visits a part of a message, if it is text and not marked as reasoning.
fn visit_part(part: &mut Value, piece_kind: PieceKind, each: Visit) {
    let is_text = matches!(part["type"].as_str(), None | Some("text" | "output_text"));
    if is_text && part["thought"] != true {
        visit_string(part, "/text", piece_kind, each);
    }
}

/// The items of the array at the JSON pointer `place`, if there is one.
fn list<'a>(value: &'a mut Value, place: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value
        .pointer_mut(place)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
}

fn visit_string(value: &mut Value, place: &str, piece_kind: PieceKind, each: Visit) {
    if let Some(Value::String(text)) = value.pointer_mut(place) {
        each(piece_kind, text);
    }
}
