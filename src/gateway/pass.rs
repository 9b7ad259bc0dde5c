//! Paths that are not a model's answer (files, lists, batches, speech) go through once, as they are.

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
use guard_wire::request::Fingerprint;
use guard_wire::upstream::Upstream;

use super::addresses::FROM_ROOT;
use super::exchange::Refused;
use super::reply::Reply;
use super::session::Session;
use super::{exchange, reply};

const UPLOAD_URL: &str = "x-goog-upload-url";
/// With its length, this much of a body tells one upload from another.
const TELLING_START: usize = 64 << 10;

/// A request whose loss would be the job's.
struct Work {
    session: Arc<Session>,
    upstream: Upstream,
    fingerprint: Fingerprint,
}

/// Unless it is known to be the job's, the request counts for nothing and is told no address of ours.
pub async fn through(
    session: &Arc<Session>,
    (upstream, path): (&Upstream, &str),
    head: Parts,
    mut body: Incoming,
    is_ours: bool,
) -> Reply {
    let Session {
        caller, addresses, ..
    } = &**session;
    // Only a POST can be work that the job loses; a failed look-up is the command's own affair.
    let is_work = head.method == Method::POST && is_ours;
    let start = if is_work {
        tokio::time::timeout(caller.timeout, read_start(&mut body)).await
    } else {
        Ok(Ok(Vec::new()))
    };
    let Ok(Ok(start)) = start else {
        return reply::own(
            StatusCode::REQUEST_TIMEOUT,
            "the request's body did not arrive",
        );
    };
    let fingerprint = fingerprint(path, &head.headers, &start);
    let mut request = caller.client.request(
        head.method,
        upstream.address(path, head.uri.query().unwrap_or_default()),
    );
    request = request.headers(reply::end_to_end(head.headers));
    if !start.is_empty() || !body.is_end_stream() {
        let whole = stream::iter([Ok(start.into())]).chain(body.into_data_stream());
        request = request.body(reqwest::Body::wrap_stream(whole));
    }
    let refused = match caller.within(request.send()).await {
        Ok(mut response) if response.status().as_u16() < 400 => {
            let work = is_work.then(|| Work {
                session: session.clone(),
                upstream: upstream.clone(),
                fingerprint,
            });
            work.as_ref().inspect(|work| work.judge(path, &response));
            if upstream.is_redirected {
                let variable = Some(upstream.name.as_str());
                let ours = if is_ours {
                    addresses.root(variable)
                } else {
                    addresses.origin(variable).to_owned()
                };
                keep_on_gateway(&mut response, &ours, upstream, is_ours);
            }
            return forward(session.clone(), response, work);
        }
        Ok(response) => caller.read_whole(response).await,
        Err(interruption) => Err(interruption),
    };
    match refused
        .map_err(|it| caller.interrupted(&it))
        .and_then(|whole| caller.judge(whole))
    {
        Ok((whole, _)) => whole.to_reply(),
        Err(refusal) if is_work && refusal.failure.diagnosis.class != Class::Other => {
            lose(session, upstream, fingerprint, refusal)
        }
        Err(refusal) => refusal.reply.to_reply(),
    }
}

/// Counts a request that no relay took as lost.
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

/// The same for a repeat of an upload, whose parts have a new boundary each time.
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
    let is_boundary = |line: &[u8]| {
        boundary.is_some_and(|it| {
            line.get(2..)
                .is_some_and(|rest| rest.starts_with(it.as_bytes()))
        })
    };
    let hash = Sha256::new()
        .chain_update(path)
        .chain_update(header(header::CONTENT_LENGTH));
    lines
        .filter(|line| !is_boundary(line))
        .fold(hash, Digest::chain_update)
        .finalize()
        .into()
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
    fn judge(&self, path: &str, response: &reqwest::Response) {
        let is_page = response
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
        let is_blank = response.content_length() == Some(0);
        if response.status().is_success()
            && path.contains("/audio/")
            && (is_page || is_blank && path.ends_with("/speech"))
        {
            return self.spoil("The reply is no answer of this API.");
        }
        // Counting tokens is free, and works where nothing else does.
        let is_free = path.ends_with(":countTokens") || path.ends_with("_tokens");
        self.session.note(GatewayEvent::Passed {
            request: self.fingerprint,
            is_free,
        });
    }

    fn spoil(&self, message: &str) {
        lose(
            &self.session,
            &self.upstream,
            self.fingerprint,
            self.session
                .caller
                .refuse(StatusCode::OK, Class::Malformed, message),
        );
    }
}

fn forward(session: Arc<Session>, mut response: reqwest::Response, work: Option<Work>) -> Reply {
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    let chunks = stream::try_unfold(
        (response, session, work),
        async |(mut response, session, work)| {
            let Ok(chunk) = session.caller.within(response.chunk()).await else {
                work.inspect(|work| work.spoil("The reply broke off before its end."));
                return Err(std::io::Error::other("the upstream broke off"));
            };
            Ok(chunk.map(|chunk| (Frame::data(chunk), (response, session, work))))
        },
    );
    reply::with_body(status, headers, StreamBody::new(chunks).boxed_unsync())
}

/// A client that left for the upstream's own address would drop its key, as for any other host.
fn keep_on_gateway(
    response: &mut reqwest::Response,
    ours: &str,
    upstream: &Upstream,
    is_ours: bool,
) {
    if let Some(url) = exchange::redirect_within_host(response) {
        let address = format!("{ours}{FROM_ROOT}{}", &url[Position::BeforePath..]);
        replace(response.headers_mut(), header::LOCATION.as_str(), address);
    }
    // Gemini's SDKs give an upload's address the base URL's host, but not its path. So it has to have ours already.
    let upload = response
        .headers()
        .get(UPLOAD_URL)
        .and_then(|value| value.to_str().ok())
        .filter(|_| is_ours);
    if let Some(path) = upload.and_then(|address| Some(&address[address.find("/upload/")?..])) {
        let address = format!("{ours}{}{path}", upstream.base_path());
        replace(response.headers_mut(), UPLOAD_URL, address);
    }
}

fn replace(headers: &mut HeaderMap, name: &str, value: String) {
    if let (Some(old), Ok(new)) = (headers.get_mut(name), HeaderValue::try_from(value)) {
        *old = new;
    }
}
