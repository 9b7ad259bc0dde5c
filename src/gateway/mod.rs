//! The loopback server that a step's clients talk to.

pub mod addresses;
mod cap;
mod decode;
mod exchange;
pub mod intercept;
mod judge;
mod lists;
mod onward;
mod pass;
mod relay;
mod reply;
mod request;
mod server;
mod session;
mod spool;
mod stream;
mod tasks;
pub mod tls;
mod upkeep;

use std::sync::atomic::Ordering;
use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use rustls::pki_types::CertificateDer;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use guard_base::lock::Lock;
use guard_base::secrets::Secrets;
use guard_core::quota::decide::Dispatcher;
use guard_core::quota::router::Router;
use guard_io::clock::Clock;
use guard_io::http;
use guard_wire::hosts::is_loopback;
use guard_wire::lists::check::UnlistedModel;
use guard_wire::routes::Routes;
use guard_wire::upstream::Upstream;
use guard_wire::{advice, variables};

use self::addresses::{Addresses, Binding};
use self::exchange::Caller;
use self::intercept::Proxy;
use self::onward::Onward;
use self::session::Session;
use crate::answers::AnswerStore;
use crate::run::journal::Journal;

const BACKLOG: u32 = 1024;
/// For a client that is still there although it could not be seen, as one in a container is.
const LONGEST_SETTLING: Duration = Duration::from_secs(60);
const TURN: Duration = Duration::from_millis(10);
/// Enough for the gateway to notice that a client has gone, and for its stream's last bytes.
const TURNS_TO_NOTICE: u32 = 40;

pub struct Setup {
    pub routes: Routes,
    pub router: Router,
    pub answers: Arc<AnswerStore>,
    pub journal: Arc<Journal>,
    pub offered_model: Option<String>,
    /// An answer from a live search is not replayed if it is older than this.
    pub searches_since: DateTime<Utc>,
    pub request_timeout: Duration,
    /// Files or folders of certificates to trust upstream, beside the system's.
    pub authorities: Vec<PathBuf>,
    /// Where an earlier gateway listened, whose clients are to find this one.
    pub binding: Option<Binding>,
    pub has_proxy: bool,
    /// The upstreams at which a client of this step has refused the proxy's certificate.
    pub refused_earlier: Vec<String>,
}

pub struct Gateway {
    session: Arc<Session>,
    onward: Arc<Onward>,
    proxy: Option<Arc<Proxy>>,
    server: JoinHandle<()>,
}

impl Gateway {
    pub fn start(setup: Setup, clock: Clock, secrets: Secrets) -> Result<Self> {
        let Binding { secret, ports } = setup.binding.unwrap_or_else(|| Binding {
            secret: Uuid::new_v4().simple().to_string(),
            ports: Vec::new(),
        });
        let mut addresses = Addresses {
            prefix: format!("/{secret}"),
            origins: Vec::new(),
        };
        let mut listeners = Vec::new();
        let variables = setup
            .routes
            .upstreams
            .iter()
            .map(|upstream| Some(upstream.name.clone()));
        for variable in [None].into_iter().chain(variables) {
            let port = ports
                .iter()
                .find(|(it, _)| *it == variable)
                .map_or(0, |(_, port)| *port);
            let listener = listen(port).context("could not listen on loopback")?;
            addresses.origins.push((
                variable.clone(),
                format!("http://{}", listener.local_addr()?),
            ));
            listeners.push((variable, listener));
        }
        secrets.add(&secret);
        let tls = tls::config(&setup.authorities)?;
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let client = http::build(client.tls_backend_preconfigured(tls.clone()))?;
        let unsettled = TaskTracker::new();
        // Once it is closed, a wait for it ends whenever it is empty. It still takes new tasks.
        unsettled.close();
        let session = Arc::new(Session {
            routes: setup.routes,
            addresses,
            caller: Caller {
                client,
                clock,
                secrets,
                timeout: setup.request_timeout,
            },
            dispatcher: Lock::new(Dispatcher::new(setup.router)),
            answers: setup.answers,
            conversations: Lock::default(),
            journal: setup.journal,
            offered_model: setup.offered_model,
            news: Notify::new(),
            unsettled,
            last_reply: Lock::default(),
            searches_since: setup.searches_since,
            lists: lists::ListWatch::default(),
            other_hosts: Lock::default(),
            is_over: false.into(),
        });
        let onward = Arc::new(Onward::new(tls)?);
        let mut proxy = None;
        if setup.has_proxy {
            match Proxy::new(session.clone(), onward.clone(), setup.refused_earlier) {
                Ok(made) => proxy = Some(Arc::new(made)),
                Err(error) => session.journal.warn(&format!(
                    "the step ran without the guard's proxy: {error:#}"
                )),
            }
        }
        let server = tokio::spawn(server::serve(
            listeners,
            session.clone(),
            onward.clone(),
            proxy.clone(),
        ));
        Ok(Self {
            session,
            onward,
            proxy,
            server,
        })
    }

    /// The proxy's address, and the authority that its clients have to trust.
    pub fn proxy(&self) -> Option<(String, &CertificateDer<'static>)> {
        self.proxy
            .as_ref()
            .map(|proxy| (proxy.address(), &proxy.authority))
    }

    pub fn url(&self) -> String {
        self.session.addresses.root(None)
    }

    pub fn binding(&self) -> Binding {
        self.session.addresses.binding()
    }

    /// What the upstream's variable must hold to lead here. It keeps the user's path, so that any way of joining
    /// another to it ends as it would have. `None` where the variable has to stay as it is.
    pub async fn in_place_of(&self, upstream: &Upstream) -> Option<String> {
        let origin = upstream.origin()?;
        // A script may be about to start this server and wait for it, and the gateway would answer in its place.
        if is_loopback(&origin)
            && !variables::is_of_provider(&upstream.name)
            && !is_listening(&origin).await
        {
            return None;
        }
        if origin.scheme() == "https"
            && self
                .onward
                .has_unknown_certificate(&origin.as_str().parse().ok()?)
                .await
        {
            self.session
                .journal
                .warn(&advice::unknown_authority(&upstream.name));
            return None;
        }
        Some(self.session.addresses.root(Some(&upstream.name)) + &upstream.written_path)
    }

    pub fn note_failed_command(&self) {
        self.proxy
            .as_ref()
            .inspect(|proxy| proxy.note_silent_refusals());
    }

    /// From now on requests are only passed on, for processes that outlive the run.
    pub fn stand_down(&self) {
        self.session.is_over.store(true, Ordering::Relaxed);
    }

    pub fn with_router<T>(&self, work: impl FnOnce(&mut Router) -> T) -> T {
        work(&mut self.session.dispatcher.get().router)
    }

    /// The fallbacks that their providers do not list, as soon as that may have changed.
    pub async fn next_unlisted(&self) -> Vec<UnlistedModel> {
        self.session.lists.changed.notified().await;
        self.session.lists.unlisted(&self.session.routes.lists)
    }

    /// Ends when every request of the clients that have gone is recorded.
    pub async fn settle(&self, may_have_clients: impl FnOnce() -> bool) {
        let unsettled = &self.session.unsettled;
        if unsettled.is_empty() {
            return;
        }
        // A client that lives on may keep its request open for long. Turns of the event loop, unlike a length of time,
        // are not used up while a busy machine leaves the guard waiting.
        let some_turns = async {
            for _ in 0..TURNS_TO_NOTICE {
                tokio::time::sleep(TURN).await;
            }
            if !may_have_clients() {
                tokio::time::sleep(LONGEST_SETTLING).await;
            }
        };
        tokio::select! {
            () = unsettled.wait() => {}
            () = some_turns => {}
        }
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn listen(port: u16) -> std::io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    // Closed connections hold a port for a minute. On Windows they do not, and the option means something else.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(([127, 0, 0, 1], port).into())?;
    socket.listen(BACKLOG)
}

async fn is_listening(origin: &url::Url) -> bool {
    let addresses = origin.socket_addrs(|| None).unwrap_or_default();
    let connecting = tokio::net::TcpStream::connect(addresses.as_slice());
    tokio::time::timeout(Duration::from_secs(1), connecting)
        .await
        .is_ok_and(|stream| stream.is_ok())
}
