//! Keeps a burst of requests from opening more connections to a provider than it needs.
//!
//! A request that finds no free connection starts to open one, and takes whichever is ready first: that one, or one
//! that another request has finished with. The HTTP library opens the new one either way, so answers that come faster
//! than a handshake would leave hundreds. Here a few are opened at a time, and the rest only if they are still wanted
//! when their turn comes.

use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::{ClientBuilder, RequestBuilder, Response};
use tokio::sync::Semaphore;
use tower::layer::layer_fn;
use tower::{BoxError, Service};

const MOST_OPENING_AT_ONCE: usize = 4;
/// After this long a connection is opened out of turn, so that a slow or dead host holds up no other request.
const LONGEST_WAIT_FOR_TURN: Duration = Duration::from_millis(100);

tokio::task_local! {
    /// Can be upgraded for as long as the request that is being sent has no reply.
    static UNANSWERED: Weak<()>;
}

/// Has the client open its connections in turns.
pub fn in_turns(client: ClientBuilder) -> ClientBuilder {
    let turns = Arc::new(Semaphore::new(MOST_OPENING_AT_ONCE));
    client.connector_layer(layer_fn(move |connector| InTurns {
        connector,
        turns: turns.clone(),
    }))
}

/// Sends the request. A connection that it has asked for, and that is still waiting for its turn, is then not opened.
pub async fn send(request: RequestBuilder) -> reqwest::Result<Response> {
    let unanswered = Arc::new(());
    UNANSWERED
        .scope(Arc::downgrade(&unanswered), request.send())
        .await
}

#[derive(Clone)]
struct InTurns<Connector> {
    connector: Connector,
    turns: Arc<Semaphore>,
}

impl<Connector, Address> Service<Address> for InTurns<Connector>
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
        // This is called by the request's own task. The future may be finished by another.
        let request = UNANSWERED.try_get().ok();
        let turn = self.turns.clone().acquire_owned();
        let opening = self.connector.call(address);
        Box::pin(async move {
            let _turn = tokio::time::timeout(LONGEST_WAIT_FOR_TURN, turn).await;
            if request.is_some_and(|request| request.upgrade().is_none()) {
                return Err("the connection is no longer wanted".into());
            }
            opening.await
        })
    }
}
