//! Serves a rehearsal's simulated provider on loopback. A request's path starts with the name of the provider to
//! imitate.

use std::{convert::Infallible, sync::Arc};

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{Request, Response, Uri, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};

use guard_base::lock::Lock;
use guard_io::http::{USER_AGENT, accept};
use guard_wire::catalog::Provider;
use guard_wire::request::{Dialect, ModelRequest};

use super::exchange::{SimulatedReply, SimulatedRequest};
use super::{SimulatorLog, SimulatorState};
use crate::rehearsal::scenario::Scenario;

/// This is above the limit of the guard's gateway, which relays the requests here, so that whatever it sends is taken.
const BODY_LIMIT: usize = 256 << 20;

/// A running simulated provider. It stops when it is dropped.
pub struct Simulator {
    url: String,
    state: Arc<Lock<SimulatorState>>,
    server: JoinHandle<()>,
}

impl Simulator {
    pub async fn start(scenario: Scenario) -> Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", 0))
            .await
            .context("could not listen on loopback")?;
        let state = Arc::new(Lock::new(SimulatorState {
            scenario,
            ..SimulatorState::default()
        }));
        let url = format!("http://{}", listener.local_addr()?);
        Ok(Self {
            url,
            server: tokio::spawn(serve(listener, state.clone())),
            state,
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn seen(&self) -> SimulatorLog {
        self.state.get().seen.clone()
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn serve(listener: TcpListener, state: Arc<Lock<SimulatorState>>) {
    let mut connections = JoinSet::new();
    loop {
        let socket = accept(&listener).await;
        // Forget the connections that have ended.
        while connections.try_join_next().is_some() {}
        let state = state.clone();
        let service = service_fn(move |request| handle(state.clone(), request));
        connections.spawn(http1::Builder::new().serve_connection(socket, service));
    }
}

async fn handle(
    state: Arc<Lock<SimulatorState>>,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, BODY_LIMIT)
        .collect()
        .await
        .map(|body| body.to_bytes())
        .unwrap_or_default();
    let user_agent = head.headers.get(header::USER_AGENT);
    let is_from_guard = user_agent.is_some_and(|name| name == USER_AGENT);
    let reply = match read_call(&head.uri, body) {
        Some(call) => state.get().reply(&call),
        // The guard's own request for the list of models is no part of the scenario.
        None if is_from_guard => SimulatedReply::json(404, &json!({})),
        None => other_path(head.uri.path(), &mut state.get().seen),
    };
    let mut response = Response::builder()
        .status(reply.status)
        .header(header::CONTENT_TYPE, reply.content_type);
    if let Some(seconds) = reply.retry_after {
        response = response.header(header::RETRY_AFTER, seconds);
    }
    Ok(response.body(reply.body.into()).unwrap_or_default())
}

/// `None` if the request does not ask for a model's answer.
fn read_call(uri: &Uri, body: Bytes) -> Option<SimulatedRequest> {
    let provider = Provider::named(uri.path().split('/').nth(1)?)?;
    let ModelRequest {
        format,
        model,
        streamed,
        ..
    } = ModelRequest::read(Dialect::of(uri.path())?, uri.path(), &body);
    let wants_events =
        format != Dialect::Gemini || uri.query().is_some_and(|query| query.contains("alt=sse"));
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Some(SimulatedRequest {
        provider,
        format,
        model: model.unwrap_or_default(),
        body,
        streamed,
        wants_events,
    })
}

/// The reply for a path that is not a model's answer. Only counting tokens is simulated.
fn other_path(path: &str, seen: &mut SimulatorLog) -> SimulatedReply {
    if path.ends_with(":countTokens") || path.ends_with("/count_tokens") {
        return SimulatedReply::json(200, &json!({ "totalTokens": 100, "input_tokens": 100 }));
    }
    let behind_provider = path
        .match_indices('/')
        .nth(1)
        .map_or(path, |(at, _)| &path[at..]);
    seen.unknown_path
        .get_or_insert_with(|| behind_provider.to_owned());
    let error = json!({ "error": { "code": 400, "message": "The rehearsal does not simulate this path." } });
    SimulatedReply::json(400, &error)
}
