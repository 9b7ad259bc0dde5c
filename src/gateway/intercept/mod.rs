//! The proxy: it opens connections to the hosts that serve models, and passes all others on unread.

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
use guard_core::record::event::Event;
use guard_wire::advice;
use guard_wire::hosts::NamedHost;

use self::authority::RunAuthority;
use self::hello::Hello;
use super::onward::Onward;
use super::reply::Reply;
use super::session::Session;
use super::{onward, reply};

pub const USER: &str = "quota-guard";
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(60);

pub struct Proxy {
    session: Arc<Session>,
    onward: Arc<Onward>,
    server: Arc<ServerConfig>,
    /// What clients have to trust.
    pub authority: CertificateDer<'static>,
    /// The upstreams at which a client of this step refused our certificate, in an earlier run and in this one.
    refused_earlier: Vec<String>,
    refused: Lock<HashSet<String>>,
    /// For each upstream whose certificate a client was shown, whether any client then sent a request.
    is_used: Lock<HashMap<String, bool>>,
    /// For each origin, whether the guard cannot verify the real server.
    is_unverifiable: Lock<HashMap<Url, Arc<OnceCell<bool>>>>,
}

/// What becomes of a request that came to the proxy.
pub enum Passage {
    Guarded(Box<NamedHost>),
    /// To this URL, or through a tunnel to its host.
    Untouched(Uri),
    Refused(Box<Reply>),
}

impl Proxy {
    pub fn new(
        session: Arc<Session>,
        onward: Arc<Onward>,
        refused_earlier: Vec<String>,
    ) -> Result<Self> {
        let users = onward.users_proxy(&Uri::from_static("https://any.invalid"));
        let is_socks = users.is_some_and(|it| {
            it.uri()
                .scheme_str()
                .is_some_and(|scheme| scheme.starts_with("socks"))
        });
        ensure!(
            !is_socks,
            "it cannot pass traffic on to a SOCKS proxy; name an HTTP proxy in HTTPS_PROXY"
        );
        let secure = session.routes.hosts.iter().filter(|host| host.is_secure());
        let names: Vec<_> = secure.filter_map(|host| host.origin.host()).collect();
        let RunAuthority {
            certificate,
            server,
        } = RunAuthority::new(&names).context("no certificate could be made")?;
        Ok(Self {
            session,
            onward,
            server,
            authority: certificate,
            refused_earlier,
            refused: Lock::default(),
            is_used: Lock::default(),
            is_unverifiable: Lock::default(),
        })
    }

    /// With the login that marks a client as the step's own.
    pub fn address(&self) -> String {
        self.session
            .addresses
            .origin(None)
            .replace("://", &format!("://{USER}:{}@", secret(&self.session)))
    }

    /// `None` for a request to the gateway itself.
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
        if !self.has_secret(request.headers()) {
            // It could be anyone on this machine, so it gets nothing that a direct call would not.
            let needs_login = self
                .onward
                .users_proxy(&target)
                .is_some_and(|proxy| proxy.basic_auth().is_some());
            return Some(if needs_login {
                Passage::Refused(ask_for_login().into())
            } else {
                Passage::Untouched(target)
            });
        }
        Some(
            match self
                .session
                .routes
                .hosts
                .iter()
                .find_map(|host| host.serving(&origin))
            {
                _ if self.session.is_over() => Passage::Untouched(target),
                Some(host) => Passage::Guarded(host.into()),
                None => {
                    self.session
                        .note_other_host(origin.host_str().unwrap_or_default());
                    Passage::Untouched(target)
                }
            },
        )
    }

    /// The client's connection, decrypted. `None` where it was passed on unread instead, or failed.
    pub async fn open(
        &self,
        host: &NamedHost,
        client: OnUpgrade,
    ) -> Option<TlsStream<TokioIo<Upgraded>>> {
        let mut client = TokioIo::new(client.await.ok()?);
        let Hello { bytes, accepted } =
            tokio::time::timeout(HANDSHAKE_LIMIT, Hello::read(&mut client))
                .await
                .ok()??;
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
            // This is an alert, and not a client that left. Most repeat the request, and the repeat must work.
            if opened
                .as_ref()
                .is_err_and(|error| error.kind() == ErrorKind::InvalidData)
            {
                self.note_refusal(&host.upstream.name);
            }
            return opened.ok();
        }
        let mut far = self
            .onward
            .connect(&host.origin.as_str().parse().ok()?)
            .await
            .ok()?;
        far.write_all(&bytes).await.ok()?;
        onward::join(client, far).await;
        None
    }

    pub fn note_request(&self, host: &NamedHost) {
        self.is_used
            .get()
            .get_mut(&host.upstream.name)
            .into_iter()
            .for_each(|is_used| *is_used = true);
    }

    /// Some clients, such as Node's, refuse a certificate by leaving without a word. So does a client that only checks
    /// the connection, which is why this is for a command that has failed.
    pub fn note_silent_refusals(&self) {
        let hosts = self.is_used.get().clone();
        hosts
            .iter()
            .filter(|(_, is_used)| !**is_used)
            .for_each(|(name, _)| self.note_refusal(name));
    }

    /// Where not, people are told why.
    async fn may_open(&self, host: &NamedHost, speaks_http_1: bool) -> bool {
        let name = &host.upstream.name;
        let warning = if !speaks_http_1 {
            advice::only_http_2(name)
        } else if self.refused.get().contains(name) {
            advice::refused_certificate(name)
        } else if self.refused_earlier.contains(name) {
            advice::refused_certificate_earlier(name)
        } else if self.cannot_verify(host).await {
            advice::unknown_authority(name)
        } else {
            return true;
        };
        self.session.journal.warn(&warning);
        false
    }

    async fn cannot_verify(&self, host: &NamedHost) -> bool {
        // A rehearsal's simulator stands in for the host, which must then not be contacted.
        let is_simulated = !host.upstream.base.starts_with("https:");
        let (Ok(origin), false) = (host.origin.as_str().parse(), is_simulated) else {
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

    fn note_refusal(&self, name: &str) {
        if self.refused.get().insert(name.to_owned()) {
            self.session
                .journal
                .append(Event::CertificateRefused(name.to_owned()));
            self.session
                .journal
                .warn(&advice::refused_certificate(name));
        }
    }

    fn has_secret(&self, headers: &HeaderMap) -> bool {
        let given = headers
            .get(header::PROXY_AUTHORIZATION)
            .and_then(|value| value.to_str().ok());
        let login = given.and_then(|value| {
            BASE64_STANDARD
                .decode(value.split_whitespace().last()?)
                .ok()
        });
        login.is_some_and(|login| login == format!("{USER}:{}", secret(&self.session)).as_bytes())
    }
}

fn secret(session: &Session) -> &str {
    session.addresses.prefix.trim_start_matches('/')
}

/// Some clients, such as git, send their login only when asked.
fn ask_for_login() -> Reply {
    let mut reply = reply::own(
        StatusCode::PROXY_AUTHENTICATION_REQUIRED,
        "use the login in HTTPS_PROXY",
    );
    reply.headers_mut().insert(
        header::PROXY_AUTHENTICATE,
        HeaderValue::from_static("Basic realm=\"quota-guard\""),
    );
    reply
}
