//! Keeps a burst of requests from opening more connections to a provider than it needs.
//!
//! A request that finds no free connection starts to open one, and takes whichever is ready first: that one, or one
//! that another request has finished with. The HTTP library goes on opening the new one either way, as a spare. So
//! answers that come faster than a handshake would leave hundreds of spares. Here a request puts off its own connection
//! while a spare is on its way, and opens it only if it still needs one.

use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::{ClientBuilder, RequestBuilder, Response};
use tower::layer::layer_fn;
use tower::{BoxError, Service};

use guard_base::lock::Lock;

/// How long a connection is put off. The wait is short, because the spare may be slow, or to another host.
const PUT_OFF_FOR: Duration = Duration::from_millis(100);

tokio::task_local! {
    /// The request that this task is sending.
    static ASKER: Asker;
}

/// A request that has asked for a connection.
#[derive(Clone)]
struct Asker(Weak<()>);

impl Asker {
    fn is_waiting(&self) -> bool {
        self.0.strong_count() > 0
    }
}

/// The connections that are being opened, each known by its asker.
#[derive(Default)]
struct Openings(Lock<Vec<Weak<Asker>>>);

impl Openings {
    /// Lists a connection, for as long as the result is kept.
    fn add(&self, asker: Asker) -> Arc<Asker> {
        let opening = Arc::new(asker);
        let mut openings = self.0.get();
        openings.retain(|other| other.strong_count() > 0);
        openings.push(Arc::downgrade(&opening));
        opening
    }

    fn has_spare(&self) -> bool {
        let openings = self.0.get();
        let mut askers = openings.iter().filter_map(Weak::upgrade);
        askers.any(|asker| !asker.is_waiting())
    }
}

/// Has the client open few spare connections for the requests that go through `send`.
pub fn with_few_spares(client: ClientBuilder) -> ClientBuilder {
    let openings = Arc::new(Openings::default());
    client.connector_layer(layer_fn(move |connector| FewSpares {
        connector,
        openings: openings.clone(),
    }))
}

/// Sends the request. It counts as waiting until it has the head of its reply, or is dropped.
pub async fn send(request: RequestBuilder) -> reqwest::Result<Response> {
    let waiting = Arc::new(());
    let asker = Asker(Arc::downgrade(&waiting));
    ASKER.scope(asker, request.send()).await
}

#[derive(Clone)]
struct FewSpares<Connector> {
    connector: Connector,
    openings: Arc<Openings>,
}

impl<Connector, Address> Service<Address> for FewSpares<Connector>
where
    Connector: Service<Address, Error = BoxError, Future: Send + 'static>,
{
    type Response = Connector::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.connector.poll_ready(context)
    }

    fn call(&mut self, address: Address) -> Self::Future {
        let connecting = self.connector.call(address);
        // This runs in the request's own task, while the future may be finished by another.
        let Ok(asker) = ASKER.try_get() else {
            return Box::pin(connecting);
        };
        let openings = self.openings.clone();
        Box::pin(async move {
            if openings.has_spare() {
                tokio::time::sleep(PUT_OFF_FOR).await;
            }
            if !asker.is_waiting() {
                return Err("the connection is no longer needed".into());
            }
            let _listed = openings.add(asker);
            connecting.await
        })
    }
}
