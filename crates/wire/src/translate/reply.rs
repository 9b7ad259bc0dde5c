//! Turns a provider's reply into the client's dialect as it arrives. Text goes on at once, and tool calls at the end.

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::history::OUR_MARK;
use super::neutral::{NeutralReply, StopReason, StreamPoint};
use super::values::each;
use super::{chat, error, gemini, interactions, messages, responses, schema};
use crate::classify::body::BodyJudge;
use crate::diagnosis::Class;
use crate::request::Dialect;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    Whole,
    Events,
    /// Gemini streams a JSON array unless it is asked for events.
    Array,
}

/// All that a reply's translation depends on besides the reply, so that doing it again gives the same bytes.
#[derive(Clone, Debug)]
pub struct ReplyPlan {
    pub client: Dialect,
    pub provider: Dialect,
    pub framing: Framing,
    /// The schema was put inside an object.
    pub is_wrapped: bool,
    pub model: String,
    /// Letters and digits that no other reply has.
    pub serial: String,
    pub now: DateTime<Utc>,
}

/// The provider's reply ended in an error, or could not be read.
#[derive(Debug, PartialEq)]
pub struct ReplyFault {
    pub status: u16,
    pub message: String,
}

pub struct Translator {
    plan: ReplyPlan,
    /// Knows every provider's errors, stop reasons and counts.
    judge: BodyJudge,
    reply: NeutralReply,
    line: Vec<u8>,
    /// An event's data so far.
    data: Vec<u8>,
    /// What is no event: a whole reply, or the error that ends a stream of Gemini's.
    rest: Vec<u8>,
    is_damaged: bool,
    has_started: bool,
    text_written: usize,
    events_written: u64,
    output: Vec<u8>,
}

impl ReplyPlan {
    pub fn content_type(&self) -> &'static str {
        if self.framing == Framing::Events {
            "text/event-stream"
        } else {
            "application/json"
        }
    }

    pub fn translate(&self, body: &[u8]) -> Result<Vec<u8>, ReplyFault> {
        let mut translator = Translator::new(self.clone());
        let start = translator.push(body);
        match translator.finish() {
            (end, None) => Ok([start, end].concat()),
            (_, Some(fault)) => Err(fault),
        }
    }
}

impl Translator {
    pub fn new(plan: ReplyPlan) -> Self {
        let (serial, model) = (format!("{OUR_MARK}{}", plan.serial), plan.model.clone());
        Self {
            reply: NeutralReply {
                serial,
                model,
                created: plan.now.timestamp(),
                ..NeutralReply::default()
            },
            plan,
            judge: BodyJudge::default(),
            line: Vec::new(),
            data: Vec::new(),
            rest: Vec::new(),
            is_damaged: false,
            has_started: false,
            text_written: 0,
            events_written: 0,
            output: Vec::new(),
        }
    }

    /// Takes decoded bytes, cut anywhere, and gives those that the client can have now.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.judge.push(bytes);
        self.start();
        for piece in bytes.split_inclusive(|byte| b"\r\n".contains(byte)) {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") || piece.ends_with(b"\r") {
                self.end_line();
            }
        }
        std::mem::take(&mut self.output)
    }

    /// The last bytes for the client. After a fault, a stream's are an error event.
    pub fn finish(mut self) -> (Vec<u8>, Option<ReplyFault>) {
        self.start();
        self.end_line();
        match serde_json::from_slice(&self.rest) {
            Ok(rest) => each(&rest).iter().for_each(|event| self.absorb(event)),
            Err(_) => self.is_damaged |= !self.rest.is_empty(),
        }
        let fault = self.conclude().err();
        match &fault {
            Some(ReplyFault { status, message }) => {
                self.frame(error::event(self.plan.client, *status, message))
            }
            None if self.plan.framing == Framing::Whole => {
                self.output = whole(self.plan.client, &self.reply).to_string().into()
            }
            None => {
                if self.plan.client != Dialect::Gemini {
                    self.write_text(self.reply.text.len());
                }
                let rest = self.reply.text[self.text_written..].to_owned();
                self.write(StreamPoint::End(&rest));
            }
        }
        self.output
            .extend((self.plan.framing == Framing::Array).then_some(b']'));
        (self.output, fault)
    }

    fn start(&mut self) {
        if !std::mem::replace(&mut self.has_started, true) {
            self.write(StreamPoint::Start);
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        let line = line
            .strip_prefix(b"\xEF\xBB\xBF")
            .unwrap_or(&line)
            .trim_ascii();
        match line.strip_prefix(b"data:").map(<[u8]>::trim_ascii) {
            Some(b"[DONE]") => {}
            Some(data) => {
                self.data.extend_from_slice(data);
                match serde_json::from_slice(&self.data) {
                    Ok(event) => self.absorb(&event),
                    // An event's data may go on in the next line.
                    Err(error) if error.is_eof() => return,
                    Err(_) => self.is_damaged = true,
                }
                self.data.clear();
            }
            None if ["event:", "id:", "retry:", ":"]
                .iter()
                .any(|name| line.starts_with(name.as_bytes())) => {}
            None => self.rest.extend_from_slice(line),
        }
    }

    fn absorb(&mut self, event: &Value) {
        let before = self.reply.text.len();
        match self.plan.provider {
            Dialect::Gemini => gemini::absorb(&mut self.reply, event),
            Dialect::Messages => messages::absorb(&mut self.reply, event),
            _ => chat::absorb(&mut self.reply, event),
        }
        if self.reply.text.len() > before && !self.plan.is_wrapped {
            // Scripts read the text of each of Gemini's events, so some is kept for the last.
            self.write_text(if self.plan.client == Dialect::Gemini {
                before
            } else {
                self.reply.text.len()
            });
        }
    }

    fn conclude(&mut self) -> Result<(), ReplyFault> {
        let (signals, reply) = (self.judge.end(), &mut self.reply);
        let verdict = std::mem::take(&mut self.judge)
            .finish(self.plan.now)
            .map(|(diagnosis, _)| diagnosis);
        let is_unread = verdict.is_none() && reply.text.is_empty() && reply.calls.is_empty();
        let is_filtered = match verdict {
            Some(it) if it.class == Class::Blocked => true,
            Some(it) if it.class != Class::Empty => {
                return Err(ReplyFault {
                    status: it.status.filter(|it| *it >= 400).unwrap_or(502),
                    message: it.message,
                });
            }
            _ if self.is_damaged || is_unread || !self.data.is_empty() => {
                return Err(ReplyFault {
                    status: 502,
                    message: "The reply could not be translated.".into(),
                });
            }
            _ => false,
        };
        let calls = reply.calls.len();
        reply.calls.retain(|(_, call)| call.input().is_some());
        // A provider's own ids need not be unique, or be ones that the client's provider would take back.
        for (number, (_, call)) in reply.calls.iter_mut().enumerate() {
            call.id = format!("call_{}{number}", self.plan.serial);
        }
        let is_open = self.plan.framing != Framing::Whole && self.rest.is_empty() && !signals.ended;
        reply.stop = match () {
            () if is_filtered => StopReason::Filtered,
            () if signals.stopped_early
                || signals.bad_call
                || is_open
                || reply.calls.len() < calls =>
            {
                StopReason::Cut
            }
            () if calls > 0 => StopReason::Calls,
            () => StopReason::Done,
        };
        reply.tokens = signals.tokens.unwrap_or_default();
        if let Some(inner) = self
            .plan
            .is_wrapped
            .then(|| schema::unwrap(&reply.text))
            .flatten()
        {
            reply.text = inner;
        }
        Ok(())
    }

    fn write_text(&mut self, end: usize) {
        if end > self.text_written {
            if self.text_written == 0 {
                self.write(StreamPoint::TextStart);
            }
            let piece =
                self.reply.text[std::mem::replace(&mut self.text_written, end)..end].to_owned();
            self.write(StreamPoint::Text(&piece));
        }
    }

    fn write(&mut self, point: StreamPoint) {
        if self.plan.framing != Framing::Whole {
            events(self.plan.client, &self.reply, point)
                .into_iter()
                .for_each(|event| self.frame(event));
        }
    }

    fn frame(&mut self, mut event: Value) {
        if self.plan.client == Dialect::Responses {
            event["sequence_number"] = self.events_written.into();
        }
        let text = match (
            event["type"].as_str().or(event["event_type"].as_str()),
            event.as_str(),
        ) {
            _ if self.plan.framing == Framing::Array => {
                format!(
                    "{}{event}\n",
                    if self.events_written == 0 { '[' } else { ',' }
                )
            }
            // Gemini's SDKs raise only on an error that is no event.
            _ if self.plan.client == Dialect::Gemini && event["error"].is_object() => {
                format!("{event}\n")
            }
            (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
            (_, Some(done)) if self.plan.client == Dialect::Interactions => {
                format!("event: done\ndata: {done}\n\n")
            }
            (_, Some(done)) => format!("data: {done}\n\n"),
            _ => format!("data: {event}\n\n"),
        };
        self.output.extend_from_slice(text.as_bytes());
        self.events_written += 1;
    }
}

/// A reply that says `text`: whole, and as the events of a stream.
pub fn of_text(dialect: Dialect, model: &str, text: &str) -> (Value, Vec<Value>) {
    let reply = NeutralReply {
        serial: "0".into(),
        model: model.into(),
        text: text.into(),
        ..NeutralReply::default()
    };
    let points = [
        StreamPoint::Start,
        StreamPoint::TextStart,
        StreamPoint::Text(text),
        StreamPoint::End(""),
    ];
    let points = points
        .into_iter()
        .filter(|it| !text.is_empty() || matches!(it, StreamPoint::Start | StreamPoint::End(_)));
    (
        whole(dialect, &reply),
        points
            .flat_map(|point| events(dialect, &reply, point))
            .collect(),
    )
}

fn whole(dialect: Dialect, reply: &NeutralReply) -> Value {
    match dialect {
        Dialect::Gemini => gemini::whole(reply),
        Dialect::Interactions => interactions::whole(reply),
        Dialect::Messages => messages::whole(reply),
        Dialect::Responses => responses::whole(reply),
        Dialect::Chat | Dialect::Embedding => chat::whole(reply),
    }
}

fn events(dialect: Dialect, reply: &NeutralReply, point: StreamPoint) -> Vec<Value> {
    match dialect {
        Dialect::Gemini => gemini::events(reply, point),
        Dialect::Interactions => interactions::events(reply, point),
        Dialect::Messages => messages::events(reply, point),
        Dialect::Responses => responses::events(reply, point),
        Dialect::Chat | Dialect::Embedding => chat::events(reply, point),
    }
}
