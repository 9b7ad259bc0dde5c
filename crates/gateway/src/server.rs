//! Accepts connections on the ports of the gateway, the local server between the user's command and the providers of
//! models, and decides where each request goes.
//!
//! A request for a model's answer goes to a `Relay`, which retries and falls back. Any other request to a provider goes
//! through `pass` once, and traffic for other hosts goes `onward` unread. An upstream is a provider's address.

use std::{convert::Infallible, sync::Arc};

use futures_util::{FutureExt, future::select_all};
use http::{HeaderMap, Method, Request, StatusCode, header};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;

use guard_core::record::event::GatewayEvent;
use guard_io::http::accept;
use guard_wire::advice;
use guard_wire::diagnosis::Class;
use guard_wire::hosts::NamedHost;
use guard_wire::remark::Remark;
use guard_wire::request::{Dialect, credential};
use guard_wire::upstream::Upstream;

use super::addresses::Destination;
use super::decode::BODY_LIMIT;
use super::intercept::{Passage, Proxy};
use super::onward::Onward;
use super::relay::Relay;
use super::reply::Reply;
use super::request::ClientRequest;
use super::session::Session;
use super::spool::{Spool, Spooled};
use super::tasks::AbandonedTasks;
use super::{pass, reply, tasks};

const MOST_CONNECTIONS: usize = 4096;
/// The size of the buffer for each connection and direction. It also bounds a request's headers.
const BUFFER: usize = 128 << 10;
/// Codex sends this header, to name the program that it runs in.
const CODEX_HEADER: &str = "originator";

/// What every connection works with.
#[derive(Clone)]
struct Handler {
    session: Arc<Session>,
    /// The calls that are still running after their client timed out, which the client's retry can take over.
    abandoned: AbandonedTasks,
    onward: Arc<Onward>,
    proxy: Option<Arc<Proxy>>,
    /// The connection's place among `MOST_CONNECTIONS`, which it keeps when the proxy goes on to decrypt it. `None` if
    /// all were taken.
    place: Option<Arc<OwnedSemaphorePermit>>,
}

/// One of the gateway's ports.
pub struct Listener {
    /// The base-URL variable whose upstream it serves. The port with none serves every upstream, and is also the proxy.
    pub variable: Option<String>,
    pub socket: TcpListener,
}

/// Serves until its task is aborted, which also closes every connection.
pub async fn serve(
    listeners: Vec<Listener>,
    session: Arc<Session>,
    onward: Arc<Onward>,
    proxy: Option<Arc<Proxy>>,
) -> Infallible {
    let handler = Handler {
        session,
        abandoned: AbandonedTasks::default(),
        onward,
        proxy,
        place: None,
    };
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    let mut connections = JoinSet::new();
    loop {
        let accepting = listeners
            .iter()
            .map(|listener| Box::pin(accept(&listener.socket)));
        let (socket, index, _) = select_all(accepting).await;
        // Connections that have ended are removed, so that the set does not grow.
        while connections.try_join_next().is_some() {}
        let handler = Handler {
            place: places.clone().try_acquire_owned().ok().map(Arc::new),
            ..handler.clone()
        };
        let is_full = handler.place.is_none();
        let variable: Option<Arc<str>> = listeners[index].variable.as_deref().map(Arc::from);
        let service = service_fn(move |request| {
            let handled = handler.clone().at_port(variable.clone(), request);
            async move {
                Ok::<_, Infallible>(if is_full {
                    too_many_connections()
                } else {
                    handled.await
                })
            }
        });
        connections.spawn(
            http_1()
                .keep_alive(!is_full)
                .serve_connection(socket, service)
                .with_upgrades(),
        );
    }
}

fn http_1() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder.max_buf_size(BUFFER);
    builder
}

fn too_many_connections() -> Reply {
    reply::final_own_error(
        StatusCode::SERVICE_UNAVAILABLE,
        &format!("over {MOST_CONNECTIONS} connections are open; use fewer"),
    )
}

fn unknown_address() -> Reply {
    reply::final_own_error(
        StatusCode::NOT_FOUND,
        "unknown address; use the whole of the base-URL variable",
    )
}

fn is_web_socket(headers: &HeaderMap) -> bool {
    headers
        .get(header::UPGRADE)
        .is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// Whether this is Codex, OpenAI's coding agent, opening a WebSocket. If that is refused with a 426, it changes to
/// plain requests, which can be guarded.
fn changes_to_http(headers: &HeaderMap, path: &str) -> bool {
    Dialect::of(path) == Some(Dialect::Responses) && headers.contains_key(CODEX_HEADER)
}

impl Handler {
    /// Handles a request that came to the port of `variable`.
    async fn at_port(self, variable: Option<Arc<str>>, request: Request<Incoming>) -> Reply {
        let Session {
            addresses, routes, ..
        } = &*self.session;
        if variable.is_none() {
            if let Some(proxy) = self.proxy.clone()
                && let Some(passage) = proxy.passage(&request)
            {
                return Box::pin(self.at_proxy(proxy, passage, request)).await;
            }
            // This is no request to a provider: a client is reporting a host that it calls without the gateway.
            if let Some(host) = addresses.called_host(request.uri().path()) {
                self.session.note_other_host(host);
                return Reply::default();
            }
        }
        match addresses.locate(routes, variable.as_deref(), request.uri().path()) {
            Some(destination) => self.handle(destination, request).await,
            None => unknown_address(),
        }
    }

    /// Handles a request that uses the gateway as its proxy.
    async fn at_proxy(
        self,
        proxy: Arc<Proxy>,
        passage: Passage,
        request: Request<Incoming>,
    ) -> Reply {
        let wants_tunnel = request.method() == Method::CONNECT;
        match passage {
            Passage::Denied(reply) => *reply,
            Passage::Untouched(target) if wants_tunnel => {
                let client = hyper::upgrade::on(request);
                self.onward.tunnel(target, client).await
            }
            Passage::Untouched(target) => self.onward.forward(&target, request).await,
            Passage::Guarded(host) if wants_tunnel => {
                tokio::spawn(self.serve_as_host(proxy, host, hyper::upgrade::on(request)));
                Reply::default()
            }
            Passage::Guarded(host) => self.at_host(&host, request).await,
        }
    }

    /// Answers the requests inside a tunnel as if the gateway were `host`.
    async fn serve_as_host(self, proxy: Arc<Proxy>, host: Box<NamedHost>, client: OnUpgrade) {
        let Some(stream) = proxy.open(&host, client).await else {
            return;
        };
        let service = service_fn(|request| {
            proxy.note_request(&host);
            self.clone()
                .at_host(&host, request)
                .map(Ok::<_, Infallible>)
        });
        let _ = http_1()
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades()
            .await;
    }

    /// Handles a request that the proxy has taken for `host`. Its client gave the secret as the proxy's login.
    async fn at_host(self, host: &NamedHost, request: Request<Incoming>) -> Reply {
        let (upstream, path) = self.session.routes.locate(host, request.uri().path());
        let destination = Destination {
            upstream,
            path,
            has_secret: true,
        };
        self.handle(destination, request).await
    }

    /// Handles a request to a provider, however it came.
    ///
    /// Every request's future is as large as its largest branch, and is moved often, so the rare branches are boxed.
    async fn handle(
        self,
        Destination {
            upstream,
            path,
            has_secret,
        }: Destination,
        request: Request<Incoming>,
    ) -> Reply {
        let session = &self.session;
        let query = request.uri().query().unwrap_or_default();
        let knows_key = |key: String| session.caller.secrets.redactor().knows(&key);
        // A client with neither the gateway's secret nor one of the step's API keys could be anyone on this machine. So
        // its request is not guarded, and is refused if the upstream's address holds a user name or password.
        let is_ours = has_secret || credential(request.headers(), query).is_some_and(knows_key);
        if !is_ours && upstream.has_login() {
            return unknown_address();
        }
        let is_guarded = is_ours && upstream.is_api(&path) && !session.is_over();
        if is_web_socket(request.headers()) {
            return Box::pin(self.web_socket(&upstream, &path, is_guarded, request)).await;
        }
        if is_guarded {
            // The request's credentials are registered as secrets, because a provider's error may quote them back.
            session
                .caller
                .secrets
                .redactor()
                .add_request(request.headers(), query);
        }
        let (head, body) = request.into_parts();
        // Only a POST is recorded as contact. A GET, such as for the list of models, does not show that the command
        // sends its real work through the gateway.
        let is_work = is_guarded && head.method == Method::POST;
        if is_work {
            session.note(GatewayEvent::Contact);
        }
        // A path has a dialect (API format) only if it asks for a model's answer.
        let dialect = if is_work { Dialect::of(&path) } else { None };
        let Some(dialect) = dialect else {
            return Box::pin(pass::through(
                session, &upstream, &path, head, body, is_guarded,
            ))
            .await;
        };
        let request = match tokio::time::timeout(session.caller.timeout, read_body(body)).await {
            Ok(Ok(Some(body))) => ClientRequest::new(session, upstream, &path, dialect, head, body),
            Ok(Ok(None)) => return too_large(session, &upstream, &path, &head.headers),
            Ok(Err(_)) | Err(_) => return reply::body_did_not_arrive(),
        };
        let relay = Relay {
            session: session.clone(),
            request: request.into(),
        };
        tasks::await_reply(relay, self.abandoned).await
    }

    /// A WebSocket cannot be guarded, so it is passed on, with a warning if it is a model's.
    async fn web_socket(
        &self,
        upstream: &Upstream,
        path: &str,
        is_guarded: bool,
        mut request: Request<Incoming>,
    ) -> Reply {
        if is_guarded && changes_to_http(request.headers(), path) {
            return reply::final_own_error(
                StatusCode::UPGRADE_REQUIRED,
                "send plain requests, which can fall back",
            );
        }
        if is_guarded {
            self.session
                .journal
                .warn(&advice::web_socket(&upstream.name));
        }
        if upstream.is_pointed_at_gateway {
            // The client's `Host` header names the gateway, which the provider would not accept.
            request.headers_mut().remove(header::HOST);
        }
        let query = request.uri().query().unwrap_or_default();
        match upstream.address(path, query).parse() {
            Ok(target) => self.onward.forward(&target, request).await,
            Err(_) => unknown_address(),
        }
    }
}

fn too_large(session: &Session, upstream: &Upstream, path: &str, headers: &HeaderMap) -> Reply {
    let remark = Remark::RequestTooLarge {
        mebibytes: BODY_LIMIT >> 20,
    };
    let error = session
        .caller
        .own_error(StatusCode::PAYLOAD_TOO_LARGE, Class::TooLarge, remark);
    let fingerprint = pass::fingerprint(path, headers, &[]);
    reply::as_final(pass::lose(session, upstream, fingerprint, error))
}

/// Reads a request's whole body. Gives `None` as soon as it is known to be over `BODY_LIMIT`.
async fn read_body(mut body: Incoming) -> hyper::Result<Option<Spooled>> {
    let mut spool = Spool::default();
    while (spool.length() as u64).saturating_add(body.size_hint().lower()) <= BODY_LIMIT as u64 {
        let Some(frame) = body.frame().await else {
            return Ok(Some(spool.finish()));
        };
        spool.push(&frame?.into_data().unwrap_or_default());
    }
    Ok(None)
}
