//! Carries the traffic that comes to the gateway, the guard's local server and proxy, but is not guarded: tunnels and
//! plain requests to other hosts, and WebSockets. It goes on unchanged, through the user's own proxy if they have one.

use std::{io, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use http::{Request, Response, StatusCode, Uri, header};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use hyper::upgrade::OnUpgrade;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::{HttpConnector, proxy::Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional_with_sizes};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tower::Service;

use guard_io::http::{build, describe};

use super::reply;
use super::reply::Reply;
use super::tls::HTTP_1;

/// Only connecting has a limit. After that, the client's own timeouts apply, as they would without us.
const CONNECT_LIMIT: Duration = Duration::from_secs(60);
/// The longest that the check of a server's certificate may take, since a client waits for it. A slower server is taken
/// to be trusted.
const CHECK_LIMIT: Duration = Duration::from_secs(2);
/// The size of a tunnel's buffer for what the client sends.
const UPLOAD_BUFFER: usize = 32 << 10;
/// Jobs download far more than they send, and a larger buffer takes fewer system calls to do that.
const DOWNLOAD_BUFFER: usize = 128 << 10;

/// A connection to another host, either direct or through a tunnel of the user's proxy.
pub type FarEnd = TokioIo<MaybeHttpsStream<TokioIo<TcpStream>>>;

/// Connects to other hosts in the way that the client would have without the guard.
pub struct Onward {
    users_proxies: Matcher,
    direct: HttpConnector,
    to_proxy: HttpsConnector<HttpConnector>,
    tls: Arc<ClientConfig>,
    /// This client speaks HTTP/1.1 alone, as a WebSocket needs.
    client: reqwest::Client,
}

impl Onward {
    pub fn new(mut tls: ClientConfig) -> Result<Self> {
        tls.alpn_protocols = vec![HTTP_1.to_vec()];
        let mut direct = HttpConnector::new();
        direct.enforce_http(false);
        direct.set_nodelay(true);
        let client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .http1_only();
        let client = build(client.tls_backend_preconfigured(tls.clone()))?;
        let tls = Arc::new(tls);
        let to_proxy = (direct.clone(), tls.clone()).into();
        Ok(Self {
            users_proxies: Matcher::from_env(),
            to_proxy,
            direct,
            tls,
            client,
        })
    }

    /// The proxy that the user's own variables name for `target`, if any.
    pub fn users_proxy(&self, target: &Uri) -> Option<Intercept> {
        self.users_proxies.intercept(target)
    }

    pub async fn connect(&self, target: &Uri) -> Result<FarEnd> {
        let connecting = async {
            let Some(proxy) = self.users_proxy(target) else {
                return anyhow::Ok(MaybeHttpsStream::Http(
                    self.direct.clone().call(target.clone()).await?,
                ));
            };
            let mut tunnel = Tunnel::new(proxy.uri().clone(), self.to_proxy.clone());
            if let Some(login) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            tunnel
                .call(target.clone())
                .await
                .context("your own proxy gave no tunnel")
        };
        let stream = tokio::time::timeout(CONNECT_LIMIT, connecting)
            .await
            .map_err(|_| anyhow!("it timed out"))??;
        Ok(TokioIo::new(stream))
    }

    /// Whether the server shows a certificate that the guard cannot verify. The client may well be able to, with an
    /// authority that only the script names, and must then be left to talk to the server itself.
    pub async fn has_unknown_certificate(&self, origin: &Uri) -> bool {
        let handshake_error = async {
            let host = origin.host()?.trim_matches(['[', ']']);
            let name = ServerName::try_from(host.to_owned()).ok()?;
            let stream = self.connect(origin).await.ok()?;
            let connector = TlsConnector::from(self.tls.clone());
            connector.connect(name, stream).await.err()
        };
        let Ok(Some(error)) = tokio::time::timeout(CHECK_LIMIT, handshake_error).await else {
            return false;
        };
        matches!(error.downcast(), Ok(rustls::Error::InvalidCertificate(_)))
    }

    /// Answers a `CONNECT` by opening a tunnel to `target`, whose bytes are copied unread.
    pub async fn tunnel(self: Arc<Self>, target: Uri, client: OnUpgrade) -> Reply {
        // Where the user has no proxy, their script is not written to handle a proxy's error reply. So the tunnel is
        // granted (an empty 200) before connecting, and a dead host shows as a connection that fails or times out.
        if self.users_proxy(&target).is_none() {
            tokio::spawn(
                async move { join_upgraded(client, self.connect(&target).await.ok()?).await },
            );
            return Reply::default();
        }
        match self.connect(&target).await {
            Ok(far) => {
                tokio::spawn(join_upgraded(client, far));
                Reply::default()
            }
            Err(error) => unreachable(&target, &format!("{error:#}")),
        }
    }

    /// Sends one request on to `target`, its whole URL. If the server agrees to an `Upgrade`, as for a WebSocket, the
    /// two connections are then joined.
    pub async fn forward(&self, target: &Uri, mut request: Request<Incoming>) -> Reply {
        let client = hyper::upgrade::on(&mut request);
        let (head, body) = request.into_parts();
        let protocol = head.headers.get(header::UPGRADE).cloned();
        let host = head.headers.get(header::HOST).cloned();
        let mut headers = reply::end_to_end(head.headers);
        if let Some(host) = host {
            headers.insert(header::HOST, host);
        }
        let mut request = self
            .client
            .request(head.method, target.to_string())
            .headers(headers);
        // An offer to switch to unencrypted HTTP/2 (`h2c`) is not passed on, so that request stays on HTTP/1.1.
        if let Some(protocol) = protocol
            && protocol != "h2c"
        {
            request = request
                .header(header::CONNECTION, "upgrade")
                .header(header::UPGRADE, protocol);
        }
        if !body.is_end_stream() {
            request = request.body(reqwest::Body::wrap(body));
        }
        match request.send().await {
            Ok(response) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
                let mut reply = Reply::default();
                *reply.status_mut() = response.status();
                *reply.headers_mut() = response.headers().clone();
                tokio::spawn(async { join_upgraded(client, response.upgrade().await.ok()?).await });
                reply
            }
            Ok(response) => {
                let (head, body) = Response::from(response).into_parts();
                reply::with_body(
                    head.status,
                    head.headers,
                    body.map_err(io::Error::other).boxed_unsync(),
                )
            }
            Err(error) => unreachable(target, &describe(error)),
        }
    }
}

/// Copies both ways, until both have ended.
pub async fn join(
    mut near: impl AsyncRead + AsyncWrite + Unpin,
    mut far: impl AsyncRead + AsyncWrite + Unpin,
) {
    let _ =
        copy_bidirectional_with_sizes(&mut near, &mut far, UPLOAD_BUFFER, DOWNLOAD_BUFFER).await;
}

/// Waits until hyper hands over the client's connection, and joins it to `far`.
async fn join_upgraded(client: OnUpgrade, far: impl AsyncRead + AsyncWrite + Unpin) -> Option<()> {
    join(TokioIo::new(client.await.ok()?), far).await;
    Some(())
}

/// The reply for a host that could not be reached. The client may try again, as after any failed connection.
fn unreachable(target: &Uri, why: &str) -> Reply {
    let message = format!(
        "could not reach {}: {why}",
        target.host().unwrap_or_default()
    );
    reply::WholeReply::own(StatusCode::BAD_GATEWAY, &message).to_reply()
}
