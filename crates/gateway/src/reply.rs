//! Builds the HTTP replies that the gateway gives its clients: a provider's reply passed on, a remembered one, or an
//! error of the gateway's own.

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use serde_json::json;

use guard_core::quota::failure::Failure;
use guard_core::quota::ledger::ReplyHead;
use guard_wire::request::Dialect;
use guard_wire::translate;

use super::spool::Spooled;

pub type Body = UnsyncBoxBody<Bytes, std::io::Error>;
pub type Reply = Response<Body>;

/// These headers describe one connection and not the message, so they are never passed on.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// The longest `Retry-After` that is left in a final error, in seconds. The SDK does not retry such an error,
/// but the script's own retry loop may read the header, and should find a short wait there as it would without the guard.
const LONGEST_RETRY_AFTER: f64 = 600.0;

/// A reply whose body has been read to its end, so that it can be judged, and sent more than once.
pub struct WholeReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Spooled,
}

impl WholeReply {
    pub fn json(status: StatusCode, body: &str) -> Self {
        Self {
            status,
            headers: typed("application/json"),
            body: Spooled::of(body),
        }
    }

    /// The error of a fallback model at another provider, rewritten in the client's dialect (API format).
    pub fn error(dialect: Dialect, status: u16, message: &str) -> Self {
        let body = translate::error::body(dialect, status, message).to_string();
        Self::json(
            StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY),
            &body,
        )
    }

    /// An error of the gateway's own, in a shape that every SDK reads.
    pub fn own(status: StatusCode, message: &str) -> Self {
        let error = json!({ "code": status.as_u16(), "type": "quota_guard", "message": format!("quota-guard: {message}") });
        Self::json(
            status,
            &json!({ "type": "error", "error": error }).to_string(),
        )
    }

    /// Rebuilds the error reply that an earlier run met. An error that came inside a stream has no head of its own, and
    /// is given the status that it names, or else 429, since it is remembered as a spent quota.
    pub fn recalled(failure: &Failure) -> Self {
        let status = match &failure.head {
            Some(head) => Some(head.status),
            None => failure.diagnosis.status,
        };
        let status = status.and_then(|status| StatusCode::from_u16(status).ok());
        let mut reply = Self::json(
            status.unwrap_or(StatusCode::TOO_MANY_REQUESTS),
            &failure.error,
        );
        if let Some(head) = &failure.head
            && let Some(content_type) = head.content_type.as_deref()
            && let Ok(content_type) = HeaderValue::try_from(content_type)
        {
            reply.headers.insert(header::CONTENT_TYPE, content_type);
        }
        reply
    }

    /// What `recalled` needs of this reply beside its body. `None` for a stream that had status 200 and then
    /// sent an error as an event: only that event is remembered.
    pub fn head(&self, is_streamed: bool) -> Option<ReplyHead> {
        if is_streamed && self.status.is_success() {
            return None;
        }
        let content_type = self
            .headers
            .get(header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        Some(ReplyHead {
            status: self.status.as_u16(),
            content_type: content_type.map(str::to_owned),
        })
    }

    pub fn to_reply(&self) -> Reply {
        whole(self.status, self.headers.clone(), self.body.clone())
    }
}

pub fn is_web_page(headers: &HeaderMap) -> bool {
    headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|content_type| content_type.as_bytes().starts_with(b"text/html"))
}

/// Headers that hold only this content type.
pub fn typed(content_type: &'static str) -> HeaderMap {
    HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static(content_type))])
}

/// `headers` without those that describe one connection.
pub fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    while let Some(name) = headers
        .keys()
        .find(|name| HOP_BY_HOP.contains(&name.as_str()))
        .cloned()
    {
        headers.remove(name);
    }
    headers
}

pub fn with_body(status: StatusCode, headers: HeaderMap, body: Body) -> Reply {
    let mut reply = Response::new(body);
    *reply.status_mut() = status;
    *reply.headers_mut() = end_to_end(headers);
    reply
}

/// A reply of known length. `body` is either in memory (resident) or, if it is large, read from disk in pieces.
pub fn whole(status: StatusCode, mut headers: HeaderMap, body: Spooled) -> Reply {
    headers.insert(header::CONTENT_LENGTH, body.length().into());
    let body = match body.resident() {
        Some(bytes) => Full::new(bytes)
            .map_err(std::io::Error::other)
            .boxed_unsync(),
        None => StreamBody::new(body.pieces().map_ok(Frame::data)).boxed_unsync(),
    };
    with_body(status, headers, body)
}

/// Marks an error so that the SDK neither repeats it nor sleeps for hours: the gateway has done all that helps.
pub fn as_final(mut reply: Reply) -> Reply {
    let headers = reply.headers_mut();
    for (name, per_second) in [("retry-after", 1.0), ("retry-after-ms", 1000.0)] {
        let wait = headers
            .get(name)
            .and_then(|value| value.to_str().ok()?.parse::<f64>().ok());
        // A wait that is no number, such as a date, is removed too, since it may be any length.
        if wait.is_none_or(|wait| wait > LONGEST_RETRY_AFTER * per_second) {
            headers.remove(name);
        }
    }
    headers.insert("x-should-retry", HeaderValue::from_static("false"));
    reply
}

/// An error of the gateway's own, which the client is told not to retry.
pub fn final_own_error(status: StatusCode, message: &str) -> Reply {
    as_final(WholeReply::own(status, message).to_reply())
}

pub fn body_did_not_arrive() -> Reply {
    final_own_error(
        StatusCode::REQUEST_TIMEOUT,
        "the request's body did not arrive",
    )
}
