//! Accepts the command's requests and hands each to the relay, or passes it on.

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
use tokio::task::JoinSet;

use guard_core::record::event::GatewayEvent;
use guard_io::http::accept;
use guard_wire::advice;
use guard_wire::diagnosis::Class;
use guard_wire::hosts::NamedHost;
use guard_wire::request::{Dialect, credential};
use guard_wire::upstream::Upstream;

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
/// For each connection and direction. It also bounds a request's headers.
const BUFFER: usize = 128 << 10;
/// Codex names the program that it runs in with this.
const CODEX_HEADER: &str = "originator";

/// What every connection works with.
#[derive(Clone)]
struct Handler {
    session: Arc<Session>,
    abandoned: AbandonedTasks,
    onward: Arc<Onward>,
    proxy: Option<Arc<Proxy>>,
}

/// Each listener goes with the variable that it serves. The one with none is also the proxy.
pub async fn serve(
    listeners: Vec<(Option<String>, TcpListener)>,
    session: Arc<Session>,
    onward: Arc<Onward>,
    proxy: Option<Arc<Proxy>>,
) {
    let handler = Handler {
        session,
        abandoned: AbandonedTasks::default(),
        onward,
        proxy,
    };
    let mut connections = JoinSet::new();
    loop {
        let (socket, index, _) = select_all(
            listeners
                .iter()
                .map(|(_, listener)| Box::pin(accept(listener))),
        )
        .await;
        while connections.try_join_next().is_some() {}
        let full = connections.len() >= MOST_CONNECTIONS;
        let handler = handler.clone();
        let variable: Option<Arc<str>> = listeners[index].0.as_deref().map(Arc::from);
        let service = service_fn(move |request| {
            let handled = handler.clone().at_port(variable.clone(), request);
            async move { Ok::<_, Infallible>(if full { too_many() } else { handled.await }) }
        });
        connections.spawn(
            http_1()
                .keep_alive(!full)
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

fn too_many() -> Reply {
    reply::own(
        StatusCode::SERVICE_UNAVAILABLE,
        &format!("over {MOST_CONNECTIONS} connections are open; use fewer"),
    )
}

fn unknown() -> Reply {
    reply::own(
        StatusCode::NOT_FOUND,
        "unknown address; use the whole of the base-URL variable",
    )
}

fn is_web_socket(headers: &HeaderMap) -> bool {
    headers
        .get(header::UPGRADE)
        .is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// Codex tries a WebSocket first, and changes to plain requests, which can be guarded, when it is given a 426.
fn changes_to_http(headers: &HeaderMap, path: &str) -> bool {
    Dialect::of(path) == Some(Dialect::Responses) && headers.contains_key(CODEX_HEADER)
}

impl Handler {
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
            if let Some(host) = addresses.called_host(request.uri().path()) {
                self.session.note_other_host(host);
                return Reply::default();
            }
        }
        match addresses.locate(routes, variable.as_deref(), request.uri().path()) {
            Some((upstream, path, has_secret)) => {
                self.handle(upstream, path, has_secret, request).await
            }
            None => unknown(),
        }
    }

    async fn at_proxy(
        self,
        proxy: Arc<Proxy>,
        passage: Passage,
        request: Request<Incoming>,
    ) -> Reply {
        match (passage, request.method() == Method::CONNECT) {
            (Passage::Refused(reply), _) => *reply,
            (Passage::Untouched(target), true) => {
                self.onward
                    .tunnel(target, hyper::upgrade::on(request))
                    .await
            }
            (Passage::Untouched(target), false) => self.onward.forward(&target, request).await,
            (Passage::Guarded(host), true) => {
                tokio::spawn(self.serve_as_host(proxy, host, hyper::upgrade::on(request)));
                Reply::default()
            }
            (Passage::Guarded(host), false) => self.at_host(&host, request).await,
        }
    }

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

    async fn at_host(self, host: &NamedHost, request: Request<Incoming>) -> Reply {
        let (upstream, path) = self.session.routes.locate(host, request.uri().path());
        self.handle(upstream, path, true, request).await
    }

    /// Every request's future is as large as its largest branch, and is moved often, so the rare branches are boxed.
    async fn handle(
        self,
        upstream: Upstream,
        path: String,
        has_secret: bool,
        request: Request<Incoming>,
    ) -> Reply {
        let session = &self.session;
        let query = request.uri().query().unwrap_or_default();
        let knows_key = |key: String| session.caller.secrets.redactor().knows(&key);
        // Without either it could be anyone on this machine, so it gets nothing that a direct call would not.
        let is_ours = has_secret || credential(request.headers(), query).is_some_and(knows_key);
        if !is_ours && upstream.has_login() {
            return unknown();
        }
        let is_guarded = is_ours && upstream.is_api(&path) && !session.is_over();
        if is_web_socket(request.headers()) {
            return Box::pin(self.web_socket(&upstream, &path, is_guarded, request)).await;
        }
        if is_guarded {
            // A provider's error may quote any credential back.
            session
                .caller
                .secrets
                .redactor()
                .add_request(request.headers(), query);
        }
        let (head, body) = request.into_parts();
        // A look-up, such as of the list of models, does not show that the command's work comes this way.
        let is_work = is_guarded && head.method == Method::POST;
        if is_work {
            session.note(GatewayEvent::Contact);
        }
        let Some(dialect) = Dialect::of(&path).filter(|_| is_work) else {
            return Box::pin(pass::through(
                session,
                (&upstream, &path),
                head,
                body,
                is_guarded,
            ))
            .await;
        };
        let request = match tokio::time::timeout(session.caller.timeout, read_body(body)).await {
            Ok(Ok(Some(body))) => ClientRequest::new(session, upstream, &path, dialect, head, body),
            Ok(Ok(None)) => return too_large(session, &upstream, &path, &head.headers),
            _ => {
                return reply::own(
                    StatusCode::REQUEST_TIMEOUT,
                    "the request's body did not arrive",
                );
            }
        };
        tasks::await_reply(
            Relay {
                session: session.clone(),
                request: request.into(),
            },
            self.abandoned,
        )
        .await
    }

    async fn web_socket(
        &self,
        upstream: &Upstream,
        path: &str,
        is_guarded: bool,
        mut request: Request<Incoming>,
    ) -> Reply {
        if is_guarded && changes_to_http(request.headers(), path) {
            return reply::own(
                StatusCode::UPGRADE_REQUIRED,
                "send plain requests, which can fall back",
            );
        }
        if is_guarded {
            self.session
                .journal
                .warn(&advice::web_socket(&upstream.name));
        }
        if upstream.is_redirected {
            // It names the gateway.
            request.headers_mut().remove(header::HOST);
        }
        match upstream
            .address(path, request.uri().query().unwrap_or_default())
            .parse()
        {
            Ok(target) => self.onward.forward(&target, request).await,
            Err(_) => unknown(),
        }
    }
}

fn too_large(session: &Session, upstream: &Upstream, path: &str, headers: &HeaderMap) -> Reply {
    let message = format!("the request is too large: over {} MiB", BODY_LIMIT >> 20);
    let refusal = session
        .caller
        .refuse(StatusCode::PAYLOAD_TOO_LARGE, Class::TooLarge, &message);
    reply::as_final(pass::lose(
        session,
        upstream,
        pass::fingerprint(path, headers, &[]),
        refusal,
    ))
}

/// `None` if it is over the limit.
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
