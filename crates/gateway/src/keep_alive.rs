//! Keeps a client waiting while its provider has sent the head of a reply, but no content.
//!
//! Without the guard, the head and the provider's padding would reach the client, and keep it from timing out. The
//! gateway holds them back, so that another model can still take over. It sends a head and padding of its own instead,
//! and then whichever model's answer comes. The padding is line breaks, which both JSON and event streams allow.

use std::{io, time::Duration};

use bytes::Bytes;
use futures_util::stream::{self, StreamExt, TryStreamExt};
use http::{HeaderMap, StatusCode};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;

use super::decode::Decoder;
use super::reply::{self, Reply};

const PADDING: Bytes = Bytes::from_static(b"\n");
const PADDING_GAP: Duration = Duration::from_secs(1);

/// A reply that begins at once, with `headers`, and goes on with the body of the `outcome`.
pub fn until(outcome: impl Future<Output = Reply> + Send + 'static, headers: HeaderMap) -> Reply {
    let parts = stream::unfold(Some(Box::pin(outcome)), |outcome| async {
        let mut outcome = outcome?;
        match tokio::time::timeout(PADDING_GAP, &mut outcome).await {
            Ok(reply) => Some((decoded_body(reply), None)),
            Err(_) => Some((stream::iter([Ok(PADDING)]).boxed(), Some(outcome))),
        }
    });
    let body = StreamBody::new(parts.flatten().map_ok(Frame::data)).boxed_unsync();
    reply::with_body(StatusCode::OK, headers, body)
}

/// The body is decoded, since the head that the client got names no encoding.
fn decoded_body(reply: Reply) -> stream::BoxStream<'static, io::Result<Bytes>> {
    // The client was told 200, so it would take an error's body for an answer. A broken connection cannot be mistaken.
    let decoder = if reply.status().is_success() {
        Decoder::new(reply.headers())
    } else {
        Err(io::Error::other("no model answered"))
    };
    match decoder {
        Ok(mut decoder) => reply
            .into_body()
            .into_data_stream()
            .map(move |chunk| decoder.push(&chunk?))
            .boxed(),
        Err(error) => stream::iter([Err(error)]).boxed(),
    }
}
