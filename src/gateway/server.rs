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

use super::decode::BODY_LIMIT;
use super::intercept::{Passage, Proxy};
use super::reply::{self, Reply};
use super::spool::{Spool, Spooled};
use super::tasks::{self, AbandonedTasks};
use super::{pass, relay::Relay, request::ClientRequest, session::Session};
use crate::base::http::accept;
use crate::provider::request::{Dialect, credential};
use crate::provider::{advice, diagnosis::Class, hosts::NamedHost, upstream::Upstream};
use crate::record::event::GatewayEvent;

const MOST_CONNECTIONS: usize = 4096;
/// For each connection and direction. It also bounds a request's headers.
const BUFFER: usize = 128 << 10;

/// What every connection works with.
#[derive(Clone)]
struct Handler {
    session: Arc<Session>,
    abandoned: AbandonedTasks,
    proxy: Option<Arc<Proxy>>,
}

/// Each listener goes with the variable that it serves. The one with none is also the proxy.
pub async fn serve(
    listeners: Vec<(Option<&'static str>, TcpListener)>,
    session: Arc<Session>,
    proxy: Option<Arc<Proxy>>,
) {
    let (mut connections, handler) = (JoinSet::new(), Handler { session, abandoned: AbandonedTasks::default(), proxy });
    loop {
        let (socket, index, _) = select_all(listeners.iter().map(|(_, listener)| Box::pin(accept(listener)))).await;
        while connections.try_join_next().is_some() {}
        let full = connections.len() >= MOST_CONNECTIONS;
        let (handler, variable) = (handler.clone(), listeners[index].0);
        let service = service_fn(move |request| {
            let handled = handler.clone().at_port(variable, request);
            async move { Ok::<_, Infallible>(if full { too_many() } else { handled.await }) }
        });
        connections.spawn(http_1().keep_alive(!full).serve_connection(socket, service).with_upgrades());
    }
}

fn http_1() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder.max_buf_size(BUFFER);
    builder
}

fn too_many() -> Reply {
    reply::own(StatusCode::SERVICE_UNAVAILABLE, &format!("over {MOST_CONNECTIONS} connections are open; use fewer"))
}

fn unknown() -> Reply {
    reply::own(StatusCode::NOT_FOUND, "unknown address; use the whole of the base-URL variable")
}

fn is_web_socket(headers: &HeaderMap) -> bool {
    headers.get(header::UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

impl Handler {
    async fn at_port(self, variable: Option<&str>, request: Request<Incoming>) -> Reply {
        if let Some(proxy) = self.proxy.clone().filter(|_| variable.is_none())
            && let Some(passage) = proxy.passage(&request)
        {
            return Box::pin(self.at_proxy(proxy, passage, request)).await;
        }
        match self.session.addresses.locate(&self.session.routes, variable, request.uri().path()) {
            Some(place) => handle(self.session, self.abandoned, place, request).await,
            None => unknown(),
        }
    }

    async fn at_proxy(self, proxy: Arc<Proxy>, passage: Passage, request: Request<Incoming>) -> Reply {
        match (passage, request.method() == Method::CONNECT) {
            (Passage::Refused(reply), _) => *reply,
            (Passage::Untouched(target), true) => proxy.onward.tunnel(&target, hyper::upgrade::on(request)).await,
            (Passage::Untouched(target), false) => proxy.onward.forward(&target, request).await,
            (Passage::Guarded(host), true) => {
                tokio::spawn(self.serve_as_host(proxy, host, hyper::upgrade::on(request)));
                Reply::default()
            }
            (Passage::Guarded(host), false) => self.at_host(proxy, host, request).await,
        }
    }

    async fn serve_as_host(self, proxy: Arc<Proxy>, host: NamedHost, client: OnUpgrade) {
        let Some(stream) = proxy.open(&host, client).await else { return };
        let service =
            service_fn(|request| self.clone().at_host(proxy.clone(), host.clone(), request).map(Ok::<_, Infallible>));
        let _ = http_1().serve_connection(TokioIo::new(stream), service).with_upgrades().await;
    }

    async fn at_host(self, proxy: Arc<Proxy>, host: NamedHost, request: Request<Incoming>) -> Reply {
        let (upstream, path) = (host.upstream, request.uri().path().to_owned());
        if !is_web_socket(request.headers()) {
            return handle(self.session, self.abandoned, (upstream, path, true), request).await;
        }
        proxy.warn(advice::web_socket(upstream.variable));
        let Ok(target) = upstream.address(&path, request.uri().query().unwrap_or_default()).parse() else {
            return unknown();
        };
        proxy.onward.forward(&target, request).await
    }
}

/// Every request's future is as large as its largest branch, and is moved often, so the rare branches are boxed.
async fn handle(
    session: Arc<Session>,
    abandoned: AbandonedTasks,
    (upstream, path, has_secret): (Upstream, String, bool),
    request: Request<Incoming>,
) -> Reply {
    let (Session { routes, addresses, caller, .. }, (head, body)) = (&*session, request.into_parts());
    if !upstream.is_api(&path) {
        return Box::pin(pass::through(&session, (&upstream, &path), head, body, false)).await;
    }
    let query = head.uri.query().unwrap_or_default();
    let key = credential(&head.headers, query);
    let destination = routes.destination(&upstream, &path, key.as_deref());
    let displaced = addresses.elsewhere.as_ref().filter(|_| has_secret && destination.is_none());
    let displaced = displaced.and_then(|find| find(&upstream));
    let destination = destination.or_else(|| Some((displaced.as_ref()?, path.clone())));
    if !has_secret && !key.is_some_and(|key| caller.secrets.redactor().knows(&key)) {
        // It could be anyone on this machine, so it gets nothing that a direct call would not.
        let Some((upstream, path)) = destination.filter(|(upstream, _)| !upstream.has_login()) else {
            return unknown();
        };
        return Box::pin(pass::through(&session, (upstream, &path), head, body, false)).await;
    }
    session.note(GatewayEvent::Contact);
    // A provider's error may quote any credential back.
    caller.secrets.redactor().add_request(&head.headers, query);
    if is_web_socket(&head.headers) {
        return reply::own(
            StatusCode::NOT_IMPLEMENTED,
            "WebSockets cannot be guarded; set `intercept: true` or `gateway: false`",
        );
    }
    let dialect = Dialect::of(&path).filter(|_| head.method == Method::POST);
    let only_crosses =
        destination.is_none() && dialect.is_some_and(|it| it != Dialect::Embedding) && routes.leads_away(&upstream);
    let refuse = |status, class, message: String| {
        let unread = pass::fingerprint(&path, &head.headers, &[]);
        reply::as_final(pass::lose(&session, &upstream, unread, caller.refuse(status, class, &message)))
    };
    let Some((upstream, path)) = destination.or_else(|| only_crosses.then(|| (&upstream, path.clone()))) else {
        let (provider, variable) = (upstream.owner.profile().title, upstream.variable);
        let message =
            format!("the request has no key of {provider}'s, so it was not sent; set {variable} in the step's env");
        return refuse(StatusCode::UNAUTHORIZED, Class::Auth, message);
    };
    let Some(dialect) = dialect else {
        return Box::pin(pass::through(&session, (upstream, &path), head, body, true)).await;
    };
    let too_large = || format!("the request is too large: over {} MiB", BODY_LIMIT >> 20);
    let mut request = match tokio::time::timeout(caller.timeout, read_body(body)).await {
        Ok(Ok(Some(body))) => ClientRequest::new(&session, upstream.clone(), &path, dialect, head, body),
        Ok(Ok(None)) => return refuse(StatusCode::PAYLOAD_TOO_LARGE, Class::TooLarge, too_large()),
        _ => return reply::own(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive"),
    };
    request.only_crosses = only_crosses;
    tasks::await_reply(Relay { session: session.clone(), request: request.into() }, abandoned).await
}

/// `None` if it is over the limit.
async fn read_body(mut body: Incoming) -> hyper::Result<Option<Spooled>> {
    let mut spool = Spool::default();
    while (spool.length() as u64).saturating_add(body.size_hint().lower()) <= BODY_LIMIT as u64 {
        let Some(frame) = body.frame().await else { return Ok(Some(spool.finish())) };
        spool.push(&frame?.into_data().unwrap_or_default());
    }
    Ok(None)
}
