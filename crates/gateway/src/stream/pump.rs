//! Passes a provider's stream on to the client as it arrives, once it is no longer held back, and reviews it at its end.
//! No other model can take over by then, so a fault is only reported.

use std::{io, time::Duration};

use bytes::{Bytes, BytesMut};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::sync::mpsc;
use tokio::task::yield_now;
use tokio::time::timeout;

use guard_core::quota::failure::Failure;
use guard_wire::answer::{Review, Standard};
use guard_wire::tokens::Tokens;

use super::HeldStream;
use crate::exchange::{Caller, Interruption};
use crate::reply::Reply;
use crate::spool::{Spool, Spooled};
use crate::{decode, judge, reply};

/// Small chunks that have already arrived are joined up to this size.
const WORTH_A_WRITE: usize = 16 << 10;
/// After this long without reading, a client counts as stalled. It may be waiting on another request, which cannot be
/// sent while this stream counts towards the limit on requests in flight.
const LONGEST_STALL: Duration = Duration::from_secs(1);
/// How long the stream is still read after the client has left. A client may leave at the last event, just before the
/// provider closes the stream.
const LAST_BYTES: Duration = Duration::from_millis(150);

/// Takes the chunks of the client's reply. An error breaks the connection.
type ClientSender = mpsc::Sender<io::Result<Bytes>>;

/// What came of a stream that was passed on.
pub struct StreamEnd {
    /// `Ok` means that no fault was found. It holds the decoded stream if a complete copy was kept.
    pub result: Result<Option<Spooled>, Box<Failure>>,
    pub tokens: Option<Tokens>,
    /// Whether the answer stopped early, such as at the limit on output tokens.
    pub is_cut: bool,
}

impl HeldStream {
    /// The client's reply, and the sender that `pump` feeds it through.
    pub fn reply(&self) -> (Reply, ClientSender) {
        let (sender, mut receiver) = mpsc::channel::<io::Result<Bytes>>(2);
        let chunks = futures_util::stream::poll_fn(move |context| {
            receiver.poll_recv(context).map_ok(Frame::data)
        });
        let body = StreamBody::new(chunks).boxed_unsync();
        let reply = reply::with_body(self.response.status(), self.headers_for_client(), body);
        (reply, sender)
    }

    /// Feeds the client until the stream ends or breaks, or the client leaves. `on_stall` is called whenever the client
    /// has read nothing for `LONGEST_STALL`.
    pub async fn pump(
        mut self,
        caller: &Caller,
        client: &ClientSender,
        on_stall: impl FnMut(),
    ) -> StreamEnd {
        let held = std::mem::take(&mut self.held).finish().load();
        // One slot of the channel is reserved, so that an error can be sent even if the client has stopped reading.
        let room_for_error = client.reserve().await;
        let client_left = async {
            client.closed().await;
            tokio::time::sleep(LAST_BYTES).await;
        };
        let ended = tokio::select! {
            ended = self.feed(held, caller, client, on_stall) => Some(ended),
            () = client_left => None,
        };
        // `ended` is `None` if the client left first, and `Some(Ok(()))` if the stream reached its end.
        let Some(Err(interruption)) = ended else {
            let is_whole = ended.is_some();
            return self.end(caller, is_whole);
        };
        // The client must see a broken stream, not a short answer.
        if let Ok(room) = room_for_error {
            // At an error hyper drops what it has not written yet, so it is given a turn to write first.
            yield_now().await;
            room.send(Err(io::Error::other("the stream broke off")));
        }
        StreamEnd {
            result: Err(caller.interrupted(&interruption).failure),
            tokens: self.judge.signals().tokens,
            is_cut: false,
        }
    }

    /// Sends the client the bytes that were `held` back, and then the rest of the stream.
    async fn feed(
        &mut self,
        held: Bytes,
        caller: &Caller,
        client: &ClientSender,
        mut on_stall: impl FnMut(),
    ) -> Result<(), Interruption> {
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
    }

    /// Adds to `first` the events that have already arrived, since a write for each costs more than reading them.
    /// With them comes the stream's end or fault, if that has arrived too.
    async fn gather(
        &mut self,
        caller: &Caller,
        first: Bytes,
    ) -> (Bytes, Option<Result<(), Interruption>>) {
        if first.len() >= WORTH_A_WRITE {
            return (first, None);
        }
        let mut bytes = BytesMut::from(first);
        let mut end = None;
        while end.is_none() && bytes.len() < WORTH_A_WRITE {
            tokio::select! {
                biased;
                next = self.next_for_client(caller) => match next {
                    Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
                    Ok(None) => end = Some(Ok(())),
                    Err(interruption) => end = Some(Err(interruption)),
                },
                () = yield_now() => break,
            }
        }
        (bytes.freeze(), end)
    }

    async fn next_for_client(&mut self, caller: &Caller) -> Result<Option<Bytes>, Interruption> {
        if let Some(translation) = &self.translation
            && translation.translator.is_none()
        {
            // The translator's closing events were the last chunk.
            return Ok(None);
        }
        let chunk = self.next(caller).await?;
        Ok(self.for_client(chunk))
    }

    /// What the client gets for the provider's latest `chunk`, which is `None` at the end. That is the chunk itself,
    /// or else whatever has been translated so far.
    fn for_client(&mut self, chunk: Option<Bytes>) -> Option<Bytes> {
        let Some(translation) = &mut self.translation else {
            return chunk;
        };
        if chunk.is_none()
            && let Some(translator) = translation.translator.take()
        {
            let (closing_events, fault) = translator.finish();
            translation.ready = closing_events;
            translation.fault = fault;
        }
        Some(std::mem::take(&mut translation.ready).into())
    }

    /// Reviews a stream that did not break. Without `is_whole`, the client left before its end.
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
        let signals = judge.signals();
        let copy = match decoder {
            Ok(_) => copy.map(Spool::finish),
            Err(_) => None,
        };
        // A client may stop reading a good answer once it has what it needs, and that is no fault of the model's.
        let left_midway = !is_whole && !signals.ended;
        let client_had_enough = left_midway && judge.has_answer() && !judge.has_error();
        let review = match decoder {
            Err(error) if decode::is_damage(&error) => judge::undecodable(),
            Ok(_) if !client_had_enough => {
                let needs_body = standard.format.is_strict() || signals.tool;
                let body = match &copy {
                    Some(copy) if needs_body => Some(copy.load()),
                    _ => None,
                };
                // A fallback model's answer is normally checked more strictly. The client already has this one, so it
                // is checked like an answer of the model that was asked for.
                let standard = Standard {
                    is_substitute: false,
                    ..standard
                };
                standard.review(
                    judge,
                    body.as_deref(),
                    response.headers(),
                    caller.clock.now(),
                )
            }
            // The client left a good answer early, or the gateway cannot decode the stream. Neither is a fault.
            _ => Review {
                tokens: signals.tokens,
                ..Review::default()
            },
        };
        let mut fault = review.fault;
        if fault.is_none()
            && let Some(translation) = translation
            && let Some(translation_fault) = translation.fault
        {
            fault = judge::malformed(translation_fault.reason).fault;
        }
        let result = match fault {
            Some((diagnosis, event)) => Err(caller.failure(diagnosis, &event)),
            None if is_whole => Ok(copy),
            None => Ok(None),
        };
        StreamEnd {
            result,
            tokens: review.tokens,
            is_cut: review.is_cut,
        }
    }
}
