//! The verdict on a 200, built up event by event.

use chrono::{DateTime, Utc};
use http::HeaderMap;
use serde_json::Value;

use super::answer;
use super::answer::EventContent;
use super::error::diagnose;
use super::events::{BodyEvent, Events};
use crate::diagnosis::{Class, Diagnosis};
use crate::tokens::Tokens;

/// Judges the decoded body of a streamed 200 as it arrives, in bounded memory.
#[derive(Default)]
pub struct BodyJudge {
    events: Events,
    seen: BodyState,
}

/// What a reply says of itself.
#[derive(Clone, Copy, Default)]
pub struct Signals {
    /// It is in a model API's format, as far as it could be read.
    pub known: bool,
    pub unreadable: bool,
    /// It ends inside an event.
    pub broken: bool,
    /// A stream gave a reason for stopping, or its last event.
    pub ended: bool,
    pub stopped_early: bool,
    pub tool: bool,
    /// Also a tool that the server ran itself.
    pub any_call: bool,
    pub bad_call: bool,
    pub media: bool,
    pub tokens: Option<Tokens>,
}

#[derive(Default)]
struct BodyState {
    signals: Signals,
    sum: EventContent,
    anything: bool,
    /// The text of the first error, and the event that held it.
    error: Option<(String, String)>,
    /// The event that shows why there is no good answer.
    decisive: String,
}

impl BodyJudge {
    pub fn push(&mut self, decoded: &[u8]) {
        self.events
            .push(decoded, &mut |event| self.seen.add_event(event));
    }

    /// Text, a tool call or media has arrived (reasoning alone does not count).
    pub fn has_answer(&self) -> bool {
        self.seen.sum.answer
    }

    /// An error event has arrived, so waiting for more is of no use.
    pub fn has_error(&self) -> bool {
        self.seen.error.is_some()
    }

    /// So far.
    pub fn signals(&self) -> Signals {
        let (BodyState { signals, sum, .. }, stop) = (&self.seen, self.seen.sum.stop.as_deref());
        Signals {
            known: signals.known || sum.generation,
            ended: signals.ended || signals.unreadable || stop.is_some(),
            stopped_early: stop.is_some_and(answer::is_early_stop),
            bad_call: !signals.tool && stop.is_some_and(answer::is_bad_call_stop),
            ..*signals
        }
    }

    /// Once no more will come.
    pub fn end(&mut self) -> Signals {
        self.events.finish(&mut |event| self.seen.add_event(event));
        self.signals()
    }

    /// The verdict once the stream has ended or failed, with the event that decided it. `None` is a good answer.
    pub fn finish(self, now: DateTime<Utc>) -> Option<(Diagnosis, String)> {
        self.verdict(&HeaderMap::new(), now)
    }

    pub fn verdict(
        mut self,
        headers: &HeaderMap,
        now: DateTime<Utc>,
    ) -> Option<(Diagnosis, String)> {
        self.end();
        let BodyState {
            sum,
            anything,
            error,
            decisive,
            ..
        } = self.seen;
        let plain = |class, message| Diagnosis {
            class,
            message,
            status: Some(200),
            ..Diagnosis::default()
        };
        let (mut diagnosis, event) = match (sum.blocked, error) {
            (Some(reason), _) => (plain(Class::Blocked, reason), decisive),
            (None, Some((error, event))) => {
                let mut diagnosis = diagnose(None, headers, &error, now);
                // Some routers report output tokens that were spent on reasoning as an error.
                let spent = !sum.answer && sum.stop.as_deref().is_some_and(answer::is_length_stop);
                if spent
                    && matches!(
                        diagnosis.class,
                        Class::Other | Class::TooLarge | Class::BadParameter
                    )
                {
                    diagnosis.class = Class::Empty;
                }
                (diagnosis, event)
            }
            (None, None) if sum.answer || (anything && !sum.generation) => return None,
            (None, None) => {
                let finished = sum.stop.as_deref().is_some_and(answer::is_natural_stop);
                (
                    Diagnosis {
                        finished,
                        ..plain(Class::Empty, emptiness(sum.stop.as_deref()))
                    },
                    decisive,
                )
            }
        };
        diagnosis.model = sum.model.or(diagnosis.model);
        diagnosis.provider = diagnosis.provider.or(sum.provider);
        Some((diagnosis, event))
    }
}

impl BodyState {
    fn add_event(&mut self, event: BodyEvent) {
        self.anything |= !matches!(event, BodyEvent::Done);
        match event {
            BodyEvent::Done => self.signals.ended = true,
            BodyEvent::Foreign => {}
            BodyEvent::Opaque => {
                (self.sum.answer, self.signals.known, self.signals.unreadable) = (true, true, true)
            }
            BodyEvent::Preview(json) => {
                self.sum.answer |= read(&String::from_utf8_lossy(json)).answer
            }
            BodyEvent::Json(json) | BodyEvent::Cut(json) | BodyEvent::Error(json) => {
                let text = String::from_utf8_lossy(json);
                self.add(read(&text), &text);
                self.signals.broken = matches!(event, BodyEvent::Cut(_));
                self.sum.generation |= self.signals.broken;
                if matches!(event, BodyEvent::Error(_)) {
                    self.error
                        .get_or_insert_with(|| (text.to_string(), text.to_string()));
                }
            }
        }
    }

    fn add(&mut self, content: EventContent, event: &str) {
        let Self { sum, signals, .. } = self;
        signals.known |= content.known;
        signals.unreadable |= content.answer && !content.generation;
        signals.ended |= content.last;
        (signals.tool, signals.media) =
            (signals.tool || content.tool, signals.media || content.media);
        signals.any_call |= content.any_call;
        signals.tokens = signals
            .tokens
            .into_iter()
            .chain(content.tokens)
            .reduce(Tokens::or_later);
        sum.generation |= content.generation;
        sum.answer |= content.answer;
        let tells_why_empty =
            !sum.answer && sum.blocked.is_none() && (content.stop.is_some() || sum.stop.is_none());
        if tells_why_empty || (content.blocked.is_some() && sum.blocked.is_none()) {
            event.clone_into(&mut self.decisive);
        }
        if let Some(error) = content.error {
            self.error
                .get_or_insert_with(|| (error.to_string(), event.to_owned()));
        }
        // A refusal streams in pieces, and may then be given whole.
        sum.blocked = content
            .blocked
            .into_iter()
            .chain(sum.blocked.take())
            .max_by_key(String::len);
        sum.stop = content.stop.or(sum.stop.take());
        sum.model = sum.model.take().or(content.model);
        sum.provider = sum.provider.or(content.provider);
    }
}

fn read(event: &str) -> EventContent {
    match serde_json::from_str::<Value>(event) {
        Ok(value) => super::interaction::read(&value).unwrap_or_else(|| answer::read(&value)),
        Err(_) if event.starts_with(r#"{"error":{"#) || event.starts_with(r#"{"type":"error""#) => {
            EventContent {
                error: Some(event.into()),
                ..EventContent::default()
            }
        }
        // What cannot be read may be an answer, and the client is the better judge of it.
        Err(_) => {
            let known = [
                "choices",
                "candidates",
                "content",
                "output",
                "delta",
                "embedding",
            ]
            .iter()
            .any(|key| event.contains(key));
            EventContent {
                answer: true,
                known,
                ..EventContent::default()
            }
        }
    }
}

fn emptiness(stop: Option<&str>) -> String {
    match stop {
        Some(reason) if answer::is_length_stop(reason) => {
            format!("The output tokens ran out before any answer was written ({reason}).")
        }
        Some(reason) => format!("The reply ended with no text, tool call or media ({reason})."),
        None => "The reply held no text, tool call or media.".to_owned(),
    }
}
