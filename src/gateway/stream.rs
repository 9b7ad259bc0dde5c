//! Streamed replies: held back until they prove to be an answer, then passed on as they arrive.

use std::{io, time::Duration};

use bytes::{Bytes, BytesMut};
use http::HeaderMap;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::sync::mpsc;
use tokio::task::yield_now;
use tokio::time::{Instant, timeout, timeout_at};

use guard_core::quota::failure::Failure;
use guard_wire::answer::{READ_LIMIT, Review, Standard};
use guard_wire::classify::body::BodyJudge;
use guard_wire::tokens::Tokens;
use guard_wire::translate::reply::{ReplyFault, ReplyPlan, Translator};

use super::decode::Decoder;
use super::exchange::{Caller, Interruption};
use super::judge::Judged;
use super::reply::{Reply, WholeReply};
use super::spool::{Spool, Spooled};
use super::{decode, judge, reply};
use crate::answers::file::ANSWER_LIMIT;

/// A model that thinks aloud for longer than this is let through: its client may be waiting for signs of life.
const LONGEST_HOLD: Duration = Duration::from_secs(20);
const LARGEST_HOLD: usize = 1 << 20;
const WORTH_A_WRITE: usize = 16 << 10;
/// A client that stops reading for this long may be waiting on another request, which needs the stream's place.
const LONGEST_STALL: Duration = Duration::from_secs(1);

/// A client may leave at a stream's last event, just before the upstream closes it.
const LAST_BYTES: Duration = Duration::from_millis(150);

pub enum Received {
    Whole(Judged),
    Stream(Box<HeldStream>),
}

/// A stream whose first bytes have not yet gone to the client.
pub struct HeldStream {
    response: reqwest::Response,
    standard: Standard,
    held: Spool,
    /// An error once the bytes cannot be read.
    decoder: io::Result<Decoder>,
    judge: BodyJudge,
    /// The decoded stream, while it is small enough to review and to keep for resuming.
    copy: Option<Spool>,
    translation: Option<StreamTranslation>,
}

/// What the client gets in place of the provider's bytes.
struct StreamTranslation {
    content_type: &'static str,
    /// `None` once the stream has ended.
    translator: Option<Translator>,
    ready: Vec<u8>,
    fault: Option<ReplyFault>,
}

pub struct StreamEnd {
    /// An answer comes with the decoded stream, if that was kept whole.
    pub result: Result<Option<Spooled>, Box<Failure>>,
    pub tokens: Option<Tokens>,
    pub is_cut: bool,
}

pub async fn open(
    caller: &Caller,
    standard: Standard,
    response: reqwest::Response,
    keeps_copy: bool,
    way_back: Option<&ReplyPlan>,
) -> Result<Received, Interruption> {
    let (decoder, copy) = (
        Decoder::new(response.headers()),
        (keeps_copy || standard.reads_text()).then(Spool::default),
    );
    let translation = way_back.map(|plan| StreamTranslation {
        content_type: plan.content_type(),
        translator: Some(Translator::new(plan.clone())),
        ready: Vec::new(),
        fault: None,
    });
    let mut stream = HeldStream {
        response,
        standard,
        held: Spool::default(),
        decoder,
        judge: BodyJudge::default(),
        copy,
        translation,
    };
    let (began, mut holds_whole) = (
        Instant::now(),
        standard.always_holds_whole().then_some(true),
    );
    loop {
        let (longest, largest) = if holds_whole == Some(true) {
            (caller.timeout, READ_LIMIT)
        } else {
            (LONGEST_HOLD, LARGEST_HOLD)
        };
        let may_hold = holds_whole != Some(false)
            && stream.held.length() <= largest
            && began.elapsed() < longest;
        let next = if may_hold {
            timeout_at(began + longest, stream.next(caller)).await.ok()
        } else {
            None
        };
        let Some(next) = next else {
            return Ok(Received::Stream(Box::new(stream)));
        };
        let Some(chunk) = next? else { break };
        stream.held.push(&chunk);
        holds_whole = holds_whole.or_else(|| stream.holds_whole());
        if stream.judge.has_error() && holds_whole != Some(false) {
            break;
        }
    }
    let HeldStream { response, held, .. } = stream;
    let reply = WholeReply {
        status: response.status(),
        headers: response.headers().clone(),
        body: held.finish(),
    };
    Ok(Received::Whole(judge::whole(caller, standard, reply)))
}

impl HeldStream {
    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    pub fn headers_for_client(&self) -> HeaderMap {
        self.translation.as_ref().map_or_else(
            || self.headers().clone(),
            |it| reply::typed(it.content_type),
        )
    }

    /// `None` until an answer has begun, and has shown enough of itself.
    fn holds_whole(&self) -> Option<bool> {
        match &self.decoder {
            Err(error) => Some(decode::is_damage(error)),
            Ok(_) if self.judge.has_answer() => {
                let start = self
                    .copy
                    .as_ref()
                    .filter(|_| self.standard.is_substitute)
                    .map(|copy| copy.start(LARGEST_HOLD));
                self.standard
                    .holds_whole(&start.unwrap_or_default(), &self.judge.signals())
            }
            Ok(_) => None,
        }
    }

    async fn next(&mut self, caller: &Caller) -> Result<Option<Bytes>, Interruption> {
        let Some(chunk) = caller.within(self.response.chunk()).await? else {
            return Ok(None);
        };
        match self.decoder.as_mut().map(|decoder| decoder.push(&chunk)) {
            Ok(Ok(decoded)) => {
                self.judge.push(&decoded);
                if let Some(StreamTranslation {
                    translator: Some(translator),
                    ready,
                    ..
                }) = &mut self.translation
                {
                    ready.extend(translator.push(&decoded));
                }
                self.copy
                    .take_if(|copy| copy.length() + decoded.len() > ANSWER_LIMIT);
                self.copy.iter_mut().for_each(|copy| copy.push(&decoded));
            }
            Ok(Err(error)) => self.decoder = Err(error),
            Err(_) => {}
        }
        Ok(Some(chunk))
    }

    async fn next_for_client(&mut self, caller: &Caller) -> Result<Option<Bytes>, Interruption> {
        if matches!(
            self.translation,
            Some(StreamTranslation {
                translator: None,
                ..
            })
        ) {
            return Ok(None);
        }
        let chunk = self.next(caller).await?;
        Ok(self.for_client(chunk))
    }

    /// Adds the events that have already arrived, since a write for each costs more than reading them.
    /// With them comes the stream's end or fault, if that has arrived too.
    async fn gather(
        &mut self,
        caller: &Caller,
        first: Bytes,
    ) -> (Bytes, Option<Result<(), Interruption>>) {
        if first.len() >= WORTH_A_WRITE {
            return (first, None);
        }
        let (mut bytes, mut end) = (BytesMut::from(first), None);
        while end.is_none() && bytes.len() < WORTH_A_WRITE {
            tokio::select! {
                biased;
                next = self.next_for_client(caller) => match next {
                    Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
                    last => end = Some(last.map(drop)),
                },
                () = yield_now() => break,
            }
        }
        (bytes.freeze(), end)
    }

    /// For the provider's latest bytes, or for its end.
    fn for_client(&mut self, chunk: Option<Bytes>) -> Option<Bytes> {
        let Some(translation) = &mut self.translation else {
            return chunk;
        };
        if let Some(translator) = translation.translator.take_if(|_| chunk.is_none()) {
            (translation.ready, translation.fault) = translator.finish();
        }
        Some(std::mem::take(&mut translation.ready).into())
    }

    /// The client's reply, and the sender that `pump` feeds it through.
    pub fn reply(&self) -> (Reply, mpsc::Sender<io::Result<Bytes>>) {
        let (sender, mut receiver) = mpsc::channel::<io::Result<Bytes>>(2);
        let chunks = futures_util::stream::poll_fn(move |context| {
            receiver
                .poll_recv(context)
                .map(|chunk| chunk.map(|chunk| chunk.map(Frame::data)))
        });
        let body = StreamBody::new(chunks).boxed_unsync();
        (
            reply::with_body(self.response.status(), self.headers_for_client(), body),
            sender,
        )
    }

    pub async fn pump(
        mut self,
        caller: &Caller,
        client: &mpsc::Sender<io::Result<Bytes>>,
        mut on_stall: impl FnMut(),
    ) -> StreamEnd {
        let held = std::mem::take(&mut self.held).finish().load();
        // Room for the bad news, even if the client has stopped reading.
        let last_word = client.reserve().await;
        let pass_on = async {
            let mut next = self.for_client(Some(held));
            while let Some(chunk) = next {
                let (chunk, end) = self.gather(caller, chunk).await;
                let room = match timeout(LONGEST_STALL, client.reserve()).await {
                    Ok(room) => room,
                    Err(_) => {
                        on_stall();
                        let limit = caller.timeout;
                        timeout(limit, client.reserve())
                            .await
                            .map_err(|_| Interruption::Unread(limit))?
                    }
                };
                if let Ok(room) = room {
                    room.send(Ok(chunk));
                }
                if let Some(end) = end {
                    return end;
                }
                next = self.next_for_client(caller).await?;
            }
            Ok(())
        };
        let client_left = async {
            client.closed().await;
            tokio::time::sleep(LAST_BYTES).await;
        };
        let ended: Option<Result<(), Interruption>> = tokio::select! {
            ended = pass_on => Some(ended),
            () = client_left => None,
        };
        let Some(Err(fault)) = ended else {
            return self.end(caller, ended.is_some());
        };
        // The client must see a broken stream, not a short answer.
        if let Ok(last_word) = last_word {
            // Hyper drops what it has not written by then.
            yield_now().await;
            last_word.send(Err(io::Error::other("the stream broke off")));
        }
        StreamEnd {
            result: Err(caller.interrupted(&fault).failure),
            tokens: self.judge.signals().tokens,
            is_cut: false,
        }
    }

    /// Without `is_whole`, the client left first.
    fn end(self, caller: &Caller, is_whole: bool) -> StreamEnd {
        let Self {
            response,
            standard,
            decoder,
            judge,
            copy,
            translation,
            ..
        } = self;
        let (signals, copy) = (
            judge.signals(),
            copy.map(Spool::finish).filter(|_| decoder.is_ok()),
        );
        let had_enough = !is_whole && !signals.ended && judge.has_answer() && !judge.has_error();
        let review = match decoder {
            Err(error) if decode::is_damage(&error) => judge::undecodable(),
            Ok(_) if !had_enough => {
                // Nothing can be repaired now, so it is held to what the requested model would be.
                let body = copy
                    .as_ref()
                    .filter(|_| standard.format.is_strict() || signals.tool)
                    .map(Spooled::load);
                Standard {
                    is_substitute: false,
                    ..standard
                }
                .review(
                    judge,
                    body.as_deref(),
                    response.headers(),
                    caller.clock.now(),
                )
            }
            _ => Review {
                tokens: signals.tokens,
                ..Review::default()
            },
        };
        let untranslated = || judge::malformed(translation?.fault?.message).fault;
        let result = match review.fault.or_else(untranslated) {
            Some((diagnosis, event)) => Err(caller.failure(diagnosis, &event)),
            None => Ok(copy.filter(|_| is_whole)),
        };
        StreamEnd {
            result,
            tokens: review.tokens,
            is_cut: review.is_cut,
        }
    }
}
