//! The proxy, for clients that call a provider by its own host name and obey `HTTPS_PROXY`.
//!
//! It decrypts connections to the hosts that serve models, with a certificate of its own, so that the gateway (the
//! local server that it is part of) can retry their requests and fall back to other models. It passes every other
//! connection on unread. Where decrypting would break a call that works without the guard, it passes that on too, with
//! a warning. An upstream is a provider's address, known here by its name.

mod authority;
mod hello;

use std::collections::{HashMap, HashSet};
use std::{io::ErrorKind, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri, header};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use rustls::{ServerConfig, pki_types::CertificateDer};
use tokio::{io::AsyncWriteExt, sync::OnceCell};
use tokio_rustls::server::{StartHandshake, TlsStream};
use url::Url;

use guard_base::lock::Lock;
use guard_base::say;
use guard_core::record::event::Event;
use guard_wire::advice;
use guard_wire::hosts::NamedHost;

use self::authority::RunAuthority;
use self::hello::Hello;
use super::onward::Onward;
use super::reply::Reply;
use super::session::Session;
use super::{onward, reply};

/// The user name in the proxy's login. The password is the gateway's secret, a random value that only the step is
/// given.
pub const USER: &str = "quota-guard";
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(60);

pub(crate) struct Proxy {
    session: Arc<Session>,
    onward: Arc<Onward>,
    server: Arc<ServerConfig>,
    /// What clients have to trust.
    pub authority: CertificateDer<'static>,
    /// The upstreams at which a client of this step rejected our certificate in an earlier run.
    rejected_earlier: Vec<String>,
    /// The upstreams at which a client has rejected it in this run.
    rejected: Lock<HashSet<String>>,
    /// For each upstream at which a client was shown our certificate, whether any client then sent a request.
    is_used: Lock<HashMap<String, bool>>,
    /// For each origin, whether the guard cannot verify the real server.
    is_unverifiable: Lock<HashMap<Url, Arc<OnceCell<bool>>>>,
}

/// What becomes of a request that came to the proxy.
pub(crate) enum Passage {
    /// It is for this host that serves models, and the gateway handles it.
    Guarded(Box<NamedHost>),
    /// It is sent on as it is to this URL, or through a tunnel to the URL's host.
    Untouched(Uri),
    /// It lacks the proxy's login, and gets this reply.
    Denied(Box<Reply>),
}

impl Proxy {
    pub fn new(
        session: Arc<Session>,
        onward: Arc<Onward>,
        rejected_earlier: Vec<String>,
    ) -> Result<Self> {
        // The made-up host only serves to find the proxy that the user's variables name for HTTPS in general.
        let users_proxy = onward.users_proxy(&Uri::from_static("https://any.invalid"));
        let users_scheme = users_proxy
            .as_ref()
            .and_then(|proxy| proxy.uri().scheme_str());
        let is_socks = users_scheme.is_some_and(|scheme| scheme.starts_with("socks"));
        ensure!(!is_socks, say!("no-proxy-socks"));
        let secure = session.routes.hosts.iter().filter(|host| host.is_secure());
        let names: Vec<_> = secure.filter_map(|host| host.origin.host()).collect();
        let RunAuthority {
            certificate,
            server,
        } = RunAuthority::new(&names).with_context(|| say!("no-proxy-certificate"))?;
        Ok(Self {
            session,
            onward,
            server,
            authority: certificate,
            rejected_earlier,
            rejected: Lock::default(),
            is_used: Lock::default(),
            is_unverifiable: Lock::default(),
        })
    }

    /// The proxy's URL, with the login that marks a client as the step's own.
    pub fn address(&self) -> String {
        let origin = self.session.addresses.origin(None);
        origin.replace("://", &format!("://{}@", self.login()))
    }

    fn login(&self) -> String {
        format!("{USER}:{}", self.session.addresses.secret())
    }

    /// Decides what becomes of a request. `None` means that it is meant for the gateway itself, and not for a proxy.
    pub fn passage<B>(&self, request: &Request<B>) -> Option<Passage> {
        let target = match (request.method(), request.uri().authority()?) {
            (&Method::CONNECT, host) => format!("https://{host}").parse().ok()?,
            _ => request.uri().clone(),
        };
        let origin = Url::parse(&target.to_string())
            .ok()?
            .origin()
            .ascii_serialization();
        if origin == self.session.addresses.origin(None) {
            return None;
        }
        let origin = Url::parse(&origin).ok()?;
        if !self.has_login(request.headers()) {
            return Some(self.passage_for_stranger(target));
        }
        // The run has ended, so this request is from a process that the command left running, and is not guarded.
        if self.session.is_over() {
            return Some(Passage::Untouched(target));
        }
        let hosts = &self.session.routes.hosts;
        if let Some(host) = hosts.iter().find_map(|host| host.serving(&origin)) {
            return Some(Passage::Guarded(host.into()));
        }
        self.session
            .note_other_host(origin.host_str().unwrap_or_default());
        Some(Passage::Untouched(target))
    }

    /// A client without the login could be anyone on this machine, so the proxy does no more for it than it could do by
    /// itself. It is denied if passing it on would use the login of the proxy that the user has configured.
    fn passage_for_stranger(&self, target: Uri) -> Passage {
        let users_proxy = self.onward.users_proxy(&target);
        if users_proxy.is_some_and(|proxy| proxy.basic_auth().is_some()) {
            Passage::Denied(ask_for_login().into())
        } else {
            Passage::Untouched(target)
        }
    }

    /// The client's connection, decrypted. `None` where it was passed on unread instead, or failed.
    pub async fn open(
        &self,
        host: &NamedHost,
        client: OnUpgrade,
    ) -> Option<TlsStream<TokioIo<Upgraded>>> {
        let mut client = TokioIo::new(client.await.ok()?);
        let hello = tokio::time::timeout(HANDSHAKE_LIMIT, Hello::read(&mut client)).await;
        let Ok(Some(Hello { bytes, accepted })) = hello else {
            return None;
        };
        if let Some(accepted) = accepted
            && self.may_open(host, hello::speaks_http_1(&accepted)).await
        {
            self.is_used
                .get()
                .entry(host.upstream.name.clone())
                .or_default();
            let handshake =
                StartHandshake::from_parts(accepted, client).into_stream(self.server.clone());
            let opened = tokio::time::timeout(HANDSHAKE_LIMIT, handshake)
                .await
                .ok()?;
            // `InvalidData` is a TLS alert, by which the client rejects our certificate. Most clients then repeat the
            // request. Noting the rejection lets the repeat pass unread, so that it works.
            if let Err(error) = &opened
                && error.kind() == ErrorKind::InvalidData
            {
                self.note_rejection(&host.upstream.name);
            }
            return opened.ok();
        }
        let origin = host.origin.as_str().parse().ok()?;
        let mut far = self.onward.connect(&origin).await.ok()?;
        far.write_all(&bytes).await.ok()?;
        onward::join(client, far).await;
        None
    }

    /// Notes that a client has sent a request over a decrypted connection, and so trusts our certificate.
    pub fn note_request(&self, host: &NamedHost) {
        if let Some(is_used) = self.is_used.get().get_mut(&host.upstream.name) {
            *is_used = true;
        }
    }

    /// Counts our certificate as rejected at each host where it was shown and no request followed. Some clients, such
    /// as Node's, reject a certificate by closing the connection without an alert. A client that only checks the
    /// connection does the same, so call this only after the command has failed.
    pub fn note_silent_rejections(&self) {
        let upstreams = self.is_used.get().clone();
        for (name, is_used) in upstreams {
            if !is_used {
                self.note_rejection(&name);
            }
        }
    }

    /// Whether a connection to `host` can be decrypted without harm. If not, a warning says why.
    async fn may_open(&self, host: &NamedHost, speaks_http_1: bool) -> bool {
        let name = &host.upstream.name;
        let warning = if !speaks_http_1 {
            advice::only_http_2(name)
        } else if self.rejected.get().contains(name) {
            advice::refused_certificate(name)
        } else if self.rejected_earlier.contains(name) {
            advice::refused_certificate_earlier(name)
        } else if self.cannot_verify(host).await {
            advice::unknown_authority(name)
        } else {
            return true;
        };
        self.session.journal.warn(&warning);
        false
    }

    /// Whether the real host shows a certificate that the guard does not trust. Each origin is checked once.
    async fn cannot_verify(&self, host: &NamedHost) -> bool {
        // Under the `rehearse` command, a simulator on plain HTTP plays the provider, and the real host must not be
        // contacted.
        let is_simulated = !host.upstream.base.starts_with("https:");
        if is_simulated {
            return false;
        }
        let Ok(origin) = host.origin.as_str().parse() else {
            return false;
        };
        let known = self
            .is_unverifiable
            .get()
            .entry(host.origin.clone())
            .or_default()
            .clone();
        *known
            .get_or_init(|| self.onward.has_unknown_certificate(&origin))
            .await
    }

    fn note_rejection(&self, name: &str) {
        if self.rejected.get().insert(name.to_owned()) {
            self.session
                .journal
                .append(Event::CertificateRefused(name.to_owned()));
            self.session
                .journal
                .warn(&advice::refused_certificate(name));
        }
    }

    fn has_login(&self, headers: &HeaderMap) -> bool {
        given_login(headers).is_some_and(|login| login == self.login().as_bytes())
    }
}

/// The `USER:PASSWORD` that a request gives to the proxy.
fn given_login(headers: &HeaderMap) -> Option<Vec<u8>> {
    let value = headers.get(header::PROXY_AUTHORIZATION)?.to_str().ok()?;
    let encoded = value.split_whitespace().last()?;
    BASE64_STANDARD.decode(encoded).ok()
}

/// Some clients, such as git, send their login only when asked.
fn ask_for_login() -> Reply {
    let mut reply = reply::final_own_error(
        StatusCode::PROXY_AUTHENTICATION_REQUIRED,
        "use the login in HTTPS_PROXY",
    );
    reply.headers_mut().insert(
        header::PROXY_AUTHENTICATE,
        HeaderValue::from_static("Basic realm=\"quota-guard\""),
    );
    reply
}
