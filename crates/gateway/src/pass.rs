//! The gateway is the local server between the user's command and the providers. This part passes on the requests that
//! do not ask for a model's answer, such as those for files, lists, batches and speech. Each is sent once and
//! unchanged, with no retry or fallback. A POST that fails is still recorded as lost work.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use sha2::{Digest, Sha256};
use url::Position;

use guard_core::record::event::GatewayEvent;
use guard_wire::diagnosis::Class;
use guard_wire::remark::Remark;
use guard_wire::request::Fingerprint;
use guard_wire::upstream::Upstream;

use super::addresses::{Addresses, FROM_ROOT};
use super::exchange::Refused;
use super::reply::Reply;
use super::session::Session;
use super::{outgoing, reply};

/// The header in which Gemini says where to send the rest of an upload.
const UPLOAD_URL: &str = "x-goog-upload-url";
/// This much of a body, together with its length, is enough to tell one upload from another.
const TELLING_START: usize = 64 << 10;

/// A POST of the guarded job, whose success or loss goes into the run's record.
struct Work {
    session: Arc<Session>,
    upstream: Upstream,
    fingerprint: Fingerprint,
}

/// Sends the request to `path` at `upstream`, and gives the reply. `is_ours` says that it is known to come from the
/// guarded job. Otherwise it is not recorded, and its reply never holds the gateway's secret.
pub async fn through(
    session: &Arc<Session>,
    upstream: &Upstream,
    path: &str,
    head: Parts,
    mut body: Incoming,
    is_ours: bool,
) -> Reply {
    let caller = &session.caller;
    // Only a POST counts as work that the job can lose. If another request fails, such as a GET, the client gets the
    // error and nothing is recorded.
    let is_work = head.method == Method::POST && is_ours;
    let mut start = Vec::new();
    if is_work {
        match tokio::time::timeout(caller.timeout, read_start(&mut body)).await {
            Ok(Ok(bytes)) => start = bytes,
            Ok(Err(_)) | Err(_) => return reply::body_did_not_arrive(),
        }
    }
    let fingerprint = fingerprint(path, &head.headers, &start);
    let url = upstream.address(path, head.uri.query().unwrap_or_default());
    let mut request = caller.client.request(head.method, url);
    request = request.headers(reply::end_to_end(head.headers));
    if !start.is_empty() || !body.is_end_stream() {
        let whole = stream::iter([Ok(start.into())]).chain(body.into_data_stream());
        request = request.body(reqwest::Body::wrap_stream(whole));
    }
    let error_reply = match caller.send(request).await {
        Ok(mut response) if response.status().as_u16() < 400 => {
            let work = if is_work {
                let work = Work {
                    session: session.clone(),
                    upstream: upstream.clone(),
                    fingerprint,
                };
                work.record(path, &response);
                Some(work)
            } else {
                None
            };
            if upstream.is_pointed_at_gateway {
                keep_on_gateway(&mut response, &session.addresses, upstream, is_ours);
            }
            return forward(session.clone(), response, work);
        }
        Ok(response) => caller.read_whole(response).await,
        Err(interruption) => Err(interruption),
    };
    let judged = match error_reply {
        Ok((whole, _)) => caller.judge(whole),
        Err(interruption) => Err(caller.interrupted(&interruption)),
    };
    match judged {
        Ok((whole, _)) => whole.to_reply(),
        // An error of no known class (`Other`) goes to the client without being recorded.
        Err(refusal) if is_work && refusal.failure.diagnosis.class != Class::Other => {
            lose(session, upstream, fingerprint, refusal)
        }
        Err(refusal) => refusal.reply.to_reply(),
    }
}

/// Records that a request arrived and failed, and gives the reply for its client. It is for requests that do not go
/// through `relay`, which records the others.
pub fn lose(
    session: &Session,
    upstream: &Upstream,
    request: Fingerprint,
    mut refusal: Refused,
) -> Reply {
    refusal
        .failure
        .diagnosis
        .provider
        .get_or_insert(upstream.provider);
    session.note(GatewayEvent::Arrived(request));
    session.fail(request, refusal)
}

/// A hash by which a repeat of a request is recognised. `start` is the first part of the body. The hash leaves out the
/// boundary lines of a multipart upload, since those are new each time.
pub fn fingerprint(path: &str, headers: &HeaderMap, start: &[u8]) -> Fingerprint {
    let header = |name| {
        headers
            .get(name)
            .and_then(|value: &HeaderValue| value.to_str().ok())
            .unwrap_or_default()
    };
    let boundary = header(header::CONTENT_TYPE)
        .split_once("boundary=")
        .map(|(_, boundary)| boundary.trim_matches('"'));
    let lines = start[..start.len().min(TELLING_START)].split(|byte| *byte == b'\n');
    let is_boundary = |line: &[u8]| match (boundary, line.get(2..)) {
        (Some(boundary), Some(behind_dashes)) => behind_dashes.starts_with(boundary.as_bytes()),
        _ => false,
    };
    let mut hash = Sha256::new();
    hash.update(path);
    hash.update(header(header::CONTENT_LENGTH));
    for line in lines {
        if !is_boundary(line) {
            hash.update(line);
        }
    }
    hash.finalize().into()
}

async fn read_start(body: &mut Incoming) -> hyper::Result<Vec<u8>> {
    let mut start = Vec::new();
    while start.len() < TELLING_START
        && let Some(frame) = body.frame().await
    {
        start.extend(frame?.into_data().unwrap_or_default());
    }
    Ok(start)
}

impl Work {
    /// Records a reply whose status is good. It is a loss all the same if it plainly lacks the audio or transcript.
    fn record(&self, path: &str, response: &reqwest::Response) {
        let is_audio = response.status().is_success() && path.contains("/audio/");
        let is_empty_speech = path.ends_with("/speech") && response.content_length() == Some(0);
        if is_audio && (reply::is_web_page(response.headers()) || is_empty_speech) {
            return self.record_malformed(Remark::NoAnswer);
        }
        // Counting tokens is free and works even when the quota is spent, so it does not show that models answer.
        let is_free = path.ends_with(":countTokens") || path.ends_with("_tokens");
        self.session.note(GatewayEvent::Passed {
            request: self.fingerprint,
            is_free,
        });
    }

    fn record_malformed(&self, remark: Remark) {
        let caller = &self.session.caller;
        let error = caller.own_error(StatusCode::OK, Class::Malformed, remark);
        lose(&self.session, &self.upstream, self.fingerprint, error);
    }
}

/// A reply that streams the provider's body to the client as it arrives.
fn forward(session: Arc<Session>, mut response: reqwest::Response, work: Option<Work>) -> Reply {
    let status = response.status();
    let headers = std::mem::take(response.headers_mut());
    let chunks = stream::try_unfold(
        (response, session, work),
        async |(mut response, session, work)| {
            let Ok(chunk) = session.caller.within(response.chunk()).await else {
                if let Some(work) = work {
                    work.record_malformed(Remark::BrokeOff);
                }
                return Err(std::io::Error::other("the upstream broke off"));
            };
            Ok(chunk.map(|chunk| (Frame::data(chunk), (response, session, work))))
        },
    );
    reply::with_body(status, headers, StreamBody::new(chunks).boxed_unsync())
}

/// Rewrites the addresses in a reply's headers so that they lead back to the gateway. A client that was redirected from
/// the gateway to the provider's address would see a change of host, and stop sending its API key.
fn keep_on_gateway(
    response: &mut reqwest::Response,
    addresses: &Addresses,
    upstream: &Upstream,
    is_ours: bool,
) {
    let variable = Some(upstream.name.as_str());
    let gateway = if is_ours {
        addresses.root(variable)
    } else {
        addresses.origin(variable).to_owned()
    };
    if let Some(url) = outgoing::redirect_within_host(response) {
        let address = format!("{gateway}{FROM_ROOT}{}", &url[Position::BeforePath..]);
        replace(response.headers_mut(), header::LOCATION.as_str(), address);
    }
    // Gemini's SDKs replace the host in an upload's address with that of the base URL, but do not add the base URL's
    // path. So the gateway's path, with its secret, has to be in that address already.
    if is_ours && let Some(path) = upload_path(response.headers()) {
        let address = format!("{gateway}{}{path}", upstream.base_path());
        replace(response.headers_mut(), UPLOAD_URL, address);
    }
}

/// The path at which Gemini wants the rest of an upload.
fn upload_path(headers: &HeaderMap) -> Option<&str> {
    let address = headers.get(UPLOAD_URL)?.to_str().ok()?;
    Some(&address[address.find("/upload/")?..])
}

fn replace(headers: &mut HeaderMap, name: &str, value: String) {
    if let (Some(old), Ok(new)) = (headers.get_mut(name), HeaderValue::try_from(value)) {
        *old = new;
    }
}
