//! A loopback HTTP server that records its requests and answers from a closure.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use super::tls::{Identity, handshake};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// `Null` if the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The guard itself asks for the list of models.
    fn is_for_list(&self) -> bool {
        let is_guards = self
            .header("user-agent")
            .is_some_and(|agent| agent.starts_with("quota-guard/"));
        is_guards && self.method == "GET" && self.path.ends_with("models")
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.query.as_bytes());
        pairs
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }
}

#[derive(Clone, Debug)]
pub enum Piece {
    Data(Bytes),
    Pause(Duration),
    /// Drops the connection.
    Cut,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub pieces: Vec<Piece>,
    pub delay: Duration,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self::pieces(status, vec![Piece::Data(body.into())])
    }

    pub fn pieces(status: u16, pieces: Vec<Piece>) -> Self {
        Self {
            status,
            headers: Vec::new(),
            pieces,
            delay: Duration::ZERO,
        }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// Accepts the request and never answers.
    pub fn silence() -> Self {
        Self::new(200, "").after(Duration::from_secs(3600))
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn after(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }

    async fn send(self) -> http::Response<BoxBody<Bytes, std::io::Error>> {
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        let mut response = http::Response::builder().status(self.status);
        for (name, value) in &self.headers {
            response = response.header(name, value);
        }
        let body = match self.pieces.as_slice() {
            [Piece::Data(whole)] => {
                BodyExt::boxed(Full::new(whole.clone()).map_err(std::io::Error::other))
            }
            _ => BodyExt::boxed(StreamBody::new(stream::iter(self.pieces).filter_map(frame))),
        };
        response.body(body).unwrap()
    }
}

async fn frame(piece: Piece) -> Option<std::io::Result<Frame<Bytes>>> {
    match piece {
        Piece::Data(data) => Some(Ok(Frame::data(data))),
        Piece::Pause(length) => {
            tokio::time::sleep(length).await;
            None
        }
        Piece::Cut => Some(Err(std::io::Error::other("cut"))),
    }
}

pub struct Server {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    seen: Arc<Mutex<Vec<Request>>>,
    /// What the guard gets when it asks for the list of models.
    list: Arc<Mutex<Reply>>,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start(answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        Self::serve("127.0.0.1", None, answer).await
    }

    /// Speaks TLS, directly or at the end of a proxy's tunnel: so it can stand in for any host.
    pub async fn secure(
        identity: &Identity,
        answer: impl FnMut(&Request) -> Reply + Send + 'static,
    ) -> Self {
        Self::secure_at("127.0.0.1", identity, answer).await
    }

    /// At another loopback address, which `NO_PROXY` does not name.
    pub async fn secure_at(
        ip: &str,
        identity: &Identity,
        answer: impl FnMut(&Request) -> Reply + Send + 'static,
    ) -> Self {
        Self::serve(ip, Some(identity.acceptor.clone()), answer).await
    }

    /// Its own address, over TLS.
    pub fn https(&self) -> String {
        self.url.replace("http:", "https:")
    }

    async fn serve(
        ip: &str,
        tls: Option<TlsAcceptor>,
        answer: impl FnMut(&Request) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind((ip, 0)).await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::new(Mutex::new(Vec::new()));
        let answer = Arc::new(Mutex::new(answer));
        let record = seen.clone();
        let list = Arc::new(Mutex::new(Reply::new(404, "")));
        let listed = list.clone();
        let service = service_fn(move |request: http::Request<Incoming>| {
            let answer = answer.clone();
            let record = record.clone();
            let list = listed.clone();
            async move {
                let (head, body) = request.into_parts();
                let request = Request {
                    method: head.method.to_string(),
                    path: head.uri.path().to_owned(),
                    query: head.uri.query().unwrap_or_default().to_owned(),
                    headers: head.headers,
                    body: body.collect().await?.to_bytes(),
                };
                let reply = if request.is_for_list() {
                    list.lock().unwrap().clone()
                } else {
                    answer.lock().unwrap()(&request)
                };
                record.lock().unwrap().push(request);
                Ok::<_, hyper::Error>(reply.send().await)
            }
        });
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                socket.set_nodelay(true).unwrap();
                let tls = tls.clone();
                let service = service.clone();
                connections.spawn(async move {
                    let server = http1::Builder::new();
                    match tls {
                        None => server
                            .serve_connection(TokioIo::new(socket), service)
                            .await
                            .ok(),
                        Some(tls) => server
                            .serve_connection(TokioIo::new(handshake(&tls, socket).await?), service)
                            .await
                            .ok(),
                    }
                });
            }
        });
        Self {
            url,
            seen,
            list,
            task,
        }
    }

    /// All but `list_requests`.
    pub fn requests(&self) -> Vec<Request> {
        self.seen
            .lock()
            .unwrap()
            .iter()
            .filter(|request| !request.is_for_list())
            .cloned()
            .collect()
    }

    pub fn list_requests(&self) -> Vec<Request> {
        self.seen
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.is_for_list())
            .cloned()
            .collect()
    }

    pub fn set_list(&self, reply: Reply) {
        *self.list.lock().unwrap() = reply;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A loopback address that refuses connections.
pub const REFUSING: &str = "http://127.0.0.1:1";
