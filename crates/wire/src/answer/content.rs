//! Finds, and can shorten, the text and tool arguments of a reply in any dialect, whole or streamed.

use std::{collections::BTreeMap, ops::Range};

use serde_json::Value;

/// Text is by candidate or message, and arguments are by call.
#[derive(Default)]
pub struct Written {
    pub texts: BTreeMap<u64, String>,
    pub arguments: BTreeMap<(u64, u64), String>,
}

enum Slot {
    Text(u64),
    /// A repeat of all of a text, as the closing events of a Responses stream have.
    Echo,
    Arguments(u64, u64),
}

type Visit<'a> = &'a mut dyn FnMut(Slot, &mut String);

impl Written {
    /// `None` if some of `body` cannot be read, or if it is only the first part of an answer.
    pub fn of(body: &[u8]) -> Option<Self> {
        let mut written = Self::default();
        for (_, event) in events(body) {
            visit(
                &mut event.filter(|it| !goes_on(it))?,
                &mut |slot, piece| match slot {
                    Slot::Text(candidate) => {
                        written.texts.entry(candidate).or_default().push_str(piece)
                    }
                    Slot::Arguments(candidate, call) => {
                        written
                            .arguments
                            .entry((candidate, call))
                            .or_default()
                            .push_str(piece);
                    }
                    Slot::Echo => {}
                },
            );
        }
        Some(written)
    }

    /// `body` with only the part of each text that `keep` picks, which this then holds too. `None` if that is all.
    pub fn shorten(&mut self, body: &[u8], keep: impl Fn(&str) -> Range<usize>) -> Option<Vec<u8>> {
        // For each candidate: what to keep, and how much of its text has gone by.
        let mut kept: BTreeMap<_, _> = self
            .texts
            .iter()
            .map(|(index, text)| (*index, (keep(text), 0)))
            .collect();
        self.texts
            .iter()
            .find(|(index, text)| kept[index].0.len() < text.len())?;
        self.texts
            .iter_mut()
            .for_each(|(index, text)| *text = text[kept[index].0.clone()].to_owned());
        let (mut shortened, mut copied) = (Vec::new(), 0);
        for (span, event) in events(body) {
            let mut event = event?;
            visit(&mut event, &mut |slot, piece| match slot {
                Slot::Text(candidate) => {
                    let Some((range, passed)) = kept.get_mut(&candidate) else {
                        return;
                    };
                    let [start, end] = [range.start, range.end]
                        .map(|at| at.saturating_sub(*passed).min(piece.len()));
                    *passed += piece.len();
                    *piece = piece[start..end].to_owned();
                }
                Slot::Echo => *piece = piece[keep(piece)].to_owned(),
                Slot::Arguments(..) => {}
            });
            shortened.extend([&body[copied..span.start], event.to_string().as_bytes()].concat());
            copied = span.end;
        }
        Some([&shortened, &body[copied..]].concat())
    }
}

fn goes_on(event: &Value) -> bool {
    let is_in_background = event["status"] == "in_progress" && event["event_type"].is_null();
    is_in_background
        || event.get("interaction").unwrap_or(event)["status"] == "requires_continuation"
}

/// The text in what has arrived of a stream.
pub fn start_of_text(body: &[u8]) -> String {
    let mut text = String::new();
    // Gemini's stream may be an array that is still open.
    let first = || {
        serde_json::Deserializer::from_slice(body.trim_ascii().strip_prefix(b"[")?)
            .into_iter()
            .next()?
            .ok()
    };
    for mut event in events(body).filter_map(|(_, event)| event.or_else(first)) {
        visit(&mut event, &mut |slot, piece| {
            text.extend(matches!(slot, Slot::Text(_)).then_some(piece.as_str()))
        });
    }
    text
}

/// The one value of a JSON body, or those of an event stream, each with its place.
fn events(body: &[u8]) -> impl Iterator<Item = (Range<usize>, Option<Value>)> {
    let whole = Some(body.trim_ascii()).filter(|body| matches!(body.first(), Some(b'{' | b'[')));
    let lines = body
        .split(|byte| b"\r\n".contains(byte))
        .filter(move |_| whole.is_none());
    let data = lines.filter_map(|line| Some(line.strip_prefix(b"data:")?.trim_ascii()));
    whole
        .into_iter()
        .chain(data.filter(|data| data.starts_with(b"{")))
        .map(move |json| {
            let start = json.as_ptr().addr() - body.as_ptr().addr();
            (start..start + json.len(), serde_json::from_slice(json).ok())
        })
}

fn visit(event: &mut Value, each: Visit) {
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
    match kind.as_str() {
        _ if event.is_array() => list(event, "").for_each(|event| visit(event, each)),
        "response.output_text.delta" => string(event, "/delta", Slot::Text(position), each),
        "response.output_text.done" => string(event, "/text", Slot::Echo, each),
        "response.content_part.done" => event
            .get_mut("part")
            .into_iter()
            .for_each(|it| part(it, Slot::Echo, each)),
        "response.output_item.done" => event
            .get_mut("item")
            .into_iter()
            .for_each(|it| item(it, None, each)),
        "response.function_call_arguments.delta" => {
            string(event, "/delta", Slot::Arguments(0, position), each)
        }
        "response.completed" | "response.incomplete" => {
            list(event, "/response/output").for_each(|it| item(it, None, each));
        }
        "content_block_start" => string(event, "/content_block/text", Slot::Text(0), each),
        "content_block_delta" => {
            string(event, "/delta/text", Slot::Text(0), each);
            string(
                event,
                "/delta/partial_json",
                Slot::Arguments(0, position),
                each,
            );
        }
        "step.start" => {
            list(event, "/step/content").for_each(|it| part(it, Slot::Text(position), each))
        }
        "step.delta" if event["delta"]["type"] == "arguments_delta" => {
            string(
                event,
                "/delta/arguments",
                Slot::Arguments(0, position),
                each,
            );
        }
        "step.delta" => event
            .get_mut("delta")
            .into_iter()
            .for_each(|it| part(it, Slot::Text(position), each)),
        "interaction.completed" => {
            list(event, "/interaction/steps").for_each(|it| item(it, None, each))
        }
        _ => {
            let steps = list(event, "/steps")
                .zip(0..)
                .filter(|(it, _)| it["type"] == "model_output");
            steps.for_each(|(it, position)| item(it, Some(position), each));
            list(event, "/content").for_each(|it| part(it, Slot::Text(0), each));
            list(event, "/output")
                .zip(0..)
                .for_each(|(it, position)| item(it, Some(position), each));
            string(event, "/output_text", Slot::Echo, each);
            for place in ["/choices", "/candidates", "/response/candidates"] {
                list(event, place)
                    .zip(0..)
                    .for_each(|(it, position)| candidate(it, position, each));
            }
        }
    }
}

fn candidate(candidate: &mut Value, position: u64, each: Visit) {
    let index = candidate["index"].as_u64().unwrap_or(position);
    list(candidate, "/content/parts").for_each(|it| part(it, Slot::Text(index), each));
    for place in ["message", "delta"] {
        let Some(message) = candidate.get_mut(place) else {
            continue;
        };
        string(message, "/content", Slot::Text(index), each);
        list(message, "/content").for_each(|it| part(it, Slot::Text(index), each));
        string(
            message,
            "/function_call/arguments",
            Slot::Arguments(index, 0),
            each,
        );
        for (call, position) in list(message, "/tool_calls").zip(0..) {
            let slot = Slot::Arguments(index, call["index"].as_u64().unwrap_or(position));
            string(call, "/function/arguments", slot, each);
        }
    }
}

/// With no position, it only repeats what the stream gave in pieces.
fn item(item: &mut Value, position: Option<u64>, each: Visit) {
    list(item, "/content").for_each(|it| part(it, position.map_or(Slot::Echo, Slot::Text), each));
    if let Some(position) = position.filter(|_| item["type"] == "function_call") {
        string(item, "/arguments", Slot::Arguments(0, position), each);
    }
}

fn part(part: &mut Value, slot: Slot, each: Visit) {
    if part["thought"] != true
        && matches!(part["type"].as_str(), None | Some("text" | "output_text"))
    {
        string(part, "/text", slot, each);
    }
}

fn list<'a>(value: &'a mut Value, place: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value
        .pointer_mut(place)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
}

fn string(value: &mut Value, place: &str, slot: Slot, each: Visit) {
    if let Some(Value::String(text)) = value.pointer_mut(place) {
        each(slot, text);
    }
}
