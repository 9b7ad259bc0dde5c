//! Reads a model's streamed reply, and holds it back until it proves to be an answer. The client is the guarded
//! command, whose model requests pass through the gateway, our local server.
//!
//! While the client has seen none of a stream, another model can still take over. So `open` reads on until an answer has
//! begun, or to the end where the answer has to be checked whole. After that, `pump` passes the rest on as it arrives.

mod pump;

use std::{io, time::Duration};

use bytes::Bytes;
use http::HeaderMap;
use tokio::time::{Instant, timeout_at};

use guard_wire::answer::{READ_LIMIT, Standard};
use guard_wire::classify::body::BodyJudge;
use guard_wire::translate::reply::{ReplyFault, ReplyPlan, Translator};

use super::decode::Decoder;
use super::exchange::{Caller, Interruption};
use super::judge::Judged;
use super::reply::WholeReply;
use super::spool::Spool;
use super::{decode, judge, reply};
use crate::answers::file::ANSWER_LIMIT;

/// A stream that is still undecided after this long, as when the model only sends its reasoning, is passed on: the
/// client may time out if it gets no bytes. One with no content at all is held until it has some, or times out.
pub const LONGEST_HOLD: Duration = Duration::from_secs(20);
/// An undecided stream is also passed on once more than this many bytes are held.
const LARGEST_HOLD: usize = 1 << 20;

/// What came back from a model.
pub enum Received {
    /// The reply has ended, or has shown an error, before the client got any of it.
    Whole(Judged),
    /// A stream that goes on, and is now to be passed to the client.
    Stream(Box<HeldStream>),
}

/// A stream whose first bytes have not yet gone to the client.
pub struct HeldStream {
    response: reqwest::Response,
    /// The rules by which the answer is checked.
    standard: Standard,
    /// The bytes that were held back, as they came.
    held: Spool,
    /// This becomes an error once the bytes cannot be decompressed.
    decoder: io::Result<Decoder>,
    /// Watches the decoded events for an answer or an error.
    judge: BodyJudge,
    /// The decoded stream, while it is small enough to review and to keep for resuming.
    copy: Option<Spool>,
    translation: Option<StreamTranslation>,
    /// How long the provider has been waited for since it last sent content.
    idle: Duration,
}

/// Turns the provider's events into those of the client's API format.
struct StreamTranslation {
    content_type: &'static str,
    /// `None` once the stream has ended.
    translator: Option<Translator>,
    /// Translated bytes that the client has not got yet.
    ready: Vec<u8>,
    /// What the translator found wrong with the stream. It is set when the stream ends.
    fault: Option<ReplyFault>,
}

/// How long a stream is kept from the client.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hold {
    /// It has not yet shown enough to decide.
    Undecided,
    /// The answer has to be checked whole.
    ToTheEnd,
    /// The client can have it now.
    NoLonger,
}

/// Reads `response` until it has ended or can be passed on. `keeps_copy` asks for a copy of the answer to store.
/// `way_back` says how to translate it, if the request was translated.
pub async fn open(
    caller: &Caller,
    standard: &Standard,
    response: reqwest::Response,
    keeps_copy: bool,
    way_back: Option<&ReplyPlan>,
) -> Result<Received, Interruption> {
    let mut stream = HeldStream::new(response, standard.clone(), keeps_copy, way_back);
    let began = Instant::now();
    let mut hold = if standard.always_holds_whole() {
        Hold::ToTheEnd
    } else {
        Hold::Undecided
    };
    loop {
        let (longest, largest) = match hold {
            Hold::Undecided => (LONGEST_HOLD, LARGEST_HOLD),
            Hold::ToTheEnd => (caller.timeout, READ_LIMIT),
            Hold::NoLonger => break,
        };
        let has_content = stream.judge.has_content();
        if stream.held.length() > largest || (has_content && began.elapsed() >= longest) {
            break;
        }
        let next = if has_content {
            match timeout_at(began + longest, stream.next(caller)).await {
                Ok(next) => next,
                Err(_) => break,
            }
        } else {
            stream.next(caller).await
        };
        let Some(chunk) = next? else {
            return Ok(Received::Whole(stream.judge_held(caller)));
        };
        stream.held.push(&chunk);
        if hold == Hold::Undecided {
            hold = stream.decide_hold();
        }
        if stream.judge.has_error() && hold != Hold::NoLonger {
            return Ok(Received::Whole(stream.judge_held(caller)));
        }
    }
    Ok(Received::Stream(Box::new(stream)))
}

impl HeldStream {
    fn new(
        response: reqwest::Response,
        standard: Standard,
        keeps_copy: bool,
        way_back: Option<&ReplyPlan>,
    ) -> Self {
        let copy = if keeps_copy || standard.reads_text() {
            Some(Spool::default())
        } else {
            None
        };
        let translation = way_back.map(|plan| StreamTranslation {
            content_type: plan.content_type(),
            translator: Some(Translator::new(plan.clone())),
            ready: Vec::new(),
            fault: None,
        });
        Self {
            decoder: Decoder::new(response.headers()),
            response,
            standard,
            held: Spool::default(),
            judge: BodyJudge::default(),
            copy,
            translation,
            idle: Duration::ZERO,
        }
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    pub fn headers_for_client(&self) -> HeaderMap {
        match &self.translation {
            Some(translation) => reply::typed(translation.content_type),
            None => self.headers().clone(),
        }
    }

    fn decide_hold(&self) -> Hold {
        if let Err(error) = &self.decoder {
            // A broken stream is held so that it can be replaced. One that only the gateway cannot read is let through.
            return if decode::is_damage(error) {
                Hold::ToTheEnd
            } else {
                Hold::NoLonger
            };
        }
        if !self.judge.has_answer() {
            return Hold::Undecided;
        }
        // The text is looked at only for a substitute, a model that the guard chose in place of the one asked for. Its
        // text may open with reasoning, which can be cut out only of the whole answer.
        let start = match &self.copy {
            Some(copy) if self.standard.is_substitute => copy.start(LARGEST_HOLD),
            _ => Bytes::new(),
        };
        match self.standard.holds_whole(&start, &self.judge.signals()) {
            None => Hold::Undecided,
            Some(true) => Hold::ToTheEnd,
            Some(false) => Hold::NoLonger,
        }
    }

    /// Judges the bytes that were held back as a whole reply.
    fn judge_held(self, caller: &Caller) -> Judged {
        let reply = WholeReply {
            status: self.response.status(),
            headers: self.response.headers().clone(),
            body: self.held.finish(),
        };
        judge::whole(caller, &self.standard, reply, None)
    }

    /// The provider's next chunk as it came, or `None` at the end. On the way it is judged, translated and copied.
    async fn next(&mut self, caller: &Caller) -> Result<Option<Bytes>, Interruption> {
        // Only the time spent here counts as idle, since a slow client can keep the stream from being read.
        let began = Instant::now();
        let Some(chunk) = caller.within_rest(self.idle, self.response.chunk()).await? else {
            return Ok(None);
        };
        // Bytes that the gateway cannot decode may be content.
        let mut is_content = true;
        if let Ok(decoder) = &mut self.decoder {
            match decoder.push(&chunk) {
                Ok(decoded) => {
                    is_content = self.judge.push(&decoded);
                    self.translate_and_copy(&decoded);
                }
                Err(error) => self.decoder = Err(error),
            }
        }
        self.idle = if is_content {
            Duration::ZERO
        } else {
            self.idle + began.elapsed()
        };
        Ok(Some(chunk))
    }

    fn translate_and_copy(&mut self, decoded: &Bytes) {
        if let Some(translation) = &mut self.translation
            && let Some(translator) = &mut translation.translator
        {
            translation.ready.extend(translator.push(decoded));
        }
        if let Some(copy) = &mut self.copy {
            if copy.length() + decoded.len() > ANSWER_LIMIT {
                self.copy = None;
            } else {
                copy.push(decoded);
            }
        }
    }
}
