//! Decides whether a successful reply is the answer that was asked for, by the provider's signals and the request's.

mod content;
pub mod format;
mod text;

use chrono::{DateTime, Utc};
use http::HeaderMap;

use self::content::Written;
use self::format::AnswerFormat;
use self::text::Json;
use crate::classify::body::{BodyJudge, Signals};
use crate::diagnosis::{Class, Diagnosis};
use crate::tokens::Tokens;

/// A larger reply is judged by the provider's signals alone.
pub const READ_LIMIT: usize = 16 << 20;

/// What one reply is held to.
#[derive(Clone, Copy)]
pub struct Standard {
    pub format: AnswerFormat,
    pub streamed: bool,
    /// The guard chose its model, so nobody wrote the script around that model's ways.
    pub is_substitute: bool,
}

#[derive(Default)]
pub struct Review {
    /// With the event that shows it.
    pub fault: Option<(Diagnosis, String)>,
    pub worth: Worth,
    pub is_cut: bool,
    pub tokens: Option<Tokens>,
    /// The body to pass on, where that is not the one that came.
    pub repaired: Option<Vec<u8>>,
}

/// What a reply with a fault is good for, if nothing better comes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    #[default]
    Nothing,
    /// It holds something that the model wrote.
    Partial,
    /// Cut text, which would have passed from the model that was asked for.
    Usable,
}

type Flaw = (Class, &'static str);

const CUT_JSON: Flaw = (
    Class::Truncated,
    "The JSON that was asked for stopped before its end.",
);

impl Standard {
    pub fn reads_text(self) -> bool {
        self.is_substitute || self.format.is_strict()
    }

    pub fn always_holds_whole(self) -> bool {
        self.is_substitute && self.format.is_strict()
    }

    /// Whether a stream that began so has to be seen whole before the client gets any. `None` if it is too early to tell.
    pub fn holds_whole(self, start: &[u8], signals: &Signals) -> Option<bool> {
        match self {
            Self {
                is_substitute: false,
                ..
            } => Some(false),
            _ if signals.tool => Some(true),
            _ if signals.media || signals.unreadable => Some(false),
            _ => text::opens_thought(&content::start_of_text(start)),
        }
    }

    /// `judge` has been given all of the decoded reply, and `body` is that reply if it was kept.
    pub fn review(
        self,
        mut judge: BodyJudge,
        body: Option<&[u8]>,
        headers: &HeaderMap,
        now: DateTime<Utc>,
    ) -> Review {
        let signals = judge.end();
        let mut review = Review {
            fault: judge.verdict(headers, now),
            tokens: signals.tokens,
            ..Review::default()
        };
        let is_refusal = review
            .fault
            .as_ref()
            .is_some_and(|(it, _)| it.class != Class::Empty);
        let fault = match () {
            () if is_refusal => None,
            () if !signals.known => Some((Class::Malformed, "The reply is no answer of this API.")),
            () if signals.broken && !self.streamed => {
                Some((Class::Malformed, "The reply broke off before its end."))
            }
            () if review.fault.is_some() => None,
            () => self.review_answer(
                &mut review,
                &signals,
                body.filter(|body| body.len() <= READ_LIMIT),
            ),
        };
        if let Some((class, message)) = fault {
            let (status, message, finished) = (
                Some(200),
                message.to_owned(),
                class == Class::Empty && !review.is_cut,
            );
            let page = body
                .filter(|body| body.trim_ascii_start().starts_with(b"<"))
                .unwrap_or_default();
            let diagnosis = Diagnosis {
                class,
                status,
                message,
                finished,
                ..Diagnosis::default()
            };
            review.fault = Some((diagnosis, String::from_utf8_lossy(page).into_owned()));
        }
        review
    }

    fn review_answer(
        self,
        review: &mut Review,
        signals: &Signals,
        body: Option<&[u8]>,
    ) -> Option<Flaw> {
        review.is_cut =
            !signals.media && (signals.stopped_early || self.streamed && !signals.ended);
        review.worth = Worth::Partial;
        let body = body.filter(|_| self.reads_text() || signals.tool);
        let mut written = body.and_then(Written::of);
        if let (Some(written), Some(body), true) = (&mut written, body, self.is_substitute) {
            review.repaired = written.shorten(body, |text| text::answer(text, self.format.json));
        }
        let fault = match &written {
            _ if signals.bad_call => Some((
                Class::Malformed,
                "The model wrote a tool call that cannot be read.",
            )),
            _ if signals.media => signals
                .stopped_early
                .then_some((Class::Malformed, "The media was cut short.")),
            _ if signals.broken && !signals.ended => {
                Some((Class::Truncated, "The stream ended inside an event."))
            }
            written if signals.tool => self.fault_of_calls(written.as_ref(), signals),
            Some(written) if !written.texts.is_empty() => {
                self.fault_of_text(written, signals, review)
            }
            _ if self.format.is_strict() && signals.stopped_early => Some(CUT_JSON),
            _ => None,
        };
        review.is_cut |= matches!(fault, Some((Class::Truncated, _)));
        if fault.is_none()
            && review.is_cut
            && self.is_substitute
            && !self.format.is_strict()
            && !signals.tool
        {
            review.worth = Worth::Usable;
            return Some((Class::Truncated, "The answer stopped before its end."));
        }
        fault
    }

    fn fault_of_calls(self, written: Option<&Written>, signals: &Signals) -> Option<Flaw> {
        let arguments = written
            .into_iter()
            .flat_map(|written| written.arguments.values());
        // A tool that takes nothing may be given no arguments at all.
        let given = arguments.filter(|text| signals.stopped_early || !text.trim().is_empty());
        match given.map(|text| text::json(text)).max() {
            Some(Json::Whole) => None,
            state if state == Some(Json::Cut) || signals.stopped_early => {
                Some((Class::Truncated, "A tool call stopped before its end."))
            }
            Some(state) if self.is_substitute || self.format.tool && state == Json::Absent => {
                Some((Class::Malformed, "A tool call's arguments are not JSON."))
            }
            _ => None,
        }
    }

    fn fault_of_text(
        self,
        written: &Written,
        signals: &Signals,
        review: &mut Review,
    ) -> Option<Flaw> {
        if review.repaired.is_some() && written.texts.values().all(|text| text.trim().is_empty()) {
            review.worth = Worth::Nothing;
            return Some((Class::Empty, "The reply held only the model's reasoning."));
        }
        // A tool that the server ran itself meets the demand for one, and comes with words around it.
        let lacks_tool = self.format.tool && !signals.any_call;
        let texts = written
            .texts
            .values()
            .filter(|_| self.format.json || lacks_tool);
        match texts.map(|text| text::json(text)).min()? {
            Json::Cut => Some(CUT_JSON),
            Json::Loose | Json::Absent if review.is_cut => Some(CUT_JSON),
            best if lacks_tool && (self.is_substitute || best == Json::Absent) => Some((
                Class::Malformed,
                "The request forced a tool, and the answer calls none.",
            )),
            Json::Whole => None,
            Json::Wrapped | Json::Loose if !self.is_substitute || signals.any_call => None,
            _ => Some((
                Class::Malformed,
                "The request asked for JSON, and got other text.",
            )),
        }
    }
}
