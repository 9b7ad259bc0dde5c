//! The gateway: a server on loopback that stands between a step's clients and their providers. This file starts it.
//!
//! A request arrives in `server`, either at an address that replaces a base URL or through the proxy in `intercept`. A
//! request for a model's answer goes to `relay`, which retries, waits and falls back. Any other request to a provider
//! goes through `pass` once, and traffic for other hosts through `onward`. An upstream is a provider's address, known
//! by the name of the variable or host that gives it.
//!
//! What passes is recorded in the run's `journal`, and each answer is kept in `answers`.

pub mod addresses;
pub mod answers;
mod cap;
mod connections;
mod decode;
mod exchange;
pub mod intercept;
pub mod journal;
mod judge;
mod keep_alive;
mod lists;
mod onward;
mod outgoing;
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
use std::{convert::Infallible, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use rustls::pki_types::CertificateDer;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use guard_base::lock::Lock;
use guard_base::say;
use guard_base::secrets::Secrets;
use guard_core::quota::decide::Dispatcher;
use guard_core::quota::router::Router;
use guard_io::clock::Clock;
use guard_io::http;
use guard_wire::hosts::is_loopback;
use guard_wire::routes::Routes;
use guard_wire::unusable::UnusableModel;
use guard_wire::upstream::Upstream;
use guard_wire::{advice, variables};

use self::addresses::{Addresses, Binding};
use self::answers::AnswerStore;
use self::exchange::Caller;
use self::intercept::Proxy;
use self::journal::Journal;
use self::onward::Onward;
use self::server::Listener;
use self::session::Session;

/// The most connections that may wait at one port to be accepted.
const BACKLOG: u32 = 1024;
/// The longest that `settle` waits for open requests when no client process seems to be left. A client may be running
/// unseen, such as in a container.
const LONGEST_SETTLING: Duration = Duration::from_secs(60);
const TURN: Duration = Duration::from_millis(10);
/// This many sleeps of one `TURN` are enough for the gateway to notice that a client has gone, and for the last bytes
/// of its stream to arrive.
const TURNS_TO_NOTICE: u32 = 40;

/// What a gateway is started with.
pub struct Setup {
    /// The upstreams, and the models that each request may fall back to.
    pub routes: Routes,
    /// Knows each model's health and quota, and chooses the model for each attempt.
    pub router: Router,
    /// The stored answers, which are replayed (given again) when a run repeats a request of unfinished work.
    pub answers: Arc<AnswerStore>,
    /// The run's events, from which its report is made.
    pub journal: Arc<Journal>,
    /// What the command is given as `QUOTA_GUARD_MODEL`.
    pub offered_model: Option<String>,
    /// An answer for which the model searched the web is not replayed if it was stored before this time.
    pub searches_since: DateTime<Utc>,
    pub request_timeout: Duration,
    /// Files or folders of certificates to trust upstream, beside the system's.
    pub authorities: Vec<PathBuf>,
    /// Where an earlier gateway listened, whose clients are to find this one.
    pub binding: Option<Binding>,
    /// Whether the gateway also serves as a proxy.
    pub has_proxy: bool,
    /// The upstreams at which a client of this step has rejected the proxy's certificate.
    pub rejected_earlier: Vec<String>,
}

/// A running gateway. It stops when it is dropped.
pub struct Gateway {
    session: Arc<Session>,
    onward: Arc<Onward>,
    proxy: Option<Arc<Proxy>>,
    /// The server and the writer of the journal, which are aborted when this is dropped.
    _tasks: JoinSet<Infallible>,
}

impl Gateway {
    pub fn start(setup: Setup, clock: Clock, secrets: Secrets) -> Result<Self> {
        let binding = setup.binding.unwrap_or_else(|| Binding {
            secret: Uuid::new_v4().simple().to_string(),
            ports: Vec::new(),
        });
        let (addresses, listeners) = listen_for_all(&setup.routes, &binding)?;
        secrets.add(&binding.secret);
        let tls = tls::config(&setup.authorities)?;
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let client = client.tls_backend_preconfigured(tls.clone());
        let client = http::build(connections::with_few_spares(client))?;
        let unsettled = TaskTracker::new();
        // A wait for a closed tracker ends whenever the tracker is empty, which `settle` relies on. Closing does not
        // keep it from taking new tasks.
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
            changed: Notify::new(),
            unsettled,
            last_reply: Lock::default(),
            searches_since: setup.searches_since,
            lists: lists::ListWatch::default(),
            other_hosts: Lock::default(),
            has_answered: false.into(),
            is_over: false.into(),
        });
        let onward = Arc::new(Onward::new(tls)?);
        let mut proxy = None;
        if setup.has_proxy {
            match Proxy::new(session.clone(), onward.clone(), setup.rejected_earlier) {
                Ok(made) => proxy = Some(Arc::new(made)),
                Err(error) => session
                    .journal
                    .warn(&say!("no-proxy", error = format!("{error:#}"))),
            }
        }
        let mut tasks = JoinSet::new();
        let journal = session.journal.clone();
        tasks.spawn(async move { journal.keep_up().await });
        tasks.spawn(server::serve(
            listeners,
            session.clone(),
            onward.clone(),
            proxy.clone(),
        ));
        Ok(Self {
            session,
            onward,
            proxy,
            _tasks: tasks,
        })
    }

    /// The proxy's address, and the authority that its clients have to trust.
    pub fn proxy(&self) -> Option<(String, &CertificateDer<'static>)> {
        self.proxy
            .as_ref()
            .map(|proxy| (proxy.address(), &proxy.authority))
    }

    /// The address of the port that serves every upstream, with the secret.
    pub fn url(&self) -> String {
        self.session.addresses.root(None)
    }

    pub fn binding(&self) -> Binding {
        self.session.addresses.binding()
    }

    /// The value that makes the upstream's variable lead to the gateway. It keeps the path that the user wrote, so that
    /// however a client joins its own path to it, the result is what it would have been. `None` where the variable has
    /// to stay as it is.
    pub async fn in_place_of(&self, upstream: &Upstream) -> Option<String> {
        let origin = upstream.origin()?;
        // The user's own server is one on this machine, named by a variable that no provider's SDK reads.
        let is_own_server = is_loopback(&origin) && !variables::is_of_provider(&upstream.name);
        // A script may be about to start this server and poll until it is up. The gateway would answer that poll too
        // soon.
        if is_own_server && !is_listening(&origin).await {
            return None;
        }
        // The client may trust a certificate that the guard does not, so it is left to call such a server directly.
        let is_unverifiable = origin.scheme() == "https"
            && self
                .onward
                .has_unknown_certificate(&origin.as_str().parse().ok()?)
                .await;
        if is_unverifiable {
            self.session
                .journal
                .warn(&advice::unknown_authority(&upstream.name));
            return None;
        }
        Some(self.session.addresses.root(Some(&upstream.name)) + &upstream.written_path)
    }

    /// Tells the proxy that the command has failed, perhaps because a client rejected the proxy's certificate.
    pub fn note_failed_command(&self) {
        if let Some(proxy) = &self.proxy {
            proxy.note_silent_rejections();
        }
    }

    /// Stops guarding. From now on requests are only passed on, for the sake of processes that outlive the run.
    pub fn stand_down(&self) {
        self.session.is_over.store(true, Ordering::Relaxed);
    }

    pub fn with_router<T>(&self, work: impl FnOnce(&mut Router) -> T) -> T {
        work(&mut self.session.dispatcher.get().router)
    }

    /// Waits until a new request or a new list of models has come, and gives the entries of the chain that cannot work.
    pub async fn next_unusable(&self) -> Vec<UnusableModel> {
        self.session.lists.changed.notified().await;
        self.session.routes.unusable(&self.session.lists.seen())
    }

    /// Waits until the requests of clients that have gone are all recorded. The wait is short if `may_have_clients`
    /// says that a client is still running, since that may keep its request open for long.
    pub async fn settle(&self, may_have_clients: impl FnOnce() -> bool) {
        let unsettled = &self.session.unsettled;
        if unsettled.is_empty() {
            return;
        }
        // Each short sleep lets the gateway's other tasks run once more. One long sleep could pass while a busy machine
        // does not let them run at all.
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

/// Opens the general port and one port for each upstream, on the ports of `binding` where it names them.
fn listen_for_all(routes: &Routes, binding: &Binding) -> Result<(Addresses, Vec<Listener>)> {
    let mut addresses = Addresses {
        prefix: format!("/{}", binding.secret),
        origins: Vec::new(),
    };
    let mut listeners = Vec::new();
    let variables = routes
        .upstreams
        .iter()
        .map(|upstream| Some(upstream.name.clone()));
    for variable in [None].into_iter().chain(variables) {
        let earlier = binding.ports.iter().find(|(name, _)| *name == variable);
        // Port 0 has the system choose a free one.
        let port = earlier.map_or(0, |(_, port)| *port);
        let socket = listen(port).with_context(|| say!("no-loopback"))?;
        let origin = format!("http://{}", socket.local_addr()?);
        addresses.origins.push((variable.clone(), origin));
        listeners.push(Listener { variable, socket });
    }
    Ok((addresses, listeners))
}

fn listen(port: u16) -> std::io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    // Without this option, closed connections hold a port for a minute, and a restarted gateway could not take it
    // again. On Windows they do not hold it, and the option means something else.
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
